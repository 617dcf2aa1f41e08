"""Says when all work has ended: no run, none to follow, and no job that the model awaits."""

import asyncio
import contextvars

from pi_textual.agent.events import AgentSettled, Event, RunStart
from pi_textual.extensions.broadcast import Broadcast
from pi_textual.extensions.events import IdleInterrupt, WorkEnded
from pi_textual.extensions.jobs import JobChange, Jobs, stop_jobs
from pi_textual.runtime.dispatcher import Dispatcher


class WorkWatch:
    def __init__(self, dispatcher: Dispatcher, jobs: Jobs, events: Broadcast) -> None:
        self._dispatcher, self._jobs, self._events = dispatcher, jobs, events
        self._is_watching = self._is_cut_short = False
        self._tasks: set[asyncio.Task[None]] = set()
        events.subscribe(self._hear)

    async def wait(self) -> None:
        """Until the handlers of `work_ended` have returned."""
        while tasks := self._tasks - {asyncio.current_task()}:
            await asyncio.wait(tasks)

    async def interrupt(self) -> None:
        await stop_jobs(self._jobs.awaited)
        await self._events.tell_all(IdleInterrupt())

    async def stop_all_jobs(self) -> None:
        await stop_jobs(self._jobs.running)
        if not self._jobs.awaited:  # else a job itself has asked
            await self.wait()

    def _hear(self, event: Event) -> None:
        if isinstance(event, JobChange) and event.job.wakes:
            self._is_cut_short = event.job.state != "done"
        elif isinstance(event, RunStart | AgentSettled):
            self._is_cut_short = False
        else:
            return
        if not self._is_watching:
            self._is_watching = True
            # A fresh context, as it is no part of the run.
            task = asyncio.create_task(self._watch(), context=contextvars.Context())
            self._tasks.add(task)
            task.add_done_callback(self._tasks.discard)

    async def _watch(self) -> None:
        while self._dispatcher.state.is_busy or self._jobs.awaited:
            for job in self._jobs.awaited:
                await job.wait()
            await self._dispatcher.until(lambda state: not state.is_busy)
        self._is_watching = False
        await self._events.tell_all(WorkEnded(self._is_cut_short))
