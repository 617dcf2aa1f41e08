"""Public helpers for a panel's widget. They load Textual, so import them where the widget is made."""

from pi_textual.widgets.bindings import key_name
from pi_textual.widgets.fitted import FittedLines

__all__ = ["FittedLines", "key_name"]
