"""What `/diff` can show: the runs of this session, or the work tree against a git revision."""

import asyncio
from collections.abc import Callable, Sequence
from dataclasses import replace
from typing import NamedTuple, Protocol

from pi_textual.bundled.checkpoints import state, text
from pi_textual.bundled.checkpoints.ledger import Ledger
from pi_textual.bundled.checkpoints.patches import LINK, SUBMODULE, FileDiff, compare
from pi_textual.bundled.checkpoints.recorder import Recorder
from pi_textual.bundled.checkpoints.revision import Revision
from pi_textual.bundled.checkpoints.runs import Runs
from pi_textual.bundled.checkpoints.state import SYMLINK, Change, Step, Version
from pi_textual.bundled.checkpoints.store import Gone, Store
from pi_textual.bundled.checkpoints.undo import WayBack
from pi_textual.bundled.checkpoints.worktree import blob_id, keep_files
from pi_textual.extensions import Context, Entry, PitError
from pi_textual.extensions.answers import is_answer

_SHARED = "also changed by someone else"


class Comparison(NamedTuple):
    """With no `files`, the `notes` say why."""

    subject: str
    files: list[FileDiff]
    notes: list[str]


class Source(Protocol):
    async def compare(self) -> Comparison:
        """As things stand now."""

    async def way_back(self, file: FileDiff) -> WayBack:
        """For a file of the latest comparison. Raises PitError if there is none."""


class RunSource:
    """`which` is `last`, `all`, or `prompt` for all the runs since the last prompt that answers no pin."""

    def __init__(self, ctx: Context, recorder: Recorder, which: str) -> None:
        self._ctx, self._recorder, self._which = ctx, recorder, which
        self._runs = Runs(ctx, recorder)
        self._ledgers: dict[Step, Ledger] = {}
        self._first: int | None = None

    async def compare(self) -> Comparison:
        unrecorded = await self._recorder.changes_so_far()
        steps = await self._runs.steps()
        history = state.history_of(steps)
        runs = self._chosen(history.done, has_unrecorded=bool(unrecorded))
        self._ledgers = await self._runs.ledgers_of(runs, steps)
        if runs and not self._ledgers and not unrecorded:
            raise Gone
        every = [*(change for ledger in self._ledgers.values() for change in ledger.changes), *unrecorded]
        changes = state.combined(every)
        subject, not_covered = self._subject(runs, bool(unrecorded)), text.not_covered(self._recorder.is_repository)
        if not changes:
            lead = "No changes to show." if self._ctx.is_idle else "Nothing has changed so far."
            hint = "/redo brings back what was undone." if history.undone else not_covered
            return Comparison(subject, [], [lead, hint])
        notes = [text.INTERRUPTED] if any(run.interrupted for run in runs) else []
        if len(self._ledgers) < len(runs):
            notes.append("Runs whose checkpoints are gone are left out.")
        if not self._recorder.is_repository:
            notes.append(not_covered)
        shared = self._changed_by_others(every)
        files = await compare(self._recorder.store, changes)
        files = [replace(it, remark=it.remark or _SHARED) if it.path in shared else it for it in files]
        return Comparison(subject, files, notes)

    async def way_back(self, file: FileDiff) -> WayBack:
        way = WayBack([], [])
        for path in file.paths:
            self._add_way_back(path, way)
        return way

    def _add_way_back(self, path: str, way: WayBack) -> None:
        """As far as repeating `/undo` would go, which is not past a version that someone else wrote."""
        ledgers = [ledger for ledger in self._ledgers.values() if path in ledger.lines]
        if not ledgers:
            raise PitError(f"That run has ended since it was shown. {text.LOOK_AGAIN}")
        now = wanted = ledgers[-1].lines[path].last
        obstacle = ""
        while ledgers and not obstacle:
            ledger = ledgers.pop()
            if ledger.lines[path].last != wanted:
                obstacle = text.KEPT_BETWEEN
                break
            wanted = ledger.lines[path].undo_to
            if reason := ledger.kept.get(path):
                obstacle = f"{text.KEPT[reason]}."
            for change in ledger.kept_beside(path):
                way.changes.append(change)
                way.remarks.append(f"{text.KEPT['moved']}: {text.shown_path(change.path)}")
        if wanted == now and obstacle:
            raise PitError(f"{text.shown_path(path)} stays. {obstacle}")
        way.changes.append(Change(path, now, wanted))
        way.remarks.extend(filter(None, [obstacle]))

    def _changed_by_others(self, changes: Sequence[Change]) -> set[str]:
        """Between two runs, or between two tools of one."""
        paths = {path for each in self._ledgers.values() for path, reason in each.kept.items() if reason == "edited"}
        latest: dict[str, Version | None] = {}
        for path, old, new in changes:
            if latest.get(path, old) != old:
                paths.add(path)
            latest[path] = new
        return paths

    def _chosen(self, done: Sequence[Step], *, has_unrecorded: bool) -> Sequence[Step]:
        """A reload never goes back to an earlier run than was shown at first."""
        if self._first is None:
            self._first = len(done) if has_unrecorded else max(0, len(done) - 1)
            if self._which == "all":
                self._first = 0
            elif self._which == "prompt":
                branch = self._ctx.session.branch()
                later = {entry["id"] for entry in branch[_last_prompt(branch) + 1 :]}
                self._first = next((at for at, run in enumerate(done) if run.entry_id in later), self._first)
        return done[self._first :]

    def _subject(self, runs: Sequence[Step], has_unrecorded: bool) -> str:
        if self._which == "all":
            return "This session"
        if has_unrecorded or not runs:
            return "This run so far"
        if len(runs) > 1:
            return f"Last {len(runs)} runs"
        return "Last run" if self._runs.is_latest(runs[-1]) and self._ctx.is_idle else "An earlier run"


