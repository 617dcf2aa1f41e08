"""The jobs of this session: each is followed to its end, and the model is told of that once."""

import asyncio
import math
from collections.abc import Collection
from dataclasses import dataclass
from typing import get_args

from pi_textual.bundled.jobs import text
from pi_textual.bundled.jobs.shell_job import Ending, Role, ShellJob
from pi_textual.extensions import (
    COMMAND_ENDED,
    AgentSettled,
    Context,
    Event,
    ExtensionAPI,
    MessageEnd,
    PitError,
    Process,
    channels,
    settings,
)
from pi_textual.extensions.helpers import Json, parse_duration, plural

_MESSAGE = "job"
_CHECK_INS = 3
_ENDED_KEPT = 20
_GRACE_SECONDS = 2


@dataclass(frozen=True)
class Stored:
    """So that no id is used twice in a session, and a crash does not leave the model waiting."""

    next_id: int = 1
    running: tuple[tuple[int, str], ...] = ()
    # Whose they are, as a fork copies this.
    session: str = ""
    # The words and details of each report that still waits in memory for the model's next turn.
    unheard: tuple[tuple[str, Json], ...] = ()

    def summary(self) -> str | None:
        return f"{plural(len(self.running), 'job')} unfinished" if self.running else None


class Pool:
    def __init__(self, pi: ExtensionAPI) -> None:
        self._pi = pi
        self.jobs: list[ShellJob] = []
        self.stored = pi.state("jobs", Stored, scope="session", summary=Stored.summary)
        self._next_id = 1
        # Those that ended during the turn in hand, which may yet ask for them itself. None between turns.
        self._unreported: list[ShellJob] | None = None
        self._unheard: list[tuple[str, Json]] = []
        # The roles of those whose end starts a run.
        self._waking: Collection[Role] = get_args(Role)
        pi.on("session_start", self._start)
        pi.on("session_compact", self._restate)
        pi.on("agent_settled", self._hear_end)
        pi.on("session_tree", lambda event, ctx: self._set_waking(()))
        pi.on("before_agent_start", lambda event, ctx: self._set_waking(get_args(Role)))
        pi.on("turn_start", self._hold_reports)
        pi.on("turn_end", self._send_reports)
        pi.on("message_end", self._hear_message)

    @property
    def running(self) -> list[ShellJob]:
        return [job for job in self.jobs if not job.ending]

    def find(self, number: object) -> ShellJob:
        for job in self.jobs:
            if str(job.id) == str(number).removeprefix("#"):
                return job
        known = ", ".join(str(job.id) for job in self.running)
        raise PitError(
            f"There is no job {number}. "
            + (f"Running: {known}." if known else "None is running. Run commands with bash.")
        )

    async def adopt(self, command: str, process: Process, role: Role, timeout: float | None = None) -> ShellJob:
        job = ShellJob(self._next_id, command, process, role, timeout)
        self._next_id += 1
        if role == "awaited":
            try:
                await self._pi.events.ask(channels.WRITING_STARTS, _as_writer(job))
            except asyncio.CancelledError:
                self._pi.events.emit(channels.WRITING_ENDS, _as_writer(job))
                raise
            self._pi.events.emit(channels.MONITOR_STARTED, self._as_monitor(job))
        process.keep()
        self.jobs.append(job)
        self._follow(job)
        return job

    def mark_reported(self, job: ShellJob) -> None:
        """A tool's result tells of its end."""
        if self._unreported and job in self._unreported:
            self._unreported.remove(job)
            self._forget_report(text.row(job))

    def _follow(self, job: ShellJob) -> None:
        is_awaited = job.role == "awaited"
        job.task = self._pi.start_job(text.title(job.command), self._see_through(job), kind="job", wakes=is_awaited)
        self._record()

    async def _see_through(self, job: ShellJob) -> bool:
        ending: Ending | None = "stopped"
        is_awaited = job.role == "awaited"
        try:
            ending = await (self._await(job) if is_awaited else _outlast(job))
        finally:
            try:
                if ending:
                    await self._end(job, ending)
            finally:
                if is_awaited:
                    self._pi.events.emit(channels.WRITING_ENDS, _as_writer(job))
                    self._pi.events.emit(channels.MONITOR_STOPPED, self._as_monitor(job))
        return not job.has_failed

    async def _await(self, job: ShellJob) -> Ending | None:
        """None if it seems never to end. It then goes on as a server."""
        if job.timeout:
            return "ended" if await job.process.wait(job.timeout - job.seconds) else "timed out"
        patience = parse_duration(self._pi.setting(settings.JOB_SILENCE)) or math.inf
        for count in range(1, _CHECK_INS + 1):
            if await job.wait_with_patience(patience):
                return "ended"
            self._tell(job, text.check_in(job, is_last=count == _CHECK_INS), wakes="awaited" in self._waking)
            patience *= 2
        await self._pi.warn(text.given_up(job))
        job.role = "server"
        self._follow(job)
        return None

    async def _end(self, job: ShellJob, ending: Ending) -> None:
        process, job.seconds_at_end = job.process, job.seconds
        try:
            if ending != "ended":
                await process.end(_GRACE_SECONDS)
        finally:
            if ending == "ended" and not process.drained.is_set():
                job.leftover = await self.adopt(job.command, process, "leftover")
            else:
                await process.close()
            self._note_end(job, ending)

    def _note_end(self, job: ShellJob, ending: Ending) -> None:
        job.ending = ending
        job.ended.set()
        if ending != "stopped" and job.role != "leftover":
            self._pi.append_entry(COMMAND_ENDED, job.process.record(job.command))
        for old in [each for each in self.jobs if each.ending and each is not job][:-_ENDED_KEPT]:
            self.jobs.remove(old)
        if ending != "stopped":
            self._unheard.append((text.report(job), text.row(job)))
        self._record()
        if self._unreported is None:
            self._report(job)
        else:
            self._unreported.append(job)

    def _report(self, job: ShellJob) -> None:
        self._tell(job, text.report(job), wakes=job.role in self._waking and job.ending != "stopped")

    def _hear_message(self, event: MessageEnd, ctx: Context) -> None:
        if event.message["role"] == "custom" and event.message["customType"] == _MESSAGE:
            self._forget_report(event.message.get("details"))

    def _forget_report(self, details: object) -> None:
        before, self._unheard = self._unheard, [each for each in self._unheard if each[1] != details]
        if self._unheard != before:
            self._record()

    def _hear_end(self, event: AgentSettled, ctx: Context) -> None:
        """A run that was stopped stays so, and between a program's prompts nobody would hear the answer."""
        if event.aborted or event.stop_reason or not ctx.has_ui:
            self._set_waking(["awaited"])

    def _set_waking(self, roles: Collection[Role]) -> None:
        self._waking = roles

    def _tell(self, job: ShellJob, words: str, *, wakes: bool) -> None:
        details = text.row(job)
        self._pi.send_message(_MESSAGE, words, display=True, deliver="next", trigger_turn=wakes, details=details)

    def _hold_reports(self, event: Event, ctx: Context) -> None:
        self._unreported = self._unreported or []

    def _send_reports(self, event: Event, ctx: Context) -> None:
        jobs, self._unreported = self._unreported or [], None
        for job in jobs:
            self._report(job)

    def _start(self, event: Event, ctx: Context) -> None:
        stored = self.stored.value
        self.jobs, self._unheard, self._next_id = [], [], stored.next_id
        lost = [text.lost(*job, is_fork=stored.session != ctx.session.id) for job in stored.running]
        for words, details in (*stored.unheard, *lost):
            self._pi.send_message(_MESSAGE, words, display=True, details=details)
        if stored.unheard or lost:
            self._record()

    def _restate(self, event: Event, ctx: Context) -> None:
        if self.running:
            self._pi.send_message(_MESSAGE, f"These jobs are still running:\n{text.listing(self.running)}")

    def _record(self) -> None:
        running = tuple((job.id, text.title(job.command)) for job in self.running)
        self.stored.commit(Stored(self._next_id, running, self._pi.ctx.session.id, tuple(self._unheard)))

    def _as_monitor(self, job: ShellJob) -> dict[str, str]:
        return {"sessionId": self._pi.ctx.session.id, "id": f"job-{job.id}", "name": text.title(job.command)}


async def _outlast(job: ShellJob) -> Ending:
    """A server may be a child that its shell has left behind."""
    await job.process.wait()
    if not job.process.drained.is_set():
        job.role = "leftover"
    await job.process.drained.wait()
    return "ended"


def _as_writer(job: ShellJob) -> channels.Writer:
    return channels.Writer(id=f"job-{job.id}", kind="execute", command=job.command)
