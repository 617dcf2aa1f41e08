"""Running a shell command that cannot hang on input, take the terminal, or outlive being stopped."""

import asyncio
import os
import shutil
import signal
import subprocess
import tempfile
import threading
import time
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path

from pi_textual.base.errors import PitError, explain
from pi_textual.base.masking import Secrets
from pi_textual.base.process import signal_group
from pi_textual.base.text import well_formed
from pi_textual.tools.output import Output

_UNATTENDED = {
    **dict.fromkeys(("EDITOR", "VISUAL", "GIT_EDITOR", "GIT_SEQUENCE_EDITOR"), "true"),
    **dict.fromkeys(("PAGER", "GIT_PAGER"), "cat"),
    "GIT_TERMINAL_PROMPT": "0",
}
_DRAIN_SECONDS = 0.25
_GRACE_SECONDS = 0.5
_CHUNK = 1 << 16
_LONGEST_ARGUMENT = 100_000


@dataclass(frozen=True)
class Shell:
    """How commands are run.

    `path` is the shell: by default bash, else sh. `prefix` runs before each command. `env` gives the whole environment
    and is asked each time. `wrap` goes before the shell on the command line, as for a sandbox. `new_log` names a file
    for output that is too long to keep in memory.
    """

    secrets: Secrets
    new_log: Callable[[], Path]
    path: str | None = None
    prefix: str | None = None
    env: Callable[[], Mapping[str, str]] = os.environ.copy
    wrap: Sequence[str] = ()

    def new_output(self, on_text: Callable[[str], None]) -> Output:
        return Output(on_text, self.secrets, self.new_log)

    async def run(self, command: str, cwd: Path, output: Output, timeout: float | None = None) -> int | None:
        """The exit code, 128 + N after signal N, or None on a time-out. PitError if the shell cannot start.

        A time-out or cancellation ends everything that the command started.
        """
        env = {**self.env(), **_UNATTENDED}
        script = well_formed(f"{self.prefix}\n{command}" if self.prefix else command)
        try:
            with _handed_over(script) as (argument, stdin):
                job = _Job([*self.wrap, self._program(env), "-c", argument], stdin, cwd, env, output)
        except (OSError, ValueError) as error:
            raise PitError(f"Cannot start the command. {explain(error)}") from error
        try:
            return await job.wait(timeout)
        finally:
            job.detach()

    def _program(self, env: Mapping[str, str]) -> str:
        if self.path:
            return str(Path(self.path).expanduser()) if self.path.startswith("~/") else self.path
        return "bash" if shutil.which("bash", path=env.get("PATH")) else "/bin/sh"


@contextmanager
def _handed_over(script: str) -> Iterator[tuple[str, int]]:
    """The shell's argument and its input. The system limits an argument, so a long script goes in as the input."""
    if len(data := script.encode()) <= _LONGEST_ARGUMENT:
        yield script, subprocess.DEVNULL
        return
    with tempfile.TemporaryFile() as file:
        file.write(data)
        file.seek(0)
        yield 'eval "$(cat)" </dev/null', file.fileno()


class _Job:
    """A shell in a session of its own. Its exit and the end of its output differ when it leaves a child behind."""

    def __init__(self, argv: Sequence[str], stdin: int, cwd: Path, env: Mapping[str, str], output: Output) -> None:
        self._loop = asyncio.get_running_loop()
        self._output = output
        self._exited, self._drained = asyncio.Event(), asyncio.Event()
        self._pipe, sink = os.pipe()
        try:
            # Not asyncio's: cancelled while it starts a process, it would end only the shell.
            self._process = subprocess.Popen(
                argv, stdin=stdin, stdout=sink, stderr=sink, cwd=cwd, env=env, start_new_session=True
            )
        except BaseException:
            os.close(self._pipe)
            raise
        finally:
            os.close(sink)
        self._loop.add_reader(self._pipe, self._read)
        threading.Thread(target=self._reap, daemon=True).start()

    async def wait(self, timeout: float | None) -> int | None:
        try:
            in_time = await _within(timeout, self._exited)
        finally:
            if not self._exited.is_set():
                await self._end()
        if not in_time:
            return None
        await _within(_DRAIN_SECONDS, self._drained)
        code = self._process.returncode
        return code if code >= 0 else 128 - code

    def detach(self) -> None:
        self._loop.remove_reader(self._pipe)
        if self._drained.is_set():
            os.close(self._pipe)
        else:
            threading.Thread(target=self._discard, daemon=True).start()
        self._output.close()

    async def _end(self) -> None:
        groups = _groups_under(self._process.pid)
        try:
            for group in groups:
                signal_group(group, signal.SIGTERM)
            await _within(_GRACE_SECONDS, self._exited, self._drained)
        finally:
            for group in groups:
                signal_group(group)
        await _within(_GRACE_SECONDS, self._exited)

    def _read(self) -> None:
        if data := os.read(self._pipe, _CHUNK):
            self._output.feed(data)
        else:
            self._loop.remove_reader(self._pipe)
            self._drained.set()

    def _reap(self) -> None:
        self._process.wait()
        with suppress(RuntimeError):  # The loop has closed.
            self._loop.call_soon_threadsafe(self._exited.set)

    def _discard(self) -> None:
        """A server left in the background would die of SIGPIPE at its next log line if nobody read it."""
        while os.read(self._pipe, _CHUNK):
            time.sleep(0.05)
        os.close(self._pipe)


async def _within(seconds: float | None, *events: asyncio.Event) -> bool:
    with suppress(TimeoutError):
        async with asyncio.timeout(seconds):
            for event in events:
                await event.wait()
            return True
    return False


def _groups_under(leader: int) -> list[int]:
    """The leader's process group, then those that its descendants made, as `timeout` does."""
    import psutil

    children: dict[int, list[tuple[int, int]]] = {}
    for pid in psutil.pids():
        with suppress(OSError, psutil.Error):
            # An orphan has lost its parent, but is still in the leader's session.
            parent = leader if os.getsid(pid) == leader else psutil.Process(pid).ppid()
            children.setdefault(parent, []).append((pid, os.getpgid(pid)))
    family = [(leader, leader)]
    for pid, _ in family:
        family += children.pop(pid, ())
    return list(dict.fromkeys(group for _, group in family))
