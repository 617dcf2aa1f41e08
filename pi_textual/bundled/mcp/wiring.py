"""Starts the servers, joins them to the agent, and tells the user of their trouble."""

from __future__ import annotations

import asyncio
from contextlib import suppress
from functools import partial
from typing import TYPE_CHECKING

from pi_textual.bundled.mcp.command import Command
from pi_textual.bundled.mcp.config import read_configs
from pi_textual.bundled.mcp.from_parent import answer_child
from pi_textual.bundled.mcp.prompts import Prompts
from pi_textual.bundled.mcp.report import IN_TROUBLE
from pi_textual.bundled.mcp.server import load_library
from pi_textual.bundled.mcp.servers import Servers
from pi_textual.bundled.mcp.tool_selection import ToolSelection
from pi_textual.extensions import Context, ExtensionAPI, SessionShutdown, channels
from pi_textual.extensions.helpers import Json

if TYPE_CHECKING:
    from rich.text import Text

_SECONDS_FOR_A_LAST_WORD = 1
# The servers and the library would take the CPU from the first frames and keys.
_SECONDS_FOR_THE_SCREEN = 0.3


async def use_servers(pi: ExtensionAPI, given: list[Json]) -> None:
    configs, problems = await asyncio.to_thread(read_configs, pi.config_dirs, given)
    warned: set[str] = set()

    def warn(text: str) -> None:
        """Once, though a server may be tried again at every prompt."""
        if text not in warned:
            warned.add(text)
            pi.ctx.ui.notify(pi.mask(text), "warning")

    servers = Servers(pi, configs, warn)
    for problem in problems:
        warn(problem)
    if not (configs or problems):
        return
    selection, prompts = ToolSelection(pi, servers), Prompts(pi, servers.all)
    Command(pi, servers, problems, warned.clear)
    pi.events.on(channels.MCP_REQUEST, partial(answer_child, pi, servers, selection))

    def show() -> None:
        selection.update(servers.current)
        prompts.refresh()
        for pattern in servers.unmatched_choices:
            warn(f"No tool of an MCP server matches {pattern}. /mcp lists them.")
        troubled = [server.name for server in servers.all if server.state in IN_TROUBLE and server.last_error]
        pi.ctx.ui.set_status("mcp", _status(troubled) if troubled else None)

    async def name_stragglers(event: SessionShutdown, ctx: Context) -> None:
        """A short run with nobody to ask would otherwise never learn that a server is broken."""
        connecting = [server for server in servers.all if server.state == "connecting"]
        if connecting and event.reason == "quit" and not ctx.has_ui:
            await load_library()
            with suppress(TimeoutError):
                await asyncio.wait_for(asyncio.gather(*(it.wait() for it in connecting)), _SECONDS_FOR_A_LAST_WORD)
            for server in connecting:
                if server.state == "connecting":
                    warn(f"The MCP server {server.name} had not connected when the run ended.")

    async def keep() -> None:
        try:
            await asyncio.Event().wait()
        finally:
            servers.watchers.clear()
            await servers.close()

    pi.on("turn_end", lambda event, ctx: servers.revive([each["toolName"] for each in event.tool_results]))
    pi.on("session_shutdown", name_stragglers)
    pi.spawn(keep(), lasting=True)
    await asyncio.sleep(0)  # a task that is cancelled before it starts runs no `finally`
    for server in servers.all:
        server.start(delay=_SECONDS_FOR_THE_SCREEN if pi.ctx.ui.has_screen else 0)
    servers.watchers.append(show)
    show()


def _status(names: list[str]) -> Text:
    from rich.text import Text

    return Text(f"✗ mcp {', '.join(names)}", "warning")
