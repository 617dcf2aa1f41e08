"""Draws the places of the document: headings, lines, and the comments below them."""

import re
from collections.abc import Collection, Sequence
from itertools import zip_longest

from rich.text import Text

from pi_textual.bundled.checkpoints.review import labels
from pi_textual.bundled.checkpoints.review.comments import Comment, Comments
from pi_textual.bundled.checkpoints.review.document import Document, Place
from pi_textual.extensions.drawing import clip, fitted, wrap
from pi_textual.extensions.helpers import cell_width, truncate_start

_MOST_CACHED = 2000
_MOST_FIELD_ROWS = 8
_CURSOR, _SELECTED, _UNMARKED = ("▌", "bold accent"), ("┃", "accent"), (" ", "")


class DiffPane:
    """`field` is the comment that is being typed, and its words with the cursor."""

    def __init__(self, document: Document, comments: Comments, seen: Collection[str]) -> None:
        self._document, self._comments, self._seen = document, comments, seen
        self.field: tuple[Comment, Text] | None = None
        self._look: tuple[int, bool, re.Pattern[str] | None] = (0, False, None)
        self._width = 0
        self._found: re.Pattern[str] | None = None
        self._code: dict[Place, list[Text]] = {}

    def prepare(self, width: int, found: re.Pattern[str] | None) -> None:
        """Before each frame."""
        look = (width, self._document.is_side_by_side, found)
        if look != self._look or len(self._code) > _MOST_CACHED:
            self._look, self._code = look, {}
        self._width, self._found = width - 1, found

    def height_of(self, place: Place) -> int:
        return len(self._own_rows(place)) + len(self._comment_rows(place)) + self._has_gap_below(place)

    def rows(self, place: Place, *, is_cursor: bool, is_selected: bool) -> list[Text]:
        mark = _SELECTED if is_selected else _UNMARKED
        rows = [Text.assemble(_CURSOR if is_cursor else mark, row) for row in self._own_rows(place)]
        if place.stop and (is_cursor or is_selected):
            for row in rows:
                row.stylize("bold on selectedBg", 0, self._document.drawing(place.file).gutter + 1)
        return [*rows, *self._comment_rows(place), *[Text()] * self._has_gap_below(place)]

    def heading(self, file: int) -> Text:
        diff = self._document.files[file]
        end = Text.assemble(labels.summary(diff), ("  ✓ seen" if diff.digest in self._seen else "", "success"), " ")
        end = clip(end, self._width // 2)
        name = Text(truncate_start(labels.name(diff), self._width - end.cell_len - 5), "bold")
        if self._found:
            name.highlight_regex(self._found, "underline searchMatchText on searchMatchBg")
        gap = " " * (self._width - cell_width(name.plain) - end.cell_len - 3)
        return Text.assemble(" ", labels.status(diff), " ", name, gap, end, style="on userMessageBg")

    def _own_rows(self, place: Place) -> list[Text]:
        if not place.stop:
            return [self.heading(place.file)]
        if place not in self._code:
            self._code[place] = self._code_rows(place)
        return self._code[place]

    def _code_rows(self, place: Place) -> list[Text]:
        old, new = self._document.sides(place)
        is_gap = old == new and not self._document.lines(place)[0].is_code
        if is_gap or not self._document.has_two_sides(place.file):
            return self._side(place.file, new, self._width)
        half = (self._width - 1) // 2
        left = self._side(place.file, old, half, old_side=True)
        right = self._side(place.file, new, self._width - 1 - half)
        return [Text.assemble(a or " " * half, ("│", "borderMuted"), b or "") for a, b in zip_longest(left, right)]

    def _side(self, file: int, position: int | None, width: int, *, old_side: bool = False) -> list[Text]:
        if position is None:
            return []
        rows = self._document.drawing(file).rows(position, width, old_side=old_side, found=self._found)
        return [Text.assemble(fitted(row.text, width), style=row.fill) for row in rows]

    def _comment_rows(self, place: Place) -> list[Text]:
        if not self._comments.all:
            return []
        positions: Sequence[int | None] = self._document.positions(place) or [None]
        rows = []
        for comment in self._comments.at(self._document.files[place.file], positions):
            is_on_one_line = len(comment.lines) == bool(place.stop)
            span = "" if is_on_one_line else f"{comment.span[1:].partition(' ')[0]} "
            lead = Text.assemble((f" ✎ {span}", "bold customMessageLabel"))
            if self.field and self.field[0] is comment:
                wrapped = wrap(self.field[1], self._width - 1, lead)
                has_cursor = [any(it.style == "reverse" for it in row.text.spans) for row in wrapped]
                start = max(0, has_cursor.index(True) + 1 - _MOST_FIELD_ROWS) if any(has_cursor) else 0
                wrapped = wrapped[start : start + _MOST_FIELD_ROWS]
            else:
                wrapped = wrap(Text(comment.words), self._width - 1, lead)
            for row in wrapped:
                rows.append(
                    Text.assemble(" ", Text.assemble(fitted(row.text, self._width), style="on customMessageBg"))
                )
        return rows

    def _has_gap_below(self, place: Place) -> bool:
        return place.stop == self._document.last_stop(place.file)
