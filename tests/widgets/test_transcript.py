import pytest
from hypothesis import given
from hypothesis import strategies as st
from rich.text import Text
from textual import events
from textual.app import App

from pi_textual.resources.themes import builtin_theme
from pi_textual.tui.keymap import ACTIONS
from pi_textual.tui.theme import palette_theme
from pi_textual.widgets.bindings import Bindings, use_bindings
from pi_textual.widgets.transcript.items import MarkdownItem, NoticeItem, PromptItem, SummaryItem, ThinkingItem
from pi_textual.widgets.transcript.pictures import Picture
from pi_textual.widgets.transcript.search_bar import SearchBar
from pi_textual.widgets.transcript.view import Transcript
from pi_textual.widgets.wrapping import unwrap, wrap


class Host(App):
    def __init__(self, items):
        super().__init__()
        self.view, self.copied = Transcript(), []
        self.view.document.replace(items)
        self.register_theme(theme := palette_theme(builtin_theme("dark")))
        self.theme = theme.name
        use_bindings(self, Bindings(ACTIONS.values()))

    def compose(self):
        yield self.view

    def on_transcript_selected(self, message):
        self.copied.append(message.text)

    @property
    def strips(self):
        return self.view.render_lines(self.view.size.region)

    @property
    def shown(self):
        return [strip.text.strip() for strip in self.strips]


def turns(count):
    return [item for n in range(count) for item in (PromptItem(f"ask {n}"), MarkdownItem(f"**answer** {n} " * 12))]


def rows(item, expanded=False):
    return [row.text.plain for part in item.parts(expanded) for row in part.rows(60)]


async def drag(pilot, start, end):
    await pilot.mouse_down(offset=start)
    await pilot.hover(offset=end)
    await pilot.mouse_up(offset=end)
    await pilot.pause()


@given(st.text("ab  \n日é👨‍👩‍👧", max_size=120), st.integers(6, 30), st.booleans())
def test_wrapping_loses_nothing_and_fits(text, width, hang):
    wrapped = wrap(Text(text), width, Text("> "), hang=hang)
    assert unwrap(wrapped) == f"\n{text}"
    assert all(row.text.cell_len <= width for row in wrapped)


async def test_only_items_in_view_are_laid_out(monkeypatch):
    laid_out, lay_out = set(), MarkdownItem.parts
    monkeypatch.setattr(MarkdownItem, "parts", lambda self, *args: laid_out.add(self) or lay_out(self, *args))
    app = Host(turns(5000))
    async with app.run_test(size=(60, 12)) as pilot:
        assert app.shown[-2].endswith("answer 4999")
        await pilot.resize_terminal(40, 12)
        app.view.scroll_to_top()
        assert app.shown[0] == "› ask 0"
    assert len(laid_out) < 10


async def test_the_view_holds_still_until_it_is_back_at_the_bottom():
    app = Host([*turns(20), answer := MarkdownItem("```\n" + "".join(f"{n} {'x' * 45}\n" for n in range(60)))])
    async with app.run_test(size=(60, 12)) as pilot:
        app.view.scroll_lines(-30)
        before = app.shown
        assert before[-1] == "↓ more below · ctrl+end to follow"
        answer.append("more\n" * 20)
        answer.revision += 1
        app.view.append(NoticeItem("news"))
        assert app.shown == [*before[:-1], "↓ new output below · ctrl+end to follow"]
        await pilot.resize_terminal(30, 12)
        assert app.shown[0].split()[0] == before[0].split()[0]
        app.view.scroll_pages(50)
        app.view.append(NoticeItem("latest"))
        assert app.shown[-2:] == ["· latest", ""]


async def test_jumping_between_prompts():
    app = Host(turns(9))
    async with app.run_test(size=(60, 8)):
        app.view.scroll_to_top()
        seen = []
        for step in (1, 1, -1, -1):
            app.view.scroll_prompts(step)
            seen.append(next(filter(None, app.shown)))
        assert seen == ["› ask 1", "› ask 2", "› ask 1", "› ask 0"]


async def test_a_wrapped_command_is_copied_as_one_unpadded_line():
    command = "run " + "--flag=日本語 " * 8 + "x" * 100
    app = Host([MarkdownItem(f"```\n{command}\n    indented\n```")])
    async with app.run_test(size=(50, 12)) as pilot:
        await drag(pilot, (0, 0), (49, 10))
        assert app.copied == [f"{command}\n    indented"]


async def test_dragging_backwards_selects_by_cell_and_a_double_click_selects_a_word():
    app = Host([MarkdownItem("日本語 see src/app.py, then")])
    async with app.run_test(size=(50, 4)) as pilot:
        await drag(pilot, (10, 0), (3, 0))
        assert [each.text for each in app.strips[0] if each.style.reverse] == ["本語 see"]
        await pilot.double_click(offset=(15, 0))
        await pilot.pause()
        assert app.copied == ["本語 see", "src/app.py"]


