import asyncio
import base64
import socket
import sys

import httpx
import pytest

from pi_textual.sdk import ResourceFlags
from tests.fakes.command import run_pit
from tests.fakes.mcp_servers import RemoteServer, configure
from tests.fakes.model_server import API_KEY
from tests.fakes.runtime import call, scripted_agent, until

KEY = "a-key-of-twenty-letters"


@pytest.fixture
def browser(folders, monkeypatch):
    """It agrees to everything."""
    path = folders.home / "browser"
    path.write_text(f"#!{sys.executable}\nimport sys, urllib.request\nurllib.request.urlopen(sys.argv[1])\n")
    path.chmod(0o755)
    monkeypatch.setenv("BROWSER", str(path))


def add(folders, remote, name="web", **entry):
    configure(folders.agent_dir, **{name: {"url": remote.url, "exposure": "direct", **entry}})


async def use(agent, **wish):
    agent.model.say(call("mcp__web__do", **wish))
    await agent.prompt("go")
    return agent.results[-1]


async def test_headers_are_sent_and_masked_and_a_large_answer_arrives(folders):
    with RemoteServer() as remote:
        add(folders, remote, headers={"X-Team": "Team ${SOMETHING}"})
        async with scripted_agent(folders, env={"SOMETHING": KEY}) as agent:
            result = await use(agent, result={"content": [{"type": "text", "text": KEY + "x" * 2_000_000}]})
        assert result.text.startswith("[masked key") and not (folders.data_dir / "mcp").exists()
        assert remote.received("tools/call")[0]["headers"]["x-team"] == f"Team {KEY}"


async def test_connecting_is_tried_again_but_a_call_is_not(folders):
    with RemoteServer() as remote:
        add(folders, remote)
        remote.statuses = [503]
        async with scripted_agent(folders) as agent:
            assert not (await use(agent)).is_error and not agent.ui.notices
            remote.statuses = [503]
            assert "HTTP 503" in (await use(agent)).text
            remote.session = "after a restart"
            assert "not repeated" in (await use(agent)).text
            assert not (await use(agent)).is_error and len(remote.received("tools/call")) == 4


async def test_a_server_that_failed_is_named_once_and_tried_at_the_next_prompt(folders):
    with RemoteServer() as remote, socket.socket() as closed:
        closed.bind(("127.0.0.1", 0))
        add(folders, remote, headers={"Authorization": "wrong"})
        configure(folders.agent_dir, gone={"url": f"http://127.0.0.1:{closed.getsockname()[1]}", "exposure": "direct"})
        remote.statuses = [401] * 100
        async with scripted_agent(folders) as agent:
            await agent.prompt("go")
            assert agent.ui.notified("web failed. It answered HTTP 401") and agent.ui.notified("gone failed")
            remote.statuses = []
            assert not (await use(agent)).is_error and len(agent.ui.notices) == 2


async def test_a_providers_key_is_sent_in_place_of_a_sign_in(folders, server):
    with RemoteServer() as remote:
        add(folders, remote, auth={"provider": "completions"})
        add(folders, remote, "keyless", auth={"provider": "openai"})
        async with scripted_agent(folders) as agent:
            await use(agent)
            assert "OPENAI_API_KEY" in agent.ui.notified("keyless failed")
        assert {each["headers"]["authorization"] for each in remote.log} == {f"Bearer {API_KEY}"}


async def test_a_sign_in_from_the_shell_reaches_a_session_is_renewed_and_can_be_widened(folders, browser):
    async def shell(*words):
        return await asyncio.to_thread(run_pit, folders, "mcp", *words)

    with RemoteServer(needs="write") as remote:
        add(folders, remote)
        async with scripted_agent(folders) as agent:
            await agent.prompt("go")
            assert agent.ui.notified("pit mcp login web") and not remote.forms
            assert "Signed in to web." in (await shell("login", "web")).stdout
            assert "more rights" in (await use(agent)).text
            await agent.prompt("/mcp login web")
            assert remote.forms[-2]["scope"].split() == ["read", "write"]
            remote.tokens.clear()
            assert not (await use(agent)).is_error and remote.forms[-1]["grant_type"] == "refresh_token"
            assert (await use(agent, echo=list(remote.tokens))).text.count("[masked key") == 1
        assert [each.stat().st_mode & 0o777 for each in (folders.data_dir / "mcp").iterdir()] == [0o600]
        add(folders, remote, "second")
        assert "second: needs sign-in" in (listed := (await shell("list")).stdout) and "web: connected" in listed
        assert "Signed out" in (await shell("logout", "web")).stdout
        assert "web: needs sign-in" in (await shell("list")).stdout


