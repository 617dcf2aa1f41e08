"""Replacing pieces of a text, so that every character that the model did not change stays as it was."""

import re
from collections.abc import Callable, Sequence
from functools import cache
from itertools import chain, islice, pairwise
from typing import NamedTuple

from pi_textual.base.alignment import align
from pi_textual.base.errors import PitError
from pi_textual.tools.diff import Region, split_lines
from pi_textual.tools.files import LOOKALIKES
from pi_textual.tools.haystack import Haystack
from pi_textual.tools.indentation import indent_of, reindented

_BOM = "\ufeff"
_LISTED_MATCHES = 5
_SPACES = re.compile(r"\s+")


class NoMatch(PitError):
    def __init__(self, label: str, old: str, new: str) -> None:
        super().__init__(f"{label} was not found.")
        self.old, self.new = old, new


class Replaced(NamedTuple):
    text: str
    # The lines that were touched.
    regions: list[Region]
    is_reindented: bool


class _Splice(NamedTuple):
    start: int
    end: int
    label: str
    text: str
    is_reindented: bool = False


def replace_all(text: str, edits: Sequence[tuple[str, str]]) -> Replaced:
    """Apply (old, new) pairs, each matched against `text`. PitError if one cannot be."""
    if not edits:
        raise PitError("edits is empty.")
    body = text.removeprefix(_BOM)
    source = _Source(body, edits)
    splices = sorted(
        source.splice(as_typed(old), as_typed(new), f"edits[{index}].oldText" if len(edits) > 1 else "oldText")
        for index, (old, new) in enumerate(edits)
    )
    for first, second in pairwise(splices):
        if first.end > second.start:
            raise PitError(f"{first.label} and {second.label} overlap. Merge them into one edit.")
    parts, position = [text[: len(text) - len(body)]], 0
    for splice in splices:
        parts += [body[position : splice.start], splice.text]
        position = splice.end
    result = "".join(parts) + body[position:]
    if result == text:
        raise PitError("the new text is the same as the old.")
    return Replaced(result, _regions(source.file, splices), any(splice.is_reindented for splice in splices))


def _regions(file: Haystack, splices: Sequence[_Splice]) -> list[Region]:
    regions: list[Region] = []
    growth = 0
    for splice in splices:
        start, end = file.row_of(splice.start), file.row_of(splice.end) + 1
        new_start = start + growth
        growth += splice.text.count("\n") - (end - 1 - start)
        if regions and start < regions[-1][1]:
            start, _, new_start, _ = regions.pop()
        regions.append((start, end, new_start, end + growth))
    return regions


def as_typed(text: str) -> str:
    return _exact(text.removeprefix(_BOM))


# A view keeps each character's line and column, which is how a match in it leads back to the file.
def _exact(text: str) -> str:
    return text.replace("\r\n", "\n")


def _forgiving(text: str) -> str:
    *lines, last = text.translate(LOOKALIKES).split("\n")
    return "".join(line.rstrip(" \t\r") + "\n" for line in lines) + last


def _unindented(text: str) -> str:
    """This one keeps only the lines."""
    return "\n".join(line.lstrip(" \t") for line in _forgiving(text).split("\n"))


