"""`AGENTS.md` and its kin: standing instructions from the agent folder, and from the working folder upwards."""

import os
from pathlib import Path

from pi_textual.base.errors import noting
from pi_textual.base.files import read_prose
from pi_textual.base.paths import Folders
from pi_textual.resources.scan import identity, is_file

_NAMES = ("AGENTS.override.md", "AGENTS.md", "AGENTS.MD", "CLAUDE.md", "CLAUDE.MD")


def read_context_files(folders: Folders, trusted: bool, problems: list[str]) -> list[tuple[Path, str]]:
    """One file for each folder, the most general first."""
    shadowed = _enclosing_checkout(folders.cwd)
    barred = [] if trusted else linked_out(folders)
    searched = [folders.agent_dir, *reversed(folders.cwd.parents), folders.cwd]
    paths: dict[object, Path] = {}
    for folder in searched:
        if (path := _context_file(folder)) in barred:
            problems.append(f"{path} is not read: it links out of the project, which is not trusted.")
        elif path and not (shadowed and identity(folder) == identity(shadowed)):
            paths.setdefault(identity(path), path)
    return [(path, text) for path in paths.values() if (text := _read(path, problems))]


def linked_out(folders: Folders) -> list[Path]:
    """The context files that lead out of their repository or folder, or into a `.git`, as a clone's may.

    Those of the home folder and above are the user's own.
    """
    home = _real(folders.home)
    own = {home, *home.parents, _real(folders.agent_dir)}
    found = []
    for folder in (folders.cwd, *folders.cwd.parents):
        if _real(folder) not in own and (path := _context_file(folder)) and path.is_symlink():
            around = [each for each in (_real(folder), *_real(folder).parents) if each not in own]
            project = next((each for each in around if os.path.lexists(each / ".git")), around[0])
            if not (target := _real(path)).is_relative_to(project) or ".git" in target.relative_to(project).parts:
                found.append(path)
    return found


def read_prompt_file(name: str, folders: Folders, trusted: bool, problems: list[str]) -> str | None:
    """`SYSTEM.md` or `APPEND_SYSTEM.md`: a trusted project's, else the user's."""
    folder = folders.project_dir if trusted and is_file(folders.project_dir / name) else folders.agent_dir
    return _read(folder / name, problems) if is_file(folder / name) else None


def _real(path: Path) -> Path:
    return Path(os.path.realpath(path))


def _context_file(folder: Path) -> Path | None:
    return next(filter(is_file, (folder / name for name in _NAMES)), None)


def _read(path: Path, problems: list[str]) -> str | None:
    with noting(problems):
        return read_prose(path, problems).strip() or None
    return None


def _enclosing_checkout(cwd: Path) -> Path | None:
    """The main checkout of a linked worktree that has its own copy of the instructions."""
    root = next((folder for folder in (cwd, *cwd.parents) if os.path.lexists(folder / ".git")), None)
    if root is None or not is_file(root / ".git") or not _context_file(root):
        return None
    git_dir = root / (_read(root / ".git", []) or "").removeprefix("gitdir: ")
    return git_dir.parents[2] if git_dir.match("*/.git/worktrees/*") else None
