"""Loads the settings, resources and extensions of the workspace as it is now."""

from collections.abc import Callable
from typing import Any

from pi_textual.agent.events import Reloaded
from pi_textual.base.errors import PitError
from pi_textual.base.part import part
from pi_textual.extensions.api import ExtensionAPI
from pi_textual.extensions.broadcast import Broadcast
from pi_textual.extensions.host import Host
from pi_textual.extensions.loader import load_extensions
from pi_textual.extensions.registrations import Extension
from pi_textual.extensions.ui import Display
from pi_textual.resources.settings_table import MAX_COST, MAX_TIME, MAX_TURNS, Setting
from pi_textual.runtime.confinement import Confinement
from pi_textual.runtime.fallback import Fallbacks
from pi_textual.runtime.guards import Guards
from pi_textual.runtime.model_choice import ModelChoice
from pi_textual.runtime.options import Options
from pi_textual.runtime.sandbox_door import NAME, Door
from pi_textual.runtime.toolbox import Toolbox
from pi_textual.runtime.workspace import Workspace

_LIMITS: tuple[Setting[Any], ...] = (MAX_COST, MAX_TURNS, MAX_TIME)


@part
class Loader:
    _options: Options
    _workspace: Workspace
    _models: ModelChoice
    _fallbacks: Fallbacks
    _toolbox: Toolbox
    _guards: Guards
    _confinement: Confinement
    _door: Door
    _host: Host
    _new_api: Callable[[Extension], ExtensionAPI]
    _events: Broadcast
    _display: Display

    @property
    def is_sandboxed(self) -> bool:
        return self._confinement.is_on

    async def load(self, *, will_run: bool = False) -> None:
        """Unless tools `will_run`, no sandbox is set up."""
        await self._workspace.load(self._display)
        self._models.registry.reload()
        if will_run:
            self._warn(*await self._confinement.load())
        self._toolbox.reset()
        resources, entry_points = self._workspace.resources, not self._options.resources.no_extensions
        await load_extensions(self._host, self._new_api, resources, self._options.setups, entry_points=entry_points)
        own = Extension(NAME, f"builtin:{NAME}")
        self._host.loaded.insert(0, own)
        self._door.setup(self._new_api(own))
        self._warn(*self._workspace.problems, *self._models.registry.problems)
        self._fallbacks.check()
        self._events.tell_all_nowait(Reloaded())
        self._warn(*self._host.clashes())

    async def load_again(self) -> None:
        await self.load(will_run=True)
        if self._confinement.problem:
            self._display.notify(f"No tool can run. {self._confinement.problem} /reload tries again.", "error")
        await self._guards.review(self._display)

    async def load_first(self) -> None:
        """Also checks the command line. PitError if pit cannot run as it was asked to."""
        if self._options.bg:
            self._workspace.require_decided_trust()
        await self.load(will_run=True)
        if self._confinement.problem:
            raise PitError(self._confinement.problem)
        await self._guards.review(self._display, is_starting=True, may_ask=not self._options.bg)
        no_extensions = self._options.resources.no_extensions
        self._host.flags.check(no_extensions=no_extensions)
        self._models.choose_first()
        for flag, name in self._toolbox.unknown_names():
            self._warn(f"{flag}: there is no tool named {name}. There are: {', '.join(self._toolbox.all)}.")
        limits = [each.key for each in _LIMITS if self._workspace.settings.get(each)]
        if limits and no_extensions and not self._workspace.resources.builtin_enabled("budgets"):
            self._warn(f"--no-extensions turns off {', '.join(limits)}. Add -e builtin:budgets.")

    async def close(self) -> None:
        await self._confinement.close()

    def warm(self) -> None:
        """Blocking, for a thread after the start: import what the first prompt will need."""
        if self._models.model:
            self._models.registry.warm(self._models.model)
        self._host.states.warm()

    def _warn(self, *warnings: str) -> None:
        for warning in warnings:
            self._display.notify(warning, "warning")
