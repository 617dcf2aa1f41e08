"""Tells the model of the mode and of its plan. It does so in messages, which only add to what is cached."""

from pi_textual.bundled.plan import text
from pi_textual.bundled.plan.state import Planning
from pi_textual.extensions import Context, Event, ExtensionAPI, PitError, Prepare, State, channels, custom_message

_ON, _OFF, _PLAN = "plan-mode-on", "plan-mode-off", "approved-plan"


class Briefing:
    def __init__(self, pi: ExtensionAPI, state: State[Planning]) -> None:
        self._pi, self._state = pi, state
        self._has_said_why = False
        pi.on("before_agent_start", self._mode_if_new)
        pi.on("before_agent_start", self._plan_if_missed)
        pi.on("session_compact", self._restate)

    async def tell_mode(self) -> None:
        self._pi.send_message(*await self._mode())

    async def missing_shell(self) -> str | None:
        """Why `bash` cannot be used for planning. The user is told once."""
        try:
            await self._pi.require_read_only_bash()
        except PitError as error:
            if not self._has_said_why:
                self._has_said_why = True
                self._pi.ctx.ui.notify(text.no_shell(str(error)), "warning")
            return text.no_shell(str(error))
        return None

    async def _mode(self) -> tuple[str, str]:
        if not self._state.value.active:
            return _OFF, text.IS_OFF
        if "bash" not in self._pi.active_tools:
            return _ON, text.IS_ON
        return _ON, f"{text.IS_ON} {await self.missing_shell() or text.HAS_SHELL}"

    async def _mode_if_new(self, event: Event, ctx: Context) -> Prepare | None:
        planning = self._state.value
        if (planning.active or planning.has_tools) and self._is_news(planning.active):
            return Prepare(custom_message(*await self._mode()))
        return None

    def _is_news(self, is_on: bool) -> bool:
        """A summary may say that the mode is on, and cannot be relied on to."""
        for entry in reversed(self._pi.ctx.session.branch()):
            match entry:
                case {"type": "compaction"} if is_on:
                    return True
                case {"customType": name} if name in (_ON, _OFF):
                    return not is_on if name == _ON else is_on
                case {"message": {"toolName": "submit_plan", "details": {"outcome": "approved"}}}:
                    return is_on
        return is_on

    async def _restate(self, event: Event, ctx: Context) -> None:
        if self._state.value.active:
            await self.tell_mode()
        if plan := await self._plan_in_hand():
            self._pi.send_message(_PLAN, plan)

    async def _plan_if_missed(self, event: Event, ctx: Context) -> Prepare | None:
        """For a compaction that pit was killed after, or that `/tree` went back to."""
        plan = await self._plan_in_hand()
        return Prepare(custom_message(_PLAN, plan)) if plan and self._is_summarised() else None

    def _is_summarised(self) -> bool:
        for entry in reversed(self._pi.ctx.session.branch()):
            match entry:
                case {"type": "compaction"}:
                    return True
                case {"customType": "approved-plan"} | {"message": {"details": {"outcome": "approved"}}}:
                    break
        return False

    async def _plan_in_hand(self) -> str | None:
        """One whose todos are all done would read as a new request."""
        if not (plan := self._state.value.approved):
            return None
        todos = [todo for answer in await self._pi.events.ask(channels.TODOS_ALL) for todo in answer]
        is_done = {todo["status"] for todo in todos if todo.get("source") == "plan"} == {"completed"}
        return None if is_done else f"{text.FOR_REFERENCE}\n\n{plan}"
