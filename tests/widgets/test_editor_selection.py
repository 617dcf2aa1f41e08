from contextlib import asynccontextmanager

import pytest
from textual.app import App

from pi_textual.tui.internals.key_parser import KeyParser
from pi_textual.widgets.editor import Editor


class EditorApp(App, inherit_bindings=False):
    def compose(self):
        self.editor, self.copied = Editor(), []
        yield self.editor

    def on_editor_copied(self, message):
        self.copied.append(message.text)

    @property
    def selected(self):
        return self.editor.buffer.selected

    async def send(self, data):
        for message in KeyParser().feed(data.encode()):
            self.post_message(message)
            await self.pilot.pause()


@asynccontextmanager
async def editing(text, cursor=None, size=(40, 24)):
    app = EditorApp()
    async with app.run_test(size=size) as app.pilot:
        app.editor.text = text
        app.editor.buffer.move_to(len(text) if cursor is None else cursor)
        await app.pilot.pause()
        yield app


def mouse(code, column, row=0, final="M"):
    return f"\x1b[<{code};{column + 2};{row + 1}{final}"


def click(column, row=0):
    return mouse(0, column, row) + mouse(0, column, row, "m")


async def test_shift_selects_with_every_movement_key():
    wanted = {
        "shift+left": "w",
        "shift+right": "o",
        "ctrl+shift+left": "tw",
        "alt+shift+right": "o",
        "alt+shift+b": "tw",
        "shift+home": "and tw",
        "ctrl+shift+e": "o more",
        "shift+end": "o more",
        "shift+up": "ne\nand tw",
        "shift+down": "o more\nthe la",
        "shift+pageup": "ne\nand tw",
        "ctrl+shift+pagedown": "o more\nthe la",
        "ctrl+shift+home": "one line\nand tw",
        "ctrl+shift+end": "o more\nthe last",
    }
    async with editing("one line\nand two more\nthe last") as app:
        for key, selected in wanted.items():
            app.editor.buffer.move_to(15)
            await app.pilot.press(key)
            assert app.selected == selected, key


async def test_a_selection_turns_round_its_start_and_never_recalls_a_prompt():
    async with editing("abcd", 2) as app:
        app.editor.history = ["older"]
        await app.pilot.press("shift+up", "shift+up")
        assert app.selected == "ab"
        await app.pilot.press("shift+end")
        assert app.selected == "cd"
        await app.pilot.press("up", "!")
        assert app.editor.text == "ab!cd"


@pytest.mark.parametrize(
    "keys, text",
    [
        ("x y", "a xy"),
        ("backspace", "a "),
        ("delete", "a "),
        ("ctrl+j", "a \n"),
        ("ctrl+u home ctrl+y", "世👩‍💻a "),
        ("left !", "a !世👩‍💻"),
        ("right !", "a 世👩‍💻!"),
        ("x y ctrl+- z", "a z"),
    ],
)
async def test_a_key_acts_on_the_selection(keys, text):
    async with editing("a 世👩‍💻") as app:
        await app.pilot.press("shift+left", "shift+left", *keys.split())
        assert app.editor.text == text


async def test_a_chip_is_copied_and_cut_as_its_text_and_a_paste_replaces_the_selection():
    async with editing("see ") as app:
        app.editor.paste("row\n" * 20)
        await app.pilot.press("shift+left", "ctrl+c", "ctrl+x")
        assert (app.copied, app.editor.text) == (["row\n" * 20] * 2, "see ")
        await app.pilot.press("ctrl+y", "home", "ctrl+shift+right")
        app.editor.paste("read")
        assert app.editor.text == "read " + "row\n" * 20


async def test_dragging_selects_across_wide_characters_rows_and_edges():
    async with editing("a世界b\n\nlast") as app:
        await app.send(mouse(0, 3) + mouse(32, 2, 2))
        assert app.selected == "界b\n\nla"
        assert [[line.plain[each.start : each.end] for each in line.spans] for line in app.editor.lines_at(38)] == [
            ["界", "b", " "],
            [" "],
            ["l", "a"],
        ]
        await app.send(mouse(32, 0, 9))
        assert app.selected == "界b\n\nlast"
        await app.send(mouse(32, 1) + mouse(0, 1, 0, "m") + mouse(35, 9, 2))
        assert app.selected == "世"
        await app.send(mouse(4, 2, 2) + mouse(4, 2, 2, "m"))
        assert (app.selected, app.copied) == ("界b\n\nla", [])


async def test_two_clicks_take_a_path_and_three_a_line(monkeypatch):
    monkeypatch.setattr("pi_textual.widgets.dragging._CHAINED_CLICK_SECONDS", 60)
    async with editing("open src/cafe\u0301.py, then go\nnext") as app:
        await app.send(click(7) * 2)
        assert app.selected == "src/cafe\u0301.py"
        await app.send(click(7))
        assert app.selected == "open src/cafe\u0301.py, then go\n"
        await app.send(click(19) + mouse(0, 19) + mouse(32, 2) + mouse(0, 2, 0, "m"))
        assert app.selected == "open src/cafe\u0301.py, then"
