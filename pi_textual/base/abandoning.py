"""Long work in a thread that ends once nobody waits for it, so that it slows neither the event loop nor the exit."""

import asyncio
import threading
from collections.abc import Callable
from contextvars import ContextVar
from typing import TypeVar

T = TypeVar("T")
_abandoned: ContextVar[threading.Event | None] = ContextVar("abandoned", default=None)


async def run_until_abandoned(work: Callable[[], T]) -> T:
    """As `asyncio.to_thread`. After a cancel, `work` ends at its next `stop_if_abandoned`."""
    abandoned = threading.Event()

    def run() -> T:
        _abandoned.set(abandoned)
        return work()

    try:
        return await asyncio.to_thread(run)
    finally:
        abandoned.set()


def stop_if_abandoned() -> None:
    if (abandoned := _abandoned.get()) and abandoned.is_set():
        raise asyncio.CancelledError
