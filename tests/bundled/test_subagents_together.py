"""Subagents beside the other built-in extensions."""

import asyncio
import shutil
import sys
from contextlib import asynccontextmanager

import pytest

from pi_textual.extensions import Launch
from tests.fakes import child
from tests.fakes.git import repository
from tests.fakes.model_server import Answer
from tests.fakes.runtime import Say, call, scripted_agent, until

IN_BACKGROUND = call("subagent", task="wait", name="audit", background=True)
WRITING = call("subagent", task="wait-writing", name="audit", background=True)
SMALL_TAIL = {"compaction": {"keepRecentTokens": 10}}


@pytest.fixture
def stand_in(monkeypatch):
    launch = Launch([sys.executable, "-I", "-S", child.__file__], {})
    monkeypatch.setattr("pi_textual.runtime.wiring.child_launch", lambda *_: launch)


def parent(folders, *replies, **options):
    return scripted_agent(folders, *replies, tools=["+subagent"], mode="tui", **options)


@pytest.mark.parametrize("background", [False, True])
async def test_a_budget_flag_stops_a_real_child(folders, server, background):
    def reply(request):
        if "subagent" not in request.tools:
            return Answer(calls=[("write", {"path": "f", "content": str(len(request.turns))})], input_tokens=100_000)
        delegation = Answer(calls=[("subagent", {"task": "go on and on", "background": background})])
        return "It is at work." if request.texts("tool") else delegation

    server.fallback = reply
    async with parent(folders, model="completions/fake", arguments=["--max-cost=0.5"]) as agent:
        await agent.prompt("go")
        await until(lambda: "failed: Stopped at the cost limit" in agent.session.path.read_text())
        await agent.idle()
        assert 0.5 < agent.client.spending().totals.cost < 0.9
        assert sum("subagent" in request.tools for request in server.requests) == 1 + background
        assert agent.ui.titles[-1].startswith("needs you")


async def test_a_real_child_of_the_app_rides_out_an_outage(folders, server):
    outage = [Answer("Overloaded.", status=529)] * 4
    server.say(Answer(calls=[("subagent", {"task": "it"})]), *outage, "report")
    async with parent(folders, model="completions/fake") as agent:
        await agent.prompt("go")
        assert agent.results[0].text == "report"


@pytest.mark.parametrize("ending", ["answer", "stop"])
async def test_what_a_child_changes_between_runs_can_be_undone_once_it_has_ended(folders, stand_in, ending):
    repository(folders.cwd)
    (folders.cwd / ".gitignore").write_text("wait*\n")
    async with parent(folders, WRITING) as agent:
        await agent.prompt("go")
        await until((folders.cwd / "wait-writing.pid").exists)
        (folders.cwd / "by-child").write_text("new\n")
        await agent.submit("/undo")
        assert agent.ui.notified("A subagent is still working") and not agent.ui.dialogs
        if ending == "answer":
            (folders.cwd / "wait-writing").touch()
        else:
            await agent.submit("/stop-subagents")
        await until(lambda: '"kind":"run"' in agent.session.path.read_text() and not agent.client.snapshot.is_busy)
        agent.ui.answers.append(True)
        await agent.submit("/undo")
        assert not (folders.cwd / "by-child").exists()


@pytest.mark.parametrize("in_git", [True, False])
async def test_an_undo_takes_back_what_a_real_child_wrote_and_not_what_was_saved_meanwhile(folders, server, in_git):
    def reply(request):
        if "subagent" in request.tools:
            return "done" if request.texts("tool") else Answer(calls=[("subagent", {"task": "write"})])
        if request.texts("tool"):
            return "written"
        (folders.cwd / "mine").write_text("saved while the child was thinking")
        return Answer(calls=[("write", {"path": "by-child", "content": ""})])

    if in_git:
        repository(folders.cwd)
    server.fallback = reply
    async with parent(folders, model="completions/fake") as agent:
        await agent.prompt("go")
        assert (folders.cwd / "by-child").exists() and not agent.ui.dialogs
        agent.ui.answers.append(True)
        await agent.submit("/undo")
        assert not (folders.cwd / "by-child").exists() and (folders.cwd / "mine").exists()


async def test_a_childs_tool_that_spans_the_end_of_a_run_is_recorded_once_it_has_ended(folders, stand_in):
    repository(folders.cwd)
    (folders.cwd / ".gitignore").write_text("wait*\n")
    started, woken = asyncio.Event(), asyncio.Event()
    async with parent(folders, WRITING, Say("started", hold=started), Say("heard", hold=woken)) as agent:
        await agent.submit("go")
        await until((folders.cwd / "wait-writing.pid").exists)
        started.set()
        await agent.idle()
        (folders.cwd / "by-child").write_text("new\n")
        (folders.cwd / "wait-writing").touch()
        woken.set()
        await agent.client.wait_for_work()
        assert agent.session.path.read_text().count('"kind":"run"') == 1
        [changes] = await agent.pi.events.ask("checkpoints:changes")
        assert "by-child" in [each["path"] for each in changes]


async def test_the_work_is_done_and_summed_up_only_when_the_child_has_reported(folders, stand_in):
    repository(folders.cwd)
    (folders.cwd / ".gitignore").write_text("wait*\n")
    async with parent(folders, call("bash", command="echo 1 > early"), WRITING) as agent:
        await agent.prompt("go")
        assert agent.ui.titles[-1].startswith("working") and not agent.ui.alerts
        await agent.submit("/recap")
        assert agent.ui.notified("Recap · still working")
        agent.clock.advance(minutes=3)
        await until((folders.cwd / "wait-writing.pid").exists)
        (folders.cwd / "late").write_text("1\n")
        (folders.cwd / "wait-writing").touch()
        card = await until(lambda: agent.ui.notified("Recap · finished · 3m"))
        assert "4 turns · 2 files changed" in card
        await until(lambda: agent.ui.titles[-1].startswith("done"))


