"""Putting files back, without touching any that someone has changed since."""

import asyncio
import errno
import shutil
from collections.abc import Callable, Collection, Iterable, Sequence
from pathlib import Path
from typing import NamedTuple

from pi_textual.bundled.checkpoints.state import Change, Goal, goals_of
from pi_textual.bundled.checkpoints.store import Store
from pi_textual.bundled.checkpoints.worktree import Files, content_of, put, remove
from pi_textual.extensions import PitError
from pi_textual.extensions.helpers import explain


class Plan(NamedTuple):
    """`spared` files have changed since. Those that are as wanted already are in neither list."""

    changes: list[Change]
    spared: list[str]


class Outcome(NamedTuple):
    """`copies` is the folder with what was replaced. After a `failure`, `changes` are those that still stand."""

    changes: list[Change]
    spared: list[str]
    copies: Path | None
    failure: str | None = None


def make_plan(root: Path, goals: Iterable[Goal]) -> Plan:
    """Blocking."""
    plan, files = Plan([], []), Files(root)
    for goal in goals:
        if (now := files.version(goal.path)) == goal.wanted:
            continue
        if now in goal.expected:
            plan.changes.append(Change(goal.path, now, goal.wanted))
        else:
            plan.spared.append(goal.path)
    return plan


async def carry_out(
    agreed: Plan,
    store: Store,
    root: Path,
    kept_folders: Collection[Path],
    rescue: Callable[[list[str]], Path],
    *,
    may_spare: bool = True,
) -> Outcome:
    """All or nothing. The files are checked again, as the user may have taken a while to agree.

    Unless it `may_spare` one, a file that has changed is a failure too: half of a move would be a deletion.
    """
    done: list[Change] = []
    copies = None

    def apply(change: Change, content: bytes) -> None:
        try:
            if change.new:
                put(root, change.path, content, change.new.mode)
            else:
                remove(root, change.path, kept_folders)
            done.append(change)
        except OSError as error:
            if error.errno not in (errno.EEXIST, errno.ENOTEMPTY, errno.ENOTDIR):
                raise PitError(f"Cannot write {change.path}: {error.strerror}") from error
            plan.spared.append(change.path)  # someone's later work is in its way

    def remove_all() -> None:
        for change in plan.changes:
            if not change.new:
                apply(change, b"")

    async with store.locked():
        plan = await asyncio.to_thread(make_plan, root, goals_of(agreed.changes))
        try:
            if replaced := [change.path for change in plan.changes if change.old]:
                copies = await asyncio.to_thread(rescue, replaced)
            # Removals come first, as they may free the name of a file or of a folder.
            await asyncio.to_thread(remove_all)
            writes = [(change, change.new.blob) for change in plan.changes if change.new]
            async for (change, _), content in store.each_with_content(writes, lambda pair: pair[1]):
                await asyncio.to_thread(apply, change, content)
            if plan.spared and not may_spare:
                raise PitError(f"{plan.spared[0]} has changed since, or something else is in its place")
        except (PitError, OSError) as error:
            left = await asyncio.to_thread(_reverse, done, root, copies, kept_folders)
            return Outcome(left, [], copies if left else None, explain(error).removesuffix("."))
    return Outcome(sorted(done), sorted(agreed.spared + plan.spared), copies)


def _reverse(done: Sequence[Change], root: Path, copies: Path | None, kept_folders: Collection[Path]) -> list[Change]:
    left = []
    for change in reversed(done):
        try:
            if change.old and copies:
                put(root, change.path, content_of(copies / change.path), change.old.mode)
            else:
                remove(root, change.path, kept_folders)
        except OSError:
            left.append(change)
    if copies and not left:
        shutil.rmtree(copies, ignore_errors=True)
    return sorted(left)
