"""Makes or finds the worktree of a branch."""

import asyncio
import os
from collections.abc import AsyncIterator, Callable, Mapping
from contextlib import asynccontextmanager, suppress
from pathlib import Path

from pi_textual.base.errors import PitError
from pi_textual.base.files import read_text, release_lock, take_lock, write_atomically
from pi_textual.base.git import GitError
from pi_textual.base.paths import WORKTREES, outside_worktrees
from pi_textual.worktrees.included import copy_included
from pi_textual.worktrees.slow_git import git

_INCLUDE = ".worktreeinclude"
_SECONDS_OF_SILENCE = 1


async def enter_worktree(cwd: Path, name: str, env: Mapping[str, str], say: Callable[[str], object]) -> Path:
    """Gives the folder to work in: `cwd`'s twin there, if it has one. `say` tells the user of progress and trouble."""
    try:
        top = Path(await git(cwd, env, "rev-parse", "--show-toplevel"))
    except GitError as error:
        raise PitError(f"--worktree needs a git checkout. {error}") from error
    await _check_name(top, name, env)
    main = outside_worktrees(top) or top
    patterns = read_text(main / _INCLUDE) if (main / _INCLUDE).is_file() else ""
    async with _one_at_a_time(top / await git(top, env, "rev-parse", "--git-common-dir")):
        root = await _worktree_on(name, top, env)
        if root and root.is_dir():
            await _check_usable(root, main, name, env)
        else:
            root = await _add(name, top, main, env, root, say)
        await copy_included(patterns, main, root, env, say)
    twin = root / cwd.resolve().relative_to(top.resolve())
    return twin if twin.is_dir() else root


@asynccontextmanager
async def _one_at_a_time(git_dir: Path) -> AsyncIterator[None]:
    """Or a second pit would start in a checkout that is half made."""
    descriptor = os.open(git_dir, os.O_RDONLY)
    try:
        while take_lock(descriptor) == "held":
            await asyncio.sleep(0.05)
        yield
    finally:
        release_lock(descriptor)


async def _check_usable(root: Path, main: Path, name: str, env: Mapping[str, str]) -> None:
    if root.resolve() == main.resolve() or not (root / ".git").is_file():
        raise PitError(f"The branch {name} is checked out in the main checkout. Choose another name.")
    lock = Path(await git(root, env, "rev-parse", "--absolute-git-dir")) / "locked"
    if lock.is_file() and lock.read_bytes().strip() == b"initializing":
        raise PitError(f"The worktree {name} was left half made. Remove it with: git worktree remove -f -f {root}")


async def _check_name(top: Path, name: str, env: Mapping[str, str]) -> None:
    try:
        is_valid = await git(top, env, "check-ref-format", "--branch", name) == name
    except GitError:
        is_valid = False
    if not is_valid or name == "@":
        raise PitError(f"--worktree: {name!r} cannot be the name of a branch.")


async def _worktree_on(branch: str, top: Path, env: Mapping[str, str]) -> Path | None:
    folder = await git(top, env, "for-each-ref", "--format=%(refname) %(worktreepath)", f"refs/heads/{branch}")
    folder = folder.removeprefix(f"refs/heads/{branch} ")
    return Path(folder) if folder.startswith("/") else None


async def _add(
    name: str, top: Path, main: Path, env: Mapping[str, str], replaces: Path | None, say: Callable[[str], object]
) -> Path:
    """`replaces` is where git believes the branch to be, in a folder that is gone."""
    root = main / WORKTREES / name.replace("/", "+")
    if root.resolve() != main.resolve() / root.relative_to(main):
        raise PitError(f"{root} leads elsewhere through a link, so no worktree is made there.")
    if replaces and replaces.resolve() != root.resolve():
        raise PitError(f"The branch {name} belongs to {replaces}, which is gone. If for good, run git worktree prune.")
    if root.exists() and any(root.iterdir()):
        return await _reuse(root, name, env)
    refs = await git(top, env, "for-each-ref", "--format=%(refname)", f"refs/heads/{name}", f"refs/remotes/*/{name}")
    tips = [ref for ref in refs.split("\n") if ref.endswith(f"/{name}")]
    if len(tips) > 1 and f"refs/heads/{name}" not in tips:
        raise PitError(f"Several remotes have a branch {name}. Choose one first, with git branch {name} REMOTE/{name}.")
    if not (tips or await git(top, env, "rev-list", "-1", "--ignore-missing", "HEAD", "--")):
        raise PitError("--worktree needs a commit to start from, and this repository has none.")
    # It ignores itself too, so that no file of the user's has to change.
    write_atomically(root.parent / ".gitignore", b"*\n")
    force = ["--force"] if replaces else []
    target = [str(root), name] if tips else ["-b", name, str(root), "HEAD"]
    notice = asyncio.get_running_loop().call_later(_SECONDS_OF_SILENCE, say, f"Making the worktree {name}…")
    try:
        await git(top, env, "worktree", "add", "--quiet", *force, *target)
    except asyncio.CancelledError:  # git was killed, and could not tidy up
        with suppress(PitError):
            await git(top, env, "worktree", "remove", "--force", "--force", str(root))
        raise
    finally:
        notice.cancel()
    return root


async def _reuse(root: Path, name: str, env: Mapping[str, str]) -> Path:
    """A detached head may be the middle of a rebase. That is work in hand, and stays as it is."""
    if Path(await git(root, env, "rev-parse", "--show-toplevel")) != root.resolve():
        raise PitError(f"{root} is in the way of the worktree {name}. Move it, or choose another name.")
    if other := await git(root, env, "branch", "--show-current"):
        raise PitError(f"{root} is on the branch {other}. Use --worktree {other}, or switch it to {name}.")
    return root
