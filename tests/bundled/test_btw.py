import asyncio

import pytest

from pi_textual.extensions import ProviderError
from tests.fakes.model_server import Answer
from tests.fakes.runtime import Say, call, scripted_agent, until
from tests.fakes.tui import open_pit


async def test_it_extends_the_last_request_and_leaves_only_its_cost(folders):
    async with scripted_agent(folders, "Main.", "Because.") as agent:
        await agent.prompt("go")
        cost, entries = agent.pi.ctx.cost, len(agent.session.entries)
        await agent.prompt("/btw why so?")
        turn, aside = agent.model.requests
        assert agent.ui.notices[-1] == ("Because.", "info")
        assert aside.messages[:-2] == turn.messages and agent.model.texts("user")[-1].endswith("why so?")
        shared = ("system", "tools", "thinking_level", "cache_key")
        assert [getattr(aside, each) for each in shared] == [getattr(turn, each) for each in shared]
        assert agent.pi.ctx.cost == pytest.approx(2 * cost)
        assert [each["type"] for each in agent.session.entries[entries:]] == ["usage"]
        await agent.prompt("on")
        assert agent.model.last_text == "go\nMain.\non"


async def test_a_call_is_refused_and_never_run(folders):
    touch = call("bash", command="touch ran")
    async with scripted_agent(folders, touch, "In words.", touch, touch) as agent:
        await agent.prompt("/btw what is there?")
        assert agent.ui.notices[-1] == ("In words.", "info") and "Not run" in agent.model.texts("toolResult")[0]
        await agent.prompt("/btw and now?")
        assert agent.ui.notified("Ask it as a prompt") and len(agent.model.requests) == 4
        assert not (folders.cwd / "ran").exists() and not agent.seen("tool_execution_start")


async def test_during_a_run_it_sees_the_call_as_running_and_counts_in_the_budget(folders):
    started, finish = asyncio.Event(), asyncio.Event()

    def setup(pi):
        @pi.tool
        async def slow() -> str:
            """Take long."""
            started.set()
            await finish.wait()
            return "finished"

    replies = call("slow"), Say("It waits.", input_tokens=100_000)
    async with scripted_agent(folders, *replies, setups=[setup], settings={"maxCost": 0.1}) as agent:
        await agent.submit("go")
        await started.wait()
        await agent.submit("/btw what now?")
        assert agent.model.texts("toolResult") == ["This call has not given its result yet."]
        finish.set()
        await agent.idle()
        assert "cost limit" in agent.seen("agent_settled")[0].stop_reason


@pytest.mark.parametrize(
    "reply, words",
    [
        (Say(error=ProviderError("The service is down.", "transient")), "The service is down."),
        (Say(error=ValueError("odd")), "odd"),
        (Say("Half", finish=None), "cut off"),
        (Say(thinking="Hm."), "no answer"),
    ],
)
async def test_a_failure_is_one_line(folders, reply, words):
    async with scripted_agent(folders, reply) as agent:
        await agent.prompt("/btw why?")
        [(text, level)] = agent.ui.notices
        assert words in text and level == "error" and "\n" not in text


async def test_it_needs_a_question_and_says_when_the_answer_is_cut_off(folders):
    async with scripted_agent(folders, Say("Long", finish="length")) as agent:
        await agent.prompt("/btw ")
        assert agent.ui.notified("Give a question") and not agent.model.requests
        await agent.prompt("/btw why?")
        assert "output limit" in agent.ui.notified("Long")


async def test_the_sheet_streams_and_escape_cancels_it_but_not_the_run(folders):
    replies = Answer("The work.", hold_after=1), Answer("**Since** then, and much more", hold_after=4)
    async with open_pit(folders, *replies, model="messages/fake") as pit:
        await pit.submit("go")
        await until(lambda: pit.server.requests)
        await pit.submit("/btw why [/b]?")
        assert "› why [/b]?" in await pit.see("Since")
        await pit.press("escape")
        await until(lambda: pit.client.snapshot.session.entries[-1]["type"] == "usage")
        assert pit.client.snapshot.in_run and "Since" not in pit.screen
        await pit.see("$0.00")
        pit.server.release()
        await pit.see("The work.")


async def test_a_long_answer_scrolls_a_failure_shows_and_typing_goes_to_the_draft(folders):
    long = "\n".join(f"- item {number}." for number in range(40))
    async with open_pit(folders, long, Answer("No credit.", status=402)) as pit:
        await pit.submit("/btw list them")
        assert "item 39." in await pit.see("of 40")
        await pit.press("home")
        await pit.see("item 0.")
        await pit.press("enter")
        await pit.submit("/btw again")
        await pit.see("No credit.")
        await pit.press("o")
        await until(lambda: pit.ui.editor_text == "o" and not pit.app.has_dialog)
