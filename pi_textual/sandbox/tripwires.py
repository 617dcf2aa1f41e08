"""Bubblewrap protects a path by mounting over it, which it cannot do over a link, or for a file that is missing."""

import os
import stat
from collections.abc import Iterable
from contextlib import suppress


class Tripwires:
    """Links that must stay as they are, and files that must stay away. What a command does to them is undone."""

    def __init__(self) -> None:
        self._expected: dict[str, str | None] = {}
        self._open_folders: set[str] = set()

    def watch(self, paths: Iterable[str]) -> None:
        for path in paths:
            if os.path.islink(path):
                self._expected.setdefault(path, os.readlink(path))
            elif not os.path.lexists(path):
                self._expected.setdefault(path, None)
        self._open_folders.update(filter(_is_open, {os.path.dirname(path) for path in self._expected}))

    def restore(self) -> list[str]:
        """Gives the paths that had changed. What was there is renamed, in case it was the user who put it there."""
        for folder in self._open_folders:
            if not _is_open(folder):  # which would hide a change, or make it last
                with suppress(OSError):
                    os.chmod(folder, os.stat(folder).st_mode | stat.S_IRWXU)
        changed = [path for path, target in self._expected.items() if not _is_as(path, target)]
        for path in changed:
            with suppress(OSError):
                if os.path.lexists(path):
                    os.rename(path, f"{path}.refused-{os.urandom(3).hex()}")
                if target := self._expected[path]:
                    os.symlink(target, path)
        return changed


def _is_open(folder: str) -> bool:
    return os.access(folder, os.W_OK | os.X_OK)


def _is_as(path: str, target: str | None) -> bool:
    if target is None:
        return not os.path.lexists(path)
    return os.path.islink(path) and os.readlink(path) == target
