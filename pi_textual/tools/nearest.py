"""For an edit that does not match: the lines of the file that are most like it, and how they differ.

The file is passed over a few times, and only a few short stretches of it are compared closely.
"""

import heapq
from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence

from pi_textual.base.alignment import align
from pi_textual.base.text import common_start, spelled_out
from pi_textual.base.units import plural
from pi_textual.tools.indentation import indent_of

_CANDIDATES = 8
# A line that occurs more often, as `}` does, says little about the place.
_COMMON = 20
_PIECE = 4
_PIECES = 12
_LEAST_LIKENESS = 0.3
_SHOWN_LINES = 30
_LINES_BEFORE = 5
_LINE_LENGTH = 300
_QUOTE_LENGTH = 80
_DIFFERENCES = 5
_AT_THE_EDGES = "Only line breaks or spaces differ, such as those at the start or end of oldText."


def describe_nearest(text: str, old: str) -> str | None:
    """None if nothing in `text` is like `old`. Both have LF line ends."""
    lines, wanted = text.removesuffix("\n").split("\n"), old.strip("\n").split("\n")
    pieces = _pieces(wanted)
    starts = sorted({max(start, 0) for start in (*_by_equal_lines(lines, wanted), *_by_similar_line(lines, wanted))})
    scores = {start: _likeness(pieces, _excerpts(lines[start : start + len(wanted)], wanted)) for start in starts}
    start = max(starts, key=scores.__getitem__, default=None)
    if start is None or scores[start] < _LEAST_LIKENESS:
        return None
    # Of a long text, the part where it first differs.
    same = common_start(lines[start : start + len(wanted)], wanted)
    skipped = max(same - _LINES_BEFORE, 0) if len(wanted) > _SHOWN_LINES else 0
    start, wanted = start + skipped, wanted[skipped : skipped + _SHOWN_LINES]
    start, end = _extent(lines, start, wanted)
    shown = _excerpts(lines[start:end], wanted)
    place = f"line {end}" if end - start == 1 else f"lines {start + 1}-{end}"
    differences = list(_differences(shown, wanted, start + 1)) or [_AT_THE_EDGES]
    if more := differences[_DIFFERENCES:]:
        differences[_DIFFERENCES:] = [f"And {len(more)} more."]
    return "\n".join([f"The nearest text is at {place}:", "", *map(_clipped, shown), "", *differences])


def _by_equal_lines(lines: Sequence[str], wanted: Sequence[str]) -> list[int]:
    """Each line that the two share votes for a start. Long and rare lines count most."""
    offsets = {line.strip(): at for at, line in reversed(list(enumerate(wanted))) if line.strip()}
    rows: dict[str, list[int]] = defaultdict(list)
    for row, line in enumerate(map(str.strip, lines)):
        if line in offsets and len(rows[line]) < _COMMON:
            rows[line].append(row)
    votes: dict[int, float] = defaultdict(float)
    for line, found in rows.items():
        for row in found:
            votes[row - offsets[line]] += len(line) / len(found)
    return heapq.nlargest(_CANDIDATES, votes, key=votes.__getitem__)


def _by_similar_line(lines: Sequence[str], wanted: Sequence[str]) -> list[int]:
    """The starts at which the longest line of `wanted` meets a line with many of its pieces."""
    offset = max(range(len(wanted)), key=lambda at: len(wanted[at].strip()))
    probe, hits = wanted[offset].strip(), Counter[int]()
    for piece in _samples(probe):
        hits.update([row for row, line in enumerate(lines) if piece in line])
    best = heapq.nlargest(_CANDIDATES, hits, key=lambda row: (hits[row], -abs(len(lines[row].strip()) - len(probe))))
    return [row - offset for row in best]


