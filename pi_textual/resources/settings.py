"""The user's `settings.json`, with a trusted project's on top."""

from functools import reduce
from pathlib import Path
from typing import Any, Literal

from pi_textual.base.errors import PitError, explain
from pi_textual.base.files import Json
from pi_textual.base.json_files import read_json, update_json
from pi_textual.base.paths import Places
from pi_textual.base.schema import Schema, SchemaError
from pi_textual.base.units import parse_duration
from pi_textual.resources.lapses import Lapse
from pi_textual.resources.scan import is_out_of_reach
from pi_textual.resources.settings_table import SETTINGS

Tier = Literal["user", "project"]

_COMBINED = ("packages", "pitPackages", "extensions", "skills", "prompts", "themes")
# To fall back from a bad value of one of these would lift a limit.
_GUARDING = (
    *("defaultTools", "maxCost", "maxTurns", "maxTime", "extensions", "packages", "pitPackages"),
    *("shellPath", "shellCommandPrefix"),
)


def settings_path(places: Places, tier: Tier) -> Path:
    return (places.agent_dir if tier == "user" else places.project_dir) / "settings.json"


class Settings:
    """Loading never fails: a bad value is named in `problems` and falls back, and the rest holds.

    A file that cannot be read, or a bad limit, is in `lapses` instead. An earlier reading stays in force.

    `user`, `project` and `merged` are the files as written, unknown keys included.
    """

    def __init__(self, places: Places, trusted: bool) -> None:
        self._places = places
        self._overrides: Json = {}
        self._last_read: dict[Path, Json] = {}
        self.reload(trusted)

    def move_to(self, places: Places) -> None:
        """Another project, as yet untrusted. The overrides stay."""
        self._places = places
        self.reload(trusted=False)

    def reload(self, trusted: bool) -> None:
        self._trusted = trusted
        self.problems: list[str] = []
        self.lapses: list[Lapse] = []
        self.unread: list[Path] = []
        self.user = self._read("user")
        self.project = self._read("project") if trusted else {}
        self.merged: Json = _merge(self.user, self.project)
        self._valid = {"user": self._validate("user", self.user), "project": self._validate("project", self.project)}

    def get(self, key: str) -> Any:
        """The value of a dotted key, else its default."""
        if key in self._overrides:
            return self._overrides[key]
        values = self.layers(key)
        if key in _COMBINED:
            return [entry for entries in values for entry in entries]
        return reduce(_merge, values, SETTINGS[key].default)

    def get_in(self, tier: Tier, key: str) -> Any:
        """What one file alone says, for values whose meaning depends on where they are written."""
        return self._valid[tier].get(key, SETTINGS[key].default)

    def layers(self, key: str) -> list[Any]:
        """The valid values of the files that set a key, the user's first."""
        return [valid[key] for valid in self._valid.values() if key in valid]

    def save(self, key: str, value: object) -> None:
        """Change one key in the user's file as it is now. None removes the key."""
        if key == "theme" and value == "terminal":
            value = "system"  # the name that Pi knows it by
        if value is not None:
            value = _checked(key, value)
        path = settings_path(self._places, "user")
        update_json(path, lambda document: _assign(document, key, value, path))
        self._overrides.pop(key, None)
        self.reload(self._trusted)

    def override(self, key: str, value: object) -> None:
        """Set a value for this process only."""
        self._overrides[key] = value

    def _read(self, tier: Tier) -> Json:
        path = settings_path(self._places, tier)
        try:
            if is_out_of_reach(path):
                raise PitError(f"{path} is a link that leads nowhere.")
            self._last_read[path] = read_json(path)
        except (PitError, OSError) as error:
            if path in self._last_read:
                self.problems.append(f"{explain(error)} Its earlier settings stay in force until it is fixed.")
            else:
                self.unread.append(path)
                self.lapses.append(Lapse(str(path), explain(error), "Until it is fixed, none of its limits hold."))
        return self._last_read.get(path, {})

    def _validate(self, tier: Tier, document: Json) -> Json:
        valid: Json = {}
        for key, setting in SETTINGS.items():
            try:
                if (value := _look_up(document, key)) is None or (value == "" and setting.default):
                    continue
                if setting.global_only and tier == "project":
                    raise SchemaError(f"{key}: only the global settings can set this")
                valid[key] = _checked(key, value)
            except SchemaError as error:
                problem = f"{settings_path(self._places, tier)}: {error}."
                if key in _GUARDING:
                    self.lapses.append(Lapse(problem, problem, "Until it is fixed, the value is ignored."))
                elif (problem := f"{problem} The value is ignored.") not in self.problems:
                    self.problems.append(problem)
        return valid


def _checked(key: str, value: object) -> Any:
    if key == "maxTime" and isinstance(value, str) and value not in ("", "off", "0") and not parse_duration(value):
        raise SchemaError(f"maxTime: input should be a time such as 90s, 45m or 1h30m, not {value!r}")
    return Schema({"type": "object", "properties": {key: SETTINGS[key].schema}}).validate({key: value})[key]


def _look_up(document: Json, key: str) -> Any:
    parent_key, _, name = key.rpartition(".")
    parent = _look_up(document, parent_key) if parent_key else document
    if parent is not None and not isinstance(parent, dict):
        raise SchemaError(f"{parent_key}: input should be an object in braces")
    return parent.get(name) if parent else None


def _assign(document: Json, key: str, value: object, path: Path) -> None:
    *parents, name = key.split(".")
    for parent in parents:
        if document.get(parent) is None:
            if value is None:
                return
            document[parent] = {}
        document = document[parent]
        if not isinstance(document, dict):
            raise PitError(f"{path}: {parent} should be an object in braces, so {key} was not saved.")
    if value is None:
        document.pop(name, None)
    else:
        document[name] = value


def _merge(base: Any, top: Any) -> Any:
    if isinstance(base, dict) and isinstance(top, dict):
        return base | {key: _merge(base.get(key), value) for key, value in top.items()}
    return top
