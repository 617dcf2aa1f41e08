"""The recap: what the last run did and what it left open, with no model call."""

from __future__ import annotations

from datetime import datetime, timedelta
from typing import TYPE_CHECKING

from pi_textual.extensions import BeforeAgentStart, Context, Event, ExtensionAPI, TerminalAttached, WorkEnded, channels

if TYPE_CHECKING:
    from rich.text import Text

_LONG_RUN_SECONDS = 120


class _Recap:
    """A run that it watched is timed here. Any other, as after a restart, is read from the session."""

    def __init__(self, pi: ExtensionAPI) -> None:
        self._pi = pi
        self._first_entry = 0
        self._started: datetime | None = None
        self._ended: datetime | None = None
        self._is_cut_short = False
        self._has_shown_end = False

    def forget(self, event: Event, ctx: Context) -> None:
        self._started = None

    def before_agent_start(self, event: BeforeAgentStart, ctx: Context) -> None:
        """A run that a job wakes belongs to the one that started the job, and an answer's to the one that asked."""
        from pi_textual.extensions.answers import is_answering

        branch, now = ctx.session.branch(), self._pi.now()
        if not (event.prompt and is_answering(branch)):
            if event.prompt or self._ended or not self._started:
                self._first_entry, self._started = len(branch) - 1, now
        elif self._started:
            self._started += now - (self._ended or now)
        else:
            from pi_textual.bundled.recap.facts import seconds_worked, start_of_last_run

            self._first_entry = start_of_last_run(branch)
            self._started = now - timedelta(seconds=seconds_worked(branch[self._first_entry :]))
        self._ended, self._has_shown_end = None, False

    async def work_ended(self, event: WorkEnded, ctx: Context) -> None:
        if self._started and not self._ended:
            self._ended, self._is_cut_short = self._pi.now(), event.cut_short
            if ctx.has_ui and (self._ended - self._started).total_seconds() > _LONG_RUN_SECONDS:
                await self._offer(ctx)

    async def terminal_attached(self, event: TerminalAttached, ctx: Context) -> None:
        if self._ended:
            is_news = (self._pi.now() - self._ended).total_seconds() < event.away
        else:
            is_news = event.away > _LONG_RUN_SECONDS
        if self._started and is_news and not self._has_shown_end:
            await self._offer(ctx)

    async def _offer(self, ctx: Context) -> None:
        self._has_shown_end = self._ended is not None
        ctx.ui.notify(await self._card(ctx))

    async def show(self, arguments: str, ctx: Context) -> None:
        # Without a UI, a notice below a warning is not shown.
        ctx.ui.notify(await self._card(ctx), "info" if ctx.has_ui else "warning")

    async def _card(self, ctx: Context) -> Text:
        from pi_textual.bundled.recap.card import draw_card
        from pi_textual.bundled.recap.facts import gather, start_of_last_run

        branch = ctx.session.branch()
        entries = branch[self._first_entry if self._started else start_of_last_run(branch) :]
        recap = await gather(self._pi, entries)
        run = recap.run
        if run and self._started:
            run = run._replace(seconds=((self._ended or self._pi.now()) - self._started).total_seconds())
            if not self._ended:
                run = run._replace(outcome="still working")
            elif self._is_cut_short and run.outcome == "finished":
                run = run._replace(outcome="stopped")
        keys = await self._pi.events.ask(channels.CHECKPOINTS_KEY)
        return draw_card(recap._replace(run=run), ctx.ui.width, ctx.ui.height, keys[0] if keys else None)


async def setup(pi: ExtensionAPI) -> None:
    recap = _Recap(pi)
    pi.on("session_start", recap.forget)
    pi.on("session_tree", recap.forget)
    pi.on("before_agent_start", recap.before_agent_start)
    pi.on("work_ended", recap.work_ended)
    pi.on("terminal_attached", recap.terminal_attached)
    pi.register_command("recap", recap.show, "Show what the last run did, and what is still open")
    pi.register_flag("result", "Write how the run ended to this file, as JSON", "FILE")
    if isinstance(name := pi.flag("result"), str):
        from pi_textual.bundled.recap.result import keep_result_in

        await keep_result_in(pi, name)
