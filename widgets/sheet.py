"""What every picker and dialog is: a few lines at the bottom of the screen, between the transcript and the footer."""

import asyncio
import time
from collections.abc import Callable, Iterable, Sequence
from typing import Any, ClassVar, TypeVar

from rich.text import Text
from textual import events
from textual.app import App, ComposeResult
from textual.containers import VerticalGroup
from textual.screen import ModalScreen, Screen

from pi_textual.base.text import one_line, truncate
from pi_textual.widgets.bindings import bindings_of, key_name, typed_text
from pi_textual.widgets.buffer import COMMANDS, Buffer
from pi_textual.widgets.editor import Editor
from pi_textual.widgets.lines import Lines
from pi_textual.widgets.rows import hint_lines

T = TypeVar("T")
TYPING_PAUSE = 0.8
_WHEEL_LINES = 2
_ROWS_PER_HINT_LINE = 6  # on a low screen the choices matter more


async def ask(app: App[Any], screen: Screen[T]) -> T | None:
    """Show a screen and wait for its result, from any task. Cancelling takes the screen down."""
    answer: asyncio.Future[T | None] = asyncio.get_running_loop().create_future()
    app.push_screen(screen, lambda result: None if answer.done() else answer.set_result(result))
    try:
        return await answer
    except asyncio.CancelledError:
        if isinstance(screen, Sheet):
            screen.close(None)
        raise


