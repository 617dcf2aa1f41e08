"""All that the review screen does outside itself: with the files, the draft and the session."""

import asyncio
import os
from collections.abc import Awaitable, Callable
from pathlib import Path

from pi_textual.bundled.checkpoints.patches import FileDiff
from pi_textual.bundled.checkpoints.review.comments import Comments
from pi_textual.bundled.checkpoints.sources import Source
from pi_textual.bundled.checkpoints.text import shown_path
from pi_textual.bundled.checkpoints.undo import Undo
from pi_textual.extensions import Context, PitError


class Desk:
    """`seen` has the digests of the files that are ticked. `undo` raises PitError where there are no checkpoints.

    `comments` are those of the last review.
    """

    def __init__(
        self,
        ctx: Context,
        root: Path,
        source: Source,
        undo: Callable[[], Undo],
        seen: set[str],
        comments: Comments | None,
    ) -> None:
        self._ui, self._root, self._undo = ctx.ui, root, undo
        self.source, self.seen = source, seen
        cwd = ctx.cwd.resolve()
        if comments is None or not comments.are_in_draft:
            comments = Comments(ctx.ui, lambda path: shown_path(os.path.relpath(root / path, cwd)))
        self.comments = comments

    async def take_back(self, file: FileDiff, confirm: Callable[[str], Awaitable[bool]]) -> bool:
        undo = self._undo()
        undo.require_idle()
        return await undo.take_back(await self.source.way_back(file), confirm)

    async def edit(self, file: FileDiff, line: int) -> None:
        if not await asyncio.to_thread((self._root / file.path).is_file):
            raise PitError(f"{shown_path(file.path)} is not there to edit.")
        await self._ui.open_in_editor(self._root / file.path, line)
