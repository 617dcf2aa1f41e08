"""The paths that `@` and Tab offer. A folder ends in a slash."""

import asyncio
import os
import time
from collections import deque
from collections.abc import Mapping
from contextlib import suppress
from pathlib import Path

from pi_textual.base.errors import PitError
from pi_textual.base.git import run_git

_MOST_PATHS = 200_000
_LONGEST_WALK_SECONDS = 2
_NEVER_WANTED = {".git/", "node_modules/", "__pycache__/", ".venv/"}


async def list_project(folder: Path, env: Mapping[str, str]) -> list[str]:
    """What git does not ignore; outside a repository, what a bounded walk finds. Shallow paths come first."""
    with suppress(PitError):
        command = ["ls-files", "-z", "--cached", "--others", "--exclude-standard"]
        if listed := await run_git(folder, command, env, max_bytes=64 << 20):
            return await asyncio.to_thread(_with_folders, listed.decode(errors="replace"))
    return await asyncio.to_thread(_walk, folder)


def list_folder(folder: Path) -> list[str]:
    try:
        with os.scandir(folder) as entries:
            return sorted((f"{each.name}/" if each.is_dir() else each.name for each in entries), key=str.casefold)
    except OSError:
        return []


def _with_folders(listing: str) -> list[str]:
    paths = set(listing.split("\0")[:-1][:_MOST_PATHS])
    for path in list(paths):
        while (path := path.rstrip("/").rpartition("/")[0]) and f"{path}/" not in paths:
            paths.add(f"{path}/")
    return sorted(paths, key=lambda path: (path.count("/", 0, -1), path.startswith("."), path.casefold()))


def _walk(root: Path) -> list[str]:
    paths: list[str] = []
    waiting, deadline = deque([""]), time.monotonic() + _LONGEST_WALK_SECONDS
    while waiting and len(paths) < _MOST_PATHS and time.monotonic() < deadline:
        folder = waiting.popleft()
        found = [folder + name for name in list_folder(root / folder) if name not in _NEVER_WANTED]
        paths += found
        waiting += [path for path in found if path.endswith("/") and not (root / path).is_symlink()]
    return paths
