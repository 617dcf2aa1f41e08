"""The sheet in which the answer to a side question arrives."""

from collections.abc import AsyncGenerator, Iterable, Sequence
from contextlib import aclosing

from rich.text import Text
from textual import events

from pi_textual.extensions import PitError
from pi_textual.extensions.drawing import Markdown, Scroller, wrap
from pi_textual.extensions.helpers import one_line, truncate
from pi_textual.extensions.widgets import Sheet, key_name, rule

_FRAME_SECONDS = 1 / 15
_MOST_QUESTION_ROWS = 2


class AnswerSheet(Sheet[None]):
    """Follows the answer as it grows, unless it is scrolled up. Closing it cancels the request."""

    waits_for_pause = False  # typing closes it

    def __init__(self, question: str, answer: AsyncGenerator[str, None]) -> None:
        super().__init__()
        self._question, self._pieces = one_line(question), answer
        self._markdown = Markdown()
        self._failure = ""
        self._is_arriving = True
        self._scroller = Scroller(follows=True)

    def on_mount(self) -> None:
        self.run_worker(self._receive())

    async def _receive(self) -> None:
        frames = self.set_interval(_FRAME_SECONDS, self.redraw)
        try:
            async with aclosing(self._pieces):
                async for piece in self._pieces:
                    self._markdown.append(piece)
        except PitError as error:
            self._failure = one_line(str(error))
        frames.stop()
        self._is_arriving = False
        self.redraw()

    @property
    def _page(self) -> int:
        return max(1, self.app.size.height * 2 // 3 - 6)

    def lines(self, width: int) -> Sequence[Text]:
        room = width - 2
        question = Text(truncate(self._question, _MOST_QUESTION_ROWS * (room - 2)), "bold")
        head = wrap(question, room, Text("› ", "bold accent"))
        failure = wrap(Text(self._failure, "error"), room, Text("✗ ", "error")) if self._failure else []
        shown = self._scroller.lines(self._markdown.parts(), room, max(1, self._page - len(failure)))
        shown = [*shown, *(row.text for row in failure)] or [Text("…", "muted")]
        body = [*(row.text for row in head), Text(), *shown, Text()]
        return [rule("By the way", self._note(), width), *(Text.assemble(" ", line) for line in body)]

    def _note(self) -> str:
        if self._is_arriving:
            return "answering…"
        return self._scroller.place or "not added to the conversation"

    def hints(self) -> Iterable[tuple[str, str]]:
        closing = "cancel" if self._is_arriving else "close"
        return [("↑↓" if self._scroller.scrolls else "", "scroll"), ("tui.select.cancel", closing)]

    def scroll_lines(self, count: int) -> None:
        self._scroller.scroll(count)

    def press(self, event: events.Key) -> None:
        steps = {"up": -1, "down": 1, "pageUp": -self._page, "pageDown": self._page}
        meaning = self.action_of(event) or key_name(event)
        if meaning in steps:
            self.scroll_lines(steps[meaning])
        elif meaning == "home":
            self._scroller.go_to_start()
        elif meaning == "end":
            self._scroller.go_to_end()
        elif event.is_printable:
            self.hand_to_editor(event)
            self.close(None)
        elif meaning == "confirm" and not (self._is_arriving or self.held_up):  # a second Enter would answer it
            self.close(None)

    def paste(self, text: str) -> None:
        super().paste(text)
        self.close(None)
