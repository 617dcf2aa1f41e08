"""Finding a name from a few of its letters."""

import re
from collections.abc import Callable, Iterable
from heapq import nsmallest
from typing import TypeVar

T = TypeVar("T")


def best_matches(query: str, items: Iterable[T], name: Callable[[T], str], limit: int = 200) -> list[T]:
    """The items whose name holds the query's letters in order, best first.

    A whole name beats a start, which beats a middle, which beats scattered letters. A path's last part counts most.
    """
    query = query.casefold()
    scattered = re.compile("".join(f"[^{letter}]*+{letter}" for letter in map(re.escape, query)))

    def rank(text: str) -> tuple[int, int]:
        last = text.rstrip("/").rpartition("/")[2]
        tests = (text == query, last.startswith(query), text.startswith(query), query in last, query in text)
        first_passed = (*tests, bool(scattered.match(last)), True).index(True)
        return first_passed, (len(text) if query else 0)

    found = ((rank(text), item) for item in items if scattered.match(text := name(item).casefold()))
    return [item for _, item in nsmallest(limit, found, key=lambda each: each[0])]
