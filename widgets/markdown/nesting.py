"""What is open after each line of a document, told by how the lines begin.

The parser takes seconds over a long document. This is a hundred times as quick, and says just enough for the parser
to start at any line.
"""

import re
from functools import lru_cache
from typing import Literal, NamedTuple

# Stands for text that came before. Sanitised text never holds it.
EARLIER = "\0"

Leaf = Literal["nothing", "paragraph", "table", "fence", "code", "closed"]

_QUOTE = "> "
_DEEPEST = 16
_SHAPE = re.compile(r"(?:[ \t>*+-]+|[0-9]{1,9}[.)])*(?:```.*|~~~.*|[-:| \t=_*#]*.?)")
# Of a number, only its length counts, and whether it is 1.
_DIGITS = str.maketrans("03456789", "22222222")
_QUOTE_MARK = re.compile(" {0,3}> ?")
_ITEM_MARK = re.compile(r"( {0,3}(?:[-+*]|([0-9]{1,9})[.)]))(?: {1,4}(?=[^ ])| |$)")
_FENCE = re.compile(r" {0,3}(?:`{3,}(?=[^`]*$)|~{3,})")
_HEADING = re.compile(" {0,3}#{1,6}(?: |$)")
_RULE = re.compile(r" {0,3}([-*_])(?: *\1){2,} *$")
_UNDERLINE = re.compile(" {0,3}(?:-+|=+) *$")
_TABLE_RULE = re.compile(r" {0,3}(?!- )\|?(?: *:?-+:? *\|)*(?: *:?-+:?)? *$")


class Nesting(NamedTuple):
    containers: tuple[str, ...] = ()  # the marks of the open quotes and list items
    leaf: Leaf = "nothing"  # the newest block in them
    fence: str = ""  # the marks that opened it, with their indent
    is_after_blank: bool = False
    is_opening: bool = False  # the last line opened a container or a fence

    @property
    def margin(self) -> str:
        """How a line begins that stays in all the containers."""
        return _margin(self.containers)

    def opener(self, heading: list[str]) -> str:
        """Lines that bring the parser here. `heading` is a fence's language, or a table's first lines."""
        closed = f"# {EARLIER}"
        match self.leaf:
            case "fence":
                leaf = [self.fence + heading[0]]
            case "table":
                leaf = heading
            case "code":
                leaf = [f"    {EARLIER}"]
            case "paragraph":
                leaf = [EARLIER]
            case _:
                leaf = [closed] if self.leaf == "closed" else []
        lines = [_margin(self.containers[:depth]) + mark + closed for depth, mark in enumerate(self.containers)]
        lines += [self.margin + line for line in [*leaf, *[""] * self.is_after_blank]]
        return "".join(f"{line}\n" for line in lines)

    def after(self, line: str) -> "Nesting":
        """A table is told by its rule alone: whether the line above suits that is for the caller to say."""
        shape = _SHAPE.match(line)
        return _after(self, shape[0].translate(_DIGITS) if shape else "")


def _margin(containers: tuple[str, ...]) -> str:
    return "".join(each if each == _QUOTE else " " * len(each) for each in containers)


@lru_cache(maxsize=1024)
def _after(before: Nesting, shape: str) -> Nesting:
    containers, rest = _stay(before, shape.expandtabs(4))
    stays = len(containers) == len(before.containers)
    leaf = before.leaf if stays else "closed"
    if leaf == "fence":
        marks = before.fence.lstrip()
        closes = _FENCE.match(rest) and marks in rest and not rest.strip(" ").strip(marks[0])
        return Nesting(containers, "closed") if closes else before._replace(is_opening=False)
    if not rest.strip(" "):
        return Nesting(containers, leaf if leaf in ("code", "nothing") else "closed", is_after_blank=True)
    if leaf == "paragraph" and "|" in rest and "-" in rest and _TABLE_RULE.match(rest):
        return Nesting(containers, "table")
    if leaf == "paragraph" and _UNDERLINE.match(rest):
        return Nesting(containers, "closed")
    opened, rest = _open(rest, _DEEPEST - len(containers), in_paragraph=leaf == "paragraph")
    containers += opened
    if fence := _FENCE.match(rest):
        return Nesting(containers, "fence", fence[0], is_opening=True)
    if _HEADING.match(rest) or _RULE.match(rest):
        return Nesting(containers, "closed", is_opening=bool(opened))
    if not rest.strip(" "):
        return Nesting(containers, "nothing", is_after_blank=opened[-1] == _QUOTE)
    if before.leaf == "paragraph" and not opened:  # which goes on even where the line lacks its margin
        return before._replace(is_opening=False)
    if rest.startswith("    "):
        return Nesting(containers, "code")
    return Nesting(containers, "table" if leaf == "table" and not opened else "paragraph", is_opening=bool(opened))


def _stay(before: Nesting, rest: str) -> tuple[tuple[str, ...], str]:
    """The containers that a line stays in, and the line without their margin."""
    for depth, container in enumerate(before.containers):
        if container == _QUOTE:
            if not (mark := _QUOTE_MARK.match(rest)):
                return before.containers[:depth], rest
            rest = rest[mark.end() :]
        else:
            is_empty = before.leaf == "nothing" and depth == len(before.containers) - 1
            if rest[: len(container)].strip(" ") or (is_empty and not rest.strip(" ")):
                return before.containers[:depth], rest
            rest = rest[len(container) :]
    return before.containers, rest


def _open(rest: str, most: int, in_paragraph: bool) -> tuple[tuple[str, ...], str]:
    """The containers that a line opens, and the line without their marks."""
    opened: list[str] = []
    while len(opened) < most and not _RULE.match(rest):
        if mark := _QUOTE_MARK.match(rest):
            opened.append(_QUOTE)
        elif mark := _ITEM_MARK.match(rest):
            may_interrupt = mark[2] in (None, "1") and rest[mark.end() :].strip(" ")
            if in_paragraph and not opened and not may_interrupt:
                break
            opened.append(mark[0].ljust(len(mark[1]) + 1))
        else:
            break
        rest = rest[mark.end() :]
    return tuple(opened), rest
