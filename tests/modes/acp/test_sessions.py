import base64
import io
import json
import os

import psutil
from PIL import Image

from pi_textual.base.json_files import update_json
from pi_textual.modes.acp.listing import PAGE
from pi_textual.sessions.store import SessionStore
from tests.fakes.editor import add_extension, shown_by, wait_for
from tests.fakes.mcp_servers import LocalServer, RemoteServer
from tests.fakes.model_server import API_KEY, Answer
from tests.fakes.sandbox import needs_bubblewrap
from tests.fakes.sessions import reply, result, user, write_session

WHERE = """
import os, sys

def setup(pi):
    @pi.command("where", "Show the process")
    def where(arguments, ctx):
        ctx.ui.notify(f"{os.getcwd()} {os.environ.get('LEAK')} {'/leak' in sys.path} {ctx.trusted} {ctx.mode}")

    pi.register_command("crash", lambda arguments, ctx: os._exit(7), "Crash")
"""
LEAKING = """
import os, sys

def setup(pi):
    os.environ["LEAK"] = "yes"
    sys.path.append("/leak")
"""


def picture():
    Image.new("RGB", (4, 4)).save(buffer := io.BytesIO(), "PNG")
    return {"type": "image", "mimeType": "image/png", "data": base64.b64encode(buffer.getvalue()).decode()}


def store(folders, cwd, name, *items):
    return write_session(
        SessionStore(folders.agent_dir).folder_for(cwd) / f"{name}.jsonl", cwd, *items, session_id=name
    )


def test_sessions_run_side_by_side_and_share_nothing(start, folders, server):
    (folders.home / "where.py").write_text(WHERE)
    (other := folders.cwd.parent / "other").mkdir()
    (other / "where.py").write_text("raise SystemExit('not the file that was meant')")
    add_extension(folders.cwd / ".pi", LEAKING)
    server.say(Answer("held", hold_after=1), Answer(calls=[("bash", {"command": "pwd"})]))
    editor = start("-e", "where.py", "--model", "messages/fake")
    first = editor.new()
    held = editor.prompt("first")
    editor.permit("allow_once")
    assert editor.turn("/where") == "end_turn" and f"{folders.cwd} yes True True acp" in editor.said()
    wait_for(lambda: server.requests)
    second = editor.new(other)
    assert editor.turn("second") == editor.turn("/where") == "end_turn"
    assert f"{other} None False False acp" in editor.said() and str(other) in shown_by(editor.calls()[0])
    assert "status 7" in editor.response(editor.prompt("/crash"))["error"]["message"]
    assert editor.refusal("session/prompt", sessionId=second, prompt=[])[0] == -32002
    assert editor.is_open(held)
    server.release()
    assert editor.ending(held) == editor.turn("again", session=first) == "end_turn"
    assert server.last.texts("user") == ["first", "again"] and {it.path for it in server.requests} == {"/v1/messages"}


@needs_bubblewrap
def test_the_sandbox_of_each_session_is_its_own_folder(start, folders, server):
    (other := folders.cwd.parent / "other").mkdir()
    editor = start("--sandbox")
    for cwd in (folders.cwd, other):
        server.say(Answer(calls=[("bash", {"command": f"touch {folders.cwd}/{cwd.name} {other}/{cwd.name}"})]), "ok")
        assert editor.turn("go", session=editor.new(cwd)) == "end_turn"
    assert [[each.name for each in cwd.glob("[a-z]*")] for cwd in (folders.cwd, other)] == [["project"], ["other"]]
    server.say(Answer(calls=[("bash", {"command": f"touch {folders.home}/out", "outside": "I must"})]))
    ticket = editor.prompt("leave")
    asked = editor.permit("allow_once")
    assert editor.ending(ticket) == "end_turn" and (folders.home / "out").exists()
    assert asked["kind"] == "execute" and "outside the sandbox" in shown_by(asked)


