"""What a tool call says about where the agent is working. Whatever is not literal is rejected, never guessed."""

import re
import shlex
from collections.abc import Mapping
from enum import IntEnum
from pathlib import Path
from typing import Any, NamedTuple

from pi_textual.extensions import ToolKind
from pi_textual.extensions.helpers import resolve_path

_PATH_COMMANDS = {"cat", "du", "file", "find", "head", "ls", "readlink", "realpath", "stat", "tail", "tree", "wc"}
_GIT_MUTATIONS = {"switch", "checkout", "branch", "remote", "config", "worktree", "init"}
_GIT_QUERIES = {"--get", "--get-all", "--get-regexp", "--list", "--show-current", "get-url", "list"}
_PULL_MUTATIONS = {"checkout", "close", "create", "edit", "merge", "ready", "reopen"}
_LONGEST_COMMAND = 20_000

_WORD = r"""(?![~#])(?:[^\s'"\\$`*?\[\]{}<>|;&()]|\\.|'[^']*+'|"(?:[^"\\$`]|\\.)*+")++"""
_SIMPLE = rf"{_WORD}(?:[ \t]++{_WORD})*+"
_LITERAL = rf"({_SIMPLE})(?:[ \t]*+&&\s*+({_SIMPLE}))?"


class Tier(IntEnum):
    """Strongest first."""

    FILE_TOOL = 0
    BASH = 1
    STARTUP = 2


class Hint(NamedTuple):
    tier: Tier
    path: Path


class Effect(NamedTuple):
    """The command may change the branch or remote of the checkout at `folder`, or its pull request."""

    folder: Path
    on_pull_request: bool = False


class Evidence(NamedTuple):
    """With an `effect`, the hint counts only once the command has run."""

    hint: Hint | None = None
    effect: Effect | None = None


def evidence_of(kind: ToolKind | None, arguments: Mapping[str, Any], cwd: Path, home: Path) -> Evidence:
    path, command = arguments.get("path"), arguments.get("command")
    if kind in ("read", "search", "edit") and isinstance(path, str) and path:
        return Evidence(Hint(Tier.FILE_TOOL, resolve_path(path.removeprefix("@"), cwd, home)))
    if kind == "execute" and isinstance(command, str) and len(command) <= _LONGEST_COMMAND:
        return _of_bash(command.strip(), cwd)
    return Evidence()


def _of_bash(command: str, cwd: Path) -> Evidence:
    if not (literal := re.fullmatch(_LITERAL, command)):
        return Evidence()
    match [shlex.split(each) for each in literal.groups() if each]:
        case [words]:
            return _of_command(words, cwd, None)
        case [["cd", path] | ["cd", "--", path], words] if path and not path.startswith("-"):
            return _of_command(words, cwd, cwd / path)
    return Evidence()


def _of_command(words: list[str], cwd: Path, entered: Path | None) -> Evidence:
    """`entered` is the folder that the command line itself moved to."""
    hint = Hint(Tier.BASH, entered) if entered else None
    match words:
        case ["git", *arguments]:
            return _of_git(arguments, cwd, entered)
        case ["gh", "pr", action, *_] if action in _PULL_MUTATIONS:
            return Evidence(hint, Effect(entered or cwd, on_pull_request=action != "checkout"))
        case [program, *_] if program in ("cd", "pushd", "popd") or program.startswith(("GIT_", "GH_")):
            return Evidence()
        case [program, *arguments] if program in _PATH_COMMANDS:
            operands = [Path(each) for each in arguments if not re.fullmatch(r"-[A-Za-z0-9]+", each)]
            absolute = [each for each in operands if each.is_absolute()]
            if entered:
                return Evidence(hint if all(each.is_relative_to(entered) for each in absolute) else None)
            if len(operands) == len(absolute) == 1:
                return Evidence(Hint(Tier.BASH, absolute[0]))
    return Evidence(hint)


def _of_git(arguments: list[str], cwd: Path, entered: Path | None) -> Evidence:
    folder = entered or cwd
    hint = Hint(Tier.BASH, entered) if entered else None
    match arguments:
        case ["--no-pager", *rest]:
            return _of_git(rest, cwd, entered)
        case ["-C", path, *rest] if path and rest and not entered:
            return _of_git(rest, cwd, cwd / path)
        case [option, *_] if option.startswith("-"):
            return Evidence()
        case ["worktree", "add", *rest] if len(rest) in (1, 2) and all(each[:1] not in ("", "-") for each in rest):
            return Evidence(Hint(Tier.BASH, folder / rest[0]), Effect(folder / rest[0]))
        case ["branch" | "remote"] | ["branch" | "remote", "-a" | "-r" | "-v" | "-vv"]:
            return Evidence(hint)
        case ["branch" | "remote" | "config" | "worktree", query, *_] if query in _GIT_QUERIES:
            return Evidence(hint)
        case [action, *_] if action in _GIT_MUTATIONS:
            return Evidence(hint, Effect(folder))
    return Evidence(hint)
