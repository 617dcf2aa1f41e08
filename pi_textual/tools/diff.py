"""What changed between two texts, line by line."""

import io
from collections.abc import Iterator, Sequence

from pi_textual.base.alignment import Stretch, align
from pi_textual.base.files import Json

# The start and end of some old lines, and of the new ones in their place.
Region = tuple[int, int, int, int]

_CONTEXT = 4


def split_lines(text: str) -> list[str]:
    """Lines with their ends. Only LF ends one."""
    return io.StringIO(text, newline="\n").readlines()


def count_changes(before: str, after: str) -> tuple[int, int]:
    """How many lines were added, and how many removed."""
    old, new = split_lines(before), split_lines(after)
    kept = sum(end - start for tag, start, end, _, _ in align(old, new) if tag == "equal")
    return len(new) - kept, len(old) - kept


def describe_change(name: str, before: str, after: str, regions: Sequence[Region]) -> Json:
    """The `details` of an edit, as Pi stores them: a numbered diff, a unified patch and the first changed line.

    Only `regions` are compared, so that in a repetitive file the lines that were edited are the ones shown.
    """
    old, new = split_lines(before), split_lines(after)
    changes = [
        (tag, old_start + a, old_start + b, new_start + c, new_start + d)
        for old_start, old_end, new_start, new_end in regions
        for tag, a, b, c, d in align(old[old_start:old_end], new[new_start:new_end])
        if tag != "equal"
    ]
    hunks = _hunks(changes)
    width = len(str(max(len(old), len(new))))
    diff: list[str] = []
    patch = [f"--- {name}\n+++ {name}\n"]
    for hunk in hunks:
        rows = list(_rows(hunk, old, new))
        if diff:
            diff.append(f" {'':{width}} ...")
        diff += [f"{sign}{number:{width}} " + line.rstrip("\r\n").removeprefix("\ufeff") for sign, number, line in rows]
        lead = min(_CONTEXT, hunk[0][1])
        signs = [sign for sign, _, _ in rows]
        removed = _span(hunk[0][1] - lead, len(signs) - signs.count("+"))
        added = _span(hunk[0][3] - lead, len(signs) - signs.count("-"))
        patch.append(f"@@ -{removed} +{added} @@\n")
        patch += [
            sign + line + ("" if line.endswith("\n") else "\n\\ No newline at end of file\n") for sign, _, line in rows
        ]
    return {"diff": "\n".join(diff), "patch": "".join(patch), "firstChangedLine": hunks[0][0][3] + 1 if hunks else 1}


def _hunks(changes: list[Stretch]) -> list[list[Stretch]]:
    hunks: list[list[Stretch]] = []
    for change in changes:
        if hunks and change[1] - hunks[-1][-1][2] <= 2 * _CONTEXT:
            hunks[-1].append(change)
        else:
            hunks.append([change])
    return hunks


def _rows(hunk: list[Stretch], old: list[str], new: list[str]) -> Iterator[tuple[str, int, str]]:
    """Sign, line number and text. Added lines have their new number and the others their old one."""
    position = max(hunk[0][1] - _CONTEXT, 0)
    for _, old_start, old_end, new_start, new_end in hunk:
        yield from ((" ", n + 1, old[n]) for n in range(position, old_start))
        yield from (("-", n + 1, old[n]) for n in range(old_start, old_end))
        yield from (("+", n + 1, new[n]) for n in range(new_start, new_end))
        position = old_end
    yield from ((" ", n + 1, old[n]) for n in range(position, min(position + _CONTEXT, len(old))))


def _span(start: int, count: int) -> str:
    """A hunk's range counts from 1. An empty one names the line before it."""
    return f"{start + 1 if count else start},{count}"
