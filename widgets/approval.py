"""A dialog to approve a text, to edit it first, or to send it back with a comment."""

from collections.abc import Iterable, Sequence
from typing import Literal, NamedTuple

from rich.text import Text
from textual import events

from pi_textual.base.text import one_line
from pi_textual.widgets.bindings import bindings_of, key_name, typed_text
from pi_textual.widgets.buffer import Buffer
from pi_textual.widgets.dialogs import Scrolling
from pi_textual.widgets.markdown import Markdown
from pi_textual.widgets.rows import choice_row, field_line

Choice = Literal["approve", "edit", "refuse"]
_CHOICES: dict[Choice, str] = {"approve": "Yes", "edit": "Edit it in your editor", "refuse": "No, send it back"}
_LETTERS: dict[str, Choice] = {"y": "approve", "yes": "approve"}
_EDIT_KEY = "app.editor.external"


class Verdict(NamedTuple):
    choice: Choice
    comment: str


class ApprovalDialog(Scrolling[Verdict]):
    """Typing is the comment, and so picks No. A bare yes or no is taken for the answer that it is."""

    def __init__(
        self, title: str, text: Text | Markdown, comment: str = "", *, may_default_to_yes: bool = True
    ) -> None:
        super().__init__(title, [text])
        self._field = Buffer(comment)
        self._choice: Choice = "approve" if may_default_to_yes and not comment else "refuse"

    @property
    def page(self) -> int:
        return max(1, super().page - 2)

    def on_mount(self) -> None:
        if (editor := self.editor_beneath) and editor.buffer.text:  # the next Enter may be meant for that draft
            self._choice = "refuse"
            self.redraw()

    def lines(self, width: int) -> Sequence[Text]:
        rows = [choice_row(Text(label), width, choice == self._choice) for choice, label in _CHOICES.items()]
        return [*super().lines(width), Text(), *rows, field_line(self._field, "or type what to change", width)]

    def hints(self) -> Iterable[tuple[str, str]]:
        scroll = "pageup pagedown" if self.scrolls else ""
        keys = [("↑↓", "pick"), ("tui.select.confirm", "answer"), (_EDIT_KEY, "edit"), (scroll, "scroll")]
        return [*keys, ("tui.select.cancel", "no")]

    def press(self, event: events.Key) -> None:
        meaning = None if typed_text(event) else self.action_of(event)
        if meaning == "confirm":
            self._answer_with(self._choice)
        elif _EDIT_KEY in bindings_of(self).actions(key_name(event)):
            self._answer_with("edit")
        elif meaning in ("up", "down"):
            choices = list(_CHOICES)
            self._choice = choices[(choices.index(self._choice) + (1 if meaning == "down" else -1)) % len(choices)]
        elif meaning in ("pageUp", "pageDown"):
            scroll = self.scroll_lines if self.scrolls else self.scroll_beneath
            scroll(self.page if meaning == "pageDown" else -self.page)
        elif self.edit(self._field, event):
            self._choice = _LETTERS.get(self._field.text.strip().lower(), "refuse")

    def paste(self, text: str) -> None:
        self._field.insert(one_line(text))
        self._choice = "refuse"

    def click_line(self, index: int, is_double: bool) -> None:
        if 0 <= (at := index - self.text_height - 1) < len(_CHOICES):
            self._choice = list(_CHOICES)[at]
            if is_double:
                self._answer_with(self._choice)

    def _answer_with(self, choice: Choice) -> None:
        comment = self._field.expanded.strip()
        self.close(Verdict(choice, "" if comment.lower() in (*_LETTERS, "n", "no") else comment))