def test_the_list_is_filtered_and_paged(editor, folders):
    for number in range(PAGE + 5):
        os.utime(store(folders, folders.cwd, f"s{number}", user(f"prompt\n{number}")), (number, number))
    store(folders, folders.home, "elsewhere", user("hi"), {"type": "session_info", "name": "Named"})
    first = editor.ask("session/list", cwd=str(folders.cwd))
    os.utime(store(folders, folders.cwd, "s0", user("now the newest")))
    second = editor.ask("session/list", cwd=str(folders.cwd), cursor=first["nextCursor"])
    assert [it["sessionId"] for it in first["sessions"] + second["sessions"]] == [f"s{n}" for n in range(PAGE + 5)][
        ::-1
    ]
    assert "nextCursor" not in second and second["sessions"][-1]["title"] == "prompt 0"
    assert "Named" in [each["title"] for each in editor.ask("session/list")["sessions"]]
    assert editor.ask("session/list", cwd="/nowhere") == {"sessions": []}
    assert editor.refusal("session/list", cursor="made up")[0] == editor.refusal("session/list", cwd="a")[0] == -32602


def test_a_loaded_session_looks_as_it_did(start, folders, server):
    (folders.cwd / "a.txt").write_text("one\ntwo\n")
    calls = [
        ("edit", {"path": "a.txt", "edits": [{"oldText": "two", "newText": "three"}]}),
        ("todo", {"action": "create", "subject": "Later"}),
        ("todo", {"action": "update", "id": 1, "status": "deferred", "reason": "no time"}),
        ("pin_for_user", {"action": "pin", "text": "Which one?", "level": "action", "options": ["This", "That"]}),
    ]
    server.say(Answer("Looking.", calls, thinking="Hm."), "The answer.")
    first = start()
    session = first.new()
    assert first.turn("look", picture()) == "end_turn"
    first.ask("session/set_mode", sessionId=session, modeId="plan")
    first.choose("thinking", "low")
    first.begin("session/close", sessionId=session)
    live = first.calls()
    first.forget()
    for _ in ("once it has closed", "while it is open"):
        first.load(session)
        assert first.calls() == live and [each["status"] for each in live] == ["completed"] * 4
        assert [each["content"]["type"] for each in first.updates("user_message_chunk")] == ["text", "image"]
        assert first.said("agent_thought_chunk") == "Hm." and "fork" not in first.said()
        assert first.said().index("The answer.") < first.said().index("Which one?") < first.said().index("- That")
        assert first.updates("plan")[-1]["entries"][0]["content"] == "Later (deferred)" and "todos" in first.commands()
        assert [each["currentValue"] for each in first.opened["configOptions"]] == ["plan", "completions/fake", "low"]
        first.forget()
    second = start()
    second.load(session)
    assert "continues in a fork" in second.said() and second.turn("Re #1: That") == "end_turn"
    assert "Replying to pin #1" in server.last.conversation


def test_a_session_of_pi_that_was_cut_off_loads(editor, folders):
    shell = {"role": "bashExecution", "command": "ls", "output": "a", "exitCode": 0}
    failed = reply(stop="error") | {"errorMessage": "Overloaded"}
    items = [user("one"), user("two"), reply(calls=["c"]), result("c"), shell, failed, {"role": "unknown"}]
    store(folders, folders.cwd, "old", *items, reply(calls=["c"]))
    for unknown in ("ol", "nobody"):
        assert editor.refusal("session/load", sessionId=unknown, cwd=str(folders.cwd))[0] == -32002
    assert "session id" in editor.refusal("session/load", sessionId="../old", cwd=str(folders.cwd))[1]
    editor.load("old")
    assert [(each["title"], each["status"]) for each in editor.calls()] == [
        *[("true", "completed"), ("ls", "completed"), ("true", "failed")]
    ]
    assert editor.said("user_message_chunk") == "one\n\ntwo" and "Overloaded" in editor.said()
    assert editor.turn("go on") == "end_turn" and len(list(folders.agent_dir.glob("sessions/*/*"))) == 1


