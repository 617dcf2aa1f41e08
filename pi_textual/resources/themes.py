"""Theme files in Pi's format, resolved to plain colours."""

import json
import re
from collections.abc import Mapping, Sequence
from importlib import import_module
from pathlib import Path
from typing import NamedTuple

from pi_textual.base.errors import PitError, noting
from pi_textual.base.files import Json
from pi_textual.base.json_files import read_json
from pi_textual.base.schema import Schema
from pi_textual.resources.oklab import okhsl_to_hex, oklch_to_hex

BUILTIN_THEMES = ("dark", "light", "terminal")

_OPTIONAL_ROLES = {
    "scrollbarTrack": "muted",
    "scrollbarThumb": "text",
    "searchMatchBg": "selectedBg",
    "searchMatchText": "text",
    "thinkingMax": "thinkingXhigh",
}
_FILE = Schema(
    {
        "type": "object",
        "required": ["name", "colors"],
        "properties": {
            "name": {"type": "string", "minLength": 1},
            "appearance": {"enum": ["dark", "light"]},
            **{section: {"type": "object"} for section in ("vars", "colors", "export")},
        },
    }
)
_NUMBER = r"\s*([+-]?(?:\d{1,9}(?:\.\d*)?|\.\d+))(%|deg)?"
_FUNCTION = rf"(?i)(oklch|okhsl)\({_NUMBER}\s{_NUMBER}\s{_NUMBER}\s*\)"


class ThemeFile(NamedTuple):
    """Every role is `#rrggbb`, `color(N)` or `default`. With no `background`, the terminal's own shows through."""

    name: str
    dark: bool
    colors: Mapping[str, str]
    background: str | None


def builtin_theme(name: str) -> ThemeFile | None:
    return _resolve_theme(_builtin_document(name)) if name in BUILTIN_THEMES else None


def load_themes(files: Sequence[Path]) -> tuple[dict[str, ThemeFile], list[str]]:
    """The built-in themes and those in `files`, by name, and what was wrong. A file may replace a built-in theme."""
    documents = {name: _builtin_document(name) for name in BUILTIN_THEMES}
    themes = {name: _resolve_theme(document) for name, document in documents.items()}
    required = [role for role in documents["dark"]["colors"] if role not in _OPTIONAL_ROLES]
    origins: dict[str, Path] = {}
    problems: list[str] = []
    for path in files:
        with noting(problems):
            theme = _read_theme(path, required)
            if origins.setdefault(theme.name, path) != path:
                raise PitError(f'{path}: the theme name "{theme.name}" is taken by {origins[theme.name]}.')
            themes[theme.name] = theme
    return themes, problems


def choose_theme_name(setting: str, env: Mapping[str, str]) -> str:
    """The theme for a `theme` setting, which may be a pair such as `light/dark`."""
    for_light, paired, for_dark = setting.partition("/")
    light_terminal = env.get("COLORFGBG", "").rpartition(";")[2] in ("7", "15")
    name = (for_dark if paired and not light_terminal else for_light).strip()
    return "terminal" if name == "system" else name


def _builtin_document(name: str) -> Json:
    folder = import_module("pi_textual.themes").__path__[0]  # `importlib.resources` would slow every start
    document: Json = json.loads(Path(folder, f"{name}.json").read_bytes())
    return document


def _read_theme(path: Path, required: list[str]) -> ThemeFile:
    document = read_json(path)
    try:
        document = _FILE.validate(document)
        if "/" in document["name"] or document["name"] == "system":
            raise PitError('name: it cannot be "system" or contain "/"')
        if missing := [role for role in required if role not in document["colors"]]:
            more = f" and {len(missing) - 5} more" if len(missing) > 5 else ""
            raise PitError(f"colors: missing {', '.join(missing[:5])}{more}")
        return _resolve_theme(document)
    except PitError as error:
        raise PitError(f"{path}: {error}. The theme is skipped.") from None


def _resolve_theme(document: Json) -> ThemeFile:
    variables = document.get("vars", {})
    colors = {role: _resolve_color(f"colors.{role}", value, variables) for role, value in document["colors"].items()}
    colors = {role: colors[fallback] for role, fallback in _OPTIONAL_ROLES.items()} | colors
    page = _resolve_color("export.pageBg", document.get("export", {}).get("pageBg", ""), variables)
    dark = document["appearance"] == "dark" if "appearance" in document else _looks_dark(page, colors)
    return ThemeFile(document["name"], dark, colors, None if page == "default" else page)


def _resolve_color(key: str, value: object, variables: Json) -> str:
    followed = set()
    while isinstance(value, str) and value in variables:
        if value in followed:
            raise PitError(f'{key}: the variable "{value}" refers back to itself')
        followed.add(value)
        value = variables[value]
    if type(value) is int and 0 <= value <= 255:
        return f"color({value})"
    if isinstance(value, str) and (color := _parse_color(value.strip())):
        return color
    raise PitError(f"{key}: {json.dumps(value)} is neither a colour nor a name in vars")


def _parse_color(text: str) -> str | None:
    if not text:
        return "default"
    if re.fullmatch(r"#([0-9a-fA-F]{3}){1,2}", text):
        return (text if len(text) == 7 else "#" + "".join(digit * 2 for digit in text[1:])).lower()
    if not (call := re.fullmatch(_FUNCTION, text)):
        return None
    first, second, third = (float(call[at]) / (100 if call[at + 1] == "%" else 1) for at in (2, 4, 6))
    if call[1].lower() == "oklch":
        return oklch_to_hex(first, second, third) if 0 <= first <= 1 and second >= 0 else None
    return okhsl_to_hex(first, second, third) if 0 <= second <= 1 and 0 <= third <= 1 else None


def _looks_dark(page: str, colors: Mapping[str, str]) -> bool:
    from rich.color import Color

    for color, is_background in ((page, True), (colors["userMessageBg"], True), (colors["text"], False)):
        if color != "default":
            red, green, blue = Color.parse(color).get_truecolor()
            return (0.299 * red + 0.587 * green + 0.114 * blue < 128) == is_background
    return True
