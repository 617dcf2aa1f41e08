"""The user's side of the sandbox: the footer, `/sandbox`, and the question whether one command may leave it."""

from __future__ import annotations

import asyncio
from contextlib import suppress
from dataclasses import replace
from typing import TYPE_CHECKING

from pi_textual.base.errors import PitError
from pi_textual.base.files import Json
from pi_textual.base.text import one_line, spelled_out, truncate
from pi_textual.extensions.api import ExtensionAPI
from pi_textual.extensions.context import Context
from pi_textual.extensions.events import SessionStart
from pi_textual.runtime.confinement import Confinement
from pi_textual.tools.parameters import described
from pi_textual.tools.shell import Shell

if TYPE_CHECKING:
    from rich.text import Text

# Also the type of the entry that says that a session has run in it.
NAME = "sandbox"
_DESCRIPTION = (
    " It runs in a sandbox: it can write only to the project, $TMPDIR (not /tmp) and package caches, has no"
    " credentials, and sees only its own processes."
)
_OUTSIDE = described("string", "Only after a denial: why the user should let this command out of the sandbox")
_QUESTION = "Run this command outside the sandbox?"
_WARNING = "It would run as you, with your files, keys and network."
_GO_ON = "Do not look for another way out. Go on with other work, and say at the end what is left."
# The run must not stand still for hours because the user has walked away from a terminal.
_SECONDS_TO_ANSWER, _SECONDS_TO_FIND_TERMINAL = 120, 0.1
_LABEL_WIDTH = 12


class Door:
    """Decides where each call of `bash` runs."""

    _pi: ExtensionAPI

    def __init__(self, confinement: Confinement) -> None:
        self._confinement = confinement
        self._asking = asyncio.Lock()
        self._is_recorded = False
        self.is_read_only = False

    def setup(self, pi: ExtensionAPI) -> None:
        self._pi = pi
        pi.register_command(NAME, self._show_rules, "Show the sandbox's rules")
        pi.on("session_start", self._start)
        if self._confinement.is_on:
            pi.on("turn_start", lambda event, ctx: self._record())

    @property
    def description(self) -> str:
        sandbox = self._confinement.sandbox
        if sandbox is None or self._confinement.problem:
            return ""
        return _DESCRIPTION + ("" if sandbox.policy.wishes.has_network else " It has no network.")

    @property
    def parameters(self) -> Json:
        return {"outside": _OUTSIDE} if self._confinement.is_on else {}

    async def shell_for(self, shell: Shell, arguments: Json) -> Shell:
        sandbox = self._confinement.sandbox
        reason = one_line(arguments.get("outside", "")).strip() if sandbox else ""
        if self.is_read_only:
            if reason:
                raise PitError("No command leaves the sandbox in plan mode. Make it a step of the plan.")
            return (await self._confinement.read_only()).confine(shell)
        if sandbox is None:
            return shell
        if not reason:
            return sandbox.confine(shell)
        await self._get_consent(arguments["command"], reason)
        return replace(shell, env=lambda: {**shell.env(), "TMPDIR": sandbox.policy.temporary})

    async def _get_consent(self, command: str, reason: str) -> None:
        if self._confinement.is_inherited:
            raise PitError(
                "A subagent cannot leave the sandbox. Do what you can, and name this command in your answer."
            )
        async with self._asking:
            # Drawing would drop an escape sequence, and with it whatever part of the command is inside one.
            shown = spelled_out(command, kept="\n\t")
            answer = await self._ask(f"$ {shown}\n\nThe model's reason: {reason}\n{_WARNING}\n")
        if answer is None:
            wish = f"{truncate(reason, 150)} ($ {truncate(one_line(command), 180)})"
            await self._pi.warn(self._pi.mask(f"Not run, as it has to leave the sandbox: {wish}"))
            raise PitError(f"Nobody is there to let this out of the sandbox, so the request is pinned. {_GO_ON}")
        if not answer:
            raise PitError(f"The user keeps this command in the sandbox, so it was not run. {_GO_ON}")

    async def _ask(self, message: str) -> bool | None:
        """None if nobody is there."""
        ctx = self._pi.ctx
        if ctx.has_ui:
            with suppress(TimeoutError):
                await asyncio.wait_for(ctx.ui.wait_for_terminal(), _SECONDS_TO_FIND_TERMINAL)
                return await asyncio.wait_for(ctx.ui.confirm(_QUESTION, message, default=False), _SECONDS_TO_ANSWER)
        return None

    def _start(self, event: SessionStart, ctx: Context) -> None:
        self._is_recorded = any(entry.get("customType") == NAME for entry in ctx.session.entries())
        if self._confinement.is_on:
            ctx.ui.set_status(NAME, self._status())
        elif self._is_recorded and event.reason != "reload":
            ctx.ui.notify("This session ran in the sandbox, and now it does not. Start pit with --sandbox.", "warning")

    def _record(self) -> None:
        if not self._is_recorded:
            self._is_recorded = True
            self._pi.append_entry(NAME, {})

    def _status(self) -> Text | str:
        from rich.text import Text

        sandbox = self._confinement.sandbox
        if sandbox is None or self._confinement.problem:
            return Text("no sandbox: tools off", "bold error")
        return Text("▣ sandbox" if sandbox.policy.wishes.has_network else "▣ sandbox, no network", "success")

    async def _show_rules(self, arguments: str, ctx: Context) -> None:
        self._confinement.require()
        sandbox = self._confinement.sandbox
        if self.is_read_only:
            sandbox = await self._confinement.read_only()
        if sandbox is None:
            ctx.ui.notify('The sandbox is off. Start pit with --sandbox, or set "sandbox": {"enabled": true}.')
            return
        from rich.text import Text

        from pi_textual.sandbox.text import listing

        lines = [
            Text.assemble(((heading if at == 0 else "").ljust(_LABEL_WIDTH), "muted"), one_line(entry))
            for heading, entries in listing(sandbox.policy, await asyncio.to_thread(sandbox.rules))
            for at, entry in enumerate(entries)
        ]
        await ctx.ui.page("The sandbox in plan mode" if self.is_read_only else "The sandbox", lines)
