import pytest

from pi_textual.extensions.context import Parent
from tests.fakes.runtime import scripted_agent

SUBAGENT = {"PI_ENSEMBLE_ROLE": "subagent", "PIT_PARENT": "attended"}


@pytest.mark.parametrize(
    "env, mode, parent, commands",
    [
        (
            {"PI_ENSEMBLE_ROLE": "", "PI_ENSEMBLE_SUBAGENT_MODE": "1"},
            "rpc",
            None,
            {"pins", "stop-subagents", "undo", "mcp"},
        ),
        ({"PI_ENSEMBLE_ROLE": "qa"}, "rpc", Parent(False, False, False), {"undo", "mcp"}),
        (SUBAGENT, "rpc", Parent(True, True, True), set()),
        (SUBAGENT | {"PIT_PARENT": "unattended"}, "rpc", Parent(True, True, False), set()),
        (SUBAGENT, "print", Parent(True, False, False), {"mcp"}),
    ],
    ids=["alone", "another program's child", "a subagent", "a script's subagent", "started by a subagent's command"],
)
async def test_a_child_leaves_to_its_parent_what_the_parent_does(folders, monkeypatch, env, mode, parent, commands):
    for name, value in env.items():
        monkeypatch.setenv(name, value)
    seen = []
    async with scripted_agent(folders, mode=mode, setups=[lambda pi: seen.append(pi.parent)]) as agent:
        assert seen == [parent]
        assert {"pins", "stop-subagents", "undo", "mcp"}.intersection(agent.client.extensions.commands) == commands
