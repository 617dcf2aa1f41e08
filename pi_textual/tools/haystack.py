"""A text that is searched many times, as by the edits of one call, without each search costing a pass over it."""

from bisect import bisect_right
from collections.abc import Callable, Iterable, Iterator
from functools import cached_property
from itertools import accumulate

from pi_textual.base.abandoning import stop_if_abandoned

# An index costs as much as about this many passes.
_PLAIN_SEARCHES = 200
_BLOCK = 1024
_LONGEST_PIECE = 8


class Haystack:
    """`needles` gives what is likely to be looked for. Anything else is found too."""

    def __init__(self, text: str, needles: Callable[[], Iterable[str]] = tuple) -> None:
        self.text, self._needles = text, needles
        self._searches = 0

    @cached_property
    def line_starts(self) -> list[int]:
        return list(accumulate((len(line) + 1 for line in self.text.split("\n")[:-1]), initial=0))

    def row_of(self, index: int) -> int:
        return bisect_right(self.line_starts, index) - 1

    def find_all(self, needle: str) -> Iterator[int]:
        """Where it starts, in order, with matches that overlap."""
        stop_if_abandoned()
        self._searches += 1
        for start, end in self._ranges_for(needle):
            at = start - 1
            while (at := self.text.find(needle, at + 1, end + len(needle) - 1)) >= 0:
                yield at

    def _ranges_for(self, needle: str) -> Iterable[tuple[int, int]]:
        """Where a match can start: near the blocks that have the needle's rarest piece."""
        if self._searches > _PLAIN_SEARCHES:
            size, blocks = self._index
            known = [(len(blocks[piece]), at) for at, piece in enumerate(_pieces(needle, size)) if piece in blocks]
            count, at = min(known, default=(len(self.text), 0))
            if count * (_BLOCK + len(needle)) < len(self.text):
                return ((max(start - at, 0), max(start + _BLOCK - at, 0)) for start in blocks[needle[at : at + size]])
        return [(0, len(self.text) + 1)]

    @cached_property
    def _index(self) -> tuple[int, dict[str, list[int]]]:
        """The size of a piece, and for each piece of a needle the blocks in which it starts."""
        needles = sorted(self._needles(), key=len)
        # The very shortest are searched for plainly, or they would make all pieces common.
        size = min(len(needles[min(_PLAIN_SEARCHES, len(needles)) - 1]) or 1, _LONGEST_PIECE) if needles else 1
        blocks: dict[str, list[int]] = {piece: [] for needle in needles for piece in _pieces(needle, size)}
        for start in range(0, len(self.text), _BLOCK):
            stop_if_abandoned()
            for piece in blocks.keys() & _pieces(self.text[start : start + _BLOCK + size - 1], size):
                blocks[piece].append(start)
        return size, blocks


def _pieces(text: str, size: int) -> list[str]:
    return [text[at : at + size] for at in range(len(text) - size + 1)]
