"""The panel as a widget: a click on its heading folds it, and the wheel scrolls it."""

from collections.abc import Callable, Sequence

from rich.text import Text
from textual import events

from pi_textual.bundled.todos.board import Board
from pi_textual.extensions.widgets import FittedLines


class TodoPanel(FittedLines):
    DEFAULT_CSS = "TodoPanel { padding: 0 1; }"

    def __init__(self, draw: Callable[[int, int], Sequence[Text]], board: Board) -> None:
        super().__init__(draw)
        self._board = board

    def compose_lines(self, width: int) -> Sequence[Text]:
        lines = super().compose_lines(width)
        return [*lines, Text()] if 0 < len(lines) < self.rows else lines

    def on_click(self, event: events.Click) -> None:
        if event.y == 0:
            self._board.toggle()

    def on_mouse_scroll_down(self, event: events.MouseScrollDown) -> None:
        event.stop()
        self._board.scroll(1)

    def on_mouse_scroll_up(self, event: events.MouseScrollUp) -> None:
        event.stop()
        self._board.scroll(-1)