async def test_the_recap_says_when_the_last_child_was_stopped(folders, stand_in):
    async with parent(folders, IN_BACKGROUND) as agent:
        await agent.prompt("go")
        agent.clock.advance(minutes=3)
        await agent.submit("/stop-subagents")
        assert await until(lambda: agent.ui.notified("Recap · stopped · 3m"))


async def test_a_child_that_died_with_its_parent_is_reported_once(folders, stand_in):
    async with parent(folders, IN_BACKGROUND) as agent:
        await agent.prompt("go")
        at_crash = shutil.copy(agent.session.path, folders.home / "crashed.jsonl")
    for _ in range(2):
        async with parent(folders, session=str(at_crash)) as agent:
            await agent.prompt("well?")
            assert agent.model.texts("user").count("Subagent @audit was stopped before it finished.") == 1


async def test_an_answer_that_waited_for_the_next_turn_outlasts_a_crash(folders, stand_in):
    async with parent(folders, IN_BACKGROUND, Say("thinking", hold=(hold := asyncio.Event()))) as agent:
        await agent.submit("go")
        await until(lambda: len(agent.model.requests) == 2)
        (folders.cwd / "wait").touch()
        await until(lambda: not agent.client.snapshot.jobs)
        at_crash = shutil.copy(agent.session.path, folders.home / "crashed.jsonl")
        hold.set()
        await agent.idle()
    for session in (at_crash, at_crash, agent.session.path):
        async with parent(folders, session=str(session)) as agent:
            await agent.prompt("well?")
            assert agent.model.last_text.count("Subagent @audit finished:\n\ndid wait") == 1


@asynccontextmanager
async def compacting(agent):
    agent.model.say(Say("summary", hold=(hold := asyncio.Event())))
    work = asyncio.create_task(agent.client.compact())
    await until(lambda: agent.client.snapshot.phase == "compacting")
    yield
    hold.set()
    await work
    await agent.idle()


async def hold_a_follow_up(agent):
    agent.model.say(Say("half " * 200, hold=(hold := asyncio.Event()), finish="length"))
    agent.model.say(*[Say("more", finish="length")] * 3)
    await agent.submit("migrate")
    await agent.submit("then deploy", deliver="follow_up")
    hold.set()
    await agent.idle()


async def test_an_answer_during_a_compaction_is_heard_while_follow_ups_stay_held(folders, stand_in):
    async with parent(folders, IN_BACKGROUND, "started", settings=SMALL_TAIL) as agent:
        await agent.prompt("go")
        await hold_a_follow_up(agent)
        async with compacting(agent):
            (folders.cwd / "wait").touch()
            await until(lambda: len(agent.client._runner.state.queue) == 2)
        assert "@audit finished" in agent.model.last_text and agent.client.snapshot.queued.follow_up == ["then deploy"]


async def test_a_message_during_a_compaction_comes_before_the_follow_ups_that_it_releases(folders):
    async with parent(folders, settings=SMALL_TAIL) as agent:
        await agent.prompt("go")
        await hold_a_follow_up(agent)
        async with compacting(agent):
            await agent.submit("finish first", deliver="follow_up")
        assert agent.model.texts("user")[-2:] == ["finish first", "then deploy"]


async def test_a_child_that_is_stopped_during_a_compaction_ends_the_work(folders, stand_in):
    repository(folders.cwd)
    async with parent(folders, WRITING, "started " * 200, "more " * 200, settings=SMALL_TAIL) as agent:
        await agent.prompt("go")
        await agent.prompt("go on")
        await until((folders.cwd / "wait-writing.pid").exists)
        (folders.cwd / "by-child").write_text("new\n")
        agent.clock.advance(minutes=3)
        async with compacting(agent):
            await agent.submit("/stop-subagents")
        await until(lambda: agent.ui.notified("Recap · stopped") and agent.ui.titles[-1].startswith("pit"))
        assert await until(lambda: '"kind":"run"' in agent.session.path.read_text())


async def test_a_time_limit_stops_a_child_in_an_outage(folders, server):
    server.say(Answer(calls=[("subagent", {"task": "it"})]))
    server.fallback = lambda request: Answer("Overloaded.", status=529)
    async with parent(folders, model="completions/fake", arguments=["--max-time=1h"]) as agent:
        await agent.submit("go")
        await until(lambda: len(server.requests) > 1)
        agent.clock.advance(hours=2)
        await agent.idle()
        assert "time limit" in agent.results[0].text


async def test_headless_the_answer_of_a_child_that_used_up_the_budget_is_kept_and_not_sent(folders, stand_in):
    replies = call("subagent", task="wait", background=True), "It is at work."
    options = {"tools": ["+subagent"], "mode": "print", "arguments": ["--max-turns=3"]}
    async with scripted_agent(folders, *replies, **options) as agent:
        await agent.submit("go")
        await until(lambda: len(agent.seen("turn_end")) == 2)
        await agent.pi.events.ask("subagents:turn_end", {"goes_on": False, "failed": False})
        (folders.cwd / "wait").touch()
        await agent.client.wait_for_work()
    assert "3 turns" in agent.seen("agent_settled")[0].stop_reason and len(agent.model.requests) == 2
    assert "did wait" in agent.session.context[-1].message["content"]
