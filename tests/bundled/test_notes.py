import asyncio
import json

import pytest

from pi_textual.bundled.notes.shortcuts import Keys, resolve_keys
from pi_textual.extensions import Cancel, PitError, State
from pi_textual.sessions.file import SessionFile
from pi_textual.sessions.store import SessionStore
from tests.fakes.runtime import Say, scripted_agent, until

DEFAULT_KEYS = Keys(["alt+n"], ["ctrl+enter", "ctrl+s"], ["ctrl+alt+enter", "alt+s"])


def pending(entries):
    snapshots = [entry["data"] for entry in entries if entry.get("customType") == "notes-state"]
    return {note["id"]: note["text"] for note in snapshots[-1]["notes"]} if snapshots else {}


def here(agent):
    return pending(agent.session.branch)


def on_disk(path):
    return pending(map(json.loads, path.read_text().splitlines()))


async def run(agent, *lines):
    for line in lines:
        await agent.prompt(line)


@pytest.mark.parametrize(
    "env, notes, keys, warning",
    [
        ({}, {}, {}, None),
        ({}, {"toggleShortcut": " Alt+M "}, {"toggle": ["alt+m"]}, None),
        ({"TOGGLE": "f5"}, {"toggleShortcut": "alt+m"}, {"toggle": ["f5"]}, None),
        ({"TOGGLE": ""}, {"toggleShortcut": "alt+m"}, {}, "PI_NOTES_TOGGLE_SHORTCUT"),
        ({"SEND_PICKER": "alt+x"}, {"toggleShortcut": 3}, {"pick": ["alt+x"]}, "notes.toggleShortcut"),
        ({"SEND_PICKER": "alt+x", "ADD_FROM_EDITOR": "alt+n"}, {}, {}, "distinct"),
        ({"TOGGLE": "ctrl+s"}, {}, {"toggle": ["ctrl+s"], "park": ["ctrl+enter"]}, None),
        ({}, "alt+m", {}, "must be an object"),
    ],
)
def test_shortcuts(env, notes, keys, warning):
    found, warnings = resolve_keys({f"PI_NOTES_{name}_SHORTCUT": key for name, key in env.items()}, {"notes": notes})
    assert found == DEFAULT_KEYS._replace(**keys)
    assert [warning in each for each in warnings] == ([True] if warning else [])


async def test_a_note_is_saved_at_once_hidden_until_sent_and_expanded_then(folders):
    async with scripted_agent(folders) as agent:
        await agent.prompt("/note add /review parser")
    (folders.agent_dir / "prompts").mkdir()
    (folders.agent_dir / "prompts/review.md").write_text("please review $1")
    async with scripted_agent(folders, continue_session=True) as agent:
        await agent.prompt("hello")
        assert "parser" not in agent.model.last_text + agent.model.requests[0].system
        await run(agent, "/note send 1", "/note add next")
        assert agent.model.texts("user") == ["hello", "please review parser"] and here(agent) == {2: "next"}


async def test_a_busy_agent_gets_a_follow_up_that_can_be_taken_back(folders):
    hold = asyncio.Event()
    async with scripted_agent(folders, Say("working", hold=hold)) as agent:
        await run(agent, "/note add first", "/note add second")
        await agent.submit("start")
        await agent.submit("/note clone 1")
        assert agent.ui.notified("needs an idle agent")
        await agent.submit("/note send 1")
        agent.client.return_to_editor()
        await agent.submit("/note send 2")
        hold.set()
        await agent.idle()
        assert (agent.ui.editor_text, agent.model.texts("user"), here(agent)) == ("first", ["start", "second"], {})


async def test_editing_removing_clearing_and_picking(folders):
    async with scripted_agent(folders) as agent:
        await run(agent, *(f"/note add {text}" for text in ("a", "b\nmore", "c", "d")))
        agent.ui.answers.extend(["A", None, " ", 1, False])
        await run(agent, *["/note edit 1"] * 3, "/note rm #3", "/note send", "/note clear")
        assert ("Send a note", ["#1 A", "#2 b", "#4 d"]) in agent.ui.dialogs
        assert here(agent) == {1: "A", 4: "d"} and agent.model.texts("user") == ["b\nmore"]
        complete = agent.client.extensions.commands["note"].complete
        assert [each.text for each in complete("cl")] == ["clone", "clear"]
        assert complete("send ") == [("send 1", "A"), ("send 4", "d")] and not complete("add ")
        agent.ui.answers.append(True)
        await agent.prompt("/note clear")
        assert here(agent) == {} and agent.ui.panel("notes") == []


async def test_mistakes_are_explained_and_change_nothing(folders):
    async with scripted_agent(folders, mode="tui") as agent:
        await agent.prompt("/note add keep")
        for typed, said in [
            ("/note add  ", "Usage: /note add <text>"),
            ("/note rm", "Usage: /note rm <id>"),
            ("/note send 9", "No pending note #9."),
            ("/note fork 1", "no earlier prompt"),
            ("/note buy milk", "Usage: /note [add"),
        ]:
            await agent.prompt(typed)
            assert said in agent.ui.notices[-1][0]
        assert here(agent) == {1: "keep"} and agent.ui.editor_text == "/note buy milk"


async def test_a_note_that_sends_itself_ends(folders):
    async with scripted_agent(folders) as agent:
        await run(agent, "/note add /note send 1", "/note send 1")
        assert agent.ui.notified("being sent already")


