"""A turn: from a prompt until all the work that it began has ended, that of background jobs too."""

import asyncio
from collections.abc import Awaitable, Callable
from contextlib import suppress
from typing import Any

from pi_textual.agent.events import AgentSettled, Event, MessageEnd
from pi_textual.base.errors import PitError, explain
from pi_textual.base.files import Json
from pi_textual.llm.messages import AssistantMessage
from pi_textual.modes.acp.commands import filled_template, unknown_command
from pi_textual.modes.acp.dialogs import EditorDisplay
from pi_textual.modes.acp.prompt import read_prompt
from pi_textual.modes.acp.wire import AUTH_REQUIRED, RequestError
from pi_textual.resources.settings_table import RESIZE_IMAGES
from pi_textual.runtime.client import Client

# For a command to end by itself once its dialogs are cancelled, or a prompt to be stored.
_SECONDS_OF_GRACE = 1.0


class _Turn:
    work: asyncio.Task[str]

    def __init__(self) -> None:
        self.is_submitted = asyncio.Event()
        self.is_cancelled = False
        self.stopped: asyncio.Future[Any] = asyncio.get_running_loop().create_future()


class Turns:
    """A prompt that comes during a turn steers it, and both end together."""

    def __init__(self, client: Client, display: EditorDisplay, get_ready: Callable[[], Awaitable[None]]) -> None:
        self._client, self._display, self._get_ready = client, display, get_ready
        self._questions = display.questions
        self._open: list[_Turn] = []
        self._in_order = asyncio.Lock()
        self._stopping: asyncio.Task[None] | None = None
        # How the latest run ended.
        self._reply: AssistantMessage | None = None
        self._settled: AgentSettled | None = None
        client.subscribe(self._hear)

    async def take(self, blocks: list[Json]) -> str:
        """The stop reason. PitError if the prompt is refused or the run fails."""
        turn = _Turn()
        turn.work = asyncio.create_task(self._work(turn, blocks, self._stopping))
        turn.work.add_done_callback(lambda _: turn.is_submitted.set())
        self._open.append(turn)
        try:
            try:
                await asyncio.wait([turn.work, turn.stopped], return_when=asyncio.FIRST_COMPLETED)
            except asyncio.CancelledError:  # the editor has cancelled the request, in place of the turn
                self.cancel()
            if not turn.is_cancelled:
                return turn.work.result()
            await asyncio.shield(turn.stopped)
            return "cancelled"
        finally:
            self._open.remove(turn)
            if not self._open:
                self._questions.in_turn.clear()

    def cancel(self) -> asyncio.Task[None]:
        """Also what goes on outside any turn, as when the end of a server has woken the model."""
        turns = [turn for turn in self._open if not turn.is_cancelled]
        for turn in turns:
            turn.is_cancelled = True
        self._stopping = asyncio.create_task(self._stop(turns, self._stopping))
        self._questions.refuse()  # at once, as the editor is about to answer its open requests
        return self._stopping

    async def end(self) -> None:
        await self.cancel()
        self._questions.refuse()

    async def _work(self, turn: _Turn, blocks: list[Json], stopping: asyncio.Task[None] | None) -> str:
        client = self._client
        if stopping:
            await asyncio.shield(stopping)
        if not turn.is_cancelled:
            self._questions.in_turn.set()
        await self._get_ready()
        async with self._in_order:
            resize, secrets = client.settings.get(RESIZE_IMAGES), client.models.registry.secrets
            text, files, images = await asyncio.to_thread(read_prompt, blocks, resize, secrets)
        if notice := unknown_command(client, text):
            self._display.notify(notice, "warning")
            return "end_turn"
        is_command = client.command_in(text) is not None
        if is_command and images:
            self._display.notify("A command takes no images, so they were left out.", "warning")
        # A template would take the words of the files for its arguments.
        filled = filled_template(client, text) if files else None
        text = "\n\n".join(filter(None, [filled or text, files]))
        # The work that a command finds under way belongs to the turn that began it.
        is_aside = is_command and client.snapshot.has_work and self._open[0] is not turn
        if not client.snapshot.has_work:
            self._reply = self._settled = None
        self._look_for_keys(is_required=not is_command)
        await client.submit(text, images, source="rpc", expand=not filled)
        turn.is_submitted.set()
        if is_aside:
            return "end_turn"
        await client.wait_for_work()
        return self._stop_reason()

    def _look_for_keys(self, *, is_required: bool) -> None:
        """The user may have logged in from a terminal since the session began."""
        models = self._client.models
        if models.problem:
            models.registry.reload()
            models.refresh()
        if is_required and models.problem:
            raise RequestError(AUTH_REQUIRED, models.problem)

    def _stop_reason(self) -> str:
        if self._settled and (fault := self._client.snapshot.fault):
            raise PitError(f"The run failed: {self._masked(explain(fault))}")
        if self._settled and self._settled.stop_reason:
            return "max_turn_requests"
        if failure := self._failure:
            raise PitError(self._masked(failure))
        return "max_tokens" if self._reply and self._reply["stopReason"] == "length" else "end_turn"

    @property
    def _failure(self) -> str | None:
        if self._reply and self._reply["stopReason"] == "error":
            return self._reply.get("errorMessage") or "The request failed."
        return None

    def _masked(self, text: str) -> str:
        return self._client.models.registry.secrets.mask(text)

    def _hear(self, event: Event) -> None:
        if isinstance(event, MessageEnd) and event.message["role"] == "assistant":
            self._reply = event.message
        elif isinstance(event, AgentSettled):
            self._settled = event
            is_turn_ending = self._open and not self._client.snapshot.has_work
            if self._failure and not (is_turn_ending or event.aborted):  # or else its answer tells of it
                self._display.notify(self._failure, "error")

    async def _stop(self, turns: list[_Turn], earlier: asyncio.Task[None] | None) -> None:
        if earlier:
            await earlier
        self._questions.refuse()
        try:
            await self._client.abort()
            with suppress(TimeoutError):
                async with asyncio.timeout(_SECONDS_OF_GRACE):
                    for turn in turns:
                        await turn.is_submitted.wait()
            for turn in turns:
                if not turn.work.done():
                    turn.work.cancel()
                elif not turn.work.cancelled():
                    turn.work.exception()  # the answer is `cancelled`, whatever went wrong
            await self._client.interrupt()
            self._client.take_back()
        finally:
            self._questions.is_refusing = False
            for turn in turns:
                turn.stopped.set_result(None)
