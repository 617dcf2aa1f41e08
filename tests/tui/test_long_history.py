"""Of a long history only the end is read at first, and the rest when it is wanted."""

import asyncio
import random
from types import SimpleNamespace

import pytest

from pi_textual.tui import presenter, recent
from pi_textual.tui.gallery import Gallery, choose_image
from pi_textual.widgets.transcript.document import START
from pi_textual.widgets.transcript.search import Search
from tests.fakes.runtime import until
from tests.widgets.test_transcript import Host

TOOLS = SimpleNamespace(tool=lambda name: None, tool_kinds=lambda: {"read": "read"})


def said(*content, reason="stop"):
    return {"role": "assistant", "content": list(content), "stopReason": reason}


def words(text):
    return {"type": "text", "text": text}


def chat(turns):
    return [each for n in range(turns) for each in ({"role": "user", "content": f"ask {n}"}, said(words(f"told {n}")))]


def work(chance):
    for n in range(60):
        call = {"type": "toolCall", "id": str(n), "name": chance.choice(["read", "bash"]), "arguments": {}}
        result = {"role": "toolResult", "toolCallId": str(n), "content": [words("out")], "isError": n % 3 == 0}
        yield from chance.choice(
            [
                [{"role": "user", "content": f"ask {n}"}],
                [said(words(f"told {n}"), reason=chance.choice(["stop", "error", "length", "aborted"]))],
                [said(call, reason="toolUse")],
                [said(words(f"next {n}"), call, reason="toolUse"), result],
                [said({"type": "thinking", "thinking": "hmm"}, call, reason="toolUse"), result],
                *[[said(call, reason="toolUse"), result]] * 3,
            ]
        )


def show(view, messages):
    entries = [{"type": "message", "message": message} for message in messages]
    presenter.Presenter(view, Gallery(view, {}), TOOLS, lambda: 0).show_history([], entries, False)


async def test_it_reads_as_if_it_had_been_read_at_once(monkeypatch):
    app = Host([])
    async with app.run_test():
        for seed in range(60):
            messages, drawn = list(work(random.Random(seed))), []
            for count in (1000, 1 + seed):
                monkeypatch.setattr(recent, "_RECENT_ENTRIES", count)
                monkeypatch.setattr(recent, "_EARLIER_ENTRIES", 1 + seed % 30)
                show(app.view, messages)
                while app.view.document.read_earlier():
                    pass
                drawn.append([(row.text.plain, row.text.spans) for _, row in app.view.document.walk(START)])
            assert drawn[0] == drawn[1], seed


async def test_scrolling_goes_on_into_the_earlier_part():
    app = Host([])
    async with app.run_test(size=(40, 10)):
        show(app.view, chat(5000))
        assert app.shown[-2] == "told 4999" and len(app.view.document.items) == 200
        for turn in range(4997, 4800, -5):
            assert app.shown[0] == f"told {turn}"
            app.view.scroll_lines(-20)
        assert len(app.view.document.items) == 2200


async def test_jumping_to_prompts_reaches_the_earlier_part():
    app = Host([])
    async with app.run_test(size=(40, 10)):
        show(app.view, chat(500))
        for turn in range(497, 380, -1):
            app.view.scroll_prompts(-1)
            assert app.shown[1] == f"› ask {turn}"


@pytest.mark.parametrize("jump", [lambda view: view.scroll_to_top(), lambda view: view.scroll_prompts(-1)])
async def test_a_jump_to_the_start_gives_the_app_turns_and_another_move_calls_it_off(monkeypatch, jump):
    monkeypatch.setattr(recent, "_EARLIER_ENTRIES", 100)
    app = Host([])
    async with app.run_test(size=(40, 10)):
        show(app.view, [*chat(1), *(said(words(f"step {n}")) for n in range(1000))])
        jump(app.view)
        app.view.scroll_lines(-2)
        await asyncio.sleep(0.05)
        assert len(app.view.document.items) == 300 and "step 997" in app.shown
        jump(app.view)
        await until(lambda: app.shown[0] == "› ask 0")


async def test_a_tall_screen_is_filled_from_the_earlier_part():
    app = Host([])
    async with app.run_test(size=(40, 450)):
        show(app.view, chat(500))
        assert app.shown[0] == "told 387"


async def test_a_search_finds_the_earlier_part_and_the_view_stays():
    app = Host([])
    async with app.run_test(size=(40, 10)):
        show(app.view, chat(500))
        app.view.scroll_lines(-30)
        before, search = app.shown, Search(app.view.document)
        await search.find("ask")
        app.view.redraw()
        assert search.total == 500 and app.shown == before


async def test_an_image_in_the_earlier_part_can_be_opened():
    image = {"type": "image", "data": "", "mimeType": "image/png", "name": "old.png"}
    app, chosen = Host([]), []
    async with app.run_test(message_hook=lambda each: chosen.append(getattr(each, "picture", None))) as pilot:
        show(app.view, [{"role": "user", "content": [image]}, *chat(500)])
        await choose_image(SimpleNamespace(transcript=app.view), "")
        await pilot.pause()
    assert next(filter(None, chosen)).label.startswith("old.png")
