"""Keeping the stores small: packing them, and dropping the records that have expired, or that there is no room for."""

import asyncio
import os
import shutil
from collections.abc import Callable, Collection, Iterable, Mapping
from contextlib import suppress
from pathlib import Path

from pi_textual.bundled.checkpoints.ledger import Ledger
from pi_textual.bundled.checkpoints.records import load_snapshot, record_files
from pi_textual.bundled.checkpoints.run_note import RunNote
from pi_textual.bundled.checkpoints.store import INDEX_NOTES, KEPT_DAYS, MAX_STORE_BYTES, Gone, Store, as_input
from pi_textual.extensions import PitError
from pi_textual.extensions.helpers import format_bytes

DAY = 86_400
_PACKED = "packed.json"
_LEAST_GROWTH = 1 << 20
_MOST_OBJECT_FILES = 2000


def stores_in(folder: Path, env: Mapping[str, str], clock: Callable[[], float]) -> list[Store]:
    """Blocking."""
    return [Store(path, env, clock) for path in folder.glob("*/") if path.is_dir() and any(path.iterdir())]


async def prune(stores: Path, env: Mapping[str, str], clock: Callable[[], float]) -> None:
    """Every work tree's store, at most once a day. What fails is tried again the next day."""
    stamp, now = stores / "pruned", clock()
    with suppress(OSError):
        if stamp.exists() and abs(now - stamp.stat().st_mtime) < DAY:
            return
        for store in await asyncio.to_thread(stores_in, stores, env, clock):
            with suppress(PitError, OSError):  # one damaged store must not keep the others from shrinking
                await _prune_store(store, now - KEPT_DAYS * DAY)
        stamp.touch(0o600)
        os.utime(stamp, (now, now))


async def _prune_store(store: Store, oldest: float) -> None:
    def expired() -> list[Path]:
        return [path for path in _holders(store) if path.stat().st_mtime < oldest]

    if await asyncio.to_thread(expired):
        async with store.locked():
            await drop(store, await asyncio.to_thread(expired))


async def drop(store: Store, files: Collection[Path]) -> None:
    """Delete records, and the contents that only they needed. The store must be locked."""

    def delete() -> bool:
        for path in files:
            if path.name == INDEX_NOTES:
                store.forget_index()
            else:
                path.unlink(missing_ok=True)
        return bool(_holders(store))

    if await asyncio.to_thread(delete):
        await _pack(store)
    else:
        await asyncio.to_thread(_empty, store)


async def compact_if_grown(store: Store) -> None:
    """Packing after growth by a quarter keeps its cost in step with what was added. The store must be locked."""
    size, count = await asyncio.to_thread(_size, store)
    packed = store.read(_PACKED)
    last_size, last_count = packed if isinstance(packed, list) else (size, count)
    has_grown = size - last_size > max(_LEAST_GROWTH, last_size / 4) or count - last_count > _MOST_OBJECT_FILES
    is_due = has_grown or size > MAX_STORE_BYTES
    if is_due:
        with suppress(PitError):  # it takes room to make room, and the snapshot is safe either way
            await _pack(store)
        await _keep_under_cap(store)
    if is_due or not packed:
        await asyncio.to_thread(lambda: store.write(_PACKED, _size(store)))


async def _keep_under_cap(store: Store) -> None:
    while (await asyncio.to_thread(_size, store))[0] > MAX_STORE_BYTES:
        records = await asyncio.to_thread(lambda: sorted(record_files(store), key=lambda it: it.stat().st_mtime_ns))
        if not records:
            await asyncio.to_thread(_empty, store)
            raise PitError(f"The files need more than the {format_bytes(MAX_STORE_BYTES)} that checkpoints may take.")
        await drop(store, records[: len(records) // 4 + 1])


async def _pack(store: Store) -> None:
    """Into one file, in which a version is stored as its difference from another. Git itself keeps the index's."""
    needed = await asyncio.to_thread(_needed, store)
    listing = await store.git("cat-file", "--batch-check", stdin="".join(f"{each}\n" for each in needed).encode())
    kinds = dict(row.split()[:2] for row in listing.decode().splitlines())
    modes = {"blob": "100644", "tree": "040000"}
    # Git looks for likeness among objects whose names end alike.
    rows = (f"{modes[kind]} {kind} {it}\t{it}-{Path(needed[it]).name}" for it, kind in kinds.items() if kind in modes)
    kept = await store.git("mktree", "-z", stdin=as_input(rows))
    await store.git("update-ref", "refs/kept", kept.decode().strip())
    try:
        await store.git("repack", "-adnq", "--window-memory=128m", "--threads=2", "--no-write-bitmap-index")
    finally:
        for unfinished in store.folder.glob("objects/pack/*tmp*"):
            unfinished.unlink()
    await store.git("prune", "--expire=now")


def _needed(store: Store) -> dict[str, str]:
    """The ids of blobs and trees, each with a name."""
    needed: dict[str, str] = {}
    for path in record_files(store):
        if ledger := Ledger.from_json(store.read(f"changes/{path.name}")):
            needed |= ledger.blobs
        else:
            with suppress(Gone):
                needed[load_snapshot(store, path.stem).tree] = "tree"
    for path in _notes(store):
        with suppress(Gone):
            if run := RunNote(store, f"runs/{path.name}").left_open():
                needed |= run.ledger.blobs
                if run.spell:
                    needed[run.spell.baseline.snapshot.tree] = "tree"
    return needed


def _notes(store: Store) -> Iterable[Path]:
    return store.folder.glob("runs/*.json")


def _holders(store: Store) -> list[Path]:
    return [*record_files(store), *_notes(store), *store.folder.glob(INDEX_NOTES)]


def _size(store: Store) -> tuple[int, int]:
    """In bytes and in files."""
    files = store.object_files()
    return sum(map(os.path.getsize, files)), len(files)


def _empty(store: Store) -> None:
    """The folder itself stays, as it is the lock. The attributes go first: they mark a store that is whole."""
    (store.folder / "info/attributes").unlink()
    for path in store.folder.iterdir():
        if path.is_dir():
            shutil.rmtree(path)
        else:
            path.unlink()
