"""Telling the files that a tool made from those that it only moved, which may be the only copy. All of it blocks."""

import os
import re
import stat
from collections.abc import Collection, Iterable, Mapping
from contextlib import suppress
from functools import lru_cache
from pathlib import Path

from pi_textual.bundled.checkpoints.birth import birth_ns
from pi_textual.bundled.checkpoints.worktree import Files

_MOST_SKETCHED = 200
_LARGEST_SKETCHED = 64 << 10
Sketch = frozenset[int]


def is_older(time_ns: int | None, than_ns: int) -> bool:
    """Some file systems round times down to two seconds."""
    return time_ns is not None and time_ns + (0 if time_ns % 10**9 else 2 * 10**9) < than_ns


def born_before(root: Path, files: Mapping[str, os.stat_result], time_ns: int) -> set[str]:
    return {path for path, found in files.items() if is_older(birth_ns(f"{root}/{path}", found), time_ns)}


def sketches_of(root: Path, paths: Iterable[str]) -> dict[str, Sketch]:
    """Hashes of the words in small files, nearest the root first. They are never stored."""
    files, nearest = Files(root), sorted(paths, key=lambda path: (path.count("/"), path))
    return {path: sketch for path in nearest[:_MOST_SKETCHED] if (sketch := _sketch(files, path))}


def rewritten_from(root: Path, sketches: Mapping[str, Sketch], new_paths: Collection[str]) -> set[str]:
    """The new files with most of the words of one that is gone. After `mv` and `sed -i`, nothing else is left of it."""
    files = Files(root)
    if not (gone := [sketch for path, sketch in sketches.items() if not os.path.lexists(root / path)]):
        return set()
    found = ((path, _sketch(files, path)) for path in new_paths)
    return {path for path, words in found if any(2 * len(words & each) >= len(each) for each in gone)}


def _sketch(files: Files, path: str) -> Sketch:
    with suppress(OSError):
        if (found := files.status(path)) and stat.S_ISREG(found.st_mode) and found.st_size <= _LARGEST_SKETCHED:
            return _words_in(files.root / path, found.st_ctime_ns)
    return frozenset()


@lru_cache(maxsize=2 * _MOST_SKETCHED)
def _words_in(file: Path, changed_at: int) -> Sketch:
    return frozenset(map(hash, re.findall(rb"\w+", file.read_bytes())[:500]))
