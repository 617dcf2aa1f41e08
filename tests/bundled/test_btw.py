import asyncio

import pytest
from PIL import Image

from pi_textual.extensions import ProviderError
from tests.fakes.model_server import Answer, ModelServer
from tests.fakes.runtime import Say, call, scripted_agent, until
from tests.fakes.terminal import Terminal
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


@pytest.mark.parametrize("typed", ["fix the tset", "\x1b[200~fix the tset\x1b[201~"])
def test_typing_or_pasting_closes_a_streaming_sheet_and_arrives_whole(folders, typed):
    with ModelServer() as server:
        server.install(folders).say(Answer("Since then, and more", hold_after=3), "Fixed.")
        with Terminal(folders) as terminal:
            terminal.see("fake")
            terminal.send("/btw why\r")
            terminal.see("Since")
            terminal.send(f"{typed}\x7f\x7f\x7fest\r")
            terminal.see("Fixed.")
        assert server.last.texts("user") == ["fix the test"]


async def test_the_cost_is_stored_before_a_command_that_is_typed_under_the_sheet(folders):
    async with open_pit(folders, "Hello.", Answer("Since then, and more", hold_after=4), model="messages/fake") as pit:
        await pit.ask("go")
        session = pit.client.snapshot.session
        await pit.submit("/btw why")
        await pit.see("Since")
        await pit.press(*"/new", "enter")
        await pit.until(lambda: pit.client.snapshot.session.id != session.id)
        assert "usage" in [each["type"] for each in session.entries]


async def test_the_sheet_names_a_question_that_waits_and_enter_does_not_lead_to_it(folders):
    async with open_pit(folders, "Side.") as pit:
        await pit.submit("/btw why")
        await pit.see("not added")
        asked = asyncio.create_task(pit.ui.confirm("Allow it?"))
        await pit.see("Close this to answer: Allow it?")
        await pit.press("enter", "enter")
        assert "Side." in pit.screen and not asked.done()
        await pit.press("escape")
        await pit.see("Yes")
        await pit.press("enter")
        assert await asked
        await pit.submit("/btw again")
        assert "waits" not in await pit.see("not added")


async def test_an_image_is_sent_with_the_question(folders):
    Image.new("RGB", (4, 4)).save(folders.cwd / "p.png")
    async with scripted_agent(folders, "Black.") as agent:
        await agent.prompt("/btw what is @p.png")
        assert [block["type"] for block in agent.model.requests[0].messages[-1]["content"]] == ["text", "image"]
