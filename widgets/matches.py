"""Showing where the words of a search stand in a text. The words are casefolded."""

import re
from bisect import bisect_left, bisect_right
from collections.abc import Iterator, Sequence
from itertools import accumulate

from rich.text import Text

from pi_textual.base.text import cell_width, one_line

MATCH_STYLE = "bold underline searchMatchText on searchMatchBg"


def best_place(text: str, words: Sequence[str]) -> tuple[int, int]:
    """The start and end of the words as a phrase, or else of the longest that is there. Empty if none is."""
    for wanted in (" ".join(words), *sorted(words, key=len, reverse=True)):
        for place in _places(text, wanted):
            return place
    return 0, 0


def around(text: str, words: Sequence[str], before: int, after: int) -> str:
    """One line of about `before` cells, the best match and `after` characters. It begins with a whole word."""
    text = one_line(text)
    start, end = best_place(text, words)
    first = max(0, start - before)
    while cell_width(text[first:start]) > before:
        first += 1
    if first == 0:
        return text[: end + after]
    return "…" + text[text.find(" ", first - 1, start) + 1 or first : end + after]


def marked(text: str, words: Sequence[str], style: str = "") -> Text:
    shown = Text(text, style)
    for wanted in {" ".join(words), *words}:
        for start, end in _places(text, wanted):
            shown.stylize(MATCH_STYLE, start, end)
    return shown


def _places(text: str, wanted: str) -> Iterator[tuple[int, int]]:
    folded = text.casefold()
    if not wanted or wanted not in folded:
        return
    # Folding lengthens a few letters, as ß to ss.
    edges: Sequence[int] = range(len(text) + 1)
    if len(folded) != len(text):
        edges = list(accumulate((len(each.casefold()) for each in text), initial=0))
    for match in re.finditer(re.escape(wanted), folded):
        yield bisect_right(edges, match.start()) - 1, bisect_left(edges, match.end())
