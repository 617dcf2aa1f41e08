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


async def test_a_failure_between_different_edits_is_no_loop(folders):
    replies = [each for number in range(12) for each in (FAIL, FAIL, call("write", path="f", content=str(number)))]
    async with scripted_agent(folders, *replies) as agent:
        await agent.prompt("go")
        assert stop_reason(agent) is None and "in a loop" not in agent.model.last_text


@pytest.mark.parametrize(
    ("cycle", "rounds", "said"),
    [
        ([FAIL, call("bash", command="exit 2")], 6, "`echo same; exit 1`, then `exit 2` failed the same way 6 times"),
        ([Say(calls=[("read", {"path": "f", "limit": number}) for number in range(1, 8)])], 10, "same result 10"),
        ([call("read", path="f")], 10, "`read f` gave the same result 10 times"),
        ([call("write", path="f", content="a"), call("write", path="f", content="b"), FAIL], 10, "same result 10"),
    ],
)
async def test_cycles_and_calls_that_succeed_are_loops_too(folders, cycle, rounds, said):
    (folders.cwd / "f").write_text("a")
    async with scripted_agent(folders, *cycle * 20) as agent:
        await agent.prompt("go")
        assert said in stop_reason(agent) and len(agent.model.requests) == rounds * len(cycle)
        assert agent.model.last_text.count("in a loop") == 1


@pytest.mark.parametrize(
    "cycle",
    [
        [call("bash", command="echo x >> f; wc -l f")],
        [call("bash", command="sleep 0.3; echo pending")],
        [call("bash", command="sleep 0.3; exit 1")],
        [call("bash", command="sleep 0.3"), FAIL],
    ],
    ids=["changing", "waiting", "waiting and failing", "waiting in between"],
)
async def test_calls_whose_output_changes_or_that_wait_are_no_loop(folders, cycle):
    async with scripted_agent(folders, *cycle * 7) as agent:
        await agent.prompt("go")
        assert stop_reason(agent) is None and "in a loop" not in agent.model.last_text


async def test_a_job_that_is_started_again_whenever_it_fails_is_a_loop(folders):
    again = call("bash", command="sleep 0.05; echo no; exit 1", background=True)
    async with scripted_agent(folders, *[again, "waiting"] * 30, mode="print") as agent:
        await agent.prompt("go")
        assert "loop" in stop_reason(agent) and len(agent.model.requests) < 30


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


async def test_a_call_is_named_briefly_and_without_json(folders):
    async with scripted_agent(folders, setups=[failing_with(["no"] * 6)]) as agent:
        agent.model.otherwise = call("check", plan="# Money\n\n" + "x" * 500)
        await agent.prompt("go")
        assert (
            stop_reason(agent)
            == f"Stopped a loop: `check plan=# Money {'x' * 21}` failed the same way 6 times running."
        )
