"""A command ends with pit, however soon after its start pit is killed."""

import signal
import subprocess
import sys

import pytest

from tests.fakes.processes import LOCK, is_unlocked
from tests.fakes.runs import wait_until

# It dies once the command runs, and before the event loop has had another turn.
PIT = """
import asyncio, os, pathlib, subprocess, sys, time
from pi_textual.tools.nursery import Nursery
from pi_textual.tools.process import Process

def die(*_):
    while not os.path.exists("locked"):
        time.sleep(0.01)
    os.kill(os.getpid(), 9)

async def main():
    if sys.argv[2] == "unknown":
        Nursery.admit = die
    Process(["bash", "-c", sys.argv[1]], subprocess.DEVNULL, pathlib.Path(), os.environ, None)
    die()

asyncio.run(main())
"""
only_on_linux = pytest.mark.skipif(sys.platform != "linux", reason="it needs /proc")


@pytest.mark.parametrize("process_id", ["known", pytest.param("unknown", marks=only_on_linux)])
def test_a_command_that_has_only_just_started_ends_with_pit(folders, process_id):
    done = subprocess.run([sys.executable, "-c", PIT, f"{LOCK}; sleep 60", process_id], cwd=folders.cwd)
    assert done.returncode == -signal.SIGKILL
    wait_until(lambda: is_unlocked(folders.cwd / "lock"))
