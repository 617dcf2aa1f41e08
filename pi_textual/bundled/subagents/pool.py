"""The subagents of this session: who may start, and who is told of each one's end."""

from __future__ import annotations

import asyncio
from dataclasses import dataclass, replace
from itertools import count
from typing import TYPE_CHECKING

from pi_textual.bundled.subagents import rows, text
from pi_textual.bundled.subagents.agent_files import AgentFiles
from pi_textual.bundled.subagents.limit import shortened, within_limit
from pi_textual.extensions import (
    Channel,
    Context,
    Event,
    ExtensionAPI,
    Invocation,
    MessageEnd,
    PitError,
    ToolResult,
    channels,
    text_of,
)
from pi_textual.extensions.helpers import Json, explain, one_line, plural, truncate

if TYPE_CHECKING:
    from rich.text import Text

    from pi_textual.bundled.subagents.subagent import Subagent

MAX_RUNNING = 4
# Of their jobs, and of their messages.
KIND = "subagent"
# The entry with the transcript of a background subagent, whose call ended before it began.
_TRANSCRIPT = "subagent-transcript"


@dataclass(frozen=True)
class Awaited:
    """The background subagents whose answers the model expects. It is stored, as a crash leaves it expecting them."""

    names: tuple[str, ...] = ()
    # The answers that still wait in memory for the model's next turn.
    unheard: tuple[str, ...] = ()

    def summary(self) -> str | None:
        return f"{plural(len(self.names), 'subagent')} unfinished" if self.names else None


class Pool:
    def __init__(self, pi: ExtensionAPI, files: AgentFiles) -> None:
        self._pi, self._files = pi, files
        self._slots = asyncio.Semaphore(MAX_RUNNING)
        self._numbers = count(1)
        self._foreground: list[Subagent] = []
        self._background: list[Subagent] = []
        self._unheard: list[str] = []
        self._awaited = pi.state("subagents-awaited", Awaited, scope="session", summary=Awaited.summary)
        pi.on("session_start", self._report_lost)
        pi.on("message_end", self._hear_message)
        self._panel = pi.register_panel("subagents", lines=lambda width: rows.panel_rows(self._background))

    async def execute(self, arguments: Json, call: Invocation) -> ToolResult:
        from pi_textual.bundled.subagents.subagent import Subagent

        if not arguments["task"].strip():
            raise PitError("task is empty. Say what the subagent is to do.")
        wanted = str(arguments.get("agent") or "").strip()
        file = self._files.named(wanted) if wanted else None
        name = truncate(one_line(arguments.get("name", "")).lstrip("@ "), 60)
        name = name or f"{file.name if file else 'agent'}-{next(self._numbers)}"
        agent = Subagent(self._pi, name, arguments["task"], file, background=arguments.get("background", False))
        self._announce(channels.SUBAGENTS_CREATED, agent, notifies=agent.background)
        if not agent.background:
            agent.on_progress = lambda: call.update(ToolResult(details=agent.progress))
            self._foreground.append(agent)
            agent.on_progress()
            try:
                return await self._work(agent)
            except asyncio.CancelledError:
                call.update(ToolResult(self._so_far(agent), agent.details))
                raise
            finally:
                self._foreground.remove(agent)
        agent.on_progress = self._panel.refresh
        self._background.append(agent)
        self._pi.start_job(name, self._work_in_background(agent), kind=KIND)
        self._record()
        return ToolResult(text.started(agent), agent.details)

    def result_rows(self, arguments: Json, result: ToolResult, expanded: bool) -> Text | None:
        known = result.details
        if expanded and known and (arguments.get("background") is True or not (result.text or result.is_error)):
            result = replace(result, details=self._latest(known))
        return rows.result_rows(arguments, result, expanded)

    def _latest(self, details: Json) -> Json:
        """A partial result has no transcript, and a background subagent's has only what was known as it began."""
        for agent in (*self._foreground, *self._background):
            if agent.id == details["id"]:
                return agent.details
        for entry in reversed(self._pi.ctx.session.entries()):
            if entry.get("customType") == _TRANSCRIPT and entry["data"]["id"] == details["id"]:
                return dict(entry["data"])
        return details

    async def _work(self, agent: Subagent) -> ToolResult:
        try:
            async with self._slots:
                self._announce(channels.SUBAGENTS_STARTED, agent, notifies=agent.background)
                answer = await agent.run()
        except asyncio.CancelledError:
            self._announce(channels.SUBAGENTS_FAILED, agent, stopped=True)
            raise
        except Exception as error:
            self._announce(channels.SUBAGENTS_FAILED, agent, stopped=agent.was_halted)
            return await self._result(agent, text.failed(agent, explain(error)), is_error=True)
        self._announce(channels.SUBAGENTS_COMPLETED, agent)
        return await self._result(agent, answer or text.silent(agent))

    async def _result(self, agent: Subagent, said: str, *, is_error: bool = False) -> ToolResult:
        return ToolResult(await within_limit(self._pi, said, agent.id), agent.details, is_error)

    def _so_far(self, agent: Subagent) -> str:
        """For one that was stopped. It waits for nothing, as the user does."""
        return shortened(self._pi.mask(agent.trail.report()))

    async def _work_in_background(self, agent: Subagent) -> bool:
        try:
            result = await self._work(agent)
            self._unheard.append(text.ended(agent, result))
        except asyncio.CancelledError:
            self._pi.send_message(KIND, text.stopped(agent.name, self._so_far(agent)), display=True)
            raise
        finally:
            self._background.remove(agent)
            self._pi.append_entry(_TRANSCRIPT, agent.details)
            self._record()
        # What halted the child would halt a run that it woke.
        wakes = not (agent.was_halted and self._pi.ctx.is_idle)
        details = None if result.is_error else {"heading": f"@{agent.name} finished"}
        self._pi.send_message(KIND, text.ended(agent, result), display=True, trigger_turn=wakes, details=details)
        return not result.is_error

    def _record(self) -> None:
        self._awaited.commit(Awaited(tuple(agent.name for agent in self._background), tuple(self._unheard)))
        self._panel.refresh()

    def _report_lost(self, event: Event, ctx: Context) -> None:
        stored, self._unheard = self._awaited.value, []
        if news := [*stored.unheard, *map(text.stopped, stored.names)]:
            for words in news:
                self._pi.send_message(KIND, words, display=True)
            self._record()

    def _hear_message(self, event: MessageEnd, ctx: Context) -> None:
        if event.message["role"] == "custom" and (words := text_of(event.message["content"])) in self._unheard:
            self._unheard.remove(words)
            self._record()

    def _announce(self, channel: Channel[Json, None], agent: Subagent, **facts: bool) -> None:
        identity = {"session_id": self._pi.ctx.session.id, "id": agent.id, "name": agent.name}
        self._pi.events.emit(channel, {**identity, **facts})
