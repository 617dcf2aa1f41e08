"""Reading the body of a response in bounded pieces, whatever the server sends."""

import asyncio
import zlib
from collections.abc import AsyncGenerator, AsyncIterator, Callable
from contextlib import aclosing
from functools import partial
from typing import Any

from pi_textual.base.limits import ERROR_BODY_BYTES
from pi_textual.llm.provider import ProviderError

_PIECE = 1 << 16
_GZIP = zlib.MAX_WBITS | 16


def limit_bodies(client: Any) -> None:
    """For a client of httpx, or of the SDKs' variant. Left alone, they read an error or a redirect to its end, and
    httpx unpacks all that has come at once.
    """

    async def take_over(response: Any) -> None:
        response.aiter_bytes = partial(_body, response, response.aiter_bytes)

    client.headers["accept-encoding"] = "gzip"
    client.event_hooks["response"].append(take_over)


def is_stream(response: Any) -> bool:
    content_type: str = response.headers.get("content-type", "").partition(";")[0]
    return content_type != "text/html" if response.status_code == 200 else False


async def _body(
    response: Any, decoded: Callable[[], Any], chunk_size: int | None = None
) -> AsyncGenerator[bytes, None]:
    """Of what is no stream, only the start. An encoding that pit did not ask for is left to httpx."""
    is_gzip = response.headers.get("content-encoding", "").strip().lower() == "gzip"
    size, has_limit = 0, not is_stream(response)
    source = response.aiter_raw() if is_gzip else decoded()
    async with aclosing(source), aclosing(_unpacked(source) if is_gzip else source) as pieces:
        async for piece in pieces:
            yield piece
            size += len(piece)
            if has_limit and size >= ERROR_BODY_BYTES:
                break
    await response.aclose()


async def _unpacked(packed: AsyncIterator[bytes]) -> AsyncGenerator[bytes, None]:
    unpacker = zlib.decompressobj(_GZIP)
    try:
        async for data in packed:
            while (piece := unpacker.decompress(data, _PIECE)) or unpacker.eof:
                yield piece
                data = unpacker.unconsumed_tail
                if unpacker.eof:  # some servers pack each event by itself
                    data, unpacker = unpacker.unused_data, zlib.decompressobj(_GZIP)
                # What has come may be a thousand times as much unpacked, and Esc must not wait for all of it.
                await asyncio.sleep(0)
    except zlib.error as error:
        raise ProviderError(f"The server's answer cannot be unpacked ({error}).", "transient") from None
