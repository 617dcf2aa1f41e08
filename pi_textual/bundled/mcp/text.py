"""What the model is told about the servers."""

from collections.abc import Collection, Sequence

from pi_textual.bundled.mcp.catalog import Declaration, Summary
from pi_textual.extensions.helpers import one_line, truncate

_LONGEST_INSTRUCTIONS = 4000
_LONGEST_SUMMARY = 250
_MOST_NAMES = 100


def search_description(servers: Sequence[Summary]) -> str:
    """It has only what `mcp.json` says, as a change to it would cost the prompt cache."""
    lines = [f"- {it['name']}: {_summary(it['description'])}".removesuffix(": ") for it in servers]
    return "\n".join(["Find and load tools of these MCP servers. You can call them from your next reply on.", *lines])


def search_snippet(servers: Sequence[Summary]) -> str:
    return f"Load more tools, from {', '.join(each['name'] for each in servers)}"


def introduction(server: Summary) -> str:
    """Empty if there is nothing to say. A server behind the search says more once one of its tools is found."""
    instructions = server["instructions"].strip()
    if not instructions or (server["is_searched"] and server["description"]):
        return ""
    if server["is_searched"]:
        return f"The MCP server {server['name']} says of itself: {_summary(instructions)}"
    return _instructions(server)


def search_result(
    found: Sequence[Declaration], tools: Sequence[Declaration], servers: Sequence[Summary], known: Collection[str]
) -> str:
    """`known` are the servers whose instructions the model has."""
    if found:
        lines = [f"- {tool['name']}: {_summary(tool['description'])}" for tool in found]
        parts = ["\n".join(["These tools are loaded now:", *lines])]
    else:
        names = [tool["name"] for tool in tools]
        rest = f", and {len(names) - _MOST_NAMES} more" if len(names) > _MOST_NAMES else ""
        listing = f" Search for one of these by name: {', '.join(names[:_MOST_NAMES])}{rest}." if names else ""
        parts = [f"No tool matches.{listing}"]
    new = {tool["server"] for tool in found}.difference(known)
    parts += [_instructions(it) for it in servers if it["name"] in new and it["is_searched"] and it["instructions"]]
    parts += [f"The MCP server {it['name']} {it['trouble']}" for it in servers if it["trouble"]]
    return "\n\n".join(parts)


def _instructions(server: Summary) -> str:
    words = server["instructions"].strip()[:_LONGEST_INSTRUCTIONS]
    return f"The MCP server {server['name']} says this on how to use its tools:\n{words}"


def _summary(text: str) -> str:
    return truncate(one_line(text[: 2 * _LONGEST_SUMMARY]), _LONGEST_SUMMARY)
