"""The cursor, and what is in view around it. Only the places near it are ever measured."""

from collections.abc import Callable
from itertools import chain

from pi_textual.bundled.checkpoints.review.document import Document, Place

_MARGIN = 3


class Viewport:
    """`hidden` is the number of rows of `top` that are above the view, for a line that is taller than that."""

    def __init__(self, document: Document, height_of: Callable[[Place], int]) -> None:
        self._document, self._height_of = document, height_of
        self.cursor, self.top = document.first_change(0), Place(0, 0)
        self.hidden = 0
        self._room = 1
        self._shown: list[Place] = []

    def move(self, count: int) -> None:
        if not self._scroll_within(count):
            self.go_to(self._document.step(self.cursor, count))

    def scroll(self, count: int) -> None:
        """The text moves, and the cursor stays where it is on the screen."""
        if not self._scroll_within(count):
            self.go_to(self._document.step(self.cursor, count))
            self.top = self._document.step(self.top, count)

    def page(self, direction: int) -> None:
        count = direction * max(1, len(self._shown) - 2)
        if not self._scroll_within(direction * (self._room - 1)):
            self.scroll(count)

    def go_to(self, place: Place) -> None:
        if place != self.cursor:
            self.cursor, self.hidden = place, 0

    def jump_to(self, place: Place) -> None:
        """What is out of view comes with some lines below it."""
        self.go_to(place)
        if place not in self._shown[:-_MARGIN]:
            self.top = max(Place(place.file, 0), self._document.step(place, -self._room // 3))

    def open_file(self, file: int) -> None:
        self.go_to(self._document.first_change(file))
        self.top = Place(file, 0)

    def fit(self, room: int) -> list[Place]:
        """Scroll as little as brings the cursor into view, and give the places that are."""
        document, self._room = self._document, room
        lowest = self._first_above(document.step(self.cursor, _MARGIN))
        highest = max(document.step(self.cursor, -_MARGIN), self._first_above(self.cursor))
        if self.top > highest and self.top != Place(self.cursor.file, 0):
            self.top = highest
        self.top = max(self.top, min(lowest, highest))
        self.hidden = min(self.hidden, max(0, self._height_of(self.cursor) - room))
        self._shown = self._from_top()
        if document.step(self._shown[-1], 1) == self._shown[-1]:  # no room is left empty below the end
            self.top = min(self.top, self._first_above(self._shown[-1]))
            self._shown = self._from_top()
        return self._shown

    def _from_top(self) -> list[Place]:
        places, left = [], self._room + self.hidden
        for place in chain([self.top], self._document.walk(self.top, 1)):
            places.append(place)
            left -= self._height_of(place)
            if left <= 0:
                break
        return places

    def _first_above(self, last: Place) -> Place:
        """The top of a view that ends with this place."""
        first, left = last, self._room - self._height_of(last)
        for place in self._document.walk(last, -1):
            left -= self._height_of(place)
            if left < 0:
                break
            first = place
        return first

    def _scroll_within(self, rows: int) -> bool:
        hidden = max(0, min(self.hidden + rows, self._height_of(self.cursor) - self._room))
        has_moved, self.hidden = hidden != self.hidden, hidden
        return has_moved
