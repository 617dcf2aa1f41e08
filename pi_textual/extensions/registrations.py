"""What one extension has registered. Its handlers have been given their `ctx` already."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Callable, Sequence
from typing import Any, NamedTuple

from pi_textual.agent.tool import Tool
from pi_textual.base.files import Json
from pi_textual.extensions.state import State
from pi_textual.extensions.ui import Panel

Handler = Callable[..., Any]
# The path of an extension that a program gave to the SDK as a function.
EMBEDDED = "<embedded>"


class Completion(NamedTuple):
    """One way to go on typing a command: `text` replaces everything after the command's name."""

    text: str
    description: str = ""


class Command(NamedTuple):
    """A slash command. `handler(arguments)` may be sync or async; `owner` is None for the app's own."""

    name: str
    description: str
    handler: Callable[[str], Any]
    complete: Callable[[str], Sequence[Completion]] | None = None
    hint: str = ""
    owner: Extension | None = None


class Shortcut(NamedTuple):
    key: str
    description: str
    handler: Callable[[], Any]
    owner: Extension


class Extension:
    """`path` is a file, or `builtin:<name>`. `source` is the `sourceInfo` of RPC's `get_commands`."""

    def __init__(self, name: str, path: str, source: Json | None = None, how_to_switch_off: str = "") -> None:
        self.how_to_switch_off = how_to_switch_off
        self.name = name
        self.path = path
        self.source = source or {"path": path, "source": "builtin", "scope": "temporary", "origin": "top-level"}
        self.handlers: defaultdict[str, list[Handler]] = defaultdict(list)
        self.listeners: defaultdict[str, list[Handler]] = defaultdict(list)
        self.tools: dict[str, Tool] = {}
        # The names of tools that it adds to whatever is chosen.
        self.offered: list[str] = []
        self.commands: dict[str, Command] = {}
        self.shortcuts: dict[str, Shortcut] = {}
        self.flags: list[str] = []
        self.panels: dict[str, Panel] = {}
        self.states: list[State[Any]] = []
        # Each takes back something that is registered elsewhere.
        self.undoings: list[Callable[[], None]] = []

    @property
    def is_builtin(self) -> bool:
        return self.path.startswith("builtin:")

    @property
    def is_embedded(self) -> bool:
        return self.path == EMBEDDED
