"""Entering and leaving a session: at the start, for a switch or a reload, and at the end."""

import asyncio
from collections.abc import Callable, Sequence
from typing import Literal

from pi_textual.agent.events import BranchChanged, SessionInfoChanged
from pi_textual.base.part import part
from pi_textual.base.text import one_line
from pi_textual.extensions.broadcast import Broadcast
from pi_textual.extensions.events import SessionBeforeSwitch, SessionShutdown, SessionStart, SwitchReason
from pi_textual.extensions.hooks import Hooks
from pi_textual.extensions.host import Host
from pi_textual.extensions.loader import forget_modules
from pi_textual.extensions.ui import Display
from pi_textual.runtime.first_session import follow_session
from pi_textual.runtime.loading import Loader
from pi_textual.runtime.model_choice import ModelChoice
from pi_textual.runtime.prompts import Prompts
from pi_textual.runtime.runner import Runner
from pi_textual.runtime.scheduler import Abort, Signal, Then
from pi_textual.runtime.unsaved import Unsaved
from pi_textual.runtime.user_shell import UserShell
from pi_textual.runtime.work import WorkWatch
from pi_textual.runtime.workspace import Workspace
from pi_textual.sessions.current import Current
from pi_textual.sessions.entries import role_of
from pi_textual.sessions.session import Session
from pi_textual.sessions.temporary import TemporaryFiles
from pi_textual.sessions.view import SessionView


@part
class Lifecycle:
    _loader: Loader
    _runner: Runner
    _prompts: Prompts
    _shell: UserShell
    _work: WorkWatch
    _current: Current
    _unsaved: Unsaved
    _temporary: TemporaryFiles
    _workspace: Workspace
    _models: ModelChoice
    _host: Host
    _hooks: Hooks
    _events: Broadcast
    _display: Display
    _first_name: str | None
    _first_warnings: Sequence[str]

    async def start(self) -> None:
        """May ask whether to trust the project; prompts wait meanwhile. PitError if pit cannot run as it was asked."""
        asyncio.get_running_loop().run_in_executor(None, self._temporary.prune)
        for warning in self._first_warnings:
            self._display.notify(warning, "warning")
        await self._loader.load_first()
        await self._adopt()
        if self._first_name:
            self.rename(self._first_name)
        self._prompts.is_loaded = True
        await self._announce(SessionStart("startup"))
        self._prompts.ready.set()

    def rename(self, name: str) -> None:
        self._current.session.append("session_info", name=one_line(name))
        self._events.tell_all_nowait(SessionInfoChanged(self._current.session.name))

    async def reload(self) -> None:
        """Refused while the agent is busy."""
        self._runner.require_idle("reload")
        async with self._runner.switching():
            await self._leave("reload")
            self._display.clear_statuses()
            await self._loader.load_again()
            self._models.refresh()
            await self._host.states.replay(SessionView(self._current.session))
        await self._announce(SessionStart("reload"))

    async def switch(self, reason: SwitchReason, open_session: Callable[[], tuple[Session, str | None]]) -> bool:
        """`open_session` blocks, and gives the session with a warning or None. If it raises, the old one stays."""
        if not await self._hooks.allow_switch(SessionBeforeSwitch(reason)):
            return False
        async with self._runner.switching():
            self._prompts.return_to_editor()
            previous, cwd = self._current.session, self._workspace.folders.cwd
            session, warning = await asyncio.to_thread(open_session)
            await asyncio.to_thread(session.mask_output, self._models.registry.secrets)
            await self._leave(reason)
            if session is not previous:
                previous.close()
            self._current.session = session
            warnings = [warning, follow_session(session, self._workspace)]
            if self._workspace.folders.cwd != cwd:
                await self._loader.load_again()
            self._models.follow_session(restore=reason == "resume")
            await self._adopt()
            self._events.tell_all_nowait(BranchChanged())
        for each in filter(None, warnings):
            self._display.notify(each, "warning")
        await self._announce(SessionStart(reason, SessionView(previous)))
        return True

    async def close(self) -> None:
        """End whatever runs, and save. What the user queued stays queued."""
        try:
            if self._prompts.is_loaded:
                self._runner.apply(Abort(Then.WAIT))
                async with self._runner.switching():
                    await self._leave("quit")
            await self._models.registry.aclose()
        finally:
            self._current.session.close()
            await self._loader.close()
            await self._unsaved.close()
            await asyncio.to_thread(self._temporary.close)
            forget_modules(self._host.module_prefix)

    async def _adopt(self) -> None:
        """Make the current session the one that extensions see and that reports its trouble."""
        session = self._current.session
        self._unsaved.watch(session)
        if session.file and not session.file.exists and any(role_of(entry) for entry in session.entries):
            session.file.flush()
        await self._host.states.replay(SessionView(session))

    async def _announce(self, event: SessionStart) -> None:
        await self._hooks.tell_extensions(event)
        self._runner.apply(Signal.RESUME)

    async def _leave(self, reason: SwitchReason | Literal["quit", "reload"]) -> None:
        await self._shell.abort()
        await self._work.stop_all_jobs()
        async with self._runner.last_run():
            with self._hooks.with_deadline():
                await self._hooks.tell_extensions(SessionShutdown(reason))
        await self._host.cancel_tasks(lasting=reason in ("quit", "reload"))
        self._work.forget()
        self._runner.apply(Signal.SESSION_LEFT)