async def test_a_stored_token_is_masked_though_its_server_is_not_in_use(folders, browser):
    """As in a subagent, which has no connection of its own."""
    with RemoteServer(needs="read") as remote:
        add(folders, remote)
        async with scripted_agent(folders, resources=ResourceFlags(no_mcp=True)) as agent:
            await agent.prompt("go")
            await asyncio.to_thread(run_pit, folders, "mcp", "login", "web")
            agent.model.say(call("bash", command=f"grep -ao 'access_token.*' {folders.data_dir}/mcp/*"))
            await agent.prompt("go")
    shown = agent.results[-1].text
    assert shown.count("[masked key") >= 2 and "token-of-the-fake" not in shown


async def test_a_damaged_store_of_tokens_leaves_other_keys_masked(folders):
    (folders.data_dir / "mcp").mkdir(parents=True)
    (folders.data_dir / "mcp/oauth.sqlite3").write_text("no database " * 20)
    async with scripted_agent(folders, call("bash", command="echo $MY_API_KEY"), env={"MY_API_KEY": KEY}) as agent:
        await agent.prompt("go")
    assert agent.results[0].text.startswith("[masked key")


def test_a_registered_client_and_its_own_metadata_are_used(folders, browser, monkeypatch):
    monkeypatch.setenv("SECRET", "hush")
    with RemoteServer(needs="all") as remote:
        wishes = {"clientId": "mine", "clientSecret": "${SECRET}", "scope": "all", "callbackUrl": "http://localhost/cb"}
        add(folders, remote, oauth=wishes | {"authServerMetadataUrl": f"{remote.origin}/elsewhere"})
        assert run_pit(folders, "mcp", "login", "web").returncode == 0
        asked, exchange = remote.forms
        assert (asked["client_id"], asked["scope"]) == ("mine", "all") and asked["redirect_uri"].endswith("/cb")
        basic = f"Basic {base64.b64encode(b'mine:hush').decode()}"
        assert exchange.get("client_secret") == "hush" or exchange["authorization"] == basic


async def test_the_address_can_be_pasted_from_another_machine(folders):
    with RemoteServer(needs="read") as remote:
        add(folders, remote)
        async with scripted_agent(folders, mode="tui") as agent:
            await agent.prompt("/mcp login web")
            assert agent.ui.notified("The sign-in was cancelled.")
            pastes = ["http://127.0.0.1/callback?state=wrong"]

            async def paste(title, placeholder):
                link = agent.ui.notified("Open this page").split()[-1]
                return pastes.pop() if pastes else (await asyncio.to_thread(httpx.get, link)).headers["location"]

            agent.ui.input = paste
            await agent.prompt("/mcp login web")
            assert await until(lambda: agent.ui.notified("web: connected")) and agent.ui.notified("not the address")


def test_a_sign_in_that_nobody_finishes_ends(folders):
    with RemoteServer(needs="read") as remote:
        add(folders, remote)
        add(folders, remote, "keyed", headers={"authorization": "x"})
        done = run_pit(folders, "mcp", "login", "web", "--timeout", "2")
        assert done.returncode == 1 and "not finished within 2 seconds" in done.stderr
        assert "has no sign-in" in run_pit(folders, "mcp", "login", "keyed").stderr


async def test_a_server_that_ignores_the_goodbye_is_still_named(folders):
    with RemoteServer(tools=None) as remote:
        add(folders, remote)
        remote.is_frozen = True
        async with scripted_agent(folders) as agent:
            assert await until(lambda: agent.ui.notified("web failed"))
