"""Plan mode: the model may look at anything but change nothing, until the user approves its plan."""

from dataclasses import replace

from pi_textual import extensions
from pi_textual.bundled.plan import text
from pi_textual.bundled.plan.briefing import Briefing
from pi_textual.bundled.plan.state import Planning
from pi_textual.extensions import Block, Context, ExtensionAPI, Invocation, PitError, Tool, ToolResult, channels
from pi_textual.extensions.helpers import Json, Schema, sanitize

_SUBMIT = "submit_plan"
_READ_ONLY_KINDS = ("read", "search")
_SEARCHING = ("grep", "find", "ls")
# They change no file. A command may become a job.
_HARMLESS = (_SUBMIT, "pin_for_user", "jobs")


class PlanMode:
    def __init__(self, pi: ExtensionAPI) -> None:
        self._pi = pi
        self._state = pi.state("plan-mode", Planning, summary=lambda it: "planning" if it.active else None)
        self._state.watch(self._apply)
        self._briefing = Briefing(pi, self._state)
        self._is_shown = False

    @property
    def is_on(self) -> bool:
        return self._state.value.active

    def start(self, event: extensions.SessionStart, ctx: Context) -> None:
        """A note can be sent as a new session starts, and must not find the tools unlocked."""
        was_on = event.previous and self._state.read(event.previous).active
        if (was_on or (event.reason == "startup" and self._pi.flag("plan"))) and not self.is_on:
            self._switch(True)
        self._apply()  # another extension may have chosen the tools since the state was replayed

    def follow_move(self, event: extensions.SessionTree, ctx: Context) -> None:
        if event.old_leaf_id and not self.is_on and self._state.read(ctx.session, event.old_leaf_id).active:
            self._switch(True)

    async def command(self, words: str, ctx: Context) -> None:
        """Words other than `on` and `off` are a request: planning begins or goes on, and they are the prompt."""
        switches = {"": not self.is_on, "on": True, "off": False}
        is_request = words.lower() not in switches
        if not (is_request and self.is_on):
            is_on = is_request or switches[words.lower()]
            ctx.ui.notify(text.SWITCHED_ON if is_on else text.SWITCHED_OFF)
            await self.choose(is_on)
        if is_request:
            await self._pi.send_user_message(words, deliver="steer")

    async def choose(self, is_on: bool) -> None:
        ctx = self._pi.ctx
        self._switch(is_on)
        if not ctx.is_idle:
            await self._briefing.tell_mode()
        if is_on and ctx.jobs:
            ctx.ui.notify(text.still_running([job.name for job in ctx.jobs]), "warning")

    async def gate(self, event: extensions.ToolCallEvent, ctx: Context) -> Block | None:
        if not self.is_on:
            return Block(text.NOT_PLANNING) if event.tool_name == _SUBMIT else None
        if event.tool_name in _HARMLESS or self._pi.tool_kinds.get(event.tool_name) in _READ_ONLY_KINDS:
            return None
        if event.tool_name == "bash":
            problem = await self._briefing.missing_shell()
            return Block(f"{text.BLOCKED} {problem}") if problem else None
        return Block(text.BLOCKED)

    async def submit(self, arguments: Json, call: Invocation) -> ToolResult:
        ctx, plan = self._pi.ctx, arguments["plan"]
        if objections := await self._objections(call.id, plan):
            raise PitError(f"The plan was not shown to the user. {objections}")
        if not ctx.has_ui:
            return ToolResult(text.NOBODY_THERE, {"outcome": "not reviewed"})
        answer = await ctx.ui.approve(text.QUESTION, plan)
        while answer.is_approved and answer.text != plan:
            objections = await self._objections(call.id, answer.text)
            if not objections:
                break
            ctx.ui.notify(f"Your version cannot be approved. {objections}", "warning")
            answer = await ctx.ui.approve(text.QUESTION, answer.text)
        is_edited = answer.text.strip() not in ("", plan.strip())
        edits = [f"{text.EDITED}\n\n{answer.text}\n"] if is_edited else []
        details = {"edited": answer.text} if is_edited else {}
        if not answer.is_approved:
            said = text.SENT_BACK
            if answer.comment:
                said = f"{text.SENT_BACK_WITH}\n{answer.comment}"
                details["comment"] = answer.comment
            return ToolResult("\n".join([*edits, said]), {"outcome": "sent back", **details})
        notes = await self._pi.events.ask(channels.PLAN_APPROVED, channels.Proposal(id=call.id, plan=answer.text))
        self._state.commit(Planning(active=False, has_tools=True, approved=answer.text))
        return ToolResult("\n".join([*edits, text.APPROVED, *notes]), {"outcome": "approved", **details})

    async def _objections(self, call_id: str, plan: str) -> str:
        if not sanitize(plan).strip():
            return "The plan is empty."
        return " ".join(await self._pi.events.ask(channels.PLAN_PROPOSED, channels.Proposal(id=call_id, plan=plan)))

    def _switch(self, is_on: bool) -> None:
        before = self._state.value
        self._state.commit(replace(before, active=is_on, has_tools=before.has_tools or before.active))

    def _apply(self) -> None:
        """The tools stay when the mode ends, as another list would cost the prompt cache and the model's thinking."""
        pi = self._pi
        if self._is_shown != self.is_on:
            self._is_shown = self.is_on
            pi.set_bash_read_only(self.is_on)
            pi.ctx.ui.set_status("plan", text.status() if self.is_on else None)
        pi.offer_tools([])
        if self.is_on or self._state.value.has_tools:
            # Searching stands in where bash cannot run, but a user who has switched reading off keeps it off.
            kinds = pi.tool_kinds
            can_read = any(kinds[name] == "read" for name in pi.active_tools)
            pi.offer_tools([*(name for name in _SEARCHING if can_read and name in kinds), _SUBMIT])


def setup(pi: ExtensionAPI) -> None:
    mode = PlanMode(pi)
    pi.register_flag("plan", "Start in plan mode: change nothing until a plan is approved")
    pi.register_command("plan", mode.command, "Turn plan mode on or off", hint="[on|off|request]")
    pi.on("session_start", mode.start)
    pi.on("session_tree", mode.follow_move)
    pi.on("tool_call", mode.gate)
    pi.events.on(channels.PLAN_ACTIVE, lambda _: mode.is_on)
    pi.events.on(channels.PLAN_CHOOSE, mode.choose)
    pi.register_tool(
        Tool(
            _SUBMIT,
            text.DESCRIPTION,
            Schema(type="object", properties={"plan": {"type": "string"}}, required=["plan"]),
            mode.submit,
            snippet="Propose a plan for approval, in plan mode",
            sequential=True,
            writes=False,
            optional=True,
            render_call=text.call_row,
            render_result=text.plan_rows,
        )
    )
