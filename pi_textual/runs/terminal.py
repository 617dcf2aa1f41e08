"""The user's terminal, as the front end holds it."""

import errno
import os
import select
import termios
import time
import tty
from contextlib import suppress
from typing import Any

INPUT, OUTPUT = 0, 1
SAVE_TITLE, RESTORE_TITLE = "\x1b[22;2t", "\x1b[23;2t"
# Of the Kitty protocol: unambiguous chords and their Latin keys, with text left as text. tmux and xterm know only
# modifyOtherKeys, which a few terminals mistake for a style: hence the reset.
KEY_MODES_ON, KEY_MODES_OFF = "\x1b[=5;1u\x1b[>4;2m\x1b[m", "\x1b[>4;0m\x1b[m"
# What a run takes over from each terminal that attaches. Keys and PATH stay as they were when it started.
VARIABLES = (
    *("SSH_AUTH_SOCK", "SSH_CONNECTION", "SSH_TTY", "DISPLAY", "WAYLAND_DISPLAY", "XAUTHORITY", "VISUAL", "EDITOR"),
    *("TERM", "COLORTERM", "TERM_PROGRAM", "VTE_VERSION", "TMUX", "TMUX_PANE"),
)
# The mouse in four steps, focus reports, and bracketed paste.
_MODES = (1000, 1003, 1015, 1006, 1004, 2004)
_ENTER = "\x1b[?1049h\x1b[?25l\x1b[?7l" + "".join(f"\x1b[?{mode}h" for mode in _MODES) + f"\x1b[>1u{KEY_MODES_ON}"
# Kitty's key modes belong to the screen, so they go before it does.
_LEAVE = f"{KEY_MODES_OFF}\x1b[<u" + "".join(f"\x1b[?{mode}l" for mode in _MODES) + "\x1b[?7h\x1b[?1049l\x1b[?25h"
# Ends a sequence, and a synchronised update, that were cut off.
_CANCEL = b"\x18\x1b[?2026l"


class Terminal:
    """Writing waits only in `flush`, so that keys and signals still pass while the terminal takes no output."""

    def __init__(self) -> None:
        self.pending = bytearray()
        self.is_gone = False
        # After which `flush` gives up.
        self.deadline: float | None = None
        self._settings: list[Any] | None = None
        self._has_saved_title = False

    @property
    def is_taken(self) -> bool:
        return self._settings is not None

    @property
    def size(self) -> tuple[int, int]:
        with suppress(OSError):
            columns, rows = os.get_terminal_size(OUTPUT)
            return columns or 80, rows or 24
        return 80, 24

    def is_there(self) -> bool:
        self.is_gone = self.is_gone or not os.isatty(INPUT)
        return not self.is_gone

    def wait_for_foreground(self) -> bool:
        """The system stops a job that asks this in the background. False if it is to end instead."""
        while self.deadline is None and not self.is_gone:
            try:
                termios.tcflow(OUTPUT, termios.TCOON)
            except termios.error as error:
                self.is_gone = error.args[0] != errno.EINTR
            else:
                return True
        return False

    def take(self) -> None:
        """Switch on every mode of a full-screen app."""
        if self.is_taken or not self.wait_for_foreground():
            return
        try:
            self._settings = termios.tcgetattr(INPUT)
        except termios.error:
            self.is_gone = True
            return
        self.make_raw()
        if not self._has_saved_title:
            self._has_saved_title = True
            self.pending += SAVE_TITLE.encode()
        self.pending += _ENTER.encode()

    def make_raw(self) -> None:
        with suppress(termios.error):
            raw = termios.tcgetattr(INPUT)
            raw[tty.LFLAG] &= ~(termios.ECHO | termios.ICANON | termios.IEXTEN | termios.ISIG)
            raw[tty.IFLAG] &= ~(termios.IXON | termios.IXOFF | termios.ICRNL | termios.INLCR | termios.IGNCR)
            raw[tty.CC][termios.VMIN] = 1
            termios.tcsetattr(INPUT, termios.TCSANOW, raw)

    def release(self) -> None:
        """Leave it as a shell expects it."""
        if self._settings is None:
            return
        self.pending += _LEAVE.encode()
        self.flush()
        with suppress(termios.error):
            termios.tcflush(INPUT, termios.TCIFLUSH)
            termios.tcsetattr(INPUT, termios.TCSANOW, self._settings)
        self._settings = None

    def give_back(self, last_words: str) -> None:
        """To the shell, with its title."""
        self.release()
        self.say((RESTORE_TITLE if self._has_saved_title else "") + last_words)
        self._has_saved_title = False

    def say(self, text: str) -> None:
        self.pending += text.encode(errors="replace")
        self.flush()

    def read(self) -> bytes:
        try:
            keys = os.read(INPUT, 1 << 16)
        except BlockingIOError:
            return b""
        except OSError:
            keys = b""
        self.is_gone = not keys
        return keys

    def push(self) -> None:
        """Write what there is room for. The shell shares the descriptor's flags, so they change for one call only."""
        was_blocking = os.get_blocking(OUTPUT)
        os.set_blocking(OUTPUT, False)
        try:
            del self.pending[: os.write(OUTPUT, self.pending)]
        except BlockingIOError:
            pass
        except OSError:
            self.is_gone = True
        finally:
            os.set_blocking(OUTPUT, was_blocking)

    def drop_pending(self) -> None:
        self.pending[:] = _CANCEL

    def flush(self) -> None:
        while self.pending and not self.is_gone:
            if select.select([], [OUTPUT], [], 0.2)[1]:
                self.push()
            elif self.deadline is not None and time.monotonic() > self.deadline:
                return
