"""What extensions have registered, as a front end uses it."""

from collections.abc import Mapping, Sequence
from functools import partial
from typing import TypeVar

from pi_textual.agent.tool import Tool, ToolKind
from pi_textual.extensions.bus import Channel, ask_listeners
from pi_textual.extensions.channels import ANSWER_SHAPED, STANDING_NEWS, STANDING_NOW, News, Shaped, Standing
from pi_textual.extensions.hooks import Hooks
from pi_textual.extensions.host import Host
from pi_textual.extensions.registrations import Command, Extension, Shortcut
from pi_textual.runtime.toolbox import Toolbox

P = TypeVar("P")
A = TypeVar("A")


class Registered:
    def __init__(self, host: Host, hooks: Hooks, toolbox: Toolbox) -> None:
        self._host, self._toolbox = host, toolbox
        self.flags, self.session_badges = host.flags, host.states.summaries
        self.run_shortcut, self.complete = host.run_shortcut, host.complete
        self.tell, self.report_panel = hooks.tell_extensions_nowait, host.report_panel
        # For a fault in the front end's own code.
        self.report = partial(host.report, None)

    @property
    def loaded(self) -> Sequence[Extension]:
        return self._host.loaded

    @property
    def commands(self) -> Mapping[str, Command]:
        return self._host.commands

    @property
    def shortcuts(self) -> Mapping[str, Shortcut]:
        return self._host.shortcuts

    @property
    def has_command_failed(self) -> bool:
        return bool(self._host.failed_commands)

    @property
    def is_running_command(self) -> bool:
        return bool(self._host.running_commands)

    def tool(self, name: str) -> Tool | None:
        return self._toolbox.all.get(name)

    def tool_kinds(self) -> dict[str, ToolKind]:
        return self._toolbox.kinds

    async def ask(self, channel: Channel[P, A], payload: P | None = None) -> A | None:
        """The first answer on the bus. None if no extension gives one."""
        return next(iter(await ask_listeners(self._host, channel, payload)), None)

    async def standing(self) -> Standing | None:
        """None while the extensions are being loaded."""
        return await self.ask(STANDING_NOW)

    async def shaped_answer(self) -> Shaped | None:
        return await self.ask(ANSWER_SHAPED)

    async def call_user(self, text: str) -> None:
        """For news that only the front end has."""
        await ask_listeners(self._host, STANDING_NEWS, News(state="needs you", text=text, pins=[]))

    def reserve(self, commands: Mapping[str, Command], keys: Mapping[str, str]) -> None:
        """The front end's own win over an extension's. A key maps to what it does."""
        self._host.app_commands, self._host.app_keys = dict(commands), keys
