"""Plain copies of what an undo removes or overwrites, which need neither pit nor git to get back. All of it blocks."""

import os
import shutil
from collections.abc import Iterable
from contextlib import suppress
from datetime import datetime
from itertools import count
from pathlib import Path

from pi_textual.bundled.checkpoints.pruning import DAY
from pi_textual.bundled.checkpoints.store import KEPT_DAYS, digest

_FOLDER = "undone"


class Rescue:
    """One session's copies, in a folder for each undo."""

    def __init__(self, home: Path, session_id: str) -> None:
        self._folder = home / _FOLDER
        self._tag = digest(session_id.encode(errors="replace"))[:8]

    def copy(self, root: Path, paths: Iterable[str], now: datetime) -> Path:
        """Gives the new folder. Raises OSError, and then leaves nothing."""
        self._folder.mkdir(0o700, parents=True, exist_ok=True)
        names = (self._folder / f"{now:%Y-%m-%d}-{self._tag}-{number}" for number in count(1))
        folder = next(name for name in names if not name.exists())
        folder.mkdir(0o700)
        try:
            for path in paths:
                (folder / path).parent.mkdir(parents=True, exist_ok=True)
                shutil.copy2(root / path, folder / path, follow_symlinks=False)
        except OSError:
            shutil.rmtree(folder, ignore_errors=True)
            raise
        os.utime(folder, (now.timestamp(), now.timestamp()))
        return folder

    def delete(self) -> None:
        for folder in self._folder.glob(f"*-{self._tag}-*"):
            shutil.rmtree(folder, ignore_errors=True)


def prune_copies(home: Path, now: datetime) -> None:
    """Those of every session."""
    with suppress(OSError):
        for folder in (home / _FOLDER).iterdir():
            if now.timestamp() - folder.stat().st_mtime > KEPT_DAYS * DAY:
                shutil.rmtree(folder, ignore_errors=True)
