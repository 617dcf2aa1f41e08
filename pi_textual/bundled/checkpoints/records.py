"""The ledgers of finished runs, in the store."""

import asyncio
import os
from pathlib import Path

from pi_textual.bundled.checkpoints.ledger import Ledger
from pi_textual.bundled.checkpoints.state import Step
from pi_textual.bundled.checkpoints.store import Gone, Snapshot, Store


def save_ledger(store: Store, ledger: Ledger) -> dict[str, str]:
    """Blocking. Gives the two ids by which the session's entries name the run."""
    before, after = os.urandom(12).hex(), os.urandom(12).hex()
    store.write(f"changes/{before}-{after}.json", ledger.to_json())
    return {"before": before, "after": after}


async def load_ledger(store: Store, step: Step) -> Ledger:
    """Raises Gone."""
    stored = await asyncio.to_thread(store.read, f"changes/{step.before}-{step.after}.json")
    if not (ledger := Ledger.from_json(stored)):
        before = await asyncio.to_thread(load_snapshot, store, step.before)
        after = await asyncio.to_thread(load_snapshot, store, step.after)
        ledger = Ledger()
        for change in await store.changes(before, after):
            ledger.add(change)
    for path in step.changed_later:
        ledger.lines.pop(path, None)
    return ledger


def load_snapshot(store: Store, snapshot_id: str) -> Snapshot:
    """Blocking. Format 1 kept a run as two whole snapshots. Raises Gone."""
    match store.read(f"snapshots/{snapshot_id}.json"):
        case {"tree": str(tree), "usualMode": int(usual_mode), "modes": dict(modes)}:
            return Snapshot(tree, usual_mode, modes)
    raise Gone


def record_files(store: Store) -> list[Path]:
    """Blocking. The name of each is made of the ids that it is known by."""
    return [path for kind in ("changes", "snapshots") for path in store.folder.glob(f"{kind}/*.json")]
