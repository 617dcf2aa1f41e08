import asyncio
import subprocess

import pytest

from pi_textual.bundled.recap.card import draw_card
from pi_textual.bundled.recap.facts import Failure, Recap, Run, read_run
from tests.fakes.command import run_pit
from tests.fakes.model_server import Answer, ModelServer
from tests.fakes.runtime import Say, call, scripted_agent, until
from tests.fakes.tui import matches_snapshot

WORK = [
    ("write", {"path": "src/basket.py", "content": "tax = 1\nrate = 2\n"}),
    ("edit", {"path": "./src/basket.py", "edits": [{"oldText": "tax = 1", "newText": "tax = 3\nhalf = 4"}]}),
    ("write", {"path": "notes.md", "content": "Halves round up.\n"}),
    ("bash", {"command": "grep -q even notes.md"}),
    ("todo", {"action": "create", "subject": "Add a regression test"}),
    ("pin_for_user", {"action": "pin", "level": "action", "text": "Round half up or to even?"}),
]
DETAILS = [
    "Files   src/basket.py  +4 −1",
    "        notes.md       +1 −0",
    "Failed  $ grep -q even notes.md · exit 1",
    "Todos   ○ Add a regression test",
    "Pins    ? #1 Round half up or to even?",
]


async def recap(agent):
    await agent.submit("/recap")
    return agent.ui.notified("Recap").splitlines()


async def test_the_card_is_of_the_last_run_and_is_the_same_after_a_restart(folders):
    earlier = call("write", path="earlier.txt", content="x")
    work = [Say(calls=[each], input_tokens=10_000) for each in WORK]
    async with scripted_agent(folders, earlier, "done", *work) as agent:
        await agent.prompt("first")
        await agent.prompt("second")
        turns = len(agent.model.requests) - 2
        assert not agent.ui.notified("Recap")
        assert await recap(agent) == [f"Recap · finished · 0s · $0.18 · {turns} turns · 2 files changed", *DETAILS]
        assert len(agent.model.requests) == turns + 2
    async with scripted_agent(folders, continue_session=True) as agent:
        heading, *details = await recap(agent)
        assert heading.endswith(f"$0.18 · {turns} turns · 2 files changed") and details == DETAILS
        await agent.prompt("more")
        assert "Recap" not in agent.model.last_text


@pytest.mark.parametrize("words", ["Re #1: up", "up"])
@pytest.mark.parametrize("restarts", [False, True])
async def test_an_answer_goes_on_with_the_run_that_asked_and_the_wait_does_not_count(folders, restarts, words):
    async def answer(agent):
        agent.clock.advance(hours=8)
        agent.model.say(Say(calls=[WORK[0]]))
        await agent.prompt(words)
        assert (await recap(agent))[0].startswith("Recap · finished · 0s")
        assert (await recap(agent))[0].endswith("4 turns · 2 files changed")

    async with scripted_agent(folders, "earlier", Say(calls=[WORK[2], WORK[5]])) as agent:
        await agent.prompt("first")
        agent.clock.advance(hours=1)
        await agent.prompt("second")
        if not restarts:
            await answer(agent)
    async with scripted_agent(folders, continue_session=True, clock=agent.clock) as agent:
        if restarts:
            await answer(agent)
        assert (await recap(agent))[0].startswith("Recap · finished · 0s")
        assert (await recap(agent))[0].endswith("4 turns · 2 files changed")


@pytest.mark.parametrize("between", ["up", "/unpin 1"])
async def test_a_prompt_is_new_work_once_the_question_has_had_a_reply_or_is_dismissed(folders, between):
    async with scripted_agent(folders, Say(calls=[WORK[2], WORK[5]])) as agent:
        for words in ("first", between, "second"):
            await agent.prompt(words)
        assert (await recap(agent))[0].endswith("1 turn")


async def test_a_queued_message_is_part_of_its_run_after_a_restart(folders):
    first = Say(calls=[WORK[2]], hold=asyncio.Event())
    async with scripted_agent(folders, first) as agent:
        await agent.submit("go")
        await agent.submit("and then this", deliver="follow_up")
        await until(lambda: agent.model.requests)
        assert "still working" in (await recap(agent))[0]
        await asyncio.sleep(0.01)
        first.hold.set()
        await agent.idle()
    async with scripted_agent(folders, continue_session=True) as agent:
        assert (await recap(agent))[0].endswith("3 turns · 1 file changed")


