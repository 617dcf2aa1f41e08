"""Work that must not be left half done."""

import asyncio
from collections.abc import Coroutine
from typing import Any


async def to_the_end(work: Coroutine[Any, Any, None]) -> None:
    """A cancel, as by a signal, takes effect only after it: saving and the ending of children are not cut short."""
    task = asyncio.create_task(work)
    try:
        await asyncio.shield(task)
    finally:
        await task
