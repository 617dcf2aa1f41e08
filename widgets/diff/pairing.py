"""Which added line took the place of which removed one, and the words in which the two differ."""

import re
from collections.abc import Iterator, Sequence
from itertools import accumulate, groupby, zip_longest

from pi_textual.base.alignment import align
from pi_textual.widgets.diff.lines import REMARK, DiffLine

# The positions of the line on the old side and of that on the new. For an unchanged line they are the same.
Pair = tuple[int | None, int | None]
Stretches = list[tuple[int, int]]

_TOKEN = re.compile(r"\w+|\s+|.")
_WORD = re.compile(r"\w+")
_LEAST_LIKENESS = 0.4
# These keep the cost of a line fixed.
_LOOK_AHEAD = 12
_LARGEST_SEARCHED_BLOCK = 200


def pair_up(lines: Sequence[DiffLine]) -> list[Pair]:
    pairs: list[Pair] = []
    for is_block, run in groupby(range(len(lines)), lambda at: lines[at].is_change or lines[at].sign == REMARK):
        positions = list(run)
        if is_block:
            pairs += _pairs_in_block(lines, positions)
        else:
            pairs += zip(positions, positions, strict=True)
    return pairs


def _pairs_in_block(lines: Sequence[DiffLine], block: list[int]) -> Iterator[Pair]:
    # A remark is about the line before it.
    is_old = {at: lines[at].sign == "-" or (lines[at].sign == REMARK and lines[at - 1].sign == "-") for at in block}
    old, new = [at for at in block if is_old[at]], [at for at in block if not is_old[at]]
    old_start = new_start = 0
    if old and new and 2 < len(block) <= _LARGEST_SEARCHED_BLOCK:
        words = {at: set(_WORD.findall(lines[at].text)) for at in block}
        for old_at, position in enumerate(old):
            likeness = [_likeness(words[position], words[at]) for at in new[new_start : new_start + _LOOK_AHEAD]]
            if max(likeness, default=0) >= _LEAST_LIKENESS:
                new_at = new_start + likeness.index(max(likeness))
                yield from zip_longest(old[old_start:old_at], new[new_start:new_at])
                yield position, new[new_at]
                old_start, new_start = old_at + 1, new_at + 1
    yield from zip_longest(old[old_start:], new[new_start:])


def _likeness(old: set[str], new: set[str]) -> float:
    return len(old & new) / max(1, len(old | new))


def changed_words(old: str, new: str) -> tuple[Stretches, Stretches]:
    """For each line, the start and end of what the other lacks. Nothing if they have little in common."""
    a, b = _TOKEN.findall(old), _TOKEN.findall(new)
    changes = [each[1:] for each in align(a, b) if each[0] != "equal"]
    gone, come = _stretches(a, [each[:2] for each in changes]), _stretches(b, [each[2:] for each in changes])
    if max(_kept_share(old, gone), _kept_share(new, come)) < 0.5:
        return [], []
    return gone, come


def _stretches(tokens: Sequence[str], changes: Stretches) -> Stretches:
    """From tokens to characters. Changes with one character between them read better as one."""
    offsets = [0, *accumulate(map(len, tokens))]
    stretches: Stretches = []
    for first, last in changes:
        start, end = offsets[first], offsets[last]
        if start == end:
            continue
        if stretches and start - stretches[-1][1] <= 1:
            start = stretches.pop()[0]
        stretches.append((start, end))
    return stretches


def _kept_share(text: str, changed: Stretches) -> float:
    """Indentation does not make two lines alike."""
    size = len(text.strip())
    return 1 - sum(len(text[start:end].strip()) for start, end in changed) / size if size else 0
