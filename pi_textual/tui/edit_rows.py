"""The diff below an edit's row, drawn as `/diff` draws it."""

from rich.text import Text

from pi_textual.base.units import plural
from pi_textual.widgets.diff.drawing import DiffDrawing
from pi_textual.widgets.diff.lines import GAP, lines_of_edit, lines_of_patch
from pi_textual.widgets.wrapping import Row

_FOLDED_LINES, _EXPANDED_LINES = 24, 4000
_FOLDED_CONTEXT = 2
# An item is laid out whole, so past this many characters its lines only get their tint.
_MOST_COLOURED = 10_000


class EditDiff:
    """`diff` is in the numbered form of the built-in tool, or is a patch."""

    def __init__(self, diff: str, path: str) -> None:
        _, marker, hunks = f"\n{diff}".partition("\n@@ -")
        self._lines = lines_of_patch(f"@@ -{hunks}") if marker else lines_of_edit(diff)
        self._drawing = DiffDrawing(self._lines, path)
        self.has_changes = any(line.is_change for line in self._lines)

    def rows(self, width: int, indent: Text, expanded: bool) -> tuple[list[list[Row]], str]:
        """Those of each line, and a hint at what is left out."""
        shown = list(range(len(self._lines))) if expanded else self._near_changes()
        limit = _EXPANDED_LINES if expanded else _FOLDED_LINES
        rows, size = [], 0
        for at, previous in zip(shown[:limit], [None, *shown], strict=False):
            if previous is not None and at - previous > 1:
                rows.append([self._drawing.remark("", width, indent, is_gap=True)])
            size += len(self._lines[at].text) + 1
            rows.append(self._drawing.rows(at, width, indent, is_plain=size > _MOST_COLOURED))
        if len(shown) <= limit:
            return rows, ""
        return rows, f"… {plural(len(shown) - limit, 'more line')}" + ("" if expanded else " (ctrl+o)")

    def _near_changes(self) -> list[int]:
        changed = [at for at, line in enumerate(self._lines) if line.is_change]
        near = {at + step for at in changed for step in range(-_FOLDED_CONTEXT, _FOLDED_CONTEXT + 1)}
        return [at for at, line in enumerate(self._lines) if at in near and line.sign != GAP]
