import re
from pathlib import Path

import pytest

from pi_textual.extensions import Cancel
from pi_textual.sessions.projection import prompts_in
from pi_textual.sessions.store import SessionStore, read_session
from tests.fakes.runtime import scripted_agent, until


def prompts(path):
    return [text for _, text in prompts_in(read_session(path).branch)]


@pytest.mark.parametrize("comes_back", [False, True])
async def test_a_session_that_was_left_on_a_full_disk_is_saved_when_there_is_room(folders, disk_full_at, comes_back):
    async with scripted_agent(folders) as agent:
        await agent.prompt("one")
        path = agent.session.path
        with disk_full_at(path.stat().st_size + 10):
            await agent.prompt("two")
            await agent.client.sessions.new_session()
            if comes_back:
                await agent.client.sessions.resume(path)
                await agent.prompt("three")
                assert agent.model.texts("user") == ["one", "two", "three"]
        await until(lambda: prompts(path) == ["one", "two", "three"][: 2 + comes_back])
        assert (SessionStore(folders.agent_dir).open(path)[1] is None) != comes_back
    assert sum("save" in message for message, _ in agent.ui.notices) == 1


async def test_quitting_says_what_is_unsaved_and_leaves_a_copy_elsewhere(folders):
    (folders.agent_dir / "sessions").write_text("in the way")
    async with scripted_agent(folders) as agent:
        await agent.prompt("one")
    copy = re.search(r"A whole copy is in (\S+)\.", agent.ui.notified("could not be saved"))[1]
    assert prompts(Path(copy)) == ["one"]


async def test_a_cancelled_resume_does_not_keep_the_session_locked(folders, disk_full_at):
    def setup(pi):
        pi.on("session_before_switch", lambda event, ctx: Cancel() if event.reason == "resume" else None)

    async with scripted_agent(folders, setups=[setup]) as agent:
        await agent.prompt("one")
        path = agent.session.path
        with disk_full_at(path.stat().st_size):
            await agent.prompt("two")
            await agent.client.sessions.new_session()
            assert not await agent.client.sessions.resume(path)
        assert not agent.client.sessions.retry_saving() and SessionStore(folders.agent_dir).open(path)[1] is None
