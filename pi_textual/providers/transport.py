"""What the transports have in common: where a request goes, and reading server-sent events."""

import json
from collections.abc import AsyncGenerator, AsyncIterator, Mapping
from contextlib import aclosing
from typing import Any, NamedTuple, Protocol

import httpx
from httpx_sse import EventSource

from pi_textual.base.files import Json, json_bytes
from pi_textual.base.limits import EVENT_BYTES
from pi_textual.base.units import format_bytes
from pi_textual.llm.model import Model
from pi_textual.llm.provider import ProviderError
from pi_textual.llm.reply_size import over_the_limit
from pi_textual.providers.adapter import Call
from pi_textual.providers.bodies import is_stream
from pi_textual.providers.failures import http_failure
from pi_textual.providers.history import Encoded
from pi_textual.providers.pacing import in_batches

CONNECT_SECONDS = 15
_DECODER = json.JSONDecoder(strict=False)


class Endpoint(NamedTuple):
    """A model with its resolved credentials. `key` is None where a cloud or a header brings them."""

    model: Model
    key: str | None
    headers: Mapping[str, str]
    env: Mapping[str, str]
    idle_timeout: float | None
    # Whether `key` is the token of a ChatGPT plan.
    is_plan: bool = False


class Transport(Protocol):
    """Constructing one loads its libraries, which blocks."""

    def events(self, endpoint: Endpoint, call: Call) -> AsyncGenerator[Json, None]:
        """Send the call and yield its events, or raise ProviderError."""

    async def aclose(self) -> None: ...


def payload(body: Json) -> bytes:
    """The body as JSON. A long conversation is copied once, from the items that are encoded already."""
    parts: list[bytes] = []
    for name, value in body.items():
        parts += [b"," if parts else b"{", json_bytes(name), b":"]
        if value and isinstance(value, list):
            for at, item in enumerate(value):
                parts += [b"," if at else b"[", item.json if isinstance(item, Encoded) else json_bytes(item)]
            parts.append(b"]")
        else:
            parts.append(json_bytes(value))
    return b"".join([*parts, b"}"])


def without_version(base_url: str) -> str:
    """The root of a Messages API, which people write both with and without `/v1`."""
    return base_url.rstrip("/").removesuffix("/v1")


async def read_events(response: Any) -> AsyncGenerator[Json, None]:
    """The JSON events of a streaming response, from httpx or from the SDKs' variant of it."""
    if not is_stream(response):
        raise _not_a_stream(response, await response.aread())
    start, since_event = bytearray(), 0

    async def terminated() -> AsyncIterator[bytes]:
        nonlocal since_event
        async for data in in_batches(response.aiter_bytes()):
            if since_event > EVENT_BYTES:
                raise over_the_limit(f"{format_bytes(EVENT_BYTES)} for one event")
            since_event += len(data)
            if len(start) < 4096:
                start.extend(data)
            yield data
        # The last event counts even with no blank line after it.
        yield b"\n\n"

    headers = {"content-type": "text/event-stream; charset=utf-8-sig"}
    async with aclosing(EventSource(httpx.Response(200, headers=headers, content=terminated())).aiter_sse()) as events:
        async for event in events:
            since_event = 0
            if event.data.lstrip().startswith("{"):
                yield _parse(event.data, event.event)
            elif event.event == "error":
                yield {"error": event.data or "unknown error"}
    if start.lstrip().startswith((b"{", b"[")):
        raise _not_a_stream(response, bytes(start))


def _parse(data: str, name: str) -> Json:
    try:
        event: Json = _DECODER.decode(data)
    except (ValueError, RecursionError):
        raise ProviderError("The server sent a broken event, so the reply is incomplete.", "transient") from None
    return {"error": event} if name == "error" else event


def _not_a_stream(response: Any, body: bytes) -> ProviderError:
    text = body.decode(errors="replace")
    if response.status_code != 200 or '"error"' in text:
        return http_failure(response.status_code, text, response.headers)
    return ProviderError("The server did not answer with an event stream. Check the provider's baseUrl and api.")
