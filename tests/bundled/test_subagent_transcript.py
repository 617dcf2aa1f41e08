import json
import sys
from functools import partial

import pytest

from pi_textual.bundled.subagents.rows import result_rows
from pi_textual.bundled.subagents.transcript import Transcript
from pi_textual.extensions import Launch, ToolResult, result_of
from tests.fakes import child
from tests.fakes.model_server import Answer
from tests.fakes.runtime import call, scripted_agent, until
from tests.fakes.tui import open_pit

WORK = "› work\nlooking\nThe leak is in pool.py.\n✓ edit pool.py\n    edit said so\n✗ write refused.py\n"


@pytest.fixture
def parent(folders, monkeypatch):
    launch = Launch([sys.executable, "-I", "-S", child.__file__], {})
    monkeypatch.setattr("pi_textual.runtime.wiring.child_launch", lambda *_: launch)
    return partial(scripted_agent, folders, tools=["+subagent"])


def drawn(agent, arguments, result):
    return str(agent.pi._host.tools["subagent"].render_result(arguments, result, True))


def result_message(text):
    return {"role": "toolResult", "toolCallId": "1", "toolName": "bash", "isError": False, "content": text}


@pytest.mark.parametrize("background", [False, True])
async def test_a_row_expands_to_the_transcript_after_a_resume(parent, background):
    arguments = {"task": "work", "background": background}
    async with parent(call("subagent", **arguments), mode="print") as agent:
        await agent.prompt("go")
    async with parent(continue_session=True) as agent:
        messages = [entry["message"] for entry in agent.session.branch if entry["type"] == "message"]
        [result] = [result_of(each) for each in messages if each["role"] == "toolResult"]
        assert drawn(agent, arguments, result).startswith(WORK)


@pytest.mark.parametrize("background", [False, True])
async def test_a_row_expands_while_the_child_works_and_after_it_is_stopped(parent, background):
    arguments = {"task": "wait", "background": background}

    def row():
        results = [*(each.partial_result for each in agent.seen("tool_execution_update")), *agent.results]
        return drawn(agent, arguments, results[-1]) if results else ""

    async with parent(call("subagent", **arguments)) as agent:
        await agent.submit("go")
        await until(lambda: row().startswith("› wait\nlooking\n○ read auth.py"))
        await agent.client.interrupt()
        assert row().startswith("› wait\nlooking\n○ read auth.py")


def test_the_answer_is_shown_once_and_a_folded_row_says_that_there_is_more():
    steps = [{"kind": "call", "text": "ls", "result": "", "failed": False}, {"kind": "reply", "text": "did …"}]
    result = ToolResult("did it", {"calls": 1, "agent": "scout", "model": "small", "transcript": steps})
    assert str(result_rows({"task": "it"}, result, True)) == "scout · small\n› it\n✓ ls\ndid it"
    assert str(result_rows({"task": "it"}, result, False)) == "did it\n… its transcript (ctrl+o)"


def test_a_long_transcript_keeps_its_start_and_its_end_within_the_limit():
    transcript = Transcript(str)
    for number in range(1000):
        transcript.hear_message({"role": "assistant", "content": f"step {number} " + "語" * 5000})
        transcript.hear_message(result_message("line\n" * 5000))
    steps = transcript.steps
    [gap] = [step for step in steps if step["kind"] == "gap"]
    assert len(json.dumps(steps, ensure_ascii=False).encode()) < 33 * 1024
    assert steps[0]["text"].startswith("step 0 ") and steps[-2]["text"].startswith("step 999 ")
    assert gap["text"] == f"[{2001 - len(steps):,} steps left out]" and steps[-1]["result"] == "line\nline\nline …"


def test_later_prompts_are_kept_and_neither_escapes_nor_parts_of_keys():
    transcript = Transcript(lambda text: text.replace("secret-key", "***"))
    transcript.hear_message({"role": "user", "content": "the task"})
    transcript.hear_message({"role": "custom", "content": "A job\x1b[2J ended."})
    transcript.hear_message(result_message("x" * 295 + "secret-key"))
    prompt, result = transcript.steps
    assert prompt == {"kind": "prompt", "text": "A job ended."} and result["result"].endswith("x***")


async def test_progress_does_not_repeat_the_transcript(parent):
    async with parent(call("subagent", task="work")) as agent:
        await agent.prompt("go")
        updates = [each.partial_result.details for each in agent.seen("tool_execution_update")]
        assert updates and not any("transcript" in each for each in updates)


async def test_an_expanded_row_follows_a_child_in_the_background(folders):
    start = Answer(calls=[("subagent", {"task": "look", "background": True})])
    # The parent's second request and the child's first may come in either order.
    first, second = Answer("Looked around.", hold_after=1), Answer("Looked around.", hold_after=1)
    async with open_pit(folders, start, first, second, tools=["+subagent"], size=(80, 40)) as pit:
        await pit.press("ctrl+o")
        await pit.submit("go")
        await pit.until(lambda: len(pit.server.requests) == 3 and "› look" in pit.screen)
        pit.server.release()
        await pit.until(lambda: "Looked around." in pit.lines[pit.row("› look") + 1])
