"""The `PI_STICKY_*` variables. A value that is not allowed gives the default."""

import re
from collections.abc import Mapping
from typing import NamedTuple

from pi_textual.extensions.helpers import normalize_key

TOGGLE_KEY, FOCUS_KEY = "ctrl+alt+t", "ctrl+alt+p"


class Config(NamedTuple):
    max_pins: int = 5
    max_chars: int = 400
    max_lines: int = 8
    toggle_key: str | None = TOGGLE_KEY
    focus_key: str | None = FOCUS_KEY
    rests_open: bool = False


def is_disabled(env: Mapping[str, str]) -> bool:
    return _word(env, "DISABLE").strip().lower() in ("1", "true", "yes", "on")


def read_config(env: Mapping[str, str]) -> Config:
    default = Config()
    toggle, focus = _key(_word(env, "TOGGLE_KEY"), TOGGLE_KEY), _key(_word(env, "FOCUS_KEY"), FOCUS_KEY)
    if toggle and toggle == focus:
        toggle, focus = TOGGLE_KEY, FOCUS_KEY
    return Config(
        max_pins=_number(_word(env, "MAX_PINS"), 1, 20, default.max_pins),
        max_chars=_number(_word(env, "MAX_CHARS"), 40, 2000, default.max_chars),
        max_lines=_number(_word(env, "MAX_LINES"), 3, 30, default.max_lines),
        toggle_key=toggle,
        focus_key=focus,
        rests_open=_word(env, "PANEL") == "open",
    )


def _word(env: Mapping[str, str], name: str) -> str:
    return env.get(f"PI_STICKY_{name}", "")


def _number(word: str, least: int, most: int, default: int) -> int:
    return int(word) if re.fullmatch("[0-9]{1,18}", word) and least <= int(word) <= most else default


def _key(word: str, default: str) -> str | None:
    if word.strip().lower() == "off":
        return None
    key = normalize_key(word)
    has_modifier = key and "+" in key[:-1]
    return key if has_modifier else default
