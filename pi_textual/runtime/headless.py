"""Driving a client with no screen, for the SDK and the headless modes."""

import asyncio
from collections.abc import AsyncGenerator, AsyncIterator, Sequence
from contextlib import asynccontextmanager

from pi_textual.agent.events import AgentSettled, AutoRetryStart, Event, SummaryRetryScheduled
from pi_textual.base.errors import PitError
from pi_textual.base.tasks import to_the_end
from pi_textual.extensions.answer import Answer
from pi_textual.llm.messages import ImageBlock
from pi_textual.runtime.client import Client


class RunStopped(PitError):
    """The run was aborted, or an extension ended it: for a budget, say, or as the model was going in circles."""


@asynccontextmanager
async def started(client: Client) -> AsyncIterator[Client]:
    try:
        await client.start()
        yield client
    finally:
        await to_the_end(client.close())


def retry_notice(event: AutoRetryStart | SummaryRetryScheduled) -> str:
    return f"{event.error_message} Retry {event.attempt} of {event.max_attempts} in {event.delay_ms / 1000:g}s."


async def stream(client: Client, text: str, images: Sequence[ImageBlock] = ()) -> AsyncGenerator[Event, None]:
    """Send a prompt, and give Pi's events until all work has ended. Closing the iterator early aborts the run.

    After the last event, PitError if the run failed, and RunStopped if it was stopped.
    """
    events: asyncio.Queue[Event | None] = asyncio.Queue()
    unsubscribe = client.subscribe(events.put_nowait)
    task = asyncio.create_task(_run(client, text, images))
    task.add_done_callback(lambda _: events.put_nowait(None))
    answer = Answer()
    settled: AgentSettled | None = None
    try:
        while event := await events.get():
            answer.hear(event)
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
    if answer.reply and answer.reply["stopReason"] == "error":
        raise PitError(answer.reply.get("errorMessage", "The request failed."))


async def _run(client: Client, text: str, images: Sequence[ImageBlock]) -> None:
    if client.snapshot.in_run and not client.command_in(text):
        raise PitError("The agent is busy. Use steer or follow_up, or first abort it or close its stream.")
    await client.submit(text, images, deliver=None)
    await client.wait_for_work()


async def text_of_answer(client: Client, answer: Answer) -> str:
    """PitError if it was to have some form, as with `--output-schema`, and lacks that."""
    shaped = await client.extensions.shaped_answer()
    if shaped and shaped["problem"]:
        raise PitError(shaped["problem"])
    return shaped["text"] if shaped else answer.text
