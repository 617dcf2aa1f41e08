"""Prompts and sessions that are too large. The `pit` command runs under a cap on memory."""

import os
import subprocess
import tracemalloc
from pathlib import Path

import pytest

from pi_textual.base import limits
from pi_textual.base.errors import PitError
from pi_textual.base.json_files import update_json
from pi_textual.sdk import Agent, Options
from pi_textual.sessions import file as session_file
from pi_textual.sessions.store import SessionStore, read_session
from tests.fakes.command import RpcClient, run_pit
from tests.fakes.editor import Editor, text
from tests.fakes.excess import run_capped, sparse_session
from tests.fakes.runtime import scripted_agent
from tests.fakes.sessions import reply, user, write_session

OPENINGS = [("-p", "go", "--session"), ("-p", "go", "--fork"), ("--export",)]
FAR_OVER_THE_WINDOW = "word " * 800_000
NOT_SENT = "it has about 1,000,000 tokens, and the context window of fake holds 200,000"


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


def test_piped_input_far_over_the_window_is_neither_sent_nor_stored(folders, server):
    done = run_pit(folders, "-p", stdin=FAR_OVER_THE_WINDOW)
    assert done.returncode == 1 and NOT_SENT in done.stderr
    assert not server.requests and not SessionStore(folders.agent_dir).files(None)


def test_rpc_refuses_a_prompt_far_over_the_window_and_goes_on(folders, server):
    with RpcClient(folders) as rpc:
        for kind in ("prompt", "steer", "follow_up"):
            assert NOT_SENT in rpc.ask(kind, message=FAR_OVER_THE_WINDOW)["error"]
        rpc.ask("prompt", message="go")
        rpc.next(type="agent_settled")
    assert [each.texts("user") for each in server.requests] == [["go"]]


def test_acp_refuses_a_prompt_far_over_the_window_and_goes_on(folders, server):
    editor = Editor(folders)
    editor.new()
    _, refusal = editor.refusal("session/prompt", sessionId=editor.session, prompt=[text(FAR_OVER_THE_WINDOW)])
    editor.ask("session/prompt", sessionId=editor.session, prompt=[text("go")])
    editor.close()
    assert NOT_SENT in refusal and [each.texts("user") for each in server.requests] == [["go"]]


async def test_the_sdk_refuses_a_large_prompt_and_goes_on(folders, server):
    async with Agent(Options(cwd=folders.cwd)) as agent:
        for send in (agent.prompt, agent.steer, agent.follow_up):
            with pytest.raises(PitError, match=NOT_SENT):
                await send(FAR_OVER_THE_WINDOW)
            with pytest.raises(PitError, match="over the limit of 64 MB"):
                await send(FAR_OVER_THE_WINDOW * 17)
        assert await agent.prompt("go") == "Done."
    assert [each.texts("user") for each in server.requests] == [["go"]]


def test_the_service_judges_a_prompt_that_might_fit(folders, server):
    assert run_pit(folders, "-p", stdin=(prompt := "x" * 3_000_000)).returncode == 0
    assert server.requests[0].texts("user") == [prompt]


def test_without_compaction_the_service_judges_any_prompt(folders, server):
    update_json(folders.agent_dir / "settings.json", lambda file: file.update(compaction={"enabled": False}))
    assert run_pit(folders, "-p", stdin=FAR_OVER_THE_WINDOW).returncode == 0 and len(server.requests) == 1


def test_a_stored_message_that_no_model_could_read_is_summarised_by_its_ends(folders, server):
    huge = user(f"the-start {FAR_OVER_THE_WINDOW * 5} the-end")
    path = write_session(folders.cwd / "huge.jsonl", folders.cwd, huge, reply("Too long."))
    assert run_pit(folders, "--session", path, "-p", "go").returncode == 0
    assert len(server.requests) < 12 and path.stat().st_size > len(huge["content"])
    assert "the-start" in server.requests[0].conversation and "the-end" in server.requests[-2].conversation


def test_a_fork_holds_no_second_copy_of_its_session(folders):
    path = write_session(folders.cwd / "long.jsonl", folders.cwd, *[user("x" * 100_000)] * 100)
    entries = read_session(path).entries
    tracemalloc.start()
    fork = SessionStore(folders.agent_dir).create(folders.cwd, entries)
    fork.append_message(user("go"))
    fork.close()
    _, peak = tracemalloc.get_traced_memory()
    tracemalloc.stop()
    assert peak < path.stat().st_size // 5 and read_session(fork.path).entries[:-1] == entries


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
