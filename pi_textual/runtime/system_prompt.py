"""The system prompt. It holds nothing that changes during a session, such as today's date, so that the cache holds."""

import os
from collections.abc import Mapping
from contextlib import suppress
from pathlib import Path

from pi_textual.agent.tool import Tool
from pi_textual.base.masking import Secrets
from pi_textual.base.text import well_formed
from pi_textual.resources.context_files import instructions_block
from pi_textual.runtime.workspace import Workspace
from pi_textual.sessions.entries import parse_timestamp
from pi_textual.sessions.session import Session

_INTRODUCTION = """\
You are pit, a coding agent that works in the user's terminal. The user may leave you alone for hours.

- Look at the code before you change it, and keep to its conventions.
- Carry the task through: make the change, then run what shows that it works.
- Do what was asked and no more. Ask first before anything that cannot be undone.
- Report plainly what you did, what you checked and what is left. Be brief, and name files by path."""
_ALONE = "Nobody can answer questions in this run. Decide, say what you assumed, and skip what needs consent."
_MANUAL = (
    "Your own manual is in {folder}. Read it only when asked about pit itself: "
    "README.md lists the pages, and docs/extensions.md shows how to extend pit."
)


def build_system_prompt(workspace: Workspace, tools: Mapping[str, Tool], session: Session, secrets: Secrets) -> str:
    resources = workspace.resources
    sections = [workspace.system_prompt or resources.system_prompt or _default_prompt(tools)]
    sections += workspace.appended_prompts or [resources.append_system_prompt or ""]
    if resources.context_files:
        sections.append("Follow these instructions. Where they disagree, the later file wins.")
        sections += [instructions_block(path, secrets.mask(text)) for path, text in resources.context_files]
    skills = [skill for skill in resources.skills.values() if skill.model_invocable]
    if skills and _can_read(tools):
        listing = "\n".join(f"- {it.name} ({it.source.path}): {' '.join(it.description.split())}" for it in skills)
        sections.append(
            "Skills are instructions for particular tasks. When one fits, read its file first; "
            f"paths in it are relative to its folder.\n{listing}"
        )
    if not workspace.can_be_answered:
        sections.append(_ALONE)
    system = os.uname().sysname.replace("Darwin", "macOS")
    facts = {"Session started": _starting_date(session), "OS": system, "Working directory": workspace.folders.cwd}
    sections.append("\n".join(f"{name}: {fact}" for name, fact in facts.items() if fact))
    return well_formed("\n\n".join(section.strip() for section in sections if section.strip()))


def _starting_date(session: Session) -> str | None:
    """A fork goes by its first entry, as it carries on the conversation that it was made from."""
    stamps = [session.header.get("timestamp"), *(entry.get("timestamp") for entry in session.entries[:1])]
    start = min(filter(None, map(parse_timestamp, stamps)), default=None)
    with suppress(ValueError, OverflowError):
        return start.astimezone().date().isoformat() if start else None
    return None


def _default_prompt(tools: Mapping[str, Tool]) -> str:
    snippets = [f"- {name}: {tool.snippet}" for name, tool in tools.items() if tool.snippet]
    rules = [f"- {rule}" for rule in dict.fromkeys(rule for tool in tools.values() for rule in tool.guidelines)]
    parts = [(title, lines) for title, lines in (("Tools:", snippets), ("Using them:", rules)) if lines]
    sections = [_INTRODUCTION, *("\n".join([title, *lines]) for title, lines in parts)]
    if _can_read(tools):
        sections.append(_MANUAL.format(folder=_manual_folder()))
    return "\n\n".join(sections)


def _can_read(tools: Mapping[str, Tool]) -> bool:
    return "read" in tools or "bash" in tools


def _manual_folder() -> Path:
    """A wheel has the pages within the package, and a checkout has them beside it."""
    package = Path(__file__).parents[1]
    return package if (package / "docs").is_dir() else package.parent
