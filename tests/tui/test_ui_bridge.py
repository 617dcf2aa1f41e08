import asyncio
import contextvars
import json
from functools import partial
from importlib.resources import files

import pytest
from rich.text import Text
from textual import events
from textual.containers import VerticalGroup
from textual.screen import ModalScreen
from textual.widgets import Input, Static

from pi_textual.base.errors import PitError
from pi_textual.widgets.lines import Lines
from pi_textual.widgets.palette import palette_of
from tests.fakes import tui

open_pit = partial(tui.open_pit, bare=True)


class Box(Lines, can_focus=True):
    def compose_lines(self, width):
        return [Text("box".ljust(width, "#"))] * 3


class FailsToDraw(Static):
    def render(self):
        raise ValueError("broken")


class FailsToMount(Static):
    def on_mount(self):
        raise ValueError("broken")


def outside_the_app(coroutine):
    return asyncio.create_task(coroutine, context=contextvars.Context())


def numbered(name, count):
    return lambda width: [f"{name} {n}" for n in range(count)]


async def test_panels_fold_so_that_the_transcript_keeps_half_the_rows(folders):
    def setup(pi):
        pi.register_panel("first", lines=numbered("first", 10))
        pi.register_panel("empty", lines=numbered("empty", 0))
        pi.register_panel("second", lines=numbered("second", 5))
        pi.register_panel("under", slot="below_editor", lines=numbered("under", 2))

    async with open_pit(folders, setups=[setup]) as pit:
        await pit.until(lambda: pit.app.chat.transcript.size.height == 12)
        assert [line.strip() for line in pit.lines[12:-1] if line[1:2].isalpha()] == [
            *("first 0", "first 1", "first 2 · +7 more"),
            *("second 0", "second 1", "second 2 · +2 more", "under 0", "under 1"),
        ]
        await pit.pilot.resize_terminal(80, 50)
        await pit.until(lambda: all(text in pit.screen for text in ("first 9", "second 4", "under 1")))


async def test_the_overlay_covers_the_corner_takes_no_focus_and_passes_on_the_wheel(folders):
    def setup(pi):
        pi.register_panel("box", slot="top_right", widget=lambda: defined_later())
        defined_later = Box

    async with open_pit(folders, "\n\n".join(map(str, range(40))), setups=[setup], size=(120, 24)) as pit:
        await pit.ask("go")
        assert [line.find("box") for line in pit.lines[:4]] == [81, 81, 81, -1]
        await pit.click("box")
        assert pit.app.chat.composer.has_focus_within
        pit.app.post_message(events.MouseScrollUp(None, 100, 1, 0, 0, 0, False, False, False))
        await pit.see("more below")
        pit.ui.focus_panel("box")
        assert isinstance(pit.app.focused, Box)
        await pit.press("ctrl+o")
        assert pit.ui.tools_expanded


@pytest.mark.parametrize("make", [FailsToDraw, FailsToMount, lambda: VerticalGroup(FailsToDraw()), lambda: 1 / 0])
async def test_a_broken_panel_widget_gives_way_to_its_lines(folders, make):
    def setup(pi):
        pi.register_panel("shaky", lines=numbered("plain", 1), widget=make)

    async with open_pit(folders, setups=[setup]) as pit:
        await pit.see("plain 0")
        assert (await pit.see("failed in panel shaky")).count("failed in") == 1
        await pit.ask("still there?")


@pytest.mark.parametrize("part", [FailsToDraw, FailsToMount])
async def test_a_broken_custom_screen_closes(folders, part):
    class Custom(ModalScreen):
        def compose(self):
            yield part()

    async with open_pit(folders) as pit:
        assert await outside_the_app(pit.ui.custom(Custom)) is None
        await pit.see("failed in a custom screen")
        await pit.ask("still there?")


async def test_dialogs_from_any_task_take_turns(folders):
    async with open_pit(folders) as pit:
        first = outside_the_app(pit.ui.confirm("Go on?", "**Really**", markdown=True))
        dropped = outside_the_app(pit.ui.input("Never mind"))
        last = outside_the_app(pit.ui.pick("Which?", ["same", "same"], 1))
        assert "Never mind" not in await pit.see(" Really")
        await pit.press("enter")
        await pit.see("Never mind")
        dropped.cancel()
        await pit.see("Which?")
        await pit.press("enter")
        assert (await first, await last) == (True, 1)


async def test_the_banner_names_what_was_loaded_unless_told_to_be_quiet(folders):
    (folders.cwd / "AGENTS.md").write_text("Be brief.")
    async with open_pit(folders) as pit:
        assert "/ commands" in await pit.see("AGENTS.md")
    async with open_pit(folders, settings={"quietStartup": "header"}) as pit:
        assert "AGENTS.md" not in await pit.see("/ commands")
    async with open_pit(folders, settings={"quietStartup": True}) as pit:
        assert "/ commands" not in pit.screen
    async with open_pit(folders, verbose=True) as pit:
        await pit.see("AGENTS.md")


async def test_with_no_model_it_says_what_to_do_and_keeps_the_prompt(folders):
    async with open_pit(folders, model="anthropic/claude-sonnet-4-5", arguments=["my words"]) as pit:
        assert "/login" in await pit.see("ANTHROPIC_API_KEY")
        assert pit.ui.editor_text == "my words"


