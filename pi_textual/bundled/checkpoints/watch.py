"""Follows one run's changes: a snapshot at each end of every spell in which its tools can write."""

import asyncio
import time
from collections.abc import Collection, Mapping, Sequence
from contextlib import suppress
from pathlib import Path

from pi_textual.bundled.checkpoints.birth import is_older
from pi_textual.bundled.checkpoints.checkouts import leave_to_git
from pi_textual.bundled.checkpoints.head import Head, Repository
from pi_textual.bundled.checkpoints.ledger import Ledger
from pi_textual.bundled.checkpoints.origins import Clues
from pi_textual.bundled.checkpoints.pruning import compact_if_grown
from pi_textual.bundled.checkpoints.run_note import RunNote, Spell, Unfinished
from pi_textual.bundled.checkpoints.scan import Baseline
from pi_textual.bundled.checkpoints.snapshots import Later, Snapshotter
from pi_textual.bundled.checkpoints.state import Change
from pi_textual.bundled.checkpoints.store import Store
from pi_textual.bundled.checkpoints.worktree import Files
from pi_textual.extensions import channels
from pi_textual.extensions.helpers import GitError


class Watch:
    """`changed_later` has the files that were written after a crash cut the run off."""

    def __init__(
        self, root: Path, store: Store, note: RunNote, env: Mapping[str, str], excluded: Collection[Path]
    ) -> None:
        self._root, self._store, self._note = root, store, note
        self._snapshotter, self._env = Snapshotter(store, root, env, excluded), env
        self._clues = Clues()
        self.spell: Spell | None = None
        self.start_afresh()

    def start_afresh(self) -> None:
        """A spell that is under way counts with the next run."""
        self.ledger = Ledger()
        self.empty_folders = list(self.spell.baseline.empty_folders) if self.spell else []
        self.changed_later: list[str] = []
        self._covered: set[str] | None = None
        self._started_ns = time.time_ns()

    @property
    def is_open(self) -> bool:
        return self.spell is not None

    async def warm_up(self) -> None:
        """Copy what has changed since the store was last used, so that no tool waits for all of it."""
        async with self._store.locked():
            await self._snapshotter.before()

    async def open(self) -> None:
        async with self._store.locked():
            baseline = await self._snapshotter.before(self._covered or ())
            spell = Spell(baseline, await self._heads(baseline.repositories))
            self._clues = Clues()
            if self._covered is None:
                self.empty_folders, self._started_ns = list(baseline.empty_folders), baseline.started_ns
            await self._note.save(Unfinished(self.ledger, self.empty_folders, spell))
            self.spell = spell

    async def expect(self, call: channels.Writer, cwd: Path, home: Path) -> None:
        """A call is about to run."""
        if isinstance(call["command"], str):
            await asyncio.to_thread(self._clues.read, call["command"], cwd, home)

    async def so_far(self) -> list[Change]:
        """In their order, with those of a spell that is under way."""
        if not self.spell:
            return self.ledger.changes
        async with self._store.locked():
            return [*self.ledger.changes, *await self._snapshotter.peek(self.spell.baseline)]

    async def close(self, *, is_late: bool = False) -> None:
        assert self.spell
        baseline, heads = self.spell
        self.spell = None
        async with self._store.locked():
            later = await self._snapshotter.after(baseline)
            changes = await self._store.changes(baseline.snapshot, later.snapshot)
            if is_late:
                self.changed_later = await asyncio.to_thread(self._note.changed_later, self._root, changes)
            moved = await self._moved_in(changes, baseline, later)
            self._covered = later.covered
            for change in changes:
                self.ledger.add(change)
            for path, old, new in moved:
                if old and new:
                    self.ledger.keep_beside(path, new)
                else:
                    self.ledger.keep(path, "moved")
            for prefix, head in (await self._heads(heads)).items():
                if head != heads[prefix]:
                    await self._follow_head(prefix, heads[prefix], head, changes)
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
        """Those whose content is older than the spell, and may be nowhere else."""

        def find() -> tuple[list[Change], list[Change]]:
            files, created = Files(self._root), [change.path for change in changes if not change.old]
            dated = []
            datable = [] if self._clues.only_copied else changes
            for change in datable:
                # To draft a file elsewhere and move it over the real one is only a way to edit.
                since = self._started_ns if change.old else baseline.started_ns
                if change.new and (found := files.look(change.path)) and is_older(found.st_mtime_ns, since):
                    dated.append(change)
            alike = self._clues.rewritten(self._root, baseline.files, created)
            return dated, [change for change in changes if change.path in alike]

        dated, rewritten = await asyncio.to_thread(find)
        moved = set(later.older)
        if dated or rewritten:
            known = set((await self._store.blobs_in(baseline.snapshot)).values())
            moved |= {it.path for it in dated + rewritten if it.new and it.new.blob not in known}
            # A folder stays whole, though one of its files may be like one that was there.
            folders = {Path(path).parent for path in moved} - {Path()}
            moved |= {it.path for it in dated if not it.old and folders.intersection(Path(it.path).parents)}
        return [change for change in changes if change.path in moved]

    async def _heads(self, prefixes: Collection[str]) -> dict[str, Head]:
        return {prefix: await Repository(self._root / prefix, self._env).head() for prefix in prefixes}

    async def _follow_head(self, prefix: str, old: Head, new: Head, changes: Sequence[Change]) -> None:
        repository = Repository(self._root / prefix, self._env)
        with suppress(GitError):
            written = await repository.checked_out(old, new)
            await leave_to_git(self.ledger, changes, written, prefix, repository, self._store)
        self.ledger.move_head(prefix, old.label, new.label)