def _samples(line: str) -> list[str]:
    size = min(_PIECE, len(line) // 2 or 1)
    return [line[at : at + size] for at in range(0, len(line) - size + 1, len(line) // _PIECES + 1)]


def _pieces(lines: Sequence[str]) -> set[str]:
    text = " ".join(["", *" ".join(lines).lower().split(), ""])
    return {text[at : at + 3] for at in range(len(text) - 2)}


def _likeness(pieces: set[str], lines: Sequence[str]) -> float:
    """From 0 to 1. What the lines have beyond the pieces counts for little, as an edit may be of part of a line."""
    theirs = _pieces(lines)
    return len(pieces & theirs) / (len(pieces) + len(theirs - pieces) / 10 or 1)


def _extent(lines: Sequence[str], start: int, wanted: Sequence[str]) -> tuple[int, int]:
    """Where the stretch starts and ends, given that `wanted` may lack some of its lines, or have more."""
    first = max(start - _LINES_BEFORE, 0)
    around = [line.strip() for line in lines[first : start + len(wanted) + _LINES_BEFORE]]
    typed = [line.strip() for line in wanted]
    shared = [each for each in align(around, typed) if each[0] == "equal" and _has_words(typed[each[3] : each[4]])]
    in_place = sum(line == real for line, real in zip(typed, around[start - first :], strict=False))
    if in_place >= sum(each[2] - each[1] for each in shared):
        return start, min(start + len(wanted), len(lines))
    (_, top, _, above, _), (_, _, bottom, _, done) = shared[0], shared[-1]
    return max(first + top - above, 0), min(first + bottom + len(wanted) - done, len(lines))


def _has_words(lines: Sequence[str]) -> bool:
    return any(map(str.isalnum, "".join(lines)))


def _excerpts(lines: Sequence[str], wanted: Sequence[str]) -> list[str]:
    """Of a line far longer than any that is wanted, as in a minified file, the part that may be meant."""
    probe = max(wanted, key=len).strip()
    samples, length = _samples(probe), len(probe) + _LINE_LENGTH // 2

    def excerpt(line: str) -> str:
        if len(line) <= len(probe) + _LINE_LENGTH:
            return line
        rarest = min((each for each in samples if each in line), key=line.count, default="")
        start = max(line.find(rarest) - probe.find(rarest) - _LINE_LENGTH // 4, 0)
        return "…" * (start > 0) + line[start : start + length] + "…" * (start + length < len(line))

    return list(map(excerpt, lines))


def _clipped(line: str) -> str:
    return line if len(line) <= 2 * _LINE_LENGTH else f"{line[: 2 * _LINE_LENGTH]}…"


def _differences(real: Sequence[str], wanted: Sequence[str], first: int) -> Iterator[str]:
    for _, start, end, typed_start, typed_end in align([*map(str.strip, real)], [*map(str.strip, wanted)]):
        paired = min(end - start, typed_end - typed_start)
        for step in range(paired):
            if difference := _difference(real[start + step], wanted[typed_start + step]):
                yield f"Line {first + start + step} {difference}"
        for row in range(start + paired, end):
            yield f"Line {first + row}{'' if real[row].strip() else ', which is blank,'} is missing from oldText."
        for line in wanted[typed_start + paired : typed_end]:
            yield f"oldText has a line that is not there: {_quoted(line.strip(), 0)}"


def _difference(real: str, typed: str) -> str | None:
    if real.rstrip() == typed.rstrip():
        return None
    if real.strip() == typed.strip() and indent_of(real) != indent_of(typed):
        return f"is indented by {_in_words(indent_of(real))}, and in oldText by {_in_words(indent_of(typed))}."
    real, typed = real.strip(" \t"), typed.strip(" \t")
    if not real.startswith(typed[:_PIECE]):  # `typed` may start within the line
        real = real[max(real.find(typed[: 2 * _PIECE]), 0) :]
    at = common_start(real, typed)
    return f"has {_quoted(real, at)} where oldText has {_quoted(typed, at)}" if real != typed else None


def _in_words(indent: str) -> str:
    counts = {"tab": indent.count("\t"), "space": indent.count(" ")}
    return " and ".join(plural(count, noun) for noun, count in counts.items() if count) or "nothing"


def _quoted(line: str, at: int) -> str:
    """The part around a column, with what cannot be seen spelled out."""
    start = max(at - _QUOTE_LENGTH // 2, 0)
    part = spelled_out(line[start : start + _QUOTE_LENGTH])
    return f"`{'…' * (start > 0)}{part}{'…' * (start + _QUOTE_LENGTH < len(line))}`"
