"""The `bash` tool."""

import asyncio

from pi_textual.agent.tool import Invocation, Tool, ToolResult
from pi_textual.base.files import Json
from pi_textual.llm.messages import Outcome
from pi_textual.tools import render
from pi_textual.tools.limits import with_note
from pi_textual.tools.machine import Machine
from pi_textual.tools.output import Output
from pi_textual.tools.parameters import STRING, described, record
from pi_textual.tools.shell import Shell

_UPDATE_SECONDS = 0.1


def bash_tool(machine: Machine) -> Tool:
    async def execute(arguments: Json, call: Invocation) -> ToolResult:
        timeout = max(arguments.get("timeout", 0), 0) or None
        progress = _Progress(call, machine.shell)
        try:
            code = await machine.shell.run(arguments["command"], call.cwd, progress.output, timeout)
        except asyncio.CancelledError:
            progress.flush()
            raise
        finally:
            progress.stop()
        text, details = _report(progress.output)
        if code is None:
            outcome = Outcome(ending="timedOut", note=f"Command timed out after {timeout:g} seconds")
        else:
            outcome = Outcome(exitCode=code, note=f"Command exited with code {code}")
            details["exitCode"] = code
        if code == 0:
            return ToolResult(text if text.strip() else render.NO_OUTPUT, details, outcome={"exitCode": 0})
        return ToolResult(f"{text.rstrip()}\n\n{outcome['note']}".lstrip("\n"), details, True, outcome=outcome)

    return Tool(
        "bash",
        "Run a command in a new shell in the working folder, with no stdin. "
        "Returns the last 2000 lines or 50KB of stdout and stderr; longer output is saved to a file.",
        record({"command": STRING}, {"timeout": described("number", "Seconds; default none")}),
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
            self.stop()
            self._due = asyncio.get_running_loop().time() + _UPDATE_SECONDS
            self._call.update(ToolResult(*_report(self.output)))

    def stop(self) -> None:
        if self._timer:
            self._timer.cancel()
            self._timer = None


def _report(output: Output) -> tuple[str, Json]:
    text = output.text
    if not output.truncated:
        return text, {}
    if output.full_path:
        rest, details = f"Full output: {output.full_path}", {"fullOutputPath": output.full_path}
    else:
        rest = f"The full output could not be saved ({output.full_error})."
        details = {"fullOutputError": str(output.full_error)}
    return with_note(text, f"Truncated: showing the end of {output.line_count} lines. {rest}"), details
