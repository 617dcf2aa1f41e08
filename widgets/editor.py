"""The multi-line editor: a buffer, wrapped and drawn, with earlier prompts on Up and Down."""

import time
from collections.abc import Callable, Sequence
from functools import partial

from rich.text import Text
from textual import events
from textual.geometry import Offset
from textual.message import Message

from pi_textual.widgets.bindings import bindings_of, key_name, typed_text
from pi_textual.widgets.buffer import COMMANDS, Buffer
from pi_textual.widgets.dragging import Drag
from pi_textual.widgets.editor_layout import EditorLayout, EditorRow
from pi_textual.widgets.lines import Lines

_SUBMIT, _NEW_LINE = "tui.input.submit", "tui.input.newLine"
_COPY, _CUT = "tui.input.copy", "tui.input.cut"
_SELECTED = "reverse accent"


class Editor(Lines, can_focus=True):
    """Grows with its text, up to a third of the screen.

    `intercept` sees each key first, inside the editor's own handler, so whatever reads the text there finds all that
    was typed before the key. It returns whether it took the key.
    """

    DEFAULT_CSS = "Editor { padding: 0 1; }"

    class Changed(Message):
        """The text or the cursor changed."""

        def can_replace(self, message: Message) -> bool:
            return isinstance(message, Editor.Changed)

    class Copied(Message):
        """Tells the app that the user cut or copied `text`."""

        def __init__(self, text: str) -> None:
            super().__init__()
            self.text = text

    def __init__(self, text: str = "", *, intercept: Callable[[str], bool] = lambda key: False) -> None:
        super().__init__()
        self.buffer = Buffer(text)
        self.history: Sequence[str] = ()
        """Earlier prompts, oldest first."""
        self.typed_at = 0.0
        """When the last key was pressed, on the monotonic clock, if that key was editing."""
        self.on_overflow: Callable[[int, int], None] = lambda above, below: None
        """Told how many rows are out of view."""
        self._intercept = intercept
        self._steps_back = 0
        self._own_draft = self._recalled = ""
        self._jump_forward: bool | None = None
        self._goal_column = 0
        self._goal_cursor: int | None = None  # the goal holds for as long as the cursor stays here
        self._top = 0
        self._drag: Drag | None = None
        self._wrapping = EditorLayout(self.buffer)
        self._actions: dict[str, Callable[[], object]] = {
            **{action: partial(command, self.buffer) for action, command in COMMANDS.items()},
            _NEW_LINE: lambda: self.buffer.insert("\n"),
            "tui.editor.cursorUp": lambda: self._move_or_browse(-1),
            "tui.editor.cursorDown": lambda: self._move_or_browse(1),
            "tui.editor.historyPrevious": lambda: self._browse(1),
            "tui.editor.historyNext": lambda: self._browse(-1),
            "tui.editor.pageUp": lambda: self._move_rows(-self._most_rows),
            "tui.editor.pageDown": lambda: self._move_rows(self._most_rows),
            "tui.editor.jumpForward": lambda: self._await_jump(forward=True),
            "tui.editor.jumpBackward": lambda: self._await_jump(forward=False),
        }
        # What shift extends the selection with: by action, and by key for those that scroll the transcript without it.
        self._movements: dict[str, Callable[[], object]] = {
            **{action: run for action, run in self._actions.items() if action.startswith("tui.editor.cursor")},
            "tui.editor.cursorUp": lambda: self._move_rows_or_to_end(-1),
            "tui.editor.cursorDown": lambda: self._move_rows_or_to_end(1),
            **dict.fromkeys(("tui.editor.pageUp", "pageup"), lambda: self._move_rows_or_to_end(-self._most_rows)),
            **dict.fromkeys(("tui.editor.pageDown", "pagedown"), lambda: self._move_rows_or_to_end(self._most_rows)),
            "ctrl+home": lambda: self.buffer.move_to(0),
            "ctrl+end": lambda: self.buffer.move_to(len(self.buffer.text)),
        }

    @property
    def text(self) -> str:
        """The whole text, with pastes in place of their chips."""
        return self.buffer.expanded

    @text.setter
    def text(self, text: str) -> None:
        self._steps_back = 0
        if text != self.text:
            self.buffer.replace(text)
        self.changed()

    @property
    def is_browsing(self) -> bool:
        """Whether the text is an earlier prompt, as it was recalled."""
        return self._steps_back > 0 and self.buffer.text == self._recalled

    def changed(self) -> None:
        """Call after changing `buffer`."""
        self.redraw()
        self.post_message(self.Changed())

    def press(self, event: events.Key) -> bool:
        """Handle a key, and say whether it meant anything here."""
        key, typed = key_name(event), typed_text(event)
        forward, self._jump_forward, self.typed_at = self._jump_forward, None, 0.0
        if forward is not None:
            if typed:
                self.buffer.jump(typed, forward)
        elif action := self.clipboard_action(key):
            self._copy(cut=action == _CUT)
        elif self._intercept(key):
            return True
        elif self.buffer.follows_backslash and bindings_of(self).find(key, (_SUBMIT, _NEW_LINE)) == _SUBMIT:
            self.buffer.splice(self.buffer.cursor - 1, self.buffer.cursor, "\n")
        elif action := bindings_of(self).find(key, self._actions):
            self._actions[action]()
        elif typed:
            self.buffer.type(typed)
        elif movement := self._movement_with_shift(key):
            self._extend_selection(movement)
        else:
            return False
        self.typed_at = time.monotonic()
        self.changed()
        return True

    def takes_as_submit(self, key: str) -> bool:
        """Whether a key sends the text. If a backslash made it so, that is removed.

        Some terminals cannot send shift+enter, so after a backslash Enter does what that would.
        """
        bindings, buffer = bindings_of(self), self.buffer
        action = bindings.find(key, (_SUBMIT, _NEW_LINE))
        if not buffer.follows_backslash:
            return action == _SUBMIT
        if action == _NEW_LINE and key == "enter" and "shift+enter" in bindings.keys[_SUBMIT]:
            buffer.delete_to(buffer.cursor - 1)
            return True
        return False

    def clipboard_action(self, key: str) -> str | None:
        """While there is a selection, the keys for cut and copy mean nothing else."""
        return bindings_of(self).find(key, (_COPY, _CUT)) if self.buffer.selected else None

    def deselect(self) -> None:
        self.buffer.move_to(self.buffer.cursor)
        self.redraw()

    def paste(self, text: str) -> None:
        self.buffer.paste(text)
        self.typed_at = time.monotonic()
        self.changed()

    def on_key(self, event: events.Key) -> None:
        self.press(event)
        event.stop().prevent_default()

    def on_paste(self, event: events.Paste) -> None:
        self.paste(event.text)
        event.stop()

    def on_mouse_down(self, event: events.MouseDown) -> None:
        if event.button == 1:
            self._drag = Drag(self.buffer, self._offset_under(event), event, self._drag)
            self.capture_mouse()
            self.changed()

    def on_mouse_move(self, event: events.MouseMove) -> None:
        if self._drag and event.button == 1 and self.app.mouse_captured is self:
            self._drag.extend_to(self._offset_under(event))
            self.changed()

    def on_mouse_up(self) -> None:
        self.release_mouse()

    def watch_has_focus(self, _has_focus: bool) -> None:
        self.redraw()

    def on_resize(self) -> None:
        self.redraw()

    def _offset_under(self, event: events.MouseEvent) -> int:
        rows, at = self._rows(self.size.width), event.screen_offset - self.content_region.offset
        row = self._top + at.y
        if row < 0:
            return 0
        return self._wrapping.offset_at(rows[row], at.x) if row < len(rows) else len(self.buffer.text)

    def _movement_with_shift(self, key: str) -> Callable[[], object] | None:
        if "shift+" not in key:
            return None
        plain = key.replace("shift+", "")
        return self._movements.get(bindings_of(self).find(plain, self._movements) or plain)

    def _extend_selection(self, move: Callable[[], object]) -> None:
        anchor = self.buffer.fixed_end
        self.buffer.move_to(self.buffer.cursor)
        move()
        self.buffer.select(anchor, self.buffer.cursor)

    def _copy(self, cut: bool) -> None:
        self.app.post_message(self.Copied(self.buffer.copy()))
        if cut:
            self.buffer.insert("")

    def _await_jump(self, forward: bool) -> None:
        self._jump_forward = forward

    def _move_or_browse(self, step: int) -> None:
        if self.buffer.selected:  # letting go of a selection never swaps the draft for another
            self.buffer.step(forward=step > 0)
            self._move_rows(step)
            return
        # Up passes over a recalled prompt as a whole, unless the cursor was moved into it.
        is_passing = self.is_browsing and self.buffer.cursor == len(self.buffer.text)
        if is_passing or not self._move_rows(step):
            self._browse(-step)

    def _browse(self, step: int) -> None:
        if not self.is_browsing:
            if step < 0:
                return
            self._steps_back, self._own_draft = 0, self.buffer.text
        steps = self._steps_back + step
        if steps == 0:
            self.buffer.splice(0, len(self.buffer.text), self._own_draft)
        elif steps <= len(self.history):
            self.buffer.replace(self.history[-steps])
        else:
            return
        self._steps_back, self._recalled = steps, self.buffer.text

    def _move_rows_or_to_end(self, count: int) -> None:
        if not self._move_rows(count):
            self.buffer.move_to(0 if count < 0 else len(self.buffer.text))

    def _move_rows(self, count: int) -> bool:
        rows = self._rows(self.size.width)
        at = self._wrapping.cursor_row(rows)
        target = max(0, min(at + count, len(rows) - 1))
        if target == at:
            return False
        # The column is kept while passing through shorter rows.
        column = self._goal_column if self._goal_cursor == self.buffer.cursor else self._wrapping.column(rows[at])
        self.buffer.move_to(self._wrapping.offset_at(rows[target], column))
        self._goal_cursor, self._goal_column = self.buffer.cursor, column
        return True

    @property
    def _most_rows(self) -> int:
        return max(1, self.app.size.height // 3 - 1)

    def _rows(self, width: int) -> list[EditorRow]:
        return self._wrapping.rows(width or self.app.size.width)

    def compose_lines(self, width: int) -> Sequence[Text]:
        rows, most = self._rows(width), self._most_rows
        at = self._wrapping.cursor_row(rows)
        self._top = max(0, min(self._top, at, len(rows) - most), at - most + 1)
        self.on_overflow(self._top, max(0, len(rows) - most - self._top))
        if self.has_focus:  # input methods open their window at the terminal's own cursor
            self.app.cursor_position = self.content_region.offset + Offset(
                self._wrapping.column(rows[at]), at - self._top
            )
        return [self._draw(row) for row in rows[self._top : self._top + most]]

    def _draw(self, row: EditorRow) -> Text:
        text = self.buffer.text
        # An editor that cannot take the focus is in a dialog, which hands it the keys.
        cursor = self.buffer.cursor if self.has_focus or not self.can_focus else -1
        start, end = self.buffer.selection
        if start < end:  # a block beside the selection would look like a part of it
            cursor = -1
        line = Text(style="bashMode" if self.can_focus and text.startswith("!") else "")
        for offset, shown in self._wrapping.cells(text[row.start : row.end], row.start):
            if start <= offset < end:
                line.append(shown, _SELECTED)
            elif offset == cursor:
                line.append(shown, "reverse")
            else:
                line.append(shown, "accent" if text[offset] in self.buffer.chips else "")
        if row.ends_line and cursor == row.end:
            line.append(" ", "reverse")
        elif row.ends_line and start <= row.end < end:
            line.append(" ", _SELECTED)
        return line
