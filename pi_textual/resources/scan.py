"""Finding the resource files in a folder. Links are followed, and what cannot be reached is passed over,
unless it may be an extension.
"""

import glob
import os
from collections.abc import Iterable, Iterator
from pathlib import Path

from pi_textual.resources.source import Kind

SCRIPT_SUFFIXES = (".ts", ".js", ".mts", ".mjs", ".cts", ".cjs")

_SUFFIXES = {"skills": ".md", "prompts": ".md", "themes": ".json"}
_SCRIPT_ENTRIES = ("index.ts", "index.js", "package.json")

# Unlike the methods of Path, these answer False for a place that may not be entered.
is_file = os.path.isfile
is_dir = os.path.isdir


def identity(path: Path) -> object:
    """Equal for two paths that lead to the same file."""
    try:
        status = path.stat()
    except OSError:
        return path
    return status.st_dev, status.st_ino


def is_skill_file(path: Path) -> bool:
    return path.name.lower() == "skill.md"


def is_python_extension(path: Path) -> bool:
    return is_file(path if path.suffix == ".py" else path / "__init__.py")


def is_script_extension(path: Path) -> bool:
    """True for an extension that only Pi can run."""
    return path.suffix in SCRIPT_SUFFIXES or any(is_file(path / name) for name in _SCRIPT_ENTRIES)


def is_out_of_reach(path: Path) -> bool:
    """True for a link that leads nowhere, and for a folder that may not be read."""
    if is_dir(path):
        return not os.access(path, os.R_OK | os.X_OK)
    return os.path.lexists(path) and not os.access(path, os.F_OK)


def _may_be_extension(path: Path) -> bool:
    if is_python_extension(path) or is_script_extension(path):
        return True
    return path.suffix in ("", ".py") and is_out_of_reach(path)


def has_wildcard(pattern: str) -> bool:
    return any(character in pattern for character in "*?[")


def expand_entry(entry: str, base: Path, home: Path) -> list[Path]:
    """What exists of a path or glob that is relative to `base` or starts with `~`."""
    if entry == "~" or entry.startswith("~/"):
        base, entry = home, entry[2:]
    if os.path.lexists(base / entry):
        found = [entry]
    else:
        found = sorted(glob.glob(entry, root_dir=base, recursive=True)) if has_wildcard(entry) else []  # noqa: PTH207
    return [Path(os.path.normpath(base / each)) for each in found]


def resources_at(kind: Kind, named: Iterable[Path]) -> list[Path]:
    """The resources that named paths stand for: themselves, or those in them."""
    found = []
    for path in named:
        if kind == "extensions":
            is_whole = is_python_extension(path) or (_may_be_extension(path) and not resources_in(kind, path))
            found += [path] if is_whole else resources_in(kind, path)
        elif not is_file(path):
            found += resources_in(kind, path, nested=True)
        elif path.suffix.lower() == _SUFFIXES[kind]:
            found.append(path)
    return found


def resources_in(kind: Kind, folder: Path, nested: bool = False) -> list[Path]:
    """Skills are always sought in sub-folders; templates and themes only if `nested`."""
    if kind == "extensions":
        if is_out_of_reach(folder):
            return [folder]
        return [each for each in _children(folder, set()) if not each.name.startswith("_") and _may_be_extension(each)]
    if kind == "skills":
        return list(_skill_files(folder, set()))
    return list(_files(folder, _SUFFIXES[kind], nested, set()))


def _children(folder: Path, visited: set[object]) -> list[Path]:
    """Nothing for a folder that is among the `visited`, which it then joins: links can lead in a circle."""
    if (key := identity(folder)) in visited:
        return []
    visited.add(key)
    try:
        names = sorted(os.listdir(folder))  # noqa: PTH208 - names sort far quicker than paths
    except OSError:
        return []
    return [folder / name for name in names if not name.startswith(".") and name != "node_modules"]


def _skill_files(folder: Path, visited: set[object]) -> Iterator[Path]:
    is_top = not visited
    children = _children(folder, visited)
    if own := next((child for child in children if is_skill_file(child) and is_file(child)), None):
        yield own  # the rest of the folder belongs to this skill
        return
    for child in children:
        if is_dir(child):
            yield from _skill_files(child, visited)
        elif is_top and child.suffix.lower() == ".md" and is_file(child):
            yield child


def _files(folder: Path, suffix: str, nested: bool, visited: set[object]) -> Iterator[Path]:
    for child in _children(folder, visited):
        if child.suffix.lower() == suffix and is_file(child):
            yield child
        elif nested and is_dir(child):
            yield from _files(child, suffix, nested, visited)
