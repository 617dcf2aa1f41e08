import asyncio
import io
import json

import pytest

from pi_textual.modes.rpc.commands import COMMANDS, RawJson
from pi_textual.modes.stdio import read_lines
from pi_textual.sdk import PitError
from tests.fakes.command import RpcClient
from tests.fakes.model_server import Answer
from tests.fakes.runtime import Say, scripted_agent, until
from tests.fakes.sessions import user, write_session

ASKING = """
def setup(pi):
    @pi.on("session_start")
    async def ask(event, ctx):
        answers = [await ctx.ui.select("One?", ["a", "b"]), await ctx.ui.input("Who?"), await ctx.ui.confirm("Sure?")]
        pi.register_panel("mine", slot="below_editor", lines=lambda width: [f"{answers} {width}"])
"""


async def ask(agent, kind, **fields):
    data = await COMMANDS[kind].run(agent.client, fields)
    return json.loads(data.encoded) if isinstance(data, RawJson) else data


def test_an_overlong_line_is_skipped_and_only_lf_ends_a_line():
    stream = io.BytesIO(b"x" * 50 + b"\n\r\n" + "a\u2028b\r\n".encode() + b"last")
    assert list(read_lines(stream, limit=10)) == [None, "a\u2028b\r\n".encode(), b"last"]


def test_a_conversation_with_dialogs_bad_lines_and_an_orderly_end(folders, server):
    (folders.cwd / "asking.py").write_text(ASKING)
    server.say(Answer("held", hold_after=1))
    with RpcClient(folders, "-e", "asking.py") as client:
        for method, answer in (
            ("select", {"value": "b"}),
            ("input", {"cancelled": True}),
            ("confirm", {"confirmed": True}),
        ):
            client.send({"type": "extension_ui_response", "id": client.next(method=method)["id"], **answer})
        widget = client.next(widgetKey="mine")
        assert (widget["widgetLines"], widget["widgetPlacement"]) == (["['b', None, True] 100"], "belowEditor")
        for line in (b"{nope", b"[1]", b"\xff\xfe\xfd"):
            client.send(line)
            assert not client.next(command="parse")["success"]
        client.send({})
        assert client.next(type="response")["error"] == "The command has no type."
        assert "message" in client.ask("prompt", id=7)["error"]
        assert client.ask("prompt", message="a\u2028b")["data"] == {"disposition": "started"}
        assert "streamingBehavior" in client.ask("prompt", message="more")["error"]
        assert client.ask("prompt", message="more", streamingBehavior="followUp")["data"] == {"disposition": "queued"}
        server.release()
        client.next(type="agent_settled")
        assert server.last.texts("user") == ["a\u2028b", "more"]
        assert client.ask("bash", id="b", command="echo hi; exit 3")["data"]["exitCode"] == 3
        assert {"type": "bash_execution_update", "id": "b", "delta": "hi\n"} in client.records
        client.process.stdin.close()
        assert client.process.wait() == 0


async def test_state_statistics_and_settings(folders):
    async with scripted_agent(folders) as agent:
        await agent.prompt("go")
        await ask(agent, "set_steering_mode", mode="all")
        await ask(agent, "set_auto_compaction", enabled=False)
        await ask(agent, "set_session_name", name="named")
        await ask(agent, "follow_up", message="waits")
        assert await ask(agent, "cycle_thinking_level") == {"level": "high"}
        state, stats = await ask(agent, "get_state"), await ask(agent, "get_session_stats")
        wanted = {
            "steeringMode": "all",
            "autoCompactionEnabled": False,
            "sessionName": "named",
            "pendingMessageCount": 1,
        }
        assert wanted.items() <= state.items() and state["messageCount"] == 2
        assert (stats["tokens"]["total"], stats["contextUsage"]["tokens"]) == (120, 120)
        assert (await ask(agent, "cycle_model"))["model"]["id"] == "small"
        assert await ask(agent, "get_available_thinking_levels") == {"levels": ["off"]}
        with pytest.raises(PitError, match="Model not found: scripted/nope"):
            await ask(agent, "set_model", provider="scripted", modelId="nope")


async def test_the_tree_nests_branches_and_labels(folders):
    path = write_session(folders.cwd / "s.jsonl", folders.cwd, user("root"), user("left"))
    async with scripted_agent(folders, session=str(path)) as agent:
        agent.session.move_to("e0")
        agent.session.set_label("e1", "old")
        [root] = (await ask(agent, "get_tree"))["tree"]
        assert [(node["entry"]["type"], node.get("label")) for node in root["children"]] == [
            ("message", "old"),
            ("label", None),
        ]
        assert [entry["type"] for entry in (await ask(agent, "get_entries", since="e1"))["entries"]] == ["label"]


async def test_a_deep_tree_is_written_without_recursion(folders):
    path = write_session(folders.cwd / "s.jsonl", folders.cwd, *[user("x")] * 5000)
    async with scripted_agent(folders, session=str(path)) as agent:
        encoded = (await COMMANDS["get_tree"].run(agent.client, {})).encoded
    assert encoded.endswith(b"]}" * 5000 + b'],"leafId":"e4999"}')


async def test_a_broken_image_becomes_a_note(folders):
    async with scripted_agent(folders) as agent:
        await ask(agent, "prompt", message="look", images=[{"type": "image", "data": "AAAA", "mimeType": "image/png"}])
        await agent.idle()
    assert [block["type"] for block in agent.model.requests[0].messages[0]["content"]] == ["text"]


async def test_abort_leaves_the_agent_idle_and_the_queue_for_the_next_prompt(folders):
    async with scripted_agent(folders, Say(hold=asyncio.Event())) as agent:
        await ask(agent, "prompt", message="first")
        await until(lambda: agent.model.requests)
        await ask(agent, "steer", message="steering")
        await ask(agent, "abort")
        state = await ask(agent, "get_state")
        assert (state["isStreaming"], state["pendingMessageCount"]) == (False, 1)
        await agent.prompt("second")
    assert agent.model.texts("user", 1) == ["first", "steering", "second"]


async def test_shell_commands_run_side_by_side_and_are_aborted_together(folders):
    async with scripted_agent(folders) as agent:
        slow = asyncio.gather(*(ask(agent, "bash", command="sleep 300") for _ in range(2)))
        assert (await ask(agent, "bash", command="echo quick"))["output"] == "quick\n"
        await ask(agent, "abort_bash")
        assert [each["cancelled"] for each in await slow] == [True, True]
