"""What `edit` and `write` share."""

import asyncio
from collections.abc import Awaitable, Callable
from contextlib import suppress
from pathlib import Path

from pi_textual.agent.tool import Invocation, ToolResult
from pi_textual.base.errors import PitError
from pi_textual.base.files import Json
from pi_textual.base.masking import MASK, Secrets
from pi_textual.tools.machine import Machine


def changing(
    change: Callable[[Path, Json], ToolResult], machine: Machine, *, may_be_new: bool = False
) -> Callable[[Json, Invocation], Awaitable[ToolResult]]:
    """A tool's `execute` for a blocking change to a file. If cancelled, it still finishes and reports what it did."""

    async def execute(arguments: Json, call: Invocation) -> ToolResult:
        work = asyncio.get_running_loop().run_in_executor(
            None, lambda: change(machine.locate(arguments["path"], call.cwd, may_be_new=may_be_new), arguments)
        )
        try:
            return await asyncio.shield(work)
        except asyncio.CancelledError:
            with suppress(PitError):
                call.update(await work)
            raise

    return execute


def with_keys(text: str, original: str, secrets: Secrets) -> str:
    """The model's text for a file, with that file's keys in place of their masks.

    PitError for any other mask: it may stand for a key that this pit does not know, and would be written over it.
    """
    text = secrets.unmask(text, original)
    for mask in MASK.findall(text):
        if mask not in original:
            raise PitError(
                f"{mask} hides a key, and pit finds no such key in this file. "
                "Use edit and leave the key's line alone, or copy the key with a command."
            )
    return text
