"""What the sandbox adds to a command, and to a write, in a repository and a home folder with the usual secrets."""

import asyncio
import os
import statistics
import subprocess
import tempfile
import time
from collections import defaultdict
from pathlib import Path

from pi_textual.agent.tool import Invocation
from pi_textual.extensions.ui import Display
from pi_textual.runtime.client import Client
from pi_textual.runtime.headless import started
from pi_textual.runtime.options import Options
from pi_textual.runtime.wiring import connect

CALLS = {"command": ("bash", {"command": ":"}), "write": ("write", {"path": "file", "content": "text"})}
RUNS = {"command": 200, "write": 20}
# The kernel takes down the namespaces of one command in the background, which would slow the next.
PAUSE_SECONDS = 0.02


def measure() -> dict[str, float]:
    """Medians in milliseconds. The target for `command_added_ms` is 10."""
    with tempfile.TemporaryDirectory() as scratch:
        return asyncio.run(_measure(Path(scratch).resolve()))


async def _measure(scratch: Path) -> dict[str, float]:
    home, project = scratch / "home", scratch / "project"
    for folder in (project, *(home / name for name in (".pi/agent", ".ssh", ".aws", ".gnupg", ".config/gh"))):
        folder.mkdir(parents=True)
    env = {"HOME": str(home), "PATH": os.environ["PATH"], "PI_OFFLINE": "1"}
    subprocess.run(["git", "init", "--quiet"], cwd=project, env=env, check=True)

    def client(*, sandbox: bool) -> Client:
        return connect(Options(cwd=project, env=env, no_session=True, sandbox=sandbox), Display())

    samples: dict[str, list[float]] = defaultdict(list)
    async with started(client(sandbox=False)) as bare, started(client(sandbox=True)) as confined:
        for kind, (name, arguments) in CALLS.items():
            # In turns, so that a change in the machine's load falls on both.
            for label, agent in [("bare", bare), ("confined", confined)] * RUNS[kind]:
                tool = agent.extensions.tool(name)
                assert tool
                began = time.perf_counter()
                await tool.execute(arguments, Invocation("id", project))
                samples[f"{kind}_{label}_ms"].append((time.perf_counter() - began) * 1000)
                await asyncio.sleep(PAUSE_SECONDS)
    figures = {name: statistics.median(each) for name, each in samples.items()}
    return figures | {"command_added_ms": figures["command_confined_ms"] - figures["command_bare_ms"]}


if __name__ == "__main__":
    for name, value in measure().items():
        print(f"{name:<22}{value:>9.1f}")
