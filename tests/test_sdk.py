import asyncio
import json
import os
from contextlib import aclosing
from dataclasses import dataclass
from functools import wraps

import pytest

from pi_textual.extensions import ProviderError, Tool
from pi_textual.sdk import Agent, Options, PitError, RunStopped
from tests.fakes.runtime import Say, ScriptedModel, call


def agent_for(folders, *replies):
    return Agent(Options(cwd=folders.cwd, model="scripted/alpha", setups=[ScriptedModel(*replies).setup]))


async def test_a_tool_added_after_the_start_is_called(folders):
    called = []

    def note(text: str) -> None:
        called.append(text)

    async with agent_for(folders, call("note", text="hi"), "noted") as agent:
        agent.add_tool(note)
        assert (await agent.prompt("go"), called) == ("noted", ["hi"]) and agent.session.is_saved


async def test_a_failed_run_raises_its_cause(folders):
    async with agent_for(folders, Say(error=ProviderError("No credit."))) as agent:
        with pytest.raises(PitError, match="No credit"):
            await agent.prompt("go")


async def test_leaving_the_stream_aborts_the_run(folders):
    async with agent_for(folders, Say("stuck", hold=asyncio.Event()), "free") as agent:
        async with aclosing(agent.stream("go")) as events:
            async for event in events:
                if event.type == "message_update":
                    break
        assert await agent.prompt("again") == "free"


async def test_a_run_that_fails_before_any_reply_raises_too(folders):
    async with agent_for(folders) as agent:
        agent.add_tool(Tool("odd", "", {"type": {"not JSON"}}, None))
        with pytest.raises(PitError, match="run failed"):
            await agent.prompt("go")


async def test_closing_runs_to_its_end_even_if_cancelled(folders):
    steps = []

    async def shut_down(event, ctx):
        task.cancel()
        await asyncio.sleep(0.01)
        steps.append("saved")

    async def use():
        async with Agent(Options(cwd=folders.cwd, setups=[lambda pi: pi.on("session_shutdown", shut_down)])):
            pass

    await asyncio.wait([task := asyncio.create_task(use())])
    assert steps == ["saved"] and task.cancelled()


async def test_agents_in_one_process_each_keep_their_own_extensions(folders):
    (folder := folders.agent_dir / "extensions/pack").mkdir(parents=True)
    (folder / "late.py").write_text("WORD = 'here'")
    (folder / "__init__.py").write_text(
        "def word():\n    from .late import WORD\n    return WORD\ndef setup(pi): pi.tool(word)\n"
    )
    async with agent_for(folders, call("word")) as first:
        async with agent_for(folders):
            pass
        results = [each.result.text async for each in first.stream("go") if each.type == "tool_execution_end"]
    assert results == ["here"]


async def test_a_tool_can_ask_another_agent(folders):
    async def consult() -> str:
        async with agent_for(folders, "second opinion") as other:
            return await other.prompt("well?")

    async with agent_for(folders, call("consult")) as agent:
        agent.add_tool(consult)
        results = [each.result.text async for each in agent.stream("go") if each.type == "tool_execution_end"]
    assert results == ["second opinion"]


async def test_a_listener_can_abort_and_the_prompt_says_so(folders):
    async def listener(event):
        if event.type == "message_update":
            await agent.abort()

    async with agent_for(folders, Say("I will delete", hold=asyncio.Event())) as agent:
        agent.subscribe(listener)
        with pytest.raises(RunStopped, match="aborted"):
            await agent.prompt("go")


async def test_mistakes_in_setting_up_raise(folders):
    with pytest.raises(PitError, match="async with"):
        await agent_for(folders).prompt("go")
    with pytest.raises(PitError, match="failed to load"):
        async with Agent(Options(cwd=str(folders.cwd), setups=[lambda pi: 1 / 0])):
            pass


async def test_ordinary_python_works_as_a_tool(folders):
    @dataclass
    class Point:
        x: int

    async def locate(x: int, **rest) -> Point:
        return Point(x)

    async with agent_for(folders, call("locate", x=1)) as agent:
        agent.add_tool(wraps(locate)(lambda **arguments: locate(**arguments)))
        results = [each.result.text async for each in agent.stream("go") if each.type == "tool_execution_end"]
    assert results == ['{"x": 1}']


@pytest.mark.parametrize("scheme", ["http://", ""])
async def test_the_proxy_setting_is_used_and_the_programs_environment_is_left_alone(folders, server, scheme):
    provider = server.provider() | {"baseUrl": "http://model.invalid/v1"}
    (folders.agent_dir / "models.json").write_text(json.dumps({"providers": {"far": provider}}))
    (folders.agent_dir / "settings.json").write_text(json.dumps({"httpProxy": server.url.replace("http://", scheme)}))
    before = dict(os.environ)
    async with Agent(Options(cwd=folders.cwd, model="far/fake")) as agent:
        assert await agent.prompt("go") == "Done."
    assert server.last.path.startswith("http://model.invalid/") and dict(os.environ) == before
