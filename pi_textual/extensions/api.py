"""`pi`: the object that an extension's `setup` is given."""

from __future__ import annotations

import asyncio
import json
from collections.abc import Callable, Coroutine, Mapping, Sequence
from datetime import datetime
from pathlib import Path
from typing import TYPE_CHECKING, Any, TypeVar, overload

from pi_textual.agent.events import EVENT_NAMES, EntryAppended
from pi_textual.agent.tool import Tool, ToolKind
from pi_textual.base.changes import changed_since
from pi_textual.base.errors import PitError
from pi_textual.base.files import Json
from pi_textual.base.keys import normalize_key
from pi_textual.base.process import Completed, run_program
from pi_textual.extensions.backend import Backend
from pi_textual.extensions.bus import Bus
from pi_textual.extensions.channels import PINS_RAISE, PinRequest
from pi_textual.extensions.context import Context, Parent, parent_of
from pi_textual.extensions.events import Delivery, DeliveryOrNext
from pi_textual.extensions.host import Host
from pi_textual.extensions.jobs import Job
from pi_textual.extensions.registrations import Command, Completion, Extension, Handler, Shortcut
from pi_textual.extensions.state import Scope, State
from pi_textual.extensions.typed_tool import tool_from_function
from pi_textual.extensions.ui import Panel, Slot
from pi_textual.llm.messages import Usage, custom_message
from pi_textual.llm.model import Model, ThinkingLevel
from pi_textual.llm.provider import Provider
from pi_textual.providers.known_keys import keys_in
from pi_textual.providers.matching import split_level
from pi_textual.resources.settings_table import Setting
from pi_textual.sessions.view import SessionView
from pi_textual.tools.bash import Waiter
from pi_textual.tools.process import Process

if TYPE_CHECKING:
    from rich.text import Text

T = TypeVar("T")
Maskable = TypeVar("Maskable", str, Json, list[Any])
F = TypeVar("F", bound=Handler)


