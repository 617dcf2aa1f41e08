"""Subagents: the model hands a task to a child pit, which has a fresh context."""

import asyncio
import os

from pi_textual.bundled.subagents import rows, text
from pi_textual.bundled.subagents.agent_files import AgentFiles, read_agents
from pi_textual.bundled.subagents.in_child import setup_child
from pi_textual.bundled.subagents.pool import KIND, Pool
from pi_textual.bundled.subagents.rights import problems_with
from pi_textual.extensions import Completion, Context, Event, ExtensionAPI, Job, PitError, Tool, channels


async def setup(pi: ExtensionAPI) -> None:
    if pi.parent:
        if pi.parent.is_connected:
            setup_child(pi)
        return
    files = await _load_agents(pi)
    pool = Pool(pi, files)
    pi.register_tool(
        Tool(
            "subagent",
            pi.mask(text.description(files.agents.values())),
            text.parameters(files.agents.values()),
            pool.execute,
            snippet="Delegate a task that stands alone",
            optional=not files.agents,
            writes=False,  # the child announces each call that does
            render_call=lambda arguments, result: rows.call_row(arguments, result, pi.ctx.ui.width),
            render_result=pool.result_rows,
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


async def _load_agents(pi: ExtensionAPI) -> AgentFiles:
    """Only here, at the start and on `/reload`, so that the tool's description holds from turn to turn."""
    folders = [folder / "agents" for folder in pi.config_dirs if os.path.lexists(folder / "agents")]
    if not folders:
        return AgentFiles()
    files = await asyncio.to_thread(read_agents, folders)
    is_told = False

    @pi.on("session_start")
    def tell_problems(event: Event, ctx: Context) -> None:
        nonlocal is_told
        if is_told:
            return
        is_told, problems = True, list(files.problems)
        if "subagent" in pi.active_tools:
            problems += [problem for file in files.agents.values() for problem in problems_with(pi, file)]
        for problem in problems:
            ctx.ui.notify(problem, "warning")

    return files
