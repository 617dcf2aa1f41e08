"""Asking the user something. Each dialog is a screen whose result is None if it was closed unanswered."""

from collections.abc import Iterable, Sequence
from functools import partial
from typing import TypeVar

from rich.text import Text
from textual import events
from textual.app import ComposeResult

from pi_textual.base.text import one_line, sanitize
from pi_textual.widgets.bindings import bindings_of, key_name, typed_text
from pi_textual.widgets.buffer import Buffer
from pi_textual.widgets.editor import Editor
from pi_textual.widgets.markdown import Markdown
from pi_textual.widgets.parts import Part, parts_of
from pi_textual.widgets.rows import choice_row, field_line, fits_rule, rule, wrapped
from pi_textual.widgets.scroller import Scroller
from pi_textual.widgets.sheet import Sheet
from pi_textual.widgets.wrapping import Row

T = TypeVar("T")


class Scrolling(Sheet[T]):
    """A title over text that scrolls if it is long. A title that the rule cannot hold becomes part of the text."""

    def __init__(self, title: str, text: Sequence[str | Text | Markdown]) -> None:
        super().__init__()
        self._heading, self._parts = title, [part for each in text for part in _parts(each)]
        self._with_heading = [*_parts(title), *self._parts]
        self._scroller = Scroller()
        self.text_height = 0
        """How many lines the title and the text took when they were last drawn."""

    @property
    def page(self) -> int:
        return max(1, self.app.size.height * 2 // 3 - 5)

    @property
    def scrolls(self) -> bool:
        return self._scroller.scrolls

    def scroll_lines(self, count: int) -> None:
        self._scroller.scroll(count)

    def lines(self, width: int) -> Sequence[Text]:
        title = self._heading if fits_rule(self._heading, width) else ""
        lines = self._scroller.lines(self._parts if title == self._heading else self._with_heading, width, self.page)
        self.text_height = 1 + len(lines)
        return [rule(title, self._scroller.place, width), *lines]


def _parts(text: str | Text | Markdown) -> list[Part]:
    if isinstance(text, Markdown):
        return [Part(partial(_with_margins, part), part.text) for part in text.parts()]
    shown = Text(sanitize(text)) if isinstance(text, str) else text
    return parts_of(shown, lambda some, width, _: [Row(line) for line in wrapped(some, width)])


def _with_margins(part: Part, width: int) -> list[Row]:
    return [Row(Text.assemble(" ", row.text)) for row in part.rows(width - 2)]


class Pager(Scrolling[None]):
    """Lines to read."""

    @property
    def page(self) -> int:
        return max(1, self.app.size.height - 6)

    def hints(self) -> Iterable[tuple[str, str]]:
        return [("↑↓" if self.scrolls else "", "scroll"), ("tui.select.cancel", "close")]

    def press(self, event: events.Key) -> None:
        steps = {"up": -1, "down": 1, "pageUp": -self.page, "pageDown": self.page, "space": self.page}
        meaning = self.action_of(event) or key_name(event)
        if meaning in steps:
            self.scroll_lines(steps[meaning])
        elif meaning == "home":
            self._scroller.go_to_start()
        elif meaning == "end":
            self._scroller.go_to_end()
        elif meaning == "confirm":
            self.close(None)
        elif typed_text(event):  # the user has read enough, and is writing again
            self.hand_to_editor(event)
            self.close(None)


class ConfirmDialog(Scrolling[bool]):
    """Yes or no. Enter or a double click answers: `y` and `n` move the highlight, and other letters are typing."""

    def __init__(self, title: str, message: str | Text | Markdown = "", *, default: bool = True) -> None:
        super().__init__(title, [message] if message else [])
        self._yes = default
        self._pending_letter: events.Key | None = None

    def on_mount(self) -> None:
        if (editor := self.editor_beneath) and editor.buffer.text:  # the next Enter may be meant for that draft
            self._yes = False
            self.redraw()

    def lines(self, width: int) -> Sequence[Text]:
        choices = [choice_row(Text("Yes"), width, self._yes), choice_row(Text("No"), width, not self._yes)]
        return [*super().lines(width), *choices]

    def hints(self) -> Iterable[tuple[str, str]]:
        scroll = "pageup pagedown" if self.scrolls else ""
        return [("↑↓ y n", "pick"), ("tui.select.confirm", "answer"), (scroll, "scroll"), ("tui.select.cancel", "no")]

    def press(self, event: events.Key) -> None:
        meaning, typed = self.action_of(event) or key_name(event), typed_text(event)
        letter, self._pending_letter = self._pending_letter, None
        if meaning == "confirm":
            self.close(self._yes)
        elif meaning in ("up", "down", "left", "right", "tab"):
            self._yes = not self._yes
        elif meaning in ("pageUp", "pageDown"):
            scroll = self.scroll_lines if self.scrolls else self.scroll_beneath
            scroll(self.page if meaning == "pageDown" else -self.page)
        elif typed.lower() in ("y", "n") and not letter:
            self._yes, self._pending_letter = typed.lower() == "y", event
        elif typed:
            self._yes = False
            for each in filter(None, (letter, event)):
                self.hand_to_editor(each)

    def click_line(self, index: int, is_double: bool) -> None:
        if (choice := index - self.text_height) in (0, 1):
            self._yes = choice == 0
            if is_double:
                self.close(self._yes)


class InputDialog(Scrolling[str]):
    """One line of text. `masked` is for secrets."""

    def __init__(self, title: str, placeholder: str = "", *, value: str = "", masked: bool = False) -> None:
        super().__init__(title, [])
        self._field, self._placeholder, self._masked = Buffer(one_line(value)), placeholder, masked

    def lines(self, width: int) -> Sequence[Text]:
        return [*super().lines(width), field_line(self._field, self._placeholder, width, self._masked)]

    def hints(self) -> Iterable[tuple[str, str]]:
        return [("tui.select.confirm", "accept"), ("tui.select.cancel", "cancel")]

    def press(self, event: events.Key) -> None:
        if self.action_of(event) == "confirm":
            self.close(self._field.expanded)
        else:
            self.edit(self._field, event)

    def paste(self, text: str) -> None:
        self._field.insert(sanitize(text).strip("\n").replace("\n", " "))


class EditorDialog(Scrolling[str]):
    """Any amount of text."""

    def __init__(self, title: str, text: str = "") -> None:
        super().__init__(title, [])
        self._editor = Editor(text)
        self._editor.can_focus = False

    def compose_inputs(self) -> ComposeResult:
        yield self._editor

    def hints(self) -> Iterable[tuple[str, str]]:
        newline = " or ".join(bindings_of(self).keys["tui.input.newLine"])
        return [("tui.input.submit", "accept"), (newline, "new line"), ("tui.select.cancel", "cancel")]

    def is_closed_by(self, event: events.Key) -> bool:
        """A key that copies the selection must not also throw the text away."""
        return not self._editor.clipboard_action(key_name(event)) and super().is_closed_by(event)

    def press(self, event: events.Key) -> None:
        if self._editor.takes_as_submit(key_name(event)):
            self.close(self._editor.text)
        else:
            self._editor.press(event)

    def paste(self, text: str) -> None:
        self._editor.paste(text)
