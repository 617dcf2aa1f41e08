import json
import os
import signal
from contextlib import suppress

import acp
import psutil
import pytest
from acp import schema
from pydantic import ValidationError

from pi_textual.modes.stdio import LONGEST_LINE
from tests.fakes.command import PIT, run_pit
from tests.fakes.editor import add_extension, check, wait_for
from tests.fakes.model_server import Answer, ModelServer
from tests.fakes.processes import LOCK, is_unlocked
from tests.fakes.sessions import stored

GATE = """
def setup(pi):
    print("stray words")

    @pi.on("tool_call")
    async def gate(event, ctx):
        print("more of them")
        return {"block": not await ctx.ui.confirm("Go ahead?")}
"""
STUCK = """
import subprocess, time
from pi_textual.modes.acp import process

def setup(pi):
    @pi.command("read", "Run a program that reads its input")
    def read(arguments, ctx):
        ctx.ui.notify(f"It read {len(subprocess.check_output('cat', timeout=20))} bytes.")

    @pi.command("stick", "Block the event loop")
    def stick(arguments, ctx):
        process.SECONDS_TO_END = 0
        ctx.ui.notify("Stuck.")
        time.sleep(30)
        open("woke", "w").close()
"""


@pytest.mark.parametrize("extra", [{"stop_reason": "end_turn"}, {"stopReason": "end_turn", "stopreason": 1}])
def test_the_check_of_messages_refuses_a_misspelt_field(extra):
    with pytest.raises(ValidationError):
        check(schema.PromptResponse, extra)


async def test_the_official_client_drives_a_turn(folders, server):
    add_extension(folders.agent_dir, GATE)
    server.say(Answer(calls=[("write", {"path": "a.txt", "content": "hi\n"})]), "Written.")
    updates = []

    class Client:
        async def session_update(self, session_id, update, **_):
            updates.append(update)

        async def request_permission(self, session_id, tool_call, options, **_):
            outcome = schema.AllowedOutcome(outcome="selected", option_id=options[0].option_id)
            return schema.RequestPermissionResponse(outcome=outcome)

    async with acp.spawn_agent_process(Client(), *PIT, "--mode", "acp", env=os.environ) as (agent, process):
        assert (await agent.initialize(protocol_version=acp.PROTOCOL_VERSION)).agent_info.name == "pit"
        session = (await agent.new_session(cwd=str(folders.cwd), mcp_servers=[])).session_id
        assert (
            await agent.prompt(session_id=session, prompt=[schema.TextContentBlock(type="text", text="go")])
        ).stop_reason == "end_turn"
        assert [each.session_id for each in (await agent.list_sessions()).sessions] == [session]
        await agent.close_session(session_id=session)
    assert (process.returncode, (folders.cwd / "a.txt").read_text()) == (0, "hi\n")
    assert "Written." in [each.content.text for each in updates if isinstance(each, schema.AgentMessageChunk)]


def test_each_bad_message_gets_its_error_and_pit_goes_on(editor, folders):
    session = editor.new()
    lines = {
        b"{nope": -32700,
        b"\xff\xfe\xfd": -32700,
        b"[" * 100_000: -32700,
        b"x" * (LONGEST_LINE + 1): -32700,
        b'[{"jsonrpc": "2.0", "id": 1, "method": "initialize"}]': -32600,
        b"7": -32600,
        b"{}": -32600,
        b'{"jsonrpc": "2.0", "id": {}, "method": "initialize"}': -32600,
        b'{"jsonrpc": "2.0", "method": 5}': -32600,
    }
    for line, code in lines.items():
        editor.write(line)
        assert editor.response(None)["error"]["code"] == code
    for params in ([], "x", {"cwd": 5}):
        editor.send(id="named", method="session/new", params=params)
        assert editor.response("named")["error"]["code"] == -32602
    assert editor.refusal("session/fly")[0] == -32601
    assert editor.refusal("session/prompt", sessionId="nobody", prompt=[])[0] == -32002
    assert editor.refusal("session/new", cwd="project") == (-32602, "cwd must be an absolute path, not 'project'.")
    assert editor.refusal("session/new", cwd=str(folders.cwd / "gone"))[1].startswith("There is no folder")
    blocks = [{"type": "text"}, {"type": "audio", "data": ""}, {"type": "image", "data": "a"}, 5]
    for prompt in ([], *([each] for each in blocks)):
        assert editor.refusal("session/prompt", sessionId=session, prompt=prompt)[0] == -32602
    errors = sum("error" in each for each in editor.records)
    editor.write(b"\r")
    editor.send(method="_unknown/notice", params={})
    editor.send(method="session/cancel", params={"sessionId": "nobody"})
    editor.send(method="session/cancel", params=[])
    editor.send(method="$/cancel_request", params=[])
    editor.send(method="$/cancel_request", params={"requestId": 999})
    editor.send(id="never asked", result={})
    editor.cancel()
    assert editor.turn("a \ud800 b") == "end_turn"
    assert sum("error" in each for each in editor.records) == errors


