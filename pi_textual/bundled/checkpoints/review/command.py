"""Shows a comparison in the best way that the front end has."""

from __future__ import annotations

import asyncio
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING

from pi_textual.extensions import Context, Event, ExtensionAPI, UIPromptStart

if TYPE_CHECKING:
    from pi_textual.bundled.checkpoints.review.view import ReviewScreen
    from pi_textual.bundled.checkpoints.sources import Comparison, Source
    from pi_textual.bundled.checkpoints.undo import Undo

_MOST_REMEMBERED = 2000


@dataclass(frozen=True)
class Seen:
    """The digests of the changes that the user has ticked, the oldest first."""

    files: tuple[str, ...] = ()


class Reviewer:
    """Rich and Textual are loaded only once there is something to show."""

    def __init__(self, pi: ExtensionAPI) -> None:
        self._ctx = pi.ctx
        self._seen = pi.state("review-seen", Seen, scope="session")
        self._screen: ReviewScreen | None = None
        pi.on("ui_prompt_start", self._hear_question)
        pi.on("ui_prompt_end", self._hear_question)

    async def show(self, source: Source, root: Path, undo: Callable[[], Undo]) -> None:
        comparison = await source.compare()
        if not comparison.files:
            self._ctx.ui.notify(" ".join(comparison.notes))
        elif self._ctx.ui.has_screen:
            await self._review(comparison, source, root, undo)
        else:
            from pi_textual.bundled.checkpoints.review.page import diff_page

            self._ctx.ui.notify(await asyncio.to_thread(diff_page, comparison))

    async def _review(self, comparison: Comparison, source: Source, root: Path, undo: Callable[[], Undo]) -> None:
        from pi_textual.bundled.checkpoints.review.desk import Desk
        from pi_textual.bundled.checkpoints.review.view import ReviewScreen

        earlier = self._seen.value.files
        desk = Desk(self._ctx, root, source, undo, set(earlier))

        def make_screen() -> ReviewScreen:
            self._screen = ReviewScreen(comparison, desk)
            return self._screen

        try:
            await self._ctx.ui.custom(make_screen)
        finally:
            self._screen = None
            if desk.seen != set(earlier):
                files = [*filter(desk.seen.__contains__, earlier), *sorted(desk.seen - set(earlier))]
                self._seen.commit(Seen(tuple(files[-_MOST_REMEMBERED:])))

    def _hear_question(self, event: Event, ctx: Context) -> None:
        if self._screen:
            self._screen.waiting = event.title if isinstance(event, UIPromptStart) else ""
            self._screen.redraw()
