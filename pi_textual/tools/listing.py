"""The `find` and `ls` tools."""

import asyncio
import os
import re
from collections.abc import Sequence
from fnmatch import fnmatchcase
from glob import escape
from pathlib import Path

from pi_textual.agent.tool import Invocation, Tool
from pi_textual.base.errors import PitError
from pi_textual.base.files import Json
from pi_textual.base.text import well_formed
from pi_textual.tools import render
from pi_textual.tools.files import locate
from pi_textual.tools.git_search import expand_glob, list_files
from pi_textual.tools.limits import first_lines, with_note
from pi_textual.tools.parameters import described, record

_FIND_LIMIT = 1000
_LS_LIMIT = 500
_FOLDER = described("string", "Folder")


def find_tool(home: Path) -> Tool:
    async def execute(arguments: Json, call: Invocation) -> str:
        folder = await asyncio.to_thread(_folder, arguments, call.cwd, home)
        pattern = arguments["pattern"] or "*"
        if pattern.startswith(f"{folder}/"):
            pattern = pattern.removeprefix(str(folder))
        names = await asyncio.to_thread(_matching, await list_files(folder), pattern)
        return _report(names, arguments.get("limit", 0), _FIND_LIMIT) or render.NO_FILES

    return Tool(
        "find",
        "Find files and folders by glob, at any depth, skipping what .gitignore lists.",
        record(
            {"pattern": described("string", "e.g. *.py or src/**/*.ts")},
            {"path": _FOLDER, "limit": described("integer", f"Default {_FIND_LIMIT}")},
        ),
        execute,
        snippet="Find files by name",
        optional=True,
        writes=False,
        render_call=render.find_call,
        render_result=render.folded_result,
    )


def ls_tool(home: Path) -> Tool:
    def ls(arguments: Json, cwd: Path) -> str:
        folder = _folder(arguments, cwd, home)
        names = [each.name + "/" * os.path.isdir(each) for each in folder.iterdir()]  # noqa: PTH112 - never raises
        return _report(sorted(names, key=str.casefold), arguments.get("limit", 0), _LS_LIMIT) or render.EMPTY_FOLDER

    async def execute(arguments: Json, call: Invocation) -> str:
        return await asyncio.to_thread(ls, arguments, call.cwd)

    return Tool(
        "ls",
        "List a folder, hidden entries too. Folders end in /.",
        record({}, {"path": _FOLDER, "limit": described("integer", f"Default {_LS_LIMIT}")}),
        execute,
        snippet="List a folder",
        optional=True,
        writes=False,
        render_call=render.ls_call,
        render_result=render.folded_result,
    )


def _folder(arguments: Json, cwd: Path, home: Path) -> Path:
    folder = locate(arguments.get("path", "."), cwd, home)
    try:
        os.scandir(folder).close()
    except OSError as error:
        raise PitError(f"Cannot list {folder}: {error.strerror}.") from error
    return folder


def _matching(files: list[str], pattern: str) -> list[str]:
    folders = {name[: at + 1] for name in files for at, character in enumerate(name) if character == "/"}
    globs = [_for_fnmatch(each).rstrip("/").split("/") for each in expand_glob(pattern)]
    names = folders if pattern.endswith("/") else [*files, *folders]
    fold = str.lower if pattern == pattern.lower() else str
    return sorted(name for name in names if any(_fits(fold(name).rstrip("/").split("/"), glob) for glob in globs))


def _for_fnmatch(glob: str) -> str:
    """It knows neither `[^a]` nor backslashes."""
    return re.sub(r"\\(.)|\[\^", lambda match: escape(match[1]) if match[1] else "[!", glob)


def _fits(parts: Sequence[str], glob: Sequence[str]) -> bool:
    if not parts or not glob:
        return not parts and all(each == "**" for each in glob)
    if glob[-1] == "**":
        return _fits(parts, glob[:-1]) or _fits(parts[:-1], glob)
    return fnmatchcase(parts[-1], glob[-1]) and _fits(parts[:-1], glob[:-1])


def _report(names: list[str], limit: int, default_limit: int) -> str:
    limit = max(limit, 0) or default_limit
    shown = first_lines((well_formed(name).replace("\n", "\\n") for name in names), limit)
    text = "\n".join(shown)
    if len(shown) == len(names):
        return text
    advice = f"Use limit={len(names)} for all." if len(shown) == limit else "Narrow it with a path or a pattern."
    return with_note(text, f"Showing {len(shown)} of {len(names)}. {advice}")
