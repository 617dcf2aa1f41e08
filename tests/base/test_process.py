import asyncio
import os

import pytest

from pi_textual.base.process import Completed, ProcessError, run_program


async def test_a_program_runs_with_no_input(folders):
    argv = ["/bin/sh", "-c", r"read x; echo $A $PWD; printf '\377' >&2; exit 3"]
    assert await run_program(argv, cwd=folders.cwd, env={"A": "a"}) == Completed(3, f"a {folders.cwd}\n", "\ufffd")


@pytest.mark.parametrize(
    "argv, options, cause",
    [
        (["/no/program"], {}, "Cannot run /no/program: No such file"),
        (["true"], {"cwd": "/no/folder"}, "Cannot run true in /no/folder"),
        (["echo", "\0"], {}, "null byte"),
        (["sleep", "300"], {"timeout": 0.05}, "within 0.05 seconds"),
        (["yes"], {"max_bytes": 1000}, "more than 1,000 bytes"),
    ],
)
async def test_failures_name_their_cause(argv, options, cause):
    with pytest.raises(ProcessError, match=cause):
        await run_program(argv, **options)


async def test_cancelling_ends_the_children_too(folders):
    os.mkfifo(folders.cwd / "pipe")
    task = asyncio.create_task(run_program(["sh", "-c", "sleep 300 > pipe & wait"], cwd=folders.cwd, timeout=None))
    with await asyncio.to_thread((folders.cwd / "pipe").open) as pipe:
        await asyncio.sleep(0.05)
        task.cancel()
        assert await asyncio.to_thread(pipe.read) == ""
    with pytest.raises(asyncio.CancelledError):
        await task
