"""Runs the full-screen app as a process: signals, the terminal, and what is left on it afterwards."""

import asyncio
import gc
import os
import shlex
import signal
import sys
from contextlib import suppress
from typing import TYPE_CHECKING

from pi_textual.base.errors import PitError
from pi_textual.base.text import sanitize
from pi_textual.resources.settings_table import THEME
from pi_textual.runtime.client import Client
from pi_textual.runtime.options import Options
from pi_textual.runtime.wiring import connect
from pi_textual.sessions.projection import last_answer
from pi_textual.tui.stray_output import StrayOutput

if TYPE_CHECKING:
    from pi_textual.tui.ui_bridge import ScreenDisplay

_SAVE_TITLE, _RESTORE_TITLE = "\x1b[22;2t", "\x1b[23;2t"
_SECONDS_TO_CLOSE = 10


def run_tui(options: Options, theme: str | None, *, pick_session: bool) -> int:
    """Gives the exit status. Raises PitError, with the terminal restored, if the runtime could not start."""
    gc.disable()  # until the app has warmed up: importing makes many objects and no garbage
    # Textual would take these for the terminal's size, and an empty NO_COLOR for a set one.
    os.environ.pop("LINES", None)
    os.environ.pop("COLUMNS", None)
    if not os.environ.get("NO_COLOR"):
        os.environ.pop("NO_COLOR", None)
    # A key waits for Textual's next frame, and its threads for the interpreter. Frames are only drawn on a change.
    os.environ.setdefault("TEXTUAL_FPS", "500")
    sys.setswitchinterval(0.001)
    from pi_textual.tui.ui_bridge import ScreenDisplay

    display = ScreenDisplay()
    client = connect(options, display)
    if theme:
        client.settings.override(THEME, theme)
    _say(_SAVE_TITLE)
    try:
        status, failure = asyncio.run(_run(client, display, pick_session))
    finally:
        gc.enable()
        _say(_RESTORE_TITLE)
    if isinstance(failure, PitError):
        raise failure
    _say(_farewell(client))
    if failure is None:
        return status
    from pi_textual.tui.crash import report_crash

    _say(report_crash(failure, client.snapshot.folders.data_dir, client.options.clock()) + "\n")
    return 1


async def _run(client: Client, display: "ScreenDisplay", pick_session: bool) -> tuple[int, BaseException | None]:
    from pi_textual.tui.app import PitApp

    stray, caught = StrayOutput(), list[int]()

    def end(number: int) -> None:
        # While another program has the terminal, ctrl+c is meant for that program.
        if number != signal.SIGINT or stray.is_muted:
            caught.append(number)
            app.exit()

    with stray.muted():
        app = PitApp(client, display, pick_session)
        app.on_lend = lambda is_lent: stray.unmute() if is_lent else stray.mute()
        for number in (signal.SIGTERM, signal.SIGHUP, signal.SIGINT):
            asyncio.get_running_loop().add_signal_handler(number, end, number)
        try:
            await app.run_async()
        except Exception as error:
            app.failure = app.failure or error
    with suppress(TimeoutError):
        await asyncio.wait_for(client.close(), _SECONDS_TO_CLOSE)
    return (128 + caught[0] if caught else 0), app.failure


def _farewell(client: Client) -> str:
    """The last answer, and the command that resumes the session."""
    if client.options.demo:
        return "That was the demo; nothing was saved. To work on your own code, run pit in your project.\n"
    session = client.snapshot.session
    parts = [last_answer(session.branch)]
    if session.is_stored:
        is_usual = session.path and session.path.is_relative_to(client.snapshot.folders.agent_dir / "sessions")
        parts.append(f"Resume with: pit --session {shlex.quote(session.id if is_usual else str(session.path))}")
    text = "\n\n".join(filter(None, parts))
    return sanitize(text) + "\n" if text else ""


def _say(text: str) -> None:
    """Unbuffered, and silent if the terminal is gone."""
    with suppress(OSError), open(sys.stdout.fileno(), "wb", closefd=False) as terminal:
        terminal.write(text.encode())
