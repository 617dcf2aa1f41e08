"""Which resource files apply, in order of precedence: the command line, the project, the user, then packages."""

import os
from collections.abc import Callable
from pathlib import Path

from pi_textual.base.errors import PitError, explain
from pi_textual.base.paths import Folders
from pi_textual.resources.filters import decide, path_matcher, plain_entries
from pi_textual.resources.flags import ResourceFlags
from pi_textual.resources.lapses import Lapse, how_to_switch_off_package
from pi_textual.resources.packages.address import parse_address, scope_folder
from pi_textual.resources.packages.contents import read_contents
from pi_textual.resources.packages.declared import Package, active_packages
from pi_textual.resources.packages.installer import Installer
from pi_textual.resources.scan import expand_entry, has_wildcard, identity, resources_at, resources_in
from pi_textual.resources.settings import Settings, Tier, settings_path
from pi_textual.resources.settings_table import NPM_COMMAND, RESOURCE_LISTS
from pi_textual.resources.source import KINDS, Kind, Source
from pi_textual.resources.trust import project_skill_folders

BUILTIN = "builtin:"


class Locator:
    """Fills `sources`, `python_paths`, `problems` and `lapses`. A file that is reached in two ways is listed once."""

    def __init__(
        self, folders: Folders, settings: Settings, flags: ResourceFlags, progress: Callable[[str], None]
    ) -> None:
        self.sources: dict[Kind, list[Source]] = {kind: [] for kind in KINDS}
        self.python_paths: list[Path] = []
        self.problems: list[str] = []
        self.lapses: list[Lapse] = []
        self._folders = folders
        self._settings = settings
        self._flags = flags
        self._installer = Installer(folders, settings.get(NPM_COMMAND), os.environ, progress)
        self._seen: set[tuple[Kind, object]] = set()

    def locate(self, trusted: bool) -> None:
        kinds = [kind for kind in KINDS if not getattr(self._flags, f"no_{kind}")]
        self._add_command_line()
        for kind in kinds:
            if trusted:
                self._add_tier(kind, "project")
            self._add_tier(kind, "user")
        if not kinds:
            return
        unreadable: list[str] = []
        for package in active_packages(self._folders, self._settings, unreadable):
            self._add_package(package, kinds)
        for problem in unreadable:
            self._report("extensions" in kinds, problem, "Mend that entry, or take it out.")

    def _report(self, may_be_gate: bool, problem: str, remedy: str, subject: str = "") -> None:
        if may_be_gate:
            self.lapses.append(Lapse(subject or problem, problem, remedy))
        else:
            self.problems.append(problem)

    def _add(self, kind: Kind, source: Source) -> None:
        if (key := (kind, identity(source.path))) not in self._seen:
            self._seen.add(key)
            self.sources[kind].append(source)

    def _add_command_line(self) -> None:
        for kind in KINDS:
            for entry in getattr(self._flags, kind):
                if kind != "extensions":
                    self._add_named(kind, entry)
                elif not entry.startswith(BUILTIN):
                    self._try_package(entry)

    def _add_named(self, kind: Kind, entry: str) -> None:
        named = expand_entry(entry, self._folders.cwd, self._folders.home)
        paths = resources_at(kind, named)
        for path in paths:
            self._add(kind, Source(path, "temporary", found_by="cli"))
        if not paths:
            problem = f"{entry} holds no {kind}." if named else f"{entry} does not exist."
            self._report(kind == "extensions", problem, "Mend that -e, or leave it out.")

    def _try_package(self, entry: str) -> None:
        """`-e` takes a package as well as an extension or a folder of them."""
        try:
            address = parse_address(entry, self._folders.cwd, self._folders.home)
            folder = Path(address.target)
            is_package = address.kind != "local" or (folder.is_dir() and any(read_contents(address, folder).values()))
        except (PitError, OSError) as error:
            self._report(True, explain(error), "Mend that -e, or leave it out.")
            return
        if is_package:
            self._add_package(Package(entry, address, "temporary"), list(KINDS))
        else:
            self._add_named("extensions", entry)

    def _add_tier(self, kind: Kind, tier: Tier) -> None:
        folders, entries = self._folders, self._settings.get_in(tier, RESOURCE_LISTS[kind])
        base = scope_folder(folders, tier)
        sources = [Source(path, tier, base_dir=base) for path in self._configured(kind, tier, base)]
        searched = [base / kind]
        if kind == "skills":
            searched += project_skill_folders(folders) if tier == "project" else [folders.home / ".agents/skills"]
        for folder in searched:
            root = folder.parent
            sources += [Source(path, tier, "top-level", root, "auto") for path in resources_in(kind, folder)]
        # A project has the last word on the user's resources too.
        last_word = self._settings.get_in("project", RESOURCE_LISTS[kind]) if tier == "user" else []
        for source in sources:
            enabled = decide(entries, path_matcher(source.path, source.base_dir or base, folders.home))
            if decide(last_word, path_matcher(source.path, folders.project_dir, folders.home), enabled):
                self._add(kind, source)

    def _configured(self, kind: Kind, tier: Tier, base: Path) -> list[Path]:
        entries = self._settings.get_in(tier, RESOURCE_LISTS[kind])
        paths = []
        for entry in plain_entries(entries):
            found = expand_entry(entry, base, self._folders.home)
            if not (found or has_wildcard(entry) or entry.startswith(BUILTIN)):
                problem = f"{settings_path(self._folders, tier)}: {kind}: {entry} does not exist."
                self._report(kind == "extensions", problem, "Mend that entry, or take it out.")
            paths += found
        for forced in (entry[1:] for entry in entries if entry.startswith("+") and entry != "+"):
            paths += expand_entry(forced, base, self._folders.home)
        return resources_at(kind, paths)

    def _add_package(self, package: Package, kinds: list[Kind]) -> None:
        folder = package.address.folder(self._folders, package.scope)
        try:
            self._ensure_installed(package)
            contents = read_contents(package.address, folder)
        except (PitError, OSError) as error:
            problem = f"The package {package.source} is not loaded. {explain(error)}"
            is_switched_off = package.entries and package.entries[-1].get("extensions") == []
            is_named = package.scope == "temporary"
            remedy = "To do without it, leave out its -e." if is_named else how_to_switch_off_package(package.source)
            self._report("extensions" in kinds and not is_switched_off, problem, remedy, package.source)
            return
        for kind in kinds:
            for path in contents.get(kind, []):
                if package.allows(kind, path_matcher(path, folder, self._folders.home)):
                    self._add(kind, Source(path, package.scope, "package", folder, package.source))
        is_whole = path_matcher(folder, folder, self._folders.home)
        if package.address.kind == "pypi" and "extensions" in kinds and package.allows("extensions", is_whole):
            self.python_paths.append(folder)

    def _ensure_installed(self, package: Package) -> None:
        address, scope = package.address, package.scope
        installed = self._installer.is_installed(address, scope)
        if self._flags.offline and address.kind != "local":
            if not installed:
                raise PitError("It is not installed, and pit is offline.")
        elif not installed or (scope == "temporary" and not address.exact_version):
            try:
                self._installer.install(address, scope)
            except PitError as error:
                if not installed:
                    raise
                self.problems.append(f"Using the earlier copy of {package.source}. {error}")


def require_named_extensions(folders: Folders, flags: ResourceFlags) -> None:
    """PitError for a mistyped `-e`: it may be a gate, without which the user would not have started."""
    for entry in flags.extensions:
        is_local = not entry.startswith(BUILTIN) and parse_address(entry, folders.cwd, folders.home).kind == "local"
        if is_local and not (has_wildcard(entry) or expand_entry(entry, folders.cwd, folders.home)):
            raise PitError(f"The extension {entry} does not exist.")
