"""Runs the full-screen app as a process: signals, the terminal, and what is left on it afterwards."""

import asyncio
import gc
import shlex
import signal
import sys
from contextlib import nullcontext, suppress
from functools import partial
from typing import TYPE_CHECKING, Any, NamedTuple

from pi_textual.base.errors import PitError
from pi_textual.base.text import sanitize
from pi_textual.resources.settings_table import THEME
from pi_textual.runs.fork import Caller
from pi_textual.runs.terminal import RESTORE_TITLE, SAVE_TITLE
from pi_textual.runtime.client import Client
from pi_textual.runtime.options import Options
from pi_textual.runtime.wiring import connect
from pi_textual.sessions.projection import last_answer
from pi_textual.tui.process import prepare_process, say
from pi_textual.tui.stray_output import StrayOutput

if TYPE_CHECKING:
    from pi_textual.tui.app import PitApp
    from pi_textual.tui.ui_bridge import ScreenDisplay

_SECONDS_TO_CLOSE = 10


class Start(NamedTuple):
    """What the command line has for the app alone. Without a `caller`, this process holds the terminal itself."""

    theme: str | None = None
    pick_session: bool = False
    piped_input: bytes = b""
    caller: Caller | None = None


class _Ending(NamedTuple):
    status: int
    failure: BaseException | None
    remarks: list[str]


def run_tui(options: Options, start: Start) -> int:
    """Gives the exit status. Raises PitError, with the terminal restored, if the runtime could not start."""
    prepare_process()
    from pi_textual.tui.ui_bridge import ScreenDisplay

    display = ScreenDisplay()
    client = connect(options, display)
    if start.theme:
        client.settings.override(THEME, start.theme)
    if not start.caller:
        say(SAVE_TITLE)
    try:
        status, failure, remarks = asyncio.run(_run(client, display, start))
    finally:
        gc.enable()
        if not start.caller:
            say(RESTORE_TITLE)
    if isinstance(failure, PitError):
        raise failure
    words = [*_farewell(client), *remarks]
    if failure:
        from pi_textual.tui.crash import report_crash

        words.append(report_crash(failure, client.snapshot.folders.data_dir, client.options.clock()))
    if text := sanitize("\n\n".join(filter(None, words))):
        (sys.stdout.write if start.caller else say)(f"{text}\n")
    return 1 if failure else status


async def _run(client: Client, display: "ScreenDisplay", start: Start) -> _Ending:
    from pi_textual.tui.detaching.server import RunServer
    from pi_textual.tui.internals.relay_driver import relay_of

    stray, caught = None if start.caller else StrayOutput(), list[int]()

    def end(number: int) -> None:
        # While another program has the terminal, ctrl+c is meant for that program.
        if number != signal.SIGINT or not stray or stray.is_muted:
            caught.append(number)
            app.exit()

    def open_server() -> None:
        if relay := relay_of(app):
            relay.on_signal = end
        if not client.options.demo:
            server.open()

    with stray.muted() if stray else nullcontext():
        app = _new_app(client, display, start)
        server, app.before_start = RunServer(app), open_server
        if stray:
            app.on_lend = lambda is_lent: stray.unmute() if is_lent else stray.mute()
        for number in (signal.SIGTERM, signal.SIGHUP, signal.SIGINT):
            asyncio.get_running_loop().add_signal_handler(number, end, number)
        try:
            await app.run_async()
        except Exception as error:
            app.failure = app.failure or error
    server.begin_closing()
    if app.failure and not isinstance(app.failure, PitError) and start.caller and not start.caller.link:
        await client.extensions.call_user("pit crashed. The session is saved, and can be opened again.")
    try:
        with suppress(TimeoutError):
            await asyncio.wait_for(client.close(), _SECONDS_TO_CLOSE)
    finally:
        server.close()
    remarks = ["This run was stopped from another terminal."] if server.was_stopped else []
    if app.after_exit:
        remarks.append(await app.after_exit())
    return _Ending(128 + caught[0] if caught else 0, app.failure, remarks)


def _new_app(client: Client, display: "ScreenDisplay", start: Start) -> "PitApp":
    from pi_textual.tui.app import PitApp
    from pi_textual.tui.internals.relay_driver import RelayDriver

    driver: Any
    if start.caller:
        driver = partial(RelayDriver, caller=start.caller)
    else:
        from pi_textual.tui.internals.driver import TerminalDriver

        driver = TerminalDriver
    app = PitApp(client, display, start.pick_session, driver)
    app.piped_input = start.piped_input
    if start.caller and client.options.bg:
        from pi_textual.tui.detaching.background import BackgroundStart

        app.begin = BackgroundStart(client, display, start.caller).send
    return app


def _farewell(client: Client) -> list[str]:
    """The last answer, and the command that resumes the session."""
    if client.options.demo:
        return ["That was the demo; nothing was saved. To work on your own code, run pit in your project."]
    session = client.snapshot.session
    parts = [last_answer(session.branch) or ""]
    if session.is_stored:
        is_usual = session.path and session.path.is_relative_to(client.snapshot.folders.agent_dir / "sessions")
        command = "pit --sandbox" if client.options.sandbox else "pit"
        parts.append(f"Resume with: {command} --session {shlex.quote(session.id if is_usual else str(session.path))}")
    return parts
