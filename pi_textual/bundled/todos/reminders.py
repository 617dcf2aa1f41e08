"""Keeps open work from being forgotten: by the model after a compaction, and by anyone when a run ends."""

from functools import partial

from pi_textual import extensions
from pi_textual.bundled.todos import text
from pi_textual.bundled.todos.agent_tracker import AgentTracker
from pi_textual.bundled.todos.report import report, unattended
from pi_textual.bundled.todos.state import TodoList
from pi_textual.extensions import Context, Event, ExtensionAPI, State, channels, custom_message

PLAN_REMINDER = "rpiv-todo-plan-reminder"
HELD_REMINDER = "rpiv-todo-held-reminder"
OPEN_LIST = "todos-after-compaction"


class Reminders:
    def __init__(self, pi: ExtensionAPI, todos: State[TodoList], tracker: AgentTracker) -> None:
        self._pi, self._todos, self._tracker = pi, todos, tracker
        # Since the last prompt or approval from a person.
        self._reminded: set[str] = set()
        self._reported: object = None
        pi.on("session_start", lambda event, ctx: self._begin_afresh())
        pi.on("input", self._hear_input)
        pi.events.on(channels.PLAN_APPROVED, lambda _: self._begin_afresh())
        pi.on("session_compact", self._restate)
        pi.on("before_agent_start", self._restate_if_missed)
        pi.on("agent_before_settle", partial(self._remind, PLAN_REMINDER))
        pi.on("agent_before_settle", partial(self._remind, HELD_REMINDER))
        pi.on("agent_settled", self._report)

    def _begin_afresh(self) -> None:
        self._reminded, self._reported = set(), None

    def _hear_input(self, event: extensions.Input, ctx: Context) -> None:
        if event.source != "extension":
            self._begin_afresh()

    def _restate(self, event: Event, ctx: Context) -> None:
        if self._todos.value.open:
            self._pi.send_message(OPEN_LIST, text.after_compaction(self._todos.value))

    def _restate_if_missed(self, event: Event, ctx: Context) -> extensions.Prepare | None:
        """For a compaction that Pi made, or that pit was killed after, or that `/tree` went back to."""
        if self._todos.value.open and ctx.session.was_compacted_since(OPEN_LIST):
            return extensions.Prepare(custom_message(OPEN_LIST, text.after_compaction(self._todos.value)))
        return None

    async def _remind(self, kind: str, event: Event, ctx: Context) -> extensions.CustomMessage | None:
        if kind in self._reminded or not (reminder := await self._reminder(kind)):
            return None
        self._reminded.add(kind)
        return custom_message(kind, reminder)

    async def _reminder(self, kind: str) -> str | None:
        """None if there is nothing to remind the model of now."""
        todos = self._todos.value
        if not todos.open or "todo" not in self._pi.active_tools or await self._is_planning():
            return None
        if any(pin["level"] == "action" for pins in await self._pi.events.ask(channels.PINS_OPEN) for pin in pins):
            return None  # the model waits for the user's answer
        if any(job.wakes for job in self._pi.ctx.jobs):
            return None  # it has not finished, and the one reminder is kept for when it has
        if kind == PLAN_REMINDER:
            return text.plan_reminder(todos) if todos.open_plan_items else None
        held = unattended(todos, self._tracker.workers)
        return text.held_reminder(held) if held else None

    async def _report(self, event: Event, ctx: Context) -> None:
        await self._tracker.refresh()
        if await self._is_planning():
            return
        found = report(self._todos.value, self._tracker.workers)
        # On the screen, the panels and the editor's border already say that the work goes on.
        is_plain_to_see = ctx.ui.has_screen and self._tracker.workers.will_wake
        if found and (found.level == "warning" or (found.substance != self._reported and not is_plain_to_see)):
            from pi_textual.bundled.todos.plain_report import plain_report

            summary = plain_report(self._todos.value, self._tracker.workers, found.level)
            ctx.ui.notify(found.text, found.level, summary=summary)
        self._reported = found.substance if found and found.level == "info" else None

    async def _is_planning(self) -> bool:
        return any(await self._pi.events.ask(channels.PLAN_ACTIVE))
