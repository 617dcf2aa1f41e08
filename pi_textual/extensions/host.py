"""Holds the loaded extensions, and keeps a fault in one from reaching anything else."""

from __future__ import annotations

import asyncio
import contextvars
import inspect
import traceback
from collections.abc import Callable, Coroutine, Mapping, Sequence
from itertools import count
from pathlib import Path
from typing import TYPE_CHECKING, Any

from pi_textual.agent.events import ExtensionError
from pi_textual.agent.tool import Tool
from pi_textual.base.errors import PitError, explain
from pi_textual.extensions.flags import Flags
from pi_textual.extensions.registrations import Command, Completion, Extension, Handler, Shortcut
from pi_textual.extensions.state import States
from pi_textual.extensions.ui import Display, Panel, Slot
from pi_textual.resources.lapses import Lapse

if TYPE_CHECKING:
    from rich.text import Text

# `sys.exit()` in an extension must not end pit.
FAULTS = (Exception, SystemExit)
_host_numbers = count()


class Host:
    def __init__(self, flags: Flags, display: Display, tell: Callable[[ExtensionError], None]) -> None:
        self.flags, self._display, self._tell = flags, display, tell
        self.loaded: list[Extension] = []
        self.failures: list[Lapse] = []
        # Each agent in a process imports its own copy of an extension's files.
        self.module_prefix = f"pit_extension_{next(_host_numbers)}_"
        self.failed_commands = self.running_commands = 0
        self.states = States(lambda: [cell for each in self.loaded for cell in each.states])
        # Set by the front end. Its commands and keys win over an extension's; a key maps to what it does.
        self.app_commands: dict[str, Command] = {}
        self.app_keys: Mapping[str, str] = {}
        self._tasks: dict[asyncio.Task[Any], Extension] = {}
        # Those of them that outlast a session.
        self._lasting: set[asyncio.Task[Any]] = set()

    @property
    def tools(self) -> dict[str, Tool]:
        return {name: tool for each in self.loaded for name, tool in each.tools.items()}

    @property
    def commands(self) -> dict[str, Command]:
        theirs = {name: command for each in self.loaded for name, command in each.commands.items()}
        return {**self.app_commands, **theirs, **self.app_commands}

    @property
    def shortcuts(self) -> dict[str, Shortcut]:
        return {key: it for each in self.loaded for key, it in each.shortcuts.items() if key not in self.app_keys}

    def clashes(self) -> list[str]:
        """A warning for each key, command or flag that was claimed twice."""
        shortcuts, commands, found = self.shortcuts, self.commands, []
        first_with: dict[str, Extension] = {}
        for extension in self.loaded:
            for key in extension.shortcuts:
                if key in self.app_keys:
                    found.append(f"{extension.name} cannot have {key}, which is taken: {self.app_keys[key]}.")
                elif (winner := shortcuts[key].owner) is not extension:
                    found.append(f"{extension.name} and {winner.name} both bind {key}; {winner.name} has it.")
            for name in extension.commands:
                if (owner := commands[name].owner) is not extension:
                    holder = owner.name if owner else "pit"
                    found.append(f"{extension.name} and {holder} both have /{name}; {holder} keeps it.")
            for flag in extension.flags:
                if flag in self.flags.taken:
                    found.append(f"{extension.name} and pit both have {flag}; pit keeps it.")
                elif (first := first_with.setdefault(flag, extension)) is not extension:
                    found.append(f"{first.name} and {extension.name} both have {flag}; each is given it.")
        return found

    async def call(self, owner: Extension | None, where: str, handler: Handler, *arguments: Any) -> Any:
        """The handler's result, or None if it raised."""
        try:
            return await invoke(handler, *arguments)
        except FAULTS as error:
            self.report(owner, where, error)
            return None

    async def run_command(self, command: Command, arguments: str) -> None:
        self.running_commands += 1
        try:
            await invoke(command.handler, arguments)
        except FAULTS as error:
            self.failed_commands += 1
            self.report(command.owner, f"/{command.name}", error)
        finally:
            self.running_commands -= 1

    async def run_shortcut(self, shortcut: Shortcut) -> None:
        await self.call(shortcut.owner, shortcut.key, shortcut.handler)

    def report_panel(self, panel: Panel, error: BaseException) -> None:
        owner = next((each for each in self.loaded if panel in each.panels.values()), None)
        self.report(owner, f"panel {panel.key}", error)

    def complete(self, command: Command, arguments: str) -> Sequence[Completion]:
        try:
            found = command.complete(arguments) if command.complete else ()
            return [Completion(each) if isinstance(each, str) else each for each in found]
        except FAULTS as error:
            self.report(command.owner, f"completing /{command.name}", error)
            return ()

    def report(self, owner: Extension | None, where: str, error: BaseException) -> None:
        """A PitError from pit's own code is a message for the user; anything else is a fault, with its place."""
        if isinstance(error, PitError) and (owner is None or owner.is_builtin):
            self._display.notify(str(error), "error")
            return
        self._display.notify(describe_fault(owner, where, error), "error")
        if owner:
            self._tell(ExtensionError(owner.path, where, explain(error)))

    def spawn(
        self, owner: Extension, coroutine: Coroutine[Any, Any, Any], *, lasting: bool = False
    ) -> asyncio.Task[Any]:
        def finished(task: asyncio.Task[Any]) -> None:
            del self._tasks[task]
            self._lasting.discard(task)
            if not task.cancelled() and (error := task.exception()):
                self.report(owner, "a background task", error)

        # A fresh context, as the task is no part of the run that may have started it.
        task = asyncio.create_task(coroutine, context=contextvars.Context())
        self._tasks[task] = owner
        if lasting:
            self._lasting.add(task)
        task.add_done_callback(finished)
        return task

    async def cancel_tasks(self, owner: Extension | None = None, *, lasting: bool = False) -> None:
        spared = {asyncio.current_task(), *(() if lasting else self._lasting)}
        tasks = [task for task, each in self._tasks.items() if owner in (None, each) and task not in spared]
        for task in tasks:
            task.cancel()
        if tasks:
            await asyncio.wait(tasks, timeout=5)

    async def drop(self, extension: Extension) -> None:
        self.loaded.remove(extension)
        for undo in extension.undoings:
            undo()
        await self.cancel_tasks(extension, lasting=True)
        if extension.panels:
            self.panels_changed()

    def make_panel(
        self,
        owner: Extension,
        key: str,
        slot: Slot,
        lines: Callable[[int], Sequence[Text | str]] | None,
        widget: Callable[[], Any] | None,
    ) -> Panel:
        """A panel whose `lines` never raises: a fault is reported once, and draws nothing."""
        reported = False

        def guarded(width: int) -> Sequence[Text | str]:
            nonlocal reported
            try:
                return list(lines(width)) if lines else ()
            except FAULTS as error:
                if not reported:
                    reported = True
                    self.report(owner, f"panel {key}", error)
                return ()

        return Panel(key, slot, guarded if lines else None, widget, self._display.refresh_panel)

    def panels_changed(self) -> None:
        panels = {key: panel for each in self.loaded for key, panel in each.panels.items()}
        self._display.set_panels(list(panels.values()))


async def invoke(handler: Handler, *arguments: Any) -> Any:
    result = handler(*arguments)
    return await result if inspect.isawaitable(result) else result


def describe_fault(owner: Extension | None, where: str, error: BaseException) -> str:
    """Names the innermost line that is the extension's own."""
    frames = [(frame.filename, frame.lineno) for frame in traceback.extract_tb(error.__traceback__)]
    cause = explain(error)
    if isinstance(error, SyntaxError) and error.filename:
        frames.append((error.filename, error.lineno))
        cause = f"{type(error).__name__}: {error.msg}"
    own = [frame for frame in frames if owner and Path(frame[0]).is_relative_to(owner.path)]
    place = " ({}, line {})".format(*(own or frames)[-1]) if frames else ""
    return f"{f'Extension {owner.name}' if owner else 'pit'} failed in {where}{place}: {cause}"
