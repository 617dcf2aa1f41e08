import asyncio
import json
import signal
import subprocess
import sys
import time

import psutil
import pytest

from pi_textual.bundled.mcp import server as server_module
from pi_textual.extensions import channels
from pi_textual.resources.flags import ResourceFlags
from tests.fakes.command import RpcClient, run_pit
from tests.fakes.mcp_servers import LocalServer, configure, tool
from tests.fakes.model_server import Answer
from tests.fakes.runtime import Say, call, scripted_agent, until

KEY = "a-key-of-twenty-letters"
REAL_SERVER = """
import sys
from mcp.server import MCPServer

server = MCPServer("real")

@server.tool()
def add(a: int, b: int) -> int:
    return a + b

server.run()
"""


def alive(pids):
    return [pid for pid in pids if psutil.pid_exists(pid) and psutil.Process(pid).status() != psutil.STATUS_ZOMBIE]


def test_without_a_server_nothing_is_imported(folders, server):
    LocalServer(folders, entry={"enabled": False})
    code = "import sys, pi_textual.cli; pi_textual.cli.run(['-p', 'go']); sys.exit('mcp' in sys.modules)"
    assert subprocess.run([sys.executable, "-c", code], cwd=folders.cwd, input=b"").returncode == 0
    assert server.requests


async def test_a_server_gets_its_folder_its_variables_and_its_secrets_are_masked(folders):
    (folders.cwd / "sub").mkdir()
    env = {"PLAIN": "${OUTER}/é$$", "OPAQUE": f"!printf %s {KEY[:9]}; echo {KEY[9:]}"}
    server = LocalServer(folders, entry={"env": env, "cwd": "sub"})
    configure(folders.agent_dir, s=server.entry | {"args": [*server.entry["args"], "~/x", "${OUTER}"]})
    calls = Say(calls=[("mcp__s__do", {"variable": name}) for name in ("PLAIN", "OUTER", "OPAQUE")])
    async with scripted_agent(folders, calls, env={"OUTER": "a-long-value-that-is-plain"}) as agent:
        await agent.prompt("go")
        plain, outer, opaque = agent.model.texts("toolResult")
        assert (plain, outer, opaque[:11]) == (f"{outer}/é$", "a-long-value-that-is-plain", "[masked key")
    assert (server.starts[0]["cwd"], server.starts[0]["argv"]) == (
        f"{folders.cwd}/sub",
        [f"{folders.home}/x", "${OUTER}"],
    )


async def test_a_key_in_the_file_is_masked_even_without_servers(folders):
    server = LocalServer(folders, entry={"env": {"MY_TOKEN": KEY}})
    read = call("read", path=str(folders.agent_dir / "mcp.json"))
    async with scripted_agent(folders, read, resources=ResourceFlags(no_mcp=True)) as agent:
        await agent.prompt("go")
        assert "[masked key" in agent.results[0].text and not server.starts


async def test_a_project_with_servers_alone_is_asked_about(folders):
    server = LocalServer(folders, folder=folders.project_dir)
    async with scripted_agent(folders, mode="tui", answers=["Do not trust it now"]) as agent:
        await agent.prompt("go")
        assert "Trust it?" in agent.ui.dialogs[0][0] and not server.starts
    async with scripted_agent(folders, mode="tui", answers=["Trust it now"]) as agent:
        await agent.prompt("go")
        assert "mcp__s__do" in agent.pi.active_tools


def test_print_mode_names_each_bad_server_and_answers(folders, server):
    LocalServer(folders, "noisy", banner="Listening!")
    LocalServer(folders, "mute", {"exposure": "deferred"}, ignores=["initialize"])
    LocalServer(folders, "listless", {"timeout": 3}, ignores=["tools/list"])
    LocalServer(folders, "unset", {"env": {"A": "${NOT_SET}"}})
    crash = {"command": "sh", "args": ["-c", "echo no database >&2"]}
    configure(folders.agent_dir, absent={"command": "no-such-program"}, crash=crash, broken={"args": 3})
    done = run_pit(folders, "-p", "go")
    assert (done.returncode, done.stdout) == (0, "Done.\n") and "mcp__noisy__do" in server.last.tools
    for words in (
        "noisy prints lines", "mute had not connected", "listless failed. It did not answer within 3 seconds",
        "unset failed. Set the environment variable NOT_SET", "absent failed. Cannot run no-such-program",
        "crash failed. It exited with status 0.\nno database", "broken is left out",
    ):  # fmt: skip
        assert done.stderr.count(words) == 1


async def test_a_slow_server_holds_up_one_prompt_only_for_a_while(folders, monkeypatch):
    monkeypatch.setattr(server_module.Server.start, "__defaults__", (0.05,))
    LocalServer(folders, ignores=["initialize"])
    async with scripted_agent(folders) as agent:
        await agent.prompt("go")
        assert agent.model.requests and agent.ui.notified("s is slow to connect")


