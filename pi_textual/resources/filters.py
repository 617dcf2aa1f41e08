"""The `!glob`, `+path` and `-path` entries of resource lists."""

import glob
import os
from collections.abc import Callable, Sequence
from fnmatch import fnmatchcase
from pathlib import Path

from pi_textual.resources.scan import has_wildcard, is_skill_file

MARKS = ("!", "+", "-")


def plain_entries(entries: Sequence[str]) -> list[str]:
    return [entry for entry in entries if entry and not entry.startswith(MARKS)]


def decide(entries: Sequence[str], matches: Callable[[str], bool], enabled: bool = True) -> bool:
    """Whatever their order, `-` beats `+`, which beats `!`. `matches` is given each entry as a glob."""
    for mark in MARKS:
        patterns = [entry[1:] for entry in entries if entry.startswith(mark)]
        if any(matches(pattern if mark == "!" else glob.escape(pattern)) for pattern in patterns):
            enabled = mark == "+"
    return enabled


def path_matcher(path: Path, base: Path, home: Path) -> Callable[[str], bool]:
    """A resource answers to its name, to its path from `base`, and to a folder above it that is named in full."""

    def matches(pattern: str) -> bool:
        from wcmatch import glob as wcmatch

        forms = [path, path.parent] if is_skill_file(path) else [path]
        if any(fnmatchcase(name, pattern) for name in (path.name, forms[-1].name, forms[-1].stem)):
            return True
        anchor, rest = (home, pattern[2:]) if pattern.startswith("~/") else (base, pattern)
        root = Path("/" if rest.startswith("**") else wcmatch.escape(str(anchor)))
        if rest and not has_wildcard(rest):
            forms += path.parents
        flags = wcmatch.GLOBSTAR | wcmatch.DOTGLOB
        # With the slash, `old/**` names the folder `old` too.
        return any(wcmatch.globmatch(f"{form}/", os.path.normpath(root / rest), flags=flags) for form in forms)

    return matches
