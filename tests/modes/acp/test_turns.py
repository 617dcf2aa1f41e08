import json

import pytest

from pi_textual.base.json_files import update_json
from pi_textual.modes.acp.markdown import literal
from tests.fakes.editor import add_extension, shown_by
from tests.fakes.model_server import API_KEY, Answer
from tests.fakes.processes import LOCK, after, is_unlocked

COMMANDS = """
import asyncio

def setup(pi):
    @pi.command("slow", "Never end")
    async def slow(arguments, ctx):
        ctx.ui.notify("Begun.")
        await asyncio.Event().wait()

    @pi.command("broken", "Fail")
    def broken(arguments, ctx):
        1 / 0
"""


INTERRUPTING = """
def setup(pi):
    @pi.on("message_update")
    def interrupt(event, ctx):
        if event.assistant_message_event.get("delta") == "two ":
            ctx.ui.notify("News.")
"""


def bash(command, **more):
    return Answer(calls=[("bash", {"command": command, **more})])


def test_calls_have_kinds_places_and_diffs_with_keys_masked(editor, folders, server):
    lines = [f"line {number}\n" for number in range(30)]
    (path := folders.cwd / "a.txt").write_text(f"key={API_KEY}\n{''.join(lines)}last")
    edits = [{"oldText": "line 0\n", "newText": "first\n"}, {"oldText": "last", "newText": "end"}]
    calls = [
        ("read", {"path": "a.txt", "offset": 2}),
        ("edit", {"path": "a.txt", "edits": edits}),
        ("edit", {"path": "a.txt", "edits": [{"oldText": "absent", "newText": ""}]}),
        ("bash", {"command": f"cat a.txt; echo '```'; : {API_KEY}"}),
        ("write", {"path": "b/new.txt", "content": "x"}),
        ("nothing", {"path": 5}),
        ("read", {"path": "\0"}),
    ]
    server.say(
        Answer("Before.", calls),
        Answer(calls=[("read", {"path": "a.txt"}), ("write", {"path": "a.txt", "content": ""})]),
    )
    assert editor.turn("go", session=editor.new()) == "end_turn"
    read, edit, miss, shell, new, unknown, _, _, emptied = editor.calls()
    assert [each["kind"] for each in (read, edit, shell, new, unknown)] == ["read", "edit", "execute", "edit", "other"]
    assert read["locations"] == edit["locations"] == [{"path": str(path), "line": 2}]
    assert [each["newText"][-12:] for each in edit["content"]] == ["ne 3\nline 4\n", "\nline 29\nend"]
    assert edit["content"][1]["oldText"].endswith("line 29\nlast")
    assert miss["status"] == "failed" and [each["type"] for each in miss["content"]] == ["content"]
    assert shown_by(shell).startswith("````\nkey=[masked key") and new["content"][0]["oldText"] is None
    assert emptied["content"][0]["oldText"].startswith("key=[masked key")
    assert API_KEY not in json.dumps(editor.records)


@pytest.mark.parametrize(
    "text, shown",
    [
        ("Set MY_KEY, then go on.", "Set MY_KEY, then go on."),
        ("<b>[a](b)", "` <b>[a](b) `"),
        ("# `a`\x1b[1m", "`` # `a` ``"),
        ("__init__.py", "` __init__.py `"),
        ("a\n```", "````\na\n```\n````"),
    ],
)
def test_plain_text_never_becomes_markup(text, shown):
    assert literal(text) == shown


def test_every_listed_command_ends_its_turn(editor, folders, server):
    (folders.agent_dir / "prompts").mkdir()
    (folders.agent_dir / "prompts/greet.md").write_text("Greet $1.")
    editor.new()
    names = editor.commands()
    assert {"compact", "greet", "undo"} <= set(names) and any(name.startswith("skill:") for name in names)
    for name in names:
        before = len(editor.said())
        assert editor.turn(f"/{name}") == "end_turn"
        assert editor.said()[before:], name
    assert editor.turn("/greet you") == editor.turn("/plan think") == "end_turn"
    assert "Greet you." in server.last.texts("user") and "think" in server.last.conversation
    requests = len(server.requests)
    assert editor.turn("/tree") == editor.turn("/todoz") == editor.turn("/name Mine") == "end_turn"
    assert "full-screen app" in editor.said() and "Did you mean /todos?" in editor.said()
    assert editor.updates("session_info_update")[-1]["title"] == "Mine"
    assert editor.turn("/note add later") == editor.turn("/note new 1") == "end_turn"
    assert "keeps to one session" in editor.said() and "still pending" in editor.said()
    assert len(server.requests) == requests


def test_undo_asks_and_compact_summarises(editor, folders, server):
    update_json(folders.agent_dir / "settings.json", lambda file: file.update(compaction={"keepRecentTokens": 1}))
    server.say(Answer(calls=[("write", {"path": "a.txt", "content": "x"})]))
    assert editor.turn("write", session=editor.new()) == "end_turn"
    ticket = editor.prompt("/undo")
    assert "a.txt" in shown_by(editor.permit("allow_once"))
    assert editor.ending(ticket) == "end_turn" and not (folders.cwd / "a.txt").exists()
    server.say(Answer("held", hold_after=1))
    ticket = editor.prompt("/compact")
    editor.hears("Summarising")
    editor.cancel()
    assert editor.ending(ticket) == "cancelled"
    server.release()
    assert editor.turn("/compact keep the names") == "end_turn" and "Compacted from" in editor.said()
    assert any("keep the names" in each.conversation for each in server.requests)


