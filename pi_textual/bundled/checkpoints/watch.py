"""Follows one run's changes: a snapshot at each end of every spell in which its tools can write."""

import asyncio
import time
from collections.abc import Collection, Mapping, Sequence
from pathlib import Path

from pi_textual.bundled.checkpoints.head import Head, Repository, as_committed
from pi_textual.bundled.checkpoints.ledger import Ledger
from pi_textual.bundled.checkpoints.origins import is_older, rewritten_from
from pi_textual.bundled.checkpoints.pruning import compact_if_grown
from pi_textual.bundled.checkpoints.run_note import RunNote, Spell, Unfinished
from pi_textual.bundled.checkpoints.scan import Baseline
from pi_textual.bundled.checkpoints.snapshots import Camera, Later, all_of
from pi_textual.bundled.checkpoints.state import Change
from pi_textual.bundled.checkpoints.store import Store


class Watch:
    """`changed_later` has the files that were written after a crash cut the run off."""

    def __init__(
        self, root: Path, store: Store, note: RunNote, env: Mapping[str, str], excluded: Collection[Path]
    ) -> None:
        self._root, self._store, self._note = root, store, note
        self._camera, self._repository = Camera(store, root, env, excluded), Repository(root, env)
        self.spell: Spell | None = None
        self.start_afresh()

    def start_afresh(self) -> None:
        """A spell that is under way counts with the next run."""
        self.ledger = Ledger()
        self.empty_folders = list(self.spell.baseline.empty_folders) if self.spell else []
        self.changed_later: list[str] = []
        self._covered: set[str] | None = None
        self._started_ns = time.time_ns()

    async def warm_up(self) -> None:
        """Copy what has changed since the store was last used, so that no tool waits for all of it."""
        async with self._store.locked():
            await self._camera.before()

    async def open(self) -> None:
        async with self._store.locked():
            baseline, head = await all_of(self._camera.before(self._covered or ()), self._repository.head())
            if self._covered is None:
                self.empty_folders, self._started_ns = baseline.empty_folders, baseline.started_ns
            await self._note.save(Unfinished(self.ledger, self.empty_folders, spell := Spell(baseline, head)))
            self.spell = spell

    async def close(self, *, is_late: bool = False) -> None:
        assert self.spell
        (baseline, old_head), self.spell = self.spell, None
        async with self._store.locked():
            later, head = await all_of(self._camera.after(baseline), self._repository.head())
            changes = await self._store.changes(baseline.snapshot, later.snapshot)
            if is_late:
                self.changed_later = await asyncio.to_thread(self._note.changed_later, self._root, changes)
            moved = await self._moved_in(changes, baseline, later)
            self._covered = later.covered
            for change in changes:
                self.ledger.add(change)
            for path, old, new in moved:
                self.ledger.keep_beside(path, new) if old and new else self.ledger.keep(path, "moved")
            if old_head and head != old_head:
                await self._leave_to_git(changes, old_head, head)
            await self.save()
            await compact_if_grown(self._store)

    async def save(self) -> None:
        await self._note.save(Unfinished(self.ledger, self.empty_folders, self.spell))

    async def take_over(self, run: Unfinished) -> None:
        """Finish what a crash cut off."""
        self.ledger, self.empty_folders, spell = run
        if spell:
            files = set(await self._store.blobs_in(spell.baseline.snapshot))
            self.spell = spell._replace(baseline=spell.baseline._replace(files=files))
            self._started_ns = spell.baseline.started_ns
            await self.close(is_late=True)

    async def _moved_in(self, changes: Sequence[Change], baseline: Baseline, later: Later) -> list[Change]:
        """Those whose content is older than the spell, and in no file that the baseline has."""
        created = [change.path for change in changes if not change.old]
        older = later.older | await asyncio.to_thread(rewritten_from, self._root, baseline.sketches, created)

        def is_old(change: Change) -> bool:
            # To draft a file elsewhere and move it over the real one is only a way to edit.
            since = self._started_ns if change.old else baseline.started_ns
            found = later.written.get(change.path)
            return change.path in older or bool(found and is_older(found.st_mtime_ns, since))

        if not (suspects := list(filter(is_old, changes))):
            return []
        known = set((await self._store.blobs_in(baseline.snapshot)).values())
        return [change for change in suspects if change.new and change.new.blob not in known]

    async def _leave_to_git(self, changes: Sequence[Change], old: Head, new: Head) -> None:
        """Only a file that was as committed before and is so now, or a forced checkout could cost the user's edits."""
        self.ledger.move_head(old.label, new.label)
        found, written = {it.path: it.old for it in changes}, await self._repository.checked_out(old, new)
        # A merge with conflicts writes its files in one spell, and moves HEAD in a later one.
        ends = {
            path: ({(found.get(path, line.undo_to), was), (line.undo_to, was)}, (line.last, now))
            for path, (was, now) in written.items()
            if (line := self.ledger.lines.get(path))
        }
        same = await as_committed(self._store, {pair for firsts, last in ends.values() for pair in (*firsts, last)})
        for path, (firsts, last) in ends.items():
            if last in same and firsts & same:
                self.ledger.keep(path, "git")
