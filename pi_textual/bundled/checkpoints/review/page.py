"""The lines that `/diff` shows: the list of files, then each file's changes."""

import re
from collections.abc import Iterator, Sequence

from rich.cells import chop_cells
from rich.text import Text

from pi_textual.bundled.checkpoints.patches import MOST_LINES_PER_FILE, FileDiff
from pi_textual.bundled.checkpoints.state import SYMLINK, Change
from pi_textual.bundled.checkpoints.text import shown_path
from pi_textual.extensions.helpers import cell_width, plural, sanitize

_ROLES = {"+": "toolDiffAdded", "-": "toolDiffRemoved", " ": "toolDiffContext"}
_LONGEST_LINE = 500
_MARGINS = 5  # the page's two, and the sign between its spaces
_WIDEST_NAME = 48
_MOST_FILES = 2000


def title(subject: str, diffs: Sequence[FileDiff]) -> str:
    added, removed = sum(diff.added or 0 for diff in diffs), sum(diff.removed or 0 for diff in diffs)
    return f"{subject} · {plural(len(diffs), 'file')} · +{added:,} −{removed:,}"


def diff_page(diffs: Sequence[FileDiff], notes: Sequence[str], width: int) -> list[Text]:
    column = min(_WIDEST_NAME, max(cell_width(shown_path(diff.change.path)) for diff in diffs))
    lines = [_list_row(diff, column) for diff in diffs[:_MOST_FILES]]
    if len(diffs) > _MOST_FILES:
        lines.append(Text(f"… {plural(len(diffs) - _MOST_FILES, 'more file')}", "muted"))
    lines += [Text(note, "warning") for note in notes]
    for diff in diffs:
        if diff.hunks:
            lines += [Text(), Text(shown_path(diff.change.path), "bold accent"), *_rows(diff.hunks, width)]
    if unshown := sum(1 for diff in diffs if (diff.added or diff.removed) and not diff.hunks):
        lines += [Text(), Text(f"… the lines of {plural(unshown, 'more file')} are not shown", "muted")]
    return lines


def _list_row(diff: FileDiff, column: int) -> Text:
    change, name = diff.change, shown_path(diff.change.path)
    mark = ("A", "toolDiffAdded")
    if change.old:
        mark = ("M", "warning") if change.new else ("D", "toolDiffRemoved")
    facts = [
        Text(f"+{diff.added:,}" if diff.added else "", "toolDiffAdded"),
        Text(f"−{diff.removed:,}" if diff.removed else "", "toolDiffRemoved"),
        Text("binary" if diff.added is None else "", "muted"),
        Text(_mode_note(change), "muted"),
    ]
    padding = " " * (max(0, column - cell_width(name)) + 2)
    return Text.assemble(mark, " ", name, padding, Text(" ").join(fact for fact in facts if fact))


def _mode_note(change: Change) -> str:
    modes = ["link" if each.mode == SYMLINK else f"{each.mode:o}" for each in (change.old, change.new) if each]
    if len(set(modes)) == 2:
        return " → ".join(modes)
    return "link" if "link" in modes else ""


def _rows(hunks: Sequence[str], width: int) -> Iterator[Text]:
    """Numbered as in the new file, and a removed line as in the old one."""
    shown, old, new = hunks[:MOST_LINES_PER_FILE], 0, 0
    numbered: list[tuple[int, str]] = []
    for line in shown:
        if start := re.match(r"@@ -(\d+)\S* \+(\d+)", line):
            old, new = int(start[1]), int(start[2])
        numbered.append((old if line[0] == "-" else new, line))
        old, new = old + (line[0] in "- "), new + (line[0] in "+ ")
    digits = len(str(max(number for number, _ in numbered)))
    for number, line in numbered[1:]:
        if role := _ROLES.get(line[0]):
            first, *rest = chop_cells(_code(line), max(20, width - digits - _MARGINS)) or [""]
            yield Text.assemble((f"{number:>{digits}} ", "dim"), (f"{line[0]} {first}", role))
            yield from (Text(" " * (digits + 3) + each, role) for each in rest)
        else:
            yield Text(f"{'⋮':>{digits}}" if line[0] == "@" else f"{'':>{digits}}   (no line end)", "dim")
    if len(hunks) > len(shown):
        yield Text(f"… {plural(len(hunks) - len(shown), 'more line')}", "muted")


def _code(line: str) -> str:
    """A carriage return is made visible where it may be all that changed."""
    text = line[1:_LONGEST_LINE] + ("…" if len(line) > _LONGEST_LINE else "")
    return sanitize(text.replace("\r", "" if line[0] == " " else "␍")).replace("\n", " ").expandtabs(4)