class ExtensionAPI:
    """Every handler may be sync or async. One that raises is reported by file and line, and skipped."""

    def __init__(self, host: Host, backend: Backend, extension: Extension) -> None:
        self._host, self._backend, self._own = host, backend, extension
        self.events = Bus(host, extension)
        self.ctx: Context = backend.ctx

    # Hooks, tools, commands and keys

    def on(self, event: str, handler: Handler | None = None) -> Callable[[F], F]:
        """Call `handler(event, ctx)` for each event of this name. Without `handler`, a decorator."""
        if event not in EVENT_NAMES:
            raise PitError(f"There is no event named {event!r}.")

        def register(function: F) -> F:
            self._own.handlers[event].append(lambda heard: function(heard, self.ctx))
            return function

        if handler:
            register(handler)
        return register

    @overload
    def tool(self, function: F, /) -> F: ...
    @overload
    def tool(self, /, **options: Any) -> Callable[[F], F]: ...
    def tool(self, function: F | None = None, /, **options: Any) -> F | Callable[[F], F]:
        """Decorator that makes a typed function a tool, described by its docstring. `options` are fields of `Tool`."""

        def register(function: F) -> F:
            self.register_tool(tool_from_function(function, self.ctx, **options))
            return function

        return register(function) if function else register

    def register_tool(self, tool: Tool) -> None:
        """Add a tool, at any time. It replaces a built-in or earlier tool of the same name."""
        self._own.tools[tool.name] = tool

    def unregister_tool(self, name: str) -> None:
        self._own.tools.pop(name, None)

    def bash_tool(self, wrap: Sequence[str]) -> Tool:
        """The built-in `bash` tool, with `wrap` put before the shell on its command line."""
        return self._backend.tools.bash_tool(wrap)

    def set_bash_waiter(self, waiter: Waiter) -> None:
        """Take over how `bash` waits for its commands, so that one can outlast its call."""
        self._backend.tools.set_waiter(waiter)
        self._own.undoings.append(lambda: self._backend.tools.set_waiter(None))

    def set_bash_read_only(self, is_read_only: bool) -> None:
        """Have `bash` run in a sandbox with no network, where only the temporary folder can be written."""
        self._backend.tools.set_read_only(is_read_only)
        if is_read_only:
            self._own.undoings.append(lambda: self._backend.tools.set_read_only(False))

    async def require_read_only_bash(self) -> None:
        """PitError, which says why, if `set_bash_read_only` cannot hold here."""
        await self._backend.tools.require_read_only()

    @property
    def active_tools(self) -> list[str]:
        return list(self._backend.tools.active)

    @property
    def tool_kinds(self) -> Mapping[str, ToolKind]:
        """The kind of every tool, active or not, by its name."""
        return self._backend.tools.kinds

    @property
    def tool_choices(self) -> list[str]:
        """The entries of `defaultTools`, `--tools` and `--exclude-tools`: `pattern`, `+pattern`, `-pattern`."""
        return self._backend.tools.choices

    def set_active_tools(self, names: Sequence[str] | None) -> None:
        """Offer the model just these tools from the next request on. None goes back to the user's selection."""
        self._backend.tools.override = None if names is None else list(names)

    def offer_tools(self, names: Sequence[str]) -> None:
        """Offer these too, whatever else is chosen. It replaces this extension's earlier list."""
        self._own.offered = list(names)

    def register_command(
        self,
        name: str,
        handler: Callable[[str, Context], Any],
        description: str = "",
        complete: Callable[[str], Sequence[Completion]] | None = None,
        hint: str = "",
    ) -> None:
        """Add `/name`. `complete` gets the arguments typed so far; `hint` shows their form, as in `<id>`."""
        self._own.commands[name] = Command(
            name, description, lambda typed: handler(typed, self.ctx), complete, hint, self._own
        )

    def unregister_command(self, name: str) -> None:
        self._own.commands.pop(name, None)

    def command(self, name: str, description: str = "", **options: Any) -> Callable[[F], F]:
        """`register_command` as a decorator."""

        def register(function: F) -> F:
            self.register_command(name, function, description, **options)
            return function

        return register

    def register_shortcut(self, key: str, handler: Callable[[Context], Any], description: str = "") -> None:
        """Bind one of Pi's key ids, such as `ctrl+alt+k`. The user is warned of a clash."""
        if (name := normalize_key(key)) is None:
            raise PitError(f"{key!r} is not a key id, such as ctrl+alt+k.")
        self._own.shortcuts[name] = Shortcut(name, description, lambda: handler(self.ctx), self._own)

    def register_flag(self, name: str, description: str, metavar: str | None = None) -> None:
        """Add `--name` to the command line. With a `metavar`, it takes a value. The user is warned of a clash."""
        self._own.flags.append(f"--{name}")
        self._host.flags.register(name, description, metavar, inherit=not self._own.is_builtin)

    def flag(self, name: str) -> str | bool | None:
        """The flag's value, True for one that takes none, or None if it was not given."""
        return self._host.flags.values.get(name)

    def refuse_flag(self, problem: str) -> None:
        """During `setup`: a flag's value is no good, so pit must not start."""
        self._host.flags.refuse(problem)

    def register_provider(self, name: str, provider: Provider, models: Sequence[Model]) -> None:
        self._backend.models.register(name, provider, models)
        self._own.undoings.append(lambda: self._backend.models.unregister(name))

    def usable_model(self, pattern: str) -> tuple[Model, ThinkingLevel | None]:
        """As for `--model`, but an id that the current provider lists is taken there. PitError if it cannot be used."""
        models, current = self._backend.models, self.ctx.model
        if current and models.lists(current.provider, split_level(pattern)[0]):
            model, level = models.resolve(pattern, current.provider)
        else:
            model, level = models.resolve(pattern)
        if problem := models.missing_credentials(model.provider):
            raise PitError(problem)
        return model, level

    async def provider_key(self, provider: str) -> str:
        """Its API key as it is now. PitError if it has none."""
        return await self._backend.models.key_of(provider)

    def add_skills(self, folder: Path) -> None:
        self._backend.add_skills(folder)

    async def instructions_for(self, paths: Sequence[Path]) -> list[tuple[Path, str]]:
        """The context files that hold for these absolute paths and are not in the system prompt, each with its text."""
        return await self._backend.instructions_for(paths)

    # Panels and state

    def register_panel(
        self,
        key: str,
        *,
        slot: Slot = "above_editor",
        lines: Callable[[int], Sequence[Text | str]] | None = None,
        widget: Callable[[], Any] | None = None,
        watch: State[Any] | None = None,
    ) -> Panel:
        """`lines(width)` draws the panel, and is all that RPC gets. On a short screen only its first lines show.

        In the full-screen app `widget()` is mounted instead, if given; it sizes itself within the `max-height` that
        it is given. `top_right` is an overlay that takes focus only through `ctx.ui.focus_panel`.
        """
        panel = self._own.panels[key] = self._host.make_panel(self._own, key, slot, lines, widget)
        if watch:
            watch.watch(panel.refresh)
        self._host.panels_changed()
        return panel

    def state(
        self,
        name: str,
        shape: type[T],
        *,
        scope: Scope = "branch",
        keeps_session: bool = False,
        from_details: Mapping[str, Callable[[Any], Any]] | None = None,
        amend: Callable[[T, SessionView], T] | None = None,
        summary: Callable[[T], str | None] | None = None,
    ) -> State[T]:
        """A cell stored as `custom` entries of type `name`. `shape` is a dataclass or pydantic model with defaults.

        A `branch` cell follows `/tree`; a `session` cell has the newest snapshot of any branch. With `keeps_session`
        a commit is reason enough to create the session's file. `from_details` maps a tool's name to a function that
        makes a snapshot, or None, of the `details` of a result that Pi stored. `amend` adjusts a snapshot as it is
        read, for what other entries of its session say. `summary` is for the session picker.
        """

        def report(error: Exception) -> None:
            self._host.report(self._own, f"a watcher of {name}", error)

        current, tell = self._backend.current, self._backend.tell
        cell = State(name, shape, scope, keeps_session, from_details, amend, summary, current, tell, report)
        self._own.states.append(cell)
        return cell

    def append_entry(self, custom_type: str, data: Any) -> None:
        """Store JSON in the session. The model never sees it."""
        entry = self._backend.current.session.append("custom", customType=custom_type, data=data)
        self._backend.tell(EntryAppended(entry))

    def append_usage(self, kind: str, provider: str, model: str, usage: Usage) -> None:
        """Count model work that was done elsewhere in the session's totals."""
        entry = self._backend.current.session.append("usage", kind=kind, provider=provider, model=model, usage=usage)
        self._backend.tell(EntryAppended(entry))

    # Talking to the model

    async def send_user_message(self, text: str, *, deliver: Delivery = "follow_up", expand: bool = False) -> bool:
        """Send a prompt; if the agent is busy, `deliver` names its queue. `expand` allows commands and templates.

        True once it is stored, queued or handled. If it is refused, the user is told why.
        """
        return await self._backend.send_user_message(text, deliver, expand)

    def send_message(
        self,
        custom_type: str,
        content: str,
        *,
        display: bool = False,
        deliver: DeliveryOrNext = "steer",
        trigger_turn: bool = False,
        details: Any = None,
    ) -> None:
        """Tell the model something before its next request. With `trigger_turn` it is woken to answer."""
        message = custom_message(custom_type, content, display=display, details=details)
        self._backend.send_message(message, deliver, trigger_turn)

    async def refresh_cache(self) -> Usage:
        """Send the last request again, only so that the service keeps its cache. Gives the cost, or raises PitError."""
        return await self._backend.refresh_cache()

    async def warn(self, text: str) -> None:
        """Raise a warning pin, which stays until the user has seen it; or a notice, where pins are switched off."""
        if not await self.events.ask(PINS_RAISE, PinRequest(text=text, level="warning")):
            self.ctx.ui.notify(text, "warning")

    # Processes, tasks and surroundings

    async def exec(
        self,
        argv: Sequence[str],
        *,
        cwd: Path | None = None,
        stdin: bytes = b"",
        timeout: float | None = 10,
        max_bytes: int = 1 << 20,
    ) -> Completed:
        """Run a program with no shell; gives `code`, `stdout` and `stderr`. PitError if it cannot run or overruns."""
        folder = cwd or self.ctx.cwd
        return await run_program(argv, cwd=folder, env=self.env, stdin=stdin, timeout=timeout, max_bytes=max_bytes)

    def start_command(self, command: str) -> Process:
        """Start a shell command as the `bash` tool does. PitError if it cannot start."""
        return self._backend.tools.start_command(command)

    async def changed_since(self, timestamp: int) -> dict[str, str] | None:
        """The project's files and folders that were written after this time in milliseconds, each with a digest.

        None if there are too many files to tell.
        """
        own = [self.data_dir, *filter(None, [self.ctx.session.file])]
        return await changed_since(self.ctx.cwd, timestamp * 1_000_000, self.env, own)

    def mask(self, value: Maskable) -> Maskable:
        """A text, or JSON with texts in it, without the keys that pit knows. For when it leaves the machine."""
        masked: Maskable = self._backend.models.secrets.mask_json(value)
        return masked

    def mask_keys_in(self, config: Json) -> None:
        """From now on, mask what looks like a credential in this: by its name, in an address or among arguments."""
        for key in keys_in(json.dumps(config), self.env):
            self._backend.models.secrets.add(key)

    def credential_paths(self) -> list[Path]:
        """The files and folders that the sandbox hides because they hold credentials. They need not exist."""
        from pi_textual.providers.credential_places import credential_places

        return list(credential_places(self._backend.folders._replace(cwd=self.ctx.cwd), self.env))

    def spawn(self, coroutine: Coroutine[Any, Any, Any], *, lasting: bool = False) -> asyncio.Task[Any]:
        """Run something in the background until the session is left; if `lasting`, until the extension goes."""
        return self._host.spawn(self._own, coroutine, lasting=lasting)

    def start_job(self, name: str, work: Coroutine[Any, Any, Any], *, kind: str = "job", wakes: bool = True) -> Job:
        """`spawn` for work that the model or the user waits for. It has failed if it raises or returns False.

        One that `wakes` should tell the model of its end, with `send_message`. It is stopped when a run is.
        """
        return self._backend.jobs.add(name, kind, wakes, self.spawn(work))

    @overload
    def setting(self, key: Setting[T]) -> T: ...
    @overload
    def setting(self, key: str) -> Any: ...
    def setting(self, key: Setting[Any] | str) -> Any:
        """The value of a dotted key in the merged settings, or its default. A key of your own is None if unset."""
        return self._backend.settings.named(key) if isinstance(key, str) else self._backend.settings.get(key)

    @property
    def user_settings(self) -> Json:
        """The global `settings.json` alone, unchecked."""
        return self._backend.settings.user

    @property
    def env(self) -> Mapping[str, str]:
        return self._backend.env

    @property
    def parent(self) -> Parent | None:
        """The agent that this pit works for, if there is one."""
        return parent_of(self.env, is_over_rpc=self.ctx.has_ui and not self.ctx.ui.is_attended)

    @property
    def home(self) -> Path:
        return self._backend.folders.home

    @property
    def config_dirs(self) -> list[Path]:
        """Where the user's own files may be: the project's `.pi` if it is trusted, then the agent folder."""
        folders = self._backend.folders._replace(cwd=self.ctx.cwd)
        return [folders.project_dir, folders.agent_dir] if self.ctx.trusted else [folders.agent_dir]

    @property
    def data_dir(self) -> Path:
        """pit's own folder in the agent folder. It may not exist yet."""
        return self._backend.folders.data_dir

    @property
    def scratch_dir(self) -> Path:
        """A private folder that goes when pit exits. With `--no-session`, keep there what would go in `data_dir`."""
        return self._backend.temporary.scratch

    def new_log_path(self) -> Path:
        """A name for a file of long output, which is cleared away as those of `bash` are."""
        return self._backend.temporary.new_log(self._backend.current.session)

    def now(self) -> datetime:
        """The time, with the local time zone."""
        return self._backend.now()

    def trace(self, name: str) -> None:
        """With `PIT_DEBUG=1`, log that something happened. Never pass content."""
        self._backend.trace(name)
