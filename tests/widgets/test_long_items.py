"""An item of any length costs what is in view, and reads as if it had been laid out whole."""

import asyncio
import random
from itertools import islice

import pytest
from rich.text import Text

from pi_textual.resources.themes import builtin_theme
from pi_textual.tui.theme import palette_theme
from pi_textual.widgets import wrapping
from pi_textual.widgets.markdown import Markdown, layout, nesting, sections
from pi_textual.widgets.parts import LONGEST_PIECE
from pi_textual.widgets.transcript import search as searching
from pi_textual.widgets.transcript.activity import ActivityItem
from pi_textual.widgets.transcript.document import START, Document
from pi_textual.widgets.transcript.items import FoldedNoticeItem, MarkdownItem, NoticeItem, PromptItem, ThinkingItem
from pi_textual.widgets.transcript.search import Search
from pi_textual.widgets.transcript.selection import Point, Selection
from pi_textual.widgets.wrapping import unwrap, wrap
from tests.fakes.tui import open_pit
from tests.widgets.test_transcript import Host


class Output(ActivityItem):
    def __init__(self, text):
        super().__init__(lambda: "")
        self.text = text

    def headline(self):
        return Text("run")

    def body(self, expanded):
        return Text(self.text, "toolOutput")


def repeated(pattern, count=15_000):
    return "".join(pattern.format(n) for n in range(count))


LONG = {
    "fence": "```python\n" + repeated("x{0} = f({0})\n"),
    "fence in a quote": "> ```js\n" + repeated("> f({});\n"),
    "indented code": repeated("    code {}\n"),
    "paragraphs": repeated("Para **{}**.\n\n"),
    "list": repeated("{0}. item {0}\n"),
    "nested list": "- top\n" + repeated("  - item {}\n"),
    "table": "| a | b |\n|-|-|\n" + repeated("| {0} | v{0} |\n"),
    "quote": repeated("> said {}\n"),
    "paragraph": repeated("line {}\n"),
    "line": repeated("word{} ", 50_000),
    "line with no space": repeated("x{}", 80_000),
    "line in a fence": "```json\n" + repeated("[{}],", 60_000),
    "wide line": repeated("日本語{}", 50_000),
    "blank lines in a quote": "first\n" + ">\n" * 100_000 + "> last",
}
KINDS = [ThinkingItem, PromptItem, NoticeItem, Output, lambda text: FoldedNoticeItem("summary", text, "info")]


@pytest.fixture
def work(monkeypatch):
    """The sizes of all that is parsed or wrapped."""
    sizes, parse, wrap_line = [], layout.parse_blocks, wrapping._wrap_line
    monkeypatch.setattr(layout, "parse_blocks", lambda source: sizes.append(len(source)) or parse(source))
    monkeypatch.setattr(wrapping, "_wrap_line", lambda line, *rest: sizes.append(len(line)) or wrap_line(line, *rest))
    return sizes


def expanded(item, width=70):
    document = Document()
    document.set_open("tools", True)
    document.replace([item])
    document.width = width
    return document


def all_rows(document):
    return [row for _, row in document.walk(START)]


def drawn(rows):
    return [(row.text.plain, row.text.spans, row.lead, row.joint) for row in rows]


def ordinary(chance, depth=0):
    """Lines such as a model writes."""

    def words(most):
        pool = ["alpha", "**bold one**", "`code`", "日本語", "[link](http://a.io)", "a|b", "*so*", "x_y", "12."]
        return " ".join(["The", *chance.choices(pool, k=chance.randint(1, most))])

    def inside(first, rest):
        head, *tail = ordinary(chance, depth + 1)
        return [first + head, *((rest + line).rstrip() for line in tail)]

    lines = []
    for _ in range(chance.randint(1, (14, 3, 2, 1)[depth])):
        kind = chance.choice(["words", "heading", "fence", "table", "rule", "code", *["list", "quote"] * (3 - depth)])
        if not lines or kind == "words":
            lines += [words(25) for _ in range(chance.randint(1, 3))]
        elif kind == "heading":
            lines += chance.choice([[f"## {words(3)}"], ["", words(3), "==="]])
        elif kind == "fence":
            mark, language = chance.choice([("```", "python"), ("~~~", ""), ("````", "text")])
            code = ["x = f(1)", "", "    return 'a'", "# note", "\tpass", *(["```", "- a"] if mark != "```" else [])]
            lines += [mark + language, *chance.choices(code, k=chance.choice([0, 2, 9, 200 >> 2 * depth])), mark]
        elif kind == "table":
            lines += ["", "| a | b |", "|---|--:|", *(f"| {n} | {'v ' * n}|" for n in range(chance.randint(0, 25))), ""]
        elif kind == "rule":
            lines += ["", "---"]
        elif kind == "code":
            lines += ["", "# Code", "    one", "", "    two"]
        elif kind == "quote":
            lines += [*inside("> ", "> "), ""]
        else:
            is_numbered, gap = chance.random() < 0.5, [""] * chance.randint(0, 1)
            for number in range(1, chance.choice([2, 4, 12 >> depth]) + 1):
                mark = f"{number}. " if is_numbered else "- "
                lines += [*(inside(mark, " " * len(mark)) if chance.random() < 0.4 else [mark + words(9)]), *gap]
            lines += [""]
        lines += [""] * chance.choice([0, 1, 1, 2])
    return lines


