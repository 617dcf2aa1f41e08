"""What `edit` and `write` share."""

import asyncio
from collections.abc import Awaitable, Callable
from contextlib import suppress
from pathlib import Path

from pi_textual.agent.tool import CancelledTooLate, Invocation, ToolResult
from pi_textual.base.abandoning import run_until_abandoned
from pi_textual.base.errors import PitError
from pi_textual.base.files import Json
from pi_textual.base.masking import MASK, Secrets
from pi_textual.tools.machine import Machine

# Writes the file, and says what was done.
Save = Callable[[], ToolResult]


def changing(
    prepare: Callable[[Path, Json], Save], machine: Machine, *, may_be_new: bool = False
) -> Callable[[Json, Invocation], Awaitable[ToolResult]]:
    """A tool's `execute` for a change to a file. Both of its steps block.

    `prepare` does all that can take long, such as the diff, and changes nothing, so a cancel does not wait for it.
    The saving is finished once it has begun. Either way the result says what became of the file.
    """

    async def execute(arguments: Json, call: Invocation) -> ToolResult:
        name = arguments["path"]
        try:
            save = await run_until_abandoned(
                lambda: prepare(machine.locate(name, call.cwd, may_be_new=may_be_new), arguments)
            )
        except asyncio.CancelledError:
            call.update(ToolResult(f"{name} was not changed."))
            raise
        saving = asyncio.get_running_loop().run_in_executor(None, save)
        try:
            return await asyncio.shield(saving)
        except asyncio.CancelledError:
            with suppress(PitError):
                raise CancelledTooLate(await saving) from None
            raise

    return execute


def require_unchanged(machine: Machine, path: Path, name: str, data: bytes) -> None:
    """Before saving, as someone else may have saved the file while the change was being prepared."""
    with machine.open(path, "write") as file:
        if file.read(len(data) + 1) != data:
            raise PitError(f"{name} was not changed: something else has just written to it. Read it again.")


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