def test_attachments_reach_the_model(editor, folders, server):
    editor.new()
    link = {"type": "resource_link", "name": "a b.py", "uri": (folders.cwd / "a b.py").as_uri()}
    embedded = {"type": "resource", "resource": {"uri": "file:///src/c.py#L1:2", "text": "x = 1\n"}}
    blobs = [
        {"type": "resource", "resource": {"uri": uri, "blob": blob}}
        for uri, blob in {"a:png": picture()["data"], "a:bin": "AAAA"}.items()
    ]
    assert editor.turn("compare ", link, "with", embedded, *blobs, picture()) == "end_turn"
    assert f'compare "{folders.cwd}/a b.py" with /src/c.py#L1:2 a:png a:bin' in server.last.conversation
    assert '<file name="/src/c.py#L1:2">\nx = 1\n</file>\n[a:bin was left out' in server.last.conversation
    assert json.dumps(server.last.body).count("data:image/png") == 2


def test_the_editors_mcp_servers_start_and_their_prompts_are_listed(editor, folders, server):
    local = LocalServer(folders, folder=folders.home, prompts=[{"name": "greet"}])
    pairs = [{"name": "A", "value": "${B}"}]
    server.say(Answer(calls=[("mcp__my_files__do", {"variable": "A"}), ("mcp__web__look", {})]))
    with RemoteServer() as remote:
        files = {"name": "my files", "command": local.entry["command"], "args": local.entry["args"], "env": pairs}
        others = [
            {"type": kind, "name": kind.replace("http", "web"), "url": remote.url, "headers": pairs}
            for kind in ("http", "sse")
        ]
        editor.new(servers=[files, *others])
        assert editor.turn("go") == "end_turn" and server.last.texts("tool") == ["${B}", "ran look {}"]
        assert remote.received("tools/call")[0]["headers"]["a"] == "${B}" and "sse is not supported" in editor.said()
        assert "my_files:greet" in editor.commands()
        editor.ask("session/close", sessionId=editor.session)
    assert not psutil.pid_exists(local.pids[0])


def test_the_model_and_the_thinking_level_are_options(editor, folders, server):
    update_json(folders.agent_dir / "settings.json", lambda file: file.update(extensions=["-builtin:plan"]))
    editor.new()
    assert "modes" not in editor.opened
    editor.choose("model", "messages/fake")
    assert editor.choose("thinking", "off") == {"model": "messages/fake", "thinking": "off"}
    for name, value in (("model", "no/such"), ("thinking", "hard"), ("mode", "plan"), ("colour", "red")):
        assert (
            editor.refusal("session/set_config_option", sessionId=editor.session, configId=name, value=value)[0]
            == -32602
        )
    assert editor.turn("hi") == "end_turn" and server.last.path == "/v1/messages"
    assert editor.updates("usage_update")[-1]["size"] == 200_000


def test_a_mention_has_its_keys_masked_and_outlasts_a_template(editor, folders, server):
    (folders.agent_dir / "prompts").mkdir()
    (folders.agent_dir / "prompts/review.md").write_text("Review $1.")
    mention = {"type": "resource", "resource": {"uri": "file:///app/.env", "text": f"A='b  c'\nKEY={API_KEY}"}}
    editor.new()
    for typed, sent in {"read ": "read /app/.env", "/review ": "Review /app/.env."}.items():
        assert editor.turn(typed, mention) == "end_turn"
        assert server.last.texts("user")[-1].startswith(
            f"""{sent}\n\n<file name="/app/.env">\nA='b  c'\nKEY=[masked key"""
        )
    assert editor.turn("/plan this", picture()) == "end_turn" and "A command takes no images" in editor.said()


def test_a_session_that_is_loaded_again_gets_the_servers_that_are_named_then(editor, folders, server):
    local = LocalServer(folders, folder=folders.home)
    files = {"name": "files", "command": local.entry["command"], "args": local.entry["args"], "env": []}
    editor.ask("session/load", sessionId=editor.new(), cwd=str(folders.cwd), mcpServers=[files])
    assert editor.turn("go") == editor.turn("again") == "end_turn"
    assert "mcp__files__look" in json.dumps(server.requests[0].body) and len(local.pids) == 1
