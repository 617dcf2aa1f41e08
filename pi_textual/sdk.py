"""Embed pit in a Python program.

async with Agent(Options(no_session=True)) as agent:
    print(await agent.prompt("What does this project do?"))
"""

import asyncio
import contextvars
import inspect
from collections.abc import AsyncGenerator, Callable, Sequence
from dataclasses import replace
from typing import Any, Self

from pi_textual.agent.events import AgentSettled, Event
from pi_textual.agent.tool import Tool
from pi_textual.base.errors import PitError
from pi_textual.extensions.api import ExtensionAPI
from pi_textual.extensions.ui import Display
from pi_textual.llm.messages import AssistantMessage, ImageBlock
from pi_textual.resources.flags import ResourceFlags
from pi_textual.runtime.answer import Answer, reply_in
from pi_textual.runtime.intake import Intake
from pi_textual.runtime.options import Options
from pi_textual.runtime.runtime import Runtime
from pi_textual.sessions.view import SessionView

__all__ = ["Agent", "Options", "PitError", "ResourceFlags", "RunStopped"]


class RunStopped(PitError):
    """The run was aborted, or an extension ended it: for a budget, say, or as the model was going in circles."""


class Agent:
    """One agent with one session, set up as the `pit` command would be. Use it with `async with`."""

    def __init__(self, options: Options | None = None, *, _display: Display | None = None) -> None:
        options = options or Options()
        self._tools: list[Tool | Callable[..., Any]] = []
        self._api: ExtensionAPI | None = None
        self._listening: set[asyncio.Future[Any]] = set()
        self._display = _display or Display()
        self._runtime = Runtime(replace(options, setups=(*options.setups, self._register_tools)))

    async def __aenter__(self) -> Self:
        try:
            await self._runtime.start(self._display)
        except BaseException:
            await self._runtime.close()
            raise
        return self

    async def __aexit__(self, *exception: object) -> None:
        # A signal that comes while it closes must not cut short the saving, or the ending of children.
        closing = asyncio.create_task(self._runtime.close())
        try:
            await asyncio.shield(closing)
        finally:
            await closing

    @property
    def session(self) -> SessionView:
        return SessionView(self._runtime.session)

    def add_tool(self, tool: Tool | Callable[..., Any]) -> None:
        """Offer the model a `Tool`, or a typed function with a docstring."""
        self._tools.append(tool)
        if self._api:
            _register(self._api, tool)

    def subscribe(self, listener: Callable[[Event], object]) -> Callable[[], None]:
        """Call `listener` with every event, until the function that this returns is called."""
        # In the subscriber's context, so that a task it starts is no part of the run, and may wait for the run's end.
        context = contextvars.copy_context()

        def hear(event: Event) -> None:
            if inspect.isawaitable(outcome := listener(event)):
                self._listening.add(task := asyncio.ensure_future(outcome))
                task.add_done_callback(self._listening.discard)

        return self._runtime.events.subscribe(lambda event: event.on_wire and context.copy().run(hear, event))

    async def stream(self, text: str, images: Sequence[ImageBlock] = ()) -> AsyncGenerator[Event, None]:
        """Send a prompt, and give its events until the agent is idle. Closing the iterator early aborts the run.

        After the last event, PitError if the run failed, and RunStopped if it was stopped.
        """
        events: asyncio.Queue[Event | None] = asyncio.Queue()
        unsubscribe = self.subscribe(events.put_nowait)
        task = asyncio.create_task(self._run(text, images))
        task.add_done_callback(lambda _: events.put_nowait(None))
        reply: AssistantMessage | None = None
        settled: AgentSettled | None = None
        try:
            while event := await events.get():
                reply, settled = reply_in(event) or reply, event if isinstance(event, AgentSettled) else settled
                yield event
            await task
        finally:
            unsubscribe()
            if task.cancel():
                await self.abort()
        if settled and self._runtime.runs.fault:
            raise PitError("The run failed.") from self._runtime.runs.fault
        if settled and (settled.stop_reason or settled.aborted):
            raise RunStopped(settled.stop_reason or "The run was aborted.")
        if reply and reply["stopReason"] == "error":
            raise PitError(reply.get("errorMessage", "The request failed."))

    async def prompt(self, text: str, images: Sequence[ImageBlock] = ()) -> str:
        """Send a prompt and give the answer. It raises what `stream` does."""
        answer = Answer()
        async for event in self.stream(text, images):
            answer.hear(event)
        return answer.text

    async def steer(self, text: str) -> None:
        """Queue a message for the model's next turn."""
        await self._intake.submit(text, source="rpc", deliver="steer", queue_only=True)

    async def follow_up(self, text: str) -> None:
        """Queue a message for when the model has finished."""
        await self._intake.submit(text, source="rpc", deliver="follow_up", queue_only=True)

    async def abort(self) -> None:
        """End the run. Queued messages stay queued."""
        await self._runtime.runs.abort(resume_queue=False)

    @property
    def _intake(self) -> Intake:
        if not self._api:
            raise PitError("The agent has not been started. Use it with `async with`.")
        return self._runtime.intake

    async def _run(self, text: str, images: Sequence[ImageBlock]) -> None:
        if self._runtime.runs.run and not self._intake.command_in(text):
            raise PitError("The agent is busy. Use steer or follow_up, or first abort it or close its stream.")
        await self._intake.submit(text, images, deliver=None)
        await self._runtime.runs.wait_for_idle()

    def _register_tools(self, pi: ExtensionAPI) -> None:
        self._api = pi
        for tool in self._tools:
            _register(pi, tool)


def _register(pi: ExtensionAPI, tool: Tool | Callable[..., Any]) -> None:
    if isinstance(tool, Tool):
        pi.register_tool(tool)
    else:
        pi.tool(tool)