async def test_a_crash_is_named_and_only_the_next_call_restarts_the_server(folders):
    server = LocalServer(folders)
    async with scripted_agent(folders, call("mcp__s__do", exit="out of memory")) as agent:
        await agent.prompt("go")
        assert "status 3.\nout of memory" in agent.results[0].text and agent.ui.notified("s has stopped")
        assert len(server.starts) == 1 and agent.ui.statuses["mcp"] == "✗ mcp s"
        agent.model.say(Say(calls=[("mcp__s__do", {"n": 1}), ("mcp__s__do", {"n": 2})]))
        await agent.prompt("again")
        assert [each.is_error for each in agent.results] == [True, False, False] and agent.ui.statuses["mcp"] is None
        assert (len(server.starts), len(server.received("tools/call"))) == (2, 3)


async def test_a_call_brings_back_a_server_that_failed_to_start(folders):
    server = LocalServer(folders, entry={"cwd": "later"})
    async with scripted_agent(folders) as agent:
        await agent.prompt("go")
        assert agent.ui.statuses["mcp"] == "✗ mcp s"
        (folders.cwd / "later").mkdir()
        agent.model.say(call("mcp__s__do"), call("mcp__s__do"))
        await agent.prompt("as before")
        assert [each.is_error for each in agent.results] == [True, False] and agent.ui.statuses["mcp"] is None
        assert len(server.starts) == 1


async def test_an_abort_cancels_the_call_and_keeps_the_server(folders):
    server = LocalServer(folders)
    async with scripted_agent(folders, call("mcp__s__do", hang=True), call("mcp__s__do")) as agent:
        await agent.submit("go")
        [hung] = await until(lambda: server.received("tools/call"))
        await agent.client.abort()
        [cancelled] = await until(lambda: server.received("notifications/cancelled"))
        await agent.prompt("again")
        assert cancelled["params"]["requestId"] == hung["id"] and not agent.results[1].is_error
        assert len(server.starts) == 1


async def test_progress_is_shown_and_restarts_the_time_limit(folders):
    server = LocalServer(folders, entry={"timeout": 2})
    calls = Say(calls=[("mcp__s__do", {"steps": 12, "pause": 0.2}), ("mcp__s__do", {"hang": True})])
    async with scripted_agent(folders, calls) as agent:
        await agent.prompt("go")
        slow, hung = agent.model.texts("toolResult")
        assert slow.startswith("ran do") and "for 2 seconds" in hung and server.received("notifications/cancelled")
        assert agent.seen("tool_execution_update")[0].partial_result.text == "1/12 working"


async def test_a_server_outlasts_a_new_session_but_not_a_reload_or_pit(folders):
    server = LocalServer(folders)
    async with scripted_agent(folders) as agent:
        await agent.prompt("go")
        await agent.pi.ctx.new_session()
        agent.model.say(call("mcp__s__do"))
        await agent.prompt("go")
        assert len(alive(server.pids)) == len(server.pids) == 1 and not agent.results[0].is_error
        await agent.client.reload()
        await agent.prompt("go")
        assert alive(server.pids) == server.pids[1:]
    assert len(server.pids) == 2 and not alive(server.pids)


async def test_closing_while_a_server_connects_leaves_nothing(folders):
    server = LocalServer(folders, ignores=["initialize"])
    tasks = asyncio.all_tasks()
    async with scripted_agent(folders) as agent:
        await until(lambda: server.received("initialize"))
    await until(lambda: asyncio.all_tasks() <= tasks)
    assert not alive(server.pids) and not agent.ui.notices


@pytest.mark.parametrize("ending", [signal.SIGTERM, signal.SIGKILL])
def test_a_stubborn_server_and_its_children_end_with_pit(folders, server, ending):
    stubborn = LocalServer(folders, stubborn=True)
    with RpcClient(folders) as pit:
        pit.ask("prompt", message="go")
        pit.next(type="agent_settled")
        assert len(alive(stubborn.pids)) == 2
        pit.process.send_signal(ending)
        pit.process.wait()
    while alive(stubborn.pids):
        time.sleep(0.05)


