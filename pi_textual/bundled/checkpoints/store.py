"""Where one work tree's snapshots are kept: a private git directory that shares nothing with the user's."""

import asyncio
import hashlib
import json
import os
from collections.abc import AsyncIterator, Callable, Iterable, Iterator, Mapping, Sequence
from contextlib import asynccontextmanager
from pathlib import Path
from typing import Any, NamedTuple, TypeVar

from pi_textual.bundled.checkpoints.state import SYMLINK, Change, Version
from pi_textual.extensions import PitError
from pi_textual.extensions.helpers import format_bytes, run_git, take_lock

KEPT_DAYS = 30
MAX_FILE_BYTES = 10 * 1024 * 1024
GIT_SECONDS = 60
GIT_BYTES = 256 << 20
MAX_STORE_BYTES = 4 << 30
INDEX_NOTES = "index.json"
_BATCH_BYTES = 32 << 20
# Few enough that the largest files still fit in git's output limit.
_READ_AT_ONCE = 24
# This outranks every .gitattributes, so that the bytes stored are the bytes on disk.
_ATTRIBUTES = "* -text -eol -crlf -ident -filter -working-tree-encoding !diff\n"
_SETTINGS = (
    *("core.fileMode=true", "core.symlinks=true", "core.ignoreCase=false", "core.precomposeUnicode=false"),
    *("core.protectNTFS=false", "index.version=4", "core.compression=1"),
)
_ENVIRONMENT = {
    "GIT_CONFIG_GLOBAL": os.devnull,
    "GIT_CONFIG_NOSYSTEM": "1",
    "GIT_DEFAULT_HASH": "sha1",
    # Or glibc hands zlib's memory back after every file, which takes longer than compressing it.
    "MALLOC_TRIM_THRESHOLD_": str(4 << 20),
}
T = TypeVar("T")


class Gone(PitError):
    def __init__(self) -> None:
        limits = f"{KEPT_DAYS} days, within {format_bytes(MAX_STORE_BYTES)}"
        super().__init__(f"That checkpoint is gone. Checkpoints last {limits}, and stay with their folder.")


class Snapshot(NamedTuple):
    """A git tree, and the permission bits that git would not keep: `modes` has those that are not the usual ones."""

    tree: str
    usual_mode: int
    modes: dict[str, int]

    def version(self, path: str, git_mode: str, blob: str) -> Version | None:
        if git_mode == "000000":
            return None
        return Version(blob, SYMLINK if git_mode == "120000" else self.modes.get(path, self.usual_mode))


