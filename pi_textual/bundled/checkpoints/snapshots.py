"""Taking a snapshot. The store's index tells what changed since the last one, and only those files are read."""

import asyncio
import os
import re
import stat
import time
from collections import Counter
from collections.abc import AsyncIterator, Awaitable, Iterable, Iterator, Mapping, Sequence
from contextlib import asynccontextmanager, suppress
from pathlib import Path
from typing import Any, NamedTuple

from pi_textual.bundled.checkpoints.birth import born_before
from pi_textual.bundled.checkpoints.scan import Baseline, Scan
from pi_textual.bundled.checkpoints.state import Change
from pi_textual.bundled.checkpoints.store import INDEX_NOTES, Snapshot, Store, as_input, names_in
from pi_textual.bundled.checkpoints.worktree import Files, keep_files, list_files, list_ignored
from pi_textual.extensions import PitError
from pi_textual.extensions.helpers import GitError

_WORTH_A_PACK = 200


class _Notes(NamedTuple):
    """What the index lacks. Git compares whole seconds, so it may miss a chmod of the files that were `recent`."""

    usual_mode: int | None
    modes: dict[str, int]
    recent: list[str]


class Later(NamedTuple):
    """A snapshot after a baseline. The `older` files are new in the work tree, but existed before the baseline."""

    snapshot: Snapshot
    covered: set[str]
    older: set[str]


