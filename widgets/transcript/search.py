"""Searching the whole session. Matches are counted in each item's source, and only located in rows when shown."""

import asyncio
import re
from bisect import bisect_right
from collections.abc import Sequence
from itertools import accumulate, pairwise
from typing import NamedTuple

from pi_textual.widgets.parts import Part
from pi_textual.widgets.transcript.document import Document, Position
from pi_textual.widgets.transcript.items import Item, MarkdownItem
from pi_textual.widgets.wrapping import Row, unwrap

_ITEMS_AT_A_TIME = 200
_KEPT_PARTS = 200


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
        self._marks: dict[Part, tuple[object, dict[int, list[Mark]]]] = {}
        self._before: dict[Item, tuple[Sequence[Part], list[int]]] = {}
        self._counts: dict[tuple[Part, Part], int] = {}  # in a part, with the one below it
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
        self._before.clear()
        self._counts.clear()
        wanted, counts = " ".join(self._words), {}
        if wanted:
            await self._document.read_all()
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
        text = _folded(text)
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
        document = self._document
        if (index := document.index(item)) is None:
            return None
        document.uncover(item)
        if item.fold and not document.is_expanded(item) and self._count_shown(index) < count:
            document.toggle(item)
        part = max(0, bisect_right(self._matches_before(index), match) - 1)
        rows = [row for row, marks in self.marks(index, part).items() if marks[0].match <= match]
        return Position(index, part, max(rows, default=0))

    def is_current(self, item: Item, mark: Mark) -> bool:
        return bool(self.total) and self._locate()[:2] == (item, mark.match)

    def marks(self, index: int, part: int) -> dict[int, list[Mark]]:
        """What to highlight in a part of an item, by row."""
        if not self._words:
            return {}
        document = self._document
        parts, rows = document.parts(index), document.rows(index, part)
        look = (document.width, document.items[index].revision, len(rows))
        if rows and (parts[part] not in self._marks or self._marks[parts[part]][0] != look):
            if len(self._marks) > _KEPT_PARTS:
                self._marks.clear()
            # A match may begin in the part above, or end in the one below.
            above = unwrap(document.rows(index, part - 1)) if part else ""
            below = unwrap(document.rows(index, part + 1))
            self._marks[parts[part]] = (look, _mark(above, rows, below, self._words, self._matches_before(index)[part]))
        return self._marks[parts[part]][1] if rows else {}

    def _count_shown(self, index: int) -> int:
        parts = range(len(self._document.parts(index)))
        return len({mark.match for part in parts for marks in self.marks(index, part).values() for mark in marks})

    def _matches_before(self, index: int) -> list[int]:
        """For each part of an item, how many matches begin above it."""
        item, parts = self._document.items[index], self._document.parts(index)
        if item not in self._before or self._before[item][0] is not parts:
            for pair in pairwise(parts):
                if pair not in self._counts:  # of a growing item, only the last are new
                    self._counts[pair] = _count_in_part(item, *pair, " ".join(self._words))
            self._before[item] = (parts, list(accumulate(map(self._counts.__getitem__, pairwise(parts)), initial=0)))
        return self._before[item][1]

    def _locate(self) -> tuple[Item, int, int]:
        """The current match's item, its number within the item, and how many the item has."""
        found = bisect_right(self._ends, self.current)
        before = self._ends[found - 1] if found else 0
        return self._found[found], self.current - before, self._ends[found] - before

    def _count(self, item: Item, wanted: str) -> int:
        if item not in self._texts or self._texts[item][0] != item.revision:
            self._texts[item] = (item.revision, _folded(item.searchable()))
        return _count(item, self._texts[item][1], wanted)


def _folded(text: str) -> str:
    return " ".join(text.lower().split())


def _count(item: Item, text: str, wanted: str) -> int:
    if isinstance(item, MarkdownItem) and "*" not in wanted and "`" not in wanted:
        return text.replace("*", "").replace("`", "").count(wanted)
    return text.count(wanted)


def _count_in_part(item: Item, part: Part, following: Part, wanted: str) -> int:
    """The matches that begin in it."""
    start = following.text[: 2 * len(wanted) + 100]
    return _count(item, _folded(part.text + start), wanted) - _count(item, _folded(start), wanted)


def _mark(above: str, rows: list[Row], below: str, words: list[str], first: int) -> dict[int, list[Mark]]:
    """`first` is the number of the first match that begins in these rows."""
    ends = list(accumulate(len(row.joint) + len(row.content) for row in rows))
    matches = re.finditer(r"\s+".join(map(re.escape, words)), above + unwrap(rows) + below, re.IGNORECASE)
    spans = [(match.start() - len(above), match.end() - len(above)) for match in matches if match.end() > len(above)]
    marks: dict[int, list[Mark]] = {}
    for number, (start, end) in enumerate(spans, first - bool(spans and spans[0][0] < 0)):
        for index in range(bisect_right(ends, start), min(len(rows), bisect_right(ends, end - 1) + 1)):
            row = rows[index]
            shift = len(row.text) - ends[index]
            mark = Mark(number, max(row.lead, start + shift), min(len(row.text), end + shift))
            marks.setdefault(index, []).append(mark)
    return marks
