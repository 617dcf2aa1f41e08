"""When a question goes to the editor, and when it is called off."""

import asyncio
from collections.abc import Awaitable, Callable

from pi_textual.base.files import Json
from pi_textual.modes.acp.thread import Thread


class Questions:
    """They are asked one at a time, and only during a turn: outside one, an editor need not show them."""

    def __init__(self, thread: Thread) -> None:
        self._thread = thread
        self._one_at_a_time = asyncio.Lock()
        self._asking: set[asyncio.Task[Json]] = set()
        self.in_turn = asyncio.Event()
        # Set by the first question.
        self.is_asking = asyncio.Event()
        self.is_starting = True
        self.is_refusing = False

    def refuse(self) -> None:
        """Cancel the dialogs that are open or waiting, and new ones until `is_refusing` is reset."""
        self.in_turn.clear()
        self.is_refusing = True
        for asking in self._asking:
            asking.cancel()

    async def ask(self, send: Callable[[], Awaitable[Json]]) -> Json:
        """The answer that `send` gets from the editor, or an empty one if the question is refused."""
        self.is_asking.set()
        # A cancelled turn decides nothing for the rest of the session, so the start's questions come again.
        while True:
            if not self.is_refusing:
                asking = asyncio.create_task(self._ask_in_turn(send))
                self._asking.add(asking)
                try:
                    await asyncio.wait([asking])
                finally:
                    self._asking.discard(asking)
                    asking.cancel()
                if not asking.cancelled():
                    return asking.result()
            if not self.is_starting:
                return {}
            await self.in_turn.wait()

    async def _ask_in_turn(self, send: Callable[[], Awaitable[Json]]) -> Json:
        async with self._one_at_a_time:
            if not (self.in_turn.is_set() or self.is_starting):
                self._thread.say("pit has a question. Send any message to see it.")
            await self.in_turn.wait()
            return await send()
