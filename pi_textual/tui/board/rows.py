"""Draws one run of the board."""

import re
from collections import Counter
from collections.abc import Sequence
from pathlib import Path

from rich.text import Text

from pi_textual.base.paths import shorten_path
from pi_textual.base.text import cell_width, one_line, truncate, truncate_start
from pi_textual.base.units import format_age, format_cost
from pi_textual.runs.requests import Report
from pi_textual.widgets.rows import fitted, spread

ROWS_PER_RUN = 4
_MARKS = {
    "needs you": ("?", "warning"),
    "working": ("◐", "accent"),
    "done": ("✓", "success"),
    "idle": ("·", "muted"),
}
_INDENT = 5
_LONGEST_TEXT = 600


def summary(reports: Sequence[Report]) -> str:
    """`1 needs you · 2 working`"""
    counts = Counter(each.state for each in reports if not each.trouble)
    words = [
        f"{count} {'need you' if state == 'needs you' and count > 1 else state}" for state, count in counts.items()
    ]
    return " · ".join(words)


def draw_run(report: Report, width: int, *, now: float, home: Path, is_own: bool, is_chosen: bool) -> list[Text]:
    glyph, role = ("!", "error") if report.trouble else _MARKS[report.state]
    state = report.trouble or report.state
    figures = [format_cost(report.cost)] if report.cost else []
    if report.since is not None:
        figures.append(format_age(now - report.since))
    right = Text.assemble((" · ".join(figures), "muted"), "  " if figures else "", (f"{state:>9}", f"bold {role}"))
    name = Text.assemble((f"{glyph} ", f"bold {role}"), (one_line(report.entry.name), "bold text"))
    name.append("  this run" if is_own else "  attached" if report.is_attached else "", "dim")
    room = width - _INDENT - 1
    lines = [
        Text.assemble((" › " if is_chosen else "   ", "bold accent"), spread(name, right, width - 4)),
        Text.assemble(" " * _INDENT, _place_and_todos(report, home, room)),
        Text.assemble(" " * _INDENT, _news(report, room)),
    ]
    lines = [fitted(line, width) for line in lines]
    for line in lines:
        line.style = "on selectedBg" if is_chosen else ""
    return [*lines, Text()]


def _place_and_todos(report: Report, home: Path, room: int) -> Text:
    branch = f" · {truncate(one_line(report.branch), room // 4)}" if report.branch else ""
    # The end of a path says the most.
    folder = one_line(shorten_path(Path(report.entry.cwd), home))
    most = (room // 2 if report.todos_total else room) - cell_width(branch)
    line = Text(truncate_start(folder, max(8, most)) + branch, "muted")
    if report.todos_total:
        line.append(f" · {report.todos_done}/{report.todos_total}", "text")
        line.append(f" {_prose(report.todo)}" if report.todo else " todos", "muted")
    return line


def _news(report: Report, room: int) -> Text:
    """The open question, or else what it was asked or has answered."""
    if report.state == "done" and not report.pins:
        return Text(_prose(report.text), "dim")
    if not report.pins or not report.text.startswith(report.pins[0]["text"][:_LONGEST_TEXT]):
        return Text(one_line(report.text[:_LONGEST_TEXT]), "text" if report.state == "needs you" else "dim")
    pin, others = report.pins[0], len(report.pins) - 1
    more = Text(f" · {others} more" if others else "", "muted")
    line = Text.assemble((f"#{pin['id']} ", "muted"), (one_line(pin["text"]), "text"))
    if pin["options"]:
        line.append(f"  {one_line(' / '.join(pin['options']))}", "accent")
    return fitted(line, min(line.cell_len, room - more.cell_len)) + more


def _prose(markdown: str) -> str:
    """The model's words on one line, without the marks of headings, tables, fences, bold and code."""
    text = re.sub(r"(?m)^(?:\|.*|```.*|#+ )", "", markdown[:_LONGEST_TEXT])
    return one_line(re.sub(r"`([^`]+)`|\*\*([^*]+)\*\*", lambda marked: marked[1] or marked[2], text))
