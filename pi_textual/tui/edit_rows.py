"""The diff below an edit's row, drawn as `/diff` draws it."""

from collections.abc import Sequence

from rich.text import Text

from pi_textual.base.units import plural
from pi_textual.widgets.diff.drawing import DiffDrawing
from pi_textual.widgets.diff.lines import GAP, DiffLine, lines_of_edit
from pi_textual.widgets.wrapping import Row

_FOLDED_LINES, _EXPANDED_LINES = 24, 4000
_FOLDED_CONTEXT = 2


def diff_rows(diff: str, path: str, width: int, indent: Text, expanded: bool) -> tuple[list[list[Row]], str]:
    """The rows of each line, and a hint at what is left out."""
    lines = lines_of_edit(diff)
    shown = list(range(len(lines))) if expanded else _near_changes(lines)
    limit = _EXPANDED_LINES if expanded else _FOLDED_LINES
    drawing, rows = DiffDrawing(lines, path), []
    for at, previous in zip(shown[:limit], [None, *shown], strict=False):
        if previous is not None and at - previous > 1:
            rows.append([drawing.remark("", width, indent, is_gap=True)])
        rows.append(drawing.rows(at, width, indent))
    if len(shown) <= limit:
        return rows, ""
    return rows, f"… {plural(len(shown) - limit, 'more line')}" + ("" if expanded else " (ctrl+o)")


def _near_changes(lines: Sequence[DiffLine]) -> list[int]:
    changed = [at for at, line in enumerate(lines) if line.is_change]
    near = {at + step for at in changed for step in range(-_FOLDED_CONTEXT, _FOLDED_CONTEXT + 1)}
    return [at for at, line in enumerate(lines) if at in near and line.sign != GAP]
