"""What the session picker shows of each file, read without parsing the whole of it."""

import mmap
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from itertools import islice
from pathlib import Path
from typing import Any, NamedTuple

from pi_textual.base.errors import PitError, trying_to
from pi_textual.base.files import Json
from pi_textual.base.limits import SESSION_BYTES
from pi_textual.llm.messages import text_of
from pi_textual.sessions.entries import message_of
from pi_textual.sessions.file import SessionFile, SessionInUse, parse_line
from pi_textual.sessions.session import Session
from pi_textual.sessions.store import SessionStore, read_session

_LONGEST_LISTED_LINE = 32 << 20


class Listed(NamedTuple):
    path: Path
    id: str
    cwd: str
    modified: float
    name: str | None
    first_prompt: str


def list_sessions(store: SessionStore, cwd: Path | None, most: int | None = None) -> list[Listed]:
    """Blocking. This directory's sessions, or everybody's; newest first."""
    listed = []
    for path, header in islice(store.headers(cwd), most):
        with suppress(OSError, ValueError):
            listed.append(_describe(path, header))
    return listed


def rename_session(path: Path, name: str) -> None:
    """Blocking. For a session other than the current one."""
    with _locked(path) as file:
        session = read_session(path)
        session.file = file
        session.append("session_info", name=name)
        if file.failure:
            raise PitError(f"Cannot write to {path}: {file.failure}.")


def delete_session(path: Path) -> Session:
    """Blocking. Gives what it held. Refuses a session that is open, here or elsewhere."""
    with _locked(path) as file, trying_to("delete", path):
        session = read_session(path)
        session.file = file
        path.unlink()
    return session


@contextmanager
def _locked(path: Path) -> Iterator[SessionFile]:
    if not path.is_file():
        raise PitError(f"No session file at {path}.")
    file = SessionFile(path)
    try:
        with trying_to("open", path):
            file.lock()
    except SessionInUse:
        raise PitError("That session is open. Leave it first.") from None
    try:
        yield file
    finally:
        file.unlock()


def _describe(path: Path, header: Json) -> Listed:
    if (status := path.stat()).st_size > SESSION_BYTES:
        return Listed(path, header["id"], str(header.get("cwd", "")), status.st_mtime, None, "(too large to open)")
    with path.open("rb") as file, mmap.mmap(file.fileno(), 0, access=mmap.ACCESS_READ) as data:
        name, first = _newest_name(data), _first_prompt(data)
    return Listed(path, header["id"], str(header.get("cwd", "")), path.stat().st_mtime, name, first)


def _line_around(data: mmap.mmap, at: int) -> tuple[int, int]:
    end = data.find(b"\n", at)
    return data.rfind(b"\n", 0, at) + 1, len(data) if end < 0 else end


def _entry_in(data: mmap.mmap, start: int, end: int) -> Any:
    return parse_line(data[start:end]) if end - start <= _LONGEST_LISTED_LINE else None


def _newest_name(data: mmap.mmap) -> str | None:
    start = len(data)
    while (at := data.rfind(b'"session_info"', 0, start)) >= 0:
        start, end = _line_around(data, at)
        if (entry := _entry_in(data, start, end)) and entry["type"] == "session_info":
            return str(entry.get("name") or "").strip() or None
    return None


def _first_prompt(data: mmap.mmap) -> str:
    end = 0
    while (at := data.find(b'"user"', end)) >= 0:
        start, end = _line_around(data, at)
        entry = _entry_in(data, start, end)
        message = message_of(entry) if entry else None
        if message and message["role"] == "user":
            return text_of(message["content"])[:500]
    return ""
