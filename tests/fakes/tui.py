"""The real app under Textual's Pilot, with a scripted model and a clock that moves only when told to.

    async with open_pit(folders, "Hello.", setups=[setup]) as pit:
        await pit.submit("hi")
        await pit.see("Hello.")

For a snapshot, `matches_snapshot(snap_compare, folders, scene, "Hello.")` plays `async def scene(pit)` first.
"""

import asyncio
import time
from contextlib import asynccontextmanager
from datetime import UTC, datetime, timedelta

from textual import events

from pi_textual.base.json_files import update_json
from pi_textual.resources.flags import ResourceFlags
from pi_textual.runtime.options import Options
from pi_textual.runtime.wiring import connect
from pi_textual.tui.app import PitApp
from pi_textual.tui.internals.key_parser import KeyParser
from pi_textual.tui.ui_bridge import ScreenDisplay
from tests.fakes.model_server import ModelServer

PATIENCE = 30


class Clock:
    def __init__(self):
        self.now = datetime(2026, 3, 2, 9, 30, tzinfo=UTC)

    def __call__(self):
        return self.now

    def advance(self, seconds):
        self.now += timedelta(seconds=seconds)


class RunningApp:
    """`app` and `client` are there at once; `pilot` once the app is open."""

    def __init__(self, options):
        self.client = connect(options, display := ScreenDisplay())
        self.app = PitApp(self.client, display)

    @asynccontextmanager
    async def opened(self, size=(80, 24)):
        try:
            async with self.app.run_test(size=size, tooltips=True, notifications=True) as pilot:
                await self.attach(pilot)
                yield self
        finally:
            await self.client.close()

    async def attach(self, pilot):
        self.pilot = pilot
        await self.until(self.app.started.is_set)
        await pilot.pause()

    @property
    def ui(self):
        return self.app.chat.ui

    @property
    def lines(self):
        """The screen as text, dialogs included."""
        screens = self.app._background_screens
        update = self.app.screen._compositor.render_update(full=True, screen_stack=screens)
        return ["".join(strip.text for strip in line).rstrip() for line in update.strips]

    @property
    def screen(self):
        return "\n".join(self.lines)

    def row(self, text):
        """The number of the first row that shows this text."""
        return next(number for number, line in enumerate(self.lines) if text in line)

    async def until(self, condition):
        deadline = time.monotonic() + PATIENCE
        while not (found := condition()):
            assert self.app.failure is None, repr(self.app.failure)
            assert time.monotonic() < deadline, f"still waiting, with this on screen:\n{self.screen}"
            await asyncio.sleep(0.01)
        return found

    async def see(self, text):
        """Wait for the text, and give the screen."""
        await self.until(lambda: text in self.screen)
        return self.screen

    async def idle(self):
        """Wait until the agent has finished and the screen has caught up."""
        await self.until(lambda: not self.client.snapshot.is_busy)
        await self.pilot.pause()

    async def type(self, text):
        """Bytes as a terminal sends them, through pit's own parser."""
        parser = KeyParser()
        for message in [*parser.feed(text.encode()), *parser.flush()]:
            self.app.post_message(message)
        await self.pilot.pause()

    async def press(self, *keys):
        """Keys by their ids, such as `ctrl+o`."""
        for key in keys:
            self.app.post_message(events.Key(key, " " if key == "space" else key if len(key) == 1 else None))
            await self.pilot.pause()

    async def submit(self, text):
        await self.type(f"{text}\r")

    async def click(self, text):
        row = self.row(text)
        await self.pilot.click(offset=(self.lines[row].index(text), row))
        await self.pilot.pause()


class Pit(RunningApp):
    """With a scripted model in `server`, and a `clock`."""

    def __init__(self, folders, server, replies, settings=None, bare=False, **options):
        self.folders, self.server, self.clock = folders, server.install(folders), Clock()
        server.say(*replies)
        update_json(folders.agent_dir / "settings.json", lambda file: file.update(settings or {}))
        options.setdefault("resources", ResourceFlags(no_extensions=bare))
        super().__init__(Options(cwd=folders.cwd, clock=self.clock, **options))

    async def ask(self, text):
        """Submit a prompt, and wait for the end of its run."""
        asked = len(self.server.requests)
        await self.submit(text)
        await self.until(lambda: len(self.server.requests) > asked)
        await self.idle()


@asynccontextmanager
async def open_pit(folders, *replies, size=(80, 24), **options):
    """`settings` go into settings.json, `bare` leaves out the built-in extensions, the rest are `Options`."""
    with ModelServer() as server:
        async with Pit(folders, server, replies, **options).opened(size) as pit:
            yield pit


def matches_snapshot(snap_compare, folders, scene, *replies, size=(80, 24), **options):
    """The project is `~/shop`, so that no scratch path shows."""
    folders = folders._replace(cwd=folders.home / "shop")
    folders.cwd.mkdir(exist_ok=True)

    async def play(pilot):
        await pit.attach(pilot)
        await scene(pit)

    with ModelServer() as server:
        pit = Pit(folders, server, replies, **options)
        shut_down = pit.app._shutdown

        async def close():
            await shut_down()
            await pit.client.close()

        pit.app._shutdown = close
        return snap_compare(pit.app, terminal_size=size, run_before=play)
