"""`pi`: the object that an extension's `setup` is given."""

from __future__ import annotations

import asyncio
from collections.abc import Callable, Coroutine, Mapping, Sequence
from datetime import datetime
from pathlib import Path
from typing import TYPE_CHECKING, Any, TypeVar, overload

from pi_textual.agent.events import EntryAppended, Event
from pi_textual.agent.tool import Tool
from pi_textual.base.errors import PitError
from pi_textual.base.files import Json
from pi_textual.base.keys import normalize_key
from pi_textual.base.process import Completed, run_program
from pi_textual.extensions.bus import Bus
from pi_textual.extensions.context import Context
from pi_textual.extensions.events import Delivery
from pi_textual.extensions.registrations import Command, Completion, Extension, Handler, Shortcut
from pi_textual.extensions.state import Scope, State
from pi_textual.extensions.typed_tool import tool_from_function
from pi_textual.extensions.ui import Panel, Slot
from pi_textual.llm.messages import Usage, custom_message
from pi_textual.llm.model import Model
from pi_textual.llm.provider import Provider
from pi_textual.resources.settings_table import SETTINGS
from pi_textual.sessions.view import SessionView

if TYPE_CHECKING:
    from rich.text import Text

    from pi_textual.extensions.host import Host

T = TypeVar("T")
F = TypeVar("F", bound=Handler)


class ExtensionAPI:
    """Every handler may be sync or async. One that raises is reported by file and line, and skipped."""

    def __init__(self, host: Host, extension: Extension) -> None:
        self._host = host
        self._backend = host.backend
        self._own = extension
        self.events = Bus(host, extension)
        self.ctx: Context = host.backend.context

    # Hooks, tools, commands and keys

    def on(self, event: str, handler: Handler | None = None) -> Callable[[F], F]:
        """Call `handler(event, ctx)` for each event of this name. Without `handler`, a decorator."""
        if event not in {kind.type for kind in Event.__subclasses__()}:
            raise PitError(f"There is no event named {event!r}.")

        def register(function: F) -> F:
            self._own.handlers[event].append(function)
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
        return self._backend.bash_tool(wrap)

    @property
    def active_tools(self) -> list[str]:
        return self._backend.active_tools()

    def set_active_tools(self, names: Sequence[str] | None) -> None:
        """Offer the model just these tools from the next request on. None goes back to the user's selection."""
        self._backend.set_active_tools(names)

    def register_command(
        self,
        name: str,
        handler: Callable[[str, Context], Any],
        description: str = "",
        complete: Callable[[str], Sequence[Completion]] | None = None,
        hint: str = "",
    ) -> None:
        """Add `/name`. `complete` gets the arguments typed so far; `hint` shows their form, as in `<id>`."""
        self._own.commands[name] = Command(name, description, handler, complete, hint, self._own)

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
        self._own.shortcuts[name] = Shortcut(name, description, handler, self._own)

    def register_flag(self, name: str, description: str, metavar: str | None = None) -> None:
        """Add `--name` to the command line. With a `metavar`, it takes a value."""
        self._host.flags.register(name, description, metavar, inherit=not self._own.is_builtin)

    def flag(self, name: str) -> str | bool | None:
        """The flag's value, True for one that takes none, or None if it was not given."""
        return self._host.flags.values.get(name)

    def refuse_flag(self, problem: str) -> None:
        """During `setup`: a flag's value is no good, so pit must not start."""
        self._host.flags.refuse(problem)

    def register_provider(self, name: str, provider: Provider, models: Sequence[Model]) -> None:
        self._backend.register_provider(name, provider, models)
        self._own.providers.append(name)

    def add_skills(self, folder: Path) -> None:
        self._backend.add_skills(folder)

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
        cell = State(
            self._backend,
            name,
            shape,
            scope=scope,
            keeps_session=keeps_session,
            from_details=from_details or {},
            amend=amend,
            summary=summary,
            on_error=lambda error: self._host.report(self._own, f"a watcher of {name}", error),
        )
        self._own.states.append(cell)
        return cell

    def append_entry(self, custom_type: str, data: Any) -> None:
        """Store JSON in the session. The model never sees it."""
        self._backend.publish(EntryAppended(self._backend.session.append("custom", customType=custom_type, data=data)))

    def append_usage(self, kind: str, provider: str, model: str, usage: Usage) -> None:
        """Count model work that was done elsewhere in the session's totals."""
        entry = self._backend.session.append("usage", kind=kind, provider=provider, model=model, usage=usage)
        self._backend.publish(EntryAppended(entry))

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
        deliver: Delivery = "steer",
        trigger_turn: bool = False,
    ) -> None:
        """Tell the model something before its next request. With `trigger_turn` it is woken to answer."""
        self._backend.send_message(custom_message(custom_type, content, display=display), deliver, trigger_turn)

    # Processes, tasks and surroundings

    async def exec(
        self, argv: Sequence[str], *, cwd: Path | None = None, timeout: float | None = 10, max_bytes: int = 1 << 20
    ) -> Completed:
        """Run a program with no shell; gives `code`, `stdout` and `stderr`. PitError if it cannot run or overruns."""
        return await run_program(argv, cwd=cwd or self.ctx.cwd, env=self.env, timeout=timeout, max_bytes=max_bytes)

    def spawn(self, coroutine: Coroutine[Any, Any, Any]) -> asyncio.Task[Any]:
        """Run something in the background until the session is left."""
        return self._host.spawn(self._own, coroutine)

    def setting(self, key: str) -> Any:
        """The value of a dotted key in the merged settings, or its default. A key of your own is None if unset."""
        if key in SETTINGS:
            return self._backend.settings.get(key)
        value: Any = self._backend.settings.merged
        for name in key.split("."):
            value = value.get(name) if isinstance(value, dict) else None
        return value

    @property
    def user_settings(self) -> Json:
        """The global `settings.json` alone, unchecked."""
        return self._backend.settings.user

    @property
    def env(self) -> Mapping[str, str]:
        return self._backend.env

    @property
    def home(self) -> Path:
        return self._backend.places.home

    @property
    def data_dir(self) -> Path:
        """pit's own folder in the agent folder. It may not exist yet."""
        return self._backend.places.data_dir

    @property
    def scratch_dir(self) -> Path:
        """A private folder that goes when pit exits. With `--no-session`, keep there what would go in `data_dir`."""
        return self._backend.scratch_dir

    def now(self) -> datetime:
        """The time, with the local time zone."""
        return self._backend.now()

    def trace(self, name: str) -> None:
        """With `PIT_DEBUG=1`, log that something happened. Never pass content."""
        self._backend.trace(name)