class Store:
    def __init__(self, folder: Path, env: Mapping[str, str], clock: Callable[[], float]) -> None:
        self.folder, self._clock = folder, clock
        self._env = {name: value for name, value in env.items() if not name.startswith("GIT_")}
        self._env |= _ENVIRONMENT

    @classmethod
    def of(cls, root: Path, stores: Path, env: Mapping[str, str], clock: Callable[[], float]) -> "Store":
        return cls(stores / digest(bytes(root)), env, clock)

    async def git(self, *arguments: str, work_tree: Path | None = None, stdin: bytes = b"") -> bytes:
        options = [f"--git-dir={self.folder}", *(word for each in _SETTINGS for word in ("-c", each))]
        options += ["--work-tree=."] if work_tree else []
        folder, command = work_tree or self.folder, [*options, *arguments]
        return await run_git(folder, command, self._env, stdin=stdin, timeout=GIT_SECONDS, max_bytes=GIT_BYTES)

    @asynccontextmanager
    async def locked(self) -> AsyncIterator[None]:
        """Keeps out other tasks and other pits, and makes the store if need be."""
        descriptor = await asyncio.to_thread(self._open)
        try:
            await _lock(descriptor)
            # With the lock held, these can only be left over from a git that was killed.
            for name in ("index.lock", "config.lock", "HEAD.lock", "refs/kept.lock"):
                (self.folder / name).unlink(missing_ok=True)
            if not (self.folder / "info/attributes").exists():
                await self.git("init", "--quiet", "--bare", "--template=")
                self._write("info/attributes", _ATTRIBUTES)
            yield
        finally:
            os.close(descriptor)

    def _open(self) -> int:
        self._make(self.folder)
        return os.open(self.folder, os.O_RDONLY)

    def _make(self, inner: Path) -> None:
        for folder in (self.folder.parent, self.folder, inner):
            folder.mkdir(0o700, parents=True, exist_ok=True)

    def object_files(self) -> set[str]:
        """Blocking."""
        return {f"{folder}/{name}" for folder, _, names in os.walk(self.folder / "objects") for name in names}

    def forget_index(self) -> None:
        """The next snapshot reads every file."""
        for name in (INDEX_NOTES, "index", "index.lock"):
            (self.folder / name).unlink(missing_ok=True)

    # Small JSON records beside git's own files

    def read(self, name: str) -> Any:
        """None if there is no such record, or it is damaged."""
        try:
            return json.loads((self.folder / name).read_bytes())
        except (OSError, ValueError):
            return None

    def write(self, name: str, value: object) -> None:
        self._write(name, json.dumps(value))

    def _write(self, name: str, text: str) -> None:
        path, now = self.folder / name, self._clock()
        self._make(path.parent)
        temporary = path.with_suffix(".new")
        try:
            temporary.touch(0o600)
            temporary.write_text(text)
            os.utime(temporary, (now, now))
            temporary.replace(path)
        finally:
            temporary.unlink(missing_ok=True)

    # Snapshots

    async def pack(self, contents: Iterable[bytes]) -> None:
        """Store many blobs in a few files, which is several times faster and smaller than a file for each."""
        remaining = iter(contents)
        while batch := await asyncio.to_thread(_next_batch, remaining):
            await self.git("fast-import", "--quiet", "--depth=0", stdin=batch)

    def has_unpacked(self, blob: str) -> bool:
        """Blocking. It starts no process, and most recent blobs are not packed yet."""
        return (self.folder / "objects" / blob[:2] / blob[2:]).exists()

    async def blobs_in(self, snapshot: Snapshot) -> dict[str, str]:
        return {path: blob for path, (_, _, blob) in await self._entries(snapshot)}

    async def versions_in(self, snapshot: Snapshot) -> dict[str, Version | None]:
        return {path: snapshot.version(path, mode, blob) for path, (mode, _, blob) in await self._entries(snapshot)}

    async def _entries(self, snapshot: Snapshot) -> Iterator[tuple[str, list[str]]]:
        rows = (each.split("\t", 1) for each in names_in(await self.git("ls-tree", "-r", "-z", snapshot.tree)))
        return ((path, facts.split()) for facts, path in rows)

    async def changes(self, old: Snapshot, new: Snapshot) -> list[Change]:
        if old == new:
            return []
        output = await self.git("diff-tree", "-r", "-z", "--no-renames", old.tree, new.tree)
        changes = {}
        for path, (old_mode, new_mode, old_blob, new_blob, _) in diff_rows(output):
            changes[path] = Change(path, old.version(path, old_mode, old_blob), new.version(path, new_mode, new_blob))
        if only_mode := {path for path, _ in old.modes.items() ^ new.modes.items()} - changes.keys():
            blobs = await self.blobs_in(new)
            for path in only_mode & blobs.keys():
                changes[path] = Change(path, old.version(path, "", blobs[path]), new.version(path, "", blobs[path]))
        return sorted(change for change in changes.values() if change.old != change.new)

    async def contents(self, blobs: Sequence[str]) -> list[bytes]:
        output = await self.git("cat-file", "--batch", stdin="".join(f"{each}\n" for each in blobs).encode())
        found, at = [], 0
        for _ in blobs:
            start = output.index(b"\n", at) + 1
            size = output[at:start].split()[-1]
            if not size.isdigit():
                raise Gone
            found.append(output[start : start + int(size)])
            at = start + int(size) + 1
        return found

    async def each_with_content(
        self, items: Sequence[T], blob_of: Callable[[T], str]
    ) -> AsyncIterator[tuple[T, bytes]]:
        for start in range(0, len(items), _READ_AT_ONCE):
            batch = items[start : start + _READ_AT_ONCE]
            for pair in zip(batch, await self.contents([*map(blob_of, batch)]), strict=True):
                yield pair


def names_in(output: bytes) -> list[str]:
    """The fields of git's `-z` output."""
    return os.fsdecode(output).split("\0")[:-1]


def diff_rows(output: bytes) -> list[tuple[str, list[str]]]:
    """Each path in a raw `-z` diff, with its old and new mode, its old and new blob, and its status."""
    fields = names_in(output)
    return [(path, facts[1:].split()) for facts, path in zip(fields[::2], fields[1::2], strict=True)]


def as_input(fields: Iterable[str]) -> bytes:
    return os.fsencode("".join(f"{each}\0" for each in fields))


def _next_batch(contents: Iterator[bytes]) -> bytes:
    batch = bytearray()
    while len(batch) < _BATCH_BYTES and (content := next(contents, None)) is not None:
        batch += b"blob\ndata %d\n%b\n" % (len(content), content)
    return bytes(batch)


def digest(data: bytes) -> str:
    return hashlib.sha256(data).hexdigest()[:24]


async def _lock(descriptor: int) -> None:
    for _ in range(GIT_SECONDS * 50):
        match take_lock(descriptor):
            case "taken":
                return
            case "unsupported":
                raise PitError("The file system of pit's folder has no locks.")
        await asyncio.sleep(0.02)
    raise PitError("Another pit is holding this repository's checkpoints.")
