"""How each file was when the model last read or wrote it."""

import hashlib
import os
from collections.abc import Callable, Mapping, Sequence
from pathlib import Path

from pi_textual.base.files import Json

# A larger file is known by its size and time, so that reading a few of its lines stays cheap.
HASHED_BYTES = 1 << 20
# The type of a `custom` entry with the stamps of files that a prompt attached.
ATTACHED = "attached-files"


def stamp_of(path: Path, content: bytes) -> str:
    """Blocking. Equal for a file that has not changed. Of a large file, over `HASHED_BYTES` of `content` will do."""
    if len(content) <= HASHED_BYTES:
        return hashlib.sha256(content).hexdigest()[:16]
    status = path.stat()
    return f"{status.st_size}-{status.st_mtime_ns}"


class SeenFiles:
    """Stamps go into the `details` of results, so they outlast a restart and follow the branch that `entries` gives."""

    def __init__(self, entries: Callable[[], Sequence[Mapping[str, object]]] = tuple) -> None:
        self._entries = entries
        self._branch, self._indexed = entries(), 0
        # Those of the branch's entries, and the newer ones, whose results may not be stored yet.
        self._stored: dict[str, str] = {}
        self.noted: dict[str, str] = {}

    def note(self, path: Path, stamp: str) -> Json:
        """Gives what to add to the result's details."""
        self._follow_branch()
        real = os.path.realpath(path)
        self.noted[real] = stamp
        return {"seen": {"path": real, "stamp": stamp}}

    def has_changed(self, path: Path, stamp: str) -> bool:
        """False for a file that the model has never seen."""
        self._follow_branch()
        count = len(self._branch)
        for entry in self._branch[self._indexed : count]:
            match entry:
                case {"message": {"details": {"seen": {"path": str(real), "stamp": str(stored)}}}}:
                    self._stored[real] = stored
                case {"customType": kind, "data": dict(stamps)} if kind == ATTACHED:
                    self._stored |= stamps
        self._indexed, real = count, os.path.realpath(path)
        return self.noted.get(real, self._stored.get(real)) not in (None, stamp)

    def _follow_branch(self) -> None:
        if self._entries() is not self._branch:
            self._branch, self._indexed, self._stored, self.noted = self._entries(), 0, {}, {}
