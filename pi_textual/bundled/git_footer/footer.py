"""One session's footer: the status that is published, and the part of it that is stored."""

import asyncio
import time
from pathlib import Path

from pi_textual.bundled.git_footer import text
from pi_textual.bundled.git_footer.pulls import Pulls
from pi_textual.bundled.git_footer.repositories import Repositories
from pi_textual.bundled.git_footer.segment import Segment
from pi_textual.bundled.git_footer.state import Known, Stored, first_valid_time
from pi_textual.bundled.git_footer.tracker import WINDOW_SECONDS, Tracker
from pi_textual.extensions import ExtensionAPI, State

STATUS_KEY = "pr-footer"
TICK_SECONDS = 1.0


class Footer:
    def __init__(self, pi: ExtensionAPI, cell: State[Stored]) -> None:
        self._pi, self._cell = pi, cell
        stored = cell.value
        self._started_at = first_valid_time(stored.started_at, pi.ctx.session.header.get("timestamp")) or pi.now()
        self._published: tuple[str, str] | None = None
        self._is_in_use = self._is_closed = False
        repositories = Repositories(pi.env, time.monotonic)
        self._pulls = Pulls(pi, time.monotonic)
        self._segment = Segment(pi, repositories, self._pulls, self.update)
        pinned = _path(stored.pinned_root) if stored.mode == "pinned" else None
        self.tracker = Tracker(pi, repositories, self._segment, pinned, _path(stored.last_confirmed_root))
        self._starting = pi.spawn(self._start())
        pi.spawn(self._redraw_age())
        pi.spawn(self._follow_head())

    def update(self) -> None:
        if self._segment.shown and not self._is_closed:
            self._draw()
            self._store()

    def mark_in_use(self) -> None:
        """Until the agent works in it, merely looking at a session must not write to it."""
        self._is_in_use = True
        self.update()

    def close(self) -> None:
        self._is_closed = True
        self._pi.ctx.ui.set_status(STATUS_KEY, None)

    async def report(self) -> str:
        if not self._segment.shown:
            await asyncio.wait([self._starting])
        pinned = self.tracker.pinned
        report = text.report(self._status(), bool(pinned), pinned or self._segment.root, self.tracker.last_confirmed)
        return f"{report}\n{self._explanation()}".removesuffix("\n")

    async def _start(self) -> None:
        await asyncio.sleep(WINDOW_SECONDS)  # the first frame goes first
        await self.tracker.start()

    async def _redraw_age(self) -> None:
        while True:
            await asyncio.sleep(TICK_SECONDS)
            await self._pi.ctx.ui.wait_for_terminal()
            if self._published and not self._is_closed:
                self._draw()

    async def _follow_head(self) -> None:
        while True:
            await asyncio.sleep(TICK_SECONDS)
            await self._pi.ctx.ui.wait_for_terminal()
            await self._segment.follow_head()

    def _status(self) -> str:
        age = (self._pi.now() - self._started_at).total_seconds()
        return text.status_line(self._segment.shown or "unavailable", bool(self.tracker.pinned), age)

    def _explanation(self) -> str:
        return text.explanation(self._segment.shown or "unavailable", self._pulls.why_unknown)

    def _draw(self) -> None:
        status, tooltip = self._status(), self._explanation()
        if (status, tooltip) != self._published:
            self._published = status, tooltip
            self._pi.ctx.ui.set_status(STATUS_KEY, status, folder=text.name_in(self._segment.shown), tooltip=tooltip)

    def _store(self) -> None:
        stored, shown = self._cell.value, self._segment.shown
        pinned, last = self.tracker.pinned, self.tracker.last_confirmed
        current = Stored(
            started_at=stored.started_at or self._started_at.isoformat(timespec="milliseconds"),
            mode="pinned" if pinned else "auto",
            pinned_root=str(pinned) if pinned else None,
            last_confirmed_root=str(last) if last else None,
            branch=shown.checkout.branch if isinstance(shown, Known) else stored.branch,
        )
        is_worth_keeping = last or not first_valid_time(self._pi.ctx.session.header.get("timestamp"))
        if current.pinned_root != stored.pinned_root or (self._is_in_use and is_worth_keeping and current != stored):
            self._cell.commit(current)


def _path(stored: str | None) -> Path | None:
    return Path(stored) if stored else None
