"""The widgets. They draw what `PanelController` gives them, and pass on keys and clicks."""

from collections.abc import Sequence

from rich.text import Text
from textual import events

from pi_textual.bundled.pins.controller import PanelController
from pi_textual.bundled.pins.frame import Frame
from pi_textual.extensions.widgets import FittedLines, key_name

_PAGES = {"pageup": -1, "pagedown": 1}
_MOST_KEPT_ROWS = 4


class PinPanel(FittedLines):
    def __init__(self, controller: PanelController) -> None:
        super().__init__(self._compose_frame)
        self._controller = controller
        self._frame = Frame()

    def allow_focus(self) -> bool:
        """Only when the user asks for it, so that a pin never takes what they are typing."""
        return self._controller.is_focused and not self._controller.is_sheet

    def on_key(self, event: events.Key) -> None:
        key = key_name(event)
        if key in _PAGES and self._frame.overflows:
            self._controller.scroll(_PAGES[key] * max(1, self.rows - 3))
        elif not self._controller.press(key):
            return
        event.stop()
        event.prevent_default()

    def on_paste(self, event: events.Paste) -> None:
        event.stop()
        self._controller.paste(event.text)

    def on_blur(self) -> None:
        # Switching to another window blurs it too, and that is not leaving the frame.
        if self.allow_focus() and self.app.app_focus and self.screen.focused is not self:
            self._controller.move("leave")

    def on_click(self, event: events.Click) -> None:
        if option := self._frame.option_at(event.x, event.y):
            self._controller.reply(*option)

    def on_mouse_scroll_up(self, event: events.MouseScrollUp) -> None:
        self._wheel(event, -1)

    def on_mouse_scroll_down(self, event: events.MouseScrollDown) -> None:
        self._wheel(event, 1)

    def _wheel(self, event: events.MouseEvent, rows: int) -> None:
        """With nothing to scroll here, the wheel is the transcript's."""
        if self._frame.overflows:
            self._controller.scroll(rows)
            event.stop()

    def _compose_frame(self, width: int, rows: int) -> Sequence[Text]:
        self._frame = self._controller.draw(width, rows)
        return [row.text for row in self._frame.rows]


class PinRail(PinPanel):
    """The rail, and on a narrow screen the focused frame in its place."""

    @property
    def least_rows(self) -> int:
        """The pins that wait for the user, between the heading and the count of the rest, but never all the room."""
        return min(count + 2, _MOST_KEPT_ROWS) if (count := len(self._controller.board.value.open)) else 1

    def allow_focus(self) -> bool:
        return self._controller.is_sheet

    def focus_on_click(self) -> bool:
        return False

    def _compose_frame(self, width: int, rows: int) -> Sequence[Text]:
        if not self._controller.is_sheet:
            self._frame = Frame()
            return self._controller.rail(width, rows)
        self._frame = self._controller.draw_frame(width, rows)
        return [row.text for row in self._frame.rows]
