"""The `ctx` that handlers are given."""

from collections.abc import AsyncGenerator, Callable
from pathlib import Path
from typing import Literal

from pi_textual.base.part import part
from pi_textual.extensions.context import Launch
from pi_textual.extensions.jobs import Job, Jobs
from pi_textual.extensions.ui import UI, Display
from pi_textual.llm.model import Model, ThinkingLevel
from pi_textual.runtime.asides import Asides
from pi_textual.runtime.meter import Meter
from pi_textual.runtime.model_choice import ModelChoice
from pi_textual.runtime.navigation import Navigator
from pi_textual.runtime.prompts import Prompts
from pi_textual.runtime.runner import Runner
from pi_textual.runtime.scheduler import RequestStop, StopNow, Then
from pi_textual.runtime.workspace import Workspace
from pi_textual.sessions.current import Current
from pi_textual.sessions.view import SessionView


@part
class RuntimeContext:
    _runner: Runner
    _prompts: Prompts
    _navigator: Navigator
    _jobs: Jobs
    _current: Current
    _workspace: Workspace
    _models: ModelChoice
    _meter: Meter
    _asides: Asides
    _display: Display
    launch: Callable[..., Launch]

    def __post_init__(self) -> None:
        self.ui: UI = self._display
        self.mode, self.has_ui = self._display.mode, self._display.has_dialogs
        self.pick_fork_point = self._navigator.pick_fork_point

    @property
    def cwd(self) -> Path:
        return self._workspace.folders.cwd

    @property
    def trusted(self) -> bool:
        return self._workspace.trusted

    @property
    def model(self) -> Model | None:
        return self._models.model

    @property
    def thinking_level(self) -> ThinkingLevel:
        return self._models.thinking_level

    @property
    def is_idle(self) -> bool:
        return not self._runner.state.is_busy

    @property
    def is_compacting(self) -> bool:
        return self._runner.state.phase == "compacting" or self._runner.state.then is Then.COMPACT

    @property
    def session(self) -> SessionView:
        return SessionView(self._current.session)

    @property
    def held_prompts(self) -> list[str]:
        return list(self._prompts.held)

    @property
    def jobs(self) -> list[Job]:
        return list(self._jobs.running)

    @property
    def cost(self) -> float:
        return self._meter.totals.cost

    def stop(self, reason: str, *, now: bool = False) -> None:
        self._runner.apply(StopNow(reason) if now else RequestStop(reason))

    def ask_aside(self, question: str) -> AsyncGenerator[str, None]:
        return self._asides.ask(question, self._runner.state.in_run)

    async def wait_for_idle(self) -> None:
        self._jobs.refuse_inside()
        await self._runner.wait_for_idle()

    async def new_session(self) -> SessionView | None:
        self._jobs.refuse_inside()
        return self.session if await self._navigator.new_session() else None

    async def fork(self, entry_id: str | None, position: Literal["before", "at"] = "before") -> SessionView | None:
        self._jobs.refuse_inside()
        return self.session if await self._navigator.fork(entry_id, position) else None

    async def switch_session(self, path: Path) -> SessionView | None:
        self._jobs.refuse_inside()
        return self.session if await self._navigator.resume(path) else None
