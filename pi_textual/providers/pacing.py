"""Reads a slow stream in batches. Waking for each token costs more than handling it."""

import asyncio
from collections.abc import AsyncIterable, AsyncIterator

# About twice a frame, once a reply has lasted so long that the wait is a small part of it.
_BATCH_SECONDS, _UNBATCHED_SECONDS = 0.03, 0.25
# What comes sooner than this was there already, so the reader is behind and must not wait.
_NO_WAIT_SECONDS = 0.0005


async def in_batches(pieces: AsyncIterable[bytes]) -> AsyncIterator[bytes]:
    clock = asyncio.get_running_loop().time
    began = asked = clock()
    async for piece in pieces:
        has_caught_up = clock() - asked > _NO_WAIT_SECONDS
        yield piece
        if has_caught_up and asked - began > _UNBATCHED_SECONDS:
            await asyncio.sleep(_BATCH_SECONDS)
        asked = clock()
