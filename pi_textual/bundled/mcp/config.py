"""Reading `mcp.json`, which is Pi's."""

import re
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Literal
from urllib.parse import urlsplit

from pi_textual.bundled.mcp.names import identifier
from pi_textual.extensions import PitError
from pi_textual.extensions.helpers import Json, Schema, SchemaError, escape_value, read_json

Exposure = Literal["direct", "deferred", "hidden"]
EXPOSURES = ["direct", "deferred", "hidden", "codemode", "codemode-deferred"]
STATELESS = "2026-07-28"
_DEFAULT_SECONDS = 60
_NAME = re.compile(r"[A-Za-z0-9_-]+")
_LOOPBACK = ("localhost", "127.0.0.1", "::1")
# All that a project's entry changes in the user's, if it names no server of its own.
_OVERRIDES = ("enabled", "exposure", "toolExposure")
_TEXT = {"type": "string"}
_TEXTS = {"type": "object", "additionalProperties": _TEXT}
_OAUTH = {
    **dict.fromkeys(("clientId", "clientSecret", "clientName", "callbackUrl", "scope", "authServerMetadataUrl"), _TEXT),
    "callbackPort": {"type": "integer", "minimum": 0},
}
_ENTRY = Schema(
    type="object",
    properties={
        **dict.fromkeys(("command", "cwd", "url", "description"), _TEXT),
        **dict.fromkeys(("env", "headers"), _TEXTS),
        "type": {"enum": ["stdio", "http", "streamable-http"]},
        "args": {"type": "array", "items": _TEXT},
        "oauth": {"type": "object", "properties": _OAUTH},
        "auth": {"type": "object", "properties": {"provider": _TEXT}, "required": ["provider"]},
        "enabled": {"type": "boolean"},
        "timeout": {"type": "number", "minimum": 0.001},
        "protocol": {"enum": ["auto", STATELESS]},
        "exposure": {"enum": EXPOSURES},
        "toolExposure": {"type": "object", "additionalProperties": {"enum": EXPOSURES}},
    },
)


@dataclass(frozen=True)
class Config:
    """One server. `file` is where a change to it is saved, and None if a program has brought it."""

    name: str
    entry: Json
    file: Path | None

    @property
    def is_enabled(self) -> bool:
        return bool(self.entry.get("enabled", True))

    @property
    def is_remote(self) -> bool:
        return "url" in self.entry

    @property
    def uses_oauth(self) -> bool:
        has_header = "authorization" in map(str.lower, self.entry.get("headers", ()))
        return self.is_remote and not has_header and "auth" not in self.entry

    @property
    def timeout(self) -> float:
        return float(self.entry.get("timeout", _DEFAULT_SECONDS))

    @property
    def exposure(self) -> Exposure:
        return _exposure(self.entry.get("exposure"))

    @property
    def exposures(self) -> set[Exposure]:
        """Those that any of its tools may have."""
        return {self.exposure, *map(_exposure, self.entry.get("toolExposure", {}).values())}

    def with_enabled(self, is_enabled: bool) -> "Config":
        return replace(self, entry={**self.entry, "enabled": is_enabled})

    def exposure_of(self, tool: str) -> Exposure:
        chosen = self.entry.get("toolExposure", {})
        if tool in chosen:
            return _exposure(chosen[tool])
        for pattern, exposure in chosen.items():
            if re.fullmatch(".*".join(map(re.escape, pattern.split("*"))), tool, re.DOTALL):
                return _exposure(exposure)
        return self.exposure


def read_configs(folders: Sequence[Path], given: Iterable[Json] = ()) -> tuple[list[Config], list[str]]:
    """Blocking. `folders` are `pi.config_dirs`. Gives the servers, and what is wrong with those that are left out."""
    configs: dict[str, Config] = {}
    problems: list[str] = []
    for servers in given:
        for label, entry in servers.items():
            name = re.sub(r"[^A-Za-z0-9_-]+", "_", label) or "server"
            try:
                configs[identifier(name)] = Config(name, _literal(check_entry(name, entry)), None)
            except PitError as error:
                problems.append(f"The MCP server {label} is left out. {error}")
    for folder in reversed(folders):
        path = folder / "mcp.json"
        try:
            problems += _add_file(path, configs, is_project=folder != folders[-1])
        except PitError as error:
            problems.append(f"{error} Its MCP servers are left out.")
    return list(configs.values()), problems


