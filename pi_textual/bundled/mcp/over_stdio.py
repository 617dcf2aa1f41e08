"""The transport to a server's process. The library's own could neither name a crash nor outlive a SIGKILL of pit."""

import asyncio
import json
from collections.abc import AsyncIterator, Callable
from contextlib import asynccontextmanager, suppress
from typing import Any

import anyio
from mcp.shared.message import SessionMessage
from mcp.types import PARSE_ERROR, ErrorData, JSONRPCError, jsonrpc_message_adapter

from pi_textual.bundled.mcp.failures import Disconnected
from pi_textual.extensions import PitError
from pi_textual.extensions.helpers import Service

_SECONDS_TO_EXIT = 1
_LAST_LINES, _LAST_CHARACTERS = 5, 1000


@asynccontextmanager
async def over_stdio(
    service: Service, on_end: Callable[[PitError], None], on_noise: Callable[[], None]
) -> AsyncIterator[tuple[Any, Any]]:
    deliver, incoming = anyio.create_memory_object_stream[SessionMessage](0)
    outgoing, collect = anyio.create_memory_object_stream[SessionMessage](0)

    async def read() -> None:
        while line := await service.read_line():
            if message := _message_in(line):
                await deliver.send(message)
            elif line.strip():
                on_noise()

    async def read_to_end() -> None:
        with deliver, suppress(anyio.BrokenResourceError):
            try:
                on_end(Disconnected(await _ending_of(service, asyncio.create_task(read()))))
            except PitError as error:
                on_end(Disconnected(str(error)))

    async def write() -> None:
        async for each in collect:
            service.send(each.message.model_dump_json(by_alias=True, exclude_unset=True).encode() + b"\n")

    tasks = [asyncio.create_task(read_to_end()), asyncio.create_task(write())]
    try:
        with incoming, outgoing, collect:
            yield incoming, outgoing
    finally:
        for task in tasks:
            task.cancel()


async def _ending_of(service: Service, reading: asyncio.Task[None]) -> str:
    """Either may come alone: a child can hold the output open, and a server can close it and stay."""
    exiting = asyncio.create_task(service.wait())
    try:
        await asyncio.wait([reading, exiting], return_when=asyncio.FIRST_COMPLETED)
        await asyncio.wait([reading, exiting], timeout=_SECONDS_TO_EXIT)
        if reading.done():
            reading.result()
        how = exiting.result() if exiting.done() else "closed its output"
    finally:
        reading.cancel()
        exiting.cancel()
    lines = service.stderr.splitlines()[-_LAST_LINES:]
    while len("".join(lines)) > _LAST_CHARACTERS:  # whole lines, as half a key could not be masked
        del lines[0]
    return "\n".join([f"It {how}.", *lines])


def _message_in(line: bytes) -> SessionMessage | None:
    """A malformed answer becomes an error for its request, which would otherwise wait out its time."""
    with suppress(ValueError):
        return SessionMessage(jsonrpc_message_adapter.validate_json(line, by_name=False))
    try:
        # Half a surrogate pair, as a server in JavaScript leaves when it cuts a text, becomes a question mark.
        record = json.loads(line.decode("utf-8-sig", errors="replace"))
        data = json.dumps(record, ensure_ascii=False).encode(errors="replace")
    except (ValueError, RecursionError):
        return None
    with suppress(ValueError):
        return SessionMessage(jsonrpc_message_adapter.validate_json(data, by_name=False))
    match record:
        case {"jsonrpc": _, "id": int(request) | str(request)} if "method" not in record:
            error = ErrorData(code=PARSE_ERROR, message="its answer is not valid JSON-RPC")
            with suppress(ValueError):
                return SessionMessage(JSONRPCError(jsonrpc="2.0", id=request, error=error))
    return None
