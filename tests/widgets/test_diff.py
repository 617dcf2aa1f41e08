import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from pi_textual.widgets.diff.drawing import DiffDrawing
from pi_textual.widgets.diff.lines import DiffLine, lines_of_edit, lines_of_patch
from pi_textual.widgets.diff.pairing import changed_words, pair_up
from pi_textual.widgets.diff.styles import diff_styles
from pi_textual.widgets.diff.syntax import language_of


def styled(rows, at, style, path="a.py", start=50):
    """The pieces of one line that have a style."""
    drawing = DiffDrawing(lines_of_patch("\n".join([f"@@ -{start} +{start} @@", *rows])), path)
    [row] = drawing.rows(at + (start > 1), 200)
    return [row.text.plain[span.start : span.end] for span in row.text.spans if span.style == style]


def test_only_the_words_that_changed_stand_out():
    rows = ["-    return price * (1 - tax)", "+    # A new remark", "+    return price * (1 + tax) * count"]
    assert styled(rows, 0, "removedWords") == ["-"] and styled(rows, 1, "addedWords") == []
    assert styled(rows, 2, "addedWords") == ["+", " * count"]


def test_lines_with_little_in_common_get_no_emphasis():
    assert changed_words("        first = one(a)", "        raise Error") == ([], [])


@pytest.mark.parametrize(
    ("path", "rows"),
    [
        ("a.py", ["     the end of a docstring", '     """', "+    return 1"]),
        ("a.py", [" def f():", '     """', "     words", '     """', "+    return 1"]),
        ("a.py", [' TEXT = """', *[" words"] * 90, ' """', "+return 1"]),
        ("a.js", ["  * it's the end", "  */", "+return 1"]),
        ("a.py", [' found = glob("*/")', "+return 1"]),
    ],
)
def test_a_hunk_may_start_inside_a_string_or_a_comment(path, rows):
    assert styled(rows, len(rows) - 1, "syntaxKeyword", path) == ["return"]


def test_the_language_goes_by_the_name():
    names = ("x/a.py", "Makefile", "a.ts", "a.html", "a.sql", "unknown.zzz", "")
    assert [language_of(name) for name in names] == ["python", "make", "typescript", "html", "sql", "", ""]


def test_what_cannot_be_seen_is_spelled_out_and_a_line_end_only_where_it_is_the_change():
    rows = ["@@ -1 +1 @@", "-\ufeffa\r", "+\ufeffb\r", "-same", "+same\r", "+\x1b[2J\u202e"]
    assert [line.text for line in lines_of_patch("\n".join(rows))] == ["a", "b", "same", "same␍", "␛[2J<U+202E>"]


def test_an_edit_is_numbered_as_the_file_is_now():
    lines = lines_of_edit(" 1 a\n-2 b\n+2 B\n+3 C\n 3 c\n   ...\n 9 z")
    assert [(line.sign, line.number) for line in lines if line.is_code] == [
        *((" ", 1), ("-", 2), ("+", 2), ("+", 3), (" ", 4), (" ", 10))
    ]


def test_a_long_line_wraps_at_words_under_its_indent():
    rows = DiffDrawing([DiffLine("+", 1, 1, "  alpha beta gamma delta")], "a").rows(0, 20)
    assert [row.text.plain for row in rows] == ["1 +   alpha beta", "      gamma delta"]


def test_without_a_background_the_text_takes_the_colour():
    colors = {"toolSuccessBg": "default", "toolErrorBg": "#200000", "toolDiffAdded": "color(2)"}
    styles = diff_styles(colors | {"toolDiffRemoved": "#ff0000"})
    assert (styles["addedLine"], styles["addedWords"]) == ("color(2)", "reverse")
    assert styles["removedLine"].startswith("on #") and styles["removedLine"] != styles["removedWords"]


@settings(derandomize=True, max_examples=150, deadline=None)
@given(st.lists(st.tuples(st.sampled_from("+- \\"), st.text('ab \t"/*宽\x0c\u2028', max_size=12)), max_size=50))
def test_every_line_is_paired_once_in_order_and_fits(rows):
    lines = lines_of_patch("\n".join(["@@ -5 +5 @@", *(sign + text for sign, text in rows)]))
    pairs, drawing = pair_up(lines), DiffDrawing(lines, "a.py")
    assert {at for pair in pairs for at in pair} - {None} == set(range(len(lines)))
    for side in zip(*pairs, strict=True):
        positions = [at for at in side if at is not None]
        assert positions == sorted(set(positions))
    assert all(row.text.cell_len <= 20 for at in range(len(lines)) for row in drawing.rows(at, 20))
