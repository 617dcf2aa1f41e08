"""The sanitiser for what a pin says, which is model output and so is not trusted."""

import re
from unicodedata import category

from pi_textual.extensions.helpers import graphemes, one_line

# A lone surrogate in a model's reply has become U+FFFD by the time that it gets here.
_SURROGATES = re.compile("[\ud800-\udfff\ufffd]")
# Letters and symbols by their category, though they draw nothing.
_FILLERS = "\u115f\u1160\u2800\u3164\uffa0"
_JOINERS = "\u200c\u200d"
# The one place where tag characters are not hidden text: the flags of England, Scotland and Wales.
_TAG_FLAG = re.compile("\U0001f3f4[\U000e0030-\U000e007a]{4,6}\U000e007f")
_MOST_MARKS = 4
_LONGEST_GRAPHEME = 32


def clean(text: str) -> str:
    """One line with no escape sequence, control, invisible character or tower of combining marks."""
    line = one_line(_SURROGATES.sub("", text))
    if line.isascii():
        return line
    return " ".join(filter(None, map(_clean_word, line.split())))


def shorten(text: str, limit: int) -> str:
    """At most `limit` graphemes, the last being `…` if any were cut."""
    parts = graphemes(text)
    return text if len(parts) <= limit else "".join(parts[: limit - 1]) + "…"


def _clean_word(word: str) -> str:
    in_flags = {index for flag in _TAG_FLAG.finditer(word) for index in range(*flag.span())}
    kept: list[str] = []
    marks = 0
    for index, character in enumerate(word):
        kind = category(character)
        if character in _JOINERS:
            # They shape emoji and the scripts of Iran and India, and mean nothing next to ASCII or each other.
            is_kept = bool(kept) and not kept[-1].isascii() and kept[-1] not in _JOINERS
        elif kind.startswith("M"):
            marks += 1
            is_kept = bool(kept) and marks <= _MOST_MARKS
        else:
            is_kept = index in in_flags or (kind != "Cf" and character not in _FILLERS)
            marks = 0 if is_kept else marks
        if is_kept:
            kept.append(character)
    return "".join(each[:_LONGEST_GRAPHEME] for each in graphemes("".join(kept))).rstrip(_JOINERS)
