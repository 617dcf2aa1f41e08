"""One run: from a prompt, through its retries and compactions, until the model has no more to do."""

import asyncio
from collections.abc import Awaitable, Callable, Sequence
from functools import partial

from pi_textual.agent.events import (
    AgentEnd,
    AgentSettled,
    AgentStart,
    AutoRetryEnd,
    Event,
    MessageEnd,
    MessageStart,
    RunStart,
    TurnEnd,
)
from pi_textual.agent.loop import run_loop
from pi_textual.base.part import part
from pi_textual.extensions.broadcast import Broadcast
from pi_textual.extensions.events import AgentBeforeSettle, BeforeFollowUp
from pi_textual.extensions.hooks import Hooks
from pi_textual.extensions.jobs import Jobs, stop_jobs
from pi_textual.extensions.ui import Display
from pi_textual.llm.messages import Message
from pi_textual.llm.provider import Provider, ProviderError, Request
from pi_textual.runtime.call_gate import CallGate
from pi_textual.runtime.compaction import Compactor
from pi_textual.runtime.dispatcher import Dispatcher
from pi_textual.runtime.fallback import Fallbacks
from pi_textual.runtime.image_limits import drop_oldest_images
from pi_textual.runtime.requests import Requests
from pi_textual.runtime.retry import Retries
from pi_textual.runtime.scheduler import Queue, Queued, RequestStop, Signal, Submit, Then
from pi_textual.runtime.short_replies import ShortReplies
from pi_textual.sessions.current import Current
from pi_textual.sessions.projection import RUN_STOPPED

# A job's very last step may be what uses up a budget.
_SECONDS_FOR_A_LAST_ANSWER = 2
# What is done between a failed request and the next. It gives whether there is to be one.
_Recovery = Callable[[], Awaitable[bool]]


