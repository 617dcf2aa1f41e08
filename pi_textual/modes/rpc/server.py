"""Reads commands from standard input, and answers each."""

import asyncio
from collections.abc import Callable
from contextlib import suppress

from pi_textual.agent.events import AgentSettled, Event
from pi_textual.base.errors import PitError, explain
from pi_textual.base.files import Json, json_line
from pi_textual.extensions.context import parent_of
from pi_textual.modes.rpc.commands import COMMANDS, NO_DATA, RawJson
from pi_textual.modes.rpc.ui import RpcDisplay
from pi_textual.modes.stdio import BadLine, ProtocolOut, read_records, run_until_signalled
from pi_textual.runtime.headless import started
from pi_textual.runtime.options import Options
from pi_textual.runtime.wiring import connect

# Commands are taken in order, but a slow one holds up the next for no longer than this.
_PATIENCE = 1.0
_SECONDS_TO_FINISH = 3.0
_SECONDS_BEFORE_WARMING = 0.5


def run_rpc(options: Options) -> int:
    """PitError if it cannot start."""
    out = ProtocolOut()
    return run_until_signalled(_Server(options, out.write).serve(), out)


class _Server:
    def __init__(self, options: Options, write: Callable[[bytes], None]) -> None:
        self._write = write
        self._display = RpcDisplay(self._send)
        self._client = connect(options, self._display)
        parent = parent_of(self._client.env, is_over_rpc=True)
        # A subagent is ended when its run settles, so that run must outlast its jobs.
        self._display.stays_open = not (parent and parent.is_connected)
        self._client.subscribe(self._relay)
        self._commands: asyncio.Queue[Json | None] = asyncio.Queue()
        self._running: set[asyncio.Task[None]] = set()

    async def serve(self) -> int:
        # It reads from the start, as an extension may ask a question before pit is ready.
        read_records(self._receive, self._end)
        async with started(self._client):
            if any(word.startswith("@") for word in self._client.extensions.flags.positionals):
                raise PitError("RPC mode takes no @file arguments. Send the text in a prompt command.")
            warming = asyncio.create_task(self._warm())
            while (command := await self._commands.get()) is not None:
                await self._begin(command)
            warming.cancel()
            if self._running:
                await asyncio.wait(self._running, timeout=_SECONDS_TO_FINISH)
        return 0

    async def _warm(self) -> None:
        """Import off the event loop what a run will need, unless the client only asks one thing and leaves."""
        await asyncio.sleep(_SECONDS_BEFORE_WARMING)
        with suppress(Exception):  # it is reported where it is met again
            await asyncio.to_thread(self._client.warm)

    def _end(self) -> None:
        self._display.close()
        self._commands.put_nowait(None)

    def _receive(self, record: Json | BadLine) -> None:
        if isinstance(record, BadLine):
            error = f"Failed to parse command: {record.problem}"
            self._send({"type": "response", "command": "parse", "success": False, "error": error})
        elif record.get("type") == "extension_ui_response":
            self._display.answer(record)
        else:
            self._commands.put_nowait(record)

    async def _begin(self, command: Json) -> None:
        self._display.dialog_opened.clear()
        task = asyncio.create_task(self._answer(command))
        self._running.add(task)
        task.add_done_callback(self._running.discard)
        dialog = asyncio.create_task(self._display.dialog_opened.wait())
        patience = 0.02 if command.get("type") in ("bash", "compact") else _PATIENCE
        await asyncio.wait([task, dialog], timeout=patience, return_when=asyncio.FIRST_COMPLETED)
        dialog.cancel()

    async def _answer(self, command: Json) -> None:
        name = str(command.get("type", ""))
        head = {"id": command["id"]} if "id" in command else {}
        head |= {"type": "response", "command": name}
        try:
            if name not in COMMANDS:
                raise PitError(f"Unknown command: {name}" if name else "The command has no type.")
            data = await COMMANDS[name].run(self._client, command)
            if isinstance(data, RawJson):
                self._write(json_line({**head, "success": True})[:-2] + b',"data":' + data.encoded + b"}\n")
            elif data is NO_DATA:
                self._send({**head, "success": True})
            else:
                self._send({**head, "success": True, "data": data})
        except Exception as error:
            self._send({**head, "success": False, "error": explain(error)})

    def _relay(self, event: Event) -> None:
        # A client made for Pi knows nothing of `stopReason` here, but shows a notification.
        if isinstance(event, AgentSettled) and event.stop_reason:
            self._display.notify(event.stop_reason, "warning")
        if event.on_wire:
            self._send(event.to_wire())

    def _send(self, record: Json) -> None:
        self._write(json_line(record))
