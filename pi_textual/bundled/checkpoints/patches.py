"""The lines that changed in some files, as git tells them."""

import asyncio
import codecs
import hashlib
import os
import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cached_property

from pi_textual.bundled.checkpoints.state import SYMLINK, Change, Version
from pi_textual.bundled.checkpoints.store import Store, as_input, names_in

LINK, SUBMODULE = "link", "submodule"
PATCH_OPTIONS = ("--patch", "--find-renames", "--full-index", "--no-ext-diff", "--no-textconv")
_DEEPEST_MATCH = 4
_GIT_MODES = {b"120000": LINK, b"160000": SUBMODULE}
_HEADER = re.compile(rb"(?m)^(old mode|new mode|deleted file mode|new file mode|rename from|rename to|index) (.*)$")


@dataclass(frozen=True)
class FileDiff:
    """`old_path` is None for a new file and `new_path` for a deleted one. A mode is in octal, or `link` or `submodule`.

    `blobs` names the two contents. If there are no lines to show, `remark` may say why.
    """

    old_path: str | None
    new_path: str | None
    old_mode: str = ""
    new_mode: str = ""
    blobs: str = ""
    added: int = 0
    removed: int = 0
    hunks: bytes = b""
    remark: str = ""

    @property
    def path(self) -> str:
        return self.new_path or self.old_path or ""

    @property
    def paths(self) -> list[str]:
        return sorted({path for path in (self.old_path, self.new_path) if path})

    @property
    def is_moved(self) -> bool:
        return len(self.paths) == 2

    @property
    def status(self) -> str:
        if not self.old_path:
            return "A"
        if not self.new_path:
            return "D"
        return "R" if self.is_moved else "M"

    @cached_property
    def digest(self) -> str:
        """It differs as soon as the change does."""
        return hashlib.sha256(ascii((self.paths, self.new_mode, self.blobs, self.remark)).encode()).hexdigest()[:12]


def files_in(patch: bytes) -> list[FileDiff]:
    """Blocking. The lines stay as bytes, since most of them may never be looked at."""
    files: list[FileDiff] = []
    for file in map(_file_in, (b"\n" + patch).split(b"\ndiff --git ")[1:]):
        # Git gives a file that became a link, or the reverse, as a deletion and an addition.
        if files and files[-1].status == "D" and file.status == "A" and files[-1].path == file.path:
            gone = files.pop()
            hunks = b"\n".join(filter(None, [gone.hunks, file.hunks]))
            file = replace(file, old_path=gone.path, old_mode=gone.old_mode, removed=gone.removed, hunks=hunks)
        files.append(file)
    return files


def _file_in(section: bytes) -> FileDiff:
    header, marker, rest = section.partition(b"\n@@ ")
    fields = dict(_HEADER.findall(header))
    # Unless the file moved, the first line has the same name twice.
    names = header.partition(b"\n")[0]
    name = _unquoted(names[len(names) // 2 + 1 :]).removeprefix("b/") if b"rename to" not in fields else ""
    blobs, _, mode = fields.get(b"index", b"").partition(b" ")
    return FileDiff(
        None if b"new file mode" in fields else name or _unquoted(fields[b"rename from"]),
        None if b"deleted file mode" in fields else name or _unquoted(fields[b"rename to"]),
        _git_mode(fields.get(b"old mode") or fields.get(b"deleted file mode") or mode),
        _git_mode(fields.get(b"new mode") or fields.get(b"new file mode") or mode),
        blobs.decode(),
        rest.count(b"\n+"),
        rest.count(b"\n-"),
        marker[1:] + rest,
        "binary" if b"\nBinary files " in header else "",
    )


def _unquoted(name: bytes) -> str:
    return os.fsdecode(codecs.escape_decode(name[1:-1])[0] if name.startswith(b'"') else name)


def _git_mode(mode: bytes) -> str:
    return _GIT_MODES.get(mode) or mode[-3:].decode()


async def compare(store: Store, changes: Sequence[Change]) -> list[FileDiff]:
    """The contents of the changes must be in the store."""
    moves, rest = await asyncio.to_thread(_plain_moves, changes)
    patch = await _diff_trees(store, rest, *PATCH_OPTIONS)
    return await asyncio.to_thread(lambda: sorted([*moves, *_named(files_in(patch), rest)], key=lambda it: it.path))


def _plain_moves(changes: Sequence[Change]) -> tuple[list[FileDiff], list[Change]]:
    """And the other changes. Git sees no names here, so it would pair files of equal content at random."""
    moves, rest = [], dict.fromkeys(changes)
    for depth in range(_DEEPEST_MATCH, 0, -1):
        gone: dict[tuple[str, ...], list[Change]] = {}
        for change in reversed(rest):
            if change.old and not change.new:
                gone.setdefault(_likeness(change, depth), []).append(change)
        for change in list(rest):
            is_new = change.new and not change.old
            if is_new and (alike := gone.get(_likeness(change, depth))):
                source = alike.pop()
                moves.append(FileDiff(source.path, change.path, _mode_of(source.old), _mode_of(change.new)))
                del rest[source], rest[change]
    return moves, list(rest)


def _likeness(change: Change, depth: int) -> tuple[str, ...]:
    """The content of a file that came or went, and the end of its path."""
    return *(version.blob for version in (change.old, change.new) if version), *change.path.split("/")[-depth:]


def _named(numbered: Sequence[FileDiff], changes: Sequence[Change]) -> Iterator[FileDiff]:
    """A change that git did not mention is one of the mode alone."""
    mentioned = {path for file in numbered for path in file.paths}
    unmentioned = [FileDiff(number, number) for number in map(str, range(len(changes))) if number not in mentioned]
    for file in [*numbered, *unmentioned]:
        if file.old_path:
            change = changes[int(file.old_path)]
            file = replace(file, old_path=change.path, old_mode=_mode_of(change.old))
        if file.new_path:
            change = changes[int(file.new_path)]
            file = replace(file, new_path=change.path, new_mode=_mode_of(change.new))
        yield file


def _mode_of(version: Version | None) -> str:
    assert version
    return LINK if version.mode == SYMLINK else f"{version.mode:o}"


async def count_lines(store: Store, changes: Sequence[Change]) -> list[tuple[int, int] | tuple[None, None]]:
    """Those that each change added and removed; None for a binary file."""
    counts: list[tuple[int, int] | tuple[None, None]] = [(0, 0)] * len(changes)
    for row in names_in(await _diff_trees(store, changes, "--numstat", "--no-renames", "-z")):
        added, removed, number = row.split("\t")
        counts[int(number)] = (None, None) if added == "-" else (int(added), int(removed))
    return counts


async def _diff_trees(store: Store, changes: Sequence[Change], *options: str) -> bytes:
    """Files go by number, so that one flat tree holds them all."""

    async def tree_of(versions: Sequence[Version | None]) -> str:
        entries = (f"100644 blob {version.blob}\t{number}" for number, version in enumerate(versions) if version)
        return (await store.git("mktree", "-z", stdin=as_input(entries))).decode().strip()

    async with store.locked():
        old = await tree_of([change.old for change in changes])
        new = await tree_of([change.new for change in changes])
        return await store.git("diff-tree", *options, old, new)
