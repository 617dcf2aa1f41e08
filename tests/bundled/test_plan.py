import asyncio

import pytest

from tests.fakes.runtime import Say, call, scripted_agent, until
from tests.fakes.todos import complete, create, defer, start, todo, update
from tests.fakes.tui import open_pit

PLAN = "# Parser\n\n## Summary\n- context\n\n## Steps\n- Add `parse()`\n- Test it\n"
PLANNING_TOOLS = {"read", "grep", "find", "ls", "submit_plan"}


def offered(agent, request=-1):
    return {tool.name for tool in agent.model.requests[request].tools}


async def is_planning(agent):
    return await agent.pi.events.ask("plan:active") == [True]


async def approve(agent, *replies, plan=PLAN):
    agent.model.say(call("submit_plan", plan=plan), *replies)
    agent.ui.answers.append(True)
    await agent.prompt("/plan make a parser")


async def test_while_planning_the_model_can_only_read_and_search(folders):
    async with scripted_agent(folders, call("write", path="f", content=""), call("bash", command=": > f")) as agent:
        await agent.prompt("/plan")
        await agent.prompt("go")
        assert offered(agent) > PLANNING_TOOLS and "Plan mode is on" in agent.model.texts("user", 0)[-1]
        assert [result.is_error for result in agent.results] == [True, True] and not (folders.cwd / "f").exists()
        assert "plan mode" in agent.ui.statuses["plan"]
        await agent.prompt("/plan")
        agent.model.say(call("submit_plan", plan=PLAN), call("write", path="f", content=""))
        await agent.prompt("go")
        assert "is off" in agent.results[2].text and (folders.cwd / "f").exists() and not agent.ui.dialogs
        assert agent.ui.statuses["plan"] is None and agent.model.last_text.count("turned plan mode off") == 1


async def test_on_and_off_are_not_taken_for_a_request(folders):
    async with scripted_agent(folders) as agent:
        for word, is_on in [("off", False), ("on", True), ("on", True), ("OFF", False)]:
            await agent.prompt(f"/plan {word}")
            assert await is_planning(agent) == is_on and not agent.model.requests


async def test_a_tool_that_another_extension_switches_on_is_still_blocked(folders):
    def widen(pi):
        pi.on("before_agent_start", lambda event, ctx: pi.set_active_tools(["write"]))

    async with scripted_agent(folders, call("write", path="f", content=""), setups=[widen]) as agent:
        await agent.prompt("/plan go")
        assert "Plan mode is on" in agent.results[0].text and not (folders.cwd / "f").exists()


async def test_planning_grants_no_reading_that_was_off(folders):
    def narrow(pi):
        pi.on("session_start", lambda event, ctx: pi.set_active_tools(["ls", "todo"]))

    async with scripted_agent(folders, setups=[narrow]) as agent:
        await approve(agent)
        assert offered(agent, 0) == offered(agent) == {"ls", "todo", "submit_plan"}


async def test_approval_ends_the_mode_and_the_run_goes_on_with_the_steps_as_todos(folders):
    async with scripted_agent(folders) as agent:
        await approve(agent, call("write", path="f", content=""), todo(complete(1), complete(2)))
        assert agent.ui.dialogs[0][1] == PLAN and (folders.cwd / "f").exists() and len(agent.model.requests) == 4
        assert agent.results[0].text.endswith("[pending] #1 Add `parse()` [plan]\n[pending] #2 Test it [plan]")
        assert agent.ui.panel("rpiv-todos")[:2] == [
            "▾ ○ Todos (2/2) · 0/2 plan items open",
            "├─ ✓ Add `parse()` [plan] · claimed",
        ]


async def test_a_plan_that_is_sent_back_makes_no_todos(folders):
    async with scripted_agent(folders, call("submit_plan", plan=PLAN)) as agent:
        await agent.prompt("/plan go")
        assert "sent the plan back" in agent.results[0].text and await is_planning(agent)
        assert agent.ui.panel("rpiv-todos") == []


async def test_a_plan_that_is_empty_or_too_large_never_reaches_the_user(folders):
    plans = [" ", "- step\n" * 1001, "- " + "x" * 2001]
    async with scripted_agent(folders, *(call("submit_plan", plan=plan) for plan in plans)) as agent:
        await agent.prompt("/plan go")
        for result, cause in zip(agent.results, ["empty", "1,000 tasks", "2,000 characters"], strict=True):
            assert result.is_error and cause in result.text
        assert agent.ui.dialogs == []


async def test_headless_the_flag_plans_and_nothing_is_approved(folders):
    async with scripted_agent(folders, call("submit_plan", plan=PLAN), mode="print", arguments=["--plan"]) as agent:
        await agent.prompt("go")
        assert "final answer" in agent.results[0].text and await is_planning(agent)


async def test_the_mode_outlasts_a_restart_a_reload_and_a_new_session(folders):
    async with scripted_agent(folders, Say(hold=asyncio.Event())) as agent:
        await agent.submit("/plan go")
        await until(lambda: agent.model.requests)
    async with scripted_agent(folders, continue_session=True) as agent:
        assert await is_planning(agent)
        await agent.client.reload()
        assert await is_planning(agent) and agent.ui.statuses["plan"]
        await agent.prompt("/note add look into caching")
        await agent.prompt("/note new 1")
        await until(lambda: agent.model.requests)
        assert await is_planning(agent) and agent.ui.statuses["plan"]
        await agent.prompt("/plan off")
        await agent.client.sessions.new_session()
        assert not await is_planning(agent) and not agent.ui.statuses["plan"]


