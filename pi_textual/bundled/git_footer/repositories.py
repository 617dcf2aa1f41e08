"""What git says about a path, cached. Nothing here writes to a repository."""

import asyncio
import os
import re
import stat
from collections.abc import Callable, Mapping
from pathlib import Path
from typing import Literal, NamedTuple
from weakref import WeakValueDictionary

from pi_textual.bundled.git_footer.cache import Cache
from pi_textual.bundled.git_footer.state import Checkout
from pi_textual.extensions import PitError
from pi_textual.extensions.helpers import GitError, Head, ask_git, explain

_NO_REPOSITORY = "fatal: not a git repository (or any "
_GITHUB_URL = (
    r"(?i)(?:(?:https?|git|ssh|git\+ssh)://(?:[^/@]+@)?github\.com(?::\d+)?/|(?:[^/@:]+@)?github\.com:/?)"
    r"(\w[\w-]*/[\w.-]+?)(?:\.git)?/?"
)


class Undetermined(NamedTuple):
    """Whether the path is in a repository could not be found out."""

    reason: str


Discovery = Path | Literal["outside"] | Undetermined


class Reading(NamedTuple):
    """There is no `checkout` if the repository could not be read."""

    checkout: Checkout | None = None
    head: Head | None = None


class Repositories:
    def __init__(self, env: Mapping[str, str], clock: Callable[[], float]) -> None:
        self._env = env
        self._roots: Cache[Path, Path | Literal["outside"]] = Cache(clock, size=128, lifetime=300, degraded_lifetime=30)
        self._readings: Cache[Path, Reading] = Cache(clock, size=32, lifetime=60, degraded_lifetime=10)
        self._locks: WeakValueDictionary[Path, asyncio.Lock] = WeakValueDictionary()

    async def discover(self, path: Path, *, may_be_new: bool = False, fresh: bool = False) -> Discovery:
        """The canonical root above a path. One that `may_be_new` goes by the nearest folder that exists."""
        try:
            folder = await asyncio.to_thread(_folder_of, path, may_be_new)
            if folder is None:
                return "outside"
            if fresh or (found := self._roots.get(folder)) is None:
                found = await self._root_above(folder)
                self._roots.put(folder, found, is_degraded=found == "outside")
        except (OSError, PitError) as error:
            return Undetermined(explain(error))
        return found

    async def read(self, root: Path) -> Reading:
        async with self._lock_of(root):
            known = self._readings.get(root)
            if known and (not known.head or known.head == await asyncio.to_thread(Head.at, known.head.git_dir)):
                return known
            reading = await self._read(root)
            checkout = reading.checkout
            self._readings.put(root, reading, is_degraded=not (checkout and checkout.github and checkout.branch))
            return reading

    async def forget(self, root: Path) -> None:
        """Drop what is known of a checkout and the paths in it, once a reading that is under way has ended."""
        async with self._lock_of(root):
            self._readings.forget(lambda each, _: each == root)
            self._roots.forget(lambda folder, _: folder.is_relative_to(root))

    def _lock_of(self, root: Path) -> asyncio.Lock:
        """A checkout is read once at a time, and a slow one holds up no other."""
        return self._locks.setdefault(root, asyncio.Lock())

    async def _root_above(self, folder: Path) -> Path | Literal["outside"]:
        try:
            return Path(await ask_git(folder, self._env, "rev-parse", "--show-toplevel"))
        except GitError as error:
            if any(line.startswith(_NO_REPOSITORY) for line in error.complaint.splitlines()):
                return "outside"
            raise

    async def _read(self, root: Path) -> Reading:
        head = None
        try:
            paths = await ask_git(root, self._env, "rev-parse", "--show-toplevel", "--absolute-git-dir")
            if not paths.startswith(f"{root}\n"):  # it is gone, and git found the repository around it
                return Reading()
            # Stamped first, so that a switch during the reading is noticed afterwards.
            head = await asyncio.to_thread(Head.at, Path(paths.removeprefix(f"{root}\n")))
            github = github_name(await ask_git(root, self._env, "remote", "-v"))
            if branch := await self._branch(root):
                return Reading(Checkout(root.name, github, branch), head)
            commit = await ask_git(root, self._env, "rev-parse", "--short=7", "HEAD")
            return Reading(Checkout(root.name, github, None, commit), head)
        except PitError:
            return Reading(None, head)

    async def _branch(self, root: Path) -> str | None:
        try:
            # Not `--short`, which gives `heads/x` where a tag has the same name.
            return (await ask_git(root, self._env, "symbolic-ref", "--quiet", "HEAD")).removeprefix("refs/heads/")
        except GitError as error:
            if error.code == 1:
                return None
            raise


def github_name(remotes: str) -> str | None:
    """`OWNER/REPO` from the output of `git remote -v`: that of `origin`, else `upstream`, else the first on GitHub."""
    urls = re.findall(r"(?m)^(\S+)\t(\S+) \(fetch\)", remotes)
    names = {remote: found[1] for remote, url in urls if (found := re.fullmatch(_GITHUB_URL, url, re.ASCII))}
    return names.get("origin") or names.get("upstream") or next(iter(names.values()), None)


def _folder_of(path: Path, may_be_new: bool) -> Path | None:
    candidates = [path, *path.parents] if may_be_new else [path]
    for each in candidates:
        try:
            real = Path(os.path.realpath(each, strict=True))
            folder = real if stat.S_ISDIR(real.stat().st_mode) else real.parent
        except (FileNotFoundError, NotADirectoryError, ValueError):
            continue
        # Git names no work tree from inside its own folder.
        return Path(*folder.parts[: folder.parts.index(".git")]) if ".git" in folder.parts else folder
    return None
