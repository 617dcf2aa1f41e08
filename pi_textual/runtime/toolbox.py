"""Which tools the model is offered."""

from __future__ import annotations

from collections.abc import Sequence
from fnmatch import fnmatchcase
from pathlib import Path
from typing import TYPE_CHECKING

from pi_textual.agent.events import BranchChanged, Event
from pi_textual.agent.tool import Tool
from pi_textual.tools.builtin import builtin_tools
from pi_textual.tools.seen import SeenFiles
from pi_textual.tools.shell import Shell

if TYPE_CHECKING:
    from pi_textual.runtime.runtime import Runtime


class Toolbox:
    def __init__(self, runtime: Runtime) -> None:
        self._runtime = runtime
        self.seen = SeenFiles(lambda: runtime.session.branch)
        runtime.events.subscribe(self._hear)
        self.reset()

    def reset(self) -> None:
        workspace = self._runtime.workspace
        tools = builtin_tools(workspace.places, self.shell(), self.seen, workspace.settings.get("images.autoResize"))
        self._builtin = {tool.name: tool for tool in tools}
        # An extension's choice, which stands in for the user's.
        self.override: Sequence[str] | None = None

    @property
    def all(self) -> dict[str, Tool]:
        """Active or not, so that any row of the history finds its renderer."""
        return {**self._builtin, **self._runtime.extensions.tools}

    @property
    def active(self) -> dict[str, Tool]:
        tools, excluded = self.all, self._runtime.options.exclude_tools
        names = self._selected(tools) if self.override is None else self.override
        return {name: tool for name, tool in tools.items() if name in names and not _matches(name, excluded)}

    def unknown_names(self) -> list[tuple[str, str]]:
        """The entries of `--tools` and `--exclude-tools` that name no tool, each after its flag."""
        options = self._runtime.options
        entries = [("--tools", entry.lstrip("+-")) for entry in options.tools or ()]
        entries += [("--exclude-tools", entry) for entry in options.exclude_tools]
        return [(flag, entry) for flag, entry in entries if not any(fnmatchcase(name, entry) for name in self.all)]

    def shell(self, wrap: Sequence[str] = ()) -> Shell:
        workspace = self._runtime.workspace
        path = workspace.settings.get("shellPath")
        path = str(workspace.places.resolve(path)) if path and "/" in path else path
        prefix = workspace.settings.get("shellCommandPrefix")
        return Shell(self._runtime.secrets, self._new_log, path, prefix, self._environment, wrap)

    def _hear(self, event: Event) -> None:
        if isinstance(event, BranchChanged):
            self.seen.follow_branch()

    def _new_log(self) -> Path:
        return self._runtime.temporary.new_log(self._runtime.session)

    def _environment(self) -> dict[str, str]:
        session, models = self._runtime.session, self._runtime.models
        facts = {
            "PI_SESSION_ID": session.id,
            "PI_SESSION_FILE": session.path and str(session.path),
            "PI_PROVIDER": models.model and models.model.provider,
            "PI_MODEL": models.model and models.model.id,
            "PI_REASONING_LEVEL": models.thinking_level,
        }
        return {name: value for name, value in {**self._runtime.env, **facts}.items() if isinstance(value, str)}

    def _selected(self, tools: dict[str, Tool]) -> set[str]:
        options, settings = self._runtime.options, self._runtime.workspace.settings
        if options.no_tools:
            return set()
        names = {name for name, tool in tools.items() if not tool.optional}
        of_extensions = names - set(self._builtin)
        for entries in settings.layers("defaultTools"):
            names = _apply(entries, names, tools, always=of_extensions)
        if options.no_builtin_tools:
            names -= set(self._builtin) - set(self._runtime.extensions.tools)
        return names if options.tools is None else _apply(options.tools, names, tools, always=set())


def _apply(entries: Sequence[str], names: set[str], tools: dict[str, Tool], always: set[str]) -> set[str]:
    """Plain entries replace the selection; then `+name` and `-name` change it."""
    plain = [entry for entry in entries if not entry.startswith(("+", "-"))]
    selected = {name for name in tools if _matches(name, plain)} | always if plain or not entries else set(names)
    for entry in entries:
        if entry.startswith("+"):
            selected.add(entry[1:])
        elif entry.startswith("-"):
            selected.discard(entry[1:])
    return selected


def _matches(name: str, patterns: Sequence[str]) -> bool:
    return any(fnmatchcase(name, pattern) for pattern in patterns)
