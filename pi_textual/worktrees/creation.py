"""Makes or finds the worktree of a branch."""

import os
import shutil
from collections.abc import Mapping
from pathlib import Path

from pi_textual.base.errors import PitError, trying_to
from pi_textual.base.files import read_text, write_atomically
from pi_textual.base.git import GitError, run_git
from pi_textual.base.paths import WORKTREES, outside_worktrees

_SECONDS, _MOST_OUTPUT = 600, 64 << 20
_INCLUDE = ".worktreeinclude"


async def git(folder: Path, env: Mapping[str, str], *arguments: str, stdin: bytes = b"") -> str:
    """With the user's own umask, and time for a large checkout."""
    output = await run_git(folder, arguments, env, stdin=stdin, timeout=_SECONDS, max_bytes=_MOST_OUTPUT, umask=-1)
    return os.fsdecode(output).removesuffix("\n")


async def enter_worktree(cwd: Path, name: str, env: Mapping[str, str]) -> Path:
    """Gives the folder to work in: `cwd`'s twin there, if it has one."""
    try:
        top = Path(await git(cwd, env, "rev-parse", "--show-toplevel"))
    except GitError as error:
        raise PitError(f"--worktree needs a git checkout. {error}") from error
    await _check_name(top, name, env)
    main = outside_worktrees(top) or top
    patterns = read_text(main / _INCLUDE) if (main / _INCLUDE).is_file() else ""
    root = await _worktree_on(name, top, env)
    if root and root.resolve() == main.resolve():
        raise PitError(f"The branch {name} is checked out in {main} itself. Choose another name.")
    if root is None or not root.is_dir():
        root = await _add(name, top, main, env, replaces=root)
    await _copy_included(patterns, main, root, env)
    twin = root / cwd.resolve().relative_to(top.resolve())
    return twin if twin.is_dir() else root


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


async def _add(name: str, top: Path, main: Path, env: Mapping[str, str], replaces: Path | None) -> Path:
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
    if not (tips or await git(top, env, "rev-list", "-1", "--ignore-missing", "HEAD", "--")):
        raise PitError("--worktree needs a commit to start from, and this repository has none.")
    # It ignores itself too, so that no file of the user's has to change.
    write_atomically(root.parent / ".gitignore", b"*\n")
    target = [str(root), name] if tips else ["-b", name, str(root), "HEAD"]
    await git(top, env, "worktree", "add", "--quiet", *["--force"] * bool(replaces), *target)
    return root


async def _reuse(root: Path, name: str, env: Mapping[str, str]) -> Path:
    """It has left its branch, perhaps in the middle of a rebase. That is work in hand, and stays as it is."""
    if Path(await git(root, env, "rev-parse", "--show-toplevel")) != root.resolve():
        raise PitError(f"{root} is in the way of the worktree {name}. Move it, or choose another name.")
    return root


async def _copy_included(patterns: str, main: Path, root: Path, env: Mapping[str, str]) -> None:
    """The ignored files that the patterns match. One that the worktree has is never replaced."""
    excludes = [f"--exclude={line.rstrip(' ')}" for line in patterns.split("\n") if line.strip() and line[0] != "#"]
    if not excludes:
        return
    listing = ("ls-files", "-z", "--others", "--ignored")
    if not (matching := await git(main, env, *listing, *excludes)):
        return
    try:
        ignored = await git(main, env, "check-ignore", "-z", "--stdin", stdin=os.fsencode(matching))
    except GitError as error:
        if error.code != 1:
            raise
        return
    for name in ignored.split("\0"):
        source, target = main / name, root / name
        if not (source.is_symlink() or source.is_file()) or Path(name).is_relative_to(WORKTREES):
            continue
        if not os.path.lexists(target) and target.parent.resolve().is_relative_to(root.resolve()):
            with trying_to("copy", source):
                target.parent.mkdir(parents=True, exist_ok=True)
                shutil.copy2(source, target, follow_symlinks=False)
