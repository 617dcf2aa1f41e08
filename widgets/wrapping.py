"""Wrapping styled text into screen rows that remember how to be put back together."""

import re
from bisect import bisect_left, bisect_right
from collections.abc import Iterable, Iterator
from itertools import accumulate

from rich.cells import cell_len, chop_cells
from rich.text import Span, Text

from pi_textual.base.text import truncate

NOTHING = Text()
_TAB = "tab"  # no style: it marks the spaces that are drawn for a tab
_LAST_GAP = re.compile(".*  ")


class Row:
    """One row of the screen.

    Its first `lead` characters are layout, which is neither copied nor searched. `joint` is what stood between it
    and the row above: a line break, or the space (if any) at which a long line was wrapped.
    """

    __slots__ = ("fill", "joint", "lead", "text")

    def __init__(self, text: Text = NOTHING, lead: int = 0, joint: str = "\n") -> None:
        self.text, self.lead, self.joint = text, lead, joint
        self.fill = ""  # a style for the whole width of the screen

    @property
    def content(self) -> str:
        return self.text.plain[self.lead :]

    def source(self, start: int, end: int) -> str:
        """These characters as they were written, with their tabs."""
        characters = list(self.text.plain)
        for left, right, style in self.text.spans:
            if style == _TAB and (left := max(left, start)) < right:
                characters[left:right] = ["\t", *[""] * (right - left - 1)]
        return "".join(characters[start:end])


BLANK = Row()


def clip(line: Text, width: int) -> Text:
    """A line cut to `width` cells, ending in `…` if anything was cut."""
    cut = truncate(line.plain, width)
    return line if cut == line.plain else _piece(NOTHING, cut, 0, _spans(line))


def split_lines(text: Text) -> list[Text]:
    """The lines of some text, with tabs as spaces."""
    lines = _lines_of(text) if "\n" in text.plain else [text]
    for index, line in enumerate(lines):
        if "\t" in line.plain:
            lines[index] = line.copy()
            lines[index].highlight_regex("\t", _TAB)
            lines[index].expand_tabs(4)
    return lines


def wrap(text: Text, width: int, first: Text = NOTHING, rest: Text | None = None, *, hang: bool = False) -> list[Row]:
    """Rows for some text, with `first` before the first row and `rest` (or as many spaces) before the others.

    With `hang`, the continuation of a long line keeps that line's indent, as suits code.
    """
    rest = Text(" " * first.cell_len) if rest is None else rest
    rows: list[Row] = []
    for line in split_lines(text):
        rows += _wrap_line(line, width, rest if rows else first, rest, hang)
    return rows


def wrap_columns(text: Text, width: int, first: Text) -> list[Row]:
    """As `wrap`, but a line that is indented, or is a row of a table, goes on under its last column."""
    margin = Text(" " * first.cell_len)
    rows: list[Row] = []
    for line in split_lines(text):
        gap = _LAST_GAP.match(line.plain[: width // 2])
        indent = cell_len(gap[0]) if gap else 0
        rows += wrap(line, width, margin if rows else first, margin + " " * indent)
    return rows


def unwrap(rows: Iterable[Row]) -> str:
    """The text that the rows were made from, with a line break in front."""
    return "".join(row.joint + row.content for row in rows)


def _lines_of(text: Text) -> list[Text]:
    """As `Text.split` gives them, in a fraction of its time."""
    lines = text.plain.split("\n")
    starts = list(accumulate((len(line) + 1 for line in lines), initial=0))
    spans: list[list[Span]] = [[] for _ in lines]
    for left, right, style in text.spans:
        for index in range(bisect_right(starts, left) - 1, min(bisect_left(starts, right), len(lines))):
            start, end = max(0, left - starts[index]), min(len(lines[index]), right - starts[index])
            if start < end:
                spans[index].append(Span(start, end, style))
    return [Text(line, text.style, spans=own) for line, own in zip(lines, spans, strict=True)]


def _wrap_line(line: Text, width: int, prefix: Text, rest: Text, hang: bool) -> Iterator[Row]:
    plain, spans = line.plain, _spans(line)
    start, joint = 0, "\n"
    while True:
        end = _break(plain, start, max(2, width - prefix.cell_len))
        yield Row(_piece(prefix, plain[start:end], start, spans), len(prefix), joint)
        if end == len(plain):
            return
        if start == 0:
            indent = min(len(plain) - len(plain.lstrip(" ")), width // 3) if hang else 0
            prefix = rest + " " * indent
        joint = " " if plain[end] == " " else ""
        start = end + len(joint)
        spans = [span for span in spans if span.end > start]


def _break(plain: str, start: int, room: int) -> int:
    """Where the row that begins at `start` ends: at a space, unless that would leave most of it empty."""
    # Characters of no width are rare enough that this many always fill the row.
    window = plain[start : start + 4 * room + 32]
    fits = room if window.isascii() else len(next(filter(None, chop_cells(window, room)), window))
    if start + fits >= len(plain):
        return len(plain)
    space = window.rfind(" ", 0, fits + 1)
    breaks_at_space = space > 0 and cell_len(window[:space]) >= room // 3 and window[:space].strip()
    return start + (space if breaks_at_space else fits)


def _spans(text: Text) -> list[Span]:
    return [Span(0, len(text), text.style), *text.spans] if text.style else text.spans


def _piece(prefix: Text, plain: str, start: int, spans: list[Span]) -> Text:
    """`prefix`, then `plain` with the styles that it had at offset `start` of its line."""
    end, shift = start + len(plain), len(prefix) - start
    moved = [
        Span(max(left, start) + shift, min(right, end) + shift, style)
        for left, right, style in spans
        if left < end and right > start
    ]
    return Text(prefix.plain + plain, spans=[*_spans(prefix), *moved])