async def test_themes_come_from_files_and_switch_live(folders):
    theme = json.loads(files("pi_textual.themes").joinpath("dark.json").read_text())
    theme["name"], theme["colors"]["accent"] = "my own", "#123456"
    (folders.agent_dir / "themes").mkdir()
    (folders.agent_dir / "themes/mine.json").write_text(json.dumps(theme))
    async with open_pit(folders, settings={"theme": "my own"}) as pit:
        chat = pit.app.chat
        assert chat.get_style_at(1, 0).color.name == "#123456"
        chat.themes.use("light")
        await pit.pilot.pause()
        assert chat.get_style_at(1, 0).color.name == palette_of(chat).colors["accent"] != "#123456"
        assert sum(chat.get_style_at(40, 10).bgcolor.get_truecolor()) > 600
        with pytest.raises(PitError, match="dark, light, terminal, my own"):
            chat.themes.use("nope")


async def test_a_copy_that_no_tool_took_is_not_called_a_success(folders, monkeypatch):
    async with open_pit(folders, "some words", size=(120, 24)) as pit:
        await pit.ask("go")
        monkeypatch.setenv("PATH", str(folders.home))
        await pit.pilot.double_click(offset=(2, pit.row("some words")))
        await pit.see("No clipboard tool")
        assert pit.app.clipboard == "some"


async def test_a_dialog_leaves_the_end_of_the_transcript_in_view(folders):
    async with open_pit(folders, "\n\n".join(f"line {n}" for n in range(40))) as pit:
        await pit.ask("go")
        before = pit.lines
        asked = outside_the_app(pit.ui.select("Which?", list("abcdef")))
        await pit.until(lambda: "Which?" in pit.screen and "line 39" in pit.screen)
        await pit.press("escape")
        assert await asked is None
        await pit.until(lambda: pit.lines == before)


async def test_a_dialog_leaves_the_end_of_the_transcript_and_the_footer_in_view(folders):
    async with open_pit(folders, "\n\n".join(f"step {n}" for n in range(40))) as pit:
        await pit.ask("go")
        footer = pit.lines[-1]
        asking = outside_the_app(pit.ui.confirm("Go on?", "a\nb\nc\nd"))
        await pit.until(lambda: "Go on?" in pit.screen and "step 39" in pit.screen)
        assert pit.lines[-1] == footer

        await pit.press("pageup")
        assert "step 39" not in await pit.see("step 30")
        await pit.type("\x1b[<65;5;2M" * 8)
        await pit.see("step 39")
        await pit.press("enter")
        assert await asking


async def test_a_short_dialog_hides_all_of_a_tall_draft(folders):
    async with open_pit(folders) as pit:
        pit.ui.editor_text = "draft\n" * 5
        await pit.see("draft")
        asking = outside_the_app(pit.ui.input("Name?"))
        await pit.until(lambda: "Name?" in pit.screen and "draft" not in pit.screen)
        await pit.press("escape")
        assert await asking is None


async def test_the_footer_names_the_folder_once(folders):
    async with open_pit(folders, size=(200, 10)) as pit:
        pit.ui.set_status("git", f"acme/{folders.cwd.name} · main", folder=folders.cwd.name)
        await pit.see("main")
        assert pit.lines[-1].startswith(f" acme/{folders.cwd.name} · main  ")
        pit.ui.set_status("git", "acme/other · main")
        await pit.see(f"{folders.cwd.name} · acme/other")


async def test_a_custom_screen_with_no_way_out_can_be_left(folders):
    class Trap(ModalScreen):
        def compose(self):
            yield Input("stuck")

    async with open_pit(folders) as pit:
        showing = outside_the_app(pit.ui.custom(Trap))
        await pit.see("stuck")
        await pit.press("ctrl+c")
        await pit.until(showing.done)
        assert showing.result() is None and "stuck" not in pit.screen


async def test_a_tall_draft_says_how_much_is_out_of_view(folders):
    async with open_pit(folders) as pit:
        pit.ui.editor_text = "\n".join("abcdefghij")
        await pit.see("↑ 3 more ──")
        await pit.press(*["up"] * 8)
        await pit.see("↑ 1 more  ↓ 2 more ──")
        pit.ui.editor_text = ""
        await pit.until(lambda: "more" not in pit.screen)


async def test_the_refusal_of_a_command_is_shown_even_when_scrolled_up(folders):
    async with open_pit(folders, "line\n\n" * 40) as pit:
        await pit.ask("go")
        await pit.press("pageup")
        await pit.submit("/nosuch")
        await pit.see("no command /nosuch")


async def test_a_plain_panel_lines_up_with_the_rest(folders):
    def setup(pi):
        pi.register_panel("bare", lines=lambda width: ["bare"])
        pi.register_panel("own", lines=lambda width: [" own"])
        pi.register_panel("full", lines=lambda width: ["=" * width])

    async with open_pit(folders, setups=[setup]) as pit:
        await pit.see("bare")
        assert pit.lines[pit.row("bare") :][:3] == [" bare", " own", "=" * 80]


async def test_a_very_low_screen_shows_the_choice_rather_than_the_hints(folders):
    async with open_pit(folders, size=(20, 3)) as pit:
        asking = outside_the_app(pit.ui.select("Which?", ["apple", "pear"]))
        await pit.see("› apple")
        await pit.press("down", "enter")
        assert await asking == "pear"


async def test_a_dialog_never_hides_just_a_part_of_the_panels(folders):
    async with open_pit(folders, setups=[lambda pi: pi.register_panel("p", lines=numbered("row", 5))]) as pit:
        await pit.see("row 4")
        asking = outside_the_app(pit.ui.select("Which?", ["apple", "pear", "plum"]))
        await pit.until(lambda: "Which?" in pit.screen and "row" not in pit.screen)
        await pit.press("escape")
        assert await asking is None
        await pit.see("row 0")
