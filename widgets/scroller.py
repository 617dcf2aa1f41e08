"""A page of a text in parts, for a sheet to scroll through."""

from collections.abc import Sequence
from itertools import islice

from rich.text import Text

from pi_textual.widgets.parts import Part
from pi_textual.widgets.transcript.document import START, Document, Position
from pi_textual.widgets.transcript.items import Item

# The rows of a longer text are not counted, since that would lay out all of it.
_MOST_COUNTED = 50_000


class _Whole(Item):
    given: Sequence[Part] = ()

    def parts(self, expanded: bool) -> list[Part]:
        return list(self.given)


class Scroller:
    """One that `follows` starts at the end, and stays there as the text grows unless it is scrolled up."""

    def __init__(self, *, follows: bool = False) -> None:
        self._whole, self._document = _Whole(), Document()
        self._document.replace([self._whole])
        self._follows = follows
        self._held: Position | None = None if follows else START
        self._height = 1

    def lines(self, parts: Sequence[Part], width: int, height: int) -> list[Text]:
        """Those in view."""
        if parts is not self._whole.given:
            self._whole.given = parts
            self._whole.revision += 1
        if width != self._document.width:
            self._held = self._document.rewrap(width, self._held) or self._held
        self._height = height
        return [row.text for _, row in islice(self._document.walk(self._top), height)]

    @property
    def scrolls(self) -> bool:
        return self._document.move(START, self._height) != self._document.end

    @property
    def place(self) -> str:
        """Where the page is, such as `11–20 of 64` or `35%`. Empty if it shows everything."""
        if not self.scrolls:
            return ""
        parts, top = self._whole.given, self._top
        if sum(len(part.text) + 1 for part in parts) > _MOST_COUNTED:
            return "100%" if self._reaches_end(top) else f"{100 * top.part // len(parts)}%"
        heights = [len(part.rows(self._document.width)) for part in parts]
        above = sum(heights[: top.part]) + top.row
        return f"{above + 1}–{above + self._height} of {sum(heights):,}"

    def scroll(self, count: int) -> None:
        self._hold(self._document.move(self._top, count))

    def go_to_start(self) -> None:
        self._hold(START)

    def go_to_end(self) -> None:
        self._hold(self._document.end)

    @property
    def _top(self) -> Position:
        if self._held and not self._reaches_end(self._held):
            return self._held
        return self._document.move(self._document.end, -self._height)

    def _reaches_end(self, top: Position) -> bool:
        return self._document.move(top, self._height) == self._document.end

    def _hold(self, top: Position) -> None:
        self._held = None if self._follows and self._reaches_end(top) else top
