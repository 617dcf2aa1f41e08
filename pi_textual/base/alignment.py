"""Which lines, or words, two sequences share, at a cost that grows with their length and no faster.

difflib reads best, but can take cubic time, so it gets a budget. What it cannot afford is matched another way.
"""

from bisect import bisect_left
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from itertools import accumulate

from pi_textual.base.abandoning import stop_if_abandoned
from pi_textual.base.text import common_start

# A tag such as `equal`, then the start and end in the old items and in the new.
Stretch = tuple[str, int, int, int, int]
# Where some shared items start in the old and in the new, and how many they are.
_Run = tuple[int, int, int]

_STEPS_PER_ITEM = 40
_MOST_STEPS = 400_000
# Up to this many items a side, the best match is found.
_WINDOW = 4096


def align(old: Sequence[str], new: Sequence[str]) -> list[Stretch]:
    """Stretches that cover both. The common start and end are set aside, so a small change is quick."""
    head = common_start(old, new)
    tail = common_start(old[head:][::-1], new[head:][::-1])
    old_end, new_end = len(old) - tail, len(new) - tail
    a, b = old[head:old_end], new[head:new_end]
    stretches: list[Stretch] = [("equal", 0, head, 0, head)]
    old_at = new_at = head
    for i, j, size in (*_shared(a, b), (len(a), len(b), 0)):
        i, j = i + head, j + head
        if old_at < i or new_at < j:
            stretches.append(
                ("insert" if old_at == i else "delete" if new_at == j else "replace", old_at, i, new_at, j)
            )
        old_at, new_at = i + size, j + size
        if size:
            stretches.append(("equal", i, old_at, j, new_at))
    return [*stretches, ("equal", old_end, len(old), new_end, len(new))]


def _shared(old: Sequence[str], new: Sequence[str]) -> Iterable[_Run]:
    stop_if_abandoned()
    common = set(old).intersection(new)
    if not common:
        return []
    if (runs := _longest_first(old, new)) is not None:
        return runs
    old_rows, new_rows = ([at for at, item in enumerate(side) if item in common] for side in (old, new))
    stop_if_abandoned()
    pairs = _pairs([old[at] for at in old_rows], [new[at] for at in new_rows])
    return _runs((old_rows[i], new_rows[j]) for i, j in pairs)


def _longest_first(old: Sequence[str], new: Sequence[str]) -> list[_Run] | None:
    """The longest run, then the same on either side of it. None if that is over the budget."""
    from difflib import SequenceMatcher

    budget = min(_STEPS_PER_ITEM * (len(old) + len(new)), _MOST_STEPS)
    if len(old) + len(new) > budget // 4:
        return None
    matcher, counts = SequenceMatcher(None, old, new), Counter(new)
    # It passes over frequent items, and would find nothing where most are.
    frequent: set[str] = vars(matcher)["bpopular"]
    if 2 * sum(counts[item] for item in frequent) > len(new):
        return None
    steps_before = [0, *accumulate(1 if item in frequent else 1 + counts[item] for item in old)]
    runs, ranges = [], [(0, len(old), 0, len(new))]
    while ranges:
        old_start, old_end, new_start, new_end = ranges.pop()
        if (budget := budget - steps_before[old_end] + steps_before[old_start]) < 0:
            return None
        i, j, size = matcher.find_longest_match(old_start, old_end, new_start, new_end)
        if size:
            runs.append((i, j, size))
            sides = (old_start, i, new_start, j), (i + size, old_end, j + size, new_end)
            ranges += [side for side in sides if side[0] < side[1] and side[2] < side[3]]
    return list(_runs((i + step, j + step) for i, j, size in sorted(runs) for step in range(size)))