async def test_the_command_shows_restarts_and_disables(folders):
    server = LocalServer(folders)
    configure(folders.agent_dir, absent={"command": "no-such-program"})
    async with scripted_agent(folders) as agent:
        await agent.prompt("go")
        await agent.prompt("/mcp")
        report = agent.ui.notices[-1][0]
        assert report.startswith("absent: failed") and "s: connected, 2 tools" in report and "do, look" in report
        await agent.prompt("/mcp restart s")
        assert alive(server.pids) == server.pids[1:] and len(server.pids) == 2
        await agent.prompt("/mcp disable s")
        assert not alive(server.pids) and "mcp__s__do" not in agent.pi.active_tools
    assert json.loads((folders.agent_dir / "mcp.json").read_text())["mcpServers"]["s"]["enabled"] is False
    async with scripted_agent(folders, mode="tui", answers=["s: disabled", "Enable"]) as agent:
        await agent.prompt("/mcp")
        assert "mcp__s__do" in agent.pi.active_tools


async def test_a_program_brings_servers_whose_values_stay_as_they_are(folders):
    entry = LocalServer(folders, folder=folders.home).entry | {"env": {"A": "!echo ${HOME}"}}

    def bring(pi):
        pi.events.on(channels.MCP_SERVERS, lambda _: {"My tools": entry})

    async with scripted_agent(folders, call("mcp__My_tools__do", variable="A"), setups=[bring]) as agent:
        await agent.prompt("go")
        assert agent.results[0].text == "!echo ${HOME}"


@pytest.mark.parametrize("protocol", ["auto", "2026-07-28"])
async def test_the_packages_own_server_is_spoken_to_in_both_revisions(folders, protocol):
    entry = {"command": sys.executable, "args": ["-c", REAL_SERVER], "protocol": protocol}
    configure(folders.agent_dir, real=entry)
    async with scripted_agent(folders, call("tool_search", query="add"), call("mcp__real__add", a=2, b=3)) as agent:
        await agent.prompt("go")
        assert agent.results[1].text == "5"


def test_a_subagent_uses_its_parents_server_within_its_parents_rights(folders, server):
    shared = LocalServer(folders, entry={"exposure": "deferred", "env": {"A": f"!echo {KEY}"}})
    server.say(
        Answer(calls=[("subagent", {"task": "look"})]),
        Answer(calls=[("tool_search", {"query": "mcp__s__do mcp__s__look"})]),
        Answer(calls=[("mcp__s__look", {"variable": "A"}), ("mcp__s__do", {})]),
    )
    assert run_pit(folders, "--exclude-tools", "mcp__s__do", "--tools", "+subagent", "-p", "go").stderr == ""
    _, looked, refused = server.requests[3].texts("tool")
    assert looked.startswith("[masked key") and "no tool named" in refused
    assert len(shared.starts) == len(shared.received("tools/call")) == 1


async def test_a_child_can_only_look_once_its_parent_is_planning(folders):
    shared = LocalServer(folders)
    async with scripted_agent(folders) as agent:
        await agent.prompt("go")
        await agent.prompt("/plan on")
        [catalog] = await agent.pi.events.ask(channels.MCP_REQUEST, {"waiting": "all"})
        [answer] = await agent.pi.events.ask(channels.MCP_REQUEST, {"name": "mcp__s__do", "arguments": {}})
        assert [each["name"] for each in catalog["tools"]] == ["mcp__s__look"]
        assert answer["is_error"] and not shared.received("tools/call")


def test_an_agent_file_names_the_tools_of_a_server(folders, server):
    LocalServer(folders, entry={"exposure": "deferred"})
    LocalServer(folders, "other")
    (folders.agent_dir / "agents").mkdir()
    (folders.agent_dir / "agents/a.md").write_text("---\nname: a\ndescription: b\ntools: read, mcp__s__*\n---\nc")
    server.say(Answer(calls=[("subagent", {"task": "look", "agent": "a"})]))
    assert run_pit(folders, "-p", "go").stderr == ""
    assert server.requests[1].tools == ["read", "mcp__s__do", "mcp__s__look"]


async def test_a_restart_that_a_reload_overtakes_starts_nothing(folders):
    server = LocalServer(folders, stubborn=True)
    async with scripted_agent(folders) as agent:
        await agent.prompt("go")
        restart = asyncio.create_task(agent.submit("/mcp restart s"))
        await until(lambda: {"has_ended": True} in server.log)
        await agent.client.reload()
        await restart
        await agent.prompt("go")
    assert len(server.starts) == 2 and not alive(server.pids)


def test_the_command_in_print_mode_waits_for_the_servers(folders, server):
    LocalServer(folders)
    assert "s: connected, 2 tools" in run_pit(folders, "-p", "/mcp").stdout


def test_a_subagent_gets_no_server_tool_that_its_parent_lacks_however_many_there_are(folders, server):
    LocalServer(folders, tools=[tool(f"{'long' * 13}{n}") for n in range(2300)], page=3000)
    server.say(Answer(calls=[("subagent", {"task": "look"})]))
    run_pit(folders, "--tools", "subagent,read", "-p", "go")
    assert server.requests[1].tools == ["read"] and len(server.requests) == 3
