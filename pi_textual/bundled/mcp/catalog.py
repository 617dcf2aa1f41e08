"""What the model can have of the servers. It is JSON, as a subagent gets it from its parent."""

from collections.abc import Callable, Sequence
from typing import Literal, Protocol, TypedDict

from pi_textual.extensions import ToolResult
from pi_textual.extensions.helpers import Json

SEARCH, READ_RESOURCE = "tool_search", "read_mcp_resource"
# For which servers that are connecting: those that a request needs, all for a little while, or all to the end.
Waiting = Literal["needed", "all", "fully"]


class Declaration(TypedDict):
    name: str
    # Empty for the tools that serve every server.
    server: str
    title: str
    description: str
    parameters: Json
    is_read_only: bool
    is_direct: bool


class Summary(TypedDict):
    name: str
    description: str
    instructions: str
    is_searched: bool
    # Why its tools may be missing.
    trouble: str


class Catalog(TypedDict):
    servers: list[Summary]
    tools: list[Declaration]


class Source(Protocol):
    """The servers of this pit, or those of its parent."""

    async def catalog(self, waiting: Waiting, names: Sequence[str] = ()) -> Catalog:
        """`names` are tools, or patterns, that the next request needs besides the direct ones."""

    async def call(self, name: str, arguments: Json, update: Callable[[ToolResult], None]) -> ToolResult: ...
