"""Prompts and sessions that are too large. The `pit` command runs under a cap on memory."""

import os
import subprocess
from pathlib import Path

import pytest

from pi_textual.base import limits
from pi_textual.base.errors import PitError
from pi_textual.sessions import file as session_file
from pi_textual.sessions.store import SessionStore, read_session
from tests.fakes.excess import run_capped, sparse_session
from tests.fakes.runtime import scripted_agent
from tests.fakes.sessions import user, write_session

OPENINGS = [("-p", "go", "--session"), ("-p", "go", "--fork"), ("--export",)]


def test_an_endless_pipe_is_refused(folders, server):
    with Path("/dev/zero").open("rb") as endless:
        done = run_capped(folders, "-p", "go", stdin=endless)
    assert done.returncode == 2 and "over the limit of 64 MB" in done.stderr and not server.requests


def test_files_count_together(folders, server):
    (folders.cwd / "log").write_text("line\n" * 2_000_000)
    done = run_capped(folders, "-p", *["@log"] * 300, "go")
    assert done.returncode == 2 and "With its files, the prompt is over the limit of 64 MB" in done.stderr
    assert not server.requests


@pytest.mark.parametrize(
    "how", [{}, {"source": "rpc", "queue_only": True}, {"deliver": "follow_up"}, {"source": "extension"}]
)
async def test_a_prompt_is_refused_however_it_comes(folders, monkeypatch, how):
    monkeypatch.setattr(limits, "PROMPT_BYTES", 1024)
    async with scripted_agent(folders) as agent:
        with pytest.raises(PitError, match="The prompt is over the limit of 1 KB"):
            await agent.submit("é" * 513, **how)
        await agent.prompt("é" * 512)
        assert agent.model.texts("user") == ["é" * 512]


async def test_a_template_counts_as_it_is_filled_in(folders, monkeypatch):
    monkeypatch.setattr(limits, "PROMPT_BYTES", 1024)
    (folders.agent_dir / "prompts").mkdir()
    (folders.agent_dir / "prompts/twice.md").write_text("$1 $1")
    async with scripted_agent(folders) as agent:
        with pytest.raises(PitError, match="over the limit"):
            await agent.submit("/twice " + "x" * 600)


@pytest.mark.parametrize("flags", [*OPENINGS, ("-p", "go", "-c")])
def test_a_huge_session_is_refused_and_left_alone(folders, server, flags):
    path = sparse_session(SessionStore(folders.agent_dir).folder_for(folders.cwd) / "huge.jsonl", folders.cwd, 50 << 30)
    done = run_capped(folders, *flags, *([] if "-c" in flags else [path]))
    assert done.returncode == 2 and f"{path} is over the limit of 1 GB for a session" in done.stderr
    assert path.stat().st_size == 50 << 30 and list(path.parent.iterdir()) == [path]
    path.unlink()


@pytest.mark.parametrize("flags", OPENINGS)
def test_a_pipe_or_a_device_is_no_session(folders, server, flags):
    os.mkfifo(folders.cwd / "pipe")
    for path in ("./pipe", "/dev/zero"):
        done = run_capped(folders, *flags, path)
        assert done.returncode == 2 and "No session file at" in done.stderr


@pytest.mark.skipif(os.uname().sysname != "Linux", reason="only there is memory capped")
def test_a_line_that_does_not_fit_in_memory_gets_one_error(folders, server):
    path = sparse_session(folders.cwd / "line.jsonl", folders.cwd, limits.SESSION_BYTES)
    done = run_capped(folders, "--export", path)
    path.unlink()
    assert done.returncode == 2 and "not enough memory" in done.stderr


async def test_the_advice_gives_a_session_that_opens(folders, monkeypatch):
    path = write_session(folders.cwd / "it's long.jsonl", folders.cwd, *(user(f"{n} {'x' * 999}") for n in range(50)))
    monkeypatch.setattr(session_file, "SESSION_BYTES", 20_000)
    async with scripted_agent(folders) as agent:
        with pytest.raises(PitError, match="over the limit") as raised:
            await agent.client.sessions.import_session(path)
    command = str(raised.value).partition("run: ")[2].partition("; pit ")[0]
    subprocess.run(["sh", "-c", command.replace("50000000", "5000")], cwd=folders.cwd, check=True)
    branch = read_session(folders.cwd / "part.jsonl").branch
    assert [entry["message"]["content"].split()[0] for entry in branch] == ["46", "47", "48", "49"]
