"""Subagents: the model hands a task to a child pit, which has a fresh context."""

from pi_textual.bundled.subagents import text
from pi_textual.bundled.subagents.child import announce_writing
from pi_textual.bundled.subagents.crew import Crew
from pi_textual.extensions import AgentSettled, Completion, Context, ExtensionAPI, PitError, Tool, TurnEnd


def setup(pi: ExtensionAPI) -> None:
    if pi.env.get("PI_ENSEMBLE_ROLE"):
        if pi.env.get("PIT_PARENT_MODE") and pi.ctx.mode == "rpc":
            pi.on("before_tool_run", announce_writing)
        return
    crew = Crew(pi)
    pi.register_tool(
        Tool(
            "subagent",
            text.DESCRIPTION,
            text.PARAMETERS,
            crew.execute,
            snippet="Delegate a task that stands alone",
            optional=True,
            writes=False,  # the child announces each call that does
            render_call=lambda arguments, result: text.call_row(arguments, result, pi.ctx.ui.width),
            render_result=text.result_rows,
        )
    )

    @pi.on("turn_end")
    async def outlast_children(event: TurnEnd, ctx: Context) -> None:
        """Headless, pit exits when the run ends, and there would be nobody left to wake."""
        if not (ctx.has_ui or event.tool_results or event.message["stopReason"] in ("error", "aborted")):
            await crew.wait_for_news()

    @pi.on("agent_settled")
    async def stop_with_parent(event: AgentSettled, ctx: Context) -> None:
        if (event.aborted and not ctx.is_compacting) or event.stop_reason:
            await crew.stop()

    pi.events.on("subagents:working", lambda payload: crew.names or None)
    pi.on("idle_interrupt", lambda event, ctx: crew.stop())
    pi.on("session_shutdown", lambda event, ctx: crew.stop())

    def complete(typed: str) -> list[Completion]:
        return [Completion(name) for name in crew.names if name.startswith(typed)]

    @pi.command("stop-subagents", "Stop the background subagents, or one", complete=complete, hint="[name]")
    async def stop(name: str, ctx: Context) -> None:
        if not await crew.stop(name.removeprefix("@") or None):
            raise PitError(f"No subagent {f'named {name} ' if name else ''}is working in the background.")
