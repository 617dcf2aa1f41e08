"""The three tools by which the model reaches the servers' resources. They have Pi's names and parameters."""

import asyncio
import json
from collections.abc import Sequence

from pi_textual.bundled.mcp.catalog import READ_RESOURCE
from pi_textual.bundled.mcp.results import ResultReader
from pi_textual.bundled.mcp.server import Server
from pi_textual.extensions import ExtensionAPI, PitError, ToolResult
from pi_textual.extensions.helpers import Json

# For each tool that lists: its request, and the key of the answer.
_LISTS = {
    "list_mcp_resources": ("resources/list", "resources"),
    "list_mcp_resource_templates": ("resources/templates/list", "resourceTemplates"),
}
_MOST_PAGES = 20
_SERVER = {"type": "string", "description": "The name of an MCP server"}
_PAGED = {"type": "object", "properties": {"server": _SERVER, "cursor": {"type": "string"}}}
_PAGING = "With a server, it gives one page, and nextCursor leads to the next."
# Each one's description and parameters.
RESOURCE_TOOLS: dict[str, tuple[str, Json]] = {
    "list_mcp_resources": (
        f"List the resources of MCP servers, such as files, documents and schemas. {_PAGING}",
        _PAGED,
    ),
    "list_mcp_resource_templates": (f"List the URI patterns of further resources of MCP servers. {_PAGING}", _PAGED),
    READ_RESOURCE: (
        "Read a resource of an MCP server by its URI.",
        {"type": "object", "properties": {"server": _SERVER, "uri": {"type": "string"}}, "required": ["server", "uri"]},
    ),
}


async def run_resource_tool(pi: ExtensionAPI, servers: Sequence[Server], name: str, arguments: Json) -> ToolResult:
    """`servers` are those whose resources the model may have."""
    wanted = arguments.get("server")
    chosen = [each for each in servers if not wanted or each.name.replace("-", "_") == wanted.replace("-", "_")]
    if not chosen or (name == READ_RESOURCE and not wanted):
        raise PitError(f"No MCP server named {wanted} has resources. These do: {', '.join(it.name for it in servers)}.")
    reader = ResultReader(pi, chosen[0].name)
    if name == READ_RESOURCE:
        answer = await chosen[0].request("resources/read", {"uri": arguments["uri"]})
        return await asyncio.to_thread(
            reader.result, [{"type": "resource", "resource": it} for it in answer["contents"]]
        )
    method, key = _LISTS[name]
    if wanted:
        page = await chosen[0].request(method, {"cursor": arguments.get("cursor") or None})
        listing = {"server": chosen[0].name, key: _shown(chosen[0], page[key])}
        listing |= {"nextCursor": page["nextCursor"]} if page.get("nextCursor") else {}
    else:
        found = await asyncio.gather(*(_all_of(server, method, key) for server in chosen))
        listing = {key: [item for items, _ in found for item in items]}
        listing |= {"problems": problems} if (problems := [it for _, it in found if it]) else {}
    return await asyncio.to_thread(reader.result, [{"type": "text", "text": json.dumps(listing, ensure_ascii=False)}])


async def _all_of(server: Server, method: str, key: str) -> tuple[list[Json], str]:
    """With a word on what is missing."""
    items: list[Json] = []
    cursor = None
    for _ in range(_MOST_PAGES):
        try:
            page = await server.request(method, {"cursor": cursor})
        except PitError as error:
            return items, str(error)
        items += _shown(server, page[key])
        if not (cursor := page.get("nextCursor")):
            return items, ""
    return items, f"{server.name} has more, from the cursor {cursor}."


def _shown(server: Server, items: Sequence[Json]) -> list[Json]:
    """Without what only a graphical client has a use for."""
    return [
        {"server": server.name, **{key: each for key, each in item.items() if key not in ("icons", "_meta")}}
        for item in items
        if not str(item.get("uri") or item.get("uriTemplate")).startswith("ui://")
        if "profile=mcp-app" not in item.get("mimeType", "")
    ]
