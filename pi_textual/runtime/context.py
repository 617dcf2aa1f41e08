"""The `ctx` that handlers are given."""

from __future__ import annotations

import sys
from pathlib import Path
from typing import TYPE_CHECKING, Literal

from pi_textual.base.errors import PitError
from pi_textual.extensions.context import Launch
from pi_textual.extensions.ui import UI, Mode
from pi_textual.llm.model import Model, ThinkingLevel
from pi_textual.runtime.options import API_KEY_VARIABLE
from pi_textual.sessions.view import SessionView

if TYPE_CHECKING:
    from pi_textual.runtime.runtime import Runtime


class RuntimeContext:
    def __init__(self, runtime: Runtime) -> None:
        self._runtime = runtime

    @property
    def cwd(self) -> Path:
        return self._runtime.workspace.places.cwd

    @property
    def mode(self) -> Mode:
        return self._runtime.display.mode

    @property
    def has_ui(self) -> bool:
        return self.mode in ("tui", "rpc")

    @property
    def ui(self) -> UI:
        return self._runtime.display

    @property
    def trusted(self) -> bool:
        return self._runtime.workspace.trusted

    @property
    def model(self) -> Model | None:
        return self._runtime.models.model

    @property
    def thinking_level(self) -> ThinkingLevel:
        return self._runtime.models.thinking_level

    @property
    def is_idle(self) -> bool:
        return not self._runtime.runs.is_busy

    @property
    def is_compacting(self) -> bool:
        return self._runtime.compactor.is_running or self._runtime.compactor.is_waiting

    @property
    def session(self) -> SessionView:
        return SessionView(self._runtime.session)

    @property
    def held_prompts(self) -> list[str]:
        return list(self._runtime.intake.held)

    @property
    def cost(self) -> float:
        return self._runtime.meter.totals.cost

    def stop(self, reason: str) -> None:
        if run := self._runtime.runs.run:
            run.stop_wish = run.stop_wish or reason
            self._runtime.retry.retry_now()  # ends the wait; the run then finds that it must stop

    def launch(self) -> Launch:
        for extension in self._runtime.extensions.loaded:
            if extension.is_embedded and extension.handlers.get("tool_call"):
                raise PitError(
                    f"The gate in {extension.name} would not hold in another pit. Load it from a file, as an extension."
                )
        options, resources = self._runtime.options, self._runtime.options.resources
        # -P keeps the project's own files from being imported in place of pit's libraries.
        argv = [sys.executable, "-P", "-m", "pi_textual", "--approve" if self.trusted else "--no-approve"]
        if self.model:
            argv += ["--provider", self.model.provider, "--model", self.model.id, "--thinking", self.thinking_level]
        argv += [f"--extension={path}" for path in resources.extensions] + [
            f"--skill={path}" for path in resources.skills
        ]
        argv += [f"--tools={','.join(options.tools)}"] if options.tools is not None else []
        argv += [f"--exclude-tools={','.join(options.exclude_tools)}"] if options.exclude_tools else []
        switches = {
            "--no-extensions": resources.no_extensions,
            "--no-skills": resources.no_skills,
            "--no-context-files": resources.no_context_files,
            "--no-builtin-tools": options.no_builtin_tools,
            "--offline": resources.offline,
        }
        argv += [switch for switch, is_on in switches.items() if is_on] + self._runtime.extensions.flags.inherited
        key = {API_KEY_VARIABLE: options.api_key} if options.api_key else {}
        return Launch(argv, {**self._runtime.env, **self._runtime.guards.inherited, **key})

    async def wait_for_idle(self) -> None:
        await self._runtime.runs.wait_for_idle()

    async def pick_fork_point(self) -> str | None:
        return await self._runtime.navigator.pick_fork_point()

    async def new_session(self) -> SessionView | None:
        return self.session if await self._runtime.navigator.new_session() else None

    async def fork(self, entry_id: str | None, position: Literal["before", "at"] = "before") -> SessionView | None:
        return self.session if await self._runtime.navigator.fork(entry_id, position) else None

    async def switch_session(self, path: Path) -> SessionView | None:
        return self.session if await self._runtime.navigator.resume(path) else None
