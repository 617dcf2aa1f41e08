"""Unsent text on disk. Everything here blocks."""

import json
import os
import time
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

from pi_textual.extensions.helpers import PRIVATE, json_line, take_lock, write_atomically

_KEPT_SECONDS = 30 * 86_400


class Unsent(NamedTuple):
    """While the session has no file to resume, the text goes to the next pit in `folder`."""

    draft: str
    queued: list[str]
    session: str
    entry_count: int
    folder: str | None


class Slot:
    """One file, and a lock which tells other pits that its writer is alive. OSError if the lock is taken."""

    def __init__(self, lock: Path) -> None:
        self._lock, self._file = lock, lock.with_suffix(".json")
        self._descriptor = os.open(lock, os.O_RDWR | os.O_CREAT, PRIVATE)
        if take_lock(self._descriptor) == "held":  # where there are no locks, a draft shown twice beats one lost
            self.release()
            raise BlockingIOError

    @classmethod
    def create(cls, folder: Path) -> "Slot":
        folder.mkdir(mode=0o700, parents=True, exist_ok=True)
        return cls(folder / f"{os.urandom(8).hex()}.lock")

    def write(self, unsent: Unsent) -> None:
        write_atomically(self._file, json_line(unsent._asdict()), PRIVATE)

    def release(self) -> None:
        """Leave the text for a later pit."""
        os.close(self._descriptor)

    def discard(self) -> None:
        with suppress(OSError):
            self._file.unlink(missing_ok=True)
            self._lock.unlink()
        self.release()


def claim(folder: Path, is_wanted: Callable[[Unsent], bool]) -> list[tuple[Slot, Unsent]]:
    """Take over the wanted texts that no running pit holds, oldest first, and delete old ones that are not wanted."""
    claimed = []
    for changed, file in sorted((_modified(file), file) for file in folder.glob("*.json")):
        is_due = bool((unsent := _read(file)) and is_wanted(unsent))
        if is_due or time.time() - changed > _KEPT_SECONDS:
            with suppress(OSError):
                slot = Slot(file.with_suffix(".lock"))
                # Read again, as its writer may have changed it before letting go.
                if is_due and (unsent := _read(file)):
                    claimed.append((slot, unsent))
                else:
                    slot.discard()
    return claimed


def _read(file: Path) -> Unsent | None:
    with suppress(OSError, ValueError, TypeError):
        unsent = Unsent(**json.loads(file.read_bytes()))
        if isinstance(unsent.entry_count, int) and all(isinstance(it, str) for it in [unsent.draft, *unsent.queued]):
            return unsent
    return None


def _modified(file: Path) -> float:
    try:
        return file.stat().st_mtime
    except OSError:
        return 0
