"""A small process beside a command, for what pit cannot do once it is gone. It works the same on Linux and macOS.

If pit dies, the guardian ends the command. And it reads the output of whatever is left running, which would otherwise
die of a broken pipe at its next line.
"""

import os
import signal
import subprocess
import sys
import threading
import time
from contextlib import suppress

from pi_textual.base.process import signal_group

GRACE_SECONDS = 0.5
# Its input ends when pit does, however that comes about. Its "output" is the reading end of the command's pipe.
_SCRIPT = """
while read -r line; do last=$line; done
[ "$last" = released ] || "$@" "$last" >/dev/null
exec cat <&1 >/dev/null
"""


def start_watcher(
    script: str, module: str, *arguments: str, stdout: int = subprocess.DEVNULL
) -> subprocess.Popen[bytes]:
    """A shell that reads what pit tells it, and has the command that runs this module as "$@". Raises OSError."""
    return subprocess.Popen(
        ["/bin/sh", "-c", script, "pit-guardian", sys.executable, "-P", "-m", module, *arguments],
        bufsize=0,
        stdin=subprocess.PIPE,
        stdout=stdout,
        stderr=subprocess.DEVNULL,
        cwd="/",
        env={"PATH": os.defpath, "PYTHONPATH": os.pathsep.join(sys.path)},
        start_new_session=True,
    )


class Guardian:
    def __init__(self, leader: int, pipe: int) -> None:
        """Raises OSError."""
        self._process = start_watcher(_SCRIPT, __name__, str(leader), stdout=pipe)

    def shell_exited(self) -> None:
        self._tell(b"exited\n")

    def release(self) -> None:
        self._tell(b"released\n")
        assert self._process.stdin
        self._process.stdin.close()
        threading.Thread(target=self._process.wait, daemon=True).start()

    def _tell(self, line: bytes) -> None:
        assert self._process.stdin
        with suppress(OSError):  # someone has killed it
            self._process.stdin.write(line)


def groups_under(leader: int, *, has_exited: bool) -> list[int]:
    """The leader's process group, then those that its descendants made, as `timeout` does."""
    import psutil

    pids = psutil.pids()
    if has_exited and leader in pids:  # the number was given out again, so nothing of the command is left
        return []
    children: dict[int, list[tuple[int, int]]] = {}
    for pid in pids:
        with suppress(OSError, psutil.Error):
            # An orphan has lost its parent, but is still in the leader's session.
            parent = leader if os.getsid(pid) == leader else psutil.Process(pid).ppid()
            children.setdefault(parent, []).append((pid, os.getpgid(pid)))
    family = [(leader, leader)]
    for pid, _ in family:
        family += children.pop(pid, ())
    return list(dict.fromkeys(group for _, group in family))


def end_groups(groups: list[int]) -> None:
    for group in groups:
        signal_group(group, signal.SIGTERM)
    time.sleep(GRACE_SECONDS)
    for group in groups:
        signal_group(group)


if __name__ == "__main__":
    end_groups(groups_under(int(sys.argv[1]), has_exited=sys.argv[2] == "exited"))
