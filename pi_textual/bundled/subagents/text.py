"""What is said of subagents to the model."""

from __future__ import annotations

from collections.abc import Collection
from typing import TYPE_CHECKING

from pi_textual.extensions import ToolResult
from pi_textual.extensions.helpers import Schema

if TYPE_CHECKING:
    from pi_textual.bundled.subagents.agent_files import AgentFile
    from pi_textual.bundled.subagents.subagent import Subagent

_DESCRIPTION = (
    "Give a task to another agent, which has your tools and folder but has not seen this conversation, so the task must"
    " stand alone. Returns its answer. With background it returns at once, and the answer wakes you later. Four run at"
    " a time and the rest queue."
)


def description(files: Collection[AgentFile]) -> str:
    if not files:
        return _DESCRIPTION
    listing = "\n".join(f"- {file.name}: {file.description}" for file in files)
    return f"{_DESCRIPTION}\n\nWhere one of these fits, name it as agent. It may have fewer tools than you.\n{listing}"


def parameters(files: Collection[AgentFile]) -> Schema:
    properties = {
        "task": {"type": "string"},
        "name": {"type": "string", "description": "Short handle; use it as the owner of its todo"},
        "background": {"type": "boolean"},
    }
    if files:
        properties["agent"] = {"type": "string", "description": "One of those listed; leave it out for a general one"}
    return Schema(type="object", properties=properties, required=["task"])


def started(agent: Subagent) -> str:
    return f"Subagent @{agent.name} is working in the background. Its answer will wake you, so do not wait or poll."


def ended(agent: Subagent, result: ToolResult) -> str:
    return result.text if result.is_error else f"Subagent @{agent.name} finished:\n\n{result.text}"


def failed(agent: Subagent, cause: str) -> str:
    return f"Subagent @{agent.name} failed: {cause}\n\n{agent.trail.report()}".rstrip()


def silent(agent: Subagent) -> str:
    return f"The subagent finished without an answer.\n\n{agent.trail.report()}".rstrip()


def stopped(name: str, so_far: str = "") -> str:
    return f"Subagent @{name} was stopped before it finished.\n\n{so_far}".rstrip()
