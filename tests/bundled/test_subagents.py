import asyncio
import os
import re
import sys
from functools import partial
from pathlib import Path

import pytest

from pi_textual.bundled.subagents import rows
from pi_textual.extensions import Launch, PitError
from pi_textual.tools import service
from pi_textual.tools.limits import MAX_BYTES, MAX_LINES
from tests.fakes import child
from tests.fakes.model_server import Answer, ModelServer
from tests.fakes.runtime import Say, call, scripted_agent, until
from tests.fakes.todos import create, start, todo

GATE = """
from pi_textual.extensions import Block

def setup(pi):
    @pi.on("tool_call")
    async def gate(event, ctx):
        if event.tool_name == "write" and not await ctx.ui.confirm("Write?", event.input["path"]):
            return Block("not allowed")
"""
TRAIL = "\n\nWhat it said:\nlooking{}\n\nIts last calls:\nread auth.py"


@pytest.fixture
def heard():
    return []


@pytest.fixture
def parent(folders, monkeypatch, heard):
    """Opens an agent whose children are stand-ins, and whose bus events go to `heard`."""
    launch = Launch([sys.executable, "-I", "-S", child.__file__], {})
    monkeypatch.setattr("pi_textual.runtime.wiring.child_launch", lambda *_: launch)

    def listen(pi):
        def hear(kind, event):
            assert event["session_id"] == pi.ctx.session.id and event["id"]
            heard.append((event["name"], kind, event.get("notifies", event.get("stopped"))))

        for kind in ("created", "started", "completed", "failed"):
            pi.events.on(f"subagents:{kind}", partial(hear, kind))

    return partial(scripted_agent, folders, tools=["+subagent"], setups=[listen])


async def pid_of(folders, task):
    path = folders.cwd / f"{task}.pid"
    return int(await until(lambda: path.exists() and path.read_text()))


def is_alive(pid):
    try:
        os.kill(pid, 0)
    except ProcessLookupError:
        return False
    return True


async def test_a_real_child_has_a_fresh_context_and_the_parents_model_trust_and_gates(folders):
    (folders.project_dir / "extensions").mkdir(parents=True)
    (folders.project_dir / "extensions/gate.py").write_text(GATE)
    with ModelServer() as server:
        server.install(folders)
        writes = [("write", {"path": name, "content": ""}) for name in ("refused", "allowed")]
        server.say(Answer(calls=[("subagent", {"task": "/todos", "name": "audit"})]), Answer(calls=writes), "report")
        async with scripted_agent(folders, model="gemini/fake", tools=["+subagent"], approve=True) as agent:
            agent.ui.answers += [False, True]
            await agent.prompt("go")
            asked = server.requests[1]
            assert asked.texts("user") == ["Task: /todos"] and asked.path == server.requests[0].path
            assert "Nobody can answer" in asked.system and "Nobody" not in server.requests[0].system
            assert "todo" in asked.tools and not {"subagent", "pin_for_user"} & set(asked.tools)
            assert agent.ui.dialogs == [("@audit: Write?", "refused"), ("@audit: Write?", "allowed")]
            assert (folders.cwd / "allowed").exists() and not (folders.cwd / "refused").exists()
            assert agent.results[0].text == "report" and agent.ui.notices == []
            assert agent.client.spending().totals.cost == pytest.approx(4 * (50 * 2 + 10 * 10) / 1e6)


async def test_a_foreground_child_shows_its_progress_and_returns_its_answer(parent, heard):
    async with parent(call("subagent", task="it", name="@audit\x1b[2J")) as agent:
        await agent.prompt("go")
        shown = [str(rows.result_rows({}, each.partial_result, False)) for each in agent.seen("tool_execution_update")]
        assert shown == ["queued", "starting", "1 tool call · $0.25 · read auth.py"]
        assert agent.results[0].text == "did it"
        assert str(rows.call_row({"task": "it"}, agent.results[0], 80)) == "subagent @audit it · 1 tool call · $0.50"
        assert [rows.call_row({"task": "x" * 200}, agent.results[0], width).cell_len for width in (80, 140)] == [
            65,
            125,
        ]
        assert heard == [("audit", "created", False), ("audit", "started", False), ("audit", "completed", None)]


