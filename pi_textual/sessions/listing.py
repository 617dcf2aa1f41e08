"""What the session picker shows of each file, read without parsing the whole of it."""

import mmap
from pathlib import Path
from typing import NamedTuple

from pi_textual.base.errors import PitError
from pi_textual.base.files import Json
from pi_textual.llm.messages import text_of
from pi_textual.sessions.entries import message_of
from pi_textual.sessions.file import SessionFile, SessionInUse, parse_line, read_header
from pi_textual.sessions.session import Session
from pi_textual.sessions.store import SessionStore, belongs_to, read_session


class Listed(NamedTuple):
    path: Path
    id: str
    cwd: str
    modified: float
    name: str | None
    first_prompt: str


def list_sessions(store: SessionStore, cwd: Path | None) -> list[Listed]:
    """Blocking. This directory's sessions, or everybody's; newest first. Files that are not sessions are skipped."""
    listed = []
    for path in store.files(cwd):
        header = read_header(path)
        if header and (cwd is None or belongs_to(header, cwd)):
            try:
                listed.append(_describe(path, header))
            except (OSError, ValueError):
                continue
    return listed


def rename_session(path: Path, name: str) -> None:
    """Blocking. For a session other than the current one."""
    file = _locked(path)
    try:
        session = read_session(path)
        session.file = file
        session.append("session_info", name=name)
        if file.failure:
            raise PitError(f"Cannot write to {path}: {file.failure}.")
    finally:
        file.unlock()


def delete_session(path: Path) -> Session:
    """Blocking. Gives what it held. Refuses a session that is open, here or elsewhere."""
    file = _locked(path)
    try:
        session = read_session(path)
        session.file = file
        path.unlink()
    except OSError as error:
        raise PitError(f"Cannot delete {path}: {error.strerror}.") from error
    finally:
        file.unlock()
    return session


def _locked(path: Path) -> SessionFile:
    if not path.is_file():
        raise PitError(f"No session file at {path}.")
    file = SessionFile(path)
    try:
        file.lock()
    except SessionInUse:
        raise PitError("That session is open. Leave it first.") from None
    except OSError as error:
        raise PitError(f"Cannot open {path}: {error.strerror}.") from error
    return file


def _describe(path: Path, header: Json) -> Listed:
    with path.open("rb") as file, mmap.mmap(file.fileno(), 0, access=mmap.ACCESS_READ) as data:
        name, first = _newest_name(data), _first_prompt(data)
    return Listed(path, header["id"], str(header.get("cwd", "")), path.stat().st_mtime, name, first)


def _line_around(data: mmap.mmap, at: int) -> tuple[int, int]:
    end = data.find(b"\n", at)
    return data.rfind(b"\n", 0, at) + 1, len(data) if end < 0 else end


def _newest_name(data: mmap.mmap) -> str | None:
    start = len(data)
    while (at := data.rfind(b'"session_info"', 0, start)) >= 0:
        start, end = _line_around(data, at)
        if (entry := parse_line(data[start:end])) and entry["type"] == "session_info":
            return str(entry.get("name") or "").strip() or None
    return None


def _first_prompt(data: mmap.mmap) -> str:
    end = 0
    while (at := data.find(b'"user"', end)) >= 0:
        start, end = _line_around(data, at)
        message = message_of(entry) if (entry := parse_line(data[start:end])) else None
        if message and message["role"] == "user":
            return text_of(message["content"])[:500]
    return ""
