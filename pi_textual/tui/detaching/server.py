"""This run's socket and its entry in the list of runs."""

import asyncio
import time
from collections.abc import Coroutine
from contextlib import suppress
from functools import partial
from typing import Any

from pi_textual import __version__
from pi_textual.agent.events import BranchChanged, Event, Reloaded, SessionInfoChanged
from pi_textual.base.errors import PitError, explain
from pi_textual.base.files import Json
from pi_textual.extensions.events import TerminalAttached
from pi_textual.runs.entries import OwnEntry
from pi_textual.runs.link import PROTOCOL, Frame, Kind, Link
from pi_textual.runs.pump import Pump
from pi_textual.tui.app import PitApp
from pi_textual.tui.detaching.arrival import take_arguments, take_variables
from pi_textual.tui.detaching.linger import linger
from pi_textual.tui.detaching.report import Reporter, entry_of
from pi_textual.tui.internals.relay_driver import relay_of


class RunServer:
    def __init__(self, app: PitApp) -> None:
        self._app, self._client = app, app.client
        self._reporter = Reporter(app.client)
        self._entry: OwnEntry | None = None
        self._lingering: asyncio.Task[None] | None = None
        self._tasks: set[asyncio.Task[None]] = set()
        self._is_closing = False
        self.was_stopped = False

    def open(self) -> None:
        """From within the app, whose context the callbacks need. PitError for a background run that is unreachable."""
        relay, client = relay_of(self._app), self._client
        try:
            self._entry = OwnEntry(client.snapshot.folders, entry_of(client, can_attach=bool(relay)))
        except OSError as error:
            problem = f"This run cannot be listed or attached to. {explain(error)}."
            if client.options.bg:
                raise PitError(problem) from error
            if relay:
                self._app.chat.ui.notify(problem, "warning")
        else:
            asyncio.get_running_loop().add_reader(self._entry.listener, self._accept, self._entry)
            client.subscribe(self._follow)
        if relay:
            relay.is_reachable, relay.on_detach = bool(self._entry), self._linger
            if not relay.attached.is_set():
                self._linger(was_asked=client.options.bg)

    def begin_closing(self) -> None:
        """Whoever connects from now on waits for the end, and finds the session free."""
        self._is_closing = True
        for task in self._tasks:
            task.cancel()

    def close(self) -> None:
        if entry := self._entry:
            self._entry = None
            asyncio.get_running_loop().remove_reader(entry.listener)
            entry.remove()
            entry.listener.close()

    def _follow(self, event: Event) -> None:
        if self._entry and isinstance(event, BranchChanged | SessionInfoChanged | Reloaded):
            with suppress(OSError):
                self._entry.update(entry_of(self._client, can_attach=bool(relay_of(self._app))))

    def _spawn(self, job: Coroutine[Any, Any, None]) -> asyncio.Task[None]:
        task = asyncio.create_task(job)
        self._tasks.add(task)
        task.add_done_callback(self._tasks.discard)
        return task

    def _accept(self, entry: OwnEntry) -> None:
        with suppress(OSError):
            pump = Pump(Link(entry.listener.accept()[0]))
            pump.on_frame = partial(self._serve, pump)
            pump.send(Kind.GREETING, protocol=PROTOCOL, version=__version__, isClosing=self._is_closing)

    def _serve(self, pump: Pump, frame: Frame) -> None:
        if self._is_closing:
            return
        match frame.kind:
            case Kind.ASK:
                self._spawn(self._report(pump))
            case Kind.SEND:
                self._spawn(self._send(pump, frame.fields["text"]))
            case Kind.STOP:
                self.was_stopped = True
                self._exit()
            case Kind.HELLO:
                self._attach(pump, frame.fields)

    async def _report(self, pump: Pump) -> None:
        relay = relay_of(self._app)
        is_attached = relay is None or relay.attached.is_set()
        pump.send(Kind.REPLY, **await self._reporter.report(is_attached, self._app.has_dialog, self._app.is_starting))

    async def _send(self, pump: Pump, text: str) -> None:
        try:
            if self._app.has_dialog and not self._client.snapshot.is_ready:
                raise PitError("That run has a question before it can start. Attach to answer it.")
            outcome = await self._client.submit(text, expand=False)
        except PitError as error:
            pump.send(Kind.REPLY, error=str(error))
        else:
            pump.send(Kind.REPLY, isQueued=outcome == "queued", hasDialog=self._app.has_dialog)

    def _attach(self, pump: Pump, hello: Json) -> None:
        if not (relay := relay_of(self._app)):
            pump.close()
            return
        if self._lingering:
            self._lingering.cancel()
        away, chat = time.time() - relay.typed_at, self._app.chat
        back = f"pit agents attach {self._client.snapshot.session.id}"
        take_variables(self._client, hello["env"])
        relay.attach(pump, hello, f"Another terminal has taken over this run. Take it back with: {back}\n")
        chat.transcript.scroll_to_bottom()
        self._client.extensions.tell(TerminalAttached(away))
        self._spawn(take_arguments(self._client, chat.ui, hello))

    def _linger(self, was_asked: bool) -> None:
        async def wait() -> None:
            # At work or not, it may be asked for soon, and the first look at git is the slow one.
            if was_asked or self._client.snapshot.has_work:
                self._reporter.read_branch()
            await linger(self._client, is_occupied, was_asked=was_asked, is_reachable=bool(self._entry))
            self._exit()

        def is_occupied() -> bool:
            """With the start or a command, unless that waits on a dialog, which it could do for ever."""
            return (self._app.is_starting or self._client.extensions.is_running_command) and not self._app.has_dialog

        self._lingering = self._spawn(wait())

    def _exit(self) -> None:
        self._is_closing = True
        self._app.exit()
