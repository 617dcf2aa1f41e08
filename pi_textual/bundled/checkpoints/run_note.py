"""A note in the store about a session's latest run, so that a crash does not lose it."""

import asyncio
import os
import time
from collections.abc import Iterable, Mapping
from contextlib import suppress
from pathlib import Path
from typing import Any, NamedTuple

from pi_textual.bundled.checkpoints.head import Head
from pi_textual.bundled.checkpoints.ledger import Ledger
from pi_textual.bundled.checkpoints.records import load_snapshot
from pi_textual.bundled.checkpoints.scan import Baseline
from pi_textual.bundled.checkpoints.state import Change
from pi_textual.bundled.checkpoints.store import Snapshot, Store, digest
from pi_textual.bundled.checkpoints.worktree import Files

_BEAT_SECONDS = 1


class Spell(NamedTuple):
    """How things stood when tools began to write. `heads` has one for each repository, by its prefix."""

    baseline: Baseline
    heads: Mapping[str, Head]


class Unfinished(NamedTuple):
    """A run so far. `empty_folders` are those that it found."""

    ledger: Ledger
    empty_folders: list[str]
    spell: Spell | None


class RunNote:
    """During a spell, its modification time is the latest at which a tool may have changed a file."""

    def __init__(self, store: Store, name: str) -> None:
        self._store, self._name = store, name
        self.path = store.folder / name

    @classmethod
    def of(cls, store: Store, session_id: str) -> "RunNote":
        return cls(store, f"runs/{digest(session_id.encode(errors='replace'))}.json")

    async def save(self, run: Unfinished) -> None:
        note: dict[str, Any] = {"ledger": run.ledger.to_json(), "empty": run.empty_folders}
        if run.spell:
            baseline, heads = run.spell
            note |= {"before": baseline.snapshot, "since": baseline.started_ns, "leftOut": baseline.left_out}
            note |= {"heads": heads}
        await asyncio.to_thread(self._store.write, self._name, note)

    async def close(self, anchor: str | None) -> None:
        await asyncio.to_thread(self._store.write, self._name, {"anchor": anchor})

    async def is_closed_at(self, anchor: str) -> bool:
        return bool(await asyncio.to_thread(self._store.read, self._name) == {"anchor": anchor})

    def left_open(self) -> Unfinished | None:
        """Blocking. The baseline of its spell lacks the list of files."""
        match note := self._store.read(self._name):
            case {"empty": list(empty)}:
                return Unfinished(Ledger.from_json(note.get("ledger")) or Ledger(), empty, self._spell_in(note))
        return None

    def _spell_in(self, note: dict[str, Any]) -> Spell | None:
        match note:
            case {"before": [str(tree), int(usual), dict(modes)], "since": int(since), "leftOut": dict(left_out)}:
                heads = {prefix: Head(*head) for prefix, head in note.get("heads", {}).items()}
                return Spell(Baseline(Snapshot(tree, usual, modes), since, set(), left_out, (), ()), heads)
            case {"before": str(name), "leftOut": dict(left_out)}:  # format 1
                snapshot = load_snapshot(self._store, name)
                since = (self._store.folder / f"snapshots/{name}.json").stat().st_mtime_ns
                inodes = {path: int(it.split()[0]) if it else None for path, it in left_out.items()}
                return Spell(Baseline(snapshot, since, set(), inodes, (), ()), {})
        return None

    async def beat(self) -> None:
        """To run for as long as tools do."""
        with suppress(OSError):
            while True:
                until = time.time() + 2 * _BEAT_SECONDS
                os.utime(self.path, (until, until))
                await asyncio.sleep(_BEAT_SECONDS)

    def changed_later(self, root: Path, changes: Iterable[Change]) -> list[str]:
        """Blocking. The files that no tool of the run can have left as they are."""
        ended, files = self.path.stat().st_mtime_ns, Files(root)
        return [path for path, _, new in changes if new and (it := files.status(path)) and it.st_ctime_ns > ended]
