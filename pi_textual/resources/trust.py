"""Whether a project's own settings and resources may load. Decisions are kept in Pi's `trust.json`."""

import os
from pathlib import Path

from pi_textual.base.errors import PitError
from pi_textual.base.json_files import read_json, update_json
from pi_textual.base.paths import Folders, outside_worktrees, own_worktree
from pi_textual.resources.context_files import linked_out

_GUARDED = (
    *("extensions", "skills", "agents", "prompts", "themes"),
    *("settings.json", "mcp.json", "SYSTEM.md", "APPEND_SYSTEM.md"),
)


def needs_trust(folders: Folders) -> bool:
    """True if the project holds anything that loads only with the user's consent."""
    guarded = [folders.project_dir / name for name in _GUARDED] + project_skill_folders(folders)
    return any(map(os.path.lexists, guarded)) or bool(linked_out(folders))


def project_skill_folders(folders: Folders) -> list[Path]:
    """`.agents/skills` from the working folder up to the repository's root, leaving out the user's own."""
    found = []
    for folder in (folders.cwd, *folders.cwd.parents):
        if os.path.realpath(folder) != os.path.realpath(folders.home):
            found.append(folder / ".agents/skills")
        if os.path.lexists(folder / ".git"):
            break
    return found


def stored_decision(folders: Folders) -> bool | None:
    """The decision saved for the project, or for the nearest folder above it. A worktree of pit's shares it."""
    path = folders.agent_dir / "trust.json"
    decisions = read_json(path)
    project = folders.cwd.resolve()
    folders_asked = [project, *project.parents]
    if (root := own_worktree(project)) and (twin := outside_worktrees(project)):
        folders_asked = [*(each for each in folders_asked if each.is_relative_to(root)), twin, *twin.parents]
    for folder in folders_asked:
        decision = decisions.get(str(folder))
        if isinstance(decision, bool):
            return decision
        if decision is not None:
            raise PitError(f"{path}: the value for {folder} should be true or false.")
    return None


def save_decision(folders: Folders, trusted: bool) -> None:
    update_json(folders.agent_dir / "trust.json", lambda saved: saved.update({str(folders.cwd.resolve()): trusted}))
