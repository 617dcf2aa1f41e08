"""Rows to strips. A row that only moved keeps its strip, and with it the escape codes that Textual cached there."""

from collections.abc import Hashable, Sequence
from typing import NamedTuple

from rich.cells import cell_len
from rich.segment import Segment
from rich.style import Style
from rich.text import Span, Text
from textual.strip import Strip
from textual.widget import Widget

from pi_textual.widgets.palette import Palette, palette_of
from pi_textual.widgets.wrapping import Row

MARGIN = 1


class _Look(NamedTuple):
    width: int
    height: int
    palette: Palette
    style: Style


class Painter:
    def __init__(self, widget: Widget) -> None:
        self._widget = widget
        self._strips: dict[Hashable, Strip] = {}  # by what they show, since a growing part gets new rows each time
        self._look: _Look | None = None

    @property
    def is_stale(self) -> bool:
        """Whether the size or the theme changed since the last frame."""
        return self._look != self._current_look()

    def paint(self, rows: Sequence[tuple[Row, Sequence[Span]]]) -> list[Strip]:
        """A frame, from rows and the highlights on each."""
        look = self._current_look()
        known = self._strips if look == self._look else {}
        self._look, self._strips, frame = look, {}, []
        for row, highlights in rows:
            key = (row.text.plain, row.text.style, row.fill, *row.text.spans, *highlights)
            strip = self._strips[key] = self._strips.get(key) or known.get(key) or self._strip(row, highlights, look)
            frame.append(strip)
        return frame

    def _current_look(self) -> _Look:
        return _Look(*self._widget.size, palette_of(self._widget), self._widget.rich_style)

    def _strip(self, row: Row, highlights: Sequence[Span], look: _Look) -> Strip:
        style = look.style + look.palette.style(row.fill) if row.fill else look.style
        text = Text(row.text.plain, row.text.style, spans=[*row.text.spans, *highlights]) if highlights else row.text
        segments = [Segment(" " * MARGIN, style), *look.palette.segments(text, style)]
        plain = "".join([segment.text for segment in segments])
        spare = look.width - (len(plain) if plain.isascii() else sum(cell_len(each.text) for each in segments))
        if spare > 0:
            segments.append(Segment(" " * spare, style))
        for line_filter in self._widget.get_line_filters():
            segments = line_filter.apply(segments, self._widget.background_colors[1])
        return Strip(segments, look.width) if spare >= 0 else Strip(segments).adjust_cell_length(look.width, style)