@pytest.mark.parametrize(
    ("task", "why"),
    [
        ("crash", "its process exited with status 1 before it answered.\nout of cheese" + TRAIL.format("")),
        ("err", "Quota spent." + TRAIL.format("\n\ndid err")),
        ("refuse", "No API key."),
    ],
)
async def test_a_child_that_fails_is_a_failed_call_that_says_why(parent, heard, task, why):
    async with parent(call("subagent", task=task)) as agent:
        await agent.prompt("go")
        assert agent.results[0].is_error and agent.results[0].text == f"Subagent @agent-1 failed: {why}"
        assert heard[-1] == ("agent-1", "failed", False)


@pytest.mark.parametrize("background", [False, True])
@pytest.mark.parametrize(("task", "opening"), [("work", "without an answer."), ("work-and-crash", "out of cheese")])
async def test_a_child_with_no_answer_passes_on_what_it_found_and_changed(parent, folders, task, opening, background):
    async with parent(call("subagent", task=task, background=background), mode="print") as agent:
        await agent.prompt("go")
    assert (
        f"{opening}\n\nFiles that it changed:\npool.py\n\nAlso written while it ran, perhaps by others:\nbuilt.txt\n\n"
        "What it said:\nlooking\n\nThe leak is in pool.py.\n\n"
        "Its last calls:\nread auth.py\nedit pool.py\nwrite refused.py\nbash make\n\nIts last result:\nbash said so"
    ) in agent.model.last_text


@pytest.mark.parametrize("background", [False, True])
async def test_a_child_that_is_stopped_passes_on_what_it_found(parent, folders, background):
    async with parent(call("subagent", task="wait", background=background)) as agent:
        await agent.submit("go")
        await until(lambda: "auth.py" in f"{agent.events} {agent.ui.panel('subagents')}")
        await agent.client.interrupt()
        await agent.prompt("and?")
    assert TRAIL.format("").strip() in agent.model.last_text


@pytest.mark.parametrize("background", [False, True])
@pytest.mark.parametrize("task", ["long-lines", "long-line"])
async def test_a_long_answer_is_cut_as_other_results_are_and_saved_whole(parent, task, background):
    async with parent(call("subagent", task=task, background=background), mode="print") as agent:
        await agent.prompt("go")
        sent = agent.model.texts("user" if background else "toolResult")[-1]
        whole = Path(re.search(r"All of it is in (.*) until", sent)[1]).read_text()
    assert len(sent.encode()) <= MAX_BYTES and sent.count("\n") < MAX_LINES
    assert "did first" in sent and "last\n\n[" in sent and len(whole) > 10_000 and "[…]" not in whole


async def test_what_a_child_adds_to_its_answer_does_not_replace_it(parent):
    async with parent(call("subagent", task="more")) as agent:
        await agent.prompt("go")
        assert agent.results[0].text == "the report\n\ndid more"


async def test_every_kind_of_dialog_is_relayed(parent):
    async with parent(call("subagent", task="ask")) as agent:
        agent.ui.answers += ["b", None, "edited", True]
        await agent.prompt("go")
        assert agent.results[0].text == "did ['b', 'cancelled', 'edited', True]"


async def test_four_run_at_a_time_and_the_rest_queue(parent, heard, folders):
    tasks = [f"wait{number}" for number in range(5)]
    calls = [("subagent", {"task": task, "name": task, "background": task == "wait4"}) for task in tasks]
    async with parent(Say(calls=calls)) as agent:
        await agent.submit("go")
        for task in tasks[:4]:
            await pid_of(folders, task)
        assert [name for name, kind, _ in heard if kind == "started"] == tasks[:4]
        assert agent.ui.panel("subagents") == [" ○ 1 queued: @wait4"]
        for task in tasks:
            (folders.cwd / task).touch()
        await until(lambda: all(f"did {task}" in agent.model.last_text for task in tasks))