class Sheet(ModalScreen[T | None], inherit_bindings=False):
    """Its result is None if it was closed without an answer.

    The screen itself takes the keys, so none is lost while it is being mounted. If it opens while the user is typing,
    the keys go on to the editor until the typing pauses: they are neither lost nor taken for an answer.
    """

    DEFAULT_CSS = """
    Sheet, Sheet:ansi { background: transparent; overflow: hidden; }
    Sheet > VerticalGroup {
        dock: bottom; offset-y: -1; align-vertical: bottom; background: $background; color: $foreground;
    }
    """
    AUTO_FOCUS = ""
    waits_for_pause: ClassVar[bool] = True

    def __init__(self) -> None:
        super().__init__()
        self.box = VerticalGroup()
        self.scroll_beneath: Callable[[int], None] = lambda count: None
        """Scrolls what is in view above the sheet."""
        self.held_up = ""
        """The title of a question that cannot be shown until this sheet is closed."""
        self._body, self._hints = Lines(self.lines), Lines(self._hint_lines)
        self._editor_in_use: Editor | None = None
        self._answer: tuple[T | None] | None = None

    def lines(self, width: int) -> Sequence[Text]:
        raise NotImplementedError

    def hints(self) -> Iterable[tuple[str, str]]:
        """Pairs of actions' ids or keys, with spaces between, and what they do here."""
        raise NotImplementedError

    def is_closed_by(self, event: events.Key) -> bool:
        return self.action_of(event) == "cancel"

    def press(self, event: events.Key) -> None:
        """Any key but the one that closes the sheet."""

    def paste(self, text: str) -> None:
        self.hand_to_editor(events.Paste(text))

    def scroll_lines(self, count: int) -> None:
        """The wheel was turned over the sheet."""

    def click_line(self, index: int, is_double: bool) -> None:
        """One of `lines` was clicked."""

    def compose(self) -> ComposeResult:
        with self.box:
            yield self._body
            yield from self.compose_inputs()
            yield self._hints

    def compose_inputs(self) -> ComposeResult:
        return ()

    def redraw(self) -> None:
        self._body.redraw()
        self._hints.redraw()

    def close(self, result: T | None) -> None:
        """Safe to call twice, and while another screen is on top."""
        if self._answer is None:
            self._answer = (result,)
            self.on_screen_resume()

    def on_screen_resume(self) -> None:
        if self._answer and self.app.screen_stack[-1:] == [self]:
            self.dismiss(self._answer[0])

    def action_of(self, event: events.Key, group: str = "tui.select.") -> str | None:
        """What a key means in a group: by default `up`, `down`, `pageUp`, `pageDown`, `confirm` or `cancel`."""
        actions = bindings_of(self).actions(key_name(event))
        return next((each.removeprefix(group) for each in actions if each.startswith(group)), None)

    def room_for_lines(self, width: int) -> int:
        """How many of `lines` fill the screen."""
        return self.app.size.height - 1 - len(self._hint_lines(width))

    def edit(self, field: Buffer, event: events.Key) -> bool:
        """Apply a key to a one-line input, and say whether its text changed."""
        before = field.text
        if action := bindings_of(self).find(key_name(event), COMMANDS):
            COMMANDS[action](field)
        elif typed := typed_text(event):
            field.type(typed)
        return field.text != before

    def hand_to_editor(self, event: events.Key | events.Paste) -> None:
        """Treat input as typing that was meant for the editor beneath, if there is one."""
        if editor := self.editor_beneath:
            if isinstance(event, events.Key):
                editor.press(event)
            else:
                editor.paste(event.text)
            editor.typed_at = time.monotonic()
            self._wait_for_pause(editor)

    @property
    def editor_beneath(self) -> Editor | None:
        stack = self.app.screen_stack
        focused = stack[stack.index(self) - 1].focused if self in stack else None
        return focused if isinstance(focused, Editor) else None

    def _wait_for_pause(self, editor: Editor) -> None:
        left = editor.typed_at + TYPING_PAUSE - time.monotonic()
        self._editor_in_use = editor if left > 0 else None
        if self._editor_in_use:
            self.set_timer(left + 0.01, lambda: self._check_pause(editor))
        self._hints.redraw()

    def _check_pause(self, editor: Editor) -> None:
        if time.monotonic() >= editor.typed_at + TYPING_PAUSE:
            self._wait_for_pause(editor)

    def _hint_lines(self, width: int) -> Sequence[Text]:
        if self._editor_in_use:
            return [Text(" Your keys go to the draft until you pause.", "warning")]
        bindings = bindings_of(self)
        labelled = []
        for keys, meaning in self.hints():
            labels = [bindings.label(key) if key in bindings.keys else key for key in keys.split()]
            labelled.append((" ".join(filter(None, labels)), meaning))
        lines = hint_lines(labelled, width)[: self.app.size.height // _ROWS_PER_HINT_LINE]
        if self.held_up:
            lines.insert(0, Text(truncate(f" ! Close this to answer: {one_line(self.held_up)}", width), "bold warning"))
        return lines

    def on_mount(self) -> None:
        if self.waits_for_pause and (editor := self.editor_beneath):
            self._wait_for_pause(editor)

    def on_key(self, event: events.Key) -> None:
        event.stop().prevent_default()
        if self._answer:
            return
        if self.is_closed_by(event):
            self.close(None)
        elif self._editor_in_use:
            self.hand_to_editor(event)
        else:
            self.press(event)
            self.redraw()

    def on_paste(self, event: events.Paste) -> None:
        event.stop()
        if self._editor_in_use:
            self.hand_to_editor(event)
        else:
            self.paste(event.text)
            self.redraw()

    def on_click(self, event: events.Click) -> None:
        self.click_line(event.screen_y - self._body.region.y, event.chain > 1)
        self.redraw()

    def on_mouse_scroll_down(self, event: events.MouseEvent) -> None:
        self._turn_wheel(event, _WHEEL_LINES)

    def on_mouse_scroll_up(self, event: events.MouseEvent) -> None:
        self._turn_wheel(event, -_WHEEL_LINES)

    def _turn_wheel(self, event: events.MouseEvent, count: int) -> None:
        scroll = self.scroll_beneath if event.screen_y < self.box.region.y else self.scroll_lines
        scroll(count)
        self.redraw()

    def on_resize(self) -> None:
        self.redraw()
