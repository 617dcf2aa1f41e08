"""Shows a comparison in the best way that the front end has."""

from __future__ import annotations

import asyncio
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING

from pi_textual.extensions import ExtensionAPI

if TYPE_CHECKING:
    from pi_textual.bundled.checkpoints.review.desk import Desk
    from pi_textual.bundled.checkpoints.review.view import ReviewScreen
    from pi_textual.bundled.checkpoints.sources import Comparison, Source
    from pi_textual.bundled.checkpoints.undo import Undo

_MOST_REMEMBERED = 2000
# For about this long, the app holds back the keys that are typed after a command.
_PATIENCE_SECONDS = 0.7


@dataclass(frozen=True)
class Seen:
    """The digests of the changes that the user has ticked, the oldest first."""

    files: tuple[str, ...] = ()


class Reviewer:
    """Rich and Textual are loaded only once there is something to show."""

    def __init__(self, pi: ExtensionAPI) -> None:
        self._ctx = pi.ctx
        self._seen = pi.state("review-seen", Seen, scope="session")
        self._is_showing = False
        self._screen: ReviewScreen | None = None
        self._desk: Desk | None = None
        pi.on("session_shutdown", lambda event, ctx: self._close())

    async def show(self, source: Source, root: Path, undo: Callable[[], Undo]) -> None:
        if not self._ctx.ui.has_screen:
            await self._print(await source.compare())
        elif not self._is_showing:
            self._is_showing = True
            try:
                await self._review(source, root, undo)
            finally:
                self._is_showing = False
                self._close()

    async def _print(self, comparison: Comparison) -> None:
        from pi_textual.bundled.checkpoints.review.page import diff_page

        self._ctx.ui.notify(await asyncio.to_thread(diff_page, comparison))

    async def _review(self, source: Source, root: Path, undo: Callable[[], Undo]) -> None:
        from pi_textual.bundled.checkpoints.review.desk import Desk
        from pi_textual.bundled.checkpoints.review.view import ReviewScreen, Waiting

        comparing = asyncio.ensure_future(source.compare())
        try:
            await asyncio.wait([comparing], timeout=_PATIENCE_SECONDS)
            if not comparing.done():
                await self._ctx.ui.custom(lambda: Waiting(comparing))
            if not comparing.done():
                return
        finally:
            comparing.cancel()
        comparison = comparing.result()
        if not comparison.files:
            await self._print(comparison)
            return
        comments = self._desk.comments if self._desk else None
        self._desk = desk = Desk(self._ctx, root, source, undo, set(self._seen.value.files), comments)

        def make_screen() -> ReviewScreen:
            self._screen = ReviewScreen(comparison, desk)
            return self._screen

        await self._ctx.ui.custom(make_screen)

    def _close(self) -> None:
        screen, self._screen = self._screen, None
        if not (screen and self._desk):
            return
        screen.close(None)
        earlier, seen = self._seen.value.files, self._desk.seen
        if seen != set(earlier):
            files = [*filter(seen.__contains__, earlier), *sorted(seen - set(earlier))]
            self._seen.commit(Seen(tuple(files[-_MOST_REMEMBERED:])))
