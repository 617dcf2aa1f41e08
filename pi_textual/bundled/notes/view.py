"""The notes as a widget: a click on the first row expands or folds them."""

from collections.abc import Callable, Sequence

from rich.text import Text
from textual import events

from pi_textual.extensions.widgets import FittedLines


class NotesPanel(FittedLines):
    def __init__(self, draw: Callable[[int, int], Sequence[Text]], toggle: Callable[[], None]) -> None:
        super().__init__(draw)
        self._toggle = toggle

    def on_click(self, event: events.Click) -> None:
        if event.y == 0:
            self._toggle()
