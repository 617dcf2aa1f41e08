"""Carrying an edit over to the file's indentation, where the two differ in the same way on every line."""

import re
from collections.abc import Iterator, Sequence
from typing import NamedTuple

# How many spaces a tab may stand for, the likeliest first.
_WIDTHS = (4, 2, 8, 3)
_HERE_DOCUMENT = r"""<<-?(?: ?["']\w|[A-Z])"""


def indent_of(line: str) -> str:
    return line[: len(line) - len(line.lstrip(" \t"))]


class _Rule(NamedTuple):
    """Each `unit` of indentation becomes `new_unit`. Then `removed` goes from the front, and `added` comes there."""

    unit: str
    new_unit: str
    removed: str = ""
    added: str = ""

    @property
    def shifts(self) -> bool:
        return bool(self.removed or self.added)

    def apply(self, indent: str) -> str | None:
        converted = indent.replace(self.unit, self.new_unit)
        return self.added + converted[len(self.removed) :] if converted.startswith(self.removed) else None


def reindented(old: str, new: str, actual: Sequence[str], *, starts_line: bool) -> tuple[str, str] | None:
    """`old` and `new`, indented as the `actual` lines that `old` stands for. None if that would take a guess."""
    old_lines, new_lines = old.split("\n"), new.split("\n")
    if list(map(str.strip, old_lines)) == list(map(str.strip, new_lines)):
        return None  # it is about indentation, and may have been applied already
    typed, real = indent_of(old), indent_of(actual[0])
    if typed and real and typed != real == indent_of(new):
        return None  # only `old` may be off
    if _opens_a_string(new_lines, set(old_lines)):
        return None
    readings = []
    skips = [0] if starts_line else []
    if not typed:  # the first line may have been copied from its first word on
        skips.append(1)
    for skipped in skips:
        lines = list(zip(old_lines, actual, strict=True))[skipped:]
        pairs = {(indent_of(line), indent_of(other)) for line, other in lines if line.strip()}
        known = {indent for _, indent in pairs}
        for rule in _rules(pairs):
            before, after = (_follow(rule, each, skipped, known) for each in (old_lines, new_lines))
            if before is not None and after is not None and not (skipped and rule.shifts):
                lead = real if skipped and starts_line else ""
                readings.append((rule, (lead + before, lead + after)))
    if not readings:
        return None
    rule, edit = min(readings, key=lambda reading: reading[0].shifts)
    is_usual = rule.unit == rule.new_unit or " " * _WIDTHS[0] in (rule.unit, rule.new_unit)
    return edit if is_usual or all(other == edit for _, other in readings) else None


def _opens_a_string(lines: Sequence[str], known: set[str]) -> bool:
    """Indenting would change what a new string of several lines holds. One that starts its line is a doc or a fence."""
    added = [line.strip() for line in lines if line not in known]
    for quote in ('"""', "'''", "`"):
        opening = next((line for line in added if line.count(quote) % 2), None)
        if opening and not opening.startswith(quote):
            return True
    return any(re.search(_HERE_DOCUMENT, line) for line in added)


def _rules(pairs: set[tuple[str, str]]) -> Iterator[_Rule]:
    """Those that turn the first indentation of every pair into the second."""
    if not pairs:
        return
    typed, real = min(pairs)
    spaces = [" " * width for width in _WIDTHS]
    for unit, new_unit in [(" ", " "), *((each, "\t") for each in spaces), *(("\t", each) for each in spaces)]:
        converted = typed.replace(unit, new_unit)
        rule = _Rule(unit, new_unit, converted[: -len(real) or None], real[: -len(converted) or None])
        is_by_whole_levels = unit == new_unit or not (rule.removed + rule.added).replace(new_unit, "")
        if is_by_whole_levels and all(rule.apply(each) == wanted for each, wanted in pairs):
            yield rule


def _follow(rule: _Rule, lines: Sequence[str], skipped: int, known: set[str]) -> str | None:
    """None if a line would go left of the margin, or mix tabs and spaces as the `known` indentations do not."""
    result = list(lines[:skipped])
    has_tabs = any("\t" in each for each in known)
    for number, line in enumerate(lines[skipped:], skipped + 1):
        if not (line if number == len(lines) else line.strip()):  # the last leads on to the rest of a line
            result.append("")
            continue
        indent = rule.apply(indent_of(line))
        if indent is None:
            return None
        # One space after tabs aligns the star of a block comment.
        is_foreign = " " in indent.removesuffix(" ") if has_tabs else "\t" in indent and any(known)
        if is_foreign and indent not in known:
            return None
        result.append(indent + line.lstrip(" \t"))
    return "\n".join(result)