def servers_in(content: Json, path: Path) -> Json:
    """The file's own object, which is added if it is missing."""
    if "mcpServers" not in content and any(_names_a_server(each) for each in _two_levels_of(content)):
        raise PitError(f'{path}: the servers must be inside "mcpServers".')
    servers = content.setdefault("mcpServers", {})
    if not isinstance(servers, dict):
        raise PitError(f'{path}: "mcpServers" must be an object in braces, with a name for each server.')
    return servers


def check_entry(name: str, entry: object) -> Json:
    """PitError says what is wrong with it."""
    if not _NAME.fullmatch(name):
        raise PitError("A name may hold only letters, digits, _ and -.")
    if isinstance(entry, dict) and entry.get("type") == "sse":
        raise PitError('The type sse is not supported. Most such servers also speak "http", often at /mcp.')
    try:
        checked: Json = _ENTRY.validate(entry)
    except SchemaError as error:
        raise PitError(f"{error}.") from None
    # The type decides between the two where both are given.
    if "type" in checked:
        checked.pop("url" if checked["type"] == "stdio" else "command", None)
    if bool(checked.get("command")) == ("url" in checked):
        raise PitError('It needs either a "command" or a "url", to match its "type" if it has one.')
    if "url" in checked:
        _check_addresses(checked)
    return checked


def _add_file(path: Path, configs: dict[str, Config], *, is_project: bool) -> list[str]:
    problems, names = [], dict[str, str]()
    for name, entry in servers_in(read_json(path), path).items():
        key = identifier(name)
        try:
            if names.setdefault(key, name) != name:
                raise PitError(f"Its tools would have the names of those of {names[key]}.")
            # A bad entry takes the one below it along, as it may have been meant to narrow that.
            below = configs.pop(key, None)
            if isinstance(entry, dict) and not entry.keys() & {"command", "url", "type"}:
                if below:
                    entry = {**below.entry, **{each: entry[each] for each in _OVERRIDES if each in entry}}
                elif entry.keys() <= set(_OVERRIDES) and (is_project or entry.get("enabled") is False):
                    continue  # a project's file is shared, and not everyone has that server
            elif is_project and isinstance(entry, dict) and "auth" in entry:
                raise PitError('"auth" sends one of your keys, so only your own mcp.json may have it.')
            configs[key] = Config(name, check_entry(name, entry), path)
        except PitError as error:
            problems.append(f"{path}: the MCP server {name} is left out. {error}")
    return problems


def _check_addresses(entry: Json) -> None:
    oauth = entry.get("oauth", {})
    scheme, host = _scheme_and_host(entry["url"])
    if scheme not in ("http", "https") or not host:
        raise PitError('"url" must be an address that starts with https:// or http://.')
    if "auth" in entry and not _is_private(entry["url"]):
        raise PitError('With "auth", the url must start with https://, or be on this machine.')
    if "authServerMetadataUrl" in oauth and not _is_private(oauth["authServerMetadataUrl"]):
        raise PitError("oauth.authServerMetadataUrl must start with https://, or be on this machine.")
    if "callbackUrl" in oauth and _scheme_and_host(oauth["callbackUrl"]) not in [("http", it) for it in _LOOPBACK]:
        raise PitError("oauth.callbackUrl must start with http://localhost or http://127.0.0.1.")


def _is_private(url: str) -> bool:
    scheme, host = _scheme_and_host(url)
    return scheme == "https" or host in _LOOPBACK


def _scheme_and_host(url: str) -> tuple[str, str | None]:
    try:
        address = urlsplit(url)
    except ValueError:
        return "", None
    return address.scheme, address.hostname


def _literal(entry: Json) -> Json:
    groups = {name: entry[name] for name in ("env", "headers") if name in entry}
    return entry | {name: {key: escape_value(it) for key, it in group.items()} for name, group in groups.items()}


def _two_levels_of(content: Json) -> list[object]:
    """Where the files of other programs have their servers."""
    groups = [each for each in content.values() if isinstance(each, dict)]
    return [*groups, *(entry for group in groups for entry in group.values())]


def _names_a_server(entry: object) -> bool:
    return isinstance(entry, dict) and bool(entry.keys() & {"command", "url"})


def _exposure(name: str | None) -> Exposure:
    """pit runs no scripts, so a tool that Pi reaches by one is found by a search."""
    if name == "direct":
        return "direct"
    return "hidden" if name == "hidden" else "deferred"
