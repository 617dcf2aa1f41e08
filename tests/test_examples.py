import subprocess
import sys
from pathlib import Path

import pytest

from pi_textual.sdk import ResourceFlags
from tests.fakes.model_server import Answer, ModelServer
from tests.fakes.runtime import call, scripted_agent

EXAMPLES = Path(__file__).parent.parent / "examples"


def with_example(folders, name, *replies):
    return scripted_agent(folders, *replies, resources=ResourceFlags(extensions=(str(EXAMPLES / name),)))


@pytest.mark.parametrize("is_allowed", [True, False])
async def test_permission_gate(folders, is_allowed):
    (folders.cwd / "tree").mkdir()
    async with with_example(folders, "permission_gate.py", call("bash", command="rm -rf tree")) as agent:
        agent.ui.answers.append(is_allowed)
        await agent.prompt("go")
    assert (folders.cwd / "tree").exists() != is_allowed


async def test_protected_paths(folders):
    (folders.cwd / "link").symlink_to(".env")
    writes = [call("write", path=path, content="x") for path in (".env", "link", "a/../.git/config", "fine")]
    async with with_example(folders, "protected_paths.py", *writes) as agent:
        await agent.prompt("go")
    assert [result.is_error for result in agent.results] == [True, True, True, False]


async def test_custom_tool(folders):
    (folders.cwd / "f").write_text("a b a")
    async with with_example(folders, "custom_tool.py", call("count_words", path="f", unique=True)) as agent:
        await agent.prompt("go")
        row = agent.client.extensions.tool("count_words").render_call({"path": "f"}, agent.results[0])
    assert row.plain == "count f · 2 words"


async def test_live_widget(folders):
    async with with_example(
        folders, "live_widget.py", call("bash", command="true"), call("bash", command=":")
    ) as agent:
        assert agent.ui.panel("tool-tally") == []
        await agent.prompt("go")
        assert agent.ui.panel("tool-tally") == ["Calls bash 2"]


def test_embed(folders):
    with ModelServer() as server:
        server.install(folders).say(Answer(calls=[("today", {})]), "It is today.")
        done = subprocess.run([sys.executable, EXAMPLES / "embed.py"], cwd=folders.cwd, capture_output=True, text=True)
    assert (done.stdout, done.stderr) == ("[today]\nIt is today.\n", "")
    assert server.last.tools == ["read", "today"] and server.last.texts("tool")[0].startswith("20")
