"""The `bash` tool."""

import asyncio
from typing import Protocol

from pi_textual.agent.tool import Invocation, Tool, ToolResult
from pi_textual.base.files import Json
from pi_textual.tools import render
from pi_textual.tools.machine import Machine
from pi_textual.tools.parameters import STRING, described, record
from pi_textual.tools.process import Process
from pi_textual.tools.shell import Shell

_UPDATE_SECONDS = 0.1


class Waiter(Protocol):
    """How `bash` waits for a command. `description` and `parameters` add to the tool's own."""

    description: str
    parameters: Json

    async def wait_for(self, process: Process, arguments: Json, timeout: float | None) -> ToolResult:
        """The call's result. The command ends with the call, unless this has called `process.keep()`."""


class Door(Protocol):
    """Where a command runs: in a sandbox or outside. `description` and `parameters` add to the tool's own."""

    @property
    def description(self) -> str: ...

    @property
    def parameters(self) -> Json: ...

    async def shell_for(self, shell: Shell, arguments: Json) -> Shell:
        """PitError if the command may not run."""


class _ToTheEnd:
    description = ""

    def __init__(self) -> None:
        self.parameters: Json = {}

    async def wait_for(self, process: Process, arguments: Json, timeout: float | None) -> ToolResult:
        await process.wait(timeout)
        await process.close()
        return process.result(timeout)


def bash_tool(machine: Machine, waiter: Waiter | None = None, door: Door | None = None) -> Tool:
    waiting = waiter or _ToTheEnd()
    additions: list[Waiter | Door] = [waiting, door] if door else [waiting]
    optional = {name: schema for each in additions for name, schema in each.parameters.items()}

    async def execute(arguments: Json, call: Invocation) -> ToolResult:
        shell = await door.shell_for(machine.shell, arguments) if door else machine.shell
        progress = _Progress(call, shell)
        process = shell.start(arguments["command"], call.cwd, progress.output)
        try:
            try:
                return await waiting.wait_for(process, arguments, max(arguments.get("timeout", 0), 0) or None)
            finally:
                if not process.is_kept:
                    await process.close()
        except asyncio.CancelledError:
            progress.flush()
            raise
        finally:
            progress.stop()

    return Tool(
        "bash",
        "Run a command in a new shell in the working folder, with no stdin. "
        "Returns the last 2000 lines or 50KB of stdout and stderr; longer output is saved to a file."
        + "".join(each.description for each in additions),
        record({"command": STRING}, {"timeout": described("number", "Seconds; default none"), **optional}),
        execute,
        snippet="Run shell commands",
        kind="execute",
        render_call=render.bash_call,
        render_result=render.bash_result,
    )


class _Progress:
    """Passes output on as partial results: the first at once, then a few times a second."""

    def __init__(self, call: Invocation, shell: Shell) -> None:
        self.output = shell.new_output(self._schedule)
        self._call = call
        self._timer: asyncio.TimerHandle | None = None
        self._due = 0.0

    def _schedule(self, text: str) -> None:
        self._timer = self._timer or asyncio.get_running_loop().call_at(self._due, self.flush)

    def flush(self) -> None:
        if self._timer:
            self._timer.cancel()
            self._timer, self._due = None, asyncio.get_running_loop().time() + _UPDATE_SECONDS
            self._call.update(ToolResult(*self.output.report()))

    def stop(self) -> None:
        self.output.listeners.remove(self._schedule)
        if self._timer:
            self._timer.cancel()
