"""Converting a conversation that mostly grows at its end, at the cost of what is new."""

from bisect import bisect_left
from collections.abc import Callable, Sequence
from itertools import pairwise
from typing import Generic, TypeVar

M = TypeVar("M")
T = TypeVar("T")


class Turns(Generic[M, T]):
    """Keeps what was made of each turn, up to the first message that differs from last time.

    `opens_turn(before, message)` says where turns begin. A message must not be changed once it has been given.
    """

    def __init__(self, opens_turn: Callable[[M, M], bool]) -> None:
        self._opens_turn = opens_turn
        self._messages: list[M] = []
        self._starts: list[int] = []
        self._made: list[T] = []

    def convert(self, messages: Sequence[M], make: Callable[[Sequence[M], T | None], T]) -> list[T]:
        """`make` is given a turn, and what it made of the turn before."""
        # The last turn that began among the unchanged messages may have grown since.
        kept = max(0, bisect_left(self._starts, _common_length(self._messages, messages)) - 1)
        first = self._starts[kept] if self._starts else 0
        del self._starts[kept:], self._made[kept:]
        self._messages = list(messages)
        later = [at for at in range(first + 1, len(messages)) if self._opens_turn(messages[at - 1], messages[at])]
        for start, end in pairwise([first, *later, len(messages)]):
            self._made.append(make(messages[start:end], self._made[-1] if self._made else None))
            self._starts.append(start)
        return self._made


def _common_length(old: Sequence[M], new: Sequence[M]) -> int:
    for at, (before, now) in enumerate(zip(old, new, strict=False)):
        if before is not now and before != now:
            return at
    return min(len(old), len(new))