@pytest.mark.parametrize(("seconds", "is_shown"), [(120, False), (121, True)])
async def test_it_comes_by_itself_after_more_than_two_minutes(folders, seconds, is_shown):
    reply = Say("done", hold=asyncio.Event())
    async with scripted_agent(folders, reply) as agent:
        await agent.submit("go")
        await until(lambda: agent.model.requests)
        agent.clock.advance(seconds=seconds)
        reply.hold.set()
        await agent.idle()
        assert bool(agent.ui.notified("Recap · finished · 2m")) is is_shown


async def test_in_a_repository_it_sees_what_commands_changed(folders):
    subprocess.run(["git", "init", "-q"], cwd=folders.cwd, check=True)
    check = call("bash", command="test -f report.txt")
    async with scripted_agent(folders, check, call("bash", command="seq 3 > report.txt"), check) as agent:
        await agent.prompt("go")
        assert (await recap(agent))[1:] == [
            "Files   report.txt  +3 −0",
            "Failed  $ test -f report.txt · exit 1 · passed since",
        ]


async def test_a_stopped_run_and_a_new_session_say_so(folders):
    async with scripted_agent(folders, call("read", path="f"), settings={"maxTurns": 1}) as agent:
        await agent.prompt("go")
        assert (await recap(agent))[0].startswith("Recap · stopped")
    async with scripted_agent(folders, continue_session=True) as agent:
        assert (await recap(agent))[0].startswith("Recap · stopped")
        await agent.prompt("again")
        assert (await recap(agent))[0].startswith("Recap · finished")
        await agent.client.sessions.new_session()
        assert await recap(agent) == ["Recap · nothing has run yet"]


def test_print_mode_gives_the_card_when_asked(folders):
    with ModelServer() as server:
        server.install(folders).say(Answer(calls=[WORK[2]]))
        assert run_pit(folders, "-p", "go").stderr == ""
        assert "notes.md  +1 −0" in run_pit(folders, "-c", "-p", "/recap").stderr and len(server.requests) == 2


def test_entries_with_few_fields_are_read(folders):
    write = {"type": "toolCall", "id": "a", "name": "write", "arguments": {"path": "f", "content": "1\n2\n"}}
    messages = [None, {"role": "assistant", "content": [write]}, {"role": "toolResult", "toolCallId": "a"}]
    run = read_run(
        [{"type": "message", "message": each} for each in messages],
        {"bash": "execute", "edit": "edit", "write": "edit"},
        folders.cwd,
        folders.home,
    )
    assert run == Run("interrupted", 0, 0, 1, [{"path": "f", "added": 2, "removed": 0}], None)


def test_a_big_run_stays_compact_and_plain():
    changes = [{"path": f"{'深い/' * 30}file{n}.py", "added": n or None, "removed": None} for n in range(40)]
    todos = [{"subject": "\x1b[2Jlong\n" * 30, "status": "pending"}] * 9
    run = Run("failed", 9000, 12.5, 400, changes, Failure("make\n" * 50, "timed out"))
    lines = draw_card(Recap(run, todos, [], None), 80, 50).split()
    assert len(lines) == 12 and max(line.cell_len for line in lines) <= 76
    assert "file39.py" in lines[1].plain and lines[5].plain.split() == ["…", "36", "more", "+630", "−0"]
    assert lines[7].plain.startswith("Todos   ○ long long")
    low = draw_card(Recap(run, todos, [], None), 80, 24).split()
    assert len(low) == 6 and low[-1].plain.endswith("… · 8 more") and max(line.cell_len for line in low) <= 76


def test_the_card_on_screen(snap_compare, folders):
    async def scene(pit):
        await pit.submit("fix the rounding")
        await pit.see("Halves")
        await pit.until(lambda: len(pit.server.requests) == 2)
        pit.clock.advance(754)
        pit.server.release()
        await pit.see("Recap")
        await pit.idle()

    replies = [Answer(calls=WORK, input_tokens=90_000), Answer("The rounding is fixed.", hold_after=1)]
    assert matches_snapshot(snap_compare, folders, scene, *replies, size=(100, 30), settings={"quietStartup": True})
