"""Hands each event to the extensions, and then to the front end."""

from collections.abc import Callable

from pi_textual.agent.events import Event
from pi_textual.extensions.hooks import Hooks


class Broadcast:
    def __init__(self, hooks: Hooks, trace: Callable[[str], None]) -> None:
        self._hooks, self._trace = hooks, trace
        self._listeners: list[Callable[[Event], object]] = []

    def subscribe(self, listener: Callable[[Event], object]) -> Callable[[], None]:
        """Gives the function that ends the subscription."""
        self._listeners.append(listener)
        return lambda: self._listeners.remove(listener)

    async def tell_all(self, event: Event) -> None:
        try:
            await self._hooks.tell_extensions(event)
        finally:
            self.tell_front_end(event)

    def tell_all_nowait(self, event: Event) -> None:
        """The extensions get it a moment later."""
        self._hooks.tell_extensions_nowait(event)
        self.tell_front_end(event)

    def tell_front_end(self, event: Event) -> None:
        if event.type != "message_update":
            self._trace(event.type)
        for listener in list(self._listeners):
            listener(event)
