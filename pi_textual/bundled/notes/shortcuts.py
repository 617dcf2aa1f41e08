"""The three shortcuts: from the environment, else the global settings, else their defaults."""

import json
from collections.abc import Mapping
from typing import NamedTuple

from pi_textual.extensions.helpers import Json, normalize_key


class _Shortcut(NamedTuple):
    setting: str
    variable: str
    default: str
    # Goes with the default, for terminals that cannot send that.
    spare: str = ""


_SHORTCUTS = (
    _Shortcut("toggleShortcut", "PI_NOTES_TOGGLE_SHORTCUT", "alt+n"),
    _Shortcut("addFromEditorShortcut", "PI_NOTES_ADD_FROM_EDITOR_SHORTCUT", "ctrl+enter", "ctrl+s"),
    _Shortcut("sendPickerShortcut", "PI_NOTES_SEND_PICKER_SHORTCUT", "ctrl+alt+enter", "alt+s"),
)


class Keys(NamedTuple):
    toggle: list[str]
    park: list[str]
    pick: list[str]


def resolve_keys(env: Mapping[str, str], settings: Json) -> tuple[Keys, list[str]]:
    """The keys, and warnings about what was configured."""
    section, warnings = settings.get("notes", {}), []
    if not isinstance(section, dict):
        section, warnings = {}, ["The notes setting must be an object, so it is ignored."]
    chosen = []
    for setting, variable, default, _ in _SHORTCUTS:
        source = variable if variable in env else f"notes.{setting}"
        value = env.get(variable, section.get(setting, default))
        key = normalize_key(value) if isinstance(value, str) else None
        if key is None:
            warnings.append(f"Invalid {source}: {json.dumps(value)} is not a key id. Using {default}.")
        chosen.append(key or default)
    if len(set(chosen)) < len(chosen):
        duplicate = max(chosen, key=chosen.count)
        chosen = [shortcut.default for shortcut in _SHORTCUTS]
        warnings.append(
            f"The notes shortcuts must be distinct, but {duplicate} is a duplicate. "
            f"Using the defaults: {', '.join(chosen)}."
        )
    keys = (
        [key, shortcut.spare] if key == shortcut.default and shortcut.spare not in ("", *chosen) else [key]
        for key, shortcut in zip(chosen, _SHORTCUTS, strict=True)
    )
    return Keys(*keys), warnings