async def test_a_plan_that_a_crash_left_unanswered_can_still_be_read(folders):
    async with scripted_agent(folders, "ok") as agent:
        await agent.prompt("go")
        proposal = {"type": "toolCall", "id": "p", "name": "submit_plan", "arguments": {"plan": PLAN}}
        agent.session.append_message({"role": "assistant", "content": [proposal], "stopReason": "toolUse"})
    async with open_pit(folders, continue_session=True) as pit:
        assert "interrupted" in await pit.see("Add `parse()`")


async def test_open_plan_items_earn_one_reminder_beside_the_one_for_held_work(folders):
    async with scripted_agent(folders) as agent:
        await approve(agent, todo(defer(1, "no grammar"), create("Own"), start(3)))
        plan, held = agent.model.texts("user")[-2:]
        assert plan.splitlines()[1:] == [
            "[deferred] #1 Add `parse()` [plan]; reason: no grammar",
            "[pending] #2 Test it [plan]",
        ]
        assert held.endswith("#3 Own") and len(agent.model.requests) == 4


async def test_the_reminder_is_kept_until_no_job_is_awaited(folders):
    job = call("bash", command="until [ -e go ]; do sleep 0.01; done", background=True)
    async with scripted_agent(folders, mode="tui") as agent:
        await approve(agent, job, "Waiting.")
        assert len(agent.model.requests) == 3
        (folders.cwd / "go").touch()
        await agent.client.wait_for_work()
        assert len(agent.model.requests) == 5 and "[pending] #2 Test it [plan]" in agent.model.last_text


async def test_reminders_and_reports_pause_while_planning_again(folders):
    async with scripted_agent(folders) as agent:
        await approve(agent, todo(start(1)))
        agent.ui.notices.clear()
        agent.model.requests.clear()
        await agent.prompt("/plan think again")
        assert len(agent.model.requests) == 1 and not agent.ui.notified("Run ended")
        assert "2/2 plan items open" in agent.ui.panel("rpiv-todos")[0]
        await agent.prompt("/plan")
        await agent.prompt("never mind")
        assert len(agent.model.requests) == 3 and agent.ui.notified("Run ended")


async def test_a_second_approval_replaces_the_items(folders):
    async with scripted_agent(folders) as agent:
        await approve(agent, todo(complete(1)))
        await approve(agent, plan=PLAN.replace("Test it", "Fuzz it"))
        assert agent.results[-1].text.endswith("[completed] #1 Add `parse()` [plan]\n[pending] #3 Fuzz it [plan]")
        assert agent.model.texts("user")[-1].endswith("before that.\n[pending] #3 Fuzz it [plan]")


async def test_the_user_hears_only_of_plan_items_that_end_up_deferred(folders):
    ops = defer(1), start(1), defer(2, "first"), start(2), defer(2, "last"), create("Own"), defer(3)
    async with scripted_agent(folders) as agent:
        await approve(agent, todo(*ops), todo(update(2, owner="me")), todo(defer(1), update(9, owner="refused")))
        notices = [notice for notice in agent.ui.notices if "Plan item" in notice[0]]
        assert notices == [("Plan item deferred: #2 Test it (last)", "warning")]


async def test_plan_mode_holds_through_the_tree_and_a_resume_until_the_user_ends_it(folders):
    async with scripted_agent(folders) as agent:
        await agent.prompt("from before")
        earlier = agent.session.path
    async with scripted_agent(folders, arguments=["--plan"]) as agent:
        navigator = agent.client.sessions
        for move in (lambda: navigator.resume(earlier), lambda: agent.client.move_to(None)):
            await move()
            await agent.prompt("go")
            assert await is_planning(agent)
        await agent.prompt("/plan off")
        await agent.client.move_to(None)
        await agent.prompt("go")
        assert "write" in offered(agent)


@pytest.mark.parametrize("is_done", [False, True])
async def test_a_compaction_keeps_the_plan_whole_until_it_is_done(folders, is_done):
    async with scripted_agent(folders, settings={"compaction": {"keepRecentTokens": 1}}) as agent:
        await approve(agent, todo(complete(1), complete(2) if is_done else defer(2)))
        for _ in range(2):
            await agent.prompt("more")
            await agent.client.compact("")
        await agent.prompt("on")
        assert agent.model.last_text.count(PLAN) == (not is_done)


async def test_the_model_hears_of_the_mode_again_after_a_compaction(folders):
    async with scripted_agent(folders, arguments=["--plan"], settings={"compaction": {"keepRecentTokens": 1}}) as agent:
        await agent.prompt("look")
        await agent.client.compact("")
        await agent.prompt("on")
        assert agent.model.last_text.count("Plan mode is on") == 1


async def test_plan_mode_does_not_offer_a_search_tool_that_the_user_has_switched_off(folders):
    def setup(pi):
        @pi.tool(kind="search")
        def wiki(topic: str) -> str:
            """Searches."""

    async with scripted_agent(folders, setups=[setup], tools=["-wiki"]) as agent:
        await agent.prompt("/plan go")
        assert "grep" in agent.pi.active_tools and "wiki" not in agent.pi.active_tools
