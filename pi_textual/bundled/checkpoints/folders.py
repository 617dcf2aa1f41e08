"""Where checkpoints are kept, what they must never copy, and how they go."""

import asyncio
import os
from collections.abc import Callable, Iterable
from contextlib import suppress
from pathlib import Path

from pi_textual.bundled.checkpoints.pruning import drop, prune, stores_in
from pi_textual.bundled.checkpoints.records import record_files
from pi_textual.bundled.checkpoints.rescue import Rescue, prune_copies
from pi_textual.bundled.checkpoints.run_note import RunNote
from pi_textual.bundled.checkpoints.state import steps_in
from pi_textual.bundled.checkpoints.store import INDEX_NOTES, Store
from pi_textual.bundled.checkpoints.worktree import covered_root
from pi_textual.extensions import ExtensionAPI, SessionView

_STORES = "checkpoints"


def store_for(pi: ExtensionAPI, root: Path) -> Store:
    return Store.of(root, _home(pi) / _STORES, pi.env, _clock(pi))


def _clock(pi: ExtensionAPI) -> Callable[[], float]:
    return lambda: pi.now().timestamp()


def rescue_for(pi: ExtensionAPI) -> Rescue:
    return Rescue(_home(pi), pi.ctx.session.id)


def _home(pi: ExtensionAPI) -> Path:
    return pi.data_dir if pi.ctx.session.file else pi.scratch_dir


def private_paths(pi: ExtensionAPI) -> list[Path]:
    """The work tree may be the home folder, or any of these may be a link into it, as with dotfiles."""
    agent, session = pi.data_dir.parent, pi.ctx.session.file
    paths = [*pi.credential_paths(), _home(pi)]
    if session and not session.is_relative_to(agent):
        paths += [session, *session.parent.glob("????-??-??T*_*.jsonl")]
    # A variable that names the home folder must not leave every project without checkpoints.
    home = _real(pi.home)
    return [_real(agent), *(path for path in map(_real, paths) if not home.is_relative_to(path))]


def _real(path: Path) -> Path:
    return Path(os.path.realpath(path))


async def prune_all(pi: ExtensionAPI, delay: float = 0) -> None:
    await asyncio.sleep(delay)
    await asyncio.to_thread(prune_copies, pi.data_dir, pi.now())
    await prune(pi.data_dir / _STORES, pi.env, _clock(pi))


async def forget(pi: ExtensionAPI, deleted: SessionView) -> None:
    """All that is kept for a session, except the runs that a fork of it shares."""
    await asyncio.to_thread(Rescue(pi.data_dir, deleted.id).delete)
    ids = {each for step in steps_in(deleted.entries()) for each in (step.before, step.after)}
    if ids and deleted.file:
        ids -= await asyncio.to_thread(_named_in, deleted.file.parent.glob("*.jsonl"), ids)
    stores, root = pi.data_dir / _STORES, covered_root(Path(str(deleted.header.get("cwd"))))
    # A session in which no tool ran has no record, and has filled the index of its work tree all the same.
    own_folder = Store.of(root, stores, pi.env, _clock(pi)).folder

    def files_in(store: Store) -> list[Path]:
        files = [path for path in record_files(store) if path.stem.split("-")[0] in ids]
        note = RunNote.of(store, deleted.id).path
        return [*files, note] if note.exists() else files

    for store in await asyncio.to_thread(stores_in, stores, pi.env, _clock(pi)):
        files = await asyncio.to_thread(files_in, store)
        if files or store.folder == own_folder:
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
