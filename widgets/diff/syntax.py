"""Syntax colours for the lines of a diff, worked out a few dozen at a time as they come into view."""

import re
from collections.abc import Sequence
from functools import cache
from pathlib import PurePosixPath

from rich.text import Span

from pi_textual.widgets.diff.lines import GAP, DiffLine
from pi_textual.widgets.markdown.code import highlight

_CHUNK = 40
_LOOK_BACK = 200
# What may have been opened above the lines at hand, and what closes it.
_ENCLOSURES = {'"""': '"""', "/*": "*/"}


class Syntax:
    def __init__(self, lines: Sequence[DiffLine], path: str) -> None:
        self._lines, self._path = lines, path
        self._spans: dict[int, list[Span]] = {}

    def spans_of(self, at: int) -> list[Span]:
        if at not in self._spans:
            self._colour_chunk(at)
        return self._spans[at]

    def _colour_chunk(self, at: int) -> None:
        """The old and the new side are each a program of their own, and so is each hunk."""
        signs = "- " if self._lines[at].sign == "-" else "+ "
        chunk_start = at - at % _CHUNK
        start, end = self._hunk_around(at, max(0, chunk_start - _LOOK_BACK), chunk_start + _CHUNK)
        side = [each for each in range(start, end) if self._lines[each].sign in signs]
        language = language_of(self._path)
        texts = [self._lines[each].text for each in side]
        above = sum(each < chunk_start for each in side)
        opener = _open_after(texts, above, language, is_file_start=self._lines[side[0]].number == 1)
        coloured = highlight("\n".join([opener, *texts[above:]]) if opener else "\n".join(texts[above:]), language)
        rows = coloured.split("\n", allow_blank=True)[bool(opener) :]
        for each, row in zip(side[above:], rows, strict=True):
            self._spans.setdefault(each, row.spans)

    def _hunk_around(self, at: int, lowest: int, limit: int) -> tuple[int, int]:
        gaps = [each for each in range(lowest, min(limit, len(self._lines))) if self._lines[each].sign == GAP]
        start = max((each for each in gaps if each < at), default=lowest)
        return start, min((each for each in gaps if each > at), default=min(limit, len(self._lines)))


def _open_after(texts: Sequence[str], count: int, language: str, *, is_file_start: bool) -> str:
    """The string or comment that is open after the first `count` lines, if any. For line 1 that is a guess."""
    whole, above = "\n".join(texts), "\n".join(texts[:count])
    for opener, closer in _ENCLOSURES.items():
        if closer not in whole or not _spans_lines(opener, language):
            continue
        if opener == closer:
            starts_inside = not is_file_start and _is_closing(whole, closer)
            is_open = starts_inside != bool(above.count(closer) % 2)
        elif opener in above or closer in above:
            is_open = above.rfind(opener) > above.rfind(closer)
        else:
            is_open = opener not in whole.partition(closer)[0]
        if is_open:
            return opener
    return ""


def _is_closing(text: str, quotes: str) -> bool:
    """Whether the first quotes end a string: words do not follow them, and nothing before them asks for a value."""
    before, _, after = text.partition(quotes)
    return bool(re.match(r"[,)]|\.\w|\n|$", after)) and not re.search(r"[=(:,]\s*[fbr]*$", before[-200:])


@cache
def _spans_lines(opener: str, language: str) -> bool:
    spans = highlight(f"{opener}\nx\n{_ENCLOSURES[opener]}", language).spans
    roles = [role for start, end, role in spans if start <= len(opener) + 1 < end]
    return roles in (["syntaxString"], ["syntaxComment"]) and language not in ("bash", "sh", "yaml")


def language_of(path: str) -> str:
    name = PurePosixPath(path)
    languages = _languages()
    return languages.get(name.name) or languages.get(f"*{name.suffix}", "")


@cache
def _languages() -> dict[str, str]:
    """By pattern. Pygments's own look-up scans the installed packages on every call."""
    from pygments.lexers import get_all_lexers

    languages: dict[str, str] = {}
    for _, aliases, patterns, _ in get_all_lexers(plugins=False):
        for pattern in patterns if aliases else ():
            if pattern not in languages or pattern.removeprefix("*.") in aliases:
                languages[pattern] = aliases[0]
    return languages
