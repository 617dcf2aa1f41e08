"""Selecting in a buffer with the mouse."""

from textual.events import MouseDown

from pi_textual.widgets.buffer import Buffer

_CHAINED_CLICK_SECONDS = 0.5


class Drag:
    """One press of the button. It selects by characters, by words after a double click, and by lines after a triple.

    Textual counts clicks only as the button comes up, which is too late for that.
    """

    def __init__(self, buffer: Buffer, offset: int, press: MouseDown, before: "Drag | None") -> None:
        self._buffer = buffer
        self._place, self._time = press.screen_offset, press.time
        self._clicks: int = 1
        if before and before._place == self._place and self._time - before._time < _CHAINED_CLICK_SECONDS:
            self._clicks += before._clicks
        self._taken = (buffer.fixed_end, buffer.fixed_end) if press.shift else self._unit_at(offset)
        self.extend_to(offset)

    def extend_to(self, offset: int) -> None:
        (first, last), (start, end) = self._taken, self._unit_at(offset)
        if start < first:
            self._buffer.select(last, start)
        else:
            self._buffer.select(first, max(last, end))

    def _unit_at(self, offset: int) -> tuple[int, int]:
        if self._clicks == 1:
            return offset, offset
        return self._buffer.word_at(offset) if self._clicks == 2 else self._buffer.line_at(offset)
