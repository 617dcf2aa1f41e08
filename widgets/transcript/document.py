"""Items laid out on demand, and positions among them. Nothing here measures the whole session, or a whole item."""

import asyncio
from bisect import bisect_right
from collections.abc import Callable, Iterator, Sequence
from itertools import accumulate
from typing import NamedTuple

from pi_textual.widgets.parts import Part
from pi_textual.widgets.transcript.items import Fold, Item
from pi_textual.widgets.wrapping import BLANK, Row

_KEPT_ITEMS = _KEPT_PARTS = 200


class Position(NamedTuple):
    """A row of a part of an item. Unlike a line number, it stays put when anything above it changes height."""

    item: int
    part: int = 0
    row: int = 0

    def shifted(self, items: int) -> "Position":
        return self._replace(item=self.item + items)


START = Position(0)
# Each makes the items of a stretch of history, the oldest first.
Earlier = Sequence[Callable[[], list[Item]]]
# Between two stretches. A key takes many turns of the event loop to be handled.
PAUSE_SECONDS = 0.003


class Document:
    """`items` may lack the start of a long history, until `read_earlier`. That tells `on_shift` how many it added."""

    def __init__(self, on_shift: Callable[[int], None] = lambda count: None) -> None:
        self.items: list[Item] = []
        self._earlier: list[Callable[[], list[Item]]] = []
        self._on_shift = on_shift
        self.width = 80
        self._folds: dict[Fold, bool] = {"tools": False, "thinking": True}
        self._toggled_alone: dict[Item, bool] = {}
        # In both, the one used longest ago comes first.
        self._parts: dict[Item, tuple[object, Sequence[Part]]] = {}
        self._with_rows: dict[Part, None] = {}

    def replace(self, items: list[Item], earlier: Earlier = ()) -> None:
        self.items, self._earlier = items, list(earlier)
        self._toggled_alone.clear()
        self.forget_layouts()

    @property
    def is_whole(self) -> bool:
        return not self._earlier

    def read_earlier(self) -> bool:
        """One stretch, which is quick. False if none was left."""
        if self.is_whole:
            return False
        items = self._earlier.pop()()
        self.items[:0] = items
        self._on_shift(len(items))
        return True

    async def read_all(self) -> None:
        while self.read_earlier():
            await asyncio.sleep(PAUSE_SECONDS)

    def forget_layouts(self) -> None:
        self._parts.clear()

    @property
    def laid_out(self) -> list[Item]:
        """The few items whose rows are kept. Any other is drawn afresh when it comes into view."""
        return list(self._parts)

    def index(self, item: Item) -> int | None:
        """Looks from the end, where the items that still change are."""
        return next((index for index in reversed(range(len(self.items))) if self.items[index] is item), None)

    def is_open(self, fold: Fold) -> bool:
        return self._folds[fold]

    def set_open(self, fold: Fold, is_open: bool) -> None:
        self._folds[fold] = is_open
        self._toggled_alone = {item: value for item, value in self._toggled_alone.items() if item.fold != fold}

    def is_expanded(self, item: Item) -> bool:
        return item.fold is not None and self._toggled_alone.get(item, self._folds[item.fold])

    def uncover(self, item: Item) -> None:
        """Expand the group that stands for an item, if there is one."""
        if item.group:
            self._toggled_alone[item.group] = True

    def toggle(self, item: Item) -> None:
        self._toggled_alone[item] = not self.is_expanded(item)

    def parts(self, index: int) -> Sequence[Part]:
        item = self.items[index]
        if item.group and not self.is_expanded(item.group):
            return ()
        expanded = self.is_expanded(item)
        key = (expanded, item.revision)
        known = self._parts.pop(item, None)
        if known is None or known[0] != key:
            known = (key, item.parts(expanded))
        self._parts[item] = known
        if len(self._parts) > _KEPT_ITEMS:
            oldest = next(iter(self._parts))
            del self._parts[oldest]
            oldest.release()
        return known[1]

    def rows(self, index: int, part: int = 0) -> list[Row]:
        """None if the item has no such part. The first has the blank line above the item."""
        parts = self.parts(index)
        if part >= len(parts):
            return []
        self._with_rows.pop(parts[part], None)
        self._with_rows[parts[part]] = None
        if len(self._with_rows) > _KEPT_PARTS:
            oldest = next(iter(self._with_rows))
            del self._with_rows[oldest]
            oldest.forget()
        rows = parts[part].rows(self.width)
        has_gap = part == 0 and index > 0 and not (self.items[index].dense and self.items[index - 1].dense)
        return [BLANK, *rows] if has_gap and rows else rows

    @property
    def end(self) -> Position:
        """Just past the last row."""
        return Position(len(self.items))

    def move(self, position: Position, count: int) -> Position:
        """The position `count` rows further, stopping at either end."""
        item, part, row = position.item, position.part, position.row + count
        while row < 0 and (item > 0 or part > 0):
            item, part = (item, part - 1) if part else (item - 1, max(0, len(self.parts(item - 1)) - 1))
            row += len(self.rows(item, part))
        while item < len(self.items) and row >= (height := len(self.rows(item, part))):
            item, part = (item, part + 1) if part + 1 < len(self.parts(item)) else (item + 1, 0)
            row -= height
        return Position(item, part, max(0, row)) if item < len(self.items) else self.end

    def walk(self, start: Position) -> Iterator[tuple[Position, Row]]:
        _, first, skipped = start
        for item in range(start.item, len(self.items)):
            for part in range(first, len(self.parts(item))):
                rows = self.rows(item, part)
                for row in range(skipped, len(rows)):
                    yield Position(item, part, row), rows[row]
                skipped = 0
            first = skipped = 0

    def rewrap(self, width: int, held: Position | None) -> Position | None:
        """Change the width, and give the position of the text that was at `held`."""
        if held is None or held >= self.end:
            self.width = width
            return None
        rows = self.rows(held.item, held.part)
        starts = _line_starts(rows[: held.row + 1])
        line, offset = len(starts) - 1, sum(map(_length, rows[starts[-1] : held.row]))
        self.width = width
        rows = self.rows(held.item, held.part)
        edges = [*_line_starts(rows), len(rows)]
        line = min(line, len(edges) - 2)
        ends = list(accumulate(map(_length, rows[edges[line] : edges[line + 1] - 1])))
        return held._replace(row=edges[line] + bisect_right(ends, offset))


def _line_starts(rows: list[Row]) -> list[int]:
    return [0, *(index for index, row in enumerate(rows) if index and row.joint == "\n")]


def _length(row: Row) -> int:
    return len(row.content) + 1
