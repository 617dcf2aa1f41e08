"""All that a front end sees of a running agent: commands go in, and a snapshot and events come out."""

from collections.abc import Sequence
from typing import NamedTuple, TypeVar

from pi_textual.agent.events import QueueUpdate, Reloaded
from pi_textual.base.part import part
from pi_textual.base.paths import Folders
from pi_textual.extensions.broadcast import Broadcast
from pi_textual.extensions.jobs import Job, Jobs
from pi_textual.resources.discovery import Resources
from pi_textual.resources.settings import Settings
from pi_textual.resources.settings_table import Setting
from pi_textual.runtime.branches import Branches
from pi_textual.runtime.dispatcher import texts_of
from pi_textual.runtime.first_prompts import FirstPrompts, Prompt
from pi_textual.runtime.lifecycle import Lifecycle
from pi_textual.runtime.loading import Loader
from pi_textual.runtime.meter import Meter
from pi_textual.runtime.model_choice import NO_MODEL, ModelChoice
from pi_textual.runtime.navigation import Navigator
from pi_textual.runtime.options import Options
from pi_textual.runtime.prompts import Prompts
from pi_textual.runtime.registered import Registered
from pi_textual.runtime.retry import RetryWait
from pi_textual.runtime.runner import Runner
from pi_textual.runtime.scheduler import Phase, Then
from pi_textual.runtime.user_shell import UserShell
from pi_textual.runtime.work import WorkWatch
from pi_textual.runtime.workspace import Workspace
from pi_textual.sessions.current import Current
from pi_textual.sessions.session import Session

__all__ = ["NO_MODEL", "Client", "Prompt", "Snapshot"]
T = TypeVar("T")


class Snapshot(NamedTuple):
    """How things stand. Events say when it is worth taking another."""

    phase: Phase
    is_busy: bool
    in_run: bool
    is_ready: bool
    is_shell_running: bool
    queued: QueueUpdate
    jobs: Sequence[Job]
    session: Session
    folders: Folders
    trusted: bool
    # What ended the last run outside any reply. The user has been told.
    fault: BaseException | None

    @property
    def has_work(self) -> bool:
        """Something is under way that will end by itself."""
        return self.is_busy or self.is_shell_running or any(job.wakes for job in self.jobs)


@part
class Client:
    """Made by `wiring.connect`. The commands are listed here, and documented where they are defined."""

    options: Options
    # That of commands too. A front end may change it.
    env: dict[str, str]
    settings: Settings
    # Three groups of commands: for the model, for other sessions, and for what extensions have registered.
    models: ModelChoice
    sessions: Navigator
    extensions: Registered
    _prompts: Prompts
    _runner: Runner
    _branches: Branches
    _lifecycle: Lifecycle
    _loader: Loader
    _first_prompts: FirstPrompts
    _retry_wait: RetryWait
    _shell: UserShell
    _jobs: Jobs
    _work: WorkWatch
    _meter: Meter
    _current: Current
    _workspace: Workspace
    _events: Broadcast

    def __post_init__(self) -> None:
        self.subscribe = self._events.subscribe
        self.start, self.reload, self.close = self._lifecycle.start, self._lifecycle.reload, self._lifecycle.close
        self.load, self.warm, self.decide_trust = self._loader.load, self._loader.warm, self._workspace.decide_trust
        self.first_prompts, self.submit = self._first_prompts.read, self._prompts.submit
        self.slash_commands, self.command_in = self._prompts.slash_commands, self._prompts.command_in
        self.take_back, self.return_to_editor = self._prompts.take_back, self._prompts.return_to_editor
        self.abort, self.retry_now, self.give_up = (
            self._runner.abort,
            self._retry_wait.retry_now,
            self._retry_wait.give_up,
        )
        self.wait_until_ready, self.wait_for_idle = self._prompts.ready.wait, self._runner.wait_for_idle
        self.run_shell, self.abort_shell = self._shell.run, self._shell.abort
        self.compact, self.move_to, self.rename = self._branches.compact, self._branches.move_to, self._lifecycle.rename
        self.spending = self._meter.read

    @property
    def snapshot(self) -> Snapshot:
        state = self._runner.state
        return Snapshot(
            phase=state.phase,
            is_busy=state.is_busy,
            in_run=state.in_run,
            is_ready=self._prompts.ready.is_set(),
            is_shell_running=self._shell.is_running,
            queued=texts_of(state.queue),
            jobs=list(self._jobs.running),
            session=self._current.session,
            folders=self._workspace.folders,
            trusted=self._workspace.trusted,
            fault=self._runner.fault,
        )

    @property
    def is_sandboxed(self) -> bool:
        return self._loader.is_sandboxed

    @property
    def resources(self) -> Resources:
        """Once they are loaded."""
        return self._workspace.resources

    async def interrupt(self) -> None:
        """Abort the work in hand and leave the queue waiting; or else stop what goes on in the background."""
        if self._runner.state.is_busy:
            await self.abort()
        else:
            await self._work.interrupt()

    async def abort_and_go_on(self) -> None:
        """Abort, and then run what the user has sent meanwhile."""
        await self._runner.abort(Then.RUN_PROMPTS)

    async def wait_for_work(self) -> None:
        """Until all work has ended, that of jobs too."""
        await self.wait_for_idle()
        await self._work.wait()

    def save_setting(self, setting: Setting[T], value: T) -> None:
        """`settings.save`, for one that the screen must take up."""
        self.settings.save(setting, value)
        self._events.tell_front_end(Reloaded())
