"""Watches over the commands that run in a sandbox, for what its mounts cannot hold."""

import asyncio
import os
from collections.abc import Iterable
from contextlib import suppress

from pi_textual.sandbox import text
from pi_textual.sandbox.tripwires import Tripwires
from pi_textual.tools.process import Process

_CHECK_SECONDS = 0.5


class Oversight:
    """When a path is replaced or removed from outside, Linux drops the mounts on it in every running sandbox."""

    def __init__(self) -> None:
        self._tripwires = Tripwires()
        self._mounted: dict[str, tuple[int, int] | None] = {}
        self._hidden: dict[str, tuple[int, int] | None] = {}
        self._processes: list[Process] = []
        self._ending: set[asyncio.Task[None]] = set()
        self._timer: asyncio.TimerHandle | None = None

    def settle(self) -> None:
        """Before a command's rules are worked out."""
        if self._running():
            self._check()
        if not self._running():  # so whatever changes from here on, until it starts, the user changed
            self._tripwires, self._mounted, self._hidden = Tripwires(), {}, {}

    def expect(self, unmounted: Iterable[str], mounted: Iterable[str], hidden: Iterable[str]) -> None:
        """The protected paths of a command that is about to start."""
        self._tripwires.watch(unmounted)
        self._mounted |= {path: _identity(path) for path in mounted}
        self._hidden |= {path: _identity(path) for path in hidden}

    def add(self, process: Process) -> None:
        self._processes.append(process)
        self._timer = self._timer or asyncio.get_running_loop().call_later(_CHECK_SECONDS, self._tick)

    def undo_for(self, process: Process) -> None:
        """Once it has exited. A command whose work was taken back did not succeed."""
        if changed := self._tripwires.restore():
            process.output.add_line(text.undone(changed))
            if process.outcome.get("exitCode") == 0:
                process.outcome["exitCode"] = 1

    async def close(self) -> None:
        if self._timer:
            self._timer.cancel()
        if running := self._running():
            await asyncio.gather(*(process.end(0) for process in running))
            self._tripwires.restore()
        await asyncio.gather(*self._ending)

    def _running(self) -> list[Process]:
        self._processes = [each for each in self._processes if not each.drained.is_set()]
        return self._processes

    def _tick(self) -> None:
        self._timer = None
        if self._running():
            self._check()
            self._timer = asyncio.get_running_loop().call_later(_CHECK_SECONDS, self._tick)

    def _check(self) -> None:
        if changed := self._tripwires.restore():
            self._tell(text.undone(changed))
        lost = [path for path, identity in self._mounted.items() if identity not in (None, _identity(path))]
        # A secret that has gone shows nothing, and one that is new has no mount on it.
        lost += [path for path, identity in self._hidden.items() if _identity(path) not in (None, identity)]
        if lost:
            self._tell(text.unprotected(lost))
            for process in self._processes:
                self._ending.add(task := asyncio.create_task(process.end(0)))
                task.add_done_callback(self._ending.discard)
            self._processes = []

    def _tell(self, line: str) -> None:
        for process in self._processes:
            if not process.is_closed:
                process.output.add_line(line)


def _identity(path: str) -> tuple[int, int] | None:
    with suppress(OSError):
        found = os.lstat(path)
        return found.st_dev, found.st_ino
    return None
