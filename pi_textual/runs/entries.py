"""The list of live runs is a folder. Each run has a socket there, and a small file that it keeps locked."""

import json
import os
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

from pi_textual.base.errors import PitError
from pi_textual.base.files import is_locked, take_lock
from pi_textual.base.paths import Folders
from pi_textual.runs.sockets import connect, listen


class Entry(NamedTuple):
    """What is known of a run without asking it. `id` is that of its session."""

    id: str
    name: str
    cwd: str
    session: str | None
    pid: int
    can_attach: bool
    is_sandboxed: bool = False
    file: Path = Path()

    @property
    def socket(self) -> Path:
        return self.file.with_suffix(".sock")

    def lacks(self, wants_sandbox: bool) -> list[str]:
        """As flags. Whoever joins a run is told of those that it goes on without, and their prompt is held back."""
        return ["--sandbox"] if wants_sandbox and not self.is_sandboxed else []

    def require_attachable(self) -> None:
        if not self.can_attach:
            raise PitError("That run began with detach.enabled off, so it stays in its own terminal.")


_STORED = [name for name in Entry._fields if name != "file"]


def runs_folder(folders: Folders) -> Path:
    return folders.data_dir / "runs"


class OwnEntry:
    """This process's. The lock ends with the process, however that ends. Raises OSError."""

    def __init__(self, folders: Folders, entry: Entry) -> None:
        folder = runs_folder(folders)
        for each in (folders.data_dir, folder):
            each.mkdir(mode=0o700, parents=True, exist_ok=True)
        # Whoever reaches the socket can type as the user. This fails on a folder of someone else's, except for root.
        folder.chmod(0o700)
        self.file = folder / f"{os.urandom(6).hex()}.json"
        self._written = b""
        draft = self.file.with_suffix(".new")
        self._descriptor = os.open(draft, os.O_RDWR | os.O_CREAT | os.O_EXCL, 0o600)
        try:
            take_lock(self._descriptor)
            self.update(entry)
            self.listener = listen(self.file.with_suffix(".sock"))
            draft.rename(self.file)
        except OSError:
            draft.unlink()
            self.remove()
            raise

    def update(self, entry: Entry) -> None:
        """One write over the old text, since a new file would not have the lock."""
        fields = {name: getattr(entry, name) for name in _STORED}
        data = json.dumps(fields).encode().ljust(len(self._written))
        if data != self._written:
            os.pwrite(self._descriptor, data, 0)
            self._written = data

    def remove(self) -> None:
        _clear(self.file)
        os.close(self._descriptor)


def live_entries(folders: Folders) -> list[Entry]:
    """Blocking. Those of dead runs are cleared away."""
    entries = []
    for file in sorted(runs_folder(folders).glob("*.json")):
        with suppress(OSError, ValueError, KeyError, TypeError):
            if not is_alive(file):
                _clear(file)
                continue
            stored = json.loads(file.read_bytes())
            entries.append(Entry(**{name: stored[name] for name in _STORED}, file=file))
    return entries


def find_entry(entries: list[Entry], reference: str) -> Entry:
    """By id, by name, or by the start of an id. The board goes by the file, which no two runs share."""
    for matches in (
        [each for each in entries if reference in (each.id, each.file.stem)],
        [each for each in entries if each.name == reference],
        [each for each in entries if reference and each.id.startswith(reference)],
    ):
        if len(matches) == 1:
            return matches[0]
        if matches:
            are_alike = len({each.id for each in matches}) < len(matches)
            ids = ", ".join(f"{each.file.stem if are_alike else each.id} in {each.cwd}" for each in matches)
            raise PitError(f"{reference} fits {len(matches)} runs: {ids}. Give one of these ids.")
    raise PitError(f"No live run has the id or name {reference}. pit agents lists them.")


def entry_for_session(entries: list[Entry], path: Path) -> Entry | None:
    wanted = os.path.realpath(path)
    return next((each for each in entries if each.session and os.path.realpath(each.session) == wanted), None)


def is_alive(file: Path) -> bool:
    """A refused connection is no proof of death: the run may be hung, or on another machine with the same home."""
    is_held = is_locked(file)
    return _is_listening(file.with_suffix(".sock")) if is_held is None else is_held


def _is_listening(socket: Path) -> bool:
    try:
        connect(socket).close()
    except OSError as error:
        return isinstance(error, BlockingIOError)
    return True


def _clear(file: Path) -> None:
    for each in (file.with_suffix(".sock"), file):
        with suppress(OSError):
            each.unlink()
