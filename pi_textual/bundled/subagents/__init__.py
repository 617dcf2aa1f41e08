"""Subagents: the model hands a task to a child pit, which has a fresh context."""

import asyncio
from functools import partial

from pi_textual.bundled.subagents import text
from pi_textual.bundled.subagents.child import announce_writing
from pi_textual.bundled.subagents.pool import KIND, Pool
from pi_textual.extensions import Completion, Context, ExtensionAPI, Job, PitError, Tool, channels
from pi_textual.extensions.helpers import Schema


def setup(pi: ExtensionAPI) -> None:
    if pi.env.get("PI_ENSEMBLE_ROLE"):
        if pi.env.get("PIT_PARENT") and pi.ctx.has_ui and not pi.ctx.ui.is_attended:
            pi.on("before_tool_run", partial(announce_writing, pi))
        return
    pool = Pool(pi)
    pi.register_tool(
        Tool(
            "subagent",
            text.DESCRIPTION,
            Schema(text.PARAMETERS),
            pool.execute,
            snippet="Delegate a task that stands alone",
            optional=True,
            writes=False,  # the child announces each call that does
            render_call=lambda arguments, result: text.call_row(arguments, result, pi.ctx.ui.width),
            render_result=text.result_rows,
        )
    )

    def working() -> list[Job]:
        return [job for job in pi.ctx.jobs if job.kind == KIND]

    def complete(typed: str) -> list[Completion]:
        return [Completion(job.name) for job in working() if job.name.startswith(typed)]

    @pi.command("stop-subagents", "Stop the background subagents, or one", complete=complete, hint="[name]")
    async def stop(name: str, ctx: Context) -> None:
        jobs = [job for job in working() if name.removeprefix("@") in ("", job.name)]
        if not jobs:
            raise PitError(f"No subagent {f'named {name} ' if name else ''}is working in the background.")
        await asyncio.gather(*(job.stop() for job in jobs))

    pi.events.on(channels.SUBAGENTS_WORKING, lambda _: [job.name for job in working()] or None)
