"""Creating, opening and forking sessions, in Pi's folders."""

import hashlib
import os
import re
from collections.abc import Iterable, Iterator
from pathlib import Path

from pi_textual.base.errors import PitError
from pi_textual.base.files import PRIVATE, Json, json_line, write_atomically
from pi_textual.base.units import plural
from pi_textual.sessions.entries import Entry, new_header
from pi_textual.sessions.file import SessionFile, SessionInUse, read_contents, read_header
from pi_textual.sessions.migration import is_outdated, link_entries, migrate
from pi_textual.sessions.session import Session

_LONGEST_NAME = 255


def read_session(path: Path) -> Session:
    """A copy in memory, of a session that may be open elsewhere. The file is not touched."""
    return read_with_warning(path)[0]


def read_with_warning(path: Path) -> tuple[Session, str | None]:
    header, entries, damaged = read_contents(path)
    link_entries(entries)
    if is_outdated(header):
        migrate(header, entries)
    return Session(header, entries), _skipped(damaged, path)


class SessionStore:
    """`folder` overrides the folder of each working directory. Without `persist` nothing is ever written."""

    def __init__(self, agent_dir: Path, folder: Path | None = None, persist: bool = True) -> None:
        self._root = agent_dir / "sessions"
        self._folder = folder
        self.persist = persist

    def folder_for(self, cwd: Path) -> Path:
        name = os.fsencode(re.sub(r"[/\\:]", "-", str(cwd).removeprefix("/")))
        if len(name) > _LONGEST_NAME - 4:
            name = name[:200].decode(errors="ignore").encode() + b"-" + hashlib.sha256(name).hexdigest()[:16].encode()
        return self._folder or self._root / f"--{os.fsdecode(name)}--"

    def files(self, cwd: Path | None) -> list[Path]:
        """The `.jsonl` files where this directory's sessions are kept, or everybody's; newest first."""
        folder = self.folder_for(cwd) if cwd else self._folder
        found = folder.glob("*.jsonl") if folder else self._root.glob("*/*.jsonl")
        return sorted(found, key=_modified, reverse=True)

    def headers(self, cwd: Path | None) -> Iterator[tuple[Path, Json]]:
        """This directory's sessions, or everybody's; newest first. Files that are not sessions are skipped."""
        for path in self.files(cwd):
            header = read_header(path)
            if header and (cwd is None or belongs_to(header, cwd)):
                yield path, header

    def most_recent(self, cwd: Path) -> Path | None:
        return next((path for path, _ in self.headers(cwd)), None)

    def with_id(self, session_id: str, cwd: Path) -> Path | None:
        return next((path for path, header in self.headers(cwd) if header["id"] == session_id), None)

    def find(self, reference: str, cwd: Path) -> Path:
        """The session whose id starts so, looking in this directory's sessions first."""
        for scope in (cwd, None):
            ids = {path: header["id"] for path in self.files(scope) if (header := read_header(path))}
            exact = [path for path, each in ids.items() if each == reference]
            matches = exact[:1] or [path for path, each in ids.items() if each.startswith(reference)]
            if len(matches) > 1:
                raise PitError(f"{len(matches)} sessions have an id that starts with {reference}. Give more of it.")
            if matches:
                return matches[0]
        raise PitError(f"No session has an id that starts with {reference}. Browse them with pit -r.")

    def create(
        self, cwd: Path, entries: Iterable[Entry] = (), session_id: str | None = None, parent: str | Path | None = None
    ) -> Session:
        return self._create(new_header(cwd, session_id, parent), list(entries))

    def create_at(self, path: Path, cwd: Path) -> Session:
        header = new_header(cwd)
        return Session(header, file=SessionFile(path, [header]))

    def fork(self, source: Session, leaf_id: str | None, cwd: Path, read_from: Path | None = None) -> Session:
        """A new session with the path to one entry, and the labels on it. `read_from` is the file of a mere copy."""
        path: list[Entry] = [{**entry, "parentId": source.parent_id(entry["id"])} for entry in source.path_to(leaf_id)]
        fork = self.create(cwd, path, parent=source.path if source.is_stored else read_from)
        for entry in path:
            if source.label_of(entry["id"]) != fork.label_of(entry["id"]):
                fork.set_label(entry["id"], source.label_of(entry["id"]))
        return fork

    def import_file(self, path: Path, cwd: Path) -> tuple[Session, str | None]:
        """A copy among this directory's sessions, with the same id unless that is taken; and a warning, if any."""
        source, warning = read_with_warning(path)
        if self.with_id(source.id, cwd) or not re.fullmatch(r"[\w.-]+", source.id):
            return self.create(cwd, source.entries, parent=path), warning
        return self._create({**source.header, "cwd": str(cwd)}, source.entries), warning

    def open(self, path: Path) -> tuple[Session, str | None]:
        """The session and a warning, if any. One that cannot be written to is continued in a fork."""
        if not self.persist or read_header(path) is None:
            return read_with_warning(path)
        file = SessionFile(path)
        try:
            file.lock()
        except (SessionInUse, OSError) as error:
            source = read_session(path)
            cause = "is open in another pit" if isinstance(error, SessionInUse) else f"is read-only ({error.strerror})"
            fork = self.create(Path(str(source.header.get("cwd", ""))), source.entries, parent=path)
            return fork, f"That session {cause}, so this one continues in a fork of it."
        try:
            return self._load(file)
        except BaseException:
            file.close()
            raise

    def _load(self, file: SessionFile) -> tuple[Session, str | None]:
        header, entries, damaged = read_contents(file.path)
        link_entries(entries)
        if is_outdated(header):
            migrate(header, entries)
            lines = [*map(json_line, [header, *entries]), *(line.rstrip(b"\n") + b"\n" for line in damaged)]
            write_atomically(file.path, b"".join(lines), PRIVATE)
            file.close()
            file = SessionFile(file.path)
            file.lock()
        return Session(header, entries, file), _skipped(damaged, file.path)

    def _create(self, header: Json, entries: list[Entry]) -> Session:
        if not self.persist:
            return Session(header, entries)
        name = f"{re.sub('[^0-9A-Za-z]', '-', str(header.get('timestamp')))}_{header['id']}.jsonl"
        return Session(header, entries, SessionFile(self.folder_for(Path(header["cwd"])) / name, [header, *entries]))


def belongs_to(header: Json | None, cwd: Path) -> bool:
    """Different directories can share a folder name, so the header decides."""
    stored = header.get("cwd") if header else None
    return isinstance(stored, str) and (stored == str(cwd) or os.path.realpath(stored) == os.path.realpath(cwd))


def _skipped(damaged: list[bytes], path: Path) -> str | None:
    return f"Skipped {plural(len(damaged), 'damaged line')} in {path}." if damaged else None


def _modified(path: Path) -> int:
    try:
        return path.stat().st_mtime_ns
    except OSError:
        return 0
