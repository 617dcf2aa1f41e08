"""Items laid out on demand, and positions among them. Nothing here ever measures the whole session."""

from collections.abc import Iterator
from typing import NamedTuple

from pi_textual.widgets.transcript.items import Fold, Item
from pi_textual.widgets.wrapping import BLANK, Row

_KEPT_LAYOUTS = 200


class Position(NamedTuple):
    """A row of an item. Unlike a line number, it stays put when anything above it changes height."""

    item: int
    row: int


START = Position(0, 0)


class Document:
    def __init__(self) -> None:
        self.items: list[Item] = []
        self.width = 80
        self._folds: dict[Fold, bool] = {"tools": False, "thinking": True}
        self._toggled_alone: dict[Item, bool] = {}
        self._layouts: dict[Item, tuple[object, list[Row]]] = {}  # the one used longest ago comes first

    def replace(self, items: list[Item]) -> None:
        self.items = items
        self._toggled_alone.clear()
        self.forget_layouts()

    def forget_layouts(self) -> None:
        self._layouts.clear()

    @property
    def laid_out(self) -> list[Item]:
        """The few items whose rows are kept. Any other is drawn afresh when it comes into view."""
        return list(self._layouts)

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

    def rows(self, index: int) -> list[Row]:
        """An item's rows, the blank line above it included."""
        item = self.items[index]
        if item.group and not self.is_expanded(item.group):
            return []
        expanded = self.is_expanded(item)
        has_gap = index > 0 and not (item.dense and self.items[index - 1].dense)
        key = (self.width, expanded, has_gap, item.revision)
        layout = self._layouts.pop(item, None)
        if layout is None or layout[0] != key:
            rows = item.lay_out(self.width, expanded)
            layout = (key, [BLANK, *rows] if has_gap and rows else rows)
        self._layouts[item] = layout
        if len(self._layouts) > _KEPT_LAYOUTS:
            oldest = next(iter(self._layouts))
            del self._layouts[oldest]
            oldest.release()
        return layout[1]

    @property
    def end(self) -> Position:
        """Just past the last row."""
        return Position(len(self.items), 0)

    def move(self, position: Position, count: int) -> Position:
        """The position `count` rows further, stopping at either end."""
        item, row = position.item, position.row + count
        while row < 0 and item > 0:
            item -= 1
            row += len(self.rows(item))
        while item < len(self.items) and row >= (height := len(self.rows(item))):
            item, row = item + 1, row - height
        return Position(item, max(0, row)) if item < len(self.items) else self.end

    def walk(self, start: Position) -> Iterator[tuple[Position, Row]]:
        for item in range(start.item, len(self.items)):
            rows = self.rows(item)
            for row in range(start.row if item == start.item else 0, len(rows)):
                yield Position(item, row), rows[row]

    def rewrap(self, width: int, held: Position | None) -> Position | None:
        """Change the width, and give the position of the line that was at `held`."""
        if held is None or held >= self.end:
            self.width = width
            return None
        line = sum(row.joint == "\n" for row in self.rows(held.item)[: held.row + 1])
        self.width = width
        starts = [index for index, row in enumerate(self.rows(held.item)) if row.joint == "\n"]
        return Position(held.item, starts[min(line, len(starts)) - 1] if starts else 0)
