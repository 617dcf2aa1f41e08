"""One run: from a prompt, through its retries and compactions, until the model has no more to do."""

from __future__ import annotations

import asyncio
import json
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import TYPE_CHECKING

from pi_textual.agent.events import (
    AgentEnd,
    AgentStart,
    AutoRetryEnd,
    AutoRetryStart,
    Event,
    MessageEnd,
    MessageStart,
    TurnEnd,
)
from pi_textual.agent.loop import run_loop
from pi_textual.agent.tool import Tool, ToolResult
from pi_textual.base.errors import PitError
from pi_textual.base.files import Json
from pi_textual.base.masking import Secrets
from pi_textual.extensions.events import BeforeAgentStart, RetriesSpent, ToolCallEvent, ToolResultEvent
from pi_textual.llm.messages import Message, ToolCallBlock, text_of
from pi_textual.llm.provider import Provider, ProviderError, Request
from pi_textual.runtime.meter import estimate_text
from pi_textual.runtime.requests import build_request
from pi_textual.runtime.system_prompt import build_system_prompt

if TYPE_CHECKING:
    from pi_textual.runtime.runtime import Runtime


class Run:
    """It is the host of the agent loop. Its opening messages are stored as it is made, so no abort can lose them."""

    def __init__(self, runtime: Runtime, opening: Sequence[Message]) -> None:
        self._runtime = runtime
        self.publish = runtime.events.publish
        # Asked for by `ctx.stop`, and in force once it has kept a request from being made.
        self.stop_wish: str | None = None
        self.stop_reason: str | None = None
        # pit's own prompt at the start, and what the hooks made of it, if they changed it.
        self._rewritten: tuple[str, str] | None = None
        self._made: list[Message] = []
        self._failures = 0
        self._has_overflowed = False
        runtime.models.record()
        self._unannounced = self._store(opening)

    async def execute(self) -> None:
        try:
            await self._prepare()
            while self._unannounced:
                self._has_overflowed = False
                if await self._loop_with_recovery():
                    self._hold_follow_ups()
                elif not await self._has_more() and not self.stop_reason:
                    await self._runtime.compactor.compact_if_full()
                # What was queued during a failed request, a hook or that compaction is still part of this run.
                self._unannounced = self._unannounced or list(self.next_messages(model_is_done=True) or ())
        except asyncio.CancelledError:
            self._end_retrying("Retry cancelled")
            raise

    def announce_leftovers(self) -> None:
        """Show the messages of a run that was aborted before its loop got to them."""
        for message in self._unannounced:
            self.publish(MessageStart(message))
            self.publish(MessageEnd(message))

    async def _prepare(self) -> None:
        prompt = "\n\n".join(text_of(each["content"]) for each in self._unannounced if each["role"] == "user")
        system = build_system_prompt(self._runtime.workspace, self.tools)
        event = BeforeAgentStart(prompt, system)
        self._unannounced += self._store(await self._runtime.hooks.before_agent_start(event))
        self._rewritten = (system, event.system_prompt) if event.system_prompt != system else None

    async def _has_more(self) -> bool:
        if not self.stop_reason and (more := await self._runtime.hooks.before_settle()):
            if self._stops():
                self._runtime.queue.asides += more
            else:
                self._unannounced = self._store(more)
        return bool(self._unannounced)

    async def _loop_with_recovery(self) -> ProviderError | None:
        while True:
            error, delay, overflowed = None, None, False
            await self.emit(AgentStart())
            try:
                opening, self._unannounced = self._unannounced, []
                if error := await run_loop(self, opening):
                    delay, overflowed = await self._retry_delay(error), self._may_recover_from_overflow(error)
            finally:
                made, self._made = self._made, []
                await self.emit(AgentEnd(made, will_retry=delay is not None or overflowed))
            if error is None or (overflowed and not await self._runtime.compactor.compact_after_overflow()):
                return error
            if not overflowed and (delay is None or not await self._wait(error, delay)):
                self._end_retrying(str(error))
                return error
            self._unannounced = self._store(self._runtime.queue.take("steer"))

    async def _retry_delay(self, error: ProviderError) -> float | None:
        retry, attempt = self._runtime.retry, self._failures + 1
        delay = retry.delay(error, attempt)
        if delay is None and error.kind == "transient" and self._runtime.workspace.settings.get("retry.enabled"):
            delay = await self._runtime.hooks.retries_spent(RetriesSpent(attempt, str(error), error.retry_after))
            delay = delay if delay is None else max(delay, error.retry_after or 0)
        return None if delay is None or self._stops() else delay

    def _may_recover_from_overflow(self, error: ProviderError) -> bool:
        may = error.kind == "overflow" and not self._has_overflowed and self._runtime.compactor.is_enabled
        self._has_overflowed = self._has_overflowed or may
        return may

    async def _wait(self, error: ProviderError, delay: float) -> bool:
        self._failures += 1
        retry = self._runtime.retry
        await self.emit(AutoRetryStart(self._failures, retry.max_attempts, round(delay * 1000), str(error)))
        return not self._stops() and await retry.wait(delay) and not self._stops()

    def _end_retrying(self, final_error: str | None) -> None:
        if self._failures:
            self.publish(AutoRetryEnd(final_error is None, self._failures, final_error))
        self._failures = 0

    def _hold_follow_ups(self) -> None:
        """A person meant them for finished work. A program that queues them expects them to run, as in Pi."""
        if self._runtime.display.mode == "tui" and not self._runtime.queue.texts.steering:
            self._runtime.queue.hold()

    def _stops(self) -> bool:
        self.stop_reason = self.stop_wish
        return self.stop_reason is not None

    def _store(self, messages: Sequence[Message]) -> list[Message]:
        for message in messages:
            self.record(message)
        return list(messages)

    # What the loop asks of its host

    @property
    def cwd(self) -> Path:
        return self._runtime.workspace.places.cwd

    @property
    def tools(self) -> Mapping[str, Tool]:
        return self._runtime.tools.active

    @property
    def secrets(self) -> Secrets:
        return self._runtime.secrets

    def record(self, message: Message) -> None:
        self._runtime.session.append_message(message)
        self._made.append(message)

    async def emit(self, event: Event) -> None:
        await self._runtime.events.emit(event)
        if isinstance(event, MessageEnd) and event.message.get("stopReason") in ("stop", "toolUse", "length"):
            self._has_overflowed = False
            self._end_retrying(None)
        elif isinstance(event, TurnEnd) and event.message["stopReason"] == "length" and not event.tool_results:
            self._hold_follow_ups()

    def next_messages(self, *, model_is_done: bool) -> Sequence[Message] | None:
        queue = self._runtime.queue
        if (model_is_done and not queue.has_due) or self._stops():
            return None
        return self._store(queue.take("steer") or (queue.take("follow_up") if model_is_done else []))

    async def next_request(self) -> tuple[Provider, Request]:
        runtime, tools = self._runtime, self.tools
        system = build_system_prompt(runtime.workspace, tools)
        if self._rewritten:  # pit's own part follows the tools, which can change during a run
            system = self._rewritten[1].replace(self._rewritten[0], system, 1)
        specs = [tool.spec for tool in tools.values()]
        runtime.meter.overhead = estimate_text(system + json.dumps(specs))
        if await runtime.compactor.compact_if_full():
            runtime.queue.asides += runtime.queue.take("steer")
        runtime.runs.store_asides()
        runtime.session.mask_output(runtime.secrets)  # a key may have become known since it was printed
        messages = await runtime.hooks.context([each.message for each in runtime.session.context])
        level = runtime.models.thinking_level
        return build_request(runtime, system, messages, tools=specs, thinking_level=level, cache_key=runtime.session.id)

    async def check_call(self, call: ToolCallBlock, arguments: Json) -> None:
        self._runtime.guards.require()
        event = ToolCallEvent(call["id"], call["name"], dict(arguments))
        if (block := await self._runtime.hooks.tool_call(event)) is not None:
            raise PitError(block.reason or "The call was blocked.")
        arguments.clear()
        arguments.update(event.input)

    async def review_result(self, call: ToolCallBlock, arguments: Json, result: ToolResult) -> ToolResult:
        return await self._runtime.hooks.tool_result(ToolResultEvent(call["id"], call["name"], arguments, result))
