"""The folder that the agent works in, and what is configured for it."""

import asyncio
import os
import sys
from collections.abc import Callable, Mapping, Sequence
from dataclasses import replace
from pathlib import Path

from pi_textual.base.errors import PitError
from pi_textual.base.files import read_prose
from pi_textual.base.paths import Folders, shorten_path
from pi_textual.extensions.ui import Consent, Display
from pi_textual.resources import trust
from pi_textual.resources.context_files import linked_out, read_folder_files
from pi_textual.resources.discovery import Resources, discover
from pi_textual.resources.lapses import Lapse
from pi_textual.resources.settings import Settings
from pi_textual.resources.settings_table import DEFAULT_TRUST, HTTP_PROXY
from pi_textual.runtime.options import Options

_TRUST_CHOICES = {"Do not trust it now": Consent(False), "Trust it now": Consent(True)}
_TRUST_CHOICES |= {"Always trust it": Consent(True, True), "Never trust it": Consent(False, True)}


class Workspace:
    """`resources` is there once `load` has run."""

    resources: Resources
    _display: Display

    def __init__(self, folders: Folders, options: Options, env: Mapping[str, str]) -> None:
        self.folders = folders
        self._options = options
        self._flags = replace(options.resources, offline=options.resources.offline or is_on(env.get("PI_OFFLINE")))
        self._answers: dict[Path, bool] = {}
        self._trust_problems: list[str] = []
        self._trust_lapses: list[Lapse] = []
        self._prompt_problems: list[str] = []
        self._told: set[str] = set()
        self._is_withheld: Callable[[Path], bool] = lambda path: False
        self.system_prompt = options.system_prompt and self._text_or_file(options.system_prompt)
        self.appended_prompts = [self._text_or_file(each) for each in options.append_system_prompt]
        self.settings = Settings(folders, trusted=False)
        self._apply_known_trust()

    @property
    def problems(self) -> list[str]:
        return [*self._trust_problems, *self._prompt_problems, *self.settings.problems, *self.resources.problems]

    @property
    def lapses(self) -> list[Lapse]:
        return [*self._trust_lapses, *self.settings.lapses, *self.resources.lapses]

    @property
    def can_be_answered(self) -> bool:
        """False where pit ends with the run, so that a question would end the work."""
        return self._display.stays_open

    async def instructions_for(self, paths: Sequence[Path]) -> list[tuple[Path, str]]:
        if self._flags.no_context_files:
            return []
        problems: list[str] = []
        known = self.resources.context_files
        files = await asyncio.to_thread(read_folder_files, paths, self.folders, self.trusted, known, problems)
        files = self._without_withheld(files, problems)
        for problem in problems:
            if problem not in self._told:
                self._told.add(problem)
                self._display.notify(problem, "warning")
        return files

    def withhold(self, is_withheld: Callable[[Path], bool]) -> None:
        """After `load`. A file of instructions may be a link that the model has made, to what a sandbox hides."""
        self._is_withheld, resources = is_withheld, self.resources
        resources.context_files = self._without_withheld(resources.context_files, resources.problems)

    def _without_withheld(self, files: list[tuple[Path, str]], problems: list[str]) -> list[tuple[Path, str]]:
        withheld = [path for path, _ in files if self._is_withheld(path)]
        problems += [f"{path} is not read: the sandbox hides it." for path in withheld]
        return [(path, text) for path, text in files if path not in withheld]

    def narrow_process(self, variables: Mapping[str, str], is_unsafe: Callable[[str], bool]) -> None:
        """If the process is pit's own: set these, and import nothing more from a folder that `is_unsafe`."""
        if self._options.owns_process:
            os.environ.update(variables)
            sys.path[:] = [each for each in sys.path if not is_unsafe(each)]

    def add_skills(self, folder: Path) -> None:
        self.resources.add_skills(folder)

    def move_to(self, cwd: Path) -> None:
        self.folders = self.folders._replace(cwd=cwd)
        self.settings.move_to(self.folders)
        self._apply_known_trust()

    def _apply_known_trust(self) -> None:
        self.trusted = bool(self._known_trust())
        if self.trusted:
            self.settings.reload(trusted=True)

    def decide_trust(self, trusted: bool, *, save: bool) -> None:
        """It takes effect with the next `load`."""
        self._answers[self.folders.cwd] = trusted
        if save:
            trust.save_decision(self.folders, trusted)

    def require_decided_trust(self) -> None:
        """For a run that cannot ask, and must not work for hours without the project's own settings by oversight."""
        if self._known_trust() is None and trust.needs_trust(self.folders):
            folder = shorten_path(self.folders.cwd, self.folders.home)
            problem = f"{folder} has settings, skills or extensions of its own, and you have not said if you trust it."
            raise PitError(" ".join([*self._trust_problems, problem, "Add --approve or --no-approve."]))

    async def load(self, display: Display) -> None:
        self._display, self._told = display, set()
        known, self._trust_lapses = self._known_trust(), []
        if known is None and trust.needs_trust(self.folders):
            if not display.is_attended:  # an unreadable answer may have been yes, to a project with a gate
                remedy = "Mend it, or decide with --approve or --no-approve."
                self._trust_lapses = [Lapse(problem, problem, remedy) for problem in self._trust_problems]
            known = await self._ask_for_trust(display)
        self.trusted = bool(known)
        self.settings.reload(self.trusted)
        proxy = self.settings.get(HTTP_PROXY)
        if proxy and self._options.owns_process:  # for installs, and for the libraries that fetch cloud credentials
            os.environ.setdefault("HTTP_PROXY", proxy)
            os.environ.setdefault("HTTPS_PROXY", proxy)
        loop = asyncio.get_running_loop()

        def progress(message: str) -> None:
            loop.call_soon_threadsafe(display.notify, message)

        self.resources = await asyncio.to_thread(
            discover, self.folders, self.settings, self._flags, self.trusted, progress
        )

    def _text_or_file(self, value: str) -> str:
        path = self.folders.resolve(value)
        is_file = os.path.isfile(path)  # noqa: PTH113 - Path.is_file raises for a long text
        return read_prose(path, self._prompt_problems) if is_file else value

    def _known_trust(self) -> bool | None:
        self._trust_problems = []
        if (decided := self._answers.get(self.folders.cwd, self._options.approve)) is not None:
            return decided
        try:
            stored = trust.stored_decision(self.folders)
        except PitError as error:
            self._trust_problems = [str(error)]
            return None
        if stored is not None:
            return stored
        return {"always": True, "never": False}.get(self.settings.get(DEFAULT_TRUST))

    async def _ask_for_trust(self, display: Display) -> bool:
        folder = shorten_path(self.folders.cwd, self.folders.home)
        if not display.is_attended:
            self._trust_problems.append(
                f"The settings and resources of {folder} were not loaded. --approve trusts them."
            )
            return False
        question = f"{folder} has settings, skills or extensions of its own, which can run code as you. Trust it?"
        question += "".join(f" {path.name} links out of it, to {path.resolve()}." for path in linked_out(self.folders))
        trusted, save = await display.ask_consent(question, _TRUST_CHOICES)
        try:
            self.decide_trust(trusted, save=save)
        except PitError as error:
            self._trust_problems.append(str(error))
        return trusted


def is_on(value: str | None) -> bool:
    return (value or "").strip().lower() in ("1", "true", "yes", "on")