@pytest.mark.parametrize("cuts_often", [False, True])
def test_ordinary_text_is_drawn_as_if_it_were_parsed_whole(monkeypatch, cuts_often):
    if cuts_often:
        for name in ("_FEWEST_CHARACTERS", "_FEW_LINES", "_MANY_LINES"):
            monkeypatch.setattr(sections, name, 1)
    for seed in range(25):
        chance = random.Random(seed)
        source, width = "\n".join(ordinary(chance)), chance.randint(30, 120)
        streamed, step = Markdown(), chance.randint(20, 900)
        for start in range(0, len(source), step):
            streamed.append(source[start : start + step])
            streamed.parts()
        whole = drawn(layout.lay_out("", source, width, ""))
        assert drawn(Markdown(source).rows(width)) == drawn(streamed.rows(width)) == whole, seed


@pytest.mark.parametrize("name", [name for name in LONG if "line" not in name and name != "table"])
def test_one_long_block_is_drawn_as_if_it_were_parsed_whole(name):
    source = LONG[name][:7000]
    assert drawn(Markdown(source).rows(50)) == drawn(layout.lay_out("", source, 50, ""))


def test_a_long_table_has_one_header_and_its_columns_never_narrow():
    source = "| a | b |\n|-|-|\n| the widest | x |\n" + repeated("| {} | x |\n", 600)
    assert drawn(Markdown(source).rows(50)) == drawn(layout.lay_out("", source, 50, ""))


def test_plain_text_is_drawn_as_if_it_were_wrapped_whole():
    for seed in range(30):
        chance = random.Random(seed)
        lines = chance.choices(["", "", "a\tb", "  in 日本語 " * 9, "x" * 300], k=chance.choice([59, 60, 61, 62, 250]))
        text = "\n".join(["first", *lines, "last"])
        whole = wrap(Text(text, "bold userMessageText"), 70, Text("› ", "bold accent"), hang=True)
        shown = all_rows(expanded(PromptItem(text)))
        assert [(row.text.plain, row.joint) for row in shown] == [(row.text.plain, row.joint) for row in whole]
        assert unwrap(all_rows(expanded(Output(text + "\n"))))[5:] == text.expandtabs(4) + "\n"


@pytest.mark.parametrize(
    ("kind", "name"),
    [*((MarkdownItem, name) for name in LONG), *((kind, name) for kind in KINDS for name in ("paragraph", "line"))],
)
def test_opening_resizing_and_scrolling_cost_what_is_in_view(work, kind, name):
    document = expanded(kind(LONG[name]))
    top = document.move(document.end, -30)
    for step in (lambda: top, lambda: document.rewrap(50, top), lambda: document.move(top, -30), lambda: START):
        assert list(islice(document.walk(step()), 30))
        assert sum(work) < 5 * LONGEST_PIECE
        work.clear()


@pytest.mark.parametrize("name", LONG)
def test_a_frame_of_a_stream_costs_what_is_in_view(work, name):
    source = LONG[name]
    document = expanded(item := MarkdownItem(source[:-3000]))
    for start in range(len(source) - 3000, len(source), 1000):
        item.append(source[start : start + 1000])
        item.revision += 1
        document.move(document.end, -30)
        assert sum(work) < 5 * LONGEST_PIECE
        work.clear()


def test_a_folded_row_wraps_only_the_ends_of_a_long_line(work):
    [part] = Output(LONG["line"] + "end").parts(False)
    shown = [row.content for row in part.rows(70)]
    assert len(shown) == 4 and shown[1].startswith("word0 ") and shown[-1].endswith("end")
    assert sum(work) < LONGEST_PIECE


def test_folded_thinking_counts_words_that_deltas_cut():
    item = ThinkingItem("one tw")
    for delta in ("", "o ", "three", " four"):
        item.append(delta)
        [part] = item.parts(False)
    assert part.rows(40)[0].content == "▸ Thinking · 4 words"


async def test_a_change_of_theme_lays_out_nothing(work):
    app = Host([MarkdownItem(LONG["fence"])])
    async with app.run_test(size=(60, 12)) as pilot:
        before = app.strips
        work.clear()
        app.register_theme(theme := palette_theme(builtin_theme("light")))
        app.theme = theme.name
        await pilot.pause()
        assert app.strips != before and app.shown[-2] == "x14999 = f(14999)" and not work


@pytest.mark.parametrize(
    "line", [repeated("word{} ", 4000) + "end", repeated("é{}👨‍👩‍👧", 3000)], ids=["words", "solid"]
)
@pytest.mark.parametrize(
    ("kind", "form"), [*((MarkdownItem, form) for form in ("{}", "> {}", "```\n{}\n```")), (PromptItem, "{}")]
)
def test_a_very_long_line_is_copied_whole(kind, form, line):
    document = expanded(kind(form.format(line)))
    assert Selection(Point(START, 0), Point(document.end, 0)).text(document) == line
    assert all(row.text.cell_len <= 70 and "\u200d" not in row.content[:1] for row in all_rows(document))


