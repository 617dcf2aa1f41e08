"""Listens on the bus for the agents and monitors that work on this session's behalf."""

import asyncio
from collections.abc import Callable
from functools import partial

from pi_textual.bundled.todos.state import TodoList
from pi_textual.bundled.todos.workers import AgentState, Workers, handles, read_ancestors
from pi_textual.extensions import Channel, Context, ExtensionAPI, SessionStart, State, channels
from pi_textual.extensions.helpers import Json

_STATES: dict[Channel[Json, None], AgentState] = {
    channels.SUBAGENTS_CREATED: "queued",
    channels.SUBAGENTS_STARTED: "running",
    channels.SUBAGENTS_COMPLETED: "done",
    channels.SUBAGENTS_FAILED: "failed",
}


class AgentTracker:
    def __init__(self, pi: ExtensionAPI, todos: State[TodoList]) -> None:
        self._pi, self._todos = pi, todos
        self.on_change: Callable[[], None] = lambda: None
        self._workers = Workers("")
        for channel, state in _STATES.items():
            pi.events.on(channel, partial(self._hear_agent, state))
        pi.events.on(channels.SUBAGENTS_OTHER_SESSION_SURVIVOR, self._hear_survivor)
        pi.events.on(channels.MONITOR_STARTED, partial(self._hear_monitor, True))
        pi.events.on(channels.MONITOR_STOPPED, partial(self._hear_monitor, False))
        pi.on("session_start", self._start)
        todos.watch(lambda: self.workers.forget_reassigned(todos.value.tasks))

    @property
    def workers(self) -> Workers:
        # Not reset in `session_start`, since another extension may announce its agents before that reaches this one.
        if self._workers.session_id != self._pi.ctx.session.id:
            self._workers = Workers(self._pi.ctx.session.id)
        return self._workers

    async def refresh(self) -> None:
        """Have the agents that outlived a change of session announced afresh."""
        workers = self.workers
        workers.survivors.clear()
        await self._pi.events.ask(channels.SUBAGENTS_ANNOUNCE_SURVIVORS, {"session_id": workers.session_id})
        if parent := self._pi.ctx.session.header.get("parentSession"):
            workers.ancestors = await asyncio.to_thread(read_ancestors, parent)

    async def _start(self, event: SessionStart, ctx: Context) -> None:
        self.workers.expect_owners(self._todos.value.tasks if event.reason == "startup" else ())
        await self.refresh()

    def _hear_agent(self, state: AgentState, event: Json) -> None:
        if self._is_ours(event):
            state = "stopped" if state == "failed" and event.get("stopped") else state
            notifies = event["notifies"] is True if "notifies" in event else None
            self.workers.hear(str(event["id"]), str(event.get("name") or ""), state, notifies)
            self.on_change()

    def _hear_survivor(self, event: Json) -> None:
        names = handles(str(event.get("id", "")), str(event.get("name") or ""))
        file = str(event.get("session_file") or event.get("sessionFile"))
        self.workers.survivors.setdefault(file, set()).update(names)

    def _hear_monitor(self, is_running: bool, event: Json) -> None:
        if not self._is_ours(event):
            return
        if is_running:
            self.workers.monitors.add(str(event["id"]))
        else:
            self.workers.monitors.discard(str(event["id"]))

    def _is_ours(self, event: object) -> bool:
        if not isinstance(event, dict) or "id" not in event:
            return False
        return self.workers.session_id in (event.get("session_id"), event.get("sessionId"))
