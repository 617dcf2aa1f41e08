"""One connection to a run. A frame is a kind, a length and a body."""

import json
import socket
import struct
import time
from contextlib import suppress
from enum import IntEnum
from typing import Any, NamedTuple

# It changes with the meaning of any frame. `GREETING` keeps its form for good, so that any two versions can tell.
PROTOCOL = 1
LONGEST_FRAME = 64 << 20
_HEAD = struct.Struct("!BI")


class Kind(IntEnum):
    """The bodies of `KEYS` and `OUTPUT` are bytes, and all others JSON."""

    # From a run
    GREETING = 1  # protocol, version, isClosing
    REPLY = 2  # to ASK or SEND; `error` if it failed
    OUTPUT = 3
    RELEASE = 4  # restore the terminal now
    RUN = 5  # argv. This and the next two are answered with BACK
    SUSPEND = 6
    GO = 7  # socket, words, flags: attach to another run instead
    EXIT = 8  # status, out, err, isOver
    SAY = 9  # text, for before the app has a screen
    # To a run
    ASK = 20
    SEND = 21  # text
    STOP = 22
    HELLO = 23  # size, env, version, words, flags
    KEYS = 24
    SIZE = 25  # size
    SIGNAL = 26  # number
    BACK = 27  # size, and `status` or `error`


class Frame(NamedTuple):
    kind: int
    body: bytes

    @property
    def fields(self) -> dict[str, Any]:
        return dict(json.loads(self.body))


class Link:
    """Only `receive` and `flush` wait. A connection that breaks has merely ended."""

    def __init__(self, connection: socket.socket) -> None:
        connection.setblocking(False)
        self._socket = connection
        self._incoming = bytearray()
        self.outgoing = bytearray()
        self.has_ended = False

    def fileno(self) -> int:
        return self._socket.fileno()

    def send(self, kind: Kind, body: bytes = b"", /, **fields: object) -> None:
        body = body or json.dumps(fields).encode()
        self.outgoing += _HEAD.pack(kind, len(body)) + body
        self.push()

    def push(self) -> None:
        """Send as much of `outgoing` as there is room for."""
        try:
            del self.outgoing[: self._socket.send(self.outgoing)]
        except (BlockingIOError, TimeoutError):
            pass
        except OSError:
            self.outgoing.clear()

    def pull(self) -> None:
        """Read what has arrived, for `take`."""
        try:
            data = self._socket.recv(1 << 18)
        except (BlockingIOError, TimeoutError):
            return
        except OSError:
            data = b""
        self._incoming += data
        self.has_ended = not data

    def take(self) -> Frame | None:
        if len(self._incoming) < _HEAD.size:
            return None
        kind, length = _HEAD.unpack_from(self._incoming)
        end = _HEAD.size + length
        if length > LONGEST_FRAME:
            self.has_ended = True
        if len(self._incoming) < end:
            return None
        frame = Frame(kind, bytes(self._incoming[_HEAD.size : end]))
        del self._incoming[:end]
        return frame

    def receive(self, seconds: float | None = None) -> Frame | None:
        """The next frame, or None at the end. Raises TimeoutError."""
        deadline = None if seconds is None else time.monotonic() + seconds
        while (frame := self.take()) is None and not self.has_ended:
            self._wait_until(deadline)
            self.pull()
            self._socket.setblocking(False)
        return frame

    def flush(self, seconds: float) -> None:
        deadline = time.monotonic() + seconds
        with suppress(TimeoutError):
            while self.outgoing:
                self._wait_until(deadline)
                self.push()
                self._socket.setblocking(False)

    def close(self) -> None:
        self._socket.close()

    def _wait_until(self, deadline: float | None) -> None:
        left = None if deadline is None else deadline - time.monotonic()
        if left is not None and left <= 0:
            raise TimeoutError
        self._socket.settimeout(left)