async def test_notes_follow_the_branch_and_fold_on_a_move(folders):
    async with scripted_agent(folders) as agent:
        await agent.prompt("/note add one\x1b[2J\n  two")
        earlier = agent.session.leaf_id
        await run(agent, "/note add three", "/note")
        assert agent.ui.panel("notes")[1:] == [" #1 one", "      two", " #2 three"]
        await agent.client.move_to(earlier)
        assert agent.ui.panel("notes") == [" Notes (1) · #1 one · alt+n"]


@pytest.mark.parametrize("no_session", [False, True])
@pytest.mark.parametrize(
    "verb, history, inherited",
    [("clone", ["one", "two"], ["early", "late"]), ("fork", ["one"], ["early"]), ("new", [], [])],
)
async def test_sending_into_another_session(folders, verb, history, inherited, no_session):
    async with scripted_agent(folders, no_session=no_session) as agent:
        await run(agent, "/note add early", "one", "two", "/note add idea", "/note add late")
        source = agent.session
        agent.ui.answers.append(1)
        await agent.prompt(f"/note {verb} 2")
        assert agent.model.texts("user") == [*history, "idea"]
        assert list(here(agent).values()) == inherited
        assert (pending(source.branch) if no_session else on_disk(source.path)) == {1: "early", 3: "late"}
        assert len(agent.ui.dialogs) == (verb == "fork")
        assert verb != "new" or "parentSession" not in agent.session.header


async def test_a_fork_sends_the_note_as_it_reads_now(folders):
    async with scripted_agent(folders) as agent:
        agent.ui.answers.extend(["edited", 0])
        await run(agent, "/note add draft", "one", "/note edit 1", "/note fork 1")
        assert agent.model.texts("user") == ["edited"] and here(agent) == {}


@pytest.mark.parametrize("verb", ["clone", "fork", "new"])
async def test_a_vetoed_or_cancelled_switch_keeps_the_note(folders, verb):
    async with scripted_agent(
        folders, setups=[lambda pi: pi.on("session_before_switch", lambda *_: Cancel())]
    ) as agent:
        await run(agent, "one", "/note add idea", f"/note {verb} 1")
        assert here(agent) == {1: "idea"} and len(agent.model.requests) == 1


@pytest.mark.parametrize("verb", ["clone", "new"])
@pytest.mark.parametrize(
    "step, in_destination, is_sent",
    [
        ("switch", None, False),
        ("stage", None, False),
        ("deliver", True, False),
        ("consume there", True, True),
        ("consume here", False, True),
        ("disk", None, True),
    ],
)
async def test_a_fault_at_any_step_of_a_hand_over_loses_nothing(
    folders, monkeypatch, verb, step, in_destination, is_sent
):
    commits, commit = iter(["stage", "consume there", "consume here"]), State.commit

    def fail(*_, **__):
        raise OSError(28, "No space left on device") if step == "disk" else PitError("injected")

    def commit_or_fail(cell, value, **keywords):
        (fail if cell.name == "notes-state" and next(commits) == step else commit)(cell, value, **keywords)

    async with scripted_agent(folders) as agent:
        await run(agent, "one", "/note add idea")
        source, client = agent.session.path, agent.client
        write = SessionFile._write_pending
        monkeypatch.setattr(State, "commit", commit_or_fail)
        if step == "switch":
            monkeypatch.setattr(SessionStore, "fork" if verb == "clone" else "create", fail)
        elif step == "deliver":
            monkeypatch.setattr(client.models, "require", fail)
        elif step == "disk":
            monkeypatch.setattr(
                SessionFile, "_write_pending", lambda file: (write if file.path == source else fail)(file)
            )
        await agent.prompt(f"/note {verb} 1")
        assert on_disk(source) == {1: "idea"}
        assert in_destination is None or bool(on_disk(client.snapshot.session.path)) == in_destination
        assert ("idea" in agent.model.last_text) == is_sent


async def test_a_note_that_starts_a_new_session_is_not_carried_into_it(folders):
    def setup(pi):
        pi.register_command("fresh", lambda arguments, ctx: ctx.new_session(), "Start again")

    async with scripted_agent(folders, setups=[setup]) as agent:
        agent.ui.answers.append(True)
        await run(agent, "/note add /fresh", "/note add idea", "/note send 1")
        assert await until(lambda: here(agent)) == {2: "idea"}


@pytest.mark.parametrize("agrees", [True, False])
async def test_a_new_session_offers_to_carry_the_notes(folders, agrees):
    async with scripted_agent(folders) as agent:
        await run(agent, "/note add gone", "/note add idea", "/note rm 1")
        source = agent.session.path
        agent.ui.answers.append(agrees)
        await agent.client.sessions.new_session()
        assert await until(lambda: agent.ui.dialogs) == [("Copy 1 pending note into the new session?", "#2 idea")]
        assert here(agent) == ({2: "idea"} if agrees else {}) and on_disk(source) == {2: "idea"}


async def test_a_session_start_reports_bad_shortcuts_and_the_trace_holds_no_text(folders):
    env = {"PIT_DEBUG": "1", "PI_NOTES_TOGGLE_SHORTCUT": " "}
    async with scripted_agent(folders, env=env) as agent:
        assert agent.ui.notified("Invalid PI_NOTES_TOGGLE_SHORTCUT")
        await run(agent, "/note add private", "/note fork 1", "/note new 1")
    log = (folders.data_dir / "debug.log").read_text()
    steps = [f"note.session_transition.{step}" for step in ("start", "error", "finish")]
    assert {"session.start", "session.shutdown", *steps} <= set(log.split()) and "private" not in log
