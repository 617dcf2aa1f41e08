"""What the adapters have in common.

An adapter is a module with `encode(request, history) -> Call` and a `Decoder` that turns each event into chunks.
"""

import math
from collections.abc import Callable, Iterator, Mapping
from typing import Any, NamedTuple, Protocol

from pi_textual.base.files import Json
from pi_textual.llm.messages import ImageBlock
from pi_textual.llm.model import Model
from pi_textual.llm.provider import Chunk, Request, TokenCounts, ToolSpec
from pi_textual.providers.builtin import MISTRAL
from pi_textual.providers.history import History
from pi_textual.providers.tool_schemas import acceptable

NO_OUTPUT = "(no output)"
_BUDGETS = {"minimal": 1024, "low": 2048, "medium": 8192, "high": 16_384, "xhigh": 24_576, "max": 32_000}
# Tokens that a thinking budget must leave for the answer.
_ANSWER_ROOM = 1024


class Call(NamedTuple):
    """One HTTP request, less its address and credentials."""

    path: str
    body: Json
    headers: Mapping[str, str] = {}


class EventDecoder(Protocol):
    def feed(self, event: Json) -> Iterator[Chunk]: ...


class Adapter(Protocol):
    def encode(self, request: Request, history: History) -> Call: ...

    @property
    def Decoder(self) -> Callable[[], EventDecoder]: ...


def thinks(request: Request) -> bool:
    return request.model.reasoning and request.thinking_level != "off"


def effort(request: Request) -> str | None:
    """The provider's word for the thinking level. "Off" has one only if the model maps it."""
    return effort_for(request.model, request.thinking_level)


def effort_for(model: Model, level: str) -> str | None:
    return model.thinking_level_map.get(level, None if level == "off" else level)


def thinking_budget(request: Request, limit: int) -> int:
    return max(0, min(_wanted_budget(request), limit - _ANSWER_ROOM))


def _wanted_budget(request: Request) -> int:
    return request.thinking_budgets.get(request.thinking_level, _BUDGETS.get(request.thinking_level, 0))


def output_limit(request: Request, history: History) -> int:
    """Thinking counts as output, and many servers refuse a limit that does not fit beside the prompt."""
    model = request.model
    wanted = request.max_tokens + _wanted_budget(request) if request.max_tokens else model.max_tokens
    characters = len(request.system) + history.declarations(request.tools).characters + history.characters
    room = model.context_window - characters // 3
    # The estimate is rough, so a large room is not used up, and the room for an ordinary answer is never taken away.
    room = min(room, max(32_768, room // 2))
    return min(wanted, model.max_tokens, max(room, min(16_384, model.context_window // 4)))


def declaration(tool: ToolSpec, schema_key: str = "parameters") -> Json:
    return {"name": tool.name, "description": tool.description, schema_key: acceptable(tool.parameters)}


def with_cache_mark(blocks: list[Any], request: Request) -> list[Any]:
    mark = {"type": "ephemeral", "ttl": "1h"} if request.has_long_cache else {"type": "ephemeral"}
    return [*blocks[:-1], {**blocks[-1], "cache_control": mark}] if blocks else blocks


def data_url(image: ImageBlock) -> str:
    return f"data:{image['mimeType']};base64,{image['data']}"


def affinity_headers(request: Request) -> dict[str, str]:
    """Headers that keep a session on the replica that holds its cache."""
    compat, key = request.model.compat, request.cache_key
    is_openrouter = request.model.provider == "openrouter" or "openrouter.ai" in request.model.base_url
    is_mistral = request.model.api == MISTRAL
    if not key or not key.isascii() or not compat.get("sendSessionAffinityHeaders", is_openrouter or is_mistral):
        return {}
    if is_mistral:
        return {"x-affinity": key}
    if is_openrouter or compat.get("sessionAffinityFormat") == "openrouter":
        return {"x-session-id": key}
    return {"x-session-affinity": key, "x-client-request-id": key}


def counts_within(prompt: int | None, output: int | None, read: int | None, written: int | None = 0) -> TokenCounts:
    """Token counts from an API whose prompt total includes the cached tokens."""
    read, written = read or 0, written or 0
    return TokenCounts(max(0, (prompt or 0) - read - written), output or 0, read, written)


def billed(usage: Json) -> float | None:
    """What OpenRouter charged, which depends on the host that it chose. With the user's own key, that bills too."""
    if "is_byok" not in usage:
        return None
    parts: list[Any] = [usage.get("cost")]
    if usage["is_byok"]:
        parts.append((usage.get("cost_details") or {}).get("upstream_inference_cost"))
    return sum(parts) if all(isinstance(part, int | float) and 0 <= part < math.inf for part in parts) else None
