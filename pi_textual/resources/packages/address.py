"""What a package source such as `npm:name@1.2.3` means, and where its files are kept."""

import os
import re
from pathlib import Path
from typing import Literal, NamedTuple

from pi_textual.base.errors import PitError
from pi_textual.base.paths import Folders, resolve_path
from pi_textual.resources.source import Scope

_URL_SCHEMES = ("https://", "http://", "ssh://", "git://", "file://")
_NPM = r"(?P<name>(?:@\w[\w.~-]*/)?\w[\w.~-]*)(?:@(?P<version>.+))?"
_PYPI = r"(?P<name>[A-Za-z0-9][\w.-]*)(?P<extras>\[[\w, .-]*\])?\s*(?P<version>[@=<>~!].*)?"
_EXACT = {"npm": r"[=v]?(\d+\.\d+\.\d+(?:[-+]\S+)?)", "pypi": r"==\s*([\w.+!]+)"}
_GIT = (
    r"(?P<url>(?P<scheme>\w+://)?(?P<user>\w[^/@]*@)?(?P<host>\w[\w.-]*)?(?P<port>:\d+(?=/))?(?P<separator>[:/])"
    r"(?P<path>[^@#]+))(?:[@#](?P<ref>[^-\s]\S*))?"
)


class Address(NamedTuple):
    """`name` identifies a package whatever its version, `target` is what its client is asked for, and `pin` is the
    version, range or git ref, if there is one."""

    kind: Literal["local", "git", "npm", "pypi"]
    name: str
    target: str
    pin: str = ""

    @property
    def identity(self) -> tuple[str, str]:
        return self.kind, self.name

    @property
    def exact_version(self) -> str | None:
        """The one version that the pin allows. None for a range or a git ref."""
        exact = re.fullmatch(_EXACT[self.kind], self.pin) if self.kind in _EXACT else None
        return exact[1] if exact else None

    def store(self, folders: Folders, scope: Scope) -> Path:
        """The folder for all packages of this kind. Those from git and npm are where Pi keeps them."""
        if scope == "temporary":
            return folders.data_dir / "tried" / self.kind
        base = scope_folder(folders, scope)
        return base / "pit/pypi" if self.kind == "pypi" else base / self.kind

    def folder(self, folders: Folders, scope: Scope) -> Path:
        if self.kind == "local":
            return Path(self.target)
        return self.store(folders, scope) / ("node_modules" if self.kind == "npm" else "") / self.name


def scope_folder(folders: Folders, scope: Scope) -> Path:
    """What relative paths start from."""
    return {"user": folders.agent_dir, "project": folders.project_dir, "temporary": folders.cwd}[scope]


def parse_address(source: str, base: Path, home: Path) -> Address:
    """Raises PitError. A relative path starts from `base`."""
    source = source.strip()
    prefix, _, rest = source.partition(":")
    if source.startswith((*_URL_SCHEMES, "git@")):
        address = _parse_git(source)
    elif prefix in _PARSERS and prefix != source:
        address = _PARSERS[prefix](rest.strip())
    else:
        path = os.path.normpath(resolve_path(source, base, home))
        address = Address("local", os.path.realpath(path), path) if source and "\0" not in source else None
    if address is None:
        raise PitError(
            f'"{source}" is not a package source. Use a path, git:host/owner/repo@ref, npm:name@version '
            "or pypi:name==version."
        )
    return address


def canonical_python_name(name: str) -> str:
    return re.sub(r"[-_.]+", "-", name).lower()


def _parse_npm(text: str) -> Address | None:
    spec = re.fullmatch(_NPM, text, re.ASCII)
    return Address("npm", spec["name"], text, spec["version"] or "") if spec else None


def _parse_pypi(text: str) -> Address | None:
    if not (spec := re.fullmatch(_PYPI, text, re.ASCII)):
        return None
    version = re.sub(r"^@(?=\d)", "==", spec["version"] or "")
    requirement = spec["name"] + (spec["extras"] or "") + version
    return Address("pypi", canonical_python_name(spec["name"]), requirement, version)


def _parse_git(text: str) -> Address | None:
    if not (spec := re.fullmatch(_GIT, text, re.ASCII)):
        return None
    path = spec["path"].strip("/").removesuffix(".git")
    # The path becomes a folder in the store, and must stay inside it.
    if not path.isprintable() or {"", ".", ".."} & set(path.split("/")) or path.startswith(":"):
        return None
    shorthand = spec["host"] and not spec["scheme"] and spec["separator"] == "/"
    url = f"https://{spec['url']}" if shorthand else spec["url"]
    return Address("git", f"{(spec['host'] or 'localhost').lower()}/{path}", url, spec["ref"] or "")


_PARSERS = {"git": _parse_git, "npm": _parse_npm, "pypi": _parse_pypi}
