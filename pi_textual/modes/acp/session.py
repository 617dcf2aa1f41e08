"""One session of the editor: an agent, and the parts that speak for it."""

import asyncio
from contextlib import suppress
from dataclasses import replace

from pi_textual.base.errors import PitError
from pi_textual.base.files import Json
from pi_textual.base.tasks import to_the_end
from pi_textual.extensions import channels
from pi_textual.extensions.api import ExtensionAPI
from pi_textual.extensions.events import Cancel
from pi_textual.modes.acp.calls import Calls
from pi_textual.modes.acp.choices import Choices
from pi_textual.modes.acp.commands import reserve_commands
from pi_textual.modes.acp.dialogs import EditorDisplay
from pi_textual.modes.acp.methods import mcp_servers_in
from pi_textual.modes.acp.status import Status
from pi_textual.modes.acp.thread import Thread
from pi_textual.modes.acp.transcript import Transcript
from pi_textual.modes.acp.turns import Turns
from pi_textual.modes.acp.wire import NOT_FOUND, RequestError, Wire
from pi_textual.runtime.options import Options
from pi_textual.runtime.wiring import connect

_ONE_SESSION = "A thread of the editor keeps to one session. Start or open another from the editor."


class EditorSession:
    def __init__(self, options: Options, wire: Wire, stored_id: str | None, params: Json) -> None:
        # Those that the editor named last, and those that were started.
        self._servers = self._started_servers = mcp_servers_in(params)
        self._thread = thread = Thread(wire)
        self._display = display = EditorDisplay(wire, thread, params["clientCapabilities"])
        self._client = client = connect(replace(options, session_id=stored_id, setups=[self._editor]), display)
        session = client.snapshot.session
        if stored_id and not (session.is_stored or session.entries):
            raise RequestError(NOT_FOUND, f"There is no session {stored_id} in {options.cwd}.")
        # One that is open in another pit goes on as a fork, under the id that the editor knows.
        thread.id, thread.secrets = stored_id or session.id, client.models.registry.secrets
        self._calls = Calls(client, thread)
        self._transcript = Transcript(client, thread, self._calls)
        self._choices = Choices(client)
        self._status = Status(client, thread, self._choices)
        display.on_status = self._status.refresh_soon
        reserve_commands(client, display)
        self._starting = asyncio.create_task(self._start())
        self.turns = Turns(client, display, self._get_ready)

    async def open(self, params: Json, *, is_new: bool) -> Json:
        """A question, as of trust, waits for the first turn, and the rest of the start with it."""
        self._servers = mcp_servers_in(params)
        asking = asyncio.create_task(self._display.questions.is_asking.wait())
        try:
            await asyncio.wait([self._starting, asking], return_when=asyncio.FIRST_COMPLETED)
        finally:
            asking.cancel()
        if self._starting.done():
            await self._starting
        if not self._thread.is_held:  # it is open already, and the editor begins with an empty thread
            self._thread.hold()
            self._status.repeat_pins()
        result = await self._status.introduce()
        if is_new:
            # An editor drops what comes for a session that it has not heard of.
            asyncio.get_running_loop().call_soon(self._thread.release)
            return {"sessionId": self._thread.id, **result}
        with self._thread.ahead():
            self._transcript.replay()
        return result

    async def prompt(self, blocks: list[Json]) -> Json:
        self._thread.begin_turn()
        try:
            return {"stopReason": await self.turns.take(blocks)}
        finally:
            self._thread.end_stream()  # what a command has printed belongs to its own turn
            await self._status.refresh()

    async def choose(self, name: str, value: str) -> list[Json]:
        await self._choices.choose(name, value)
        await self._status.refresh()
        return await self._choices.options()

    async def close(self) -> None:
        await self.turns.end()
        self._starting.cancel()
        await asyncio.gather(self._starting, return_exceptions=True)
        await self._client.close()

    async def _start(self) -> None:
        client = self._client
        await client.start()
        self._display.questions.is_starting = False
        if client.extensions.flags.positionals:
            raise PitError("--mode acp takes no prompt or @file. The editor sends those.")
        if problem := client.models.problem:
            self._display.notify(problem, "warning")
        self._status.refresh_soon()
        asyncio.get_running_loop().run_in_executor(None, self._warm)

    def _warm(self) -> None:
        with suppress(Exception):  # it is reported where it is met again
            self._client.warm()

    async def _get_ready(self) -> None:
        await asyncio.shield(self._starting)
        await self._choices.apply_early()
        if self._servers != self._started_servers and not self._client.snapshot.has_work:
            self._started_servers = self._servers
            await to_the_end(self._client.reload())

    def _editor(self, pi: ExtensionAPI) -> None:
        """The editor's side, as an extension."""

        def stay(event: object, ctx: object) -> Cancel:
            self._display.notify(_ONE_SESSION, "warning")
            return Cancel()

        pi.events.on(channels.MCP_SERVERS, lambda _: self._servers)
        pi.events.on(channels.PINS_QUESTIONS, self._status.hear_pins)
        pi.on("tool_execution_start", self._calls.read_old_text)
        pi.on("session_before_switch", stay)
