"""A session's JSONL file: read line by line, and appended to by one process at a time."""

import json
import os
import shlex
from collections import deque
from collections.abc import Callable, Iterable, Mapping, Sequence
from contextlib import suppress
from pathlib import Path
from typing import Any, NamedTuple

from pi_textual.base.errors import PitError, trying_to
from pi_textual.base.files import PRIVATE, Json, ends_mid_line, json_line, release_lock, take_lock
from pi_textual.base.limits import FULL_SESSION_BYTES, SESSION_BYTES
from pi_textual.base.units import format_bytes
from pi_textual.llm.messages import DEEPEST_ARGUMENTS, is_too_deep
from pi_textual.sessions.entries import Entry
from pi_textual.sessions.migration import link_entries

_LONGEST_HEADER = 1 << 16


class SessionInUse(PitError):
    """Another process has the session open."""


class Contents(NamedTuple):
    header: Json
    entries: list[Entry]
    damaged_lines: list[bytes]


def parse_line(line: bytes) -> Any:
    """The header or an entry; None for a damaged line."""
    try:
        record = _loaded(line)
    except (ValueError, RecursionError):
        return None
    if not (isinstance(record, dict) and isinstance(record.get("type"), str)):
        return None
    if b'"toolCall"' in line and line.count(b"[") + line.count(b"{") > DEEPEST_ARGUMENTS:
        _drop_deep_arguments(record)
    return record


def _loaded(line: bytes) -> Any:
    """jiter shares keys and short texts between lines, which halves a session's memory. `json` forgives more."""
    from jiter import from_json

    try:
        return from_json(line)
    except ValueError:
        return json.loads(line.decode("utf-8-sig", "replace"))


def _drop_deep_arguments(entry: Json) -> None:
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
            while (line := file.readline(_LONGEST_HEADER)).isspace() and file.tell() < _LONGEST_HEADER:
                pass
    except OSError:
        return None
    record = parse_line(line)
    return record if record and record["type"] == "session" and isinstance(record.get("id"), str) else None


def require_header(path: Path) -> Json:
    """PitError unless the file is a session that can be opened."""
    if header := read_header(path):
        with trying_to("read", path):
            if path.stat().st_size > SESSION_BYTES:
                raise PitError(
                    f"{path} is over the limit of {format_bytes(SESSION_BYTES)} for a session. {_shorten(path)}"
                )
        return header
    if not path.is_file():
        raise PitError(f"No session file at {path}.")
    if not os.access(path, os.R_OK):
        raise PitError(f"Cannot read {path}: Permission denied.")
    raise PitError(f"{path} is not a session file: it does not start with a session header.")


def _shorten(path: Path) -> str:
    """The line that is cut counts as damaged, and the entry after it becomes the first."""
    copy = f"(head -n 1; tail -c 50000000) < {shlex.quote(str(path))} > part.jsonl"
    return f"To go on from its newest 50 MB, run: {copy}; pit --fork part.jsonl"


def read_contents(path: Path) -> Contents:
    """Lines that are not entries are skipped, and stay in the file."""
    contents = Contents(require_header(path), [], [])
    try:
        with trying_to("read", path), path.open("rb") as file:
            for line in file:
                record = parse_line(line)
                if record is None and not line.isspace():
                    contents.damaged_lines.append(line)
                elif record and record["type"] != "session":
                    contents.entries.append(record)
    except MemoryError:
        del contents
        raise PitError(f"There is not enough memory to open {path}. {_shorten(path)}") from None
    return contents


