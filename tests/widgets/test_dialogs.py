import asyncio

import pytest
from rich.text import Text
from textual import events
from textual.app import App

from pi_textual.base.errors import PitError
from pi_textual.widgets import sheet
from pi_textual.widgets.dialogs import ConfirmDialog, EditorDialog, InputDialog, Pager
from pi_textual.widgets.editor import Editor
from pi_textual.widgets.lines import Lines
from pi_textual.widgets.picker import Picker, PickerKey


class DialogApp(App):
    def compose(self):
        self.editor = Editor()
        yield self.editor

    async def open(self, pilot, dialog):
        answer = asyncio.create_task(sheet.ask(self, dialog))
        await asyncio.sleep(0)
        await pilot.pause()
        return answer

    @property
    def shown(self):
        return "\n".join(part.render_line(y).text for part in self.screen.query(Lines) for y in range(part.size.height))


@pytest.mark.parametrize(
    ("dialog", "keys", "expected"),
    [
        (lambda: ConfirmDialog("Run it?"), "enter", True),
        (lambda: ConfirmDialog("Run it?"), "n enter", False),
        (lambda: ConfirmDialog("Run it?", default=False), "down enter", True),
        (lambda: ConfirmDialog("Run it?"), "escape", None),
        (lambda: Picker("Which?", ["red", "green", "blue"]), "up enter", "blue"),
        (lambda: Picker("Which?", ["red", "green", "blue"]), "g n enter", "green"),
        (lambda: Picker("Which?", ["red"]), "z enter ctrl+u enter", "red"),
        (lambda: Picker("Which?", []), "down pagedown enter ctrl+c", None),
        (lambda: InputDialog("Name", value="ab"), "left X enter", "aXb"),
        (lambda: EditorDialog("Note", "a"), "ctrl+j b enter", "a\nb"),
    ],
)
async def test_answers(dialog, keys, expected):
    app = DialogApp()
    async with app.run_test() as pilot:
        answer = await app.open(pilot, dialog())
        await pilot.press(*keys.split())
        assert await answer == expected


async def test_a_click_picks_yes_or_no_and_a_double_click_answers():
    app = DialogApp()
    async with app.run_test() as pilot:
        answer = await app.open(pilot, ConfirmDialog("Run it?", "two\nlines"))
        body = app.screen.query(Lines).first()
        await pilot.click(body, (3, 4))
        await pilot.click(body, (3, 1))
        await pilot.press("enter")
        assert await answer is False
        answer = await app.open(pilot, ConfirmDialog("Run it?", default=False))
        await pilot.double_click(app.screen.query(Lines).first(), (3, 1))
        assert await answer is True


async def test_a_dialog_that_interrupts_typing_takes_no_key_for_consent(monkeypatch):
    monkeypatch.setattr(sheet, "TYPING_PAUSE", 60)
    app = DialogApp()
    async with app.run_test() as pilot:
        await pilot.press("s", "a")
        answer = await app.open(pilot, ConfirmDialog("Delete everything?"))
        await pilot.press("y", "enter")
        assert app.editor.text == "say" and not answer.done()
        await pilot.press("escape")
        assert not await answer


async def test_typing_that_starts_over_a_question_goes_to_the_draft_and_leaves_no_highlighted(monkeypatch):
    monkeypatch.setattr(sheet, "TYPING_PAUSE", 0)
    app = DialogApp()
    async with app.run_test() as pilot:
        answer = await app.open(pilot, ConfirmDialog("Delete everything?"))
        await pilot.press("y", "o", "u", "enter")
        assert (await answer, app.editor.text) == (False, "you")
        answer = await app.open(pilot, ConfirmDialog("And with a draft waiting?"))
        await pilot.press("enter")
        assert await answer is False


@pytest.mark.parametrize("dialog", [ConfirmDialog, lambda title, text: Pager(title, [Text(text)])])
async def test_long_text_is_literal_and_scrolls(dialog):
    app = DialogApp()
    async with app.run_test() as pilot:
        await app.open(pilot, dialog("see [/tmp/x]", "q [b +\x1b[2J\n" + "line\n" * 25 + "the-end"))
        assert "see [/tmp/x]" in app.shown and "q [b + " in app.shown and "the-end" not in app.shown
        await pilot.press("pagedown", "pagedown")
        assert "the-end" in app.shown


async def test_a_masked_input_never_shows_its_text():
    app = DialogApp()
    async with app.run_test() as pilot:
        answer = await app.open(pilot, InputDialog("Key", masked=True))
        app.post_message(events.Paste("sk-secret\n"))
        await pilot.pause()
        assert "•" * 9 in app.shown and "secret" not in app.shown
        await pilot.press("enter")
        assert await answer == "sk-secret"


async def test_a_picker_draws_only_the_rows_in_view():
    drawn, highlighted = set(), []

    def row(item, width):
        drawn.add(item)
        return Text(f"日本語のセッション名です {item}")

    app = DialogApp()
    async with app.run_test(size=(20, 24)) as pilot:
        answer = await app.open(pilot, Picker("Many", range(100_000), row=row, on_highlight=highlighted.append))
        assert " › 日本語のセッシ…" in app.shown
        await pilot.press("end", "up", "enter")
        assert await answer == 99_998
    assert highlighted == [99_999, 99_998] and len(drawn) < 50


async def test_a_failing_extra_key_says_why_and_keeps_the_picker_open():
    async def refuse(item):
        raise PitError(f"{item} is in use.")

    app = DialogApp()
    async with app.run_test() as pilot:
        await app.open(pilot, Picker("Files", ["a"], keys=[PickerKey("ctrl+d", "delete", refuse, on_item=True)]))
        await pilot.press("ctrl+d")
        assert "a is in use." in app.shown and "ctrl+d delete" in app.shown


async def test_a_cancelled_question_leaves_the_screen_even_from_under_another():
    app = DialogApp()
    async with app.run_test() as pilot:
        lower = await app.open(pilot, ConfirmDialog("Lower"))
        await app.open(pilot, ConfirmDialog("Upper"))
        lower.cancel()
        await pilot.press("escape")
        await pilot.pause()
        assert len(app.screen_stack) == 1


async def test_a_row_can_be_clicked_under_a_question_that_is_too_long_to_show():
    app = DialogApp()
    async with app.run_test() as pilot:
        answer = await app.open(pilot, Picker("Allow this?\n" * 40, ["Allow", "Block"]))
        assert "… 25 more lines" in app.shown
        await pilot.double_click(offset=(5, 21))
        assert await answer == "Block"
