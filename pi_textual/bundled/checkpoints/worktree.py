"""The user's files: finding them, looking at one, and replacing one. No link is ever followed."""

import hashlib
import os
import stat
from collections.abc import Collection, Iterable, Iterator, Mapping
from contextlib import suppress
from functools import lru_cache
from itertools import pairwise
from pathlib import Path

from pi_textual.bundled.checkpoints.state import SYMLINK, Version
from pi_textual.bundled.checkpoints.store import GIT_BYTES, GIT_SECONDS, MAX_FILE_BYTES, Store, names_in
from pi_textual.extensions.helpers import run_git

# Equal to no version in any snapshot.
_UNKNOWN = Version("", 0)


def find_root(folder: Path) -> Path | None:
    """The work tree that a folder is in. This starts no process."""
    real = Path(os.path.realpath(folder))
    return next((each for each in (real, *real.parents) if is_repository(each)), None)


def covered_root(folder: Path) -> Path:
    """The work tree that a folder is in, or else the folder itself."""
    return find_root(folder) or Path(os.path.realpath(folder))


def is_repository(folder: Path) -> bool:
    return os.path.isfile(folder / ".git") or os.path.lexists(folder / ".git/HEAD")  # noqa: PTH113 (never raises)


async def list_files(root: Path, prefix: str, env: Mapping[str, str]) -> set[str]:
    """What the repository at `prefix` tracks or does not ignore. One nested in it is a single name."""
    names = await _ls_files(root / prefix, env, "--cached")
    return {prefix + name for name in names} if prefix else set(names)


async def list_ignored(root: Path, prefix: str, env: Mapping[str, str]) -> set[str]:
    """An ignored folder is a single name."""
    names = sorted(await _ls_files(root / prefix, env, "--ignored", "--directory"))
    # Git also names a folder that merely holds nothing but ignored files, and then those files.
    pairs = pairwise([*names, ""])
    return {prefix + name.removesuffix("/") for name, then in pairs if not (name[-1] == "/" and then.startswith(name))}


async def _ls_files(folder: Path, env: Mapping[str, str], *options: str) -> list[str]:
    command = ["ls-files", "-z", "--others", "--exclude-standard", *options]
    return names_in(await run_git(folder, command, env, timeout=GIT_SECONDS, max_bytes=GIT_BYTES))


class Files:
    """One pass over a work tree. It remembers which folders are real, so it does not outlive a change to them."""

    def __init__(self, root: Path) -> None:
        self.root = root
        self._is_real = {"": True}

    def status(self, path: str) -> os.stat_result | None:
        """None if nothing is there. Raises OSError if that cannot be told."""
        try:
            return os.lstat(f"{self.root}/{path}") if self._is_folder(path.rpartition("/")[0]) else None
        except (FileNotFoundError, NotADirectoryError):
            return None

    def _is_folder(self, path: str) -> bool:
        if path not in self._is_real:
            found = self.status(path)
            self._is_real[path] = bool(found and stat.S_ISDIR(found.st_mode))
        return self._is_real[path]

    def look(self, path: str) -> os.stat_result | None:
        """`status`, with None also where that cannot be told."""
        try:
            return self.status(path)
        except OSError:
            return None

    def version(self, path: str) -> Version | None:
        return self.read(path)[0]

    def read(self, path: str) -> tuple[Version | None, bytes]:
        with suppress(OSError):
            found = self.status(path)
            if not found or stat.S_ISDIR(found.st_mode):
                return None, b""
            is_link = stat.S_ISLNK(found.st_mode)
            if is_link or (stat.S_ISREG(found.st_mode) and found.st_size <= MAX_FILE_BYTES):
                content = content_of(self.root / path)
                return Version(blob_id(content), SYMLINK if is_link else stat.S_IMODE(found.st_mode)), content
        return _UNKNOWN, b""


async def keep_files(store: Store, root: Path, paths: Iterable[str]) -> dict[str, Version | None]:
    """Copy files into the store, which must be locked. One that is too large or unreadable is left out."""
    versions: dict[str, Version | None] = {}

    def contents() -> Iterator[bytes]:
        files = Files(root)
        for path in paths:
            version, content = files.read(path)
            if version != _UNKNOWN:
                versions[path] = version
                if version and not store.has_unpacked(version.blob):
                    yield content

    await store.pack(contents())
    return versions


def empty_folders(root: Path, skipped: Collection[str]) -> list[str]:
    """Git lists no folders. One that cannot be read counts as empty, which is how git sees it."""
    found, pending = [], [""]
    while pending:
        prefix = pending.pop()
        try:
            folder = f"{root}/{prefix}"
            names = _subfolders(folder, os.lstat(folder).st_ctime_ns)
        except OSError:
            names = None
        if names is None:
            found.append(prefix[:-1])
        pending += [f"{prefix}{name}/" for name in names or () if prefix + name not in skipped]
    return found


@lru_cache(maxsize=50_000)
def _subfolders(folder: str, changed_at: int) -> list[str] | None:
    """None if there is nothing at all. A folder is read again only once it has changed."""
    entries = list(os.scandir(folder))
    return [it.name for it in entries if it.is_dir(follow_symlinks=False) and it.name != ".git"] if entries else None


def remove(root: Path, path: str, kept: Collection[Path]) -> None:
    """Folders that this leaves empty go too, unless they are `kept`."""
    (root / path).unlink()
    with suppress(OSError):
        for folder in Path(path).parents[:-1]:
            if root / folder in kept:
                break
            (root / folder).rmdir()


def put(root: Path, path: str, content: bytes, mode: int) -> None:
    """Replace a file in one step. Raises OSError rather than remove anything else that is in the way."""
    target = root / path
    for folder in reversed(Path(path).parents[:-1]):
        if (root / folder).is_symlink() or not (root / folder).is_dir():
            (root / folder).mkdir()
    if target.is_dir() and not target.is_symlink():
        for empty, _, _ in os.walk(target, topdown=False):
            Path(empty).rmdir()
    temporary = target.with_name(f".pit-{os.urandom(6).hex()}.tmp")
    try:
        if mode == SYMLINK:
            temporary.symlink_to(os.fsdecode(content))
        else:
            temporary.touch(0o600, exist_ok=False)
            temporary.write_bytes(content)
            temporary.chmod(mode)
        temporary.replace(target)
    finally:
        temporary.unlink(missing_ok=True)


def content_of(path: Path) -> bytes:
    """Of a link, its target."""
    return os.readlink(bytes(path)) if path.is_symlink() else path.read_bytes()  # noqa: PTH115 (verbatim)


def blob_id(content: bytes, algorithm: str = "sha1") -> str:
    return hashlib.new(algorithm, b"blob %d\0%b" % (len(content), content), usedforsecurity=False).hexdigest()
