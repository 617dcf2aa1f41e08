import random
import re

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from pi_textual.widgets.markdown import Markdown, layout, markdown_lines, sections
from pi_textual.widgets.wrapping import unwrap

LINES = [
    *("", "", "", "word1 **word2** `word3`", "word4 日本語 word5 " * 4, "# word6", "#", "===", "---", "- word7", "-"),
    *("  - word8", "1. word9", "10) word10", "    word11", "> word12", ">", "> - word13", "```", "```python", "~~~"),
    *("  ```", "| word14 | word15 |", "|--|:-:|", "word16 | word17 | word18", "<div>word19", "[word20]: word21", "$$"),
    *('"""word22', "\tword23", "\x1b[31mword24\x1b]0;\x07", "word25\r", "\n".join(["x = 1", ""] * 14)),
]
documents = st.lists(st.sampled_from(LINES), max_size=30).map("\n".join)


def plain(source, width=60):
    return [line.plain.rstrip() for line in markdown_lines(source, width)]


def drawn(markdown, width):
    return [(row.text.plain, row.text.spans, row.lead, row.joint) for row in markdown.rows(width)]


def role_of(source, word):
    line = next(line for line in markdown_lines(source, 60) if word in line.plain)
    return [span.style for span in line.spans if span.start <= line.plain.index(word) < span.end][-1]


@settings(max_examples=120)
@given(documents, st.integers(1, 25), st.integers(8, 60))
def test_streamed_text_is_drawn_exactly_as_the_whole(source, size, width):
    streamed = Markdown()
    for start in range(0, len(source), size):
        streamed.append(source[start : start + size])
        streamed.rows(width)
    assert drawn(streamed, width) == drawn(Markdown(source), width)


@given(documents, st.integers(8, 60))
def test_no_row_is_wider_than_the_screen(source, width):
    assert all(line.cell_len <= width for line in markdown_lines(source, width))


@given(documents)
def test_every_word_is_shown(source):
    shown = unwrap(Markdown(source).rows(200))
    assert sorted(re.findall(r"word\d+", shown)) == sorted(re.findall(r"word\d+", source))


@pytest.mark.parametrize(
    "source",
    [
        "Use Vec<String> and list[int].",
        "<div>\ninside\n</div>",
        "<!-- a comment -->",
        "[name]: https://example.com",
        "see [/tmp/x] and [@click=app.quit]",
        "edit __init__.py",
        "[x](javascript:alert(1))",
    ],
)
def test_what_is_not_markdown_stays_text(source):
    assert plain(source) == source.split("\n")


def test_text_nested_absurdly_deep_is_still_shown():
    assert "bottom" in "".join(plain("> " * 300 + "bottom"))


def test_links_show_where_they_go():
    assert plain("[docs](https://a.io/é) <https://b.io> ![logo](l.png)") == [
        "docs (https://a.io/é) https://b.io logo (l.png)"
    ]


def test_lists_hang_and_keep_their_spacing():
    assert plain("Do:\n- one two three four\n  - inner\n\n9. nine\n10. ten", 16) == [
        *("Do:", "• one two three", "  four", "  • inner", "", "9. nine", "10. ten")
    ]


def test_long_code_wraps_under_its_own_indent():
    assert plain("```\n    call(first, second, third)\n```", 28) == ["      call(first, second,", "      third)"]


def test_code_is_coloured_by_role():
    source = "```python\ndef go():\n    return 'home'\n```"
    assert [role_of(source, word) for word in ("def", "go", "home")] == [
        *("syntaxKeyword", "syntaxFunction", "syntaxString")
    ]


def test_a_long_string_keeps_its_colour_through_a_long_fence():
    assert role_of('```python\n"""\n' + "text\n\n" * 40 + 'import x\n"""\n```', "import") == "syntaxString"


def test_a_table_is_aligned_and_keeps_extra_cells():
    assert plain("$$\n| a | n |\n|--|--:|\n| x | 1 |\n| y | 2 | 3 |") == [
        *("$$", "", "a      n", "─  ─────", "x      1", "y  2 | 3")
    ]


def test_a_table_too_wide_for_columns_becomes_records():
    assert plain("|name|purpose|\n|-|-|\n|pit|an agent|", 12) == ["name: pit", "purpose: an", "agent"]


@pytest.mark.parametrize(("start", "line"), [("```python\n", "x = 1\n"), ("", "- item\n"), ("", "text\n\n")])
def test_finished_text_is_not_parsed_again(monkeypatch, start, line):
    parse, sizes = layout.parse_blocks, []
    monkeypatch.setattr(layout, "parse_blocks", lambda source: sizes.append(len(source)) or parse(source))
    streamed = Markdown(start)
    for _ in range(100):
        streamed.append(line * 20)
        streamed.rows(80)
    assert max(sizes) < 100 * len(line)


def test_every_word_is_shown_wherever_the_cuts_fall(monkeypatch):
    chance, marks = random.Random(0), ["", "", "", "> ", "- ", "  ", "    ", "\t", "1. ", "| "]
    monkeypatch.setattr(sections, "_FEWEST_CHARACTERS", 1)
    for _ in range(600):
        monkeypatch.setattr(sections, "_MOST_LINES", chance.randint(1, 5))
        long = ["." * 11_000 + " word26"] * (chance.random() < 0.2)
        source = "\n".join(chance.choice(marks) + line for line in chance.choices(LINES[:-1] + long * 4, k=12))
        shown = unwrap(Markdown(source).rows(200))
        assert "\0" not in shown and set(re.findall(r"word\d+", shown)) == set(re.findall(r"word\d+", source)), source
