"""One server: its process, its connection and its state. One task owns them, and any task may send a request."""

from __future__ import annotations

import asyncio
import importlib
from collections.abc import Callable
from contextlib import AsyncExitStack, suppress
from typing import TYPE_CHECKING, Literal

from pi_textual.bundled.mcp.config import STATELESS, Config
from pi_textual.bundled.mcp.failures import Disconnected, HandshakeRefused, NeedsSignIn, Unavailable
from pi_textual.bundled.mcp.offer import LONGEST_MESSAGE, Offer, Progress
from pi_textual.bundled.mcp.values import expanded_entry
from pi_textual.extensions import ExtensionAPI, PitError
from pi_textual.extensions.helpers import Json, Service, explain, resolve_path, running_service

if TYPE_CHECKING:
    from pi_textual.bundled.mcp.connection import Connection

State = Literal["connecting", "connected", "disconnected", "failed", "needs-auth", "disabled"]
# How long a prompt or a search waits for a server that is connecting.
PATIENCE_SECONDS = 10.0
_PAUSES_BEFORE_RETRY = (0.25, 1.0)
_SECONDS_TO_STOP = 4.5


async def load_library() -> None:
    """It takes over a second of CPU."""
    await asyncio.to_thread(importlib.import_module, "pi_textual.bundled.mcp.transports")