class SessionFile:
    """What cannot be written waits in memory, and goes out with the next entry for which there is room.

    A write is one call into the page cache, so it is made on the spot: whatever happens next, the entry is there.
    """

    def __init__(self, path: Path, unwritten: Iterable[Mapping[str, object]] = ()) -> None:
        self.path = path
        self._begin_with(unwritten)
        self.exists = not self._pending
        # The header and every entry, for when another program has replaced the file.
        self.records: Callable[[], Sequence[Any]] | None = None
        self.on_trouble: Callable[[], None] = lambda: None
        self.on_move: Callable[[Path], None] = lambda old_path: None
        self.failure: str | None = None
        self._descriptor: int | None = None
        # The inode and the size of the file as this process left it.
        self._as_left: tuple[int, int] | None = None
        self._is_closed = False

    @property
    def lack_of_room(self) -> str | None:
        """Why no more work may be done in this session, if that is so. Whatever is appended is still saved."""
        size = (self._as_left[1] if self._as_left else 0) + self._pending_size
        if size < FULL_SESSION_BYTES:
            return None
        limit = format_bytes(SESSION_BYTES)
        if size > SESSION_BYTES:
            return f"This session is saved, but is over the limit of {limit} and will not open. {_shorten(self.path)}"
        return (
            f"This session is full: it has {format_bytes(size)}, and the limit is {limit}. "
            f"It is saved, and still opens. Start another with /new. {_shorten(self.path)}"
        )

    def lock(self) -> None:
        """Raises SessionInUse or OSError. The lock ends with the process, however that ends."""
        self.path.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
        descriptor = os.open(self.path, os.O_RDWR | os.O_APPEND | os.O_CREAT, PRIVATE)
        if take_lock(descriptor) == "held":  # where there are no locks, saving matters more
            os.close(descriptor)
            raise SessionInUse(f"{self.path} is open in another pit.")
        self._descriptor = descriptor
        if not self._as_left:
            found = os.fstat(descriptor)
            self._as_left = (found.st_ino, found.st_size)
            if ends_mid_line(descriptor):
                self._pending.appendleft(b"\n")
                self._pending_size += 1

    def append(self, line: bytes, *, create: bool) -> None:
        self._pending.append(line)
        self._pending_size += len(line)
        if create or self.exists or self.failure:
            self.flush()

    def flush(self) -> None:
        try:
            self._write_pending()
        except (OSError, PitError) as error:
            was_failing, self.failure = self.failure, _cause_of(error)
            if not was_failing:
                self.on_trouble()
        else:
            self.failure = None
        if self._is_closed and not self.failure:
            self.unlock()

    def close(self) -> None:
        """Give up the lock, once all is saved. A later append takes it again for that one write."""
        self._is_closed = True
        # A file that was deleted after the last entry stays so.
        if self.failure or (self.exists and os.path.lexists(self.path) and self._is_replaced()):
            self.flush()
        if not self.failure:
            self.unlock()

    def reopen(self) -> None:
        """Keep the lock between writes, as before `close`."""
        self._is_closed = False

    def unlock(self) -> None:
        if self._descriptor is not None:
            release_lock(self._descriptor)
            self._descriptor = None

    def _begin_with(self, records: Iterable[Mapping[str, object]]) -> None:
        """A record becomes a line only as it is written, so that the fork of a large session is in memory once."""
        waiting = [dict(record) for record in records]  # as they are now, since keys may yet be masked in memory
        self._pending: deque[bytes | Mapping[str, object]] = deque(waiting)
        self._pending_size = sum(len(json_line(record)) for record in waiting)

    def _write_pending(self) -> None:
        if self.records and self._is_replaced():
            self._rejoin(self.records())
        if self._descriptor is None:
            self.lock()
        assert self._descriptor is not None and self._as_left
        while self._pending:
            line = first if isinstance(first := self._pending[0], bytes) else json_line(first)
            count = os.write(self._descriptor, line)
            self._pending.popleft()
            if count < len(line):
                self._pending.appendleft(line[count:])
            self._pending_size -= count
            self._as_left, self.exists = (self._as_left[0], self._as_left[1] + count), True

    def _is_replaced(self) -> bool:
        with suppress(OSError):
            found = self.path.stat()
            return self._as_left not in (None, (found.st_ino, found.st_size))
        return self._as_left is not None

    def _rejoin(self, records: Sequence[Any]) -> None:
        """Whatever the file lacks now is added to it. Nothing in it is overwritten."""
        header, *entries = records
        missing = records
        if self.path.exists() and self.path.stat().st_size:
            if (read_header(self.path) or {}).get("id") == header["id"]:
                stored = read_contents(self.path).entries
                link_entries(stored)
                ids = {entry["id"] for entry in stored}
                missing = [entry for entry in entries if entry["id"] not in ids]
            else:
                old_path, self.path = self.path, self.path.with_stem(f"{self.path.stem}_{os.urandom(3).hex()}")
                self.on_move(old_path)
        self.unlock()
        self._as_left = None
        self._begin_with(missing)


def _cause_of(error: OSError | PitError) -> str:
    if isinstance(error, SessionInUse):
        return "it is open in another pit"
    return (isinstance(error, OSError) and error.strerror) or str(error).removesuffix(".")
