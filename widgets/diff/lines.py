"""The lines of a diff, read from a patch or from the numbered form that an edit stores."""

import re
from typing import NamedTuple

CHANGES = ("+", "-")
GAP, REMARK = "@", "\\"
_LONGEST_LINE = 10_000
_HUNK = re.compile(r"@@ -(\d+)\S* \+(\d+)\S* @@ ?(.*)")
_NUMBERED = re.compile(r"([-+ ]) *(\d{1,9}) (.*)", re.DOTALL)


class DiffLine(NamedTuple):
    """`sign` is `+`, `-` or a space for a line of the file, `@` where lines are left out, and `\\` for a remark.

    A line that one side lacks has the number there of the line that follows. `text` is safe to draw.
    """

    sign: str
    old: int
    new: int
    text: str

    @property
    def is_change(self) -> bool:
        return self.sign in CHANGES

    @property
    def is_code(self) -> bool:
        return self.sign not in (GAP, REMARK)

    @property
    def number(self) -> int:
        return self.old if self.sign == "-" else self.new


def lines_of_patch(hunks: str) -> list[DiffLine]:
    """`hunks` is one file's part of a unified diff, from its first `@@` on."""
    rows = hunks.removesuffix("\n").split("\n")
    unmarked = set(rows) if "\r" in hunks or "\ufeff" in hunks else set()
    lines: list[DiffLine] = []
    old = new = 1
    for row in rows:
        sign, text = row[:1], row[1:]
        if sign == GAP and (start := _HUNK.match(row)):
            old, new = max(1, int(start[1])), max(1, int(start[2]))
            if max(old, new) > 1:
                lines.append(DiffLine(GAP, old, new, visible(start[3].strip())))
        elif sign == REMARK:
            lines.append(DiffLine(REMARK, old, new, "no line end"))
        elif sign:
            bare = text.removeprefix("\ufeff").removesuffix("\r")
            # A line end or a byte-order mark shows only where it is all that changed.
            is_the_change = sign in CHANGES and {"+": "-", "-": "+"}[sign] + bare in unmarked
            lines.append(DiffLine(sign, old, new, visible(text if is_the_change else bare)))
            old += sign != "+"
            new += sign != "-"
    return lines


def lines_of_edit(diff: str) -> list[DiffLine]:
    """An added line is stored with its new number, and the others with their old one."""
    lines = []
    growth = 0
    for row in diff.split("\n"):
        match = _NUMBERED.match(row)
        if not match:
            lines.append(DiffLine(GAP, 0, 0, "") if row.strip() == "..." else DiffLine(REMARK, 0, 0, visible(row)))
            continue
        sign, number = match[1], int(match[2])
        old = number - growth if sign == "+" else number
        lines.append(DiffLine(sign, old, old + growth, visible(match[3].removesuffix("\r"))))
        growth += {"+": 1, "-": -1}.get(sign, 0)
    return lines


def visible(text: str) -> str:
    """What cannot be printed is spelled out, since a reviewer must see an escape or a change of direction."""
    if len(text) > _LONGEST_LINE:
        text = f"{text[:_LONGEST_LINE]}… {len(text) - _LONGEST_LINE:,} more characters"
    if text.replace("\t", "").isprintable():
        return text
    return "".join(map(_spelled, text))


def _spelled(character: str) -> str:
    if character.isprintable() or character in "\t\u200c\u200d\u3000":  # joiners are part of emoji and of scripts
        return character
    if character < " ":
        return chr(0x2400 + ord(character))
    return f"<U+{ord(character):04X}>"