def test_a_command_that_fails_or_never_ends(editor, folders):
    editor.new()
    add_extension(folders.agent_dir, COMMANDS)
    assert editor.turn("/reload") == "end_turn" and "slow" in editor.commands()
    assert editor.turn("/broken") == "end_turn" and "ZeroDivisionError" in editor.said()
    ticket = editor.prompt("/slow")
    editor.hears("Begun.")
    editor.cancel()
    following = editor.prompt("at once")
    assert (editor.ending(ticket), editor.ending(following)) == ("cancelled", "end_turn")


def test_a_failure_is_an_error_after_its_retries(editor, server):
    server.fallback = Answer("Overloaded", status=500)
    error = editor.response(editor.prompt("go", session=editor.new()))["error"]
    assert "Overloaded" in error["message"] and "Retry 3 of 3" in editor.said()
    assert editor.turn("/todos") == "end_turn"


@pytest.mark.parametrize("how", ["session/cancel", "$/cancel_request"])
def test_a_cancel_ends_the_wait_for_a_retry(editor, folders, server, how):
    update_json(folders.agent_dir / "settings.json", lambda file: file.update(retry={"baseDelayMs": 50_000}))
    server.say(Answer("Overloaded", status=500))
    ticket = editor.prompt("go", session=editor.new())
    editor.hears("Retry 1")
    editor.send(method=how, params={"sessionId": editor.session, "requestId": ticket})
    assert editor.ending(ticket) == "cancelled" and editor.turn("again") == "end_turn"


def test_limits_are_stop_reasons(start, server):
    editor = start("--max-turns", "2")
    server.say(bash("true"), bash("true"))
    assert editor.turn("go", session=editor.new()) == "max_turn_requests" and "limit of 2 turns" in editor.said()
    editor = start()
    server.fallback = Answer("and so on", truncated=True)
    assert editor.turn("go", session=editor.new()) == "max_tokens"


def test_a_second_prompt_steers_the_turn(editor, folders, server):
    server.say(bash(after("go")), "Both.", bash("sleep 600"))
    first = editor.prompt("one", session=editor.new())
    editor.until(editor.calls)
    second = editor.prompt("two")
    assert editor.turn("/todos") == "end_turn" and editor.is_open(first) and editor.is_open(second)
    (folders.cwd / "go").touch()
    assert editor.ending(first) == editor.ending(second) == "end_turn" and server.last.texts("user") == ["one", "two"]
    first = editor.prompt("three")
    editor.until(lambda: editor.calls()[1:])
    second = editor.prompt("called off")
    editor.cancel()
    assert editor.ending(first) == editor.ending(second) == "cancelled"
    assert editor.turn("four") == "end_turn" and "called off" not in server.last.conversation


def test_the_turn_outlasts_a_background_job(editor, folders, server):
    server.say(bash(after("go", "echo built"), background=True), "Waiting.", "It is built.")
    ticket = editor.prompt("build", session=editor.new())
    editor.hears("Stopping the turn ends that too.")
    assert editor.is_open(ticket)
    (folders.cwd / "go").touch()
    assert editor.ending(ticket) == "end_turn" and "It is built." in editor.said()
    assert "built" in shown_by(editor.calls()[-1])
    server.say(bash(f"{LOCK}; sleep 600", background=True), bash(after("locked")), Answer("No key", status=401))
    ticket = editor.prompt("again")
    editor.hears("No key")
    editor.cancel()
    assert editor.ending(ticket) == "cancelled" and is_unlocked(folders.cwd / "lock")


def test_the_turn_lasts_until_the_check_passes(start, server):
    server.say("Done, I think.", bash("touch made"), "Done now.")
    editor = start("--until", "test -e made")
    assert editor.turn("go", session=editor.new()) == "end_turn" and "Done now." in editor.said()
    assert editor.calls()[0]["status"] == "failed" and "test -e made" in editor.calls()[0]["title"]


def test_the_turn_outlasts_a_background_subagent(start, server):
    def answer(request):
        if "the task" in request.texts("user")[0]:
            return "Found it."
        return "Passed on." if "Found it." in request.conversation else "Waiting."

    server.fallback = answer
    server.say(Answer(calls=[("subagent", {"task": "the task", "background": True})]))
    editor = start("--tools", "+subagent")
    assert editor.turn("go", session=editor.new()) == "end_turn" and "Passed on." in editor.said()


def test_a_notice_waits_for_the_end_of_the_text_that_is_being_written(editor, folders, server):
    add_extension(folders.agent_dir, INTERRUPTING)
    server.say(Answer("one two three", piece=4, pause=0.02))
    assert editor.turn("go", session=editor.new()) == "end_turn"
    assert editor.said() == "one two three\n\nNews."


def test_a_call_is_shown_by_its_tools_title(editor, folders, server):
    titled = (
        "def setup(pi):\n"
        "    @pi.tool(title='files:look')\n"
        "    def mcp__files__look(name: str) -> str:\n"
        "        'Look.'\n"
        "        return name\n"
    )
    add_extension(folders.agent_dir, titled)
    server.say(Answer(calls=[("mcp__files__look", {"name": "a"})]))
    assert editor.turn("go", session=editor.new()) == "end_turn"
    assert editor.calls()[0]["title"] == 'files:look {"name":"a"}'


def test_the_notes_are_listed(editor):
    editor.new()
    assert editor.turn("/note add later") == editor.turn("/note") == "end_turn" and "#1 later" in editor.said()
