import asyncio
import os
import subprocess
import sys

import pytest

from pi_textual.base.git import GitError, run_git
from pi_textual.base.process import ProcessError
from tests.fakes.git import repository
from tests.fakes.runtime import until

HANG = ["-c", "alias.hang=!sh -c 'echo $$ > pid; exec sleep 60' & wait", "hang"]


def is_running(pid):
    state = subprocess.run(["ps", "-o", "stat=", "-p", pid], capture_output=True, text=True).stdout.strip()
    return state[:1] not in ("", "Z")


async def test_input_goes_in_and_bytes_come_out(folders):
    repository(folders.cwd)
    blob = await run_git(folders.cwd, ["hash-object", "-w", "--stdin"], os.environ, stdin=b"\xff\r\n")
    assert await run_git(folders.cwd, ["cat-file", "blob", blob.decode().strip()], os.environ) == b"\xff\r\n"


async def test_a_failure_names_its_cause(folders):
    with pytest.raises(GitError, match="git failed: not a git repository") as failure:
        await run_git(folders.cwd, ["status"], {**os.environ, "LANGUAGE": "de"})
    assert failure.value.code == 128


async def test_inherited_variables_do_not_redirect_it(folders, monkeypatch):
    repository(folders.cwd, branch="here")
    monkeypatch.setenv("GIT_DIR", str(repository(folders.home / "other") / ".git"))
    assert await run_git(folders.cwd, ["branch", "--show-current"], os.environ) == b"here\n"


async def test_a_time_out_is_an_error(folders):
    with pytest.raises(ProcessError, match="did not finish"):
        await run_git(folders.cwd, HANG, os.environ, timeout=0.3)


async def test_cancelling_ends_its_descendants(folders):
    task, file = asyncio.create_task(run_git(folders.cwd, HANG, os.environ)), folders.cwd / "pid"
    pid = await until(lambda: file.exists() and file.read_text().strip())
    task.cancel()
    await asyncio.wait([task])
    assert await until(lambda: not is_running(pid))


async def test_endless_output_is_cut_off(folders):
    with pytest.raises(ProcessError, match="more than 1,048,576 bytes"):
        await run_git(folders.cwd, ["-c", "alias.flood=!yes", "flood"], os.environ)


@pytest.mark.parametrize("is_imported", [False, True])
async def test_a_missing_git_is_an_answer(folders, monkeypatch, is_imported):
    await run_git(folders.cwd, ["version"], os.environ)
    if not is_imported:
        monkeypatch.delitem(sys.modules, "git")
    with pytest.raises(ProcessError, match="Cannot run git"):
        await run_git(folders.cwd, ["version"], {**os.environ, "PATH": str(folders.home)})
