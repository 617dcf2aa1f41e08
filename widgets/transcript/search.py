"""Searching the whole session. Matches are counted in each item's source, and only located in rows when shown."""

import asyncio
import re
from bisect import bisect_right
from itertools import accumulate
from typing import NamedTuple

from pi_textual.widgets.transcript.document import Document, Position
from pi_textual.widgets.transcript.items import Item, MarkdownItem
from pi_textual.widgets.wrapping import Row, unwrap

_ITEMS_AT_A_TIME = 200


class Mark(NamedTuple):
    """Some characters of one row, which belong to the item's match number `match`."""

    match: int
    start: int
    end: int


class Search:
    """One search, as its query is typed. Case and the kind of white space do not matter."""

    def __init__(self, document: Document) -> None:
        self._document = document
        self._texts: dict[Item, tuple[int, str]] = {}
        self._marks: dict[Item, tuple[list[Row], dict[int, list[Mark]]]] = {}
        self._words: list[str] = []
        self._found: list[Item] = []
        self._ends: list[int] = []  # how many matches there are up to the end of each found item
        self.current = 0

    @property
    def total(self) -> int:
        return self._ends[-1] if self._ends else 0

    async def find(self, query: str) -> None:
        """Start at the newest match. A long session is searched in parts, between which the app goes on."""
        self._words = query.lower().split()
        self._marks.clear()
        wanted, counts = " ".join(self._words), {}
        items = list(self._document.items) if wanted else []
        for number, item in enumerate(items, 1):
            if count := self._count(item, wanted):
                counts[item] = count
            if number % _ITEMS_AT_A_TIME == 0:
                await asyncio.sleep(0)
        self._found, self._ends = list(counts), list(accumulate(counts.values()))
        self.current = max(0, self.total - 1)

    def step(self, count: int) -> None:
        self.current = (self.current + count) % max(1, self.total)

    def go_to(self, text: str) -> None:
        """Make the first match of the newest item that holds this text current. One that holds no more goes first."""
        text = " ".join(text.lower().split())
        sources = {at: self._texts[item][1] for at, item in enumerate(self._found)}
        holders = [(source == text, at) for at, source in sources.items() if text in source]
        if holders:
            _, at = max(holders)
            self.current = self._ends[at - 1] if at else 0

    def reveal(self) -> Position | None:
        """Where the current match is, after expanding its item if that hides any."""
        if not self.total:
            return None
        item, match, count = self._locate()
        if (index := self._document.index(item)) is None:
            return None
        self._document.uncover(item)
        shown = {mark.match for marks in self.marks(index).values() for mark in marks}
        if item.fold and not self._document.is_expanded(item) and len(shown) < count:
            self._document.toggle(item)
        rows = [row for row, marks in self.marks(index).items() if marks[0].match <= match]
        return Position(index, max(rows, default=0))

    def is_current(self, item: Item, mark: Mark) -> bool:
        return bool(self.total) and self._locate()[:2] == (item, mark.match)

    def marks(self, index: int) -> dict[int, list[Mark]]:
        """What to highlight in an item, by row."""
        item, rows = self._document.items[index], self._document.rows(index)
        if item not in self._marks or self._marks[item][0] is not rows:
            self._marks[item] = (rows, _mark(rows, self._words) if self._words else {})
        return self._marks[item][1]

    def _locate(self) -> tuple[Item, int, int]:
        """The current match's item, its number within the item, and how many the item has."""
        found = bisect_right(self._ends, self.current)
        before = self._ends[found - 1] if found else 0
        return self._found[found], self.current - before, self._ends[found] - before

    def _count(self, item: Item, wanted: str) -> int:
        if item not in self._texts or self._texts[item][0] != item.revision:
            self._texts[item] = (item.revision, " ".join(item.searchable().lower().split()))
        text = self._texts[item][1]
        if isinstance(item, MarkdownItem) and "*" not in wanted and "`" not in wanted:
            return text.replace("*", "").replace("`", "").count(wanted)
        return text.count(wanted)


def _mark(rows: list[Row], words: list[str]) -> dict[int, list[Mark]]:
    ends = list(accumulate(len(row.joint) + len(row.content) for row in rows))
    marks: dict[int, list[Mark]] = {}
    for number, match in enumerate(re.finditer(r"\s+".join(map(re.escape, words)), unwrap(rows), re.IGNORECASE)):
        for index in range(bisect_right(ends, match.start()), bisect_right(ends, match.end() - 1) + 1):
            row = rows[index]
            shift = len(row.text) - ends[index]
            mark = Mark(number, max(row.lead, match.start() + shift), min(len(row.text), match.end() + shift))
            marks.setdefault(index, []).append(mark)
    return marks
