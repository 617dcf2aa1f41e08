"""The JSON files that users type. They may have comments and trailing commas."""

import copy
import json
import re
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path

from pi_textual.base.encoding import Decoded, Encoding
from pi_textual.base.errors import PitError
from pi_textual.base.files import Json, read_exactly, write_atomically
from pi_textual.base.text import well_formed, with_lf


def read_json(path: Path) -> Json:
    """The object in a file. A missing or blank file is an empty object."""
    return _parse(path, with_lf(_read(path).text))


def update_json(path: Path, change: Callable[[Json], object], mode: int | None = None) -> None:
    """Apply `change` to the file as it is now, so that outside edits survive and a broken file is left alone."""
    from pi_textual.base.json_edit import has_comments, rewrite

    stored = _read(path)
    text = with_lf(stored.text)
    old = _parse(path, text)
    new = copy.deepcopy(old)
    change(new)
    text = rewrite(text, old, new) if has_comments(text) else json.dumps(new, indent=2, ensure_ascii=False) + "\n"
    if "\r\n" in stored.text:
        text = text.replace("\n", "\r\n")
    write_atomically(path, stored.encoding.encode(well_formed(text)), mode)


def _read(path: Path) -> Decoded:
    return read_exactly(path) if path.exists() else Decoded("", Encoding(), is_damaged=False)


def _parse(path: Path, text: str) -> Json:
    if "\0" in text:  # the parser would take it for the end
        raise PitError(f"{path}: it is binary, or UTF-16 without a byte-order mark. Save the file as UTF-8.")
    try:
        value = _loaded(text)
    except (ValueError, RecursionError) as error:
        if "The document is empty" in str(error):
            return {}
        raise PitError(f"{path}{_fault_in(text, str(error))}") from error
    if not isinstance(value, dict):
        raise PitError(f"{path}: expected a JSON object in braces.")
    return value


def _loaded(text: str) -> object:
    """Most files are strict JSON, and spare the start the import of the other parser."""
    if "\\ud" not in text.lower():  # `json` would let half of a surrogate pair through
        with suppress(ValueError):
            return json.loads(text or "{}")
    import rapidjson

    return rapidjson.loads(text, parse_mode=rapidjson.PM_COMMENTS | rapidjson.PM_TRAILING_COMMAS)


def _fault_in(text: str, complaint: str) -> str:
    """The parser counts bytes, and people count lines."""
    found = re.search(r"offset (\d+): (.*)", complaint)
    if not found:
        return f": not valid JSON ({complaint})."
    lines = text.encode()[: int(found[1])].decode(errors="ignore").split("\n")
    return f", line {len(lines)}, column {len(lines[-1]) + 1}: not valid JSON ({found[2].rstrip('.')})."
