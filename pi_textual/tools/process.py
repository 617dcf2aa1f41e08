"""A shell command that has been started."""

import asyncio
import os
import signal
import subprocess
import threading
import time
from collections.abc import Callable, Mapping, Sequence
from contextlib import suppress
from pathlib import Path

from pi_textual.agent.tool import ToolResult
from pi_textual.base.files import Json
from pi_textual.base.process import signal_group
from pi_textual.llm.messages import Outcome, now_ms
from pi_textual.tools.guardian import GRACE_SECONDS, Guardian, groups_under
from pi_textual.tools.nursery import NURSERY
from pi_textual.tools.output import Output
from pi_textual.tools.render import NO_OUTPUT

_DRAIN_SECONDS = 0.25
# Most commands are over sooner, and are spared a second process. Until then, the nursery has them.
_UNGUARDED_SECONDS = 0.2
_CHUNK = 1 << 16


class Process:
    """A shell in a session of its own. It has `exited` before its output is `drained` if it leaves a child behind.

    Whoever starts one must `close` it, unless it `is_kept` by someone else.
    """

    def __init__(self, argv: Sequence[str], stdin: int, cwd: Path, env: Mapping[str, str], output: Output) -> None:
        self.output = output
        self.exited, self.drained = asyncio.Event(), asyncio.Event()
        self.is_kept = False
        # Once the shell has exited by itself: `exitCode`, which is 128 + N after signal N, `endedAt` and `cpuMs`.
        self.outcome = Outcome()
        # Called once the shell has exited and its output is in, and again at the close. It may add to the output.
        self.review: Callable[[], None] = lambda: None
        self._loop = asyncio.get_running_loop()
        self._started_at, self._clock_at_start = now_ms() + 1, time.monotonic()
        self._guardian: Guardian | None = None
        self._is_ending = self.is_closed = False
        self._pipe, sink = os.pipe()
        NURSERY.expect(self._pipe)
        try:
            # Not asyncio's: cancelled while it starts a process, it would end only the shell.
            self._shell = subprocess.Popen(
                argv, stdin=stdin, stdout=sink, stderr=sink, cwd=cwd, env=env, start_new_session=True
            )
        except BaseException:
            NURSERY.dismiss(self._pipe)
            os.close(self._pipe)
            raise
        finally:
            os.close(sink)
        NURSERY.admit(self._pipe, self._shell.pid)
        self._loop.add_reader(self._pipe, self._read)
        self._guard_timer = self._loop.call_later(_UNGUARDED_SECONDS, self._guard)
        threading.Thread(target=self._reap, daemon=True).start()

    @property
    def seconds(self) -> float:
        return time.monotonic() - self._clock_at_start

    async def wait(self, timeout: float | None = None) -> bool:
        """For the shell to exit, and a moment for the last of its output. False if the time was up first."""
        if not await within(timeout, self.exited):
            return False
        await within(_DRAIN_SECONDS, self.drained)
        if not self.is_closed:
            self.review()
        return True

    def keep(self) -> None:
        """It is to outlast its tool call, and all its output goes to a log."""
        self.is_kept = True
        self.output.keep_log()
        self._guard()

    async def end(self, grace: float = GRACE_SECONDS) -> None:
        """End all that it started, as far as that can be found. It has `grace` seconds to tidy up."""
        self._is_ending = True
        groups = groups_under(self._shell.pid, has_exited=self._shell.returncode is not None)
        try:
            for group in groups:
                signal_group(group, signal.SIGTERM)
            await within(grace, self.exited, self.drained)
        finally:
            for group in groups:
                signal_group(group)
        await within(GRACE_SECONDS, self.exited, self.drained)

    async def close(self) -> None:
        """End the command if its shell still runs. What a shell has left behind goes on, and is no longer heard."""
        if self.is_closed:
            return
        try:
            if not (self.exited.is_set() or self._is_ending):
                await self.end()
        finally:
            self.is_closed = True
            self._guard_timer.cancel()
            self._loop.remove_reader(self._pipe)
            if not self.drained.is_set():
                self._guard()
            if self._guardian:
                self._guardian.release()
            NURSERY.dismiss(self._pipe)
            os.close(self._pipe)
            self.review()
            self.output.close()

    def result(self, timeout: float | None = None) -> ToolResult:
        """As the model gets it. A command with no exit code is taken to have run into this time limit."""
        text, details = self.output.report()
        outcome = self.outcome.copy()
        if "exitCode" not in outcome:
            outcome = Outcome(ending="timedOut", note=f"Command timed out after {timeout or 0:g} seconds")
        elif code := outcome["exitCode"]:
            outcome["note"], details["exitCode"] = f"Command exited with code {code}", code
        else:
            return ToolResult(text if text.strip() else NO_OUTPUT, {**details, "exitCode": 0}, outcome=outcome)
        return ToolResult(f"{text.rstrip()}\n\n{outcome['note']}".lstrip("\n"), details, True, outcome=outcome)

    def record(self, command: str) -> Json:
        """Once it is over: the data of a `command-ended` entry."""
        return {"command": command, "startedAt": self._started_at, **(self.outcome or {"ending": "timedOut"})}

    def _guard(self) -> None:
        if self._guardian:
            return
        with suppress(OSError):  # no more processes can be had, and the command is better off running
            self._guardian = Guardian(self._shell.pid, self._pipe)
            if self.exited.is_set():
                self._guardian.shell_exited()
        NURSERY.dismiss(self._pipe)

    def _read(self) -> None:
        if data := os.read(self._pipe, _CHUNK):
            self.output.feed(data)
        else:
            self._loop.remove_reader(self._pipe)
            self.drained.set()

    def _reap(self) -> None:
        status, seconds = 0, 0.0
        with suppress(ChildProcessError):  # a program that embeds pit may ignore SIGCHLD
            _, status, usage = os.wait4(self._shell.pid, 0)
            seconds = usage.ru_utime + usage.ru_stime
        code = self._shell.returncode = os.waitstatus_to_exitcode(status)
        # Rounded up, so that nothing that the command wrote is newer.
        outcome = Outcome(exitCode=code if code >= 0 else 128 - code, endedAt=now_ms() + 1, cpuMs=int(seconds * 1000))
        with suppress(RuntimeError):  # The loop has closed.
            self._loop.call_soon_threadsafe(self._note_exit, outcome)

    def _note_exit(self, outcome: Outcome) -> None:
        if not self._is_ending:
            self.outcome = outcome
        self.exited.set()
        if self._guardian and not self.is_closed:
            self._guardian.shell_exited()


async def within(seconds: float | None, *events: asyncio.Event) -> bool:
    with suppress(TimeoutError):
        async with asyncio.timeout(seconds):
            for event in events:
                await event.wait()
            return True
    return False