@part
class Run:
    """It is the host of the agent loop, and asks the scheduler before each turn whether there is one."""

    calls: CallGate
    _dispatcher: Dispatcher
    _requests: Requests
    _compactor: Compactor
    _retries: Retries
    _fallbacks: Fallbacks
    _current: Current
    _jobs: Jobs
    _hooks: Hooks
    _events: Broadcast
    _display: Display

    def __post_init__(self) -> None:
        self.tell_nowait = self._events.tell_all_nowait
        # Stored, and yet to be shown. None when no turn follows.
        self._opening: list[Message] | None = None
        self._made: list[Message] = []
        self._has_overflowed = self._has_failed = False
        self._short_replies = ShortReplies()

    def open(self, opening: Queue) -> None:
        """The messages are stored at once, so no abort can lose them."""
        self._compactor.reset_backoff()
        if any(each.message["role"] == "user" for each in opening):
            self._fallbacks.go_back()
        self._requests.record_model()
        self._opening = self._store([each.message for each in opening])
        self._events.tell_all_nowait(RunStart())

    async def execute(self) -> None:
        try:
            if self._opening:
                self._opening += self._store(await self._requests.begin_run(self._opening))
            while self._opening is not None:
                self._has_overflowed = False
                self._has_failed = not await self._loop_with_recovery()
                if self._has_failed:
                    self._fall_short()
                else:
                    await self._wind_down()
                if self._opening is None:  # what was queued meanwhile is still part of this run
                    self._opening = self._next_turn(Signal.MODEL_IS_DONE)
        except asyncio.CancelledError:
            self._end_retrying("Retry cancelled")
            raise

    async def settle(self, settled: AgentSettled, fault: BaseException | None) -> None:
        """After `execute`, however it ended. Nothing cancels this."""
        state = self._dispatcher.state
        for message in self._opening or ():
            self.tell_nowait(MessageStart(message))
            self.tell_nowait(MessageEnd(message))
        if settled.stop_reason:
            self._current.session.append("custom", customType=RUN_STOPPED, data={"reason": settled.stop_reason})
        elif (file := self._current.session.file) and file.lack_of_room:
            self._display.notify(file.lack_of_room, "warning")
        elif state.parked.intersection(state.typed("follow_up")) and self._display.is_attended:
            self._display.notify("The follow-ups wait, since the work is not done. Send a message to go on.")
        if fault:
            self._hooks.report(None, "the run", fault)
        is_called_off = settled.stop_reason or (settled.aborted and state.then is not Then.COMPACT)
        if is_called_off or ((self._has_failed or fault) and not self._display.stays_open):
            await stop_jobs(self._jobs.awaited)
        await self._hooks.tell_extensions(settled)

    async def _loop_with_recovery(self) -> bool:
        """False if it ends on a failed request."""
        while True:
            error, recovery = None, None
            await self.tell(AgentStart())
            try:
                opening, self._opening = self._opening, None
                error = await run_loop(self, opening)
                if error:
                    recovery = await self._recovery_from(error)
            finally:
                made, self._made = self._made, []
                await self.tell(AgentEnd(made, will_retry=recovery is not None))
            if error is None:
                return True
            may_go_on = recovery is not None and await recovery()
            self._opening = self._next_turn(Signal.MODEL_GOES_ON) if may_go_on else None
            if self._opening is None:
                self._end_retrying(str(error))
                return False

    async def _wind_down(self) -> None:
        """The model has finished. An extension may make it go on, or else there is time to compact."""
        if not self._dispatcher.state.stop_reason and (reminders := await self._hooks.objections(AgentBeforeSettle())):
            self._opening = self._send_back(reminders)
            if self._opening is not None:
                return
        if not self._dispatcher.state.stop_reason:
            await self._compactor.compact_if_full()

    async def _recovery_from(self, error: ProviderError) -> _Recovery | None:
        if notice := drop_oldest_images(self._current.session, error):
            self._display.notify(notice, "warning")
            return _at_once
        if error.kind == "overflow":
            may_compact, self._has_overflowed = self._compactor.is_enabled and not self._has_overflowed, True
            if may_compact:
                return partial(self._make_room, error)
        if error.kind in ("empty", "written call"):
            if request := self._short_replies.after_unusable(error.kind):
                self._dispatcher.apply(Submit(Queued(request, "context")))
            return _at_once if request else None
        if not self._retries.has_quick_retry(error) and self._fall_back(error):
            return _at_once
        delay = await self._retries.delay(error, self._hooks.retries_spent)
        if delay is None or self._dispatcher.apply(Signal.RETRY).state.phase != "retrying":
            return None
        return partial(self._retries.wait, error, delay)

    async def _make_room(self, error: ProviderError) -> bool:
        return await self._compactor.compact_after_overflow() or self._fall_back(error)

    def _fall_back(self, error: ProviderError) -> bool:
        if has_changed := self._fallbacks.take_over(error):
            self._end_retrying(str(error))
            self._has_overflowed = False
            self._compactor.reset_backoff()
        return has_changed

    def _end_retrying(self, final_error: str | None) -> None:
        if count := self._retries.end():
            self.tell_nowait(AutoRetryEnd(final_error is None, count, final_error))

    def _fall_short(self) -> None:
        """A person meant their follow-ups for finished work. A program expects them to run, as in Pi."""
        if self._display.is_attended:
            self._dispatcher.apply(Signal.MODEL_FELL_SHORT)

    async def _wait_for_jobs(self) -> None:
        """Until one ends, a message is due, or the run is to stop."""

        async def news() -> None:
            await self._dispatcher.until(lambda state: self._dispatcher.next_lane or state.stop_requested)
            if not self._dispatcher.next_lane:
                await asyncio.sleep(_SECONDS_FOR_A_LAST_ANSWER)

        waits = [asyncio.create_task(wait()) for wait in (news, *(job.wait for job in self._jobs.awaited))]
        try:
            await asyncio.wait(waits, return_when=asyncio.FIRST_COMPLETED)
        finally:
            for each in waits:
                each.cancel()

    def _next_turn(self, signal: Signal) -> list[Message] | None:
        messages = self._dispatcher.apply(signal).next_turn
        if messages and any(each.lane == "follow_up" and each.typed is not None for each in messages):
            self._fallbacks.go_back()
        return None if messages is None else self._store([each.message for each in messages])

    def _go_on_with(self, requests: Sequence[Message]) -> list[Message] | None:
        """Another turn, for the model to answer these. None if the run is to stop."""
        steering = self._dispatcher.apply(Signal.MODEL_GOES_ON).next_turn
        return None if steering is None else self._store([*requests, *(each.message for each in steering)])

    def _send_back(self, objections: Sequence[Message]) -> list[Message] | None:
        """If the run is to stop instead, the model reads them with the next."""
        if (opening := self._go_on_with(objections)) is None:
            for message in objections:
                self._dispatcher.apply(Submit(Queued(message, "context")))
        return opening

    def _store(self, messages: Sequence[Message]) -> list[Message]:
        for message in messages:
            self.record(message)
        return list(messages)

    # What the loop asks of its host

    def record(self, message: Message) -> None:
        self._current.session.append_message(message)
        self._made.append(message)
        if (file := self._current.session.file) and file.lack_of_room:
            self._dispatcher.apply(RequestStop(file.lack_of_room))

    async def tell(self, event: Event) -> None:
        await self._events.tell_all(event)
        if isinstance(event, MessageEnd) and event.message.get("stopReason") in ("stop", "toolUse", "length"):
            self._has_overflowed = False
            self._end_retrying(None)
            self._fallbacks.forget_failures()
        elif isinstance(event, TurnEnd) and event.message["stopReason"] != "error":
            is_cut_off = event.message["stopReason"] == "length" and not event.tool_results
            self._short_replies.note_reply(is_cut_off=is_cut_off)
            if self._short_replies.is_cut_off_for_good:
                self._fall_short()

    async def next_messages(self, *, model_is_done: bool) -> Sequence[Message] | None:
        """A front end that exits with the run would leave nobody for a job to wake, so there the run outlasts it."""
        if continuation := self._short_replies.continuation():
            return self._go_on_with([continuation])
        is_follow_up_next = model_is_done and self._dispatcher.next_lane == "follow_up"
        if is_follow_up_next and (objections := await self._hooks.objections(BeforeFollowUp())):
            return self._send_back(objections)
        messages = self._next_turn(Signal.MODEL_IS_DONE if model_is_done else Signal.MODEL_GOES_ON)
        outlasts_jobs = not self._display.stays_open
        while messages is None and outlasts_jobs and self._jobs.awaited and self._dispatcher.state.phase == "running":
            await self._wait_for_jobs()
            is_stopping = self._dispatcher.state.stop_requested
            messages = self._next_turn(Signal.MODEL_GOES_ON if is_stopping else Signal.MODEL_IS_DONE)
        return messages

    async def next_request(self) -> tuple[Provider, Request]:
        await asyncio.sleep(0)  # a hook that has cancelled this task is heard only once it waits
        self._requests.prepare_turn()
        was_held_up = await self._compactor.compact_if_full()
        if was_held_up:
            self._requests.prepare_turn()
        self._dispatcher.apply(Signal.BEFORE_LATE_REQUEST if was_held_up else Signal.BEFORE_REQUEST)
        return await self._requests.for_turn()


async def _at_once() -> bool:
    return True
