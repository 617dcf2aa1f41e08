"""The packages that settings declare, and their filters."""

from collections.abc import Callable
from typing import NamedTuple

from pi_textual.base.errors import noting
from pi_textual.base.files import Json
from pi_textual.base.paths import Folders
from pi_textual.resources.filters import decide, plain_entries
from pi_textual.resources.packages.address import Address, parse_address, scope_folder
from pi_textual.resources.settings import Settings, Tier, settings_path
from pi_textual.resources.settings_table import PACKAGES, PIT_PACKAGES
from pi_textual.resources.source import Kind, Scope


class Package(NamedTuple):
    """`entries` are its settings in object form: its own, then any of a project that adjust it."""

    source: str
    address: Address
    scope: Scope
    entries: tuple[Json, ...] = ()

    def allows(self, kind: Kind, matches: Callable[[str], bool]) -> bool:
        enabled = not self.entries
        for entry in self.entries:
            patterns = entry.get(kind)
            chosen = plain_entries(patterns or [])
            if entry.get("autoload") is False:
                enabled = enabled or any(map(matches, chosen))
            else:
                enabled = any(map(matches, chosen)) if chosen else patterns != []
            enabled = decide(patterns or [], matches, enabled)
        return enabled


def declared_in(tier: Tier, folders: Folders, settings: Settings, problems: list[str]) -> list[Package]:
    packages = []
    for setting in (PACKAGES, PIT_PACKAGES):
        for written in settings.get_in(tier, setting):
            entry = {"source": written} if isinstance(written, str) else written
            with noting(problems, f"{settings_path(folders, tier)}: {setting.key}: "):
                address = parse_address(entry["source"], scope_folder(folders, tier), folders.home)
                packages.append(Package(entry["source"], address, tier, (entry,)))
    return packages


def active_packages(folders: Folders, settings: Settings, problems: list[str]) -> list[Package]:
    """Each package once, the project's first. With `autoload: false` a project adjusts the user's entry."""
    active: dict[tuple[str, str], Package] = {}
    for tier in ("project", "user"):
        for package in declared_in(tier, folders, settings, problems):
            first = active.setdefault(package.address.identity, package)
            if first.scope != tier and first.entries[0].get("autoload") is False:
                active[package.address.identity] = package._replace(entries=package.entries + first.entries)
    return list(active.values())
