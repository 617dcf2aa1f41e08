"""Follows one run's changes outside a git work tree, where only the files that its tools name can be known."""

import asyncio
import os
from collections.abc import Collection
from contextlib import suppress
from pathlib import Path

from pi_textual.bundled.checkpoints.ledger import Ledger
from pi_textual.bundled.checkpoints.pruning import compact_if_grown
from pi_textual.bundled.checkpoints.run_note import RunNote, Unfinished
from pi_textual.bundled.checkpoints.state import Change, Version
from pi_textual.bundled.checkpoints.store import Store
from pi_textual.bundled.checkpoints.worktree import keep_files
from pi_textual.extensions import PitError, channels
from pi_textual.extensions.helpers import locate_file


class EditWatch:
    """What a command does to a file counts as someone else's work, since it may have moved the only copy there."""

    def __init__(self, root: Path, store: Store, note: RunNote, excluded: Collection[Path]) -> None:
        self._root, self._store, self._note, self._excluded = root, store, note, excluded
        self._before: dict[str, Version | None] = {}
        self.is_open = False
        self.changed_later: list[str] = []
        self.start_afresh()

    def start_afresh(self) -> None:
        self.ledger = Ledger()
        self.empty_folders: list[str] = []

    async def warm_up(self) -> None:
        """There is nothing to copy ahead."""

    async def open(self) -> None:
        self._before, self.is_open = {}, True

    async def expect(self, call: channels.Writer, cwd: Path, home: Path) -> None:
        name = call.get("path")
        if not isinstance(name, str):
            return
        # `edit` and `write` may take one name for different files.
        for may_be_new in (False, True):
            path = await asyncio.to_thread(self._locate, name, cwd, home, may_be_new)
            if path and path not in self._before:
                self._before |= await self._look_at([path])

    async def close(self) -> None:
        self.is_open = False
        if changes := await self._changes():
            for change in changes:
                self.ledger.add(change)
            async with self._store.locked():
                await self.save()
                await compact_if_grown(self._store)

    async def so_far(self) -> list[Change]:
        return [*self.ledger.changes, *(await self._changes() if self.is_open else ())]

    async def save(self) -> None:
        await self._note.save(Unfinished(self.ledger, self.empty_folders, None))

    async def take_over(self, run: Unfinished) -> None:
        self.ledger, self.empty_folders, _ = run

    async def _changes(self) -> list[Change]:
        now = await self._look_at(self._before)
        return [Change(path, self._before[path], it) for path, it in now.items() if it != self._before[path]]

    async def _look_at(self, paths: Collection[str]) -> dict[str, Version | None]:
        if not paths:
            return {}
        async with self._store.locked():
            return await keep_files(self._store, self._root, paths)

    def _locate(self, name: str, cwd: Path, home: Path, may_be_new: bool) -> str | None:
        """Blocking. A tool writes through links. None for a file that is not covered."""
        with suppress(OSError, PitError):
            path = Path(os.path.realpath(locate_file(name, cwd, home, may_be_new=may_be_new)))
            if self._root not in path.parents or any(map(path.is_relative_to, self._excluded)):
                return None
            folder = next(each for each in path.parents if each.exists())
            if folder != self._root and not any(folder.iterdir()):
                self.empty_folders.append(str(folder.relative_to(self._root)))
            return str(path.relative_to(self._root))
        return None
