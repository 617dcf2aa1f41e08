"""What in a project names code that git or pit will later run outside the sandbox."""

import asyncio
import os
import re
from collections.abc import Iterable, Iterator, Mapping
from contextlib import suppress
from dataclasses import dataclass, field
from pathlib import Path

from pi_textual.base.errors import PitError
from pi_textual.base.git import run_git
from pi_textual.base.paths import resolve_path
from pi_textual.sandbox.rules import is_within, real

AGENT_FOLDERS = (".pi", ".agents")
_DEEPEST, _MOST_FOLDERS = 4, 5000
_PASSED_OVER = ("node_modules", "site-packages", "__pycache__", "target", "build", "_build", "_deps")


@dataclass
class Guarded:
    """Paths to keep read-only. `folders` and `files` must not come into being either; `others` may."""

    folders: set[str] = field(default_factory=set)
    files: set[str] = field(default_factory=set)
    others: set[str] = field(default_factory=set)

    def all(self) -> set[str]:
        return self.folders | self.files | self.others

    def add(self, folders: Iterable[str] = (), files: Iterable[str] = (), others: Iterable[str] = ()) -> None:
        self.folders.update(folders)
        self.files.update(files)
        self.others.update(others)

    def add_git_folder(self, git_dir: str) -> None:
        self.folders.add(f"{git_dir}/hooks")
        # With a `commondir`, git takes its hooks and configuration from wherever that says.
        self.files |= {f"{git_dir}/config", f"{git_dir}/commondir"}


def project_root(cwd: str, home: str) -> str:
    """The repository around the working folder, unless that takes in the home folder."""
    for folder in map(str, (Path(cwd), *Path(cwd).parents)):
        if is_within(home, folder):
            break
        if os.path.lexists(f"{folder}/.git"):
            return folder
    return cwd


def git_folder(root: str) -> str | None:
    """Blocking. The repository's own, which worktrees share.

    A command may have written the `.git` that leads there, so one that belongs to another checkout does not count.
    """
    git_dir = _git_dir_of(root)
    if git_dir is None or is_within(git_dir, root):
        return git_dir
    if _named_in(f"{git_dir}/gitdir") == f"{root}/.git":
        common = Path(git_dir).parent.parent
        return str(common) if Path(git_dir).parent.name == "worktrees" and (common / "objects").is_dir() else None
    config = _text_of(f"{git_dir}/config")
    if checkout := re.search(r"(?m)^\s*worktree = (.*)", config):
        return git_dir if real(os.path.join(git_dir, checkout[1])) == root else None
    is_separate = os.path.basename(git_dir) != ".git" and "bare = false" in config
    return git_dir if is_separate and os.path.isdir(f"{git_dir}/objects") else None


async def guarded_in(root: str, cwd: str, home: Path, env: Mapping[str, str]) -> Guarded:
    guarded = Guarded()
    checkouts = await asyncio.to_thread(_survey, root, cwd, guarded)
    for checkout, git_dirs in checkouts.items():
        with suppress(PitError):  # no git is installed, or this is no repository after all
            listing = await run_git(Path(checkout), ["config", "--list", "--show-origin", "-z"], env)
            _add_configured(guarded, checkout, git_dirs, home, os.fsdecode(listing).split("\0"))
    await asyncio.to_thread(_add_link_targets, guarded)
    return guarded