class RevisionSource:
    """`store` raises PitError where there is none; only taking a file back needs it."""

    def __init__(self, revision: Revision, store: Callable[[], Store]) -> None:
        self._revision, self._store = revision, store

    async def compare(self) -> Comparison:
        files, notes = await self._revision.compare()
        if not files:
            notes = [f"Nothing differs from {self._revision.label}.", *notes]
        return Comparison(f"Since {self._revision.label}", files, notes)

    async def way_back(self, file: FileDiff) -> WayBack:
        name, store = text.shown_path(file.path), self._store()
        if SUBMODULE in (file.old_mode, file.new_mode):
            raise PitError(f"{name} is a repository of its own, so it is left to git.")
        async with store.locked():
            now = await keep_files(store, self._revision.root, file.paths)
        if now.keys() != set(file.paths):
            raise PitError(f"{name} is too large to take back, or cannot be read.")
        # What the user has not seen must not go.
        files, _ = await self._revision.compare()
        if file not in files:
            raise PitError(f"{name} has changed since it was shown. {text.LOOK_AGAIN}")
        is_there_unseen = file.old_path and file.old_path != file.new_path and now[file.old_path]
        if is_there_unseen or await self._revision.overlooks(file.paths):
            raise PitError(f"Git does not look at what is in {name} now, so it is left alone.")
        wanted: dict[str, Version | None] = dict.fromkeys(file.paths)
        if file.old_path:
            content = await self._revision.content_of(file.old_path, is_link=file.old_mode == LINK)
            async with store.locked():
                await store.pack([content])
            blob = await asyncio.to_thread(blob_id, content)
            wanted[file.old_path] = Version(blob, _old_mode(file, now[file.path]))
        remark = f"All that differs from {self._revision.label} goes, whoever wrote it. Commits stay."
        return WayBack([Change(path, now[path], wanted[path]) for path in file.paths], [remark])


def _old_mode(file: FileDiff, now: Version | None) -> int:
    """Git knows only whether a file can be run, so the other bits stay."""
    if file.old_mode == LINK:
        return SYMLINK
    if now is None or now.mode == SYMLINK:
        return int(file.old_mode, 8)
    if file.old_mode == file.new_mode:
        return now.mode
    if file.old_mode == "755":
        return now.mode | ((now.mode & 0o444) >> 2)  # whoever may read it may run it
    return now.mode & ~0o111


def _last_prompt(branch: Sequence[Entry]) -> int:
    at = state.last_of_role(branch, "user")
    while at > 0 and is_answer(branch, at):
        at = state.last_of_role(branch[:at], "user")
    return at
