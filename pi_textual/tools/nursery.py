"""One small process that stands in for the guardians of all young commands, since most are over before they need one.

It is told of each command before that starts, so there is no moment at which pit's death would leave one running.
"""

import os
import subprocess
import sys
import threading
from contextlib import suppress
from pathlib import Path

from pi_textual.tools.guardian import end_groups, groups_under, start_watcher

# Each line names all the young commands. The input ends when pit does.
_SCRIPT = """
while read -r line; do last=$line; done
[ -z "$last" ] || exec "$@" $last
"""


class Nursery:
    """A command is known by the pipe that it prints into, and once it has started, by its process id."""

    def __init__(self) -> None:
        self._names: dict[int, str] = {}
        self._process: subprocess.Popen[bytes] | None = None
        self._lock = threading.Lock()

    def expect(self, pipe: int) -> None:
        self._set(pipe, f"pipe:{os.fstat(pipe).st_ino}")

    def admit(self, pipe: int, leader: int) -> None:
        self._set(pipe, str(leader))

    def dismiss(self, pipe: int) -> None:
        self._set(pipe, "")

    def _set(self, pipe: int, name: str) -> None:
        # If no more processes can be had, the command is better off running.
        with self._lock, suppress(OSError):
            if name:
                self._names[pipe] = name
            elif not self._names.pop(pipe, None):
                return
            if not self._process or self._process.poll() is not None:
                self._process = start_watcher(_SCRIPT, __name__)
            assert self._process.stdin
            self._process.stdin.write(f"{' '.join(self._names.values())}\n".encode())


NURSERY = Nursery()


def _leaders_of(name: str) -> set[int]:
    """Only Linux tells who holds a pipe."""
    if name.isdigit():
        return {int(name)}
    leaders = set()
    for process in Path("/proc").glob("[0-9]*"):
        with suppress(OSError):
            if str((process / "fd/1").readlink()) == f"pipe:[{name.removeprefix('pipe:')}]":
                leaders.add(os.getsid(int(process.name)))
    return leaders


if __name__ == "__main__":
    found = {leader for name in sys.argv[1:] for leader in _leaders_of(name)}
    end_groups([group for leader in found for group in groups_under(leader, has_exited=False)])
