"""Subagents use their parent's servers. They ask through a dialog, which the parent answers itself."""

import json
from collections.abc import Callable, Sequence
from typing import Any

from pi_textual.bundled.mcp.catalog import Catalog, Declaration, Source, Waiting
from pi_textual.bundled.mcp.tool_selection import ToolSelection
from pi_textual.extensions import ExtensionAPI, PitError, ToolResult, channels
from pi_textual.extensions.helpers import Json, explain


def use_parents_servers(pi: ExtensionAPI) -> None:
    ToolSelection(pi, _Parent(pi))


class _Parent:
    def __init__(self, pi: ExtensionAPI) -> None:
        self._ui = pi.ctx.ui

    async def catalog(self, waiting: Waiting, names: Sequence[str] = ()) -> Catalog:
        catalog: Catalog = await self._ask({"waiting": waiting, "names": list(names)}) or Catalog(servers=[], tools=[])
        return catalog

    async def call(self, name: str, arguments: Json, update: Callable[[ToolResult], None]) -> ToolResult:
        if not (answer := await self._ask({"name": name, "arguments": arguments})):
            raise PitError("The MCP servers have gone.")
        return ToolResult(answer["content"], answer.get("details"), answer["is_error"])

    async def _ask(self, request: Json) -> Any:
        return json.loads(await self._ui.input(channels.MCP_REQUEST.name, json.dumps(request)) or "null")


async def answer_child(pi: ExtensionAPI, source: Source, selection: ToolSelection, request: Json) -> Json:
    """A child may do no more than its parent may at this moment."""
    if "name" not in request:
        catalog = await source.catalog(request["waiting"], request.get("names", ()))
        guarded = [tool["name"] for tool in catalog["tools"]]
        return {"servers": catalog["servers"], "tools": await _usable_now(pi, selection), "guarded": guarded}
    tools = await _usable_now(pi, selection)
    try:
        if not any(tool["name"] == request["name"] for tool in tools):
            raise PitError(f"The tool {request['name']} cannot be used now.")
        result = await source.call(request["name"], request["arguments"], lambda partial: None)
    except Exception as error:
        result = ToolResult(pi.mask(explain(error)), is_error=True)
    return {**result.to_wire(), "is_error": result.is_error}


async def _usable_now(pi: ExtensionAPI, selection: ToolSelection) -> list[Declaration]:
    is_planning = any(await pi.events.ask(channels.PLAN_ACTIVE))
    return [tool for tool in selection.within_reach if tool["is_read_only"] or not is_planning]
