"""Removes a worktree, if nothing in it would be lost."""

import asyncio
import filecmp
import os
from collections.abc import Mapping, Sequence
from pathlib import Path

import psutil

from pi_textual.base.errors import PitError
from pi_textual.base.paths import outside_worktrees, own_worktree
from pi_textual.worktrees.slow_git import git

# Git keeps these beside a worktree's HEAD while something is half done.
_UNFINISHED = ("rebase-merge", "rebase-apply", "MERGE_HEAD", "CHERRY_PICK_HEAD", "BISECT_LOG", "locked", "modules")


async def spare_worktree(cwd: Path, others_at_work: Sequence[Path], env: Mapping[str, str]) -> Path | None:
    """The worktree of pit's around `cwd`, if all that it holds is elsewhere too and nothing else uses it."""
    root = own_worktree(cwd)
    if root is None:
        return None
    in_use = [*others_at_work, *await asyncio.to_thread(_folders_of_other_processes)]
    if any(each.is_relative_to(root) for each in in_use):
        return None
    try:
        return root if await _commits_are_elsewhere(root, env) and await _files_are_elsewhere(root, env) else None
    except (PitError, OSError):
        return None


async def remove_worktree(root: Path, env: Mapping[str, str]) -> None:
    await git(outside_worktrees(root) or root, env, "worktree", "remove", str(root))


def _folders_of_other_processes() -> list[Path]:
    """A headless pit is on no list of runs, and nor is a shell or a server."""
    return [Path(it.info["cwd"]) for it in psutil.process_iter(["cwd"]) if it.info["cwd"] and it.pid != os.getpid()]


async def _commits_are_elsewhere(root: Path, env: Mapping[str, str]) -> bool:
    git_dir = Path(await git(root, env, "rev-parse", "--absolute-git-dir"))
    if any((git_dir / name).exists() for name in _UNFINISHED):
        return False
    own = await git(root, env, "symbolic-ref", "HEAD")
    holders = await git(
        root, env, "for-each-ref", "--format=%(refname)", "--contains=HEAD", "refs/heads", "refs/remotes"
    )
    return any(ref != own for ref in holders.split())


async def _files_are_elsewhere(root: Path, env: Mapping[str, str]) -> bool:
    # `status` would run the filters of a repository within, which a sandboxed command may have made.
    entries = (await git(root, env, "ls-files", "-z", "--stage")).split("\0")
    if any(each.startswith("160000") and os.path.lexists(root / each.partition("\t")[2] / ".git") for each in entries):
        return False
    if await git(root, env, "status", "--porcelain", "--untracked-files=normal", "--ignore-submodules=none"):
        return False
    # A change does not show in a file that git was told to overlook.
    tracked = (await git(root, env, "ls-files", "-z", "-v")).split("\0")
    if any(line and line[0] != "H" and os.path.lexists(root / line[2:]) for line in tracked):
        return False
    ignored = (await git(root, env, "ls-files", "-z", "--others", "--ignored", "--exclude-standard")).split("\0")
    main = outside_worktrees(root) or root
    return await asyncio.to_thread(all, (_is_replaceable(Path(name), root, main) for name in ignored if name))


def _is_replaceable(name: Path, root: Path, main: Path) -> bool:
    """An ignored file is, if it is in a cache or the main checkout has the same."""
    if any(each.name == "__pycache__" or (root / each / "CACHEDIR.TAG").is_file() for each in name.parents[:-1]):
        return True
    own, twin = root / name, main / name
    if own.is_symlink():
        return twin.is_symlink() and own.readlink() in (twin.readlink(), twin.resolve())
    return own.is_file() and twin.is_file() and not twin.is_symlink() and filecmp.cmp(own, twin, shallow=False)
