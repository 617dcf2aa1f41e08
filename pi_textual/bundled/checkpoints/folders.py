"""Where checkpoints are kept, what they must never copy, and how they go."""

import asyncio
import os
from collections.abc import Iterable
from contextlib import suppress
from pathlib import Path

from pi_textual.bundled.checkpoints.pruning import drop, prune, stores_in
from pi_textual.bundled.checkpoints.records import record_files
from pi_textual.bundled.checkpoints.rescue import Rescue
from pi_textual.bundled.checkpoints.run_note import RunNote
from pi_textual.bundled.checkpoints.state import steps_in
from pi_textual.bundled.checkpoints.store import INDEX_NOTES, Store
from pi_textual.extensions import ExtensionAPI, SessionView

_STORES = "checkpoints"


def store_for(pi: ExtensionAPI, root: Path) -> Store:
    return Store.of(root, _home(pi) / _STORES, pi.env, lambda: pi.now().timestamp())


def rescue_for(pi: ExtensionAPI) -> Rescue:
    return Rescue(_home(pi), pi.ctx.session.id)


def _home(pi: ExtensionAPI) -> Path:
    return pi.data_dir if pi.ctx.session.file else pi.scratch_dir


def private_paths(pi: ExtensionAPI) -> list[Path]:
    """Each may be a link into the work tree, as with dotfiles, or the work tree may be the home folder."""
    agent = pi.data_dir.parent
    own = [agent, _home(pi), pi.ctx.session.file, *(agent / name for name in ("sessions", "auth.json", "models.json"))]
    keys = [pi.home / name for name in (".ssh", ".aws", ".gnupg", ".pi/agent")]
    return [Path(os.path.realpath(path)) for path in (*own, *keys) if path]


async def prune_all(pi: ExtensionAPI, delay: float = 0) -> None:
    await asyncio.sleep(delay)
    await asyncio.to_thread(Rescue(pi.data_dir, "").prune, pi.now())
    await prune(pi.data_dir / _STORES, pi.env, lambda: pi.now().timestamp())


async def forget(pi: ExtensionAPI, deleted: SessionView) -> None:
    """All that is kept for a session, except the runs that a fork of it shares."""
    await asyncio.to_thread(Rescue(pi.data_dir, deleted.id).delete)
    ids = {each for step in steps_in(deleted.entries()) for each in (step.before, step.after)}
    if ids and deleted.file:
        ids -= await asyncio.to_thread(_named_in, deleted.file.parent.glob("*.jsonl"), ids)

    def files_in(store: Store) -> list[Path]:
        note = RunNote.of(store, deleted.id).path
        return [path for path in record_files(store) if path.stem.split("-")[0] in ids] + [note] * note.exists()

    for store in await asyncio.to_thread(stores_in, pi.data_dir / _STORES, pi.env, lambda: pi.now().timestamp()):
        if files := await asyncio.to_thread(files_in, store):
            async with store.locked():
                # The index has the files as the session left them.
                await drop(store, [*files, store.folder / INDEX_NOTES])


def _named_in(sessions: Iterable[Path], ids: set[str]) -> set[str]:
    found: set[str] = set()
    for path in sessions:
        with suppress(OSError), path.open("rb") as file:
            for line in file:
                if b'"checkpoint"' in line:
                    found |= ids.intersection(line.decode(errors="replace").split('"'))
    return found
