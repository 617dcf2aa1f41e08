"""The diff below an edit's row, drawn as `/diff` draws it."""

from functools import partial

from rich.text import Text

from pi_textual.base.units import plural
from pi_textual.widgets.diff.drawing import DiffDrawing
from pi_textual.widgets.diff.lines import GAP, lines_of_edit, lines_of_patch
from pi_textual.widgets.parts import Part
from pi_textual.widgets.wrapping import Row

_FOLDED_LINES = 24
_FOLDED_CONTEXT = 2
# A folded diff is laid out whole, so past this many characters its lines only get their tint.
_MOST_COLOURED = 10_000


class EditDiff:
    """`diff` is in the numbered form of the built-in tool, or is a patch."""

    def __init__(self, diff: str, path: str) -> None:
        _, marker, hunks = f"\n{diff}".partition("\n@@ -")
        self._lines = lines_of_patch(f"@@ -{hunks}") if marker else lines_of_edit(diff)
        self._drawing = DiffDrawing(self._lines, path)
        self.has_changes = any(line.is_change for line in self._lines)

    def rows(self, width: int, indent: Text) -> tuple[list[list[Row]], str]:
        """Folded: those of each line, and a hint at what is left out."""
        shown = self._near_changes()
        rows, size = [], 0
        for at, previous in zip(shown[:_FOLDED_LINES], [None, *shown], strict=False):
            if previous is not None and at - previous > 1:
                rows.append([self._drawing.remark("", width, indent, is_gap=True)])
            size += len(self._lines[at].text) + 1
            rows.append(self._drawing.rows(at, width, indent, is_plain=size > _MOST_COLOURED))
        hidden = len(shown) - _FOLDED_LINES
        return rows, f"… {plural(hidden, 'more line')} (ctrl+o)" if hidden > 0 else ""

    def parts(self, indent: Text) -> list[Part]:
        """Expanded: one for each line."""
        return [
            Part(partial(self._drawing.rows, at, margin=indent), f"\n{line.text}")
            for at, line in enumerate(self._lines)
        ]

    def _near_changes(self) -> list[int]:
        changed = [at for at, line in enumerate(self._lines) if line.is_change]
        near = {at + step for at in changed for step in range(-_FOLDED_CONTEXT, _FOLDED_CONTEXT + 1)}
        return [at for at, line in enumerate(self._lines) if at in near and line.sign != GAP]
