"""Deciding which files a snapshot covers, so that none that was there before a tool looks created by it."""

import os
import stat
from collections.abc import Collection, Mapping
from functools import cached_property
from pathlib import Path
from typing import NamedTuple

from pi_textual.bundled.checkpoints.birth import born_before
from pi_textual.bundled.checkpoints.store import MAX_FILE_BYTES, Snapshot
from pi_textual.bundled.checkpoints.worktree import Files, empty_folders, is_repository
from pi_textual.extensions import PitError
from pi_textual.extensions.helpers import format_bytes

MOST_FILES = 200_000
MOST_NEW_BYTES = 2 << 30


class Baseline(NamedTuple):
    """The snapshot before a tool. `left_out` has the inode of what was there but is not in it."""

    snapshot: Snapshot
    started_ns: int
    files: set[str]
    left_out: Mapping[str, int | None]
    empty_folders: Collection[str]
    repositories: Collection[str]


class _TooLarge(PitError):
    def __init__(self, excess: str) -> None:
        super().__init__(f"The work tree has {excess}. Add what is not source to .gitignore.")


class Scan:
    """Blocking. Of the `covered` files, those that the index lacks or is `doubtful` of are to be `written` to it."""

    def __init__(
        self, root: Path, indexed: set[str], doubtful: set[str], excluded: set[str], baseline: Baseline | None
    ) -> None:
        self.covered: set[str] = set()
        self.left_out: set[str] = set()
        self.written: dict[str, os.stat_result] = {}
        self.nested: set[str] = set()
        self._repositories = {""}
        self._files, self._indexed, self._doubtful = Files(root), indexed, doubtful
        self._excluded, self._baseline, self._new_bytes = excluded, baseline, 0
        self._excluded_folders = tuple(f"{path}/" for path in excluded)
        self._moved = {"": False}
        self._inodes = set(filter(None, baseline.left_out.values())) if baseline else set()
        if baseline:
            self._include(baseline.files)

    def add(self, listed: set[str], ignored: set[str]) -> None:
        self.left_out |= ignored
        if baseline := self._baseline:
            listed = {path for path in listed - baseline.files if not self._was_there(path, baseline)}
        self._include(listed)

    def as_baseline(self, snapshot: Snapshot, started_ns: int) -> Baseline:
        root = self._files.root
        empty = empty_folders(root, self.left_out | self._excluded)
        # Git may have named nothing in these, though they are not empty.
        unreadable = [path for path in empty if not os.access(root / path, os.R_OK)]
        left_out = {path: getattr(self._files.look(path), "st_ino", None) for path in self.left_out.union(unreadable)}
        return Baseline(snapshot, started_ns, self.covered, left_out, empty, self._repositories)

    def _include(self, paths: set[str]) -> None:
        paths = self._allowed(paths)
        unknown = (paths - self._indexed) | (paths & self._doubtful)
        self.covered |= paths
        if len(self.covered) > MOST_FILES:
            raise _TooLarge(f"more than {MOST_FILES:,} files")
        self.covered -= unknown
        for path in unknown:
            self._look_at(path.removesuffix("/"))
            if self._new_bytes > MOST_NEW_BYTES:
                raise _TooLarge(f"more than {format_bytes(MOST_NEW_BYTES)} to copy")

    def _allowed(self, paths: set[str]) -> set[str]:
        if not self._excluded:
            return paths
        return {path for path in paths - self._excluded if not path.startswith(self._excluded_folders)}

    def _look_at(self, path: str) -> None:
        try:
            found = self._files.status(path)
        except OSError:
            self._leave_out(path)
            return
        if found and stat.S_ISDIR(found.st_mode):
            if is_repository(self._files.root / path):
                self.nested.add(path)
                self._repositories.add(f"{path}/")
        elif found and self._can_store(path, found):
            self.covered.add(path)
            self.written[path] = found
            self._new_bytes += found.st_size
        elif found:
            self._leave_out(path)

    def _can_store(self, path: str, found: os.stat_result) -> bool:
        is_small_file = stat.S_ISREG(found.st_mode) and found.st_size <= MAX_FILE_BYTES
        return os.access(f"{self._files.root}/{path}", os.R_OK) if is_small_file else stat.S_ISLNK(found.st_mode)

    def _leave_out(self, path: str) -> None:
        """A file that outgrew the limit since the baseline keeps its entry, or it would look deleted."""
        if self._baseline and path in self._indexed:
            self.covered.add(path)
        else:
            self.left_out.add(path)

    def _was_there(self, path: str, baseline: Baseline) -> bool:
        """It would look created, and an undo would delete it: it was left out, or is a covered name in another case."""
        if _is_within(path, baseline.left_out) or (self._inodes and self._is_left_out_but_moved(path, baseline)):
            return True
        return os.path.lexists(f"{self._files.root}/{path.swapcase()}") and self._has_twin(path)

    def _is_left_out_but_moved(self, path: str, baseline: Baseline) -> bool:
        if path not in self._moved:
            is_moved = False
            if (found := self._files.look(path)) and found.st_ino in self._inodes:
                # A new file may have been given the inode of one that was deleted.
                is_moved = born_before(f"{self._files.root}/{path}", found, baseline.started_ns) is not False
            self._moved[path] = is_moved or self._is_left_out_but_moved(path.rpartition("/")[0], baseline)
        return self._moved[path]

    def _has_twin(self, path: str) -> bool:
        try:
            twin = self._spellings[path.lower()]
            return os.path.samestat((self._files.root / path).lstat(), (self._files.root / twin).lstat())
        except (KeyError, OSError):
            return False

    @cached_property
    def _spellings(self) -> dict[str, str]:
        return {path.lower(): path for path in self.covered}


def _is_within(path: str, folders: Collection[str]) -> bool:
    while path and path not in folders:
        path = path.rpartition("/")[0]
    return bool(path)