def _pairs(old: Sequence[str], new: Sequence[str]) -> Iterator[tuple[int, int]]:
    """The positions of matched items, rising. Long sequences are first parted at items that each has once."""
    anchors = _anchors(old, new) if max(len(old), len(new)) > _WINDOW else []
    old_at = new_at = 0
    for i, j in (*anchors, (len(old), len(new))):
        stop_if_abandoned()
        if old_at < i and new_at < j:
            yield from ((old_at + a, new_at + b) for a, b in _by_windows(old[old_at:i], new[new_at:j]))
        if i < len(old):
            yield i, j
        old_at, new_at = i + 1, j + 1


def _anchors(old: Sequence[str], new: Sequence[str]) -> list[tuple[int, int]]:
    """Of the items that each side has once, the most that are in the same order on both."""
    old_counts, new_counts = Counter(old), Counter(new)
    places = {item: at for at, item in enumerate(new) if new_counts[item] == 1 and old_counts[item] == 1}
    # For each length, the chain that ends earliest in `new`: that end, and its position in `old`.
    ends: list[int] = []
    lasts: list[int] = []
    previous = [-1] * len(old)
    for i, item in enumerate(old):
        stop_if_abandoned()
        if (j := places.get(item)) is not None:
            length = bisect_left(ends, j)
            previous[i] = lasts[length - 1] if length else -1
            ends[length : length + 1], lasts[length : length + 1] = [j], [i]
    chain, i = [], lasts[-1] if lasts else -1
    while i >= 0:
        chain.append((i, places[old[i]]))
        i = previous[i]
    return chain[::-1]


def _by_windows(old: Sequence[str], new: Sequence[str]) -> Iterator[tuple[int, int]]:
    """Only the first half of a window's match is kept, since the rest may depend on what follows it."""
    old_at = new_at = 0
    while old_at < len(old) and new_at < len(new):
        stop_if_abandoned()
        a, b = old[old_at : old_at + _WINDOW], new[new_at : new_at + _WINDOW]
        is_last = old_at + len(a) == len(old) and new_at + len(b) == len(new)
        pairs = _best_match(a, b)
        kept = pairs if is_last else pairs[: (len(pairs) + 1) // 2]
        yield from ((old_at + i, new_at + j) for i, j in kept)
        if is_last:
            return
        old_step, new_step = (kept[-1][0] + 1, kept[-1][1] + 1) if kept else (0, 0)
        if max(old_step, new_step) < _WINDOW // 4:  # little is shared here, so the side with more left moves on
            is_old_longer = len(old) - old_at > len(new) - new_at
            old_step, new_step = (_WINDOW // 2, new_step) if is_old_longer else (old_step, _WINDOW // 2)
        old_at, new_at = old_at + old_step, new_at + new_step


def _best_match(old: Sequence[str], new: Sequence[str]) -> list[tuple[int, int]]:
    """A longest common subsequence. Each row of the usual table is one integer, with a bit for each new item.

    The table is of the reversed sequences, so that it is read from the start and takes each match as early as it can.
    """
    bits: dict[str, int] = {}
    for at, item in enumerate(reversed(new)):
        bits[item] = bits.get(item, 0) | 1 << at
    row = full = (1 << len(new)) - 1
    rows = []
    for item in reversed(old):
        matched = row & bits.get(item, 0)
        rows.append(row := ((row + matched) | (row - matched)) & full)
    pairs, i, j = [], 0, 0
    while i < len(old) and j < len(new):
        if old[i] == new[j]:
            pairs.append((i, j))
            i, j = i + 1, j + 1
        elif rows[-1 - i] >> (len(new) - 1 - j) & 1:  # the match is as long without this new item
            j += 1
        else:
            i += 1
    return pairs


def _runs(pairs: Iterable[tuple[int, int]]) -> Iterator[_Run]:
    old_start = new_start = size = 0
    for i, j in pairs:
        if i != old_start + size or j != new_start + size:
            if size:
                yield old_start, new_start, size
            old_start, new_start, size = i, j, 0
        size += 1
    if size:
        yield old_start, new_start, size