class Server:
    def __init__(
        self, pi: ExtensionAPI, config: Config, on_change: Callable[[], None], warn: Callable[[str], None]
    ) -> None:
        self._pi, self.config, self._on_change, self._warn = pi, config, on_change, warn
        self.name = config.name
        self.state: State = "disconnected" if config.is_enabled else "disabled"
        # It stays when the server goes, so that the model's next call can bring the server back.
        self.offer = Offer()
        self.last_error = ""
        self._service: Service | None = None
        self._connection: Connection | None = None
        self._task: asyncio.Task[None] | None = None
        self._is_settled, self._is_settled_or_slow = asyncio.Event(), asyncio.Event()
        self._is_settled.set()
        self._is_settled_or_slow.set()
        self._has_left = asyncio.Event()
        self._is_closed = False

    @property
    def stderr(self) -> str:
        return self._pi.mask(self._service.stderr) if self._service else ""

    def start(self, patience: float = PATIENCE_SECONDS, *, delay: float = 0) -> None:
        """Unless it is connected or connecting."""
        if self._is_closed or self.state in ("connecting", "connected", "disabled"):
            return
        self._is_settled.clear()
        self._is_settled_or_slow.clear()
        self._change("connecting")
        self._task = asyncio.create_task(self._run(self._task, patience, delay))

    async def wait(self, *, fully: bool = False) -> None:
        """While it connects."""
        await (self._is_settled if fully else self._is_settled_or_slow).wait()

    async def stop(self) -> None:
        # Once only: a second cancellation would cut short the ending of its process.
        if self.state in ("connecting", "connected") and self._task:
            self._task.cancel()
        self._change("disconnected" if self.config.is_enabled else "disabled")
        if self._task:
            await asyncio.wait([self._task], timeout=_SECONDS_TO_STOP)

    async def close(self) -> None:
        """For good. A restart or a sign-in may still be under way, and nobody would end what that started."""
        self._is_closed = True
        await self.stop()

    async def request(self, method: str, params: Json, progress: Progress | None = None) -> Json:
        """A server that has gone is started again first. The request itself is sent once, whatever happens."""
        self.start()
        await self.wait(fully=True)
        if not (connection := self._connection):
            raise PitError(f"The MCP server {self.name} {self.state_in_words}")
        try:
            return await connection.request(method, params, progress)
        except Disconnected as error:
            if self._connection is connection:
                await self._has_left.wait()
            raise PitError(
                f"The MCP server {self.name} went away. {self.last_error or error}\n"
                "The call may or may not have taken effect, and was not repeated. The next call connects again."
            ) from error
        except NeedsSignIn as error:
            self.last_error = str(error)
            self._warn(message := f"The MCP server {self.name} needs you to sign in. {error}")
            raise PitError(message) from error
        except PitError as error:
            self.last_error = self._pi.mask(str(error))
            raise PitError(f"The MCP server {self.name} failed. {error}") from error

    @property
    def state_in_words(self) -> str:
        """The end of a sentence about it."""
        words = {
            "connecting": "is still connecting.",
            "connected": "is connected.",
            "disabled": "is disabled.",
            "disconnected": f"has stopped. {self.last_error}",
            "failed": f"failed. {self.last_error}",
            "needs-auth": f"needs you to sign in. {self.last_error}",
        }
        return words[self.state].strip()

    def _change(self, state: State) -> None:
        self.state = state
        if state == "connected":
            self._has_left.clear()
        else:
            self._connection = None
            self._has_left.set()
        if state != "connecting":
            self._is_settled.set()
            self._is_settled_or_slow.set()
        self._on_change()

    def _fail(self, error: Exception) -> None:
        """Before its process is ended, which can take seconds."""
        if asyncio.current_task() is not self._task or self.state not in ("connecting", "connected"):
            return
        self.last_error = self._pi.mask(explain(error))
        if isinstance(error, NeedsSignIn):
            self._change("needs-auth")
        else:
            self._change("disconnected" if self.state == "connected" else "failed")
        self._warn(f"The MCP server {self.name} {self.state_in_words}")

    async def _run(self, previous: asyncio.Task[None] | None, patience: float, delay: float) -> None:
        await asyncio.sleep(delay)
        timer = asyncio.create_task(self._lose_patience(patience))
        try:
            if previous:  # its process may hold a port or a lock
                await asyncio.wait([previous], timeout=_SECONDS_TO_STOP)
            entry = await expanded_entry(self._pi, self.config)
            is_stateless, pauses = entry.get("protocol") == STATELESS, list(_PAUSES_BEFORE_RETRY)
            while True:
                try:
                    return await self._serve(entry, is_stateless, may_retry=bool(pauses))
                except HandshakeRefused:
                    is_stateless = True
                except Unavailable:
                    await asyncio.sleep(pauses.pop(0))
        except Exception as error:
            self._fail(error)
        finally:
            timer.cancel()

    async def _lose_patience(self, seconds: float) -> None:
        with suppress(Exception):  # the other task reports it
            await load_library()
        await asyncio.sleep(seconds)
        if self.state == "connecting":
            self._is_settled_or_slow.set()
            self._warn(f"The MCP server {self.name} is slow to connect. pit goes on without it meanwhile.")

    async def _serve(self, entry: Json, is_stateless: bool, *, may_retry: bool) -> None:
        """Until it fails. It raises only what another attempt may get past."""
        async with AsyncExitStack() as stack:
            try:
                # The process starts while the library loads.
                service = None if self.config.is_remote else await self._start_process(entry, stack)
                await load_library()
                from pi_textual.bundled.mcp.transports import connect

                await connect(self._pi, self.config, entry, service, is_stateless, self._adopt, self._warn)
            except Exception as error:
                is_worth_another = isinstance(error, HandshakeRefused) or (isinstance(error, Unavailable) and may_retry)
                if is_worth_another and self.state == "connecting":
                    raise
                self._fail(error)

    async def _start_process(self, entry: Json, stack: AsyncExitStack) -> Service:
        pi = self._pi
        words = [entry["command"], *entry.get("args", ())]
        argv = [f"{pi.home}{word[1:]}" if word == "~" or word.startswith("~/") else word for word in words]
        cwd = resolve_path(entry.get("cwd", "."), pi.ctx.cwd, pi.home)
        service = await stack.enter_async_context(
            running_service(argv, cwd, {**pi.env, **entry["env"]}, LONGEST_MESSAGE)
        )
        self._service = service
        return service

    def _adopt(self, connection: Connection, offer: Offer) -> None:
        if asyncio.current_task() is self._task and self.state in ("connecting", "connected"):
            self._connection, self.offer = connection, offer
            self._change("connected")
