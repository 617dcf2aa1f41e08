"""The dialogs of logging in. A key may be pasted into any of them, so none shows a paste that it did not ask for."""

from collections.abc import Awaitable, Callable, Iterable, Sequence
from typing import NamedTuple, TypeVar

from rich.text import Text
from textual import events

from pi_textual.base.errors import PitError
from pi_textual.base.text import cell_width, one_line
from pi_textual.tui.frontend import Frontend
from pi_textual.tui.login.pasted import bare_key
from pi_textual.widgets.bindings import bindings_of, key_name
from pi_textual.widgets.dialogs import InputDialog
from pi_textual.widgets.menu import stepped
from pi_textual.widgets.rows import choice_row, rule, wrapped
from pi_textual.widgets.sheet import Sheet

T = TypeVar("T")


class Choice(NamedTuple):
    label: str
    detail: str


class ChoiceSheet(Sheet[Choice | str]):
    """A few choices under a few words. A paste is an answer too, and is given as its text."""

    def __init__(self, title: str, words: Sequence[Text], choices: Sequence[Choice], leave: str) -> None:
        super().__init__()
        self._heading, self._words, self._choices, self._leave = title, words, choices, leave
        self._at = 0

    def lines(self, width: int) -> Sequence[Text]:
        column = max(cell_width(choice.label) for choice in self._choices) + 3
        rows = (Text.assemble((label.ljust(column), "bold"), (detail, "muted")) for label, detail in self._choices)
        return [*self._head(width), *(choice_row(row, width, at == self._at) for at, row in enumerate(rows)), Text()]

    def _head(self, width: int) -> list[Text]:
        words = [line for each in self._words for line in wrapped(each, width)]
        return [rule(self._heading, "", width), *words, Text()]

    def hints(self) -> Iterable[tuple[str, str]]:
        return [("↑↓", "move"), ("tui.select.confirm", "choose"), ("tui.select.cancel", self._leave)]

    def press(self, event: events.Key) -> None:
        if (action := self.action_of(event)) == "confirm":
            self.close(self._choices[self._at])
        elif action in ("up", "down"):
            self._at = stepped(self._at, 1 if action == "down" else -1, len(self._choices))
        elif "app.exit" in bindings_of(self).actions(key_name(event)):
            self.app.exit()

    def paste(self, text: str) -> None:
        self.close(text)

    def click_line(self, index: int, is_double: bool) -> None:
        if 0 <= (row := index - len(self._head(self.size.width))) < len(self._choices):
            self._at = row
            if is_double:
                self.close(self._choices[row])


class FieldSheet(InputDialog):
    """One line of text, under a few words and what was wrong with the last try."""

    def __init__(
        self, title: str, words: str, placeholder: str, *, value: str = "", problem: str = "", masked: bool = False
    ) -> None:
        super().__init__(title, placeholder, value=value, masked=masked)
        self._words = [Text(one_line(words), "muted")]
        if problem:
            self._words.append(Text(f"✗ {one_line(problem)}", "error"))

    @property
    def editor_beneath(self) -> None:
        """Nothing that is typed here may go on to the draft."""

    def lines(self, width: int) -> Sequence[Text]:
        *head, field = super().lines(width)
        return [*head, *(line for each in self._words for line in wrapped(each, width)), Text(), field, Text()]

    def hints(self) -> Iterable[tuple[str, str]]:
        return [("tui.select.confirm", "continue"), ("tui.select.cancel", "back")]


class KeySheet(FieldSheet):
    def __init__(self, title: str, words: str, *, value: str = "", problem: str = "") -> None:
        super().__init__(title, words, "paste the key", value=value, problem=problem, masked=True)

    def paste(self, text: str) -> None:
        super().paste(bare_key(text))


class _Waiting(Sheet[T | PitError]):
    def __init__(self, title: str, words: str, job: Callable[[], Awaitable[T]]) -> None:
        super().__init__()
        self._heading, self._words, self._job = title, words, job

    def lines(self, width: int) -> Sequence[Text]:
        return [rule(self._heading, "", width), *wrapped(self._words, width), Text()]

    def hints(self) -> Iterable[tuple[str, str]]:
        return [("tui.select.cancel", "stop")]

    def paste(self, text: str) -> None:
        """It is not for the draft."""

    def on_mount(self) -> None:
        self.run_worker(self._work())

    async def _work(self) -> None:
        try:
            self.close(await self._job())
        except PitError as error:
            self.close(error)


async def wait_for(frontend: Frontend, title: str, words: str, job: Callable[[], Awaitable[T]]) -> T | None:
    """Do a job while the screen says so. None if the user stopped it."""
    outcome = await frontend.show(_Waiting(title, words, job))
    if isinstance(outcome, PitError):
        raise outcome
    return outcome
