"""The user's own commands: `!`, `!!`, and RPC's `bash`."""

from __future__ import annotations

import asyncio
from dataclasses import replace
from typing import TYPE_CHECKING, Any

from pi_textual.agent.events import BashExecutionEnd, BashExecutionStart, BashExecutionUpdate
from pi_textual.base.errors import PitError, explain
from pi_textual.llm.messages import BashExecutionMessage, now_ms
from pi_textual.tools.output import Output

if TYPE_CHECKING:
    from pi_textual.runtime.runtime import Runtime


class UserShell:
    """Commands may run beside the agent, and beside each other."""

    def __init__(self, runtime: Runtime) -> None:
        self._runtime = runtime
        self._tasks: set[asyncio.Task[Any]] = set()

    @property
    def is_running(self) -> bool:
        return bool(self._tasks)

    async def run(
        self, command: str, *, exclude_from_context: bool = False, ticket: Any = None
    ) -> BashExecutionMessage:
        publish = self._runtime.events.publish
        output = self._runtime.tools.shell().new_output(lambda text: publish(BashExecutionUpdate(ticket, text)))
        publish(BashExecutionStart(self._runtime.secrets.mask(command), exclude_from_context))
        self._tasks.add(task := asyncio.create_task(self._execute(command, exclude_from_context, output)))
        return await asyncio.shield(task)

    async def abort(self) -> None:
        await asyncio.sleep(0)  # a task that has not begun could not record that it was cancelled
        for task in self._tasks:
            if not task.cancelling():
                task.cancel()
        if self._tasks:
            await asyncio.wait(self._tasks)

    async def _execute(self, command: str, exclude_from_context: bool, output: Output) -> BashExecutionMessage:
        runtime = self._runtime
        code, failure = None, ""
        try:
            shell = replace(runtime.tools.shell(), env=lambda: runtime.env)
            code = await shell.run(command, runtime.workspace.places.cwd, output)
        except asyncio.CancelledError:
            pass
        except (PitError, OSError, ValueError) as error:
            code, failure = 127, explain(error)
        finally:
            self._tasks.discard(asyncio.current_task())
        optional = {
            "exitCode": code,
            "fullOutputPath": output.full_path,
            "fullOutputError": output.full_error,
            "excludeFromContext": exclude_from_context or None,
        }
        message: Any = {
            "role": "bashExecution",
            "command": runtime.secrets.mask(command),
            "output": failure or output.text,
        }
        message |= {"cancelled": code is None, "truncated": output.truncated, "timestamp": now_ms()}
        message |= {key: value for key, value in optional.items() if value is not None}
        runtime.runs.add_aside(message)
        runtime.events.publish(BashExecutionEnd(message))
        return message  # type: ignore[no-any-return]
