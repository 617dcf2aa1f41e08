"""An agent under measurement: a scratch home, a scripted model, and a pseudo-terminal to watch it on."""

import fcntl
import os
import pty
import select
import struct
import subprocess
import tempfile
import termios
import time
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path

import psutil

from pi_textual.base.paths import Folders
from tests.fakes.model_server import ModelServer
from tests.fakes.runs import kill_family, kill_runs

# An agent may wait for the terminal to say what it is and which colours it has.
_QUERIES = {b"\x1b[c": b"\x1b[?62c", b"\x1b]11;?": b"\x1b]11;rgb:0000/0000/0000\x07"}


def milliseconds_since(start: float) -> float:
    return (time.perf_counter() - start) * 1000


@dataclass
class Subject:
    command: Sequence[str]
    folders: Folders
    server: ModelServer

    @property
    def env(self) -> dict[str, str]:
        terminal = {"TERM": "xterm-256color", "COLORTERM": "truecolor", "LANG": "C.UTF-8"}
        return {"HOME": str(self.folders.home), "PATH": os.environ["PATH"], "PI_OFFLINE": "1", **terminal}

    def time_print(self, *arguments: str) -> float:
        start = time.perf_counter()
        command = [*self.command, *arguments, "-p", "go"]
        subprocess.run(command, cwd=self.folders.cwd, env=self.env, input=b"", capture_output=True, check=True)
        return milliseconds_since(start)


@contextmanager
def fresh_subject(command: Sequence[str], home: Path) -> Iterator[Subject]:
    """The home is kept from run to run, for the caches in it. The project and the model are new."""
    with tempfile.TemporaryDirectory() as project, ModelServer() as server:
        folders = Folders(home, home / ".pi/agent", Path(project).resolve())
        try:
            yield Subject(command, folders, server.install(folders, contextWindow=100_000_000))
        finally:
            kill_runs(folders)


class Watched:
    """The full-screen app, seen as the bytes that it writes."""

    def __init__(self, subject: Subject, *arguments: str) -> None:
        self._terminal, side = pty.openpty()
        self.resize(120)
        settings = termios.tcgetattr(side)
        settings[3] &= ~termios.ECHO
        termios.tcsetattr(side, termios.TCSANOW, settings)
        self.output = b""
        self._start = time.perf_counter()
        self._process = subprocess.Popen(
            [*subject.command, *arguments],
            cwd=subject.folders.cwd,
            env=subject.env,
            **dict.fromkeys(("stdin", "stdout", "stderr"), side),
            start_new_session=True,
            preexec_fn=lambda: fcntl.ioctl(0, termios.TIOCSCTTY, 0),
        )
        os.close(side)

    def close(self) -> None:
        kill_family(self._process.pid)
        self._process.wait()
        os.close(self._terminal)

    def resize(self, columns: int) -> None:
        fcntl.ioctl(self._terminal, termios.TIOCSWINSZ, struct.pack("4H", 40, columns, 0, 0))

    def send(self, keys: str) -> None:
        os.write(self._terminal, keys.encode())

    def drawn(self, text: str, within: float = 180) -> bool:
        end = time.perf_counter() + within
        while text.encode() not in self.output:
            if not select.select([self._terminal], [], [], max(0, end - time.perf_counter()))[0]:
                return False
            self.output = self.output[-(1 << 16) :] + (data := os.read(self._terminal, 1 << 16))
            os.write(self._terminal, b"".join(answer for query, answer in _QUERIES.items() if query in data))
            if time.perf_counter() > end:
                break
        return text.encode() in self.output

    def rest(self, seconds: float) -> None:
        self.drawn("\0never", seconds)
        self.output = b""

    def time_until(self, text: str) -> float:
        start = time.perf_counter()
        assert self.drawn(text), f"{text!r} was never drawn"
        return milliseconds_since(start)

    def time_to_first_key(self, after: str) -> float:
        """From the start of the process until `after` has been drawn and then a typed key."""
        self.time_until(after)
        self.send("ж")
        while not self.drawn("ж", 0.05):
            self.send("ж")  # an agent may drop a key that comes too early
        return milliseconds_since(self._start)

    @property
    def processes(self) -> list[psutil.Process]:
        """The one that was started, and then the app if that is a front end."""
        first = psutil.Process(self._process.pid)
        return [first, *(each for each in first.children() if each.name() == first.name())]

    def cpu_ms(self) -> float:
        return sum(sum(each.cpu_times()[:4]) for each in self.processes) * 1000

    def megabytes(self) -> float:
        """The app's resident memory, and what a front end does not share with it."""
        *front_ends, app = (each.memory_full_info() for each in self.processes)
        return (app.rss + sum(each.uss for each in front_ends)) / 2**20
