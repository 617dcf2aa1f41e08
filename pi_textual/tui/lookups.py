"""Neighbouring reads and searches, folded into one row."""

from collections import Counter
from collections.abc import Iterable, Iterator, Mapping, Sequence
from itertools import groupby
from pathlib import PurePath

from rich.text import Text

from pi_textual.agent.tool import ToolKind
from pi_textual.base.text import cell_width, one_line
from pi_textual.tui.call_rows import ToolItem
from pi_textual.widgets.transcript.items import Item, ThinkingItem
from pi_textual.widgets.wrapping import Row, clip

_MOST_NAMED = 40
_LONGEST_PATH = 300


class LookupsItem(Item):
    """Stands before its calls and the thinking between them, which stay items and show while it is expanded."""

    dense = True
    fold = "tools"
    calls: Sequence[ToolItem] = ()

    def lay_out(self, width: int, expanded: bool) -> list[Row]:
        is_done = all(call.state == "done" for call in self.calls)
        glyph = ("✓ ", "success") if is_done else ("● ", "accent")
        line = Text.assemble(("▾ ", "muted") if expanded else glyph, (self._counts(), "bold toolTitle"))
        if not expanded:
            line.append(" · ", "muted").append_text(self._subjects(width - line.cell_len))
        return [Row(clip(line, width), 2)]

    def searchable(self) -> str:
        return ""  # the calls have it all

    def _counts(self) -> str:
        counted: Counter[str] = Counter()
        for call in self.calls:
            # A tool with a title is a server's, of which all that is known is that it changes nothing.
            counted["read" if call.kind == "read" else "lookup" if call.title else "search"] += call.count
        nouns = {"read": "reads", "search": "searches", "lookup": "lookups"}
        counts = [f"{count:,} {one if count == 1 else many}" for one, many in nouns.items() if (count := counted[one])]
        return ", ".join(counts)

    def _subjects(self, width: int) -> Text:
        """As many as fit. Folders are left out before any file is."""
        named = self.calls[:_MOST_NAMED]
        subjects = dict(map(_subject, named))
        shown = list(subjects)
        if cell_width(", ".join(shown)) > width:
            shown = list(subjects.values())
        hidden = len(self.calls) - len(named)
        while len(shown) > 1 and cell_width(", ".join(shown) + _more(hidden)) > width:
            shown.pop()
            hidden += 1
        listed = Text(", ", "muted").join(Text(each, "accent") for each in shown)
        return Text.assemble(clip(listed, width - len(_more(hidden))), (_more(hidden), "muted"))


def _more(count: int) -> str:
    return f" +{count:,} more" if count else ""


def _subject(call: ToolItem) -> tuple[str, str]:
    """In full, and in short."""
    path = call.arguments.get("path")
    if call.kind == "read" and isinstance(path, str) and path:
        path = one_line(path[-_LONGEST_PATH:])
        return path, PurePath(path).name or path
    words = one_line(call.headline().plain.partition(" · ")[0])
    return words, words


def start_of_lookups(items: Sequence[Item], index: int) -> int:
    """Where folding must begin anew, when the item at `index` has changed."""
    while index > 0 and (isinstance(items[index - 1], LookupsItem) or _may_fold(items[index - 1])):
        index -= 1
    return index


def fold_lookups(items: Sequence[Item], kinds: Mapping[str, ToolKind]) -> list[Item]:
    """The same items, with a `LookupsItem` before each run of two or more. One that was there is used again."""
    for item in items:
        if isinstance(item, ToolItem):
            item.kind = kinds.get(item.name, "other")
    folded: list[Item] = []
    used: set[Item] = set()
    for members in _runs(item for item in items if not isinstance(item, LookupsItem)):
        group = None
        if len(members) > 1 and _is_lookup(members[0]):
            earlier = (each.group for each in members if isinstance(each.group, LookupsItem) and each.group not in used)
            group = next(earlier, None) or LookupsItem()
            group.calls = [each for each in members if isinstance(each, ToolItem)]
            group.revision += 1
            used.add(group)
            folded.append(group)
        for member in members:
            if member.group is not group:
                member.group = group
                member.revision += 1
        folded += members
    return folded


def _runs(items: Iterable[Item]) -> Iterator[list[Item]]:
    """A run that has a lookup begins and ends with one, so thinking that is still arriving is never part of it."""
    for _, neighbours in groupby(items, _may_fold):
        run = list(neighbours)
        if places := [index for index, item in enumerate(run) if _is_lookup(item)]:
            start, end = places[0], places[-1] + 1
            yield from (run[:start], run[start:end], run[end:])
        else:
            yield run


def _may_fold(item: Item) -> bool:
    return isinstance(item, ThinkingItem) or _is_lookup(item)


def _is_lookup(item: Item) -> bool:
    return isinstance(item, ToolItem) and item.kind in ("read", "search") and item.is_routine
