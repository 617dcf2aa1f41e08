"""How each file was when the model last read or wrote it."""

import hashlib
import os
from collections.abc import Callable, Sequence
from pathlib import Path

from pi_textual.base.files import Json
from pi_textual.tools.files import opened

# A larger file is known by its size and time, so that reading a few of its lines stays cheap.
_HASHED_BYTES = 1 << 20
# The type of a `custom` entry with the stamps of files that a prompt attached.
ATTACHED = "attached-files"


def stamp_of(path: Path, content: bytes | None = None) -> str:
    """Blocking. Equal for a file that has not changed. `content` is what it holds, if that is at hand."""
    if content is None:
        with opened(path) as file:
            content = file.read(_HASHED_BYTES + 1)
    if len(content) <= _HASHED_BYTES:
        return hashlib.sha256(content).hexdigest()[:16]
    status = path.stat()
    return f"{status.st_size}-{status.st_mtime_ns}"


class SeenFiles:
    """Stamps go into the `details` of results, so they outlast a restart and follow the branch that `entries` gives."""

    def __init__(self, entries: Callable[[], Sequence[Json]] = tuple) -> None:
        self._entries = entries
        self._stamps: dict[str, str] = {}

    def note(self, path: Path, stamp: str) -> Json:
        """Gives what to add to the result's details."""
        real = os.path.realpath(path)
        self._stamps[real] = stamp
        return {"seen": {"path": real, "stamp": stamp}}

    @property
    def noted(self) -> dict[str, str]:
        return dict(self._stamps)

    def has_changed(self, path: Path, stamp: str) -> bool:
        """False for a file that the model has never seen."""
        return self._last_stamp(os.path.realpath(path)) not in (None, stamp)

    def follow_branch(self) -> None:
        self._stamps = {}

    def _last_stamp(self, real: str) -> str | None:
        if real in self._stamps:
            return self._stamps[real]
        for entry in reversed(self._entries()):
            match entry:
                case {"message": {"details": {"seen": {"path": str(path), "stamp": str(stamp)}}}} if path == real:
                    return stamp
                case {"customType": kind, "data": dict(stamps)} if kind == ATTACHED and real in stamps:
                    return str(stamps[real])
        return None
