"""Agents that users describe in Markdown files, in the format of Pi's subagent example."""

import os
import re
from collections.abc import Iterable
from pathlib import Path
from typing import NamedTuple

from pi_textual.extensions import PitError
from pi_textual.extensions.helpers import explain, one_line, read_frontmatter, read_prose, truncate

_LONGEST_NAME = 60
# Every request carries it.
_LONGEST_DESCRIPTION = 1024
# The header gives a list as text: `a, b`, `[a, "b"]`, or `- a - b` for one with an item on each line.
_BETWEEN_TOOLS = re.compile(r"""[\s,;\[\]"']+""")
_TOOL = re.compile(r"[\w.*-]+")
# A line that was meant to list tools: set off by spaces or a dash, with "=" or nothing for the colon, or over comments.
_STRAY_TOOLS = re.compile(
    r"""^(?:[ \t-]+["']?[\w-]*tools?["']?[ \t]*[:=]|["']?[\w-]*tools?\b(?!["']?[ \t]*:)|tools[ \t]*:\s*#)""",
    re.IGNORECASE | re.MULTILINE,
)
_UNSET = ("", "~", "null", "inherit")


class AgentFile(NamedTuple):
    path: Path
    name: str
    description: str
    prompt: str
    # None stands for the parent's.
    tools: tuple[str, ...] | None
    model: str | None


class AgentFiles:
    def __init__(self) -> None:
        # By the name in lower case.
        self.agents: dict[str, AgentFile] = {}
        self.problems: list[str] = []

    def named(self, name: str) -> AgentFile:
        """The PitError is for the model."""
        if agent := self.agents.get(one_line(name).lstrip("@").lower()):
            return agent
        known = ", ".join(each.name for each in self.agents.values()) or "none"
        asked = truncate(one_line(name), _LONGEST_NAME)
        advice = f'There is no agent named "{asked}". The agents are: {known}. Leave out agent for a general one.'
        raise PitError("\n".join([advice, *self.problems]))


def read_agents(folders: Iterable[Path]) -> AgentFiles:
    """Blocking. An agent in an earlier folder hides its namesake in a later one."""
    found = AgentFiles()
    for folder in folders:
        found.agents = _read_folder(folder, found.problems) | found.agents
    found.agents = dict(sorted(found.agents.items()))
    return found


def _read_folder(folder: Path, problems: list[str]) -> dict[str, AgentFile]:
    try:
        paths = sorted(folder.iterdir())
    except OSError as error:
        problems.append(f"No agents were loaded from a folder. {explain(error)}")
        return {}
    agents: dict[str, AgentFile] = {}
    for path in paths:
        if path.suffix.lower() != ".md" or path.name.startswith("."):
            continue
        try:
            agent = _read_file(path, problems)
        except PitError as error:
            problems.append(f"{path}: not loaded. {error}")
            continue
        if agent and (first := agents.setdefault(agent.name.lower(), agent)) is not agent:
            problems.append(f'{path}: not loaded. The name "{first.name}" is taken by {first.path}.')
    return agents


def _read_file(path: Path, problems: list[str]) -> AgentFile | None:
    """None for a README."""
    from difflib import get_close_matches

    if not os.path.isfile(path):  # noqa: PTH113 - Path.is_file raises where it may not look
        raise PitError("It is not a file, or is a link that leads nowhere.")
    fields, prompt = read_frontmatter(path, problems)
    if not fields and path.stem.lower() == "readme":
        return None
    name, description = one_line(fields.get("name", "")).lstrip("@"), one_line(fields.get("description", ""))
    if not (name and description):
        raise PitError('An agent needs a "name:" and a "description:" line between two "---" lines on top.')
    if len(name) > _LONGEST_NAME:
        raise PitError(f"Its name is longer than {_LONGEST_NAME} characters.")
    for key in fields:
        # Passing over it would give the agent more than its author meant.
        if key != "tools" and ("tool" in key or get_close_matches(key, ["tools"], cutoff=0.8)):
            raise PitError(f'pit does not know "{key}:". List what the agent may use after "tools:".')
    tools = _tool_names(one_line(fields.get("tools", "")))
    if tools is None and _STRAY_TOOLS.search(read_prose(path, []).rstrip().removesuffix(prompt)):
        raise PitError('Its tools cannot be read. Begin a line with "tools: read, grep", or "tools: []" for none.')
    model = one_line(fields.get("model", ""))
    return AgentFile(
        path=path,
        name=name,
        description=truncate(description, _LONGEST_DESCRIPTION),
        prompt=prompt,
        tools=tools,
        model=None if model.lower() in _UNSET else model,
    )


def _tool_names(written: str) -> tuple[str, ...] | None:
    if written.lower() in _UNSET:
        return None
    names = tuple(name for name in _BETWEEN_TOOLS.split(written) if name not in ("", "-"))
    if not all(map(_TOOL.fullmatch, names)):
        raise PitError('"tools:" takes names, as in "tools: read, grep".')
    return names
