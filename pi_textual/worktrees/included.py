"""Copies the ignored files that `.worktreeinclude` lists."""

import os
import shutil
from collections.abc import Callable, Mapping, Sequence
from pathlib import Path

from pi_textual.base.errors import trying_to
from pi_textual.base.git import GitError
from pi_textual.base.paths import WORKTREES
from pi_textual.base.units import plural
from pi_textual.worktrees.slow_git import git


async def copy_included(
    patterns: str, main: Path, root: Path, env: Mapping[str, str], say: Callable[[str], object]
) -> None:
    """A file that the worktree has is never replaced. One that it would not ignore is left out: it may be secret."""
    excludes = [f"--exclude={line.rstrip(' ')}" for line in patterns.split("\n") if line.strip() and line[0] != "#"]
    if not excludes:
        return
    matching = (await git(main, env, "ls-files", "-z", "--others", "--ignored", *excludes)).split("\0")
    wanted = await _ignored(main, [name for name in matching if _can_copy(Path(name), main, root)], env)
    safe = await _ignored(root, wanted, env)
    if unsafe := sorted(set(wanted) - set(safe)):
        say(f"Did not copy {plural(len(unsafe), 'file')} that this branch does not ignore, such as {unsafe[0]}.")
    for name in safe:
        source, target = main / name, root / name
        with trying_to("copy", source):
            target.parent.mkdir(parents=True, exist_ok=True)
            if source.is_symlink() and not source.resolve().is_relative_to(main.resolve()):
                target.symlink_to(source.resolve())  # a relative link would lead nowhere from there
            else:
                shutil.copy2(source, target, follow_symlinks=False)


def _can_copy(name: Path, main: Path, root: Path) -> bool:
    source, target = main / name, root / name
    if name.is_relative_to(WORKTREES) or not (source.is_symlink() or source.is_file()):
        return False
    return not os.path.lexists(target) and target.parent.resolve() == root.resolve() / name.parent


async def _ignored(folder: Path, names: Sequence[str], env: Mapping[str, str]) -> list[str]:
    if not names:
        return []
    try:
        found = await git(folder, env, "check-ignore", "-z", "--stdin", stdin=os.fsencode("\0".join(names)))
    except GitError as error:
        if error.code != 1:
            raise
        return []
    return found.split("\0")[:-1]
