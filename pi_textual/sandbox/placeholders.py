"""Bubblewrap protects a path by mounting over it, so a folder that is missing has to be made first."""

import fcntl
import os
import stat
from contextlib import suppress

from pi_textual.base.files import take_lock
from pi_textual.sandbox.rules import upwards

# Another pit may remove a placeholder just as this one takes it.
_ATTEMPTS = 3


class Placeholders:
    """Empty folders to mount over. The sticky bit tells them from the user's own, also after a crash.

    To remove one would undo the mounts of other pits, so each pit holds a shared lock, and the last one removes it.
    """

    def __init__(self) -> None:
        self._held: dict[str, int] = {}

    def hold(self, folder: str) -> str:
        """Gives the path to protect: the folder, or the outermost of those above it that are missing too."""
        if self._is_held(folder):
            return folder
        steps = list(upwards(folder))
        path = next((each for each in reversed(steps) if each in self._held or not os.path.exists(each)), folder)
        for _ in range(_ATTEMPTS):
            with suppress(OSError):  # a folder that cannot be made is left to the tripwires
                if not self._is_held(path) and (not os.path.lexists(path) or _is_placeholder(path)):
                    self._take(path)
                    continue
                break
        return path

    def empty(self) -> list[str]:
        return [path for path in self._held if self._is_held(path) and not os.listdir(path)]

    def release(self) -> None:
        while self._held:
            path = next(iter(self._held))
            with suppress(OSError):
                if self._is_held(path) and take_lock(self._held[path]) != "held":
                    if os.listdir(path):  # the user has taken it into use
                        os.chmod(path, os.stat(path).st_mode & 0o777)
                    else:
                        os.rmdir(path)
            os.close(self._held.pop(path))

    def _take(self, path: str) -> None:
        with suppress(FileExistsError):
            os.mkdir(path, 0o1755)
        descriptor = os.open(path, os.O_RDONLY | os.O_DIRECTORY | os.O_NOFOLLOW)
        with suppress(OSError):  # some network file systems have no locks
            fcntl.flock(descriptor, fcntl.LOCK_SH)
        if path in self._held:
            os.close(self._held[path])
        self._held[path] = descriptor

    def _is_held(self, path: str) -> bool:
        with suppress(OSError):
            return path in self._held and os.path.samestat(os.fstat(self._held[path]), os.lstat(path))
        return False


def _is_placeholder(path: str) -> bool:
    mode = os.lstat(path).st_mode
    return stat.S_ISDIR(mode) and bool(mode & stat.S_ISVTX)
