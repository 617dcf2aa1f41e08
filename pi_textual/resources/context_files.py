"""`AGENTS.md` and its kin: standing instructions from the agent folder, and from the working folder upwards."""

import os
from pathlib import Path

from pi_textual.base.errors import PitError
from pi_textual.base.files import read_prose
from pi_textual.base.paths import Places
from pi_textual.resources.scan import identity, is_file

_NAMES = ("AGENTS.override.md", "AGENTS.md", "AGENTS.MD", "CLAUDE.md", "CLAUDE.MD")


def read_context_files(places: Places, problems: list[str]) -> list[tuple[Path, str]]:
    """One file for each folder, the most general first."""
    shadowed = _enclosing_checkout(places.cwd)
    folders = [places.agent_dir, *reversed(places.cwd.parents), places.cwd]
    paths: dict[object, Path] = {}
    for folder in folders:
        if (path := _context_file(folder)) and not (shadowed and identity(folder) == identity(shadowed)):
            paths.setdefault(identity(path), path)
    return [(path, text) for path in paths.values() if (text := _read(path, problems))]


def read_prompt_file(name: str, places: Places, trusted: bool, problems: list[str]) -> str | None:
    """`SYSTEM.md` or `APPEND_SYSTEM.md`: a trusted project's, else the user's."""
    for folder in (places.project_dir, places.agent_dir) if trusted else (places.agent_dir,):
        if is_file(folder / name):
            return _read(folder / name, problems)
    return None


def _context_file(folder: Path) -> Path | None:
    return next(filter(is_file, (folder / name for name in _NAMES)), None)


def _read(path: Path, problems: list[str]) -> str | None:
    try:
        return read_prose(path, problems).strip() or None
    except PitError as error:
        problems.append(str(error))
        return None


def _enclosing_checkout(cwd: Path) -> Path | None:
    """The main checkout of a linked worktree that has its own copy of the instructions."""
    root = next((folder for folder in (cwd, *cwd.parents) if os.path.lexists(folder / ".git")), None)
    if root is None or not is_file(root / ".git") or not _context_file(root):
        return None
    git_dir = root / (_read(root / ".git", []) or "").removeprefix("gitdir: ")
    return git_dir.parents[2] if git_dir.match("*/.git/worktrees/*") else None
