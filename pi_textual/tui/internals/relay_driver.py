"""The driver for when a front end holds the terminal. It may come and go, and the app never waits for it."""

import asyncio
import time
from collections.abc import Callable
from typing import Any

from rich.color import ColorSystem
from textual import events
from textual.app import App
from textual.geometry import Size

from pi_textual.base.errors import PitError
from pi_textual.base.files import Json
from pi_textual.runs.fork import Caller
from pi_textual.runs.link import Frame, Kind
from pi_textual.runs.pump import Pump
from pi_textual.tui.internals.colors import colors_of, with_fewer_colors
from pi_textual.tui.internals.key_parser import KeyParser
from pi_textual.tui.internals.ordered_keys import OrderedDriver

# Past this, nothing is drawn until the terminal has caught up.
_LONGEST_BACKLOG = 256 << 10
_SIZE_WITHOUT_TERMINAL = (100, 40)
_ASK_FOR_SYNCHRONISED_UPDATES = "\x1b[?2026$p"
_TITLE = "\x1b]2;"


class TerminalLost(PitError):
    def __init__(self) -> None:
        super().__init__("The terminal went away.")


class RelayDriver(OrderedDriver):
    def __init__(self, app: App[Any], caller: Caller, **options: Any) -> None:
        super().__init__(app, **options)
        self.on_detach: Callable[[bool], object] = lambda was_asked: None
        self.on_signal: Callable[[int], object] = lambda number: None
        # Whether another terminal could attach, once this one has gone.
        self.is_reachable = False
        self.attached = asyncio.Event()
        # By the wall clock, which also counts a sleep.
        self.typed_at = time.time()
        self._caller = caller
        self._pump: Pump | None = None
        self._parser = KeyParser()
        self._parser_timer: asyncio.TimerHandle | None = None
        self._errand: asyncio.Future[Json | None] | None = None
        self._unsent: list[str] = []
        self._title = ""
        self._is_drawing = self._is_on = True
        self._size = tuple(caller.hello["size"]) if caller.hello else _SIZE_WITHOUT_TERMINAL
        if not (caller.hello and app.console._color_system):
            app.console._color_system = ColorSystem.TRUECOLOR
        self._colors = self._drawn_colors = app.console._color_system or ColorSystem.TRUECOLOR

    def start_application_mode(self) -> None:
        if self._caller.link and self._caller.hello:
            self._use(Pump(self._caller.link), self._caller.hello)
        self._update_drawing()

    def disable_input(self) -> None:
        self._is_on = False

    def stop_application_mode(self) -> None:
        self.flush()
        self._is_on = False
        if self._pump:
            self._pump.send(Kind.RELEASE)

    def write(self, data: str) -> None:
        if data.startswith(_TITLE):
            self._title = data
        if self._pump and self._is_on and not self._errand:
            if not self._unsent:
                self._loop.call_soon_threadsafe(self.flush)
            self._unsent.append(data)

    def flush(self) -> None:
        output, self._unsent = "".join(self._unsent), []
        if self._pump and output:
            if self._colors.value < self._drawn_colors.value:
                output = with_fewer_colors(output, self._colors)
            self._pump.send(Kind.OUTPUT, output.encode(errors="replace"))
            if self._pump.backlog > _LONGEST_BACKLOG:
                self._update_drawing()

    def attach(self, pump: Pump, hello: Json, told_to_other: str) -> None:
        """It takes over from any terminal that is there."""
        self._let_go(told_to_other)
        self._update_drawing()
        self._colors = colors_of(hello["env"])
        self._app._sync_available = False
        self._use(pump, hello)
        self._show(hello["size"])

    def detach(self, last_words: str) -> None:
        self._let_go(last_words)
        self._go_unattended(was_asked=True)

    async def send_on_errand(self, kind: Kind, **fields: object) -> Json:
        """Have the front end do something else with the terminal, and give its answer. Raises TerminalLost."""
        if not self._pump or self._errand:
            raise TerminalLost
        self.flush()
        errand: asyncio.Future[Json | None] = self._loop.create_future()
        self._errand = errand
        self._update_drawing()
        self._pump.send(kind, **fields)
        if (answer := await asyncio.shield(errand)) is None:
            raise TerminalLost
        return answer

    def _use(self, pump: Pump, hello: Json) -> None:
        self._pump, self._caller.link = pump, pump.link
        pump.on_frame, pump.on_end, pump.on_drained = self._hear, self._lose, self._catch_up
        self._parser = KeyParser()
        self.typed_at = time.time()
        self.attached.set()
        if hello["env"].get("TERM_PROGRAM") != "Apple_Terminal":  # which would print a part of the question
            self.write(_ASK_FOR_SYNCHRONISED_UPDATES)

    def _let_go(self, last_words: str) -> None:
        self._end_errand(None)
        self._end_keys()
        self._unsent = []
        if self._pump:
            self._pump.send(Kind.EXIT, status=0, out=last_words, err="", isOver=False)
            self._pump.close()
            self._pump = self._caller.link = None
            self._caller.drop_descriptors()
        self.attached.clear()

    def _lose(self) -> None:
        self._let_go("")
        self._go_unattended(was_asked=False)

    def _go_unattended(self, was_asked: bool) -> None:
        if self._is_on:
            self._update_drawing()
            self.send_message(events.AppBlur())
            self.on_detach(was_asked)

    def _hear(self, frame: Frame) -> None:
        if not self._is_on:
            return
        match frame.kind:
            case Kind.KEYS:
                self._hear_keys(frame.body)
            case Kind.SIZE:
                self._resize(frame.fields["size"])
            case Kind.SIGNAL:
                self.on_signal(frame.fields["number"])
            case Kind.BACK:
                self._end_errand(frame.fields)
                self._show(frame.fields["size"])

    def _hear_keys(self, data: bytes) -> None:
        self.heard_at = time.monotonic()
        if self._parser_timer:
            self._parser_timer.cancel()
        for message in self._parser.feed(data):
            if isinstance(message, events.Key | events.Paste):
                self.typed_at = time.time()
            self.process_message(message)
        if patience := self._parser.patience:
            self._parser_timer = self._loop.call_later(patience, self._end_keys)

    def _end_keys(self) -> None:
        for message in self._parser.flush():
            self.process_message(message)

    def _end_errand(self, answer: Json | None) -> None:
        if self._errand:
            self._errand.set_result(answer)
            self._errand = None

    def _resize(self, size: list[int]) -> None:
        """At once, where Textual would wait a frame, and draw that one at the old size."""
        wanted = Size(*size)
        if wanted != self._app.size:
            self._app._size, self._app._resize_event = wanted, events.Resize(wanted, wanted)
            self._app._check_resize()

    def _show(self, size: list[int]) -> None:
        """On a terminal that has nothing of the app."""
        self._resize(size)
        self.write(self._title)
        self.send_message(events.AppFocus())
        self._update_drawing()
        self._repaint()

    def _catch_up(self) -> None:
        if not self._is_drawing:
            self._update_drawing()
            self._repaint()

    def _repaint(self) -> None:
        for screen in self._app.screen_stack:
            screen._compositor._dirty_regions.add(self._app.size.region)  # or the first frame has only what changed
            screen.refresh(layout=True)

    def _update_drawing(self) -> None:
        can_draw = bool(self._pump and not self._errand and self._pump.backlog <= _LONGEST_BACKLOG)
        if can_draw and not self._is_drawing:
            self._app._end_batch()
        elif self._is_drawing and not can_draw:
            self._app._begin_batch()
        self._is_drawing = can_draw


def relay_of(app: App[Any]) -> RelayDriver | None:
    """None if the app has the terminal itself, or is under Textual's test pilot."""
    return app._driver if isinstance(app._driver, RelayDriver) else None
