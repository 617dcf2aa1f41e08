"""Runs the tool calls of one reply, and sees that each gets a result."""

import asyncio
import copy
import time
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any, Protocol

from pi_textual.agent.events import (
    BeforeToolRun,
    Event,
    MessageEnd,
    MessageStart,
    ToolExecutionEnd,
    ToolExecutionStart,
    ToolExecutionUpdate,
)
from pi_textual.agent.tool import CancelledTooLate, Invocation, Tool, ToolResult
from pi_textual.base.errors import PitError, explain
from pi_textual.base.files import Json
from pi_textual.base.masking import Secrets
from pi_textual.base.schema import SchemaError
from pi_textual.base.text import well_formed
from pi_textual.llm.messages import Message, Outcome, ToolCallBlock, ToolResultMessage, now_ms


class Gate(Protocol):
    @property
    def cwd(self) -> Path: ...

    @property
    def tools(self) -> Mapping[str, Tool]: ...

    @property
    def secrets(self) -> Secrets: ...

    async def check(self, call: ToolCallBlock, arguments: Json) -> Json:
        """The arguments to run with. PitError blocks the call."""

    async def review(self, call: ToolCallBlock, arguments: Json, result: ToolResult) -> ToolResult: ...


class CallHost(Protocol):
    @property
    def calls(self) -> Gate: ...

    def record(self, message: Message) -> None: ...

    async def tell(self, event: Event) -> None: ...

    def tell_nowait(self, event: Event) -> None: ...


class _Call:
    def __init__(self, block: ToolCallBlock) -> None:
        self.block = block
        self.arguments = copy.deepcopy(block["arguments"])
        self.is_announced = False
        self.started: float | None = None
        self.duration_ms: int | None = None
        self.partial = ToolResult()
        self.result: ToolResult | None = None

    def stop_clock(self) -> None:
        if self.started is not None and self.duration_ms is None:
            self.duration_ms = int((time.monotonic() - self.started) * 1000)


class CallRunner:
    """Calls run side by side, except that a sequential tool runs alone. Results are stored in call order."""

    def __init__(self, host: CallHost, broken: Mapping[str, str]) -> None:
        self._host, self._gate = host, host.calls
        self._broken = broken
        self.results: list[ToolResultMessage] = []

    async def run(self, blocks: Sequence[ToolCallBlock]) -> None:
        calls, tasks = [_Call(block) for block in blocks], []
        tools = self._gate.tools
        try:
            for group in _groups(calls, tools):
                # Checks may ask the user, so they come one at a time, and all before the group starts.
                checked = [(call, await self._check(call, tools)) for call in group]
                tasks = [asyncio.create_task(self._execute(call, tools, arguments)) for call, arguments in checked]
                for call, task in zip(group, tasks, strict=True):
                    await asyncio.wait([task])
                    await self._store(call)
        finally:
            for task in tasks:
                task.cancel()
            await asyncio.gather(*tasks, return_exceptions=True)
            for call in calls[len(self.results) :]:
                await self._store(call)

    async def _check(self, call: _Call, tools: Mapping[str, Tool]) -> Any:
        """Gives the parsed arguments, or sets the call's result to a refusal."""
        await self._announce(call)
        name = call.block["name"]
        try:
            if name not in tools:
                raise PitError(f"There is no tool named {name!r} now. The tools are: {', '.join(tools) or 'none'}.")
            if problem := self._broken.get(call.block["id"]):
                raise PitError(f"{problem} Nothing was run.")
            await tools[name].prepare()
            parsed = tools[name].parse_arguments(call.arguments)
            # A gate must see what will run, not what was sent.
            call.arguments = parsed if isinstance(parsed, dict) else parsed.model_dump(mode="json", by_alias=True)
            call.arguments = await self._gate.check(call.block, call.arguments)
            return tools[name].parse_arguments(call.arguments)
        except SchemaError as error:
            await self._finish(call, ToolResult(f"Invalid arguments for {name}: {error}.", is_error=True))
        except Exception as error:
            await self._finish(call, ToolResult(explain(error), is_error=True))

    async def _execute(self, call: _Call, tools: Mapping[str, Tool], arguments: Any) -> None:
        def update(partial: ToolResult) -> None:
            if call.result is None:
                partial.check()
                call.partial = partial = partial.masked(self._gate.secrets)
                self._host.tell_nowait(ToolExecutionUpdate(block["id"], block["name"], block["arguments"], partial))

        if call.result is not None:
            return
        block, tool = call.block, tools[call.block["name"]]
        await self._host.tell(BeforeToolRun(block["id"], tool.name, call.arguments, tool.writes))
        call.started = time.monotonic()
        try:
            given = await tool.execute(arguments, Invocation(block["id"], self._gate.cwd, update))
            result = given if isinstance(given, ToolResult) else ToolResult("" if given is None else str(given))
            result.check()
            result = result.masked(self._gate.secrets)
        except CancelledTooLate as cancel:
            update(cancel.result)
            call.stop_clock()
            raise
        except (Exception, SystemExit) as error:
            result = ToolResult(self._gate.secrets.mask(explain(error)), is_error=True)
        call.partial = result
        call.stop_clock()
        await self._finish(call, await self._gate.review(block, call.arguments, result))

    async def _announce(self, call: _Call) -> None:
        if not call.is_announced:
            call.is_announced = True
            await self._host.tell(ToolExecutionStart(call.block["id"], call.block["name"], call.block["arguments"]))

    async def _finish(self, call: _Call, result: ToolResult) -> None:
        call.result = result = result.masked(self._gate.secrets)  # a gate or a hook may have written it
        block = call.block
        await self._host.tell(ToolExecutionEnd(block["id"], block["name"], result, result.is_error, call.duration_ms))

    async def _store(self, call: _Call) -> None:
        if call.result is None:
            await self._announce(call)
            result = _aborted(call)
            call.stop_clock()
            await self._finish(call, result)
        assert call.result is not None
        message: Any = {"role": "toolResult", "toolCallId": call.block["id"], "toolName": call.block["name"]}
        message |= {**call.result.to_wire(), "isError": call.result.is_error, "timestamp": now_ms()}
        message["content"] = [
            {**block, "text": well_formed(block["text"])} if "text" in block else block for block in message["content"]
        ]
        if call.result.outcome:
            message["outcome"] = call.result.outcome
        if call.duration_ms is not None:
            message["durationMs"] = call.duration_ms
        self._host.record(message)
        self.results.append(message)
        await self._host.tell(MessageStart(message))
        await self._host.tell(MessageEnd(message))


def _aborted(call: _Call) -> ToolResult:
    if call.duration_ms is not None:
        return call.partial  # it had ended, and only its review was cut short
    note = "Aborted before it ran." if call.started is None else "Aborted before it finished."
    text = f"{call.partial.text.rstrip()}\n\n{note}".lstrip()
    return replace(call.partial, content=text, is_error=True, outcome=Outcome(ending="aborted", note=note))


def _groups(calls: Sequence[_Call], tools: Mapping[str, Tool]) -> Iterator[list[_Call]]:
    group: list[_Call] = []
    for call in calls:
        if (tool := tools.get(call.block["name"])) and tool.sequential:
            yield from (group, [call])
            group = []
        else:
            group.append(call)
    yield group