async def test_a_background_child_owns_its_todo_and_wakes_the_parent(parent, folders):
    replies = (
        todo(create("Audit", owner="audit"), start(1)),
        call("subagent", task="wait", name="audit", background=True),
    )
    async with parent(*replies) as agent:
        await agent.prompt("go")
        assert len(agent.model.requests) == 3 and agent.ui.notified("agent running: #1 Audit (@audit running)")
        await until(lambda: agent.ui.panel("subagents") == [" ● @audit · 1 tool call · $0.25 · read auth.py"])
        (folders.cwd / "wait").touch()
        await until(lambda: agent.ui.notified("held by the parent: #1 Audit (@audit done)"))
        assert agent.model.texts("user", 3)[-1] == "Subagent @audit finished:\n\ndid wait"
        assert agent.ui.panel("subagents") == []


async def test_a_headless_run_hears_each_background_child_at_once_and_outlasts_them_all(parent, folders, heard):
    calls = [("subagent", {"task": task, "background": True}) for task in ("wait", "crash")]
    async with parent(Say(calls=calls), Say(hold=(speaking := asyncio.Event())), mode="print") as agent:
        await agent.submit("go")
        await until(lambda: ("agent-2", "failed", False) in heard)
        speaking.set()
        await until(lambda: agent.model.requests and "out of cheese" in agent.model.last_text)
        (folders.cwd / "wait").touch()
        await agent.idle()
        assert "did wait" in agent.model.last_text and len(agent.seen("agent_settled")) == 1


async def test_escape_ends_every_child_and_the_report_says_so(parent, heard, folders):
    calls = [("subagent", {"task": "wait1", "name": "audit", "background": True}), ("subagent", {"task": "wait2"})]
    async with parent(todo(create("Audit", owner="audit"), start(1)), Say(calls=calls)) as agent:
        await agent.submit("go")
        pids = [await pid_of(folders, task) for task in ("wait1", "wait2")]
        await until(lambda: agent.client.spending().totals.cost > 0.5)
        await agent.client.interrupt()
        assert not any(map(is_alive, pids)) and [each[1:] for each in heard[-2:]] == [("failed", True)] * 2
        assert agent.ui.notified("owner agent failed or stopped: #1 Audit (@audit stopped)")
        assert not agent.client.snapshot.is_busy and len(agent.model.requests) == 2


async def test_a_background_child_outlasts_a_compaction_that_ends_the_run(parent, folders):
    replies = (call("subagent", task="wait", name="audit", background=True), Say(hold=asyncio.Event()))
    async with parent(*replies) as agent:
        await agent.submit("go")
        pid = await pid_of(folders, "wait")
        await until(lambda: len(agent.model.requests) == 2)
        with pytest.raises(PitError, match="Nothing to compact"):
            await agent.client.compact()
        assert agent.seen("agent_settled")[0].aborted and is_alive(pid)
        (folders.cwd / "wait").touch()
        await until(lambda: "did wait" in agent.model.last_text)


async def test_no_child_starts_past_a_gate_that_it_cannot_inherit(folders):
    def gate(pi):
        pi.on("tool_call", lambda event, ctx: None)

    async with scripted_agent(folders, call("subagent", task="it"), tools=["+subagent"], setups=[gate]) as agent:
        await agent.prompt("go")
        assert agent.results[0].is_error and "The gate in gate would not hold" in agent.results[0].text


@pytest.mark.parametrize("how", ["escape", "command", "new session", "exit"])
async def test_a_background_child_is_ended_while_the_parent_is_idle(parent, heard, folders, monkeypatch, how):
    monkeypatch.setattr(service, "_GRACE_SECONDS", 0.05)
    async with parent(call("subagent", task="wait-stubbornly", name="audit", background=True)) as agent:
        await agent.prompt("go")
        pid, session = await pid_of(folders, "wait-stubbornly"), agent.session
        ways = {
            "escape": agent.client.interrupt,
            "command": partial(agent.prompt, "/stop-subagents @audit"),
            "new session": agent.client.sessions.new_session,
            "exit": partial(asyncio.sleep, 0),
        }
        await ways[how]()
        assert (heard[-1] == ("audit", "failed", True)) == (how != "exit")
    await until(lambda: not is_alive(pid))
    assert "@audit was stopped" in session.path.read_text() and len(agent.model.requests) == 2
