"""No key that pit knows leaves through a tool, a command or an export."""

import json
import os
from pathlib import Path

import pytest

from pi_textual.base.masking import MASK
from pi_textual.sessions.export import export_session
from tests.fakes.runtime import call, scripted_agent
from tests.fakes.sessions import reply, result, user, write_session

KEY = "sk-made-up-0123456789abcdefghij"
ENV = {"GROQ_API_KEY": KEY}
LAB = {"baseUrl": "http://localhost:1", "api": "openai-completions"}
SOURCES = {
    "variable": ({"env": ENV}, {}),
    "flag": ({"api_key": KEY}, {}),
    "auth.json": ({}, {"auth.json": {"groq": {"type": "api_key", "key": KEY}}}),
    "Pi's sign-in": ({}, {"auth.json": {"other": {"type": "oauth", "access": KEY}}}),
    "models.json": ({}, {"models.json": {"providers": {"lab": {**LAB, "apiKey": KEY}}}}),
    "named variable": ({"env": {"LAB": KEY}}, {"models.json": {"providers": {"lab": {**LAB, "apiKey": "$LAB"}}}}),
    "header": ({}, {"models.json": {"providers": {"lab": {**LAB, "headers": {"Authorization": f"Bearer {KEY}"}}}}}),
    "other header": ({}, {"models.json": {"providers": {"lab": {**LAB, "headers": {"X-Credential-2": KEY}}}}}),
    "address": ({}, {"models.json": {"providers": {"lab": {**LAB, "baseUrl": f"http://localhost:1?v=1&key={KEY}"}}}}),
}


def everything(agent):
    """What was sent, drawn or stored."""
    logs = [path.read_text() for path in Path(os.environ["TMPDIR"]).glob("*.log")]
    return "".join([agent.model.last_text, str(agent.events), agent.session.path.read_text(), *logs])


@pytest.mark.parametrize("options, files", SOURCES.values(), ids=SOURCES)
async def test_a_key_from_any_source_is_masked(folders, options, files):
    for name, content in files.items():
        (folders.agent_dir / name).write_text(json.dumps(content))
    (folders.cwd / "f").write_text(KEY)
    async with scripted_agent(folders, call("bash", command="cat f"), **options) as agent:
        await agent.prompt("go")
        assert MASK.fullmatch(agent.results[0].text) and KEY not in everything(agent)


CALLS = {
    "in pieces": call("bash", command="head -c 20 f; sleep 0.3; tail -c +21 f"),
    "in a log": call("bash", command="cat f; seq 5000; cat f"),
    "coloured": call("bash", command="grep --color=always made f"),
    "failing": call("bash", command="cat f; exit 1"),
    "read": call("read", path="f"),
    "grep": call("grep", pattern="made"),
    "the diff of an edit": call("edit", path="f", oldText="PORT=1", newText="PORT=2"),
}


@pytest.mark.parametrize("reply", CALLS.values(), ids=CALLS)
async def test_no_tool_shows_a_key(folders, reply):
    (folders.cwd / "f").write_text(f"{KEY}\nPORT=1\n")
    async with scripted_agent(folders, reply, env=ENV, tools=["+grep"]) as agent:
        await agent.prompt("go")
        assert MASK.search(everything(agent)) and KEY[:20] not in everything(agent)


async def test_the_users_own_command_is_masked_too(folders):
    async with scripted_agent(folders, env=ENV) as agent:
        await agent.client.run_shell(f"echo $GROQ_API_KEY # {KEY}")
        await agent.prompt("go")
        assert MASK.search(agent.model.last_text) and KEY not in everything(agent)


async def test_a_key_in_a_stored_session_is_neither_sent_nor_exported(folders):
    path = write_session(folders.cwd / "s.jsonl", folders.cwd, user(f"use {KEY}"), reply("", ["c"]), result("c", KEY))
    async with scripted_agent(folders, env=ENV, session=str(path)) as agent:
        await agent.prompt("go")
        assert agent.model.last_text.count(KEY) == 1  # the user's own words stay
        for name in ("page.html", "copy.jsonl"):
            assert (
                KEY
                not in export_session(agent.session, folders, agent.client.models.registry.secrets, name).read_text()
            )


async def test_a_mask_is_never_written_over_a_key(folders):
    path = folders.cwd / ".env"
    path.write_text(f"KEY={KEY}\nPORT=1\n")
    async with scripted_agent(folders, env=ENV) as agent:
        mask = agent.client.models.registry.secrets.mask(KEY)
        agent.model.say(call("write", path=".env", content=f"KEY={mask}\nPORT=2\n"))
        agent.model.say(call("edit", path=".env", oldText=f"KEY={mask}", newText=f"NAME={mask}"))
        agent.model.say(call("write", path=".env", content="KEY=[masked key 00000000]\n"))
        await agent.prompt("go")
        assert [each.is_error for each in agent.results] == [False, False, True]
        assert path.read_text() == f"NAME={KEY}\nPORT=2\n"


async def test_a_variable_that_holds_no_credential_is_not_masked(folders):
    lab = {**LAB, "headers": {"X-Title": "$TEAM"}, "compat": {"maxTokensField": "max_completion_tokens"}}
    (folders.agent_dir / "models.json").write_text(json.dumps({"providers": {"lab": lab}}))
    async with scripted_agent(folders, env={"TEAM": "payments-service-backend"}) as agent:
        assert not agent.client.models.registry.secrets.masks


async def test_a_key_that_becomes_known_after_it_was_printed_is_sent_no_more(folders):
    async with scripted_agent(folders) as agent:
        await agent.client.run_shell(f"echo {KEY}")
        agent.client.models.registry.secrets.add(KEY)
        await agent.prompt("go")
        assert KEY not in agent.model.last_text
