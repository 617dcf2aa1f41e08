"""The optional file that pit shares with Pi's todo extension. It is only ever read."""

import re
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any, NamedTuple

from pi_textual.bundled.todos import text
from pi_textual.extensions import PitError
from pi_textual.extensions.helpers import normalize_key, read_json

# A plain terminal cannot send the second.
DEFAULT_KEYS = ("alt+t", "ctrl+shift+t")
_TYPES_TEXT = re.compile(r"(shift\+)?(.|space)")
_FILE = "rpiv-todo/config.json"


class Config(NamedTuple):
    max_lines: int = 12
    collapse_keys: Sequence[str] = DEFAULT_KEYS
    collapse_on_resume: bool = True
    snippet: str = text.SNIPPET
    guidelines: Sequence[str] = text.GUIDELINES
    # Why the file was ignored.
    problem: str = ""


def read_config(env: Mapping[str, str], home: Path) -> Config:
    """A value that is no good gives its default, and a file that is no good gives them all."""
    preferred = Path(env.get("XDG_CONFIG_HOME", ""), _FILE)
    default = Config()
    try:
        file = read_json(preferred if preferred.is_absolute() and preferred.exists() else home / ".config" / _FILE)
    except (PitError, OSError) as error:
        return Config(problem=f"{error} The todo list uses its defaults.")
    lines = file.get("maxWidgetLines")
    guidance = file["guidance"] if isinstance(file.get("guidance"), dict) else {}
    snippet, rules = guidance.get("promptSnippet", ""), guidance.get("promptGuidelines", [])
    return Config(
        max_lines=int(lines) if isinstance(lines, int | float) and 3 <= lines < float("inf") else default.max_lines,
        collapse_keys=_keys(file.get("collapseKey")),
        collapse_on_resume=file.get("collapseOnResume") is not False,
        snippet=snippet if _is_text(snippet) else default.snippet,
        guidelines=rules if isinstance(rules, list) and rules and all(map(_is_text, rules)) else default.guidelines,
    )


def _is_text(value: Any) -> bool:
    return isinstance(value, str) and bool(value.strip())


def _keys(value: Any) -> Sequence[str]:
    if not _is_text(value):
        return DEFAULT_KEYS
    if value.strip().lower() == "off":
        return ()
    key = normalize_key(value)
    return DEFAULT_KEYS if key is None or key == DEFAULT_KEYS[-1] or _TYPES_TEXT.fullmatch(key) else (key,)
