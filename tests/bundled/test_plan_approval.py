"""Plan mode's shell, and what the user can do with a plan besides saying yes."""

import sys

import pytest

from pi_textual.extensions import Tool
from tests.fakes.command import RpcClient
from tests.fakes.model_server import Answer
from tests.fakes.runtime import call, scripted_agent
from tests.fakes.sandbox import break_bubblewrap, names_in, needs_bubblewrap, shell
from tests.fakes.terminal import Terminal
from tests.fakes.tui import open_pit

PLAN = "# Parser\n\n- Add a parser\n- Test it\n"
SUBMIT = Answer(calls=[("submit_plan", {"plan": PLAN})])


@needs_bubblewrap
@pytest.mark.parametrize("sandbox", [False, True])
async def test_bash_is_read_only_and_offline_until_the_plan_is_approved(folders, server, sandbox):
    connect = f"exec 3<>/dev/tcp/127.0.0.1/{server.url.rpartition(':')[2]}"
    calls = [
        *shell("echo $((6 * 7))", "touch early", connect),
        call("submit_plan", plan="Do it."),
        *shell("touch late"),
    ]
    async with scripted_agent(folders, *calls, sandbox=sandbox, answers=[True]) as agent:
        await agent.prompt("/plan go")
    assert [result.is_error for result in agent.results] == [False, True, True, False, False]
    assert names_in(folders.cwd) == ["late"] and "bash runs too" in agent.model.texts("user", 0)[-1]


@needs_bubblewrap
async def test_it_stays_so_after_a_reload_and_no_command_is_let_out(folders):
    calls = [*shell("touch a"), call("bash", command="touch b", outside="please")]
    async with scripted_agent(folders, *calls, sandbox=True, arguments=["--plan"], answers=[True]) as agent:
        await agent.client.reload()
        await agent.prompt("go")
    assert all(result.is_error for result in agent.results) and names_in(folders.cwd) == [] and not agent.ui.dialogs


@pytest.mark.skipif(sys.platform != "linux", reason="macOS does not use bubblewrap")
async def test_where_the_sandbox_cannot_work_there_is_no_shell_and_both_are_told_why(folders, monkeypatch):
    break_bubblewrap(folders, monkeypatch)
    async with scripted_agent(folders, *shell("touch x")) as agent:
        await agent.prompt("/plan go")
    assert "uid map" in agent.results[0].text and names_in(folders.cwd) == []
    assert len([text for text, _ in agent.ui.notices if "no shell" in text]) == 1


async def test_a_bash_of_an_extensions_own_does_not_run(folders):
    async def run(arguments, call):
        return "ran"

    def replace(pi):
        pi.register_tool(Tool("bash", "", {"type": "object"}, run))

    async with scripted_agent(folders, *shell("true"), setups=[replace]) as agent:
        await agent.prompt("/plan go")
    assert agent.results[0].is_error and "replaced bash" in agent.results[0].text


async def test_a_question_can_be_pinned(folders):
    async with scripted_agent(folders, call("pin_for_user", action="pin", text="Which?", level="action")) as agent:
        await agent.prompt("/plan go")
        assert await agent.pi.events.ask("pins:open") == [[{"id": 1, "level": "action", "text": "Which?"}]]


@pytest.mark.parametrize(
    "typed, told",
    [
        ("", "approved the plan"),
        ("y", "approved the plan"),
        ("n", "ask them"),
        ("you forgot docs", ":\nyou forgot docs"),
    ],
)
async def test_typing_sends_the_plan_back_with_those_words(folders, typed, told):
    async with open_pit(folders, SUBMIT, arguments=["--plan"]) as pit:
        await pit.submit("go")
        await pit.see("↑↓ pick")
        await pit.submit(typed)
        await pit.until(lambda: len(pit.server.requests) > 1)
        assert told in pit.server.requests[1].texts("tool")[0]


@pytest.mark.usefixtures("either_way")
def test_the_plan_is_edited_in_the_users_editor_and_shown_again(folders, server):
    server.say(SUBMIT)
    editor = folders.home / "editor"
    editor.write_text("#!/bin/sh\necho '- Fuzz it' >> \"$1\"\n")
    editor.chmod(0o755)
    with Terminal(folders, "--plan", "go", env={"VISUAL": str(editor)}) as terminal:
        terminal.see("↑↓ pick")
        terminal.send("\x07")
        terminal.until(lambda: "Fuzz it" in terminal.screen and "↑↓ pick" in terminal.screen)
        terminal.send("\r")
        terminal.see("with your edits")
        terminal.until(lambda: len(server.requests) > 1)
    assert "#3 Fuzz it [plan]" in server.requests[1].texts("tool")[0]


def test_over_rpc_the_answer_may_carry_a_comment_or_an_edited_plan(folders, server):
    server.say(SUBMIT, SUBMIT)
    answers = [{"comment": "shorter"}, {"confirmed": True, "value": " "}, {"confirmed": True, "value": "- Mine"}]
    with RpcClient(folders, "--plan") as rpc:
        rpc.send({"type": "prompt", "message": "go"})
        for answer in answers:
            rpc.send({"type": "extension_ui_response", "id": rpc.next(method="confirm")["id"], **answer})
        rpc.next(type="agent_settled")
    sent_back, approved = server.requests[2].texts("tool")
    assert sent_back.endswith("shorter") and approved.endswith("#1 Mine [plan]")
    assert any("Your version cannot be approved" in str(record) for record in rpc.records)
