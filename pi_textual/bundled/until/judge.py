"""Runs the check whenever the model says that it is done, and decides what follows."""

import time
from collections.abc import Callable
from dataclasses import replace
from typing import NamedTuple

from pi_textual import extensions
from pi_textual.bundled.until import text
from pi_textual.bundled.until.goal import TODOS, Goal, Rounds
from pi_textual.extensions import (
    Context,
    CustomMessage,
    Event,
    ExtensionAPI,
    PitError,
    Process,
    State,
    channels,
    settings,
)
from pi_textual.extensions.helpers import parse_duration, plural

_MESSAGE = "until"
_TAIL_CHARACTERS = 12_000


class _Verdict(NamedTuple):
    passed: bool
    status: str
    output: str
    log: str | None = None


class Judge:
    def __init__(self, pi: ExtensionAPI, goal: State[Goal], on_change: Callable[[], None]) -> None:
        self._pi, self._goal, self._on_change = pi, goal, on_change
        self._waiting_for = ""
        self._is_checking = False
        self._process: Process | None = None
        self.begin_afresh()
        pi.on("session_start", lambda event, ctx: self.begin_afresh())
        pi.on("session_tree", lambda event, ctx: self.begin_afresh())
        pi.on("before_agent_start", self._state_once)
        pi.on("session_compact", self._state_again)
        pi.on("message_end", self._hear_user)
        pi.on("turn_start", self._hear_turn)
        pi.on("before_tool_run", self._hear_tool)
        pi.on("agent_before_settle", lambda event, ctx: self._judge())
        pi.on("before_follow_up", lambda event, ctx: self._judge())
        pi.on("work_ended", self._catch_up)
        pi.events.on(channels.CHECKPOINTS_RESTORED, lambda _: self._outdate())
        pi.events.on(channels.WRITING_STARTS, self._hear_writer)

    @property
    def activity(self) -> str:
        """What the goal's line says beside the last result."""
        if self._is_checking:
            return "checking…"
        if self._waiting_for:
            return f"waits for {self._waiting_for}"
        return f"round {self._rounds.count}" if self._rounds.count > 1 and self._goal.value.passed is False else ""

    def begin_afresh(self) -> None:
        self._is_stated, self._waiting_for = False, ""
        self._count_afresh()
        self._on_change()

    def drop_check(self) -> None:
        """The goal has changed."""
        if self._process:
            self._pi.spawn(self._process.end())

    def _count_afresh(self) -> None:
        self._rounds = Rounds()
        self._since = time.time_ns() // 1_000_000
        # What has changed since then, as the last check left it. None if that cannot be told.
        self._files: dict[str, str] | None = {}
        self._kinds_run: set[str] = set()
        # What the check writes, or a server does meanwhile.
        self._restless: set[str] = set()

    def _state_once(self, event: Event, ctx: Context) -> extensions.Prepare | None:
        if self._is_stated or not self._goal.value.command:
            return None
        self._is_stated = True
        return extensions.Prepare(extensions.custom_message(_MESSAGE, text.statement(self._goal.value)))

    def _state_again(self, event: Event, ctx: Context) -> None:
        if self._goal.value.command:
            self._pi.send_message(_MESSAGE, text.statement(self._goal.value))

    def _hear_user(self, event: extensions.MessageEnd, ctx: Context) -> None:
        if event.message["role"] == "user":
            self._count_afresh()

    def _hear_turn(self, event: Event, ctx: Context) -> None:
        self._wait_for("")
        self._outdate()

    def _outdate(self) -> None:
        if self._goal.value.passed:
            self._goal.commit(replace(self._goal.value, passed=None, status="passed earlier"))

    def _hear_tool(self, event: extensions.BeforeToolRun, ctx: Context) -> None:
        if event.writes and self._goal.value.command:
            self._kinds_run.add(self._pi.tool_kinds.get(event.tool_name, "other"))

    def _hear_writer(self, writer: channels.Writer) -> None:
        if not self._is_checking:
            self._kinds_run.add(writer["kind"])

    def _catch_up(self, event: extensions.WorkEnded, ctx: Context) -> None:
        """The last job may have ended without waking the model."""

        async def judge() -> None:
            if failure := await self._judge():
                words = extensions.text_of(failure["content"])
                self._pi.send_message(_MESSAGE, words, display=True, trigger_turn=True, details=failure["details"])

        if self._waiting_for == text.JOBS:
            self._wait_for("")
            if not event.cut_short:
                self._pi.start_job("until", judge(), kind="check")

    def _wait_for(self, what: str) -> None:
        if what != self._waiting_for:
            self._waiting_for = what
            self._on_change()

    async def _judge(self) -> CustomMessage | None:
        """Gives what the model must answer, if the goal is not met."""
        pi, ctx, goal = self._pi, self._pi.ctx, self._goal.value
        if not goal.command or self._is_checking or any(await pi.events.ask(channels.PLAN_ACTIVE)):
            return None
        pins = [pin for answer in await pi.events.ask(channels.PINS_OPEN) for pin in answer]
        questions = [pin["id"] for pin in pins if pin["level"] == "action"]
        if any(job.wakes and job.kind != "check" for job in ctx.jobs):
            self._wait_for(text.JOBS)
        elif questions and ctx.has_ui:
            self._wait_for(f"your answer to #{questions[0]}")
        if self._waiting_for:
            return None
        verdict = await self._play_round(goal.command)
        if self._goal.value.command != goal.command:  # the user has changed it meanwhile
            return await self._judge()
        self._goal.commit(goal := Goal(goal.command, verdict.passed, verdict.status))
        if verdict.passed:
            return None
        if reason := f"pin #{questions[0]} waits for your answer" if questions else self._rounds.stall:
            ctx.stop(text.stopped(goal, reason, ctx.ui.is_attended))
        words = text.failure(goal, verdict.output, verdict.log)
        return extensions.custom_message(_MESSAGE, words, display=True, details=text.row(goal))

    async def _play_round(self, command: str) -> _Verdict:
        self._is_checking = True
        self._on_change()
        try:
            before = await self._pi.changed_since(self._since)
            has_changed_files = self._has_changed_files(before)
            verdict = await (self._count_todos() if command == TODOS else self._run(command))
            if verdict.passed:
                self._count_afresh()
            else:
                self._rounds.add(f"{verdict.status}\n{verdict.output}", has_changed_files=has_changed_files)
                # Afterwards, so that what the check itself writes is no progress.
                self._files, self._kinds_run = await self._pi.changed_since(self._since), set()
                self._restless |= _differing(before or {}, self._files or {})
            return verdict
        finally:
            self._is_checking = False
            self._on_change()

    def _has_changed_files(self, files: dict[str, str] | None) -> bool:
        """What changes while the model runs nothing, such as a server's log, is no progress."""
        has_edited = "edit" in self._kinds_run
        if files is None or self._files is None or not self._kinds_run:
            return has_edited
        return bool(_differing(files, self._files) - (set() if has_edited else self._restless))

    async def _count_todos(self) -> _Verdict:
        todos = [todo for answer in await self._pi.events.ask(channels.TODOS_OPEN) for todo in answer]
        listing = "\n".join(f"[{todo['status']}] #{todo['id']} {todo['subject']}" for todo in todos)
        return _Verdict(not todos, f"{plural(len(todos), 'todo')} open" if todos else "passed", listing)

    async def _run(self, command: str) -> _Verdict:
        pi, writer = self._pi, channels.Writer(id=_MESSAGE, kind="execute", command=command)
        try:
            await pi.events.ask(channels.WRITING_STARTS, writer)
            if not pi.ctx.cwd.is_dir():
                raise PitError(f"The working folder {pi.ctx.cwd} is gone.")
            process = self._process = pi.start_command(command)
            try:
                await process.wait(parse_duration(pi.setting(settings.UNTIL_TIMEOUT)) or None)
            finally:
                self._process = None
                await process.end()  # a server that stayed would have the next round test old code
                await process.close()
        except PitError as error:
            return _Verdict(False, "could not start", str(error))
        finally:
            pi.events.emit(channels.WRITING_ENDS, writer)
        if command == self._goal.value.command:
            pi.append_entry(extensions.COMMAND_ENDED, {**process.record(command), "ranAlone": True})
        code, output = process.outcome.get("exitCode"), process.output
        status = {0: "passed", None: "timed out"}.get(code, f"exit {code}")
        return _Verdict(code == 0, status, output.tail(_TAIL_CHARACTERS), output.full_path)


def _differing(one: dict[str, str], other: dict[str, str]) -> set[str]:
    return {path for path, _ in one.items() ^ other.items()}
