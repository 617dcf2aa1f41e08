"""`AGENTS.md` and its kin: standing instructions from the agent folder and the project, with their imports."""

import os
import re
from collections.abc import Iterable, Sequence
from contextlib import suppress
from functools import cache
from itertools import takewhile
from pathlib import Path

from pi_textual.base.encoding import decode
from pi_textual.base.errors import PitError, noting, trying_to
from pi_textual.base.files import read_prose
from pi_textual.base.paths import Folders, resolve_path
from pi_textual.base.units import format_bytes
from pi_textual.resources.mentions import mentioned_files
from pi_textual.resources.scan import identity, is_dir, is_file

_NAMES = ("AGENTS.override.md", "AGENTS.md", "AGENTS.MD", "CLAUDE.md", "CLAUDE.MD")
_DEEPEST_IMPORT = 5
_LARGEST_IMPORT = 256 * 1024
_SECRETS = r"\.env(rc|\.(?!example|sample|template).*)?|.*\.(env|pem|key)|id_(rsa|ecdsa|ed25519)|\.(netrc|npmrc|pypirc)"
# What is in these was written for work on other projects.
_FOREIGN = {".git", "node_modules", "site-packages"}
# Importing `html` for this would slow every start.
_ESCAPES = str.maketrans({"&": "&amp;", "<": "&lt;", ">": "&gt;", '"': "&quot;", "'": "&#x27;"})


def instructions_block(path: Path, text: str) -> str:
    """A context file as the model is given it."""
    return f'<instructions path="{str(path).translate(_ESCAPES)}">\n{text}\n</instructions>'


def read_context_files(folders: Folders, trusted: bool, problems: list[str]) -> list[tuple[Path, str]]:
    """One file for each folder, the most general first. Each comes after what it imports."""
    shadowed = _enclosing_checkout(folders.cwd)
    searched = [folders.agent_dir, *reversed(folders.cwd.parents), folders.cwd]
    wanted = [folder for folder in searched if not (shadowed and identity(folder) == identity(shadowed))]
    return _Reader(folders, trusted, problems).read(wanted)


def read_folder_files(
    paths: Iterable[Path], folders: Folders, trusted: bool, known: Sequence[tuple[Path, str]], problems: list[str]
) -> list[tuple[Path, str]]:
    """The same for the project's other folders, down to each of `paths`, less the files that are `known`."""
    cwd = _real(folders.cwd)
    searched: list[Path] = []
    project = cache(lambda: _project_of(cwd, folders) or cwd)
    for path in paths:
        with suppress(ValueError):  # it is no path, or is outside the project
            real = _real(path)
            folder = cwd if real.is_relative_to(cwd) else project()
            for name in real.relative_to(folder).parts:
                if not cwd.is_relative_to(folder := folder / name):
                    if name in _FOREIGN or not is_dir(folder):
                        break
                    searched.append(folder)
    # By text, as a worktree has copies of them.
    texts = {text for _, text in known}
    found = _Reader(folders, trusted, problems).read(dict.fromkeys(searched))
    return [(path, text) for path, text in found if text not in texts]


class _Reader:
    """Reads each file once, however it is reached."""

    def __init__(self, folders: Folders, trusted: bool, problems: list[str]) -> None:
        self._folders, self._trusted, self._problems = folders, trusted, problems
        self._reached: set[object] = set()
        self._files: list[tuple[Path, str]] = []

    def read(self, searched: Iterable[Path]) -> list[tuple[Path, str]]:
        for path in filter(None, map(_context_file, searched)):
            if not self._trusted and _links_out(path, self._folders):
                self._problems.append(f"{path} is not read: it links out of the project, which is not trusted.")
            else:
                self._add(path, _project_of(path.parent, self._folders), 0)
        return self._files

    def _add(self, path: Path, project: Path | None, depth: int) -> None:
        if identity(path) in self._reached:
            return
        self._reached.add(identity(path))
        if not (text := _read(path, self._problems)):
            return
        for target in mentioned_files(text, lambda name: self._resolve(name, path)):
            if identity(target) not in self._reached:
                with noting(self._problems, before=f"{path}: {target} is not imported. "):
                    _require_importable(target, project, depth + 1)
                    self._add(target, project or self._working_project(target), depth + 1)
        self._files.append((path, text))

    def _resolve(self, name: str, importer: Path) -> Path:
        """A linked file may mean what is beside it, or what is beside the link."""
        with suppress(ValueError):  # it is no path
            bases = (_real(importer).parent, importer.parent)
            paths = [_real(resolve_path(name, base, self._folders.home)) for base in bases]
            return next(filter(is_file, paths), paths[0])
        return importer

    def _working_project(self, path: Path) -> Path | None:
        """A project's file gains no rights from being imported by one of the user's."""
        project = _project_of(self._folders.cwd, self._folders)
        return project if project and path.is_relative_to(project) else None


def _require_importable(path: Path, project: Path | None, depth: int) -> None:
    if project and not _is_within(path, project):
        raise PitError("A project's file cannot import from outside the project, or from .git.")
    if re.fullmatch(_SECRETS, path.name):
        raise PitError("Such a file holds secrets, and a mention of it is more often a warning than an import.")
    if depth > _DEEPEST_IMPORT:
        raise PitError(f"Imports go at most {_DEEPEST_IMPORT} deep.")
    if not is_file(path):
        raise PitError("There is no such file.")
    with trying_to("read", "it"), path.open("rb") as file:
        data = file.read(_LARGEST_IMPORT + 1)
    if len(data) > _LARGEST_IMPORT:
        raise PitError(f"It is larger than {format_bytes(_LARGEST_IMPORT)}.")
    if "\0" in decode(data).text:
        raise PitError("It is binary, or UTF-16 without a byte-order mark.")


def linked_out(folders: Folders) -> list[Path]:
    """The context files that lead out of their repository or folder, or into a `.git`, as a clone's may."""
    paths = filter(None, map(_context_file, (folders.cwd, *folders.cwd.parents)))
    return [path for path in paths if _links_out(path, folders)]


def _links_out(path: Path, folders: Folders) -> bool:
    project = _project_of(path.parent, folders) if path.is_symlink() else None
    return project is not None and not _is_within(_real(path), project)


def _project_of(folder: Path, folders: Folders) -> Path | None:
    """Its repository; else the working folder, if it is in that; else itself.

    None for the agent folder, the home folder and those above, whose files are the user's own.
    """
    folder, cwd, home = _real(folder), _real(folders.cwd), _real(folders.home)
    above = (each for each in home.parents if not os.path.lexists(each / ".git"))  # as in CI
    own = {home, *above, _real(folders.agent_dir)}
    if folder in own:
        return None
    around = list(takewhile(lambda each: each not in own, (folder, *folder.parents)))
    return next((each for each in around if os.path.lexists(each / ".git")), cwd if cwd in around else folder)


def _is_within(real: Path, project: Path) -> bool:
    # Some file systems take .GIT for .git.
    return real.is_relative_to(project) and ".git" not in map(str.lower, real.relative_to(project).parts)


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
