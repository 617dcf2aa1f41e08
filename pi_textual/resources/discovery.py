"""Everything that customises one run, found and read."""

from collections.abc import Callable, Iterable
from fnmatch import fnmatchcase
from pathlib import Path
from typing import TypeVar

from pi_textual.base.errors import PitError, noting
from pi_textual.base.paths import Folders
from pi_textual.resources.context_files import read_context_files, read_prompt_file
from pi_textual.resources.filters import decide, path_matcher
from pi_textual.resources.flags import ResourceFlags
from pi_textual.resources.lapses import Lapse, how_to_switch_off, script_gate
from pi_textual.resources.locator import BUILTIN, Locator
from pi_textual.resources.scan import is_out_of_reach, is_python_extension, resources_in
from pi_textual.resources.settings import Settings
from pi_textual.resources.settings_table import RESOURCE_LISTS
from pi_textual.resources.skills import Skill, read_skill
from pi_textual.resources.source import Kind, Source
from pi_textual.resources.templates import Template, read_template

_Named = TypeVar("_Named", Skill, Template)


class Resources:
    """What `discover` found. Empty until then."""

    def __init__(self, folders: Folders, settings: Settings, flags: ResourceFlags) -> None:
        self._folders = folders
        self._settings = settings
        self._flags = flags
        self.extensions: list[Source] = []
        self.skipped_extensions: list[Path] = []
        self.python_paths: list[Path] = []
        self.skills: dict[str, Skill] = {}
        self.prompts: dict[str, Template] = {}
        self.context_files: list[tuple[Path, str]] = []
        self.system_prompt: str | None = None
        self.append_system_prompt: str | None = None
        self.theme_files: list[Path] = []
        self.problems: list[str] = []
        self.lapses: list[Lapse] = []

    def builtin_enabled(self, name: str) -> bool:
        """Whether a built-in extension should load, by the flags and the `extensions` settings."""
        if name == "mcp" and self._flags.no_mcp:
            return False
        if BUILTIN + name in self._flags.extensions:
            return True
        return not self._flags.no_extensions and self._allowed(
            "extensions", lambda pattern: pattern.startswith(BUILTIN) and fnmatchcase(BUILTIN + name, pattern)
        )

    def add_skills(self, folder: Path) -> None:
        """Offer an extension's skills. Any other skill of the same name wins, and the `skills` filters apply."""
        if self._flags.no_skills:
            return
        sources = [
            Source(path, "temporary", base_dir=folder, found_by="extension")
            for path in resources_in("skills", folder)
            if self._allowed("skills", path_matcher(path, folder, self._folders.home))
        ]
        for name, skill in _by_name(sources, read_skill, self.problems).items():
            self.skills.setdefault(name, skill)

    def _allowed(self, kind: Kind, matches: Callable[[str], bool]) -> bool:
        for_user = decide(self._settings.get_in("user", RESOURCE_LISTS[kind]), matches)
        return decide(self._settings.get_in("project", RESOURCE_LISTS[kind]), matches, for_user)


def discover(
    folders: Folders, settings: Settings, flags: ResourceFlags, trusted: bool, progress: Callable[[str], None]
) -> Resources:
    """Blocking, so call it in a thread. Missing packages are installed, and a bad resource goes to `problems`."""
    locator = Locator(folders, settings, flags, progress)
    locator.locate(trusted)
    found = Resources(folders, settings, flags)
    found.problems = problems = locator.problems
    found.python_paths, found.lapses = locator.python_paths, locator.lapses
    for source in locator.sources["extensions"]:
        if is_out_of_reach(source.path):
            problem = f"{source.path} cannot be read, or is a link that leads nowhere."
            found.lapses.append(Lapse(str(source.path), problem, how_to_switch_off(source)))
        elif is_python_extension(source.path):
            found.extensions.append(source)
        else:
            found.skipped_extensions.append(source.path)
            if lapse := script_gate(source):
                found.lapses.append(lapse)
    found.skills = _by_name(locator.sources["skills"], read_skill, problems)
    found.prompts = _by_name(locator.sources["prompts"], read_template, problems)
    found.theme_files = [source.path for source in locator.sources["themes"]]
    found.context_files = [] if flags.no_context_files else read_context_files(folders, trusted, problems)
    found.system_prompt = read_prompt_file("SYSTEM.md", folders, trusted, problems)
    found.append_system_prompt = read_prompt_file("APPEND_SYSTEM.md", folders, trusted, problems)
    return found


def _by_name(
    sources: Iterable[Source], read: Callable[[Source, list[str]], _Named | None], problems: list[str]
) -> dict[str, _Named]:
    named: dict[str, _Named] = {}
    for source in sources:
        with noting(problems):
            resource = read(source, problems)
            if resource and (first := named.setdefault(resource.name, resource)) is not resource:
                raise PitError(f'{source.path}: not loaded. The name "{first.name}" is taken by {first.source.path}.')
    return named
