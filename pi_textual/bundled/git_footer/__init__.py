"""The git footer: the repository that the agent is in, its branch and open pull request, and the session's age."""

from __future__ import annotations

from typing import TYPE_CHECKING

from pi_textual.bundled.git_footer.state import Stored
from pi_textual.extensions import Completion, Context, Event, ExtensionAPI, ToolCallEvent
from pi_textual.extensions.helpers import resolve_path

if TYPE_CHECKING:
    from pi_textual.bundled.git_footer.footer import Footer

_HINT = "[status|help|pin <path>|unpin|refresh]"
_USAGE = f"Usage: /pr-footer {_HINT}"
_SUBCOMMANDS = {
    "status": "Show the selected repository",
    "help": "Show the usage",
    "pin": "Stay with one repository",
    "unpin": "Follow the agent again",
    "refresh": "Ask git and GitHub again",
}


def setup(pi: ExtensionAPI) -> None:
    cell = pi.state("git-footer", Stored, scope="session", summary=lambda stored: stored.branch)
    current: Footer | None = None

    def footer() -> Footer:
        from pi_textual.bundled.git_footer.footer import Footer

        nonlocal current
        current = current or Footer(pi, cell)
        return current

    @pi.on("session_start")
    def start(event: Event, ctx: Context) -> None:
        nonlocal current
        current = None
        if ctx.has_ui:
            footer()

    pi.on("session_shutdown", lambda event, ctx: current.close() if current else None)

    @pi.command("pr-footer", "Show, pin or refresh the repository in the footer", complete=_complete, hint=_HINT)
    async def command(arguments: str, ctx: Context) -> None:
        await _run(footer(), arguments, pi)

    if not pi.ctx.has_ui:  # nobody sees a footer, so only the command looks at git
        return

    @pi.on("tool_call")
    def note_call(event: ToolCallEvent, ctx: Context) -> None:
        from pi_textual.bundled.git_footer.evidence import evidence_of

        kind = pi.tool_kinds.get(event.tool_name)
        footer().tracker.note_call(event.tool_call_id, evidence_of(kind, event.input, ctx.cwd, pi.home))

    pi.on("tool_result", lambda event, ctx: footer().tracker.note_result(event.tool_call_id))
    pi.on("turn_end", lambda event, ctx: footer().mark_in_use())
    pi.on("agent_settled", lambda event, ctx: footer().tracker.note_settled())


async def _run(footer: Footer, arguments: str, pi: ExtensionAPI) -> None:
    ui = pi.ctx.ui
    match arguments.strip().split(maxsplit=1):
        case []:
            ui.notify(f"{await footer.report()}\n{_USAGE}")
        case ["help"]:
            ui.notify(_USAGE)
        case ["status"]:
            ui.notify(await footer.report())
        case ["pin", path]:
            is_quoted = len(path) > 2 and path[0] == path[-1] and path[0] in "\"'"
            if await footer.tracker.pin(resolve_path(path[1:-1] if is_quoted else path, pi.ctx.cwd, pi.home)):
                ui.notify(await footer.report())
        case ["unpin"]:
            await footer.tracker.unpin()
            footer.update()
            ui.notify(await footer.report())
        case ["refresh"]:
            await footer.tracker.refresh()
            ui.notify(await footer.report())
        case _:
            ui.notify(_USAGE, "warning")


def _complete(typed: str) -> list[Completion]:
    return [Completion(name, meaning) for name, meaning in _SUBCOMMANDS.items() if name.startswith(typed)]
