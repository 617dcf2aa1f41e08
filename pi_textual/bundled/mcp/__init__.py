"""An MCP client: the tools, resources and prompts of the servers in `mcp.json`."""

import os

from pi_textual.extensions import Context, Event, ExtensionAPI, channels

NO_SERVERS = "There are no MCP servers. Add one with pit mcp add, then /reload."


def setup(pi: ExtensionAPI) -> None:
    if pi.parent and pi.parent.is_connected:
        from pi_textual.bundled.mcp.from_parent import use_parents_servers

        use_parents_servers(pi)
        return
    pi.register_command("mcp", lambda words, ctx: ctx.ui.notify(NO_SERVERS), "Show the MCP servers")
    has_started = False

    @pi.on("session_start")
    async def start(event: Event, ctx: Context) -> None:
        nonlocal has_started
        if has_started:
            return
        has_started = True
        given = await pi.events.ask(channels.MCP_SERVERS)
        if any(given) or any(os.path.lexists(folder / "mcp.json") for folder in pi.config_dirs):
            from pi_textual.bundled.mcp.wiring import use_servers

            await use_servers(pi, given)
