"""The steps that a session records, and what follows from them. Everything here is pure.

A step is one small entry rather than a snapshot of the whole history, which would grow with the square of the runs.
"""

import re
from collections.abc import Iterable, Mapping, Sequence
from typing import Any, NamedTuple

ENTRY_TYPE = "checkpoint"
SYMLINK = -1
Entry = Mapping[str, Any]


class Version(NamedTuple):
    """A file's content, as the id of a git blob, and its permission bits or `SYMLINK`."""

    blob: str
    mode: int


class Change(NamedTuple):
    """A side is None where there is no file."""

    path: str
    old: Version | None
    new: Version | None

    def reversed(self) -> "Change":
        return Change(self.path, self.new, self.old)


class Step(NamedTuple):
    """A `run` changed files, and `before` and `after` name its record. An `undo` or `redo` has those of its run.

    A step holds on every branch that has its `anchor`: for a run, its last tool result. If the run's end was
    missed, its last snapshot came late, and also holds the files that someone else `changed_later`. The
    `kept_folders` were there before the run, but empty. `start` is the last entry before it first wrote.

    A `file` step has a record of its own. `taken_back` has the `before` of each run that it reverses, with a path.
    Of the `spent` runs, nothing is left after it.
    """

    entry_id: str
    kind: str
    before: str
    after: str
    anchor: str
    interrupted: bool
    changed_later: frozenset[str]
    kept_folders: frozenset[str]
    start: str
    taken_back: frozenset[tuple[str, str]]
    spent: frozenset[str]


class History(NamedTuple):
    """The last of `done` is for `/undo`, and the last of `undone` for `/redo`."""

    done: list[Step]
    undone: list[Step]


def steps_in(entries: Iterable[Entry]) -> list[Step]:
    steps = []
    for entry in entries:
        if entry.get("customType") != ENTRY_TYPE:
            continue
        match entry.get("data"):
            case {"kind": kind, "before": str(before), "after": str(after), **rest}:
                if kind in ("run", "undo", "redo", "file") and re.fullmatch(r"[0-9a-f]+", before + after):
                    steps.append(_step(entry["id"], kind, before, after, rest))
    return steps


def _step(entry_id: str, kind: str, before: str, after: str, rest: Mapping[Any, object]) -> Step:
    return Step(
        entry_id,
        kind,
        before,
        after,
        anchor=str(rest.get("anchor") or entry_id),
        interrupted=bool(rest.get("interrupted")),
        changed_later=_paths(rest.get("changedLater")),
        kept_folders=_paths(rest.get("keptFolders")),
        start=str(rest.get("start") or ""),
        taken_back=_pairs(rest.get("takenBack")),
        spent=_paths(rest.get("spent")),
    )


def _paths(stored: object) -> frozenset[str]:
    return frozenset(map(str, stored if isinstance(stored, list) else ()))


def _pairs(stored: object) -> frozenset[tuple[str, str]]:
    rows = stored if isinstance(stored, list) else []
    return frozenset((str(row[0]), str(row[1])) for row in rows if isinstance(row, list) and len(row) == 2)


def steps_on(branch: Sequence[Entry], entries: Sequence[Entry]) -> list[Step]:
    ids = {entry["id"] for entry in branch}
    return [step for step in steps_in(entries) if step.entry_id in ids or step.anchor in ids]


def steps_after(step: Step, entries: Sequence[Entry]) -> list[Step]:
    """On any of the branches that go on from it."""
    below, later = {step.entry_id}, []
    for entry in entries:
        if entry.get("parentId") in below:
            below.add(entry["id"])
            later.append(entry)
    return steps_in(later)


def history_of(steps: Iterable[Step]) -> History:
    done: list[Step] = []
    undone: list[Step] = []
    for step in steps:
        source, destination = (done, undone) if step.kind == "undo" else (undone, done)
        if step.kind == "run":
            done.append(step)
            undone.clear()
        elif step.kind == "file":
            done = [run for run in done if run.before not in step.spent]
        elif source:
            destination.append(source.pop())
    return History(done, undone)


def last_of_role(branch: Sequence[Entry], role: str) -> int:
    """The position of the newest such message, or -1."""
    messages = ((at, branch[at].get("message")) for at in reversed(range(len(branch))))
    return next((at for at, message in messages if isinstance(message, dict) and message.get("role") == role), -1)


def combined(changes: Iterable[Change]) -> list[Change]:
    """For each file, from the first change's old side to the last one's new side."""
    by_path: dict[str, Change] = {}
    for change in changes:
        by_path[change.path] = by_path.get(change.path, change)._replace(new=change.new)
    return [change for _, change in sorted(by_path.items()) if change.old != change.new]


class Goal(NamedTuple):
    """What a file should become. It is replaced only if it is now one of the `expected` versions."""

    path: str
    wanted: Version | None
    expected: frozenset[Version | None]


def goals_of(changes: Iterable[Change]) -> list[Goal]:
    return [Goal(change.path, change.new, frozenset([change.old])) for change in changes]


def goals_at(every: Sequence[Change], earlier: Sequence[Change], later: Sequence[Change]) -> list[Goal]:
    """The files as they were at a point in the tree, given the changes of all branches and those around the point.

    What the next change found counts for more than what the previous one left, as it has the user's edits too.
    """
    wanted = {change.path: change.old for change in reversed(every)}
    wanted |= {change.path: change.new for change in earlier}
    wanted |= {change.path: change.old for change in reversed(later)}
    seen: dict[str, set[Version | None]] = {}
    for change in every:
        seen.setdefault(change.path, set()).update((change.old, change.new))
    return [Goal(path, wanted[path], frozenset(seen[path])) for path in sorted(seen)]
