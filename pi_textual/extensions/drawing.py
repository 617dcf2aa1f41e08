"""Public helpers for the lines of a panel or a row. They load Rich."""

from pi_textual.widgets.diff.drawing import DiffDrawing
from pi_textual.widgets.diff.lines import DiffLine, lines_of_patch
from pi_textual.widgets.markdown import Markdown
from pi_textual.widgets.rows import fitted
from pi_textual.widgets.scroller import Scroller
from pi_textual.widgets.wrapping import clip, wrap

__all__ = ["DiffDrawing", "DiffLine", "Markdown", "Scroller", "clip", "fitted", "lines_of_patch", "wrap"]
