"""The command line's options."""

from __future__ import annotations

import argparse
import os
from collections.abc import Callable, Sequence
from typing import TYPE_CHECKING, Any, NoReturn

from pi_textual import __version__
from pi_textual.base.errors import PitError, complain

if TYPE_CHECKING:
    from pi_textual.runtime.options import Options

PACKAGE_COMMANDS = ("install", "remove", "uninstall", "list", "update")
_MODES = ("text", "json", "rpc", "acp")
_LEVELS = ("off", "minimal", "low", "medium", "high", "xhigh", "max")
_EPILOGUE = """\
live runs:
  pit agents [--json], pit agents attach|stop ID, pit agents send ID TEXT

MCP servers:
  pit mcp add|remove|list|login|logout, see pit mcp --help

packages:
  pit install|remove|update SOURCE [--local], pit list

exit status:
  0 done, 1 the run failed, 2 pit could not start, 3 a budget, a loop or a failing check stopped the run"""


class _Parser(argparse.ArgumentParser):
    def error(self, message: str) -> NoReturn:
        raise PitError(f"{message}. See pit --help.")


def _comma_list(text: str) -> list[str]:
    return [item.strip() for item in text.split(",") if item.strip()]


def build_parser() -> argparse.ArgumentParser:
    parser = _Parser(
        prog="pit",
        usage="pit [options] [@file ...] [prompt ...]",
        description="A full-screen terminal coding agent that keeps a long run in view.",
        epilog=_EPILOGUE,
        formatter_class=lambda prog: argparse.RawDescriptionHelpFormatter(prog, max_help_position=34),
        allow_abbrev=False,
        add_help=False,
    )
    switch: dict[str, Any] = {"action": "store_true"}
    many: dict[str, Any] = {"action": "append", "default": [], "metavar": "PATH"}
    listed: dict[str, Any] = {"type": _comma_list, "metavar": "LIST"}

    add = parser.add_argument_group("modes").add_argument
    add("-p", "--print", **switch, help="run the prompts, print the answer and exit")
    add("--bg", **switch, help="start detached, print the run's id and return")
    add("--mode", choices=_MODES, default="text", help="json prints events; rpc reads commands; acp is for editors")
    add("--demo", **switch, help="a one-minute tour with scripted replies; it needs no key and saves nothing")
    add("--export", metavar="SESSION", help="write a session as HTML, or as JSONL; a file name may follow")
    add("--list-models", nargs="?", const="", metavar="SEARCH", help="list the models that have credentials")
    add("-h", "--help", **switch, help="show this, with the flags of extensions")
    add("-v", "--version", action="version", version=__version__, help="show the version")

    add = parser.add_argument_group("model").add_argument
    add("--model", metavar="PATTERN", help="an id, provider/id or part of a name, with an optional :level")
    add("--provider", metavar="NAME", help="look for the model at this provider")
    add("--api-key", metavar="KEY", help="a key for this run alone")
    add("--thinking", choices=_LEVELS, metavar="LEVEL", help=", ".join(_LEVELS))
    add("--models", **listed, default=(), help="favourites for ctrl+p, separated by commas")

    group = parser.add_argument_group("session")
    add = group.add_mutually_exclusive_group().add_argument
    add("-c", "--continue", **switch, dest="continue_session", help="continue this folder's latest session")
    add("-r", "--resume", **switch, help="pick a session")
    add("--session", metavar="PATH|ID", help="open a session")
    add("--fork", metavar="PATH|ID", help="continue a copy of a session")
    add = group.add_argument
    add("--session-id", metavar="ID", help="open this folder's session with this id, or create it")
    add("--session-dir", metavar="DIR", help="keep sessions here")
    add("--no-session", **switch, help="do not save the conversation")
    add("--worktree", metavar="NAME", help="work in a git worktree, on a branch of this name")
    add("-n", "--name", help="name the session")

    add = parser.add_argument_group("tools").add_argument
    add("-t", "--tools", **listed, help="the tools to offer, or changes such as +grep,-write")
    add("-xt", "--exclude-tools", **listed, default=(), help="tools to withhold")
    add("-nbt", "--no-builtin-tools", **switch, help="offer only the tools of extensions")
    add("-nt", "--no-tools", **switch, help="offer no tools")
    add("--sandbox", **switch, help="let the model write only to the project, and hide your credentials")

    add = parser.add_argument_group("resources").add_argument
    add("-e", "--extension", **many, dest="extensions", help="load an extension or a package")
    add("--skill", **many, dest="skills", help="load a skill or a folder of them")
    add("--prompt-template", **many, dest="prompts", help="load a template or a folder of them")
    add("--theme", **many, dest="themes", help="load a theme or a folder of them")
    add("--use-theme", metavar="NAME", help="the theme for this run")
    add("-ne", "--no-extensions", **switch, help="load no extensions, built-in or other, but those of -e")
    add("--no-mcp", **switch, help="start no MCP servers")
    add("-ns", "--no-skills", **switch, help="discover no skills")
    add("-np", "--no-prompt-templates", **switch, dest="no_prompts", help="discover no templates")
    add("--no-themes", **switch, help="discover no themes")
    add("-nc", "--no-context-files", **switch, help="read no AGENTS.md or CLAUDE.md")
    add("--system-prompt", metavar="TEXT|PATH", help="replace the system prompt")
    add("--append-system-prompt", **{**many, "metavar": "TEXT|PATH"}, help="add to the system prompt")

    add = parser.add_argument_group("process").add_argument
    add("-a", "--approve", action="store_const", const=True, help="trust the project's .pi folder this once")
    add("-na", "--no-approve", action="store_const", const=False, dest="approve", help="do not trust it")
    add("--agent-dir", metavar="DIR", help="use this folder in place of ~/.pi/agent")
    add("--offline", **switch, help="install no packages at start")
    add("--verbose", **switch, help="list what was loaded, whatever quietStartup says")
    # Pi's, for a feature that pit does not have. Scripts that pass it still run.
    add("--tui-mode", help=argparse.SUPPRESS)
    return parser


