"""Sends events to handlers, in load order, and folds together what they return."""

import asyncio
import json
from collections.abc import AsyncIterator, Callable, Iterator
from contextlib import contextmanager
from itertools import zip_longest
from typing import Any

from pi_textual.agent.events import Event
from pi_textual.agent.tool import ToolResult
from pi_textual.base.errors import PitError
from pi_textual.base.files import copy_json
from pi_textual.extensions.events import (
    AgentBeforeSettle,
    BeforeAgentStart,
    BeforeFollowUp,
    Block,
    Cancel,
    ContextEvent,
    DeliveryOrNext,
    Handled,
    Input,
    Prepare,
    RetriesSpent,
    SessionBeforeSwitch,
    ToolCallEvent,
    ToolResultEvent,
    Transform,
)
from pi_textual.extensions.host import FAULTS, Host, describe_fault, invoke
from pi_textual.extensions.registrations import Extension, Handler
from pi_textual.llm.messages import CustomMessage, Message
from pi_textual.sessions.entries import is_sound

GRACE_SECONDS = 5.0


class Hooks:
    def __init__(self, host: Host) -> None:
        self._host, self.report = host, host.report
        self._deadlines = 0
        self._limits: set[asyncio.Timeout] = set()
        self._lent: list[Message] = []

    async def tell_extensions(self, event: Event, is_outdated: Callable[[], bool] = lambda: False) -> None:
        for owner, handler in self._handlers(event):
            if is_outdated():
                return
            if owner.is_builtin:
                await self._host.call(owner, event.type, handler, event)
                continue
            limit = asyncio.timeout(GRACE_SECONDS if self._deadlines else None)
            try:
                async with limit:
                    self._limits.add(limit)
                    await self._host.call(owner, event.type, handler, event)
            except TimeoutError:
                self.report(owner, event.type, PitError("it held up a stop, and was cancelled"))
            finally:
                self._limits.discard(limit)

    @contextmanager
    def with_deadline(self) -> Iterator[None]:
        """While something waits to stop, handlers get little time. The built-in ones set their own limits."""
        self._deadlines += 1
        for limit in self._limits:
            if limit.when() is None:
                limit.reschedule(asyncio.get_running_loop().time() + GRACE_SECONDS)
        try:
            yield
        finally:
            self._deadlines -= 1

    def tell_extensions_nowait(self, event: Event) -> None:
        """For callers that cannot wait: each handler runs as a background task."""
        for owner, handler in self._handlers(event):
            self._host.spawn(owner, invoke(handler, event))

    async def allow_switch(self, event: SessionBeforeSwitch) -> bool:
        return not [each async for each in self._answers(event) if isinstance(each, Cancel)]

    async def input(self, event: Input, lane: DeliveryOrNext) -> DeliveryOrNext | None:
        """The queue for it, or None if an extension dealt with it. `event.text` is left as the handlers want it."""
        async for answer in self._answers(event):
            if isinstance(answer, Handled):
                return None
            if isinstance(answer, Transform):
                event.text, lane = answer.text, answer.deliver or lane
        return lane

    async def before_agent_start(self, event: BeforeAgentStart) -> list[CustomMessage]:
        """The messages to add. `event.system_prompt` is left as the handlers want it."""
        messages = []
        async for answer in self._answers(event):
            if isinstance(answer, Prepare):
                messages += [answer.message] if answer.message else []
                event.system_prompt = event.system_prompt if answer.system_prompt is None else answer.system_prompt
        return messages

    async def context(self, messages: list[Message]) -> list[Message]:
        """Handlers get copies, and may keep them. A copy that is still true is used again."""
        if not self._handlers(ContextEvent([])):
            return messages
        self._lent = _equal_or_copied(messages, self._lent)
        event = ContextEvent(list(self._lent))
        async for answer in self._answers(event):
            if isinstance(answer, list):
                event.messages = answer
        return _equal_or_copied(event.messages, messages)

    async def tool_call(self, event: ToolCallEvent) -> Block | None:
        for owner, handler in self._handlers(event):
            try:
                answer = await invoke(handler, event)
            except FAULTS as error:
                self.report(owner, event.type, error)
                return Block(f"The call was blocked. {describe_fault(owner, event.type, error)}")
            if isinstance(answer, Block):
                return answer
            # The way that Pi's gates say it. Ignoring it would let the call through.
            if isinstance(answer, dict) and answer.get("block"):
                return Block(answer.get("reason") or "")
        return None

    async def tool_result(self, event: ToolResultEvent) -> ToolResult:
        async for answer in self._answers(event):
            if isinstance(answer, ToolResult):
                event.result = answer
        return event.result

    async def objections(self, event: AgentBeforeSettle | BeforeFollowUp) -> list[CustomMessage]:
        answers: list[Any] = [each async for each in self._answers(event)]
        return [each for each in answers if type(each) is dict and each.get("role") == "custom"]  # type: ignore[misc]

    async def retries_spent(self, event: RetriesSpent) -> float | None:
        return min([each async for each in self._answers(event) if isinstance(each, int | float)], default=None)

    def _handlers(self, event: Event) -> list[tuple[Extension, Handler]]:
        return [(owner, handler) for owner in self._host.loaded for handler in owner.handlers.get(event.type, ())]

    async def _answers(self, event: Event) -> AsyncIterator[Any]:
        for owner, handler in self._handlers(event):
            answer = await self._host.call(owner, event.type, handler, event)
            try:
                _check(answer)
            except (TypeError, ValueError) as error:
                self.report(owner, event.type, PitError(f"what it returned was ignored: {error}"))
            else:
                yield answer


def _check(answer: Any) -> None:
    """What a handler returns is stored or sent, where a fault would be far from its cause and end the run."""
    if isinstance(answer, ToolResult):
        answer.check()
    elif isinstance(answer, Transform) and not isinstance(answer.text, str):
        raise TypeError("Transform takes text")
    elif isinstance(answer, Transform) and answer.deliver not in (None, "steer", "follow_up", "next"):
        raise ValueError("deliver is steer, follow_up or next")
    elif isinstance(answer, Prepare):
        if not isinstance(answer.system_prompt, str | None):
            raise TypeError("a system prompt must be text")
        _check([answer.message] if answer.message else [])
        _check(answer.message)
    elif isinstance(answer, list) and not all(map(is_sound, answer)):
        raise TypeError("expected messages, such as custom_message makes")
    elif isinstance(answer, dict) and "role" in answer:
        _check([answer])
        json.dumps(answer, allow_nan=False)


def _equal_or_copied(messages: list[Message], spares: list[Message]) -> list[Message]:
    """For each message, the spare at its position if that is equal, and else a copy."""
    pairs = zip_longest(messages, spares[: len(messages)])
    return [spare if spare == message else copy_json(message) for message, spare in pairs]
