"""Textual's terminal driver with pit's own key parser, for when the app holds the terminal itself."""

import os
import select
import sys
import time
from contextlib import suppress
from typing import Any, TextIO, cast

from textual.app import App
from textual.drivers.linux_driver import LinuxDriver
from textual.message import Message

from pi_textual.runs.terminal import KEY_MODES_OFF, KEY_MODES_ON
from pi_textual.tui.internals.key_parser import KeyParser
from pi_textual.tui.internals.ordered_keys import OrderedDriver

_POLL_SECONDS = 0.1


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


class TerminalDriver(OrderedDriver, LinuxDriver):
    def __init__(self, app: App[Any], **options: Any) -> None:
        super().__init__(app, **options)
        self._file = cast(Any, _Output(sys.__stderr__ or sys.stderr))
        self._started = False

    def start_application_mode(self) -> None:
        if self._started:  # SIGCONT also follows a SIGSTOP, which suspended nothing
            return
        super().start_application_mode()  # type: ignore[no-untyped-call]
        self._started = self._key_thread is not None and self._key_thread.is_alive()
        self.write(KEY_MODES_ON)

    def stop_application_mode(self) -> None:
        self.write(KEY_MODES_OFF)
        self._started = False
        super().stop_application_mode()

    def write(self, data: str) -> None:
        # Nothing empties the queue while the app is suspended.
        if self._writer_thread is not None and self._writer_thread.is_alive():
            super().write(data)

    def run_input_thread(self) -> None:
        parser = KeyParser()
        while not self.exit_event.is_set():
            found: list[Message] = []
            patience = parser.patience
            if select.select([self.fileno], [], [], min(patience or _POLL_SECONDS, _POLL_SECONDS))[0]:
                if not (data := self._read()):
                    self._loop.call_soon_threadsafe(self._app.exit)
                    return
                found, self.heard_at = parser.feed(data), time.monotonic()
            elif patience and time.monotonic() - self.heard_at >= patience:
                found = parser.flush()
            for message in found:
                self.process_message(message)

    def _read(self) -> bytes:
        """Nothing, once the terminal is gone."""
        try:
            return os.read(self.fileno, 1 << 16)
        except OSError:
            return b""