def parse_arguments(argv: Sequence[str]) -> tuple[argparse.Namespace, list[str]]:
    """pit's own options, and the words that are left for extensions and prompts. PitError for a misuse."""
    end = argv.index("--") if "--" in argv else len(argv)
    words = list(argv[:end])
    for at in reversed(range(len(words) - 1)):
        # argparse would take the `-write` of `--tools -write` for an option.
        if words[at] in ("-t", "--tools") and not words[at + 1].startswith("--"):
            words[at : at + 2] = [f"--tools={words[at + 1]}"]
    parser = build_parser()
    args, rest = parser.parse_known_args(words)
    args.taken_flags = [flag for action in parser._actions for flag in action.option_strings]
    if args.fork and args.no_session:
        raise PitError("--fork makes a session, so it cannot go with --no-session.")
    if args.session_id and (args.session or args.continue_session or args.resume):
        raise PitError("--session-id cannot go with --session, --continue or --resume.")
    if args.bg and (args.print or args.mode != "text" or args.resume or args.demo):
        raise PitError("--bg cannot go with --print, --mode, --resume or --demo.")
    if args.worktree is not None and (args.session or args.demo):
        raise PitError("--worktree cannot go with --session or --demo, which have their own folder.")
    if args.mode == "acp" and (args.print or args.resume or args.demo or args.worktree is not None):
        raise PitError("--mode acp cannot go with --print, --resume, --demo or --worktree.")
    if args.api_key and not (args.model or args.models or args.provider):
        raise PitError("--api-key needs --model, so that the key goes to the right provider.")
    return args, [*rest, *argv[end:]]


def flags_given(args: argparse.Namespace) -> list[str]:
    """Those that were given and shape a run, by their long names. Their values are left out, as one may be a key."""
    harmless = {"continue_session", "session", "session_id", "session_dir", "bg", "worktree", "offline", "verbose"}
    harmless.add("sandbox")  # which the run may have already
    return [
        action.option_strings[-1]
        for action in build_parser()._actions
        if action.dest not in harmless and getattr(args, action.dest, action.default) != action.default
        if action.dest != "approve" or args.approve is action.const is False
    ]


def options_of(args: argparse.Namespace, words: list[str], say: Callable[[str], object] = complain) -> Options:
    """With `--worktree` it makes that folder and moves there, and may have something to `say`."""
    from dataclasses import fields

    from pi_textual.resources.flags import ResourceFlags
    from pi_textual.runtime.options import API_KEY_VARIABLE, Options

    given: dict[str, Any] = {
        name: tuple(value) if isinstance(value, list) else value for name, value in vars(args).items()
    }
    given["api_key"] = os.environ.pop(API_KEY_VARIABLE, None) or args.api_key
    given |= {"arguments": words, "owns_process": True}
    if args.worktree is not None:
        given |= _in_worktree(args, words, say)
    given["resources"] = ResourceFlags(**{each.name: given[each.name] for each in fields(ResourceFlags)})
    return Options(**{each.name: given[each.name] for each in fields(Options) if each.name in given})


def _in_worktree(args: argparse.Namespace, words: list[str], say: Callable[[str], object]) -> dict[str, Any]:
    """A path that the worktree lacks, such as that of an untracked file, is taken from where it was typed."""
    import asyncio
    from pathlib import Path

    from pi_textual.worktrees.creation import enter_worktree

    here = Path.cwd()
    there = asyncio.run(enter_worktree(here, args.worktree, os.environ, say))

    def found(path: str) -> str:
        is_only_here = os.path.lexists(here / path) and not os.path.lexists(there / path)
        return str(here / path) if is_only_here else path

    changed: dict[str, Any] = {"cwd": there}
    for name in ("extensions", "skills", "prompts", "themes", "append_system_prompt"):
        changed[name] = tuple(map(found, getattr(args, name)))
    for name in ("fork", "system_prompt", "session_dir"):
        changed[name] = getattr(args, name) and found(getattr(args, name))
    changed["arguments"] = [f"@{found(word[1:])}" if word.startswith("@") else word for word in words]
    if agent_dir := os.environ.get("PI_CODING_AGENT_DIR"):
        os.environ["PI_CODING_AGENT_DIR"] = str(here / Path(agent_dir).expanduser())
    os.chdir(there)  # or an extension's relative paths would lead into the main checkout
    return changed
