"""What pit's two drivers share: keys are delivered in the order that they were meant."""

import asyncio
import time
from collections.abc import Callable
from typing import Any

from textual import events
from textual.app import App
from textual.driver import Driver
from textual.message import Message
from textual.message_pump import MessagePump

from pi_textual.widgets.editor import Editor

_LONGEST_WAIT = 2.0
_SECONDS_TO_ANSWER = 3.0
_ASK_WHAT_IT_IS = "\x1b[c"


class OrderedDriver(Driver):
    """A key such as Enter may move the focus, so the input after it waits until that key has been handled, and for as
    long as `is_opening_dialog` holds. Typing ahead then reaches the dialog that it was meant for.
    """

    def __init__(self, app: App[Any], **options: Any) -> None:
        super().__init__(app, **options)
        self.is_opening_dialog: Callable[[], bool] = lambda: False
        # When anything last came from the terminal, by `time.monotonic`.
        self.heard_at = 0.0
        self._in_turn = asyncio.Lock()
        self._handlers: list[MessagePump] = []

    async def is_answering(self) -> bool:
        """A laptop that sleeps with SSH open sends no hang-up and no loss of focus. Only its silence shows it."""
        asked_at = time.monotonic()
        self.write(_ASK_WHAT_IT_IS)
        while self.heard_at < asked_at and time.monotonic() < asked_at + _SECONDS_TO_ANSWER:
            await asyncio.sleep(0.05)
        return self.heard_at >= asked_at

    def send_message(self, message: Message) -> None:
        asyncio.run_coroutine_threadsafe(self._deliver(message), self._loop)

    async def _deliver(self, message: Message) -> None:
        async with self._in_turn:
            deadline = time.monotonic() + _LONGEST_WAIT
            while self._is_busy() and time.monotonic() < deadline:
                await asyncio.sleep(0.001)
            self._handlers = []
            if isinstance(message, events.Paste):  # a file is dropped on a window that has no focus
                self._app.app_focus = True
            if isinstance(message, events.Key | events.Paste) and self._app.screen_stack:
                target = self._app.focused or self._app.screen
                # Outside an editor, a letter, a digit or a paste may move the focus too.
                is_text = isinstance(message, events.Paste) or message.is_printable
                if not (is_text and isinstance(target, Editor)):
                    self._handlers = [*target.ancestors_with_self]
            await self._app._post_message(message)

    def _is_busy(self) -> bool:
        return any(each.message_queue_size and each.is_running for each in self._handlers) or self.is_opening_dialog()


def terminal_of(app: App[Any]) -> OrderedDriver | None:
    """None under Textual's test pilot."""
    return app._driver if isinstance(app._driver, OrderedDriver) else None
