"""A session's JSONL file: read line by line, and appended to by one process at a time."""

import fcntl
import json
import os
from collections.abc import Callable, Iterable
from pathlib import Path
from typing import NamedTuple

from pi_textual.base.errors import PitError
from pi_textual.base.files import PRIVATE, Json, json_line
from pi_textual.llm.messages import DEEPEST_ARGUMENTS, is_too_deep
from pi_textual.sessions.entries import Entry

_LONGEST_HEADER = 1 << 16


class SessionInUse(PitError):
    """Another process has the session open."""


class Contents(NamedTuple):
    header: Json
    entries: list[Entry]
    damaged_lines: list[bytes]


def parse_line(line: bytes) -> Json | None:
    try:
        record = json.loads(line.decode("utf-8-sig" if line.startswith(b"\xef") else "utf-8", "replace"))
    except (ValueError, RecursionError):
        return None
    if not (isinstance(record, dict) and isinstance(record.get("type"), str)):
        return None
    if b'"toolCall"' in line and line.count(b"[") + line.count(b"{") > DEEPEST_ARGUMENTS:
        _drop_deep_arguments(record)
    return record


def _drop_deep_arguments(entry: Entry) -> None:
    """Another program may have stored them, and no request could be built again. The file keeps them."""
    match entry:
        case {"message": {"content": list(blocks)}}:
            for block in blocks:
                match block:
                    case {"arguments": dict(arguments)} if is_too_deep(arguments):
                        block["arguments"] = {}


def read_header(path: Path) -> Json | None:
    """None if the file is not a session."""
    try:
        if not path.is_file():  # a pipe would never open
            return None
        with path.open("rb") as file:
            while (line := file.readline(_LONGEST_HEADER)).isspace():
                pass
    except OSError:
        return None
    record = parse_line(line)
    return record if record and record["type"] == "session" and isinstance(record.get("id"), str) else None


def require_header(path: Path) -> Json:
    if header := read_header(path):
        return header
    if not path.is_file():
        raise PitError(f"No session file at {path}.")
    if not os.access(path, os.R_OK):
        raise PitError(f"Cannot read {path}: Permission denied.")
    raise PitError(f"{path} is not a session file: it does not start with a session header.")


def read_contents(path: Path) -> Contents:
    """Lines that are not entries are skipped, and stay in the file."""
    header, entries, damaged = require_header(path), [], []
    try:
        with path.open("rb") as file:
            for line in file:
                if (record := parse_line(line)) is None:
                    damaged += [] if line.isspace() else [line]
                elif record["type"] != "session":
                    entries.append(record)
    except OSError as error:
        raise PitError(f"Cannot read {path}: {error.strerror}.") from error
    return Contents(header, entries, damaged)


class SessionFile:
    """What cannot be written waits in memory, and goes out with the next entry for which there is room.

    A write is one call into the page cache, so it is made on the spot: whatever happens next, the entry is there.
    """

    def __init__(self, path: Path, unwritten: Iterable[Json] = ()) -> None:
        self.path = path
        self._pending = bytearray(b"".join(map(json_line, unwritten)))
        self.exists = not self._pending
        self.on_trouble: Callable[[str], None] = lambda message: None
        self.is_failing = False
        self._descriptor: int | None = None
        self._is_closed = False

    def lock(self) -> None:
        """Raises SessionInUse or OSError. The lock ends with the process, however that ends."""
        self.path.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
        descriptor = os.open(self.path, os.O_RDWR | os.O_APPEND | os.O_CREAT, PRIVATE)
        try:
            fcntl.flock(descriptor, fcntl.LOCK_EX | fcntl.LOCK_NB)
        except BlockingIOError:
            os.close(descriptor)
            raise SessionInUse(f"{self.path} is open in another pit.") from None
        except OSError:
            pass  # Some network file systems have no locks, and saving matters more.
        self._descriptor = descriptor
        size = os.fstat(descriptor).st_size
        if size and os.pread(descriptor, 1, size - 1) != b"\n" and not self.is_failing:
            self._pending[:0] = b"\n"  # or the torn line would spoil the next one

    def append(self, entry: Entry, *, create: bool) -> None:
        self._pending += json_line(entry)
        if create or self.exists or self.is_failing:
            self.flush()

    def flush(self) -> None:
        try:
            self._write_pending()
        except (OSError, SessionInUse) as error:
            if not self.is_failing:
                cause = error.strerror if isinstance(error, OSError) else "it is open in another pit"
                self.is_failing = True
                self.on_trouble(
                    f"Cannot save the session to {self.path}: {cause}. pit goes on, and saves it when it can."
                )
        else:
            self.is_failing = False
        if self._is_closed:
            self._unlock()

    def close(self) -> None:
        """Give up the lock. A later append takes it again for that one write."""
        self._is_closed = True
        if self.is_failing:
            self.flush()
        self._unlock()

    def _write_pending(self) -> None:
        if self._descriptor is None:
            self.lock()
        assert self._descriptor is not None
        while self._pending:
            del self._pending[: os.write(self._descriptor, self._pending)]
            self.exists = True

    def _unlock(self) -> None:
        if self._descriptor is not None:
            os.close(self._descriptor)
            self._descriptor = None
