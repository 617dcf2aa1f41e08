import pytest

from tests.fakes.editor import FORM, PERMISSION, add_extension, shown_by
from tests.fakes.model_server import Answer
from tests.fakes.processes import after

GATE = """
def setup(pi):
    pi.register_command("own", lambda arguments, ctx: None, "The project's own")

    @pi.on("tool_call")
    async def gate(event, ctx):
        if event.tool_name != "subagent":
            return {"block": not await ctx.ui.confirm("Go ahead?", "![x](http://localhost/x)")}
"""
ASKING = """
def setup(pi):
    @pi.command("ask", "Ask")
    async def ask(arguments, ctx):
        ui = ctx.ui
        answers = [await ui.select("Which?", ["a", "b"]), await ui.input("Who?", "me"), await ui.editor("Edit", "x")]
        ui.notify(" ".join(map(str, answers)))
"""
PLAN = "# Plan\n\n1. Write the **file**\n"


def bash(command, **more):
    return Answer(calls=[("bash", {"command": command, **more})])


def test_a_gate_asks_about_the_real_call(editor, folders, server):
    add_extension(folders.agent_dir, GATE)
    (folders.cwd / "a.txt").write_text("old\n")
    calls = [("bash", {"command": "touch no\necho \x1b[8m"}), ("bash", {"command": "touch yes"})]
    server.say(Answer(calls=[*calls, ("write", {"path": "a.txt", "content": "new\n"})]))
    ticket = editor.prompt("go", session=editor.new())
    asked = [editor.permit(kind) for kind in ("reject_once", "allow_once", "allow_once")]
    assert editor.ending(ticket) == "end_turn"
    assert [each["toolCallId"] for each in asked] == [each["toolCallId"] for each in editor.calls()]
    assert [each["status"] for each in editor.calls()] == ["failed", "completed", "completed"]
    assert shown_by(asked[0]).startswith("Go ahead?\n\n` ![x](http://localhost/x) `\n```\ntouch no\necho ")
    assert "[8m" in shown_by(asked[0]) and "\x1b" not in shown_by(asked[0])
    diff = {"type": "diff", "path": str(folders.cwd / "a.txt"), "oldText": "old\n", "newText": "new\n"}
    assert diff in asked[2]["content"] and editor.calls()[2]["content"] == [diff]
    assert sorted(each.name for each in folders.cwd.iterdir()) == ["a.txt", "yes"]


@pytest.mark.parametrize(
    "answer",
    [
        {"error": {"code": -32601, "message": "no"}},
        {"result": None},
        {"result": {"outcome": {"outcome": "cancelled"}}},
        {"result": {"outcome": {"outcome": "selected", "optionId": "made up"}}},
    ],
)
def test_an_odd_answer_is_a_no(editor, folders, server, answer):
    add_extension(folders.agent_dir, GATE)
    server.say(bash("touch made"))
    ticket = editor.prompt("go", session=editor.new())
    editor.send(id=editor.request()["id"], **answer)
    assert editor.ending(ticket) == "end_turn" and not (folders.cwd / "made").exists()


def test_a_cancel_withdraws_the_question(editor, folders, server):
    add_extension(folders.agent_dir, GATE)
    server.say(bash("touch made"))
    ticket = editor.prompt("go", session=editor.new())
    request = editor.request()
    editor.cancel()
    assert editor.ending(ticket) == "cancelled"
    assert editor.request("$/cancel_request")["params"] == {"requestId": request["id"]}
    editor.send(id=request["id"], result={"outcome": {"outcome": "selected", "optionId": "0"}})
    assert editor.turn("again") == "end_turn" and len(server.requests) == 2
    assert editor.calls()[0]["status"] == "failed" and not (folders.cwd / "made").exists()


def test_a_subagents_gate_asks_the_editor(start, folders, server):
    add_extension(folders.agent_dir, GATE)
    server.say(Answer(calls=[("subagent", {"task": "touch it"})]), bash("touch made"), "Touched.")
    editor = start("--tools", "+subagent")
    ticket = editor.prompt("go", session=editor.new())
    assert "Go ahead?" in shown_by(editor.permit("allow_once"))
    assert editor.ending(ticket) == "end_turn" and (folders.cwd / "made").exists()
    assert "Touched." in shown_by(editor.calls()[0])


@pytest.mark.parametrize("kind", ["allow_once", "allow_always", "reject_once", "reject_always"])
def test_trust_is_asked_in_the_first_turn(editor, folders, kind):
    add_extension(folders.cwd / ".pi", GATE)
    editor.new()
    editor.ask("session/list")
    assert not [each for each in editor.records if each.get("method") == PERMISSION]
    ticket = editor.prompt("hi")
    assert "Trust it?" in shown_by(editor.permit(kind))
    assert editor.ending(ticket) == "end_turn"
    assert ("own" in editor.commands()) == kind.startswith("allow")
    assert (folders.agent_dir / "trust.json").exists() == kind.endswith("always")


