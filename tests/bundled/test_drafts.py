import asyncio
import errno
import json
import os
import shutil
import signal
import stat

import pytest

from pi_textual.extensions import EditorChange, Handled
from tests.fakes.model_server import Answer, ModelServer
from tests.fakes.runtime import Say, scripted_agent, until
from tests.fakes.terminal import Terminal


def pit(folders, *replies, **options):
    return scripted_agent(folders, *replies, mode="tui", **options)


def files(folders):
    return list((folders.data_dir / "drafts").glob("*"))


def saved(folders):
    return "".join(file.read_text() for file in files(folders) if file.suffix == ".json")


async def type_in(agent, text):
    """Returns once the text has been saved."""
    agent.ui.editor_text = text
    await agent.tell(EditorChange())


@pytest.mark.parametrize("number", [signal.SIGKILL, signal.SIGHUP])
def test_the_draft_and_the_queue_come_back_unsent_after_a_signal(folders, number):
    with ModelServer() as server:
        server.install(folders).say(Answer("Thinking it over", hold_after=2))
        with Terminal(folders) as terminal:
            terminal.see("fake")
            terminal.send("go\r")
            terminal.until(lambda: server.requests)
            terminal.send("queued-words\rdraft-words")
            terminal.until(lambda: "queued-words" in saved(folders) and "draft-words" in saved(folders))
            terminal.app.send_signal(number)
            terminal.wait()
        with Terminal(folders, "-c") as terminal:
            screen = terminal.see("draft-words")
            assert screen.count("queued-words") == 1 and "interrupted" in screen.lower()
        assert len(server.requests) == 1


async def test_a_quit_saves_the_last_keys_for_that_session_alone(folders):
    async with pit(folders) as agent:
        await agent.prompt("go")
        agent.ui.editor_text = "half a thought \ud83d"
        session = agent.session.path
    assert "half a thought" not in session.read_text()
    assert {stat.S_IMODE(file.stat().st_mode) for file in files(folders)} == {0o600}
    async with pit(folders) as agent:
        assert agent.ui.editor_text == ""
        agent.ui.editor_text = "typed meanwhile"
        await agent.client.sessions.resume(session)
        assert agent.ui.editor_text == "half a thought \ud83d\n\ntyped meanwhile"
        await type_in(agent, "")
        assert files(folders) == []


async def test_a_draft_without_a_session_waits_in_its_folder_for_a_pit_that_starts_later(folders):
    async with pit(folders) as first:
        await type_in(first, "first")
        async with pit(folders) as second:
            assert second.ui.editor_text == ""
            await type_in(second, "second")
    elsewhere = type(folders)(folders.home, folders.agent_dir, folders.home)
    async with pit(elsewhere) as agent:
        assert agent.ui.editor_text == ""
    async with pit(folders) as agent:
        assert sorted(agent.ui.editor_text.split()) == ["first", "second"] and not agent.model.requests


async def test_the_draft_follows_the_editor_through_a_reload_and_a_new_session(folders):
    async with pit(folders) as agent:
        await agent.prompt("go")
        await type_in(agent, "once")
        await agent.client.reload()
        await agent.client.sessions.new_session()
        assert agent.ui.editor_text == "once" and saved(folders).count("once") == 1
        await type_in(agent, "")
    async with pit(folders, continue_session=True) as agent:
        assert agent.ui.editor_text == ""


async def test_a_delivered_message_stays_away_even_if_the_file_was_behind(folders, tmp_path):
    first = Say("one", hold=asyncio.Event())
    async with pit(folders, first, Say(hold=asyncio.Event())) as agent:
        await agent.submit("waiting")
        await agent.submit("delivered", deliver="follow_up")
        await agent.submit("waiting", deliver="follow_up")
        await until(lambda: "waiting" in saved(folders))
        shutil.copytree(folders.data_dir / "drafts", tmp_path / "behind")
        first.hold.set()
        await until(lambda: "delivered" not in saved(folders))
    shutil.copytree(tmp_path / "behind", folders.data_dir / "drafts", dirs_exist_ok=True)
    async with pit(folders, continue_session=True) as agent:
        assert agent.ui.editor_text == "waiting"


@pytest.mark.parametrize(
    ("options", "text"),
    [
        ({"no_session": True}, "words"),
        ({"settings": {"extensions": ["-builtin:drafts"]}}, "words"),
        ({}, "/login x key"),
    ],
)
async def test_what_must_not_be_saved_is_not(folders, options, text):
    async with pit(folders, **options) as agent:
        await type_in(agent, text)
    assert files(folders) == []


async def test_old_files_go_and_damaged_ones_do_no_harm(folders):
    async with pit(folders) as agent:
        await agent.prompt("go")
        await type_in(agent, "forgotten")
    for file in files(folders):
        os.utime(file, (0, 0))
    (folders.data_dir / "drafts/torn.json").write_text("{")
    (folders.data_dir / "drafts/odd.json").write_text(json.dumps({"draft": 3}))
    async with pit(folders) as agent:
        assert not agent.ui.notices
    assert sorted(file.name for file in files(folders)) == ["odd.json", "torn.json"]


async def test_a_file_system_without_locks_keeps_drafts_too(folders, monkeypatch):
    def refuse(*arguments):
        raise OSError(errno.ENOLCK, "No locks available")

    monkeypatch.setattr("fcntl.flock", refuse)
    async with pit(folders) as agent:
        await type_in(agent, "words")
    async with pit(folders) as agent:
        assert agent.ui.editor_text == "words"


async def test_a_failure_to_save_is_told_once(folders):
    folders.data_dir.mkdir()
    (folders.data_dir / "drafts").touch()
    async with pit(folders) as agent:
        await type_in(agent, "one")
        await type_in(agent, "two")
    assert [message.partition(".")[0] for message, _ in agent.ui.notices] == ["Your draft is not being saved"]


async def test_a_draft_is_saved_once_the_disk_has_room_again(folders, disk_full_at):
    async with pit(folders) as agent:
        with disk_full_at(0):
            await type_in(agent, "typed while it was full")
        await until(lambda: "typed while it was full" in saved(folders))


async def test_a_queued_message_is_kept_until_the_session_has_room_for_it(folders, disk_full_at):
    async with pit(folders, Say("first", hold=(hold := asyncio.Event()))) as agent:
        await agent.submit("go")
        await until(lambda: agent.model.requests)
        await agent.submit("and this")
        await until(lambda: "and this" in saved(folders))
        with disk_full_at(0):
            hold.set()
            await agent.idle()
            await type_in(agent, "")
            assert "and this" in agent.model.last_text and "and this" in saved(folders)
        await until(lambda: not files(folders))
        assert "and this" in agent.session.path.read_text()


@pytest.mark.parametrize("is_released", [False, True])
async def test_prompts_that_an_input_hook_holds_are_saved_until_it_lets_them_go(folders, is_released):
    release = asyncio.Event()

    async def hold(event, ctx):
        await release.wait()
        return Handled()

    async with pit(folders, setups=[lambda pi: pi.on("input", hold)]) as agent:
        sending = [asyncio.create_task(agent.submit(text)) for text in ("first", "second")]
        await until(lambda: "second" in saved(folders))
        if is_released:
            release.set()
            await until(lambda: not files(folders))
        for task in sending:
            task.cancel()
    async with pit(folders) as agent:
        assert agent.ui.editor_text == ("" if is_released else "first\n\nsecond")
