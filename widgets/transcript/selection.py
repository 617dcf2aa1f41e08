"""A stretch of the transcript, as dragged out with the mouse."""

import re
from itertools import accumulate, takewhile
from typing import NamedTuple

from pi_textual.base.text import cell_width, graphemes
from pi_textual.widgets.transcript.document import Document, Position
from pi_textual.widgets.wrapping import Row


class Point(NamedTuple):
    position: Position
    offset: int  # in characters


class Selection(NamedTuple):
    start: Point
    end: Point

    def shifted(self, items: int) -> "Selection":
        return Selection(*(Point(position.shifted(items), offset) for position, offset in self))

    def span(self, position: Position, row: Row) -> tuple[int, int]:
        """Which characters of a row are selected."""
        if not self.start.position <= position <= self.end.position:
            return 0, 0
        start = self.start.offset if position == self.start.position else 0
        return max(start, row.lead), self.end.offset if position == self.end.position else len(row.text)

    def text(self, document: Document) -> str:
        pieces: list[str] = []
        for position, row in takewhile(lambda each: each[0] <= self.end.position, document.walk(self.start.position)):
            pieces += [row.joint if pieces else "", row.source(*self.span(position, row))]
        return "".join(pieces).strip("\n")


def cell_at(position: Position, row: Row, column: int) -> Selection:
    """The character drawn at a column, or the row's end."""
    pieces, start = graphemes(row.text.plain), 0
    for piece, edge in zip(pieces, accumulate(map(cell_width, pieces)), strict=True):
        if edge > column:
            return Selection(Point(position, start), Point(position, start + len(piece)))
        start += len(piece)
    return Selection(Point(position, start), Point(position, start))


def word_at(position: Position, row: Row, column: int) -> Selection | None:
    """A path or an address counts as one word."""
    offset = cell_at(position, row, column).start.offset
    for word in re.finditer(r"""[^\s"'`()\[\]{}<>,;]*[^\s"'`()\[\]{}<>,;.:]""", row.text.plain):
        if word.start() <= offset < word.end():
            return Selection(Point(position, word.start()), Point(position, word.end()))
    return None


def spanning(first: Selection, second: Selection) -> Selection:
    return Selection(min(first.start, second.start), max(first.end, second.end))
