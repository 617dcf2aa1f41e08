"""The event bus, over which extensions talk without importing each other."""

import inspect
from collections.abc import Awaitable, Callable
from dataclasses import dataclass
from typing import Any, Generic, TypeVar, overload

from pi_textual.extensions.host import FAULTS, Host
from pi_textual.extensions.registrations import Extension, Handler

P = TypeVar("P")
A = TypeVar("A")


@dataclass(frozen=True)
class Channel(Generic[P, A]):
    """A channel's name, with the types of its payload and of an answer. The name alone works too."""

    name: str

    def __str__(self) -> str:
        return self.name


class Bus:
    """`pi.events`. A listener takes the payload, and may be sync or async."""

    def __init__(self, host: Host, owner: Extension) -> None:
        self._host = host
        self._owner = owner

    @overload
    def on(self, channel: Channel[P, A], listener: Callable[[P], Awaitable[A | None] | A | None]) -> None: ...
    @overload
    def on(self, channel: str, listener: Handler) -> None: ...
    def on(self, channel: object, listener: Handler) -> None:
        self._owner.listeners[str(channel)].append(listener)

    def emit(self, channel: Channel[P, Any] | str, payload: P | None = None) -> None:
        """Tell every listener. Sync ones have run when this returns."""
        for owner, listener in _listeners(self._host, channel):
            try:
                if inspect.iscoroutine(rest := listener(payload)):
                    self._host.spawn(owner, rest)
            except FAULTS as error:
                self._host.report(owner, str(channel), error)

    @overload
    async def ask(self, channel: Channel[P, A], payload: P | None = None) -> list[A]: ...
    @overload
    async def ask(self, channel: str, payload: Any = None) -> list[Any]: ...
    async def ask(self, channel: Channel[Any, Any] | str, payload: Any = None) -> list[Any]:
        """Wait for every listener in turn, and give the answers that are not None."""
        return await ask_listeners(self._host, channel, payload)


async def ask_listeners(host: Host, channel: Channel[P, A] | str, payload: P | None = None) -> list[A]:
    answers = [await host.call(owner, str(channel), it, payload) for owner, it in _listeners(host, channel)]
    return [answer for answer in answers if answer is not None]


def _listeners(host: Host, channel: object) -> list[tuple[Extension, Handler]]:
    return [(owner, each) for owner in host.loaded for each in owner.listeners.get(str(channel), ())]
