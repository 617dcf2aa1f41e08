"""Which of the servers' tools the model is offered: the direct ones, and those that it has found with `tool_search`."""

import asyncio
from collections.abc import Sequence
from functools import partial

from pi_textual.bundled.mcp import text
from pi_textual.bundled.mcp.catalog import READ_RESOURCE, SEARCH, Catalog, Declaration, Source
from pi_textual.bundled.mcp.names import is_allowed
from pi_textual.bundled.mcp.search import search
from pi_textual.extensions import (
    Context,
    Entry,
    Event,
    ExtensionAPI,
    Invocation,
    Prepare,
    Tool,
    ToolResult,
    custom_message,
)
from pi_textual.extensions.helpers import Json, Schema

_INTRODUCTION = "mcp-servers"
_USUAL_LIMIT, _HIGHEST_LIMIT = 8, 25
# OpenAI takes no more than 128 tools. The ones that were found longest ago make room.
_MOST_FOUND = 64
_PARAMETERS = Schema(
    type="object",
    properties={
        "query": {"type": "string", "description": "A few words on what you need to do, or exact names of tools"},
        "limit": {"type": "integer", "minimum": 1, "description": f"How many to load; {_USUAL_LIMIT} if left out"},
    },
    required=["query"],
)


class ToolSelection:
    """What was found is read from the branch, so it holds after a restart, `/tree` and a compaction."""

    def __init__(self, pi: ExtensionAPI, source: Source) -> None:
        self._pi, self._source = pi, source
        self._tools: dict[str, Declaration] = {}
        self._found: list[str] = []
        pi.on("before_agent_start", self._prepare)

    @property
    def within_reach(self) -> list[Declaration]:
        active = set(self._pi.active_tools)
        return [tool for name, tool in self._tools.items() if name in active or SEARCH in active]

    @property
    def _servers_found(self) -> set[str]:
        return {self._tools[name]["server"] for name in self._found if name in self._tools}

    def update(self, catalog: Catalog) -> None:
        pi, choices = self._pi, self._pi.tool_choices
        before = self._tools
        self._tools = {tool["name"]: tool for tool in catalog["tools"] if is_allowed(tool["name"], choices)}
        # They keep their order, whichever server was quicker, so that the prompt cache holds on a resume.
        if list(before.items()) != list(self._tools.items()):
            for name in before:
                pi.unregister_tool(name)
            for tool in self._tools.values():
                pi.register_tool(self._tool(tool))
        pi.unregister_tool(SEARCH)
        if searched := [server for server in catalog["servers"] if server["is_searched"]]:
            description, snippet = text.search_description(searched), text.search_snippet(searched)
            pi.register_tool(Tool(SEARCH, description, _PARAMETERS, self._search, snippet, writes=False, kind="search"))
        self._load([])

    async def _prepare(self, event: Event, ctx: Context) -> Prepare | None:
        self._found = _found_on(ctx.session.branch())
        catalog = await self._source.catalog("needed", [*self._found, *self._pi.tool_choices])
        self.update(catalog)
        known = _introduced_on(ctx.session.branch()) | self._servers_found
        offered = {tool["server"] for tool in self.within_reach}
        servers = [it for it in catalog["servers"] if it["name"] in offered - known and text.introduction(it)]
        if not servers:
            return None
        details = {"servers": [each["name"] for each in servers]}
        return Prepare(custom_message(_INTRODUCTION, "\n\n".join(map(text.introduction, servers)), details=details))

    async def _search(self, arguments: Json, call: Invocation) -> ToolResult:
        for waiting in ("all", "fully"):
            catalog = await self._source.catalog(waiting)
            self.update(catalog)
            tools = self.within_reach
            about = {each["name"]: each["description"] for each in catalog["servers"]}
            if found := await asyncio.to_thread(search, arguments["query"], tools, about):
                break
        found = found[: min(arguments.get("limit", _USUAL_LIMIT), _HIGHEST_LIMIT)]
        known = self._servers_found
        names = [tool["name"] for tool in found]
        self._load(names)
        return ToolResult(text.search_result(found, tools, catalog["servers"], known), {"loaded": names})

    def _load(self, names: Sequence[str]) -> None:
        self._found = _newest([*self._found, *names])
        can_search = SEARCH in self._pi.active_tools
        self._pi.offer_tools([it for it in self._found if can_search and it in self._tools])

    def _tool(self, declared: Declaration) -> Tool:
        is_read_only = declared["is_read_only"]
        return Tool(
            declared["name"],
            declared["description"],
            declared["parameters"],
            partial(self._call, declared["name"]),
            optional=not declared["is_direct"],
            writes=not is_read_only,
            kind="search" if is_read_only else "other",
            title=declared["title"],
        )

    async def _call(self, name: str, arguments: Json, call: Invocation) -> ToolResult:
        result = await self._source.call(name, arguments, call.update)
        if result.details and result.details.pop("hasLinks", False):
            result.details["loaded"] = [READ_RESOURCE]
            self._load([READ_RESOURCE])
        return result


def _newest(names: Sequence[str]) -> list[str]:
    return list(dict.fromkeys(reversed(names)))[:_MOST_FOUND][::-1]


def _found_on(branch: Sequence[Entry]) -> list[str]:
    names: list[str] = []
    for entry in branch:
        match entry.get("message"):
            case {"role": "toolResult", "details": {"loaded": list(loaded)}}:
                names += map(str, loaded)
    return _newest(names)


def _introduced_on(branch: Sequence[Entry]) -> set[str]:
    """Since the last compaction."""
    names: set[str] = set()
    for entry in reversed(branch):
        match entry:
            case {"type": "compaction"}:
                break
            case {"customType": kind, "details": {"servers": list(servers)}} if kind == _INTRODUCTION:
                names.update(map(str, servers))
    return names
