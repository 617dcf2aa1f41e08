"""`/mcp`."""

import asyncio
from collections.abc import Callable

from pi_textual.bundled.mcp import account, report
from pi_textual.bundled.mcp.config import servers_in
from pi_textual.bundled.mcp.server import Server
from pi_textual.bundled.mcp.servers import Servers
from pi_textual.extensions import Completion, Context, ExtensionAPI, PitError
from pi_textual.extensions.helpers import Json, update_json

_ACTIONS = {"restart": "Restart", "disable": "Disable", "enable": "Enable", "login": "Sign in", "logout": "Sign out"}
_HINT = f"[{'|'.join(_ACTIONS)}] [server]"


class Command:
    def __init__(
        self, pi: ExtensionAPI, servers: Servers, problems: list[str], forget_warnings: Callable[[], None]
    ) -> None:
        self._pi, self._servers, self._problems, self._forget_warnings = pi, servers, problems, forget_warnings
        pi.register_command("mcp", self._run, "Show, restart or disable the MCP servers", self._complete, _HINT)

    async def _run(self, words: str, ctx: Context) -> None:
        if not ctx.has_ui:  # there is no asking again
            await asyncio.gather(*(server.wait() for server in self._servers.all))
        match words.split():
            case [] if ctx.ui.has_screen and self._servers.all:
                await self._pick()
            case []:
                reports = [self._describe(server) for server in report.by_urgency(self._servers.all)]
                ctx.ui.notify("\n".join([*self._problems, *reports]))
            case [name] if name not in _ACTIONS:
                ctx.ui.notify(self._describe(self._servers.named(name)))
            case ["reconnect", name]:  # Pi's word
                await self._act("restart", self._servers.named(name))
            case [action, name] if action in _ACTIONS:
                await self._act(action, self._servers.named(name))
            case _:
                raise PitError(f"Usage: /mcp {_HINT}")

    def _describe(self, server: Server) -> str:
        return self._pi.mask(report.description(server, self._pi.home))

    async def _pick(self) -> None:
        ui = self._pi.ctx.ui
        for problem in self._problems:
            ui.notify(problem, "warning")
        choices = {report.headline(server): server for server in report.by_urgency(self._servers.all)}
        headline = await ui.select("MCP servers", list(choices))
        if headline not in choices:
            return
        server = choices[headline]
        ui.notify(self._describe(server))
        actions = {_ACTIONS[action]: action for action in _actions_for(server)}
        label = await ui.select(report.headline(server), list(actions))
        if label in actions:
            await self._act(actions[label], server)

    async def _act(self, action: str, server: Server) -> None:
        pi = self._pi
        if action == "login":
            await account.sign_in(pi, server, pi.ctx.ui.notify, self._ask_for_address)
        elif action == "logout":
            pi.ctx.ui.notify(await account.sign_out(pi, server))
        elif action != "restart":
            await self._set_enabled(server, action == "enable")
        elif not server.config.is_enabled:
            raise PitError(f"{server.name} is disabled. /mcp enable {server.name} starts it.")
        self._forget_warnings()
        await server.stop()
        server.start()
        await server.wait()
        if server.state in ("connected", "disabled"):  # anything else has been warned of
            pi.ctx.ui.notify(report.headline(server))

    async def _ask_for_address(self) -> str | None:
        if not self._pi.ctx.ui.has_screen:
            return None
        pasted = await self._pi.ctx.ui.input("Waiting for the sign-in", account.PASTE)
        if pasted is None:
            raise PitError("The sign-in was cancelled.")
        return pasted or " "

    async def _set_enabled(self, server: Server, is_enabled: bool) -> None:
        if path := server.config.file:

            def change(content: Json) -> None:
                entry = servers_in(content, path).get(server.name)
                if not isinstance(entry, dict):
                    raise PitError(f"{path} no longer has {server.name}. /reload reads it again.")
                entry["enabled"] = is_enabled

            await asyncio.to_thread(update_json, path, change)
        server.config = server.config.with_enabled(is_enabled)

    def _complete(self, typed: str) -> list[Completion]:
        choices = [f"{action} {server.name}" for server in self._servers.all for action in _actions_for(server)]
        return [Completion(each) for each in choices if typed and each.startswith(typed)]


def _actions_for(server: Server) -> list[str]:
    if not server.config.is_enabled:
        return ["enable"]
    if server.state == "needs-auth":
        return ["login", "restart", "disable"]
    return ["restart", "disable", *(["login", "logout"] if server.config.uses_oauth else [])]