@pytest.mark.parametrize("ending", ["end of input", "SIGTERM", "SIGKILL", "session/close"])
def test_an_end_saves_the_session_and_leaves_no_process(editor, folders, server, ending):
    server.say(Answer("Starting.", calls=[("bash", {"command": f"{LOCK}; echo running; sleep 600"})]))
    editor.new()
    ticket = editor.prompt("go")
    editor.until(
        lambda: any("running" in json.dumps(each.get("content")) for each in editor.updates("tool_call_update")[1:])
    )
    if ending == "session/close":
        editor.ask("session/close", sessionId=editor.session)
    elif ending != "end of input":
        editor.process.send_signal(getattr(signal, ending))
        editor.process.wait()
    status = editor.close()
    assert status == {"SIGTERM": 143, "SIGKILL": -9}.get(ending, 0)
    [file] = folders.agent_dir.glob("sessions/*/*.jsonl")
    if ending == "SIGKILL":  # the session finds itself alone, and ends in its own time
        wait_for(lambda: b"toolResult" in file.read_bytes())
    else:
        assert editor.ending(ticket) == "cancelled"
    assert is_unlocked(folders.cwd / "lock")
    assert [each["message"]["role"] for each in stored(file) if "message" in each] == [
        "user",
        "assistant",
        "toolResult",
    ]


def test_requests_that_came_before_the_end_of_input_are_answered(folders, server):
    requests = [
        ("initialize", {"protocolVersion": 2}),
        ("session/list", {}),
        ("session/new", {"cwd": str(folders.cwd)}),
    ]
    lines = [
        json.dumps({"jsonrpc": "2.0", "id": at, "method": it[0], "params": it[1]}) for at, it in enumerate(requests)
    ]
    done = run_pit(folders, "--mode", "acp", stdin="\n".join(lines))
    answers = {each["id"]: each for each in map(json.loads, done.stdout.splitlines()) if "id" in each}
    assert (done.returncode, sorted(answers), answers[0]["result"]["protocolVersion"]) == (0, [0, 1, 2], 1)


@pytest.mark.parametrize(
    "words", ["-c", "--session a", "--session-id a", "--fork a", "-n a", "-r", "-p", "--worktree a", "--result r", "hi"]
)
def test_flags_that_make_no_sense_are_refused(folders, words):
    done = run_pit(folders, "--mode", "acp", *words.split())
    assert (done.returncode, done.stdout) == (2, "") and "--mode acp" in done.stderr


@pytest.mark.parametrize(
    "words, problem",
    [("--bogus", "Unknown option"), ("--plan hi", "no prompt"), ("-e gone.py", "does not exist"), ("--model zz", "zz")],
)
def test_what_only_a_session_can_check_is_told_to_the_editor(start, server, folders, words, problem):
    assert problem in start(*words.split()).refusal("session/new", cwd=str(folders.cwd))[1]


def test_without_a_key_the_editor_is_asked_to_log_in(start, folders):
    editor = start(capabilities={"auth": {"terminal": True}})
    assert [each.get("args") for each in editor.hello["authMethods"]] == [["--mode", "text"], None]
    editor.new()
    assert editor.hears("No model is set up")
    assert editor.response(editor.prompt("hi"))["error"]["code"] == -32000
    assert editor.turn("/todos") == "end_turn"
    with ModelServer() as server:
        server.install(folders)
        editor.ask("authenticate", methodId="keys")
        assert editor.turn("hi") == "end_turn" and len(server.requests) == 1
    assert "model" in [each["id"] for each in editor.updates("config_option_update")[-1]["configOptions"]]


def test_a_session_that_is_stuck_does_not_outlive_a_killed_pit(editor, folders):
    add_extension(folders.agent_dir, STUCK)
    editor.prompt("/stick", session=editor.new())
    editor.hears("Stuck.")
    [session] = psutil.Process(editor.process.pid).children()
    editor.process.kill()
    with suppress(psutil.NoSuchProcess):
        wait_for(lambda: session.status() == psutil.STATUS_ZOMBIE)
    assert not (folders.cwd / "woke").exists()


def test_a_program_that_an_extension_runs_cannot_take_the_editors_messages(editor, folders):
    add_extension(folders.agent_dir, STUCK)
    assert editor.turn("/read", session=editor.new()) == "end_turn" and editor.said() == "It read 0 bytes."
