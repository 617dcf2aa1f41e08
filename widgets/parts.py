"""Long text in parts that are laid out one by one, so that what is out of view costs nothing."""

import re
from collections.abc import Callable, Iterator
from functools import partial

from rich.text import Span, Text

from pi_textual.base.text import cell_width
from pi_textual.widgets.wrapping import Row

# A longer line is cut into pieces, each of which starts a row.
LONGEST_PIECE = 10_400
_ROOM_TO_CUT = 200
_WORD_END = re.compile(r"(?<=\S) ")
_MOST_LINES = 60
_SOME_LINES = re.compile(rf"(?:.*\n){{1,{_MOST_LINES}}}")
_JOINER = "\u200d"


class Part:
    """Some rows, which are kept for one width. `text` is what they are made from, for a search to count in."""

    __slots__ = ("_laid_out", "_lay_out", "text")

    def __init__(self, lay_out: Callable[[int], list[Row]], text: str = "") -> None:
        self._lay_out, self.text = lay_out, text
        self._laid_out: tuple[int, list[Row]] | None = None

    def rows(self, width: int) -> list[Row]:
        if self._laid_out is None or self._laid_out[0] != width:
            self._laid_out = (width, self._lay_out(width))
        return self._laid_out[1]

    def forget(self) -> None:
        self._laid_out = None


def parts_of(text: Text, lay_out: Callable[[Text, int, bool], list[Row]]) -> list[Part]:
    """At least one. `lay_out` gets a stretch of the text, the width, and whether that stretch is the first."""
    plain = text.plain

    def rows(start: int, end: int, width: int) -> list[Row]:
        joint = plain[start] if start and plain[start] in " \n" else ""
        found = lay_out(stretch(text, start + len(joint), end), width, not start)
        if start and found:
            found[0].joint = joint
        return found

    return [Part(partial(rows, start, end), plain[start:end]) for start, end in stretches(plain)]


def end_of_piece(line: str, start: int) -> int:
    """Where to cut a line that goes on for more than `LONGEST_PIECE`: before a space, or else between graphemes."""
    limit = start + LONGEST_PIECE
    if space := _WORD_END.search(line, limit - _ROOM_TO_CUT, limit):
        return space.start()
    places = range(limit, limit - _ROOM_TO_CUT, -1)
    return next((at for at in places if cell_width(line[at]) and line[at - 1] != _JOINER), limit)


def stretches(plain: str) -> Iterator[tuple[int, int]]:
    """Each but the first starts with the line break or the space before it, if there is one."""
    start = 0
    while True:
        limit = start + LONGEST_PIECE
        if limit >= len(plain) and plain.count("\n", start) <= _MOST_LINES:
            yield start, len(plain)
            return
        lines = _SOME_LINES.match(plain, start + 1, limit)
        end = lines.end() - 1 if lines else end_of_piece(plain, start)
        yield start, end
        start = end


def stretch(text: Text, start: int, end: int) -> Text:
    """As slicing would give, but with the style of the whole."""
    spans = [
        Span(max(left, start) - start, min(right, end) - start, style)
        for left, right, style in text.spans
        if left < end and right > start
    ]
    return Text(text.plain[start:end], text.style, spans=spans)
