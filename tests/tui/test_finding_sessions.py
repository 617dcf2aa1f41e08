import asyncio
import os
import threading

import pytest
from textual import events

from pi_textual.sessions import listing
from pi_textual.sessions.store import SessionStore
from pi_textual.tui.commands.session_picker import SessionPicker
from pi_textual.widgets.matches import around, best_place
from tests.fakes.sessions import reply, result, user, write_session
from tests.fakes.tui import open_pit

FILLER = [each for number in range(30) for each in (user(f"prompt {number}"), reply(f"answer {number}"))]
SAID = "We chose it because the **Wombat** benchmark regressed."


def store(folders, *items, cwd=None):
    cwd = cwd or folders.cwd
    return write_session(SessionStore(folders.agent_dir).folder_for(cwd) / "old one.jsonl", cwd, *items)


async def find(pit, words, shown):
    await pit.submit("/resume")
    await pit.see("Sessions in this folder")
    await pit.type(words)
    screen = await pit.see(shown)
    await pit.press("enter")
    await pit.until(lambda: pit.client.snapshot.session.id == "stored")
    return screen


def test_the_words_are_placed_whatever_folding_does_to_the_length():
    text = "Größe und Straße, die große Straße"
    assert text[slice(*best_place(text, ["grosse", "strasse"]))] == "große Straße"
    assert text[slice(*best_place(text, ["und", "absent"]))] == "und"
    assert around("one two three four", ["four"], 8, 0) == "…three four"
    assert around("日本語のセッション名", ["名"], 4, 0) == "…ョン名"


async def test_it_opens_at_the_words_before_a_compaction_and_typing_goes_to_the_draft(folders):
    compaction = {"type": "compaction", "summary": "A wombat was met.", "firstKeptEntryId": "e60", "tokensBefore": 9}
    later = [reply(calls=["c"]), result("c", "wombat in the output"), reply("The end.")]
    store(folders, user("why"), reply(SAID), *FILLER, compaction, *later)
    async with open_pit(folders) as pit:
        await find(pit, "wombat", "Wombat benchmark regressed")
        assert "The end." not in await pit.see("the Wombat benchmark")
        await pit.ask("go on")
        await pit.see("Done.")
        assert pit.app.chat.transcript.search is None


async def test_it_opens_at_early_words_of_a_long_session_that_has_notices(folders):
    stopped = {"type": "message", "message": {**reply("Half"), "stopReason": "aborted"}}
    store(folders, user("why"), reply(SAID), *FILLER * 5, stopped, *FILLER)
    async with open_pit(folders) as pit:
        await find(pit, "wombat", "Wombat benchmark regressed")
        await pit.until(lambda: pit.app.chat.transcript.search)
        await pit.pilot.pause()
        assert "the Wombat benchmark" in pit.screen


@pytest.mark.parametrize("named", [{"provider": None, "model": None}, {"provider": "", "model": ""}])
async def test_replies_that_name_no_model_bring_no_warning(folders, named):
    store(folders, user("the wombat"), {"type": "message", "message": {**reply("So it is."), **named}})
    async with open_pit(folders) as pit:
        await find(pit, "wombat", "the wombat")
        await pit.until(lambda: pit.app.chat.transcript.search)
        assert "This session used" not in await pit.see("So it is.")


@pytest.mark.parametrize(
    "folded",
    [
        user("line\n" * 30 + "the wombat benchmark\n" + "line\n" * 30),
        {"type": "branch_summary", "summary": "It ran the wombat benchmark.", "fromId": "e0"},
    ],
)
async def test_a_folded_row_is_opened_and_the_words_may_be_in_any_order(folders, folded):
    store(folders, user("why"), reply("So."), folded, reply("A benchmark."), *FILLER)
    async with open_pit(folders) as pit:
        await find(pit, "benchmark wombat", "wombat benchmark")
        await pit.until(lambda: pit.app.chat.transcript.search)
        assert "answer 29" not in await pit.see("the wombat benchmark")


async def test_words_on_another_branch_are_shown_in_the_tree_and_the_branch_stays(folders):
    other = {"type": "message", "message": reply("Another way."), "parentId": "e0"}
    store(folders, user("why"), reply("Filler. " * 200 + SAID), other)
    async with open_pit(folders) as pit:
        assert "other branch" in await find(pit, "wombat", "benchmark")
        assert "benchmark regressed" in await pit.see("on another branch")
        await pit.press("escape")
        await pit.ask("go on")
        assert pit.server.last.texts("assistant") == ["Another way."]


async def test_a_session_picked_by_its_name_opens_at_its_end(folders):
    store(folders, user("why"), reply(SAID), *FILLER, {"type": "session_info", "name": "Wombat work"})
    async with open_pit(folders) as pit:
        await find(pit, "wombat", "> wombat")
        await pit.see("answer 29")
        assert pit.app.chat.transcript.search is None


@pytest.mark.parametrize("by_path", [False, True])
async def test_another_session_is_forked_whole_or_from_a_prompt_into_this_folder(folders, by_path):
    path = store(folders, user("first"), reply("One."), user("second"), reply("Two."), cwd=folders.home)
    before = path.read_bytes()
    async with open_pit(folders) as pit:
        await pit.submit(f'/fork "{path}"' if by_path else "/fork stor")
        await pit.see("whole conversation")
        await pit.press(*(["enter"] if by_path else ["up", "enter"]))
        await pit.see("Forked")
        await pit.ask("!" if not by_path else "third")
        header = pit.client.snapshot.session.header
        assert pit.server.last.texts("user") == (["first", "second", "third"] if by_path else ["first", "second!"])
        assert (header["parentSession"], header["cwd"], path.read_bytes()) == (str(path), str(folders.cwd), before)


@pytest.mark.parametrize("argument, words", [("nope", "No session has an id"), ("a/b.jsonl", "No session file")])
async def test_forking_what_is_no_session_says_so(folders, argument, words):
    async with open_pit(folders) as pit:
        await pit.submit(f"/fork {argument}")
        await pit.see(words)
        assert not pit.app.has_dialog


async def test_a_long_list_opens_on_its_first_page_and_keys_wait_for_the_rest(folders, monkeypatch):
    folder = SessionStore(folders.agent_dir).folder_for(folders.cwd)
    for number in range(50):
        path = write_session(folder / f"{number}.jsonl", folders.cwd, user(f"job {number}."), session_id=f"s{number}")
        os.utime(path, (number, number))
    may_go_on, describe = threading.Event(), listing._describe

    def slow_for_the_oldest(path, header):
        if header["id"] == "s0":
            may_go_on.wait(30)
        return describe(path, header)

    monkeypatch.setattr(listing, "_describe", slow_for_the_oldest)
    async with open_pit(folders) as pit:
        command = asyncio.create_task(pit.client.submit("/resume"))
        while not (isinstance(pit.app.screen, SessionPicker) and pit.app.screen.is_mounted):
            await asyncio.sleep(0.01)
        assert pit.app.screen.current.id == "s49"
        pit.app.screen.post_message(events.Key("end", None))
        pit.app.screen.post_message(events.Key("enter", None))
        may_go_on.set()
        await command
        assert pit.client.snapshot.session.id == "s0"
