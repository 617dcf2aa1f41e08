"""One running agent: its parts, and their start and end."""

import asyncio
import os
from pathlib import Path

from pi_textual.agent.events import Reloaded
from pi_textual.base.paths import Places
from pi_textual.extensions.events import SessionShutdown, SessionStart
from pi_textual.extensions.flags import Flags
from pi_textual.extensions.hooks import Hooks
from pi_textual.extensions.host import Host
from pi_textual.extensions.loader import forget_modules, load_extensions
from pi_textual.extensions.ui import Display
from pi_textual.resources.locator import require_named_extensions
from pi_textual.runtime.backend import RuntimeBackend
from pi_textual.runtime.broadcast import Broadcast
from pi_textual.runtime.compaction import Compactor
from pi_textual.runtime.guards import Guards
from pi_textual.runtime.intake import Intake
from pi_textual.runtime.meter import Meter
from pi_textual.runtime.model_choice import ModelChoice
from pi_textual.runtime.navigation import Navigator
from pi_textual.runtime.opening import open_first_session, session_store
from pi_textual.runtime.options import Options
from pi_textual.runtime.queue import MessageQueue
from pi_textual.runtime.retry import Retrier
from pi_textual.runtime.runner import Runner
from pi_textual.runtime.toolbox import Toolbox
from pi_textual.runtime.unsaved import Unsaved
from pi_textual.runtime.user_shell import UserShell
from pi_textual.runtime.workspace import Workspace
from pi_textual.sessions.temporary import TemporaryFiles
from pi_textual.sessions.view import SessionView


class Runtime:
    """Building one is quick and gives what a first frame needs: settings, the session, and the likely model.

    `start` then loads the rest. Both raise PitError when pit cannot run as it was asked to.
    """

    def __init__(self, options: Options) -> None:
        self.options = options
        self.env = dict(os.environ if options.env is None else options.env)
        self.display = Display()
        # Extensions may send prompts once it is loaded, and users once it is ready.
        self.is_loaded = False
        self.ready = asyncio.Event()
        self.workspace = Workspace(
            Places.locate(self.env, Path(options.cwd or Path.cwd()).absolute()), options, self.env
        )
        require_named_extensions(self.workspace.places, options.resources)
        self.store = session_store(options, self.workspace, self.env)
        self.session, self._warnings = open_first_session(options, self.store, self.workspace)
        self.extensions = Host(RuntimeBackend(self), Flags(options.arguments))
        self.hooks = Hooks(self.extensions)
        self.events = Broadcast(self)
        self.models = ModelChoice(self)
        self.secrets = self.models.registry.secrets
        self.session.mask_output(self.secrets)
        self.temporary = TemporaryFiles(self.env)
        self.unsaved = Unsaved(self.temporary, lambda problem: self.display.notify(problem, "error"))
        self.guards = Guards(self.workspace, self.extensions, self.env)
        self.tools = Toolbox(self)
        self.meter = Meter(self)
        self.queue = MessageQueue(self)
        self.retry = Retrier(self)
        self.runs = Runner(self)
        self.intake = Intake(self)
        self.shell = UserShell(self)
        self.compactor = Compactor(self)
        self.navigator = Navigator(self)

    async def start(self, display: Display) -> None:
        """May ask whether to trust the project. Prompts that come in meanwhile wait for it."""
        self.display = display
        asyncio.get_running_loop().run_in_executor(None, self.temporary.prune)
        for warning in self._warnings:
            display.notify(warning, "warning")
        await self.load()
        await self.guards.review(display, is_starting=True)
        self.extensions.flags.check(no_extensions=self.options.resources.no_extensions)
        self.models.choose_first()
        for flag, name in self.tools.unknown_names():
            display.notify(f"{flag}: there is no tool named {name}. There are: {', '.join(self.tools.all)}.", "warning")
        limits = [key for key in ("maxCost", "maxTurns", "maxTime") if self.workspace.settings.get(key)]
        if limits and self.options.resources.no_extensions and not self.workspace.resources.builtin_enabled("budgets"):
            display.notify(f"--no-extensions turns off {', '.join(limits)}. Add -e builtin:budgets.", "warning")
        await self.navigator.adopt()
        if self.options.name:
            self.navigator.rename(self.options.name)
        self.is_loaded = True
        await self.hooks.notify(SessionStart("startup"))
        self.ready.set()

    async def load(self) -> None:
        """Settings, resources and extensions, for the workspace as it is now."""
        await self.workspace.load(self.display)
        self.models.registry.reload()
        self.tools.reset()
        entry_points = not self.options.resources.no_extensions
        await load_extensions(self.extensions, self.workspace.resources, self.options.setups, entry_points=entry_points)
        for problem in (*self.workspace.problems, *self.models.registry.problems):
            self.display.notify(problem, "warning")
        self.events.publish(Reloaded())
        for clash in self.extensions.clashes():
            self.display.notify(clash, "warning")

    async def reload(self) -> None:
        """`/reload`. Refused while the agent is busy."""
        self.runs.require_idle("reload")
        async with self.navigator.switching():
            await self.leave_session(SessionShutdown("reload"))
            self.display.clear_statuses()
            await self.load()
            await self.guards.review(self.display)
            self.models.refresh()
            await self.extensions.states.replay(SessionView(self.session))
        await self.hooks.notify(SessionStart("reload"))

    def warm(self) -> None:
        """Blocking, for a thread after `start`: import what the first prompt will need."""
        if self.models.model:
            self.models.registry.warm(self.models.model)
        self.extensions.states.warm()

    async def leave_session(self, event: SessionShutdown) -> None:
        await self.shell.abort()
        await self.runs.abort(resume_queue=False)
        with self.hooks.hurried():
            await self.hooks.notify(event)
        await self.extensions.cancel_tasks()
        await self.runs.abort(resume_queue=False)  # a handler may have sent a prompt

    async def close(self) -> None:
        """End whatever runs, and save. Queued messages stay in `queue`."""
        try:
            if self.is_loaded:
                await self.leave_session(SessionShutdown("quit"))
            await self.models.registry.aclose()
        finally:
            self.session.close()
            await self.unsaved.close()
            await asyncio.to_thread(self.temporary.close)
            forget_modules(self.extensions.module_prefix)
