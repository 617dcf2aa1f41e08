"""Starts a full-screen run, or reaches one that is live.

What is imported before the fork stays in the front end's memory for as long as the run lasts, so little is.
"""

from __future__ import annotations

import os
import sys
from argparse import Namespace
from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path
from typing import TYPE_CHECKING

from pi_textual.arguments import flags_given, options_of
from pi_textual.base.errors import PitError
from pi_textual.base.paths import Folders
from pi_textual.runs.fork import Caller, run_in_background
from pi_textual.runs.sockets import RunIsGone, greet

if TYPE_CHECKING:
    from pi_textual.runs.entries import Entry


def run_full_screen(args: Namespace, words: list[str]) -> int:
    piped = b""
    if args.bg:
        from pi_textual.modes.piped import read_piped_input

        piped = read_piped_input()
    elif not _may_detach():
        return _run(args, words, piped, None)
    return run_in_background(lambda caller: _run(args, words, piped, caller), has_terminal=not args.bg)


def run_agents_command(argv: Sequence[str]) -> int:
    from pi_textual.modes.agents import run_agents

    return run_agents(argv, _folders(), _show_board, _attach)


def _run(args: Namespace, words: list[str], piped: bytes, caller: Caller | None) -> int:
    options = options_of(args, words, caller.say) if caller else options_of(args, words)
    if args.continue_session or args.session or args.session_id:
        from pi_textual.runtime.requested import requested_run, wants_sandbox

        with suppress(RunIsGone):  # so its session is free
            if entry := requested_run(options):
                flags = [*flags_given(args), *entry.lacks(wants_sandbox(options))]
                return _join(entry, args.bg, words, flags, piped, caller)
    from pi_textual.tui.launch import Start, run_tui

    return run_tui(options, Start(args.use_theme, args.resume, piped, caller))


def _join(entry: Entry, is_bg: bool, words: list[str], flags: list[str], piped: bytes, caller: Caller | None) -> int:
    if is_bg:
        from pi_textual.modes.agents import send_prompts

        return send_prompts(entry, words, flags, piped)
    if caller is None:
        return _attach(entry, words, flags)
    caller.send_to(entry.socket, words, flags)
    return 0


def _attach(entry: Entry, words: Sequence[str] = (), flags: Sequence[str] = ()) -> int:
    from pi_textual.runs.front_end import FrontEnd

    return FrontEnd(greet(entry.socket)).run(words, flags)


def _show_board() -> int:
    from pi_textual.tui.process import prepare_process

    env = dict(os.environ)
    prepare_process()
    from pi_textual.tui.board.app import choose_run

    status, entry = choose_run(_folders())
    if entry:  # a new process, which leaves Textual's memory behind
        os.execve(sys.executable, [sys.executable, "-P", "-m", "pi_textual", "agents", "attach", entry.file.stem], env)
    return status


def _may_detach() -> bool:
    """`detach.enabled`. What is wrong with the file is for the app to say."""
    if os.getpid() == 1:  # a container ends with its first process
        return False
    file = _folders().agent_dir / "settings.json"
    with suppress(PitError, OSError):
        if b"detach" in file.read_bytes().replace(b"\0", b""):  # which nearly always spares the parser's import
            from pi_textual.base.json_files import read_json

            match read_json(file):
                case {"detach": {"enabled": False}}:
                    return False
    return True


def _folders() -> Folders:
    return Folders.locate(os.environ, Path.cwd())
