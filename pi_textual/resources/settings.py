"""The user's `settings.json`, with a trusted project's on top."""

from functools import reduce
from pathlib import Path
from typing import Any, Literal, TypeVar, cast

from pi_textual.base.errors import PitError, explain
from pi_textual.base.files import Json, merge_json
from pi_textual.base.json_files import read_json, update_json
from pi_textual.base.paths import Folders
from pi_textual.base.schema import Schema, SchemaError
from pi_textual.base.units import parse_duration
from pi_textual.resources import settings_table as table
from pi_textual.resources.lapses import Lapse
from pi_textual.resources.scan import is_out_of_reach
from pi_textual.resources.settings_table import SETTINGS, Setting

T = TypeVar("T")
Tier = Literal["user", "project"]

_COMBINED = (table.PACKAGES, table.PIT_PACKAGES, *table.RESOURCE_LISTS.values())
# To fall back from a bad value of one of these would lift a limit.
_GUARDING = (
    *(table.DEFAULT_TOOLS, table.MAX_COST, table.MAX_TURNS, table.MAX_TIME, table.SHELL_PATH, table.SHELL_PREFIX),
    *(table.EXTENSIONS, table.PACKAGES, table.PIT_PACKAGES),
    *(table.SANDBOX, table.SANDBOX_NETWORK, table.SANDBOX_HIDDEN),
)
# Those that hold a time, each with its words for none.
_SPANS = (table.KEEP_DONE, table.KEEP_WAITING, table.BACKGROUND_AFTER, table.JOB_SILENCE, table.UNTIL_TIMEOUT)
_TIMES = {table.MAX_TIME.key: ("", "off", "0"), **{each.key: ("0",) for each in _SPANS}}


def settings_path(folders: Folders, tier: Tier) -> Path:
    return (folders.agent_dir if tier == "user" else folders.project_dir) / "settings.json"


class Settings:
    """Loading never fails: a bad value is named in `problems` and falls back, and the rest holds.

    A file that cannot be read, or a bad limit, is in `lapses` instead. An earlier reading stays in force.

    `user`, `project` and `merged` are the files as written, unknown keys included.
    """

    def __init__(self, folders: Folders, trusted: bool) -> None:
        self._folders = folders
        self._overrides: dict[Setting[Any], object] = {}
        self._last_read: dict[Path, Json] = {}
        self.reload(trusted)

    def move_to(self, folders: Folders) -> None:
        """Another project, as yet untrusted. The overrides stay."""
        self._folders = folders
        self.reload(trusted=False)

    def reload(self, trusted: bool) -> None:
        self._trusted = trusted
        self.problems: list[str] = []
        self.lapses: list[Lapse] = []
        self.unread: list[Path] = []
        self.user = self._read("user")
        self.project = self._read("project") if trusted else {}
        self.merged: Json = merge_json(self.user, self.project)
        self._valid = {"user": self._validate("user", self.user), "project": self._validate("project", self.project)}

    def get(self, setting: Setting[T]) -> T:
        if setting in self._overrides:
            return cast(T, self._overrides[setting])
        values: list[Any] = self.layers(setting)
        if setting in _COMBINED:
            return cast(T, [entry for entries in values for entry in entries])
        return reduce(merge_json, values, setting.default)

    def named(self, key: str) -> Any:
        """Any dotted key. One that pit does not know is not checked, and is None if unset."""
        if key in SETTINGS:
            return self.get(SETTINGS[key])
        value: Any = self.merged
        for name in key.split("."):
            value = value.get(name) if isinstance(value, dict) else None
        return value

    def get_in(self, tier: Tier, setting: Setting[T]) -> T:
        """What one file alone says, for values whose meaning depends on where they are written."""
        return cast(T, self._valid[tier].get(setting.key, setting.default))

    def layers(self, setting: Setting[T]) -> list[T]:
        """The valid values of the files that have the setting, the user's first."""
        return [valid[setting.key] for valid in self._valid.values() if setting.key in valid]

    def save(self, setting: Setting[T], value: T | None) -> None:
        """Change one key in the user's file as it is now. None removes the key."""
        stored = None if value is None else _checked(setting.key, value)
        if setting is table.THEME and stored == "terminal":
            stored = "system"  # the name that Pi knows it by
        path = settings_path(self._folders, "user")
        update_json(path, lambda document: _assign(document, setting.key, stored, path))
        self._overrides.pop(setting, None)
        self.reload(self._trusted)

    def override(self, setting: Setting[T], value: T) -> None:
        """Set a value for this process only."""
        self._overrides[setting] = value

    def _read(self, tier: Tier) -> Json:
        path = settings_path(self._folders, tier)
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
                problem = f"{settings_path(self._folders, tier)}: {error}."
                if setting in _GUARDING:
                    self._add_lapse(problem)
                elif (problem := f"{problem} The value is ignored.") not in self.problems:
                    self.problems.append(problem)
        # A misspelt `enabled` would leave the user believing in a sandbox that is not there.
        for name in document["sandbox"] if isinstance(document.get("sandbox"), dict) else ():
            if f"sandbox.{name}" not in SETTINGS:
                self._add_lapse(f"{settings_path(self._folders, tier)}: there is no setting sandbox.{name}.")
        return valid

    def _add_lapse(self, problem: str) -> None:
        if (lapse := Lapse(problem, problem, "Until it is fixed, the value is ignored.")) not in self.lapses:
            self.lapses.append(lapse)


def _checked(key: str, value: object) -> Any:
    if key in _TIMES and isinstance(value, str) and value not in _TIMES[key] and not parse_duration(value):
        raise SchemaError(f"{key}: input should be a time such as 90s, 45m or 1h30m, not {value!r}")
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
