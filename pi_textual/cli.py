"""The `pit` command: it turns arguments into options, and imports only the mode that was asked for."""

from __future__ import annotations

import gc
import os
import sys
from collections.abc import Sequence
from pathlib import Path
from typing import TYPE_CHECKING, NoReturn

from pi_textual.arguments import PACKAGE_COMMANDS, build_parser, options_of, parse_arguments
from pi_textual.base.errors import PitError, exit_status

if TYPE_CHECKING:
    from argparse import Namespace

    from pi_textual.runtime.options import Options


def main() -> NoReturn:
    # Start-up makes many objects and frees none, so collecting during it is wasted time.
    gc.set_threshold(100_000, 20, 100)
    gc.callbacks.append(_spare_what_is_loaded)
    # httpx imports its command line, and with it click, rich and pygments, unless that import fails.
    sys.modules.setdefault("httpx._main", None)  # type: ignore[arg-type]
    if sys.stderr is None:  # the next file to be opened would become standard error
        _discard(2)
        sys.stderr = os.fdopen(2, "w", errors="replace")
    status = exit_status(lambda: run(sys.argv[1:]))
    try:
        sys.stderr.flush()
    except OSError:  # or Python would try again as it exits, and replace the status
        _discard(2)
    gc.freeze()
    sys.exit(status)


def _spare_what_is_loaded(phase: str, _: object) -> None:
    """The first collection would walk all the modules, and find nothing to free."""
    gc.callbacks.remove(_spare_what_is_loaded)
    gc.freeze()


def _discard(descriptor: int) -> None:
    os.dup2(os.open(os.devnull, os.O_WRONLY), descriptor)
    os.set_inheritable(descriptor, True)


def run(argv: Sequence[str]) -> int:
    os.environ.update(AI_AGENT="pi", PI_CODING_AGENT="true")
    if sys.stdout is None:
        raise PitError("Standard output is closed. To discard it, use >/dev/null.")
    try:
        Path.cwd()
    except FileNotFoundError:
        raise PitError("The current folder no longer exists. Change to one that does.") from None
    argv = _clear_result(_apply_agent_dir(argv))
    if argv and argv[0] in PACKAGE_COMMANDS:
        from pi_textual.base.paths import Folders
        from pi_textual.modes.packages import run_package_command

        return run_package_command(argv, Folders.locate(os.environ, Path.cwd()), os.environ)
    if argv and argv[0] == "agents":
        from pi_textual.full_screen import run_agents_command

        return run_agents_command(argv[1:])
    if argv and argv[0] == "mcp":
        from pi_textual.bundled.mcp.shell import run_mcp_command
        from pi_textual.modes.queries import bare_api

        return run_mcp_command(argv[1:], bare_api)
    args, words = parse_arguments(argv)
    if args.help or args.export or args.list_models is not None:
        from pi_textual.modes import queries

        args.worktree = None  # nothing runs, so none is made
        options = options_of(args, words)
        if args.help:
            return queries.print_help(options, build_parser())
        return queries.export(options, args.export) if args.export else queries.list_models(options, args.list_models)
    is_interactive = args.mode == "text" and not args.print and os.isatty(0) and os.isatty(1)
    if args.demo:
        return _run_demo(args, is_interactive)
    if is_interactive or args.bg:
        from pi_textual.full_screen import run_full_screen

        return run_full_screen(args, words)
    if args.resume:
        raise PitError("--resume opens a picker, which needs a terminal. Use --continue or --session.")
    return _run_headless(args, options_of(args, words))


def _run_demo(args: Namespace, is_interactive: bool) -> int:
    from pi_textual.demo import demo_options

    with demo_options(os.environ, is_attended=is_interactive) as options:
        if not is_interactive:
            return _run_headless(args, options)
        from pi_textual.tui.launch import Start, run_tui

        return run_tui(options, Start(args.use_theme))


def _run_headless(args: Namespace, options: Options) -> int:
    if args.mode == "rpc":
        from pi_textual.modes.rpc.server import run_rpc

        return run_rpc(options)
    if args.mode == "acp":
        from pi_textual.modes.acp.start import run_acp

        return run_acp(options)
    from pi_textual.modes.oneshot import run_oneshot

    return run_oneshot(options, "json" if args.mode == "json" else "print")


def _take_path(argv: Sequence[str], name: str) -> tuple[Path | None, list[str]]:
    """The value of a flag that counts before the rest are read, and the other words."""
    for at, word in enumerate(argv[: argv.index("--")] if "--" in argv else argv):
        flag, equals, value = word.partition("=")
        if flag == name and (value or (not equals and argv[at + 1 :])):
            path = Path(value if equals else argv[at + 1]).expanduser().absolute()
            return path, [*argv[:at], *argv[at + (1 if equals else 2) :]]
    return None, list(argv)


def _apply_agent_dir(argv: Sequence[str]) -> Sequence[str]:
    """It goes into the environment, for every command and for the processes that pit starts."""
    folder, rest = _take_path(argv, "--agent-dir")
    if folder:
        os.environ["PI_CODING_AGENT_DIR"] = str(folder)
    return rest


def _clear_result(argv: Sequence[str]) -> Sequence[str]:
    """The recap writes that file. If pit never gets so far, an earlier run's must not pass for this one's."""
    path, rest = _take_path(argv, "--result")
    if not path:
        return argv
    if path.is_file() or (path.parent.is_dir() and not os.path.lexists(path)):
        from pi_textual.base.files import write_atomically

        write_atomically(path, b'{"status": "failed"}\n')
    return [f"--result={path}", *rest]
