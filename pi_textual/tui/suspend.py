"""Lending the terminal to another program: the user's editor, or the shell."""

import asyncio
import os
import shlex
import shutil
import signal
import tempfile
from collections.abc import Iterator, Mapping, Sequence
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path
from typing import Any, NamedTuple

from textual.app import App

from pi_textual.base.encoding import decode
from pi_textual.base.errors import PitError
from pi_textual.base.limits import require_prompt_fits
from pi_textual.base.text import well_formed, with_lf
from pi_textual.runs.link import Kind
from pi_textual.tui.internals.relay_driver import TerminalLost, relay_of


class Edited(NamedTuple):
    """What the editor had saved, and its file if the terminal went away first."""

    text: str
    left_in: Path | None


@contextmanager
def _lent(app: App[Any]) -> Iterator[None]:
    """The agent works on meanwhile. Textual would not take the terminal back after an exception, so that is held."""
    failure: BaseException | None = None
    with app.batch_update(), app.suspend():
        try:
            yield
        except BaseException as error:
            failure = error
    if failure:
        raise failure


async def suspend_to_shell(app: App[Any]) -> None:
    """Stop the whole job, with any launcher in front of pit. Where no shell could continue it, nothing stops."""
    if relay := relay_of(app):
        with suppress(TerminalLost):
            await relay.send_on_errand(Kind.SUSPEND)
        return
    with _lent(app):
        handler = signal.signal(signal.SIGTSTP, signal.SIG_DFL)
        os.killpg(0, signal.SIGTSTP)
        signal.signal(signal.SIGTSTP, handler)


async def run_outside(app: App[Any], argv: Sequence[str], env: Mapping[str, str]) -> int:
    """Run a program on the terminal, and give its exit status. Raises OSError or TerminalLost."""
    if relay := relay_of(app):
        answer = await relay.send_on_errand(Kind.RUN, argv=list(argv))
        if "error" in answer:
            raise OSError(None, answer["error"])
        return int(answer["status"])
    with _lent(app):
        process = await asyncio.create_subprocess_exec(*argv, env=env)
        try:
            return await process.wait()
        except asyncio.CancelledError:
            process.terminate()
            raise


async def edit_outside(app: App[Any], text: str, command: str | None, env: Mapping[str, str]) -> Edited:
    with ExitStack() as tidying:
        path = Path(tempfile.mkdtemp(prefix="pit-"), "prompt.md")
        tidying.callback(shutil.rmtree, path.parent, ignore_errors=True)
        path.write_text(well_formed(text), encoding="utf-8")
        try:
            failure = await _run_editor(app, path, None, command, env)
        except (TerminalLost, asyncio.CancelledError) as error:
            tidying.pop_all()  # the editor may still be open, or have left a file to recover from
            if isinstance(error, asyncio.CancelledError):
                raise
            return Edited(_saved_in(path), path)
        if failure:
            raise PitError(f"{failure}, so the draft is unchanged.")
        try:
            return Edited(_saved_in(path), None)
        except PitError:
            tidying.pop_all()
            raise


async def edit_file(app: App[Any], path: Path, line: int, command: str | None, env: Mapping[str, str]) -> None:
    with suppress(TerminalLost):
        if failure := await _run_editor(app, path.absolute(), line, command, env):
            raise PitError(f"{failure}.")


async def _run_editor(app: App[Any], path: Path, line: int | None, command: str | None, env: Mapping[str, str]) -> str:
    """Says so if it ends in failure. Raises TerminalLost, or PitError if it cannot be run."""
    command = command or env.get("VISUAL") or env.get("EDITOR") or "nano"
    try:
        argv = [command] if Path(command).is_file() else shlex.split(command)
        code = await run_outside(app, [*argv, *_place(argv, path, line)], env)
    except (OSError, ValueError) as error:
        cause = error.strerror if isinstance(error, OSError) else error
        raise PitError(f"Cannot run the editor {command}: {cause}. Set $VISUAL or externalEditor.") from error
    return f"The editor {command} ended with status {code}" if code else ""


def _place(editor: Sequence[str], path: Path, line: int | None) -> list[str]:
    """Editors differ in how they are told of a line. Most follow vi."""
    name = Path(editor[0]).name if editor else ""
    if line is None:
        return [str(path)]
    if name in ("code", "code-insiders", "codium", "cursor", "windsurf"):
        return ["--goto", f"{path}:{line}"]
    if name in ("hx", "helix", "subl", "zed", "zeditor"):
        return [f"{path}:{line}"]
    if name in ("idea", "pycharm", "webstorm", "goland", "kate", "mate", "xed"):
        return ["--line", str(line), str(path)]
    return [f"+{line}", str(path)]


def _saved_in(path: Path) -> str:
    require_prompt_fits(path.stat().st_size, f"What your editor saved in {path}")
    return with_lf(decode(path.read_bytes()).text).removesuffix("\n")
