"""Puts the list of files and the diff together for a screen of any size, and keeps the reader's place in them."""

import re
from collections.abc import Collection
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

    def __init__(self, files: Collection[FileDiff], comments: Comments, seen: Collection[str]) -> None:
        self._comments, self._seen = comments, seen
        self.shows_list = True
        self.wants_two_sides: bool | None = None
        self._load(files)

    def _load(self, files: Collection[FileDiff]) -> None:
        self.document = Document(sorted(files, key=lambda file: _folder_first(file.path)))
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

    def reload(self, files: Collection[FileDiff]) -> None:
        """The cursor stays in its file, or goes to the one that follows."""
        path, cursor, top = self.file.path, self.viewport.cursor, self.viewport.top
        is_side_by_side = self.document.is_side_by_side
        self._load(files)
        self.document.is_side_by_side = is_side_by_side
        later = (at for at, it in enumerate(self.document.files) if _folder_first(it.path) >= _folder_first(path))
        file = next(later, len(files) - 1)
        self.viewport.open_file(file)
        if self.file.path == path:
            self.viewport.go_to(Place(file, min(cursor.stop, self.document.last_stop(file))))
            self.viewport.top = min(self.viewport.cursor, Place(file, top.stop if top.file == cursor.file else 0))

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
        document, viewport = self.document, self.viewport
        if is_wanted == document.is_side_by_side:
            return
        kept = [(place.file, document.positions(place)) for place in (viewport.top, viewport.cursor)]
        document.is_side_by_side, self.anchor = is_wanted, None
        viewport.top, viewport.cursor = (document.place_of(it, at[-1]) if at else Place(it, 0) for it, at in kept)


def _folder_first(path: str) -> tuple[list[str], str]:
    folder, _, name = path.removesuffix("/").rpartition("/")
    return folder.split("/"), name
