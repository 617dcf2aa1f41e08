"""Keys of the draft that share their meaning with the app's."""

import asyncio
import json

import pyperclip
import pytest

from pi_textual.tui import clipboard
from tests.fakes.model_server import Answer
from tests.fakes.tui import open_pit


@pytest.fixture(autouse=True)
def no_system_clipboard(monkeypatch):
    def refuse():
        raise pyperclip.PyperclipException

    monkeypatch.setattr(clipboard, "_COPIERS", ())
    monkeypatch.setattr(clipboard, "_save_image", lambda: None)
    monkeypatch.setattr(pyperclip, "paste", refuse)


def bind(folders, keys):
    (folders.agent_dir / "keybindings.json").write_text(json.dumps(keys))


async def test_copy_and_cut_take_their_keys_only_while_there_is_a_selection(folders):
    bind(folders, {"clear": "ctrl+c"})
    async with open_pit(folders, "The answer.") as pit:
        await pit.ask("go")
        await pit.type("one two")
        await pit.press("ctrl+shift+left", "ctrl+c")
        await pit.until(lambda: pit.app.clipboard == "two")
        await pit.press("shift+left", "ctrl+x", "home")
        await pit.until(lambda: pit.app.clipboard == " two")
        await pit.press("ctrl+v")
        await pit.until(lambda: pit.ui.editor_text == " twoone")
        await pit.press("ctrl+x")
        await pit.until(lambda: pit.app.clipboard == "The answer.")
        await pit.press("shift+end", "escape", "ctrl+c")
        assert pit.ui.editor_text == ""


async def test_copying_in_a_dialog_does_not_close_it_and_a_backslash_breaks_its_line(folders):
    async with open_pit(folders) as pit:
        asked = asyncio.create_task(pit.ui.editor("Say more", "mine"))
        await pit.see("Say more")
        await pit.press("shift+home", "ctrl+c", "end")
        await pit.type("\\\rtoo\r")
        assert (await asked, pit.app.clipboard) == ("mine\ntoo", "mine")


async def test_a_backslash_before_the_cursor_turns_enter_into_a_new_line(folders):
    async with open_pit(folders) as pit:
        await pit.ask("one\\three\x1b[1;5D\rtwo \x05 C:\\ ")
        assert pit.server.last.texts("user") == ["one\ntwo three C:\\"]


async def test_with_enter_bound_to_a_new_line_a_backslash_makes_it_send(folders):
    bind(folders, {"newLine": "enter", "submit": ["shift+enter"]})
    async with open_pit(folders) as pit:
        await pit.ask("one\rtwo\\")
        assert pit.server.last.texts("user") == ["one\ntwo"]


async def test_tab_as_the_follow_up_key_queues_and_still_completes_from_the_menu(folders):
    bind(folders, {"followUp": "tab"})
    (folders.cwd / "basket.py").touch()
    async with open_pit(folders, Answer("Slow.", hold_after=1)) as pit:
        await pit.submit("go")
        await pit.until(lambda: pit.server.requests)
        await pit.type("read @bask")
        await pit.see("basket.py")
        await pit.press("tab")
        assert pit.ui.editor_text == "read @basket.py "
        await pit.press("tab")
        await pit.until(lambda: pit.client.snapshot.queued.follow_up == ["read @basket.py"])


@pytest.mark.parametrize("action, sign", [("app.model.select", "fake"), ("tui.altScreen.search", "text to find")])
async def test_tab_can_be_the_key_of_any_action(folders, action, sign):
    bind(folders, {action: "tab"})
    async with open_pit(folders) as pit:
        await pit.type("some words\t")
        await pit.until(lambda: pit.app.has_dialog)
        await pit.see(sign)


async def test_tab_bound_to_follow_up_completes_a_command_without_running_it(folders):
    bind(folders, {"followUp": "tab"})
    async with open_pit(folders) as pit:
        await pit.type("/ne")
        await pit.see("/new")
        await pit.press("tab")
        assert pit.ui.editor_text.strip() == "/new"


async def test_one_escape_stops_the_run_and_lets_go_of_the_selection(folders):
    async with open_pit(folders, Answer("Slow.", hold_after=1)) as pit:
        await pit.submit("go")
        await pit.until(lambda: pit.server.requests)
        await pit.type("abc")
        await pit.press("shift+left", "escape")
        await pit.idle()
        await pit.type("x")
        assert pit.ui.editor_text == "abxc"


async def test_too_much_on_the_clipboard_leaves_the_draft(folders, monkeypatch):
    monkeypatch.setattr(pyperclip, "paste", lambda: "x" * (17 << 20))
    async with open_pit(folders) as pit:
        await pit.type("draft")
        await pit.press("ctrl+v")
        await pit.see("The paste is over the limit of 16 MB")
        assert pit.ui.editor_text == "draft"


async def test_a_prompt_over_the_limit_stays_in_the_editor(folders, monkeypatch):
    monkeypatch.setattr("pi_textual.base.limits.PROMPT_BYTES", 1024)
    monkeypatch.setattr(pyperclip, "paste", lambda: "x" * 2000)
    async with open_pit(folders) as pit:
        await pit.press("ctrl+v")
        await pit.see("pasted 2,000 characters")
        await pit.press("enter")
        await pit.see("The prompt is over the limit of 1 KB")
        assert pit.ui.editor_text == "x" * 2000
