"""Public helpers for the lines of a panel or a row. They load Rich."""

from pi_textual.widgets.markdown import Markdown
from pi_textual.widgets.wrapping import clip, wrap

__all__ = ["Markdown", "clip", "wrap"]