class Snapshotter:
    """Takes snapshots of the work tree at `root`, except for the `excluded` paths. The store must be locked."""

    def __init__(self, store: Store, root: Path, env: Mapping[str, str], excluded: Iterable[Path] = ()) -> None:
        self._store, self._root, self._env = store, root, env
        self._excluded = {str(path.relative_to(root)) for path in excluded if root in path.parents}
        self._left_in_index: tuple[tuple[int, ...], set[str]] = ((), set())

    async def before(self, covered: Iterable[str] = ()) -> Baseline:
        """What a run has `covered` so far stays so, whatever became of the ignore rules."""
        started_ns = time.time_ns()
        snapshot, scan, _ = await self._take(None, set(covered))
        return await asyncio.to_thread(scan.as_baseline, snapshot, started_ns)

    async def after(self, baseline: Baseline) -> Later:
        """Of new files and those of the baseline."""
        snapshot, scan, older = await self._take(baseline, set())
        return Later(snapshot, scan.covered, older)

    async def peek(self, baseline: Baseline) -> list[Change]:
        """What has changed since the baseline. The index stays as it is, since `after` needs its inodes."""
        compared = ("diff-index", "-z", "--name-only", baseline.snapshot.tree)
        scan, _ = await self._scan(baseline, set(), compared, ())
        now = await keep_files(self._store, self._root, scan.written.keys() | (baseline.files - scan.covered))
        before = await self._store.versions_in(baseline.snapshot)
        return [Change(path, before.get(path), it) for path, it in now.items() if it != before.get(path)]

    async def _take(self, baseline: Baseline | None, covered: set[str]) -> tuple[Snapshot, Scan, set[str]]:
        try:
            async with self._giving_room_back():
                return await self._attempt(baseline, covered)
        except GitError:
            # The index may be damaged, or a file changed while it was read. Both heal by starting afresh.
            self._store.forget_index()
            async with self._giving_room_back():
                return await self._attempt(baseline, covered)

    @asynccontextmanager
    async def _giving_room_back(self) -> AsyncIterator[None]:
        def remove_all_but(held: set[str]) -> None:
            if new := self._store.object_files() - held:
                self._store.forget_index()
            for path in (*map(Path, new), *self._store.folder.glob("fast_import_crash_*")):
                path.unlink(missing_ok=True)

        held = await asyncio.to_thread(self._store.object_files)
        try:
            yield
        except (PitError, OSError):
            await asyncio.to_thread(remove_all_but, held)
            raise

    async def _attempt(self, baseline: Baseline | None, covered: set[str]) -> tuple[Snapshot, Scan, set[str]]:
        started = int(time.time() - 0.1)
        notes = await asyncio.to_thread(self._read_notes)
        scan, indexed = await self._scan(baseline, covered, ("diff-files", "-z", "--name-only"), notes.recent)
        older = await self._older(scan, baseline) if baseline else set()
        usual_mode, modes = await asyncio.to_thread(self._write_notes, notes, scan, started)
        # Git rereads a file that looks unchanged only if its modification time is recent, and that can be set back.
        backdated = {path for path in notes.recent if (it := scan.written.get(path)) and it.st_mtime < int(it.st_ctime)}
        if dropped := (indexed - scan.covered) | backdated:
            await self._update_index(dropped, "--force-remove")
        if len(scan.written) >= _WORTH_A_PACK:
            await self._store.pack(_contents(self._root, scan.written))
        if scan.written:
            await self._update_index(sorted(scan.written), "--add", "--remove", "--replace")
        tree = (await self._store.git("write-tree")).decode().strip()
        self._left_in_index = (self._index_stamp(), scan.covered)
        return Snapshot(tree, usual_mode, modes), scan, older

    async def _scan(
        self, baseline: Baseline | None, covered: set[str], compared: Sequence[str], recent: Iterable[str]
    ) -> tuple[Scan, set[str]]:
        """Also gives the paths in the index. `compared` is the git command that names the files to look at."""
        (listed, ignored), indexed, modified = await _all_of(
            self._list("", baseline), self._indexed(), self._names(*compared)
        )
        scan = await asyncio.to_thread(Scan, self._root, indexed, modified.union(recent), self._excluded, baseline)
        await asyncio.to_thread(scan.add, listed | covered, ignored)
        while scan.nested:
            folder = scan.nested.pop()
            try:
                listed, ignored = await self._list(f"{folder}/", baseline)
            except GitError:
                listed, ignored = set(), {folder}
            # Where `.git` is not a repository after all, git names the folder itself.
            await asyncio.to_thread(scan.add, listed - {f"{folder}/./"}, ignored)
        return scan, indexed

    async def _older(self, scan: Scan, baseline: Baseline) -> set[str]:
        """To be asked while the index is still the baseline's, which has the inodes of its files."""

        def find() -> dict[str, int]:
            files, since = Files(self._root), baseline.started_ns
            new = ((path, files.look(path)) for path in scan.covered - baseline.files)
            return {path: it.st_ino for path, it in new if it and born_before(f"{self._root}/{path}", it, since)}

        if not (older := await asyncio.to_thread(find)):
            return set()
        listing = await self._store.git("ls-files", "--debug", "-z", work_tree=self._root)
        rows = re.findall(rb"([^\0]*)\0.*\n.*\n.*\tino: (\d+)\n.*\n.*\n", listing)
        renamed = {int(inode) for path, inode in rows if os.fsdecode(path) in baseline.files}
        return {path for path, inode in older.items() if inode & 0xFFFFFFFF not in renamed}

    async def _list(self, prefix: str, baseline: Baseline | None) -> tuple[set[str], set[str]]:
        if baseline:
            return await list_files(self._root, prefix, self._env), set()
        files, ignored = await _all_of(*(each(self._root, prefix, self._env) for each in (list_files, list_ignored)))
        return files, ignored

    async def _indexed(self) -> set[str]:
        """Git is asked only if someone else has written the index since."""
        stamp, paths = self._left_in_index
        return paths if stamp == self._index_stamp() else await self._names("ls-files", "-z")

    def _index_stamp(self) -> tuple[int, ...]:
        index = self._store.folder / "index"
        return (found.st_ino, found.st_mtime_ns, found.st_size) if index.exists() and (found := index.stat()) else ()

    async def _names(self, *command: str) -> set[str]:
        return set(names_in(await self._store.git(*command, work_tree=self._root)))

    async def _update_index(self, paths: Iterable[str], *options: str) -> None:
        await self._store.git("update-index", *options, "-z", "--stdin", work_tree=self._root, stdin=as_input(paths))

    def _read_notes(self) -> _Notes:
        match self._store.read(INDEX_NOTES):
            case [int(usual_mode), dict(modes), list(recent)]:
                return _Notes(usual_mode, modes, recent)
        self._store.forget_index()
        return _Notes(None, {}, [])

    def _write_notes(self, notes: _Notes, scan: Scan, started: int) -> tuple[int, dict[str, int]]:
        """Before the index is written, so that being stopped in between only means looking at some files again."""
        fresh = {path: stat.S_IMODE(it.st_mode) for path, it in scan.written.items() if stat.S_ISREG(it.st_mode)}
        usual = notes.usual_mode
        if usual is None:
            usual = Counter([0o644, *fresh.values()]).most_common(1)[0][0]
        modes = {path: mode for path, mode in notes.modes.items() if path in scan.covered and path not in scan.written}
        modes |= {path: mode for path, mode in fresh.items() if mode != usual}
        recent = [path for path, found in scan.written.items() if found.st_ctime >= started]
        self._store.write(INDEX_NOTES, _Notes(usual, modes, recent))
        return usual, modes


def _contents(root: Path, files: Mapping[str, os.stat_result]) -> Iterator[bytes]:
    """What is missed here, or changes afterwards, git stores when it writes the index."""
    for path, found in files.items():
        if stat.S_ISREG(found.st_mode):
            with suppress(OSError), (root / path).open("rb", buffering=0) as file:
                yield file.read(found.st_size)


async def _all_of(*work: Awaitable[Any]) -> list[Any]:
    """`gather`, but a failure is raised only once nothing is running any more."""
    results = await asyncio.gather(*work, return_exceptions=True)
    for each in results:
        if isinstance(each, BaseException):
            raise each
    return results
