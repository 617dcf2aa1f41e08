import asyncio

import pytest

from pi_textual.extensions import Block, Tool, ToolResult
from tests.fakes.runtime import Say, call, scripted_agent, until

FAIL = call("bash", command="echo same; exit 1")


def failing_with(outputs):
    async def execute(arguments, invocation):
        return ToolResult(outputs.pop(0), is_error=True)

    return lambda pi: pi.register_tool(Tool("check", "Checks.", {"type": "object"}, execute))


def stop_reason(agent):
    return agent.seen("agent_settled")[-1].stop_reason


async def test_the_model_is_told_once_at_three_and_stopped_at_six(folders):
    handles = []
    async with scripted_agent(folders, setups=[handles.append]) as agent:
        agent.model.otherwise = FAIL
        await agent.prompt("go")
        told = ["".join(agent.model.texts("user", at)).count("in a loop") for at in range(len(agent.model.requests))]
        assert told == [0, 0, 0, 1, 1, 1]
        assert "`echo same; exit 1` failed the same way 6 times" in stop_reason(agent)
        [[pin]] = await handles[0].events.ask("pins:open")
        assert pin["level"] == "warning" and "echo same" in pin["text"]


async def test_a_new_prompt_starts_the_count_again(folders):
    async with scripted_agent(folders, *[FAIL] * 11) as agent:
        await agent.prompt("go")
        await agent.prompt("try again")
        assert stop_reason(agent) is None and len(agent.model.requests) == 12


async def test_steering_starts_the_count_again(folders):
    held = Say(calls=FAIL.calls, hold=asyncio.Event())
    async with scripted_agent(folders, *[FAIL] * 4, held, *[FAIL] * 4) as agent:
        await agent.submit("go")
        await until(lambda: len(agent.model.requests) == 5)
        await agent.submit("it should work now")
        held.hold.set()
        await agent.idle()
        assert stop_reason(agent) is None


@pytest.mark.parametrize("between", [call("write", path="f", content="x"), call("bash", command="exit 2")])
async def test_anything_between_the_failures_is_no_loop(folders, between):
    async with scripted_agent(folders, *[FAIL, FAIL, between] * 3) as agent:
        await agent.prompt("go")
        assert stop_reason(agent) is None and "in a loop" not in agent.model.last_text


@pytest.mark.parametrize(
    ("output", "is_loop"),
    [("1 failed in 0.{}s", True), ("12:00:0{} refused <Socket at 0x7f00aa0{}>", True), ("{} tests failed", False)],
)
async def test_only_incidental_differences_are_ignored(folders, output, is_loop):
    outputs = [output.format(number, number) for number in range(7)]
    async with scripted_agent(folders, *[call("check")] * 7, setups=[failing_with(outputs)]) as agent:
        await agent.prompt("go")
        assert bool(stop_reason(agent)) is is_loop


async def test_calls_in_one_reply_count_one_by_one(folders):
    async with scripted_agent(folders, Say(calls=[("read", {"path": "gone"})] * 6)) as agent:
        await agent.prompt("go")
        assert "`read gone`" in stop_reason(agent) and len(agent.model.requests) == 1


@pytest.mark.parametrize(
    "failing",
    [call("bash"), call("no_such_tool"), call("bash", command="blocked"), call("pin_for_user", action="update", id=9)],
    ids=["invalid", "unknown", "blocked", "lists the warning pin"],
)
async def test_a_call_that_is_refused_loops_like_any_other(folders, failing):
    def gate(pi):
        pi.on("tool_call", lambda event, ctx: Block("No.") if event.tool_name == "bash" else None)

    async with scripted_agent(folders, *[failing] * 12, setups=[gate]) as agent:
        await agent.prompt("go")
        assert stop_reason(agent) and len(agent.model.requests) == 6
        assert "".join(agent.model.texts("user", 5)).count("in a loop") == 1


async def test_without_pins_the_warning_is_a_notice(folders):
    async with scripted_agent(folders, *[FAIL] * 3, settings={"extensions": ["-builtin:pins"]}) as agent:
        await agent.prompt("go")
        assert agent.ui.notified("Possible loop")


async def test_it_can_be_switched_off(folders):
    async with scripted_agent(folders, *[FAIL] * 7, settings={"extensions": ["-builtin:loop-guard"]}) as agent:
        await agent.prompt("go")
        assert stop_reason(agent) is None