def test_a_very_long_line_is_cut_alike_however_it_arrives():
    source = f"- \x1b[31m{repeated('word{} ', 4000)}\n- next\n\nend"
    streamed = Markdown()
    for start in range(0, len(source), 777):
        streamed.append(source[start : start + 777])
        streamed.parts()
    rows = streamed.rows(70)
    assert drawn(rows) == drawn(Markdown(source).rows(70))
    assert [row.text.plain for row in rows[-3:]] == ["• next", "", "end"] and rows[-4].text.plain.startswith("  word")


async def test_scrolling_passes_every_row_once_and_a_resize_keeps_the_place():
    app = Host([NoticeItem("top"), MarkdownItem(repeated("word{} ", 3000) + "\n\n" + repeated("- item {}\n", 100))])
    async with app.run_test(size=(62, 11)) as pilot:
        whole = [row.text.plain.strip() for row in all_rows(app.view.document)]
        for top in range(len(whole) - 10, 200, -7):
            assert app.shown[:10] == whole[top : top + 10]
            app.view.scroll_lines(-7)
        word = app.shown[0].split()[0]
        await pilot.resize_terminal(40, 11)
        assert word in " ".join(app.shown[:2]).split()


@pytest.mark.parametrize("kind", [MarkdownItem, PromptItem, Output])
async def test_a_search_goes_to_each_match_and_lays_out_only_its_surroundings(work, kind):
    document = expanded(kind(repeated("entry {} of the log\n")))
    search = Search(document)
    await search.find("77 of the")
    assert search.total == 150
    for number in (14_977, 77, 177):
        position = search.reveal()
        assert document.rows(0, position.part)[position.row].content == f"entry {number} of the log"
        [mark] = search.marks(0, position.part)[position.row]
        assert search.is_current(document.items[0], mark)
        search.step(1)
    assert sum(work) < 10 * LONGEST_PIECE


async def test_a_match_is_marked_on_both_sides_of_a_cut():
    document = expanded(MarkdownItem(repeated("start " + "filler " * 20 + "stop\n\n", 3)))
    search = Search(document)
    await search.find("stop start")
    assert len(document.parts(0)) == 3 and search.reveal().part == 1
    found = [{mark.match for marks in search.marks(0, part).values() for mark in marks} for part in range(3)]
    assert found == [{0}, {0, 1}, {1}]


async def test_a_search_counts_only_what_is_new_in_a_growing_reply(monkeypatch):
    document = expanded(item := MarkdownItem(LONG["paragraphs"]))
    search = Search(document)
    await search.find("para 14999")
    place, sizes, folded = search.reveal(), [], searching._folded
    monkeypatch.setattr(searching, "_folded", lambda text: sizes.append(len(text)) or folded(text))
    item.append("More.")
    item.revision += 1
    assert search.reveal() == place and sum(sizes) < 2000


@pytest.mark.parametrize("step", [7, 100_000])
def test_past_the_most_lines_the_rest_is_plain_text_and_is_not_scanned(monkeypatch, step):
    monkeypatch.setattr(sections, "_MOST_SCANNED_LINES", 100)
    scanned, after = [], nesting.Nesting.after
    monkeypatch.setattr(nesting.Nesting, "after", lambda self, line: scanned.append(line) or after(self, line))
    source, markdown = repeated("**{}**\n", 500) + repeated("word{} ", 2000) + "end", Markdown()
    for start in range(0, len(source), step):
        markdown.append(source[start : start + step])
        markdown.parts()
    assert unwrap(markdown.rows(50)) == "\n" + source.replace("**", "", 200) and len(scanned) == 100


def test_a_table_of_thousands_of_columns_is_text():
    source = "|a" * 2000 + "|\n" + "|-" * 2000 + "|\n" + repeated("row {}\n", 400)
    assert unwrap(Markdown(source).rows(50)) + "\n" == "\n" + source


@pytest.mark.parametrize(
    "ask", [lambda ui, text: ui.approve("Plan", text), lambda ui, text: ui.confirm("Plan", text, markdown=True)]
)
async def test_a_dialog_lays_out_what_is_in_view(folders, work, ask):
    async with open_pit(folders, bare=True) as pit:
        asked = asyncio.create_task(ask(pit.ui, LONG["list"]))
        assert " 0% ─" in await pit.see(" 0. item 0\n")
        await pit.press("pagedown")
        await pit.pilot.resize_terminal(50, 24)
        assert "item 0" not in await pit.see(" 12. item 12\n") and sum(work) < 5 * LONGEST_PIECE
        await pit.press("enter")
        assert await asked


async def test_a_side_answer_lays_out_what_is_in_view(folders, work):
    async with open_pit(folders, LONG["list"]) as pit:
        await pit.submit("/btw list them")
        assert "item 14999" in await pit.see("100% ─")
        work.clear()
        await pit.pilot.resize_terminal(50, 24)
        await pit.press("home")
        assert " 0% ─" in await pit.see("0. item 0\n") and sum(work) < 5 * LONGEST_PIECE
