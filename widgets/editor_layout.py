"""Where the text of a buffer falls on the screen: its rows, and between columns and offsets."""

from bisect import bisect_right
from collections.abc import Iterator
from functools import lru_cache
from typing import NamedTuple

from pi_textual.base.text import cell_width, graphemes
from pi_textual.widgets.buffer import Buffer

_DRAWN_AS = {"\t": "    "}


class EditorRow(NamedTuple):
    start: int
    end: int
    ends_line: bool


class EditorLayout:
    def __init__(self, buffer: Buffer) -> None:
        self._buffer = buffer
        self._breaks = lru_cache(maxsize=4096)(self._find_breaks)

    def cells(self, text: str, offset: int = 0) -> Iterator[tuple[int, str]]:
        """Each grapheme's offset, and how it is drawn."""
        for grapheme in graphemes(text):
            chip = self._buffer.chips.get(grapheme[0])
            yield offset, chip.label if chip else _DRAWN_AS.get(grapheme, grapheme)
            offset += len(grapheme)

    def _find_breaks(self, line: str, width: int) -> list[int]:
        """Where each row of a line starts. A space may take the column that is kept free for the cursor."""
        starts, used, word, word_width = [0], 0, 0, 0
        for offset, shown in self.cells(line):
            size = cell_width(shown)
            room = width if shown == " " else width - 1
            if used and used + size > room:
                keeps_word = word > starts[-1] and word_width + size < width
                starts.append(word if keeps_word else offset)
                used = word_width = word_width if keeps_word else 0
            used, word_width = used + size, word_width + size
            if shown.isspace():
                word, word_width = offset + 1, 0
        return [*starts, len(line)] if used >= width else starts

    def rows(self, width: int) -> list[EditorRow]:
        rows: list[EditorRow] = []
        base = 0
        for line in self._buffer.text.split("\n"):
            starts = self._breaks(line, max(2, width))
            ends = [*starts[1:], len(line)]
            rows += [EditorRow(base + a, base + b, a == starts[-1]) for a, b in zip(starts, ends, strict=True)]
            base += len(line) + 1
        return rows

    def cursor_row(self, rows: list[EditorRow]) -> int:
        return bisect_right(rows, self._buffer.cursor, key=lambda row: row.start) - 1

    def column(self, row: EditorRow) -> int:
        return sum(cell_width(shown) for _, shown in self.cells(self._buffer.text[row.start : self._buffer.cursor]))

    def offset_at(self, row: EditorRow, column: int) -> int:
        offset = row.start
        for offset, shown in self.cells(self._buffer.text[row.start : row.end], row.start):
            column -= cell_width(shown)
            if column < 0:
                return offset
        return row.end if row.ends_line else offset
