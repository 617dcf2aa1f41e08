"""Driving a client with no screen, for the SDK and the headless modes."""

import asyncio
from collections.abc import AsyncGenerator, AsyncIterator, Sequence
from contextlib import asynccontextmanager

from pi_textual.agent.events import AgentEnd, AgentSettled, Event, MessageEnd
from pi_textual.base.errors import PitError
from pi_textual.llm.messages import AssistantMessage, ImageBlock, text_of
from pi_textual.runtime.client import Client


class RunStopped(PitError):
    """The run was aborted, or an extension ended it: for a budget, say, or as the model was going in circles."""


@asynccontextmanager
async def started(client: Client) -> AsyncIterator[Client]:
    try:
        await client.start()
        yield client
    finally:
        # A signal that comes while it closes must not cut short the saving, or the ending of children.
        closing = asyncio.create_task(client.close())
        try:
            await asyncio.shield(closing)
        finally:
            await closing


async def stream(client: Client, text: str, images: Sequence[ImageBlock] = ()) -> AsyncGenerator[Event, None]:
    """Send a prompt, and give Pi's events until all work has ended. Closing the iterator early aborts the run.

    After the last event, PitError if the run failed, and RunStopped if it was stopped.
    """
    events: asyncio.Queue[Event | None] = asyncio.Queue()
    unsubscribe = client.subscribe(events.put_nowait)
    task = asyncio.create_task(_run(client, text, images))
    task.add_done_callback(lambda _: events.put_nowait(None))
    reply: AssistantMessage | None = None
    settled: AgentSettled | None = None
    try:
        while event := await events.get():
            reply = _reply_in(event) or reply
            if isinstance(event, AgentSettled):
                settled = event
            if event.on_wire:
                yield event
        await task
    finally:
        unsubscribe()
        if task.cancel():
            await client.abort()
    if settled and client.snapshot.fault:
        raise PitError("The run failed.") from client.snapshot.fault
    if settled and (settled.stop_reason or settled.aborted):
        raise RunStopped(settled.stop_reason or "The run was aborted.")
    if reply and reply["stopReason"] == "error":
        raise PitError(reply.get("errorMessage", "The request failed."))


async def _run(client: Client, text: str, images: Sequence[ImageBlock]) -> None:
    if client.snapshot.in_run and not client.command_in(text):
        raise PitError("The agent is busy. Use steer or follow_up, or first abort it or close its stream.")
    await client.submit(text, images, deliver=None)
    await client.wait_for_work()


class Answer:
    """A reminder can make the model go on after it has answered, and what it adds does not replace that."""

    def __init__(self) -> None:
        self._finished: list[str] = []
        self._reply: AssistantMessage | None = None

    def hear(self, event: Event) -> None:
        self._reply = _reply_in(event) or self._reply
        if isinstance(event, AgentEnd) and self._reply and self._reply["stopReason"] == "stop":
            self._finished.append(text_of(self._reply["content"]))
            self._reply = None

    @property
    def text(self) -> str:
        return _joined([*self._finished, text_of(self._reply["content"]) if self._reply else ""])

    @property
    def before_failure(self) -> str:
        return _joined(self._finished)


def _reply_in(event: Event) -> AssistantMessage | None:
    return event.message if isinstance(event, MessageEnd) and event.message["role"] == "assistant" else None


def _joined(parts: list[str]) -> str:
    """An answer that the model goes on to repeat is given once."""
    new = [part for at, part in enumerate(parts) if not any(_repeats(it, part) for it in parts[at + 1 :])]
    return "\n\n".join(filter(str.strip, new))


def _repeats(later: str, part: str) -> bool:
    return f"{later.strip()}\n".startswith(f"{part.strip()}\n")
