"""Installing, removing and updating packages, with the settings kept in step."""

import json
import os
import tarfile
from collections.abc import Callable, Mapping
from pathlib import Path

from pi_textual.base.errors import PitError
from pi_textual.base.files import Json
from pi_textual.base.json_files import read_json, update_json
from pi_textual.base.paths import Folders
from pi_textual.resources.packages.address import Address, parse_address, scope_folder
from pi_textual.resources.packages.contents import Contents, read_contents, suits_pi
from pi_textual.resources.packages.declared import Package, active_packages, declared_in
from pi_textual.resources.packages.installer import Installer
from pi_textual.resources.settings import Settings, Tier, settings_path
from pi_textual.resources.settings_table import NPM_COMMAND, PACKAGES, PIT_PACKAGES
from pi_textual.resources.trust import needs_trust

_KEYS = (PACKAGES.key, PIT_PACKAGES.key)


class PackageManager:
    """Blocking. Sources are taken as the user types them, with paths relative to the working folder."""

    def __init__(
        self, folders: Folders, trusted: bool, env: Mapping[str, str], progress: Callable[[str], None]
    ) -> None:
        self._folders = folders
        self._trusted = trusted
        self._settings = Settings(folders, trusted)
        self._installer = Installer(folders, self._settings.get(NPM_COMMAND), env, progress)
        self.problems = self._settings.problems

    def declared(self, tier: Tier) -> list[Package]:
        """Listing loads nothing, so it needs no trust."""
        return declared_in(tier, self._folders, Settings(self._folders, trusted=True), self.problems)

    def is_installed(self, package: Package) -> bool:
        return self._installer.is_installed(package.address, package.scope)

    def install(self, source: str, tier: Tier) -> Contents:
        """Installing again changes the version, and keeps the package's filters."""
        source = _name_archive(source.strip(), self._folders)
        address = parse_address(source, self._folders.cwd, self._folders.home)
        path = self._writable_settings(tier, address)
        self._installer.install(address, tier)
        folder = address.folder(self._folders, tier)
        contents = read_contents(address, folder)
        key = "packages" if suits_pi(address, folder) else "pitPackages"
        if address.kind == "local":
            source = os.path.relpath(folder, path.parent) if tier == "project" else str(folder)
        update_json(path, lambda document: self._declare(document, tier, address, key, source))
        return contents

    def remove(self, source: str, tier: Tier) -> None:
        packages = self._matching(source, self.declared(tier))
        if not packages:
            read_json(settings_path(self._folders, tier))  # a broken file is the likelier cause
            other: Tier = "project" if tier == "user" else "user"
            hint = "Add --local" if tier == "user" else "Leave out --local"
            elsewhere = self._matching(source, self.declared(other))
            advice = f"{hint} to remove it from the {other}'s." if elsewhere else "See: pit list"
            raise PitError(f"{source} is not among the {tier}'s packages. {advice}")
        address = packages[0].address
        path = self._writable_settings(tier, address)
        update_json(path, lambda document: self._withdraw(document, tier, address))
        self._installer.uninstall(address, tier)

    def updatable(self, source: str | None) -> list[Package]:
        """The fetched packages that are in use, or the one that is named."""
        packages = active_packages(self._folders, self._settings, self.problems)
        if source and not (packages := self._matching(source, packages)):
            raise PitError(f"{source} is not among the packages in use. See: pit list")
        return [package for package in packages if package.address.kind != "local"]

    def update(self, package: Package) -> bool:
        """False for a package that is already at the exact version it is pinned to."""
        if package.address.exact_version and self.is_installed(package):
            return False
        self._installer.install(package.address, package.scope)
        return True

    def _matching(self, source: str, packages: list[Package]) -> list[Package]:
        source = source.strip()
        if as_listed := [package for package in packages if package.source == source]:
            return as_listed
        identity = parse_address(_name_archive(source, self._folders), self._folders.cwd, self._folders.home).identity
        return [package for package in packages if package.address.identity == identity]

    def _writable_settings(self, tier: Tier, address: Address) -> Path:
        """Refuses before anything is fetched."""
        # A project's own files in .pi/ could steer the clients.
        foreign = needs_trust(self._folders) or address.store(self._folders, "project").exists()
        if tier == "project" and address.kind != "local" and foreign and not self._trusted:
            raise PitError("This project is not trusted. Add --approve, or save a decision with /trust.")
        path = settings_path(self._folders, tier)
        document = read_json(path)
        for key in _KEYS:
            if not isinstance(document.get(key) or [], list):
                raise PitError(f"{path}: {key} should be a list in square brackets.")
        return path

    def _declare(self, document: Json, tier: Tier, address: Address, key: str, source: str) -> None:
        entries = document.get(key) or []
        place = next((at for at, entry in enumerate(entries) if self._refers_to(entry, tier, address)), len(entries))
        filtered = next((each for each in self._withdraw(document, tier, address) if isinstance(each, dict)), None)
        document[key] = document.get(key) or []
        document[key].insert(place, filtered | {"source": source} if filtered else source)

    def _withdraw(self, document: Json, tier: Tier, address: Address) -> list[object]:
        withdrawn = []
        for key in _KEYS:
            if entries := document.get(key):
                withdrawn += [entry for entry in entries if self._refers_to(entry, tier, address)]
                document[key] = [entry for entry in entries if entry not in withdrawn]
        return withdrawn

    def _refers_to(self, entry: object, tier: Tier, address: Address) -> bool:
        source = entry.get("source") if isinstance(entry, dict) else entry
        try:
            base, home = scope_folder(self._folders, tier), self._folders.home
            return isinstance(source, str) and parse_address(source, base, home).identity == address.identity
        except PitError:
            return False


def _name_archive(source: str, folders: Folders) -> str:
    """Spell `npm:./x.tgz` and `pypi:./x.whl` with the package's name and a full path, as settings need them."""
    prefix, _, rest = source.partition(":")
    rest = rest.removeprefix("file:")
    if (prefix, Path(rest).suffix) not in (("npm", ".tgz"), ("pypi", ".whl")) or ":" in rest:
        return source
    path = folders.resolve(rest).resolve()
    if prefix == "pypi":
        return f"pypi:{path.name.partition('-')[0]} @ {path.as_uri()}"
    try:
        with tarfile.open(path) as archive:
            manifest = archive.extractfile("package/package.json")
            return f"npm:{json.loads(manifest.read() if manifest else b'')['name']}@file:{path}"
    except (tarfile.TarError, EOFError, KeyError, TypeError, ValueError):
        raise PitError(f"{path} is not an npm package, as npm pack makes them.") from None
