"""A guard that may have dropped out: an extension that is not running, or limits that could not be read."""

import hashlib
import os
import re
from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

from pi_textual.base.encoding import decode
from pi_textual.resources.scan import SCRIPT_SUFFIXES, is_dir, is_file
from pi_textual.resources.source import Source

_HOOK = re.compile(r"\btool_call\b")
_RELATIVE_IMPORT = re.compile(r"""\b(?:from|import|require)\s*\(?\s*["'](\.\.?/[^"'\n\0]*)["']""")


class Lapse(NamedTuple):
    """The user agrees to do without one `subject`. With a `version`, that can be remembered until it changes."""

    subject: str
    problem: str
    remedy: str
    version: str | None = None


def how_to_switch_off(source: Source) -> str:
    if source.scope == "temporary":
        return "To switch it off, leave out its -e."
    if source.origin == "package":
        return how_to_switch_off_package(source.found_by)
    tier = ".pi/settings.json" if source.scope == "project" else "settings.json"
    return f'To switch it off, add "-{source.path}" to "extensions" in {tier}.'


def how_to_switch_off_package(name: str) -> str:
    return f'To switch off its extensions, list it in the settings as {{"source": "{name}", "extensions": []}}.'


def script_gate(source: Source) -> Lapse | None:
    """Blocking. For an extension that only Pi can run."""
    remedy = how_to_switch_off(source)
    try:
        gates = [text for text in _sources_of(source.path) if _HOOK.search(text)]
    except OSError as error:
        return Lapse(str(source.path), f"Cannot read the extension {source.path}: {error.strerror}.", remedy)
    version = hashlib.sha256("\0".join(gates).encode(errors="replace")).hexdigest()
    problem = f"{source.path} mentions tool_call, and pit cannot run TypeScript."
    return Lapse(str(source.path), problem, remedy, version) if gates else None


def _sources_of(path: Path) -> Iterator[str]:
    """Its own files, and those that they import by a relative path."""
    pending = _scripts_in(path) if is_dir(path) else [path]
    seen = set()
    while pending:
        if (file := Path(os.path.realpath(pending.pop()))) not in seen:
            seen.add(file)
            text = decode(file.read_bytes()).text
            yield text
            for name in _RELATIVE_IMPORT.findall(text):
                # TypeScript names `x.ts` as `x` or as `x.js`.
                stem = f"{file.parent}/{re.sub(r'[.][cm]?[jt]s$', '', name)}"
                found = (f"{stem}{middle}{suffix}" for middle in ("", "/index") for suffix in SCRIPT_SUFFIXES)
                pending += map(Path, filter(is_file, found))


def _scripts_in(folder: Path) -> list[Path]:
    scripts = []
    for parent, folders, names in os.walk(folder):
        folders[:] = sorted(name for name in folders if name != "node_modules" and not name.startswith("."))
        scripts += [Path(parent, name) for name in sorted(names) if name.endswith(SCRIPT_SUFFIXES)]
    return list(filter(is_file, scripts))