async def test_a_click_expands_one_item_and_the_switch_all_of_its_kind():
    app = Host([SummaryItem("first", "one"), SummaryItem("second", "two"), ThinkingItem("deep thought")])
    async with app.run_test(size=(40, 12)) as pilot:
        await pilot.click(offset=(3, 0))
        assert list(filter(None, app.shown)) == ["▾ first", "one", "▸ second", "deep thought"]
        app.view.toggle("tools")
        app.view.toggle("thinking")
        assert list(filter(None, app.shown)) == ["▾ first", "one", "▾ second", "two", "▸ Thinking · 2 words"]


async def test_a_double_click_selects_without_expanding():
    app = Host([SummaryItem("see a/b.py", "hidden")])
    async with app.run_test(size=(40, 6)) as pilot:
        await pilot.double_click(offset=(8, 0))
        await pilot.pause()
        assert app.copied == ["a/b.py"]
        assert "hidden" not in app.shown


async def test_the_wheel_scrolls():
    app = Host(turns(9))
    async with app.run_test(size=(60, 8)) as pilot:
        before = app.shown
        app.post_message(events.MouseScrollUp(None, 5, 2, 0, 0, 0, False, False, False))
        await pilot.pause()
        assert app.shown[3:7] == before[:4]


async def test_search_finds_what_was_never_drawn_and_what_is_folded():
    app = Host([SummaryItem("summary", "a hidden Needle here"), *turns(300), MarkdownItem("last **needle** here")])
    async with app.run_test(size=(40, 14)) as pilot:
        await app.push_screen(SearchBar(app.view, "needle her"))
        await pilot.press("e")
        assert (app.view.search.current, app.view.search.total) == (1, 2)
        assert "last needle here" in app.shown
        await pilot.press("up")
        assert app.shown[:2] == ["▾ summary", "a hidden Needle here"]
        assert [each.text for each in app.strips[1] if each.style.reverse] == ["Needle here"]
        await pilot.press("escape")
        assert app.view.search is None
        assert app.shown[0] == "▾ summary"


def test_a_long_paste_is_a_chip_between_its_ends():
    prompt = PromptItem("\n".join(["why?", *(f"log {n}" for n in range(500)), "fix it"]))
    assert rows(prompt) == ["› why?", "  log 0", "  [498 more lines]", "  log 499", "  fix it"]
    assert len(rows(prompt, expanded=True)) == 502


def test_a_skill_and_an_image_are_chips():
    picture = Picture("a.png · 2 KB", "", lambda picture: None)
    prompt = PromptItem('<skill name="pdf" location="/s">\nsteps\n</skill>\n\nread it', [picture])
    assert rows(prompt) == ["› [skill pdf]", "  read it", "  [image a.png · 2 KB] click or /image to open"]
    assert "  steps" in rows(prompt, expanded=True)


async def test_a_picture_fits_any_width_and_is_not_copied():
    picture = Picture("a.png", "", lambda picture: None)
    picture.pixels = [[(255, 0, 0)] * 48] * 19
    assert all(row.text.cell_len <= 12 for row in PromptItem("", [picture]).parts(False)[0].rows(12))
    app = Host([PromptItem("see", [picture]), NoticeItem("after")])
    async with app.run_test(size=(60, 20)) as pilot:
        assert app.shown.count("▀" * 48) == 10
        await drag(pilot, (0, 0), (59, 18))
        assert app.copied == ["see\n[image a.png] click or /image to open\n\nafter"]


@pytest.mark.parametrize("kind", [PromptItem, MarkdownItem, NoticeItem])
def test_markup_and_control_codes_stay_harmless(kind):
    assert rows(kind("see [/tmp/x] q [b +\x1b[2J\x1b]2;title\x07\x00!"))[0].endswith("see [/tmp/x] q [b +!")


async def test_copied_code_keeps_its_tabs():
    recipe = "all:\n\t\tcc\t-o  a\n    done"
    app = Host([MarkdownItem(f"```make\n{recipe}\n```")])
    async with app.run_test(size=(50, 8)) as pilot:
        await drag(pilot, (0, 1), (40, 3))
        assert app.shown[2] == "cc  -o  a"
        assert app.copied == [recipe]


def test_a_table_in_a_notice_wraps_under_its_last_column():
    assert rows(NoticeItem(f"Id    7\nFile  {'x' * 60}")) == ["· Id    7", f"  File  {'x' * 52}", f"        {'x' * 8}"]
