"""Messages that are queued while the agent changes over."""

import asyncio
from contextlib import suppress

import pytest

from pi_textual.base.errors import PitError
from pi_textual.extensions import custom_message
from pi_textual.sessions.store import SessionStore
from tests.fakes.runtime import Say, scripted_agent, until


async def test_a_compaction_that_ends_a_run_comes_before_what_was_queued(folders):
    settings = {"compaction": {"keepRecentTokens": 1}}
    async with scripted_agent(folders, "one", Say(hold=asyncio.Event()), "gist", settings=settings) as agent:
        await agent.prompt("first")
        await agent.submit("second")
        await until(lambda: len(agent.model.requests) == 2)
        await agent.submit("queued")
        await agent.client.compact()
        await agent.idle()
    assert [each.aborted for each in agent.seen("agent_settled")] == [False, True, False]
    assert "gist" in agent.model.last_text and agent.model.texts("user")[-1] == "queued"


async def test_what_is_sent_as_a_session_is_left_stays_with_it(folders):
    def setup(pi):
        pi.on("session_shutdown", lambda event, ctx: pi.send_user_message(f"bye {event.reason}"))

    async with scripted_agent(folders, setups=[setup]) as agent:
        left = agent.session
        await agent.client.sessions.new_session()
        assert left.context[-1].message["content"][0]["text"] == "bye new"
        assert not agent.session.context and not agent.client.snapshot.is_busy


async def test_a_shutdown_handler_may_have_a_last_turn(folders):
    async def hand_over(event, ctx):
        await agent.pi.send_user_message("write it down")
        await ctx.wait_for_idle()

    async with scripted_agent(folders, "noted", setups=[lambda pi: pi.on("session_shutdown", hand_over)]) as agent:
        pass
    assert agent.session.context[-1].message["content"][0]["text"] == "noted"


@pytest.mark.parametrize("fails", [True, False])
async def test_a_message_during_a_switch_stays_with_the_old_session(folders, monkeypatch, fails):
    loop, create = asyncio.get_running_loop(), SessionStore.create

    def open_session(store, *arguments, **keywords):
        loop.call_soon_threadsafe(lambda: agent.pi.send_message("news", "woken", trigger_turn=True))
        if fails:
            raise PitError("No room.")
        return create(store, *arguments, **keywords)

    async with scripted_agent(folders) as agent:
        old = agent.session
        monkeypatch.setattr(SessionStore, "create", open_session)
        with suppress(PitError):
            await agent.client.sessions.new_session()
        await agent.idle()
        assert old.context[0].message["content"] == "woken" and len(agent.model.requests) == fails


async def test_a_message_from_setup_wakes_the_model_once_the_reload_is_over(folders):
    loads = []

    def setup(pi):
        if loads:
            pi.send_message("news", "reloaded", trigger_turn=True)
        loads.append(pi)

    async with scripted_agent(folders, setups=[setup]) as agent:
        await agent.client.reload()
        await agent.idle()
    assert agent.model.texts("user") == ["reloaded"]


async def test_what_was_queued_and_never_sent_is_not_stored_at_the_end(folders):
    async with scripted_agent(folders) as agent:
        await agent.submit("for later", queue_only=True)
    assert agent.client.snapshot.queued.steering == ["for later"] and not agent.session.is_stored


async def test_what_is_typed_during_a_branch_summary_runs_on_the_new_branch(folders):
    async with scripted_agent(folders, "one", Say("gist", hold=(hold := asyncio.Event()))) as agent:
        await agent.prompt("first")
        moving = asyncio.create_task(agent.client.move_to(None, summary=True))
        await until(lambda: len(agent.model.requests) == 2)
        await agent.submit("meanwhile")
        hold.set()
        assert await moving
        await agent.idle()
    summary, prompt = agent.model.texts("user")
    assert "gist" in summary and prompt == "meanwhile"


async def test_a_reminder_that_a_stop_holds_back_is_read_with_the_next_prompt(folders):
    reminders = [custom_message("reminder", "one more thing")]

    def remind(event, ctx):
        if reminders:
            ctx.stop("Enough.")
            return reminders.pop()
        return None

    async with scripted_agent(folders, setups=[lambda pi: pi.on("agent_before_settle", remind)]) as agent:
        await agent.prompt("first")
        assert len(agent.model.requests) == 1 and agent.seen("agent_settled")[0].stop_reason == "Enough."
        await agent.prompt("second")
    assert agent.model.texts("user") == ["first", "one more thing", "second"]
