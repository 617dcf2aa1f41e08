"""Puts the list of files and the diff together for a screen of any size, and keeps the reader's place in them."""

import re
from collections.abc import Callable, Collection, Sequence
from itertools import zip_longest

from rich.text import Text

from pi_textual.bundled.checkpoints.patches import FileDiff
from pi_textual.bundled.checkpoints.review.comments import Comments
from pi_textual.bundled.checkpoints.review.diff_pane import DiffPane
from pi_textual.bundled.checkpoints.review.document import Document, Place
from pi_textual.bundled.checkpoints.review.file_list import FileList
from pi_textual.bundled.checkpoints.review.viewport import Viewport

_LIST_BESIDE_FROM = 110
_SIDE_BY_SIDE_FROM = 150
_ROWS_PER_LIST_ROW = 5


class Layout:
    """`anchor` is the other end of a selected range. `wants_two_sides` is None until the user has chosen."""

    def __init__(self, files: Sequence[FileDiff], comments: Comments, seen: Collection[str]) -> None:
        self._comments, self._seen = comments, seen
        self.shows_list = True
        self.wants_two_sides: bool | None = None
        self._load(files)

    def _load(self, files: Sequence[FileDiff]) -> None:
        self.document = Document(files)
        self._comments.follow(files)
        self.pane = DiffPane(self.document, self._comments, self._seen)
        self.viewport = Viewport(self.document, self.pane.height_of)
        self.anchor: Place | None = None
        self._list = FileList(self.document.files, self._seen)
        self._list_size = (0, 0)
        self._places: list[Place] = []

    @property
    def file(self) -> FileDiff:
        return self.document.files[self.viewport.cursor.file]

    @property
    def selection(self) -> list[Place]:
        """The range, or else the cursor's place. A range ends with its file."""
        anchor, cursor = self.anchor or self.viewport.cursor, self.viewport.cursor
        first, last = sorted((anchor.stop, cursor.stop))
        return [Place(cursor.file, stop) for stop in range(first, last + 1)]

    def bookmark(self) -> Callable[[], None]:
        """Gives a function that comes back here, whatever has become of the layout and the files."""
        marks = [self.document.mark_of(place) for place in (self.viewport.top, self.viewport.cursor)]

        def come_back() -> None:
            self.viewport.top, self.viewport.cursor = map(self.document.place_at, marks)

        return come_back

    def reload(self, files: Sequence[FileDiff]) -> None:
        """The cursor stays in its file, or goes to the one that follows."""
        path, come_back, is_side_by_side = self.file.path, self.bookmark(), self.document.is_side_by_side
        self._load(files)
        self.document.is_side_by_side = is_side_by_side
        come_back()
        if self.file.path != path:
            self.viewport.open_file(self.viewport.cursor.file)

    def lines(self, width: int, room: int, found: re.Pattern[str] | None) -> list[Text]:
        """Exactly `room` of them."""
        current = self.viewport.cursor.file
        if self.shows_list and width >= _LIST_BESIDE_FROM:
            self._list_size = columns, _ = self._list.width_beside(width), room
            listed = self._list.lines(current, columns, room, is_beside=True)
            pairs = zip_longest(listed, self._diff_lines(width - columns - 1, room, found))
            return [Text.assemble(left or " " * columns, ("│", "borderMuted"), right) for left, right in pairs]
        rows = min(len(self.document.files), room // _ROWS_PER_LIST_ROW)
        listed = []
        if self.shows_list and rows > 1:
            listed = [*self._list.lines(current, width, rows, is_beside=False), Text("─" * width, "borderMuted")]
        self._list_size = (width, len(listed))
        lines = [*listed, *self._diff_lines(width, room - len(listed), found)]
        self._places[:0] = [self.viewport.cursor] * len(listed)
        return lines

    def click(self, column: int, row: int) -> None:
        if column < self._list_size[0] and row < self._list_size[1]:
            if (file := self._list.file_at(row)) is not None:
                self.viewport.open_file(file)
        elif 0 <= row < len(self._places):
            self.viewport.go_to(self._places[row])

    def _diff_lines(self, width: int, room: int, found: re.Pattern[str] | None) -> list[Text]:
        self._set_side_by_side(width >= _SIDE_BY_SIDE_FROM if self.wants_two_sides is None else self.wants_two_sides)
        viewport, pane = self.viewport, self.pane
        pane.prepare(width, found)
        if self.anchor and self.anchor.file != viewport.cursor.file:
            self.anchor = None
        first, last = sorted((self.anchor or viewport.cursor, viewport.cursor))
        if pane.field:  # it is below the line, however tall that is
            viewport.hidden = pane.height_of(viewport.cursor)
        # One row is kept for the name of a file whose heading has scrolled away.
        places = viewport.fit(max(1, room - 1))
        rows = [(Text.assemble(" ", pane.heading(viewport.top.file)), viewport.top)] if viewport.top.stop else []
        if not rows and (below := self.document.step(places[-1], 1)) != places[-1]:
            places = [*places, below]
        for place in places:
            is_selected = bool(self.anchor) and first <= place <= last
            drawn = pane.rows(place, is_cursor=place == viewport.cursor, is_selected=is_selected)
            rows += [(row, place) for row in drawn[viewport.hidden if place == viewport.top else 0 :]]
        self._places = [place for _, place in rows[:room]]
        return [row for row, _ in rows[:room]] + [Text()] * (room - len(rows))

    def _set_side_by_side(self, is_wanted: bool) -> None:
        if is_wanted != self.document.is_side_by_side:
            come_back = self.bookmark()
            self.document.is_side_by_side, self.anchor = is_wanted, None
            come_back()
