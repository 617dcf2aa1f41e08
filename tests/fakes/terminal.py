"""`pit` as a process on a pseudo-terminal, with pyte as the terminal.

with Terminal(folders, "-c") as terminal:
    terminal.see("fake")
    terminal.send("hello\\r")
"""

import fcntl
import os
import pty
import re
import select
import struct
import subprocess
import sys
import termios
import time

import psutil
import pyte

from tests.fakes.runs import kill_family

PATIENCE = 40
PIT = [sys.executable, "-c", "import sys; from pi_textual.cli import main; sys.exit(main())"]
# Requests about the keyboard, which pyte would print or take for styles.
_KEY_MODES = re.compile(rb"\x1b\[[<=>][\d;]*[a-z]")
_MODE = re.compile(rb"\x1b\[\?(\d+)([hl])")
_CURSOR = 25


class Terminal:
    def __init__(self, folders, *arguments, size=(80, 24), env=None, command=PIT):
        self.output = b""
        # Whether it says what it is when asked, as a real terminal does while it is awake.
        self.answers = True
        self._display = pyte.Screen(*size)
        self._rows = {}
        self._stream = pyte.ByteStream(self._display)
        self._fd, self._child = pty.openpty()
        self.resize(*size)
        self._settings = termios.tcgetattr(self._child)
        self.process = subprocess.Popen(
            [*command, *arguments],
            cwd=folders.cwd,
            env={**os.environ, "TERM": "xterm-256color", "COLORTERM": "truecolor", **(env or {})},
            stdin=self._child,
            stdout=self._child,
            stderr=self._child,
            start_new_session=True,
            preexec_fn=lambda: fcntl.ioctl(0, termios.TIOCSCTTY, 0),
        )

    def __enter__(self):
        return self

    def __exit__(self, *_):
        """As a crash of both the front end and its app would. A run that has been left goes on."""
        if self.process.poll() is None:
            kill_family(self.process.pid)
        self.hang_up()
        self.process.wait()

    @property
    def app(self):
        """The process behind the front end."""
        return self.until(psutil.Process(self.process.pid).children)[0]

    @property
    def screen(self):
        display = self._display
        for row in display.dirty:
            self._rows[row] = "".join(display.buffer[row][column].data for column in range(display.columns)).rstrip()
        display.dirty.clear()
        return "\n".join(self._rows[row] for row in range(display.lines))

    @property
    def title(self):
        return self._display.title

    @property
    def is_restored(self):
        """Whether echo, the main screen, the cursor, the mouse and the rest are as a shell expects them."""
        modes = {int(number): state == b"h" for number, state in _MODE.findall(self.output)}
        is_plain = modes.pop(_CURSOR, True) and not any(on for number, on in modes.items() if number != 7)
        return is_plain and termios.tcgetattr(self._fd)[3] == self._settings[3]

    def send(self, keys):
        os.write(self._fd, keys if isinstance(keys, bytes) else keys.encode())

    def paste(self, text):
        self.send(f"\x1b[200~{text}\x1b[201~")

    def resize(self, columns, rows):
        self._display.resize(rows, columns)
        fcntl.ioctl(self._fd, termios.TIOCSWINSZ, struct.pack("HHHH", rows, columns, 0, 0))

    def hang_up(self):
        """Close the terminal, as closing its window does."""
        if self._fd is not None:
            os.close(self._fd)
            os.close(self._child)
            self._fd = None

    def stall(self):
        """Take no more output, as when nobody reads and every buffer on the way is full."""
        termios.tcflow(self._child, termios.TCOOFF)
        while self._read(0):
            pass

    def wake(self):
        termios.tcflow(self._child, termios.TCOON)

    def read_for(self, seconds):
        deadline = time.monotonic() + seconds
        while (left := deadline - time.monotonic()) > 0:
            self._read(left)

    def until(self, condition):
        deadline = time.monotonic() + PATIENCE
        while not (found := condition()):
            assert time.monotonic() < deadline, f"still waiting, with this on screen:\n{self.screen}"
            self._read(0.02)
        return found

    def see(self, text):
        """Wait for the text, and give the screen."""
        self.until(lambda: text in self.screen)
        return self.screen

    def wait(self):
        """The exit status, once all the output has been read."""
        self.until(lambda: self.process.poll() is not None)
        while self._read(0):
            pass
        return self.process.returncode

    def _read(self, seconds):
        if not select.select([] if self._fd is None else [self._fd], [], [], seconds)[0]:
            return b""
        try:
            data = os.read(self._fd, 1 << 16)
        except OSError:
            return b""
        self.output += data
        if self.answers and b"\x1b[c" in data:
            self.send(b"\x1b[?62c")
        self._stream.feed(_KEY_MODES.sub(b"", data))
        return data
