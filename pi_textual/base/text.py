"""Making foreign text safe to store and to draw."""

import re
from collections.abc import Sequence
from unicodedata import category

# Most text needs none of these, so `re` compiles them on first use.
_ESCAPES = (
    r"(?:\x1b\[|\x9b)[0-?]*[ -/]*[@-~]?"  # CSI
    r"|(?:\x1b[\]PX^_]|[\x90\x98\x9d-\x9f])[^\x07\x1b\x9c\n]*(?:\x07|\x9c|\x1b\\)?"  # OSC and its kin, ended or not
    r"|\x1b[ -/]*[0-~]?"
)
_CONTROLS = "[\x00-\x08\x0b-\x1f\x7f-\x9f\u061c\u200e\u200f\u202a-\u202e\u2066-\u2069]"
_LINE_ENDS = "\r\n?|[\u2028\u2029]"
_SURROGATE = "[\ud800-\udfff]"
_INCIDENTAL = (
    r"(?<![\w.])(?:\d+ ?[hm] ?){0,2}\d+(?:[.,]\d+)? ?(?:[mµun]?s|secs?|(?:milli)?seconds?)\b"
    r"|\d?\d:\d\d:\d\d(?:[.,]\d+)?|\d\d:\d\d\.\d+|0x[0-9a-f]{6,}|Full output: \S+"
    r"|(?i:duration\w*|time|elapsed)\"?[:=]? ?[\d.:]+|(?<![\d.])[\d.]+ \w+/s\b|/pytest-\d+|/tmp\w{8}\b"
)


def well_formed(text: str) -> str:
    """Text that UTF-8 can hold: surrogate pairs are joined, and lone halves become U+FFFD."""
    if text.isascii() or not re.search(_SURROGATE, text):
        return text
    return text.encode("utf-16", "surrogatepass").decode("utf-16", "replace")


def with_lf(text: str) -> str:
    return text.replace("\r\n", "\n").replace("\r", "\n")


def strip_escapes(text: str) -> str:
    return re.sub(_ESCAPES, "", text)


def sanitize(text: str) -> str:
    """Text with no escape sequence, bidirectional mark or control character other than LF and tab."""
    if text.replace("\n", "").replace("\t", "").isprintable():  # as nearly all is, and this is ten times as quick
        return text
    return re.sub(_CONTROLS, "", re.sub(_LINE_ENDS, "\n", strip_escapes(well_formed(text))))


def one_line(text: str) -> str:
    """Sanitised text with each run of white space as one space."""
    return " ".join(sanitize(text).split())


def without_incidentals(output: str) -> str:
    """Less what differs between two runs of one failure: durations, times of day, addresses, a long output's file."""
    return re.sub(_INCIDENTAL, "", output)


def graphemes(text: str) -> list[str]:
    """The characters as a reader counts them: a flag or a joined emoji is one."""
    if text.isascii() or all(map(_stands_alone, set(text))):  # which spares the first key a slow import
        return list(text)
    from wcwidth import iter_graphemes

    return list(iter_graphemes(text))


def _stands_alone(character: str) -> bool:
    """Cased letters, digits, punctuation and the symbols below the emoji do not join each other."""
    return character < "\U0001f000" and category(character).startswith(("Lu", "Ll", "N", "P", "S", "Z"))


def cell_width(text: str) -> int:
    from rich.cells import cell_len

    return cell_len(text)


def truncate(text: str, width: int) -> str:
    """One line cut to `width` terminal cells, between graphemes, ending in `…` if anything was cut."""
    if cell_width(text) <= width:
        return text
    kept, room = [], width - 1
    for grapheme in graphemes(text):
        room -= cell_width(grapheme)
        if room < 0:
            break
        kept.append(grapheme)
    return "".join(kept) + "…" if width > 0 else ""


def truncate_start(text: str, width: int) -> str:
    """`truncate` that keeps the end, which in a path says the most."""
    return truncate(text[::-1], width)[::-1]


def spelled_out(text: str, kept: str = "") -> str:
    """With an escape such as `\\x1b` for each character that cannot be printed, apart from those that are `kept`."""
    if text.isprintable():
        return text
    return "".join(each if each.isprintable() or each in kept else ascii(each)[1:-1] for each in text)


def common_start(old: Sequence[str], new: Sequence[str]) -> int:
    """How many lines, or words, the two begin with alike."""
    return next((at for at, (a, b) in enumerate(zip(old, new, strict=False)) if a != b), min(len(old), len(new)))
