"""Textual's terminal driver, with pit's own key parser and with keys delivered in the order that they were meant."""

import asyncio
import os
import select
import sys
import time
from collections.abc import Callable
from contextlib import suppress
from typing import Any, TextIO, cast

from textual import events
from textual.app import App
from textual.drivers.linux_driver import LinuxDriver
from textual.message import Message
from textual.message_pump import MessagePump

from pi_textual.tui.internals.key_parser import KeyParser
from pi_textual.widgets.editor import Editor

# Of the Kitty protocol: unambiguous chords and their Latin keys, with text left as text. tmux and xterm know only
# modifyOtherKeys, which a few terminals mistake for a style: hence the reset.
_KEY_MODES_ON = "\x1b[=5;1u\x1b[>4;2m\x1b[m"
_KEY_MODES_OFF = "\x1b[>4;0m\x1b[m"
_POLL_SECONDS = 0.1
_LONGEST_WAIT = 2.0


class _Output:
    """Outlives its terminal: a failed write would end the writer thread, and the app would hang on its full queue."""

    def __init__(self, file: TextIO) -> None:
        self._file = file

    def write(self, text: str) -> None:
        with suppress(OSError):
            self._file.write(text)

    def flush(self) -> None:
        with suppress(OSError):
            self._file.flush()


class TerminalDriver(LinuxDriver):
    """The app's `driver_class`.

    A key such as Enter may move the focus, so the input after it waits until that key has been handled, and for as
    long as `is_opening_dialog` holds. Typing ahead then reaches the dialog that it was meant for.
    """

    def __init__(self, app: App[Any], **options: Any) -> None:
        super().__init__(app, **options)
        self._file = cast(Any, _Output(sys.__stderr__ or sys.stderr))
        self.is_opening_dialog: Callable[[], bool] = lambda: False
        self._started = False
        self._in_turn = asyncio.Lock()
        self._handlers: list[MessagePump] = []

    def start_application_mode(self) -> None:
        if self._started:  # SIGCONT also follows a SIGSTOP, which suspended nothing
            return
        super().start_application_mode()  # type: ignore[no-untyped-call]
        self._started = self._key_thread is not None and self._key_thread.is_alive()
        self.write(_KEY_MODES_ON)

    def stop_application_mode(self) -> None:
        self.write(_KEY_MODES_OFF)
        self._started = False
        super().stop_application_mode()

    def write(self, data: str) -> None:
        # Nothing empties the queue while the app is suspended.
        if self._writer_thread is not None and self._writer_thread.is_alive():
            super().write(data)

    def run_input_thread(self) -> None:
        parser, heard = KeyParser(), time.monotonic()
        while not self.exit_event.is_set():
            found: list[Message] = []
            patience = parser.patience
            if select.select([self.fileno], [], [], min(patience or _POLL_SECONDS, _POLL_SECONDS))[0]:
                if not (data := self._read()):
                    self._loop.call_soon_threadsafe(self._app.exit)
                    return
                found, heard = parser.feed(data), time.monotonic()
            elif patience and time.monotonic() - heard >= patience:
                found = parser.flush()
            for message in found:
                self.process_message(message)

    def _read(self) -> bytes:
        """Nothing, once the terminal is gone."""
        try:
            return os.read(self.fileno, 1 << 16)
        except OSError:
            return b""

    def send_message(self, message: Message) -> None:
        asyncio.run_coroutine_threadsafe(self._deliver(message), self._loop)

    async def _deliver(self, message: Message) -> None:
        async with self._in_turn:
            deadline = time.monotonic() + _LONGEST_WAIT
            while self._is_busy() and time.monotonic() < deadline:
                await asyncio.sleep(0.001)
            self._handlers = []
            if isinstance(message, events.Key) and self._app.screen_stack:
                target = self._app.focused or self._app.screen
                # Outside an editor a letter or a digit may be a command too.
                if not (message.is_printable and isinstance(target, Editor)):
                    self._handlers = [*target.ancestors_with_self]
            elif isinstance(message, events.Paste):  # a file is dropped on a window that has no focus
                self._app.app_focus = True
            await self._app._post_message(message)

    def _is_busy(self) -> bool:
        return any(each.message_queue_size and each.is_running for each in self._handlers) or self.is_opening_dialog()


def terminal_of(app: App[Any]) -> TerminalDriver | None:
    """None under Textual's test pilot."""
    return app._driver if isinstance(app._driver, TerminalDriver) else None
