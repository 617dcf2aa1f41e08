"""Which tools the model is offered."""

from collections.abc import Mapping, Sequence
from fnmatch import fnmatchcase
from pathlib import Path

from pi_textual.agent.tool import Tool, ToolKind
from pi_textual.base.errors import PitError
from pi_textual.base.part import part
from pi_textual.extensions.host import Host
from pi_textual.resources.settings_table import DEFAULT_TOOLS, RESIZE_IMAGES, SHELL_PATH, SHELL_PREFIX
from pi_textual.runtime.confinement import Confinement
from pi_textual.runtime.model_choice import ModelChoice
from pi_textual.runtime.options import Options
from pi_textual.runtime.sandbox_door import Door
from pi_textual.runtime.workspace import Workspace
from pi_textual.sessions.current import Current
from pi_textual.sessions.temporary import TemporaryFiles
from pi_textual.tools.bash import Waiter, bash_tool
from pi_textual.tools.builtin import builtin_tools
from pi_textual.tools.machine import Machine
from pi_textual.tools.process import Process
from pi_textual.tools.seen import SeenFiles
from pi_textual.tools.shell import Shell

# Tools that are known only once their servers have connected.
_OF_SERVERS = ("mcp_*", "tool_search", "*_mcp_resource*")


@part
class Toolbox:
    _options: Options
    _env: Mapping[str, str]
    _workspace: Workspace
    _host: Host
    _current: Current
    _models: ModelChoice
    _temporary: TemporaryFiles
    _confinement: Confinement
    _door: Door

    def __post_init__(self) -> None:
        self.seen = SeenFiles(lambda: self._current.session.branch)
        self.reset()

    def reset(self) -> None:
        workspace = self._workspace
        machine = self._confinement.around(Machine(workspace.folders, self.shell()))
        tools = builtin_tools(machine, self.seen, workspace.settings.get(RESIZE_IMAGES))
        self._builtin = {tool.name: tool for tool in tools}
        # An extension's choice, which stands in for the user's.
        self.override: Sequence[str] | None = None
        # The `execute` of each tool that runs its commands through the door.
        self._shells: list[object] = []
        self.set_waiter(None)

    def set_waiter(self, waiter: Waiter | None) -> None:
        self._waiter = waiter
        self._builtin["bash"] = self.bash_tool(())

    @property
    def all(self) -> dict[str, Tool]:
        """Active or not, so that any row of the history finds its renderer."""
        return {**self._builtin, **self._host.tools}

    @property
    def kinds(self) -> dict[str, ToolKind]:
        """A tool that replaces a built-in one is of that one's kind, unless it declares its own."""
        declared = {name: tool.kind for name, tool in self._host.tools.items() if tool.kind != "other"}
        return {name: declared.get(name) or self._builtin.get(name, tool).kind for name, tool in self.all.items()}

    def bash_tool(self, wrap: Sequence[str]) -> Tool:
        tool = bash_tool(Machine(self._workspace.folders, self.shell(wrap)), self._waiter, self._door)
        self._shells.append(tool.execute)
        return tool

    def set_read_only(self, is_read_only: bool) -> None:
        self._door.is_read_only = is_read_only

    async def require_read_only(self) -> None:
        if self.all["bash"].execute not in self._shells:
            raise PitError("An extension has replaced bash with a tool that the sandbox cannot hold.")
        await self._confinement.read_only()

    def start_command(self, command: str) -> Process:
        self._confinement.require()
        sandbox = self._confinement.sandbox
        shell = sandbox.confine(self.shell()) if sandbox else self.shell()
        return shell.start(command, self._workspace.folders.cwd, shell.new_output())

    @property
    def active(self) -> dict[str, Tool]:
        tools, excluded = self.all, self._options.exclude_tools
        names = self._selected(tools) if self.override is None else self.override
        added = (name for each in self._host.loaded for name in each.offered)
        chosen = {name for name in (*names, *added) if name in tools and not _matches(name, excluded)}
        withheld = [entry[1:] for entry in self.choices if entry.startswith("-")]

        def is_active(tool: Tool) -> bool:
            if tool.comes_with:
                return tool.comes_with in chosen and not _matches(tool.name, withheld)
            return tool.name in chosen

        return {name: tool for name, tool in tools.items() if is_active(tool)}

    @property
    def choices(self) -> list[str]:
        lists = [*self._workspace.settings.layers(DEFAULT_TOOLS), self._options.tools or ()]
        return [*(entry for entries in lists for entry in entries), *(f"-{it}" for it in self._options.exclude_tools)]

    def unknown_names(self) -> list[tuple[str, str]]:
        """The entries of `--tools` and `--exclude-tools` that name no tool, each after its flag."""
        options = self._options
        entries = [("--tools", entry.lstrip("+-")) for entry in options.tools or ()]
        entries += [("--exclude-tools", entry) for entry in options.exclude_tools]
        entries = [(flag, entry) for flag, entry in entries if not _matches(entry, _OF_SERVERS)]
        return [(flag, entry) for flag, entry in entries if not any(fnmatchcase(name, entry) for name in self.all)]

    def shell(self, wrap: Sequence[str] = ()) -> Shell:
        """One that is not confined."""
        workspace = self._workspace
        path = workspace.settings.get(SHELL_PATH)
        path = str(workspace.folders.resolve(path)) if path and "/" in path else path
        prefix = workspace.settings.get(SHELL_PREFIX)
        secrets = self._models.registry.secrets
        return Shell(secrets, self._new_log, lambda: self._temporary.scratch, path, prefix, self._environment, wrap)

    def _new_log(self) -> Path:
        return self._temporary.new_log(self._current.session)

    def _environment(self) -> dict[str, str]:
        session, models = self._current.session, self._models
        facts = {
            "PI_SESSION_ID": session.id,
            "PI_SESSION_FILE": session.path and str(session.path),
            "PI_PROVIDER": models.model and models.model.provider,
            "PI_MODEL": models.model and models.model.id,
            "PI_REASONING_LEVEL": models.thinking_level,
        }
        env = {**self._env, **self._confinement.user_paths, **facts}
        return {name: value for name, value in env.items() if isinstance(value, str)}

    def _selected(self, tools: dict[str, Tool]) -> set[str]:
        options, settings = self._options, self._workspace.settings
        if options.no_tools:
            return set()
        names = {name for name, tool in tools.items() if not tool.optional}
        of_extensions = names - set(self._builtin)
        for entries in settings.layers(DEFAULT_TOOLS):
            names = _apply(entries, names, tools, always=of_extensions)
        if options.no_builtin_tools:
            names -= set(self._builtin) - set(self._host.tools)
        return names if options.tools is None else _apply(options.tools, names, tools, always=set())


def _apply(entries: Sequence[str], names: set[str], tools: dict[str, Tool], always: set[str]) -> set[str]:
    """Plain entries replace the selection; then `+name` and `-name` change it."""
    plain = [entry for entry in entries if not entry.startswith(("+", "-"))]
    selected = {name for name in tools if _matches(name, plain)} | always if plain or not entries else set(names)
    for entry in entries:
        if entry.startswith("+"):
            selected |= {name for name in tools if fnmatchcase(name, entry[1:])}
        elif entry.startswith("-"):
            selected = {name for name in selected if not fnmatchcase(name, entry[1:])}
    return selected


def _matches(name: str, patterns: Sequence[str]) -> bool:
    return any(fnmatchcase(name, pattern) for pattern in patterns)
