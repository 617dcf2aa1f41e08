"""All the servers of one pit, and the tools that they add up to."""

import asyncio
import fnmatch
from collections.abc import Callable, Sequence

from pi_textual.bundled.mcp.catalog import Catalog, Declaration, Summary, Waiting
from pi_textual.bundled.mcp.config import Config
from pi_textual.bundled.mcp.names import PREFIX, is_withheld_whole, names_server, tool_names
from pi_textual.bundled.mcp.offer import ServerTool
from pi_textual.bundled.mcp.resources import RESOURCE_TOOLS, run_resource_tool
from pi_textual.bundled.mcp.results import ResultReader
from pi_textual.bundled.mcp.server import Server
from pi_textual.extensions import ExtensionAPI, PitError, ToolResult
from pi_textual.extensions.helpers import Json, one_line, truncate

_PATIENCE_WITH_A_RETRY = 3


class Servers:
    def __init__(self, pi: ExtensionAPI, configs: Sequence[Config], warn: Callable[[str], None]) -> None:
        self._pi = pi
        self.watchers: list[Callable[[], None]] = []
        self.all = [Server(pi, config, self._changed, warn) for config in configs]
        self._routes: dict[str, tuple[Server, ServerTool]] = {}
        for config in configs:  # a disabled one's too, as the model may read the file
            pi.mask_keys_in(config.entry)

    def named(self, name: str) -> Server:
        for server in self.all:
            if server.name == name:
                return server
        known = f"There are: {', '.join(it.name for it in self.all)}." if self.all else "None is configured."
        raise PitError(f"There is no MCP server named {name}. {known}")

    async def close(self) -> None:
        await asyncio.gather(*(server.close() for server in self.all))

    @property
    def current(self) -> Catalog:
        tools = [_declaration(name, server, tool) for name, (server, tool) in self._routes.items()]
        if providers := self._with_resources:
            is_direct = any(server.config.exposure == "direct" for server in providers)
            tools += [
                Declaration(
                    name=name, server="", title="", description=description, parameters=parameters,
                    is_read_only=True, is_direct=is_direct,
                )
                for name, (description, parameters) in RESOURCE_TOOLS.items()
            ]  # fmt: skip
        return Catalog(servers=[_summary(server) for server in self._in_reach], tools=tools)

    @property
    def unmatched_choices(self) -> list[str]:
        """A mistyped one may have been meant to withhold a tool. That shows once every server has connected."""
        if any(server.state != "connected" for server in self.all):
            return []
        names = tool_names([(server.name, tool.name) for server in self.all for tool in server.offer.tools])
        patterns = [entry.lstrip("+-") for entry in self._pi.tool_choices]
        return [each for each in patterns if each.startswith(PREFIX) and not fnmatch.filter(names, each)]

    async def catalog(self, waiting: Waiting, names: Sequence[str] = ()) -> Catalog:
        needs_resources = any(name.removeprefix("+") in RESOURCE_TOOLS for name in names)
        for server in self._in_reach:
            # The network may be back, or the user may have signed in from a shell.
            if waiting != "fully" and server.config.is_remote:
                server.start(_PATIENCE_WITH_A_RETRY)
        for server in self._in_reach:
            is_needed = "direct" in server.config.exposures or names_server(names, server.name) or needs_resources
            if is_needed or waiting != "needed":
                await server.wait(fully=waiting == "fully")
        return self.current

    async def revive(self, names: Sequence[str]) -> None:
        """A server that failed to start offers no tools, but the model may know them from before a restart."""
        for server in self._in_reach:
            if server.state == "failed" and names_server(names, server.name):
                server.start()
                await server.wait()

    async def call(self, name: str, arguments: Json, update: Callable[[ToolResult], None]) -> ToolResult:
        if not name.startswith(PREFIX):
            await asyncio.gather(*(server.wait() for server in self._in_reach))
            return await run_resource_tool(self._pi, self._with_resources, name, arguments)
        if name not in self._routes:
            raise PitError(f"The tool {name} is no longer there.")
        server, tool = self._routes[name]
        params = {"name": tool.name, "arguments": {tool.renamed.get(key, key): it for key, it in arguments.items()}}

        def progress(line: str) -> None:
            update(ToolResult(truncate(one_line(self._pi.mask(line)), 200)))

        answer = await server.request("tools/call", params, progress)
        return await asyncio.to_thread(ResultReader(self._pi, server.name).tool_result, answer)

    @property
    def _in_reach(self) -> list[Server]:
        choices = self._pi.tool_choices
        shown = [each for each in self.all if each.config.is_enabled and each.config.exposures != {"hidden"}]
        return [each for each in shown if not is_withheld_whole(each.name, choices)]

    @property
    def _with_resources(self) -> list[Server]:
        return [each for each in self._in_reach if each.offer.has_resources and each.config.exposure != "hidden"]

    def _changed(self) -> None:
        tools = [(server, tool) for server in self._in_reach for tool in server.offer.tools]
        names = tool_names([(server.name, tool.name) for server, tool in tools])
        self._routes = {}
        for name, (server, tool) in zip(names, tools, strict=True):
            if server.config.exposure_of(tool.name) != "hidden":
                self._routes[name] = (server, tool)
        for watcher in self.watchers:
            watcher()


def _declaration(name: str, server: Server, tool: ServerTool) -> Declaration:
    return Declaration(
        name=name,
        server=server.name,
        title=f"{server.name}:{tool.name}",
        description=tool.description or f"The tool {tool.name} of the MCP server {server.name}.",
        parameters=tool.parameters,
        is_read_only=tool.is_read_only,
        is_direct=server.config.exposure_of(tool.name) == "direct",
    )


def _summary(server: Server) -> Summary:
    return Summary(
        name=server.name,
        description=server.config.entry.get("description", ""),
        instructions=server.offer.instructions,
        is_searched="deferred" in server.config.exposures,
        trouble="" if server.state == "connected" or server.offer.tools else server.state_in_words,
    )