def _survey(root: str, cwd: str, guarded: Guarded) -> dict[str, set[str]]:
    """Gives the checkouts, each with its own git folder and the shared one."""
    between = [each for each in map(str, (Path(cwd), *Path(cwd).parents)) if is_within(each, root)]
    guarded.folders |= {f"{folder}/{name}" for folder in between for name in AGENT_FOLDERS}
    checkouts: dict[str, set[str]] = {}
    pending = [root]
    for path in _marks_below(root):
        if path.endswith("/.git"):
            pending.append(os.path.dirname(path))
        else:
            guarded.folders.add(path)
    while pending:
        checkout = pending.pop()
        if checkout in checkouts or not (git_dir := _git_dir_of(checkout)):
            continue
        common = _named_in(f"{git_dir}/commondir") or git_dir
        checkouts[checkout] = {git_dir, common}
        if git_dir != f"{checkout}/.git":
            guarded.files.add(f"{checkout}/.git")
        for folder in (common, *_modules_in(f"{git_dir}/modules"), *_modules_in(f"{common}/modules")):
            guarded.add_git_folder(folder)
        guarded.others |= {each.path for each in _entries(f"{common}/worktrees") if each.path != git_dir}
        if git_dir != common:
            guarded.files |= {f"{git_dir}/commondir", f"{git_dir}/gitdir"}
        for name in re.findall(r"(?m)^\s*path = (.*)", _text_of(f"{checkout}/.gitmodules")):
            submodule = real(f"{checkout}/{name.strip()}")
            if is_within(submodule, root):
                pending.append(submodule)
    return checkouts


def _marks_below(root: str) -> Iterator[str]:
    """The `.git`, `.pi` and `.agents` of folders near the top."""
    queue = [(root, 0)]
    for folder, depth in queue:
        for entry in _entries(folder):
            if entry.name in (".git", *AGENT_FOLDERS):
                yield entry.path
            elif entry.name in _PASSED_OVER:
                continue
            elif depth < _DEEPEST and len(queue) < _MOST_FOLDERS and entry.is_dir(follow_symlinks=False):
                queue.append((entry.path, depth + 1))


def _modules_in(folder: str) -> Iterator[str]:
    """The git folders of submodules, whose names may have slashes."""
    for entry in _entries(folder):
        if not entry.is_dir(follow_symlinks=False):
            continue
        if os.path.isfile(f"{entry.path}/HEAD"):
            yield from (entry.path, *_modules_in(f"{entry.path}/modules"))
        else:
            yield from _modules_in(entry.path)


def _add_configured(guarded: Guarded, checkout: str, git_dirs: set[str], home: Path, listing: list[str]) -> None:
    for origin, setting in zip(listing[::2], listing[1::2], strict=False):
        key, _, value = setting.partition("\n")
        file = Path(checkout, origin.removeprefix("file:"))
        if origin.startswith("file:"):
            guarded.others.add(str(file))
        if value and re.fullmatch(r"include(if\..*)?\.path", key):
            guarded.files.add(str(resolve_path(value, file.parent, home)))
        elif key == "extensions.worktreeconfig":
            guarded.files |= {f"{each}/config.worktree" for each in git_dirs}
        elif key == "core.hookspath" and real(hooks := resolve_path(value, Path(checkout), home)) != checkout:
            # Husky's hooks run the scripts in the folder above them.
            guarded.folders.add(str(hooks.parent if hooks.name == "_" else hooks))


def _add_link_targets(guarded: Guarded) -> None:
    """A hook or an extension is often a link to a file that is under version control."""
    entries = [entry for folder in guarded.folders for entry in _entries(folder)]
    entries += [entry for each in entries if each.name != "worktrees" for entry in _entries(each.path)]
    guarded.files |= {entry.path for entry in entries if entry.is_symlink()}


def _git_dir_of(checkout: str) -> str | None:
    path = f"{checkout}/.git"
    return real(path) if os.path.isdir(path) else _named_in(path)


def _named_in(file: str) -> str | None:
    name = _text_of(file).removeprefix("gitdir: ").strip()
    return real(os.path.join(os.path.dirname(file), name)) if name else None


def _text_of(file: str) -> str:
    with suppress(OSError):
        if os.path.isfile(file):
            with open(file, "rb") as opened:
                return os.fsdecode(opened.read(1 << 20)).replace("\0", "")
    return ""


def _entries(folder: str) -> list[os.DirEntry[str]]:
    with suppress(OSError):
        return list(os.scandir(folder))
    return []
