"""Which tools and which model a child gets."""

from collections.abc import Iterable
from fnmatch import fnmatchcase
from typing import Any

from pi_textual.bundled.subagents.agent_files import AgentFile
from pi_textual.extensions import ExtensionAPI, Launch, Model, PitError, channels

# They find no more than `read` can. An extension's search tool may reach anything.
_ALWAYS_ALLOWED = ("grep", "find", "ls")


async def launch_for(pi: ExtensionAPI, file: AgentFile | None) -> Launch:
    """It goes by what the parent may do at this moment, which can be less than when the task was queued."""
    catalogs = await pi.events.ask(channels.MCP_REQUEST, {"waiting": "all"})
    kinds = pi.tool_kinds
    allowed = set(pi.active_tools)
    if any(await pi.events.ask(channels.PLAN_ACTIVE)):
        allowed = {name for name in allowed if kinds[name] in ("read", "search")}
    # The parent checks each call of these itself, and thousands of them would not fit on a command line.
    allowed.update(name for catalog in catalogs for name in catalog["guarded"])
    withheld = [name for name in kinds if name not in allowed and name not in _ALWAYS_ALLOWED]
    launch = pi.ctx.launch(withheld, *_model_of(pi, file)) if file else pi.ctx.launch(withheld)
    if not catalogs:
        launch.argv.append("--no-mcp")
    if file and (tools := tools_named(pi, file)) is not None:
        launch.argv.append(f"--tools={','.join(tools)}")
    return launch


def tools_named(pi: ExtensionAPI, file: AgentFile) -> list[str] | None:
    if file.tools is None:
        return None
    return [name for name in pi.tool_kinds if _matches([name], file.tools)]


def problems_with(pi: ExtensionAPI, file: AgentFile) -> list[str]:
    """What only shows once every extension has brought its tools and models."""
    problems = []
    known_now = [name for name in file.tools or () if "mcp_" not in name]  # servers are still connecting
    if unknown := [name for name in known_now if not _matches(pi.tool_kinds, [name])]:
        problems.append(f"{file.path}: tools: there is no {', '.join(unknown)}. There are: {', '.join(pi.tool_kinds)}.")
    try:
        _model_of(pi, file)
    except PitError as error:
        problems.append(str(error))
    return problems


def _model_of(pi: ExtensionAPI, file: AgentFile) -> tuple[Model | None, Any]:
    """With its thinking level. None stands for the parent's."""
    if file.model is None:
        return None, None
    try:
        return pi.usable_model(file.model)
    except PitError as error:
        raise PitError(f"{file.path}: the model {file.model} cannot be used. {error}") from error


def _matches(names: Iterable[str], patterns: Iterable[str]) -> bool:
    return any(fnmatchcase(name.lower(), pattern.lower()) for pattern in patterns for name in names)