def test_choices_and_a_cancel_during_the_start(editor, folders, server):
    add_extension(folders.cwd / ".pi", GATE)
    editor.new()
    editor.ask("session/set_mode", sessionId=editor.session, modeId="plan")
    assert editor.choose("model", "messages/fake") == {"mode": "plan", "model": "messages/fake", "thinking": "medium"}
    ticket = editor.prompt("never sent")
    request = editor.request()
    editor.cancel()
    editor.send(id=request["id"], result={"outcome": {"outcome": "cancelled"}})
    assert editor.ending(ticket) == "cancelled"
    ticket = editor.prompt("hi")
    editor.permit("allow_once")
    assert editor.ending(ticket) == "end_turn" and "own" in editor.commands()
    assert server.last.path == "/v1/messages" and "Plan mode is on" in server.last.conversation
    assert "never sent" not in server.last.conversation
    assert "default" not in [each["currentModeId"] for each in editor.updates("current_mode_update")]


def test_a_slow_start_can_be_cancelled(editor, folders):
    slow = "import asyncio\nasync def setup(pi):\n    await asyncio.sleep(600)"
    add_extension(folders.agent_dir, slow)
    ticket = editor.begin("session/new", cwd=str(folders.cwd), mcpServers=[])
    editor.send(method="$/cancel_request", params={"requestId": ticket})
    assert editor.response(ticket)["error"]["code"] == -32800


def test_a_missing_guard_is_asked_about(editor, folders, server):
    add_extension(folders.agent_dir, "def setup(pi:")
    server.say(bash("touch made"))
    ticket = editor.prompt("go", session=editor.new())
    assert "guard may be missing" in shown_by(editor.permit("reject_once"))
    assert editor.ending(ticket) == "end_turn" and not (folders.cwd / "made").exists()
    assert "mine.py failed in loading" in editor.said()


def test_a_plan_is_shown_for_approval_and_the_mode_follows(editor, server):
    submit = Answer(calls=[("submit_plan", {"plan": PLAN})])
    done = Answer(calls=[("todo", {"action": "update", "id": 1, "status": "completed", "evidence": "seen"})])
    server.say(submit, submit, done)
    editor.new()
    assert editor.opened["modes"]["currentModeId"] == "default"
    assert editor.refusal("session/set_mode", sessionId=editor.session, modeId="fast")[0] == -32602
    editor.ask("session/set_mode", sessionId=editor.session, modeId="plan")
    assert editor.said() == ""
    ticket = editor.prompt("go")
    asked = [editor.permit(kind) for kind in ("reject_once", "allow_once")]
    assert editor.ending(ticket) == editor.turn("/plan") == "end_turn"
    assert all(PLAN in shown_by(each) for each in (*asked, *editor.calls()[:2])) and len(editor.calls()) == 3
    assert [each["currentModeId"] for each in editor.updates("current_mode_update")] == ["plan", "default", "plan"]
    assert [each["entries"][0]["status"] for each in editor.updates("plan")] == ["pending", "completed"]


def test_text_is_asked_for_in_a_form(start, folders, server):
    add_extension(folders.agent_dir, ASKING)
    editor = start(capabilities={"elicitation": {"form": {}}})
    ticket = editor.prompt("/ask", session=editor.new())
    editor.permit("b")
    editor.send(id=editor.request(FORM)["id"], result={"action": "accept", "content": {"text": "me"}})
    form = editor.request(FORM)
    editor.send(id=form["id"], result={"action": "decline"})
    assert editor.ending(ticket) == "end_turn" and editor.said() == "b me None"
    assert form["params"]["requestedSchema"]["properties"]["text"]["default"] == "x"
    ticket = editor.prompt("/ask")
    editor.request()
    editor.cancel()
    assert editor.ending(ticket) == "cancelled" and editor.said().endswith("None None None")
    assert [each["status"] for each in editor.calls()] == ["completed"] * 2


def test_an_editor_without_forms_is_told_what_was_not_asked(editor, folders):
    add_extension(folders.agent_dir, ASKING)
    ticket = editor.prompt("/ask", session=editor.new())
    editor.permit("reject_once")
    assert editor.ending(ticket) == "end_turn"
    assert "cannot ask for text, so this was cancelled: Who?" in editor.said() and "None None None" in editor.said()


def test_a_question_between_turns_waits_for_the_next(editor, folders, server):
    add_extension(folders.agent_dir, GATE)
    server.say(bash(f"echo up; {after('die')}", ready="up"), "Serving.", bash("touch mended"), "Mended.")
    ticket = editor.prompt("serve", session=editor.new())
    editor.permit("allow_once")
    assert editor.ending(ticket) == "end_turn"
    (folders.cwd / "die").touch()
    editor.hears("pit has a question")
    ticket = editor.prompt("well?")
    assert editor.permit("allow_once")["title"] == "touch mended"
    assert editor.ending(ticket) == "end_turn" and (folders.cwd / "mended").exists()


def test_a_question_that_is_called_off_just_before_its_turn_decides_nothing(editor, folders):
    add_extension(folders.cwd / ".pi", GATE)
    ticket = editor.prompt("hi", session=editor.new())
    editor.send(id=editor.request()["id"], result={"outcome": {"outcome": "cancelled"}})
    editor.ask("authenticate", methodId="keys")  # so that the two arrive apart
    editor.cancel()
    assert editor.ending(ticket) == "cancelled"
    ticket = editor.prompt("again")
    editor.permit("allow_once")
    assert editor.ending(ticket) == "end_turn" and "own" in editor.commands()