class _Source:
    def __init__(self, text: str, edits: Sequence[tuple[str, str]]) -> None:
        self.file, self._edits = Haystack(text), edits
        self._lines = text.split("\n")
        self._view = cache(self._make_view)

    def _make_view(self, view_of: Callable[[str], str], line_end: str) -> Haystack:
        def needles() -> list[str]:
            return [view_of(as_typed(text) + line_end) for edit in self._edits for text in edit]

        return Haystack(view_of(self.file.text) + line_end, needles)

    def splice(self, old: str, new: str, label: str) -> _Splice:
        if not old:
            raise PitError(f"{label} is empty. To fill a whole file, use write.")
        found = self._match(old, new, label)
        if found and not self._is_too_shallow(old, new, found.start):
            return found
        if (edit := self._reindent(old, new, label)) and (splice := self._match(*edit, label)):
            return splice._replace(is_reindented=True)
        if found:
            return found
        raise NoMatch(label, old, new)

    def _is_too_shallow(self, old: str, new: str, start: int) -> bool:
        """One line with too little indentation matches as it is, and new lines would land outside its block."""
        line_start, indent = self.file.line_starts[self.file.row_of(start)], indent_of(old)
        if not (indent and _SPACES.fullmatch(self.file.text, line_start, start)) or "\n" in old.removesuffix("\n"):
            return False
        return not new or any(line.strip() and indent_of(line) == indent for line in new.split("\n")[1:])

    def _match(self, old: str, new: str, label: str) -> _Splice | None:
        attempts = [(_exact, ""), (_forgiving, "")]
        # In the end, spaces at the end of `old` may stand for the end of a line that has none.
        if old[-1] in " \t" and old.rpartition("\n")[2].strip():
            attempts.append((_forgiving, "\n"))
        for view_of, line_end in attempts:
            view, wanted = self._view(view_of, line_end), view_of(old + line_end)
            if (at := _only_match(view, wanted, label)) is not None:
                start, end = self._offset(view, at), self._offset(view, at + len(wanted) - len(line_end))
                text = self._rewrite(self.file.text[start:end], old, new, view.row_of(at))
                return _Splice(start, end, label, text)
        return None

    def _reindent(self, old: str, new: str, label: str) -> tuple[str, str] | None:
        if not old.strip():
            return None
        view, wanted = self._view(_unindented, ""), _unindented(old)
        if wanted in _unindented(new) and next(view.find_all(_unindented(new)), None) is not None:
            return None  # it wraps or extends these lines, and has been applied already
        subject = f"{label} is not indented as the file is, and apart from that it"
        # What is indented starts a line.
        at = _only_match(view, wanted, subject, at_line_start=bool(indent_of(old) and wanted[0] != "\n"))
        if at is None:
            return None
        row = view.row_of(at)
        actual = self._lines[row : row + old.count("\n") + 1]
        return reindented(old, new, actual, starts_line=at == view.line_starts[row])

    def _offset(self, view: Haystack, index: int) -> int:
        row = view.row_of(index)
        return self.file.line_starts[row] + index - view.line_starts[row]

    def _rewrite(self, matched: str, old: str, new: str, row: int) -> str:
        """`new`, with the file's own line ends, and the file's own version of lines that it repeats from `old`."""
        originals, new_lines = split_lines(matched), split_lines(new)
        lines = []
        for tag, old_start, old_end, new_start, new_end in align(split_lines(old), new_lines):
            if tag == "equal":
                lines += originals[old_start:old_end]
                continue
            for step, line in enumerate(new_lines[new_start:new_end]):
                counterpart = max(min(old_start + step, old_end - 1), 0)
                lines.append(line.replace("\n", self._line_end(row + counterpart)))
        return "".join(lines)

    def _line_end(self, row: int) -> str:
        ended = min(row, len(self._lines) - 2)
        return "\r\n" if ended >= 0 and self._lines[ended].endswith("\r") else "\n"


def _only_match(view: Haystack, wanted: str, label: str, *, at_line_start: bool = False) -> int | None:
    found = view.find_all(wanted)
    if at_line_start:
        found = chain([0] * view.text.startswith(wanted), (at + 1 for at in view.find_all(f"\n{wanted}")))
    matches = list(islice(found, _LISTED_MATCHES + 1))
    if len(matches) > 1:
        rows = ", ".join(str(view.row_of(at) + 1) for at in matches[:_LISTED_MATCHES])
        more = " and more" if len(matches) > _LISTED_MATCHES else ""
        raise PitError(f"{label} occurs more than once (lines {rows}{more}). Add nearby text to make it unique.")
    return matches[0] if matches else None
