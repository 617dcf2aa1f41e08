"""Limits that are met while pit is running: a paste, an editor's file, and a session that fills up."""

import json
from pathlib import Path

import pytest

from pi_textual.base.errors import PitError
from pi_textual.llm.arguments import parse_arguments
from pi_textual.llm.provider import ProviderError
from pi_textual.sessions import file as session_file
from pi_textual.sessions.listing import list_sessions
from pi_textual.sessions.store import SessionStore, read_session
from tests.fakes.excess import capped, sparse_session
from tests.fakes.runtime import Say, call, scripted_agent
from tests.fakes.terminal import PIT, Terminal


def test_a_huge_paste_leaves_the_draft_and_runs_no_keys(folders, server, either_way):
    with Terminal(folders, command=capped(PIT)) as terminal:
        terminal.see("fake")
        terminal.send("draft\x1b[200~")
        for _ in range(18):
            terminal.send(b"line of 16 long\r" * (1 << 16))
        terminal.see("The paste is over the limit of 16 MB")
        terminal.send("tail\r\x1b[201~ kept\r")
        terminal.see("Done.")
    assert [each.texts("user") for each in server.requests] == [["draft kept"]]


def test_a_draft_far_over_the_window_stays_in_the_editor(folders, server):
    server.install(folders, contextWindow=20_000)
    with Terminal(folders) as terminal:
        terminal.see("fake")
        terminal.send("the-draft \x1b[200~" + "a line\r" * 50_000 + "\x1b[201~\r")
        terminal.see("The prompt was not sent")
        terminal.see("the-draft [")
    assert not server.requests


def test_a_huge_file_from_the_editor_is_left_where_it_is(folders, server):
    editor = folders.home / "editor.sh"
    editor.write_text('echo "$1" > ~/name; dd if=/dev/null of="$1" bs=1048576 seek=5000 2>/dev/null\n')
    with Terminal(folders, command=capped(PIT), env={"VISUAL": f"sh {editor}"}) as terminal:
        terminal.see("fake")
        terminal.send("the-draft\x07")
        terminal.until(lambda: "over the limit of 64 MB" in " ".join(terminal.screen.split()))
        terminal.see("the-draft")
    Path((folders.home / "name").read_text().strip()).unlink()


def test_the_list_does_not_read_a_huge_session(folders):
    store = SessionStore(folders.agent_dir)
    path = sparse_session(store.folder_for(folders.cwd) / "huge.jsonl", folders.cwd, 500 << 30)
    assert [each.first_prompt for each in list_sessions(store, folders.cwd)] == ["(too large to open)"]
    path.unlink()


async def test_a_run_stops_before_its_session_is_too_large_to_open(folders, monkeypatch):
    monkeypatch.setattr(session_file, "FULL_SESSION_BYTES", 20_000)
    monkeypatch.setattr(session_file, "SESSION_BYTES", 30_000)
    writes = [call("write", path=f"f{number}", content="x" * 3000) for number in range(20)]
    async with scripted_agent(folders, *writes) as agent:
        await agent.prompt("go")
        assert "This session is full" in agent.seen("agent_settled")[-1].stop_reason
        with pytest.raises(PitError, match="This session is full"):
            await agent.submit("more")
        assert read_session(agent.session.path).leaf_id == agent.session.leaf_id
        await agent.client.sessions.new_session()
        agent.model.script.clear()
        await agent.prompt("afresh")
        assert agent.model.texts("user") == ["afresh"]


async def test_a_last_reply_that_leaps_over_the_limit_is_saved_and_reported(folders, monkeypatch):
    monkeypatch.setattr(session_file, "FULL_SESSION_BYTES", 20_000)
    monkeypatch.setattr(session_file, "SESSION_BYTES", 30_000)
    async with scripted_agent(folders, "x" * 40_000) as agent:
        await agent.prompt("go")
        assert agent.ui.notified("is saved, but is over the limit") and "x" * 40_000 in agent.session.path.read_text()


def test_arguments_may_be_repeated_up_to_the_limit_of_a_reply():
    arguments = {"command": "true " * 10}
    assert parse_arguments(json.dumps(arguments) * 200_000) == arguments


async def test_a_reply_that_was_cut_off_does_not_fill_the_context(folders):
    async with scripted_agent(folders, Say("loop " * 400_000, error=ProviderError("Too long."))) as agent:
        await agent.prompt("go")
        assert agent.client.spending().context_tokens < 10_000
