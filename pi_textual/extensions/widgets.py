"""Public helpers for a panel's widget or a screen. They load Textual, so import them where the widget is made."""

from pi_textual.widgets.bindings import key_name
from pi_textual.widgets.buffer import Buffer
from pi_textual.widgets.dialogs import ConfirmDialog
from pi_textual.widgets.fitted import FittedLines
from pi_textual.widgets.rows import choice_row, rule
from pi_textual.widgets.sheet import Sheet, ask

__all__ = ["Buffer", "ConfirmDialog", "FittedLines", "Sheet", "ask", "choice_row", "key_name", "rule"]
