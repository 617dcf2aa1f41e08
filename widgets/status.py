"""The rules above and below the editor, and the messages that wait their turn."""

import math
from collections.abc import Callable, Sequence
from typing import NamedTuple

from rich.text import Text
from textual.message import Message

from pi_textual.base.text import one_line
from pi_textual.base.units import format_duration
from pi_textual.widgets.bindings import bindings_of
from pi_textual.widgets.fitted import FittedLines
from pi_textual.widgets.lines import Lines
from pi_textual.widgets.wrapping import clip

_SPINNER = "⠋⠙⠹⠸⠼⠴⠦⠧⠇⠏"
_TURNS_PER_SECOND = 6
_FLASH_SECONDS = 2.5
_MOST_QUEUED = 4


class Retry(NamedTuple):
    cause: str
    attempt: int
    attempts: int
    due: float


class Rule(Lines):
    """Under the editor. Says how much of a tall draft is out of view."""

    _hidden = (0, 0)

    def show(self, above: int, below: int) -> None:
        if (above, below) != self._hidden:
            self._hidden = (above, below)
            self.redraw()

    def compose_lines(self, width: int) -> Sequence[Text]:
        note = "".join(f" {arrow} {count:,} more " for arrow, count in zip("↑↓", self._hidden, strict=True) if count)
        return [Text.assemble("─" * (width - len(note) - 2), (note, "muted"), "──", style="border")]


class StatusRule(Lines):
    """Says what the agent is doing. Its timer runs only while there is something to say."""

    class Ticked(Message):
        """Time has passed while the agent is busy."""

    def __init__(self, clock: Callable[[], float]) -> None:
        super().__init__()
        self._clock = clock
        self._label: str | None = None
        self._since = 0.0
        self._retry: Retry | None = None
        self._flash = ""
        self._flash_ends = 0.0

    def on_mount(self) -> None:
        self._timer = self.set_interval(1 / _TURNS_PER_SECOND, self._tick, pause=True)

    def show(self, label: str | None, retry: Retry | None = None) -> None:
        """The elapsed time runs from when there was last no label."""
        if self._label is None:
            self._since = self._clock()
        self._label, self._retry = label, retry
        self._changed()

    def flash(self, text: str) -> None:
        self._flash, self._flash_ends = one_line(text), self._clock() + _FLASH_SECONDS
        self._changed()

    def _changed(self) -> None:
        if self._label or self._flash:
            self._timer.resume()
        else:
            self._timer.pause()
        self.redraw()

    def _tick(self) -> None:
        if self._clock() >= self._flash_ends:
            self._flash = ""
        self._changed()
        self.post_message(self.Ticked())

    def compose_lines(self, width: int) -> Sequence[Text]:
        right = clip(Text(f" {self._flash} " if self._flash else "", "accent"), width - 4)
        left = self._activity(width - 4 - right.cell_len)
        filler = "─" * (width - 4 - left.cell_len - right.cell_len)
        return [Text.assemble("──", left, filler, right, "──", style="border")]

    def _activity(self, room: int) -> Text:
        if self._label is None:
            return Text()
        now, key = self._clock(), bindings_of(self).label("app.interrupt")
        spinner = _SPINNER[int((now - self._since) * _TURNS_PER_SECOND) % len(_SPINNER)]
        hint = Text(f" · {key} to stop " if key else " ", "dim")
        if not (retry := self._retry):
            elapsed = format_duration(now - self._since)
            doing = Text.assemble((f" {spinner} ", "accent"), (one_line(self._label), "text"), (f" {elapsed}", "muted"))
            return clip(doing + hint, room)
        number = f"{retry.attempt}/{retry.attempts}" if retry.attempt <= retry.attempts else retry.attempt
        wait = f" in {format_duration(math.ceil(retry.due - now))}" if retry.due > now else ""
        if wait and (retry_key := bindings_of(self).label("tui.input.submit")):
            hint = Text(f" · {retry_key} retry now" + (f" · {key} stop " if key else " "), "dim")
        doing = Text(f" {spinner} Retry {number}{wait}", "warning")
        cause = Text(f" · {one_line(retry.cause).removesuffix('.')}", "muted")
        return clip(Text.assemble(doing, clip(cause, room - doing.cell_len - hint.cell_len), hint), room)


class Queued(FittedLines):
    """Steering messages and follow-ups that the agent has not taken yet."""

    def __init__(self) -> None:
        super().__init__(self._lines)
        self._messages: Sequence[tuple[str, str]] = ()

    @property
    def wanted_rows(self) -> int:
        return min(len(self._messages), _MOST_QUEUED)

    def show(self, steering: Sequence[str], follow_up: Sequence[str]) -> None:
        self._messages = [*(("steering", text) for text in steering), *(("follow-up", text) for text in follow_up)]
        self.redraw()

    def _lines(self, width: int, rows: int) -> Sequence[Text]:
        key = bindings_of(self).label("app.message.dequeue")
        shown = self._messages[: min(rows, _MOST_QUEUED)]
        hidden = len(self._messages) - len(shown)
        notes = [f"{hidden} more" if hidden > 0 else "", f"{key} to edit" if key else ""]
        lines = []
        for number, (kind, text) in enumerate(shown, 1):
            note = Text("".join(f" · {each}" for each in notes if each and number == len(shown)), "dim")
            line = Text.assemble((f" ↳ {kind}: ", "accent"), (one_line(text[: 4 * width]), "muted"))
            lines.append(Text.assemble(clip(line, width - 1 - note.cell_len), note))
        return lines
