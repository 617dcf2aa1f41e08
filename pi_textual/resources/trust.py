"""Whether a project's own settings and resources may load. Decisions are kept in Pi's `trust.json`."""

import os
from pathlib import Path

from pi_textual.base.errors import PitError
from pi_textual.base.json_files import read_json, update_json
from pi_textual.base.paths import Places
from pi_textual.resources.context_files import linked_out

_GUARDED = ("settings.json", "extensions", "skills", "prompts", "themes", "SYSTEM.md", "APPEND_SYSTEM.md")


def needs_trust(places: Places) -> bool:
    """True if the project holds anything that loads only with the user's consent."""
    guarded = [places.project_dir / name for name in _GUARDED] + project_skill_folders(places)
    return any(map(os.path.lexists, guarded)) or bool(linked_out(places))


def project_skill_folders(places: Places) -> list[Path]:
    """`.agents/skills` from the working folder up to the repository's root, leaving out the user's own."""
    folders = []
    for folder in (places.cwd, *places.cwd.parents):
        if os.path.realpath(folder) != os.path.realpath(places.home):
            folders.append(folder / ".agents/skills")
        if os.path.lexists(folder / ".git"):
            break
    return folders


def stored_decision(places: Places) -> bool | None:
    """The decision saved for the project, or for the nearest folder above it."""
    path = places.agent_dir / "trust.json"
    decisions = read_json(path)
    project = places.cwd.resolve()
    for folder in (project, *project.parents):
        decision = decisions.get(str(folder))
        if isinstance(decision, bool):
            return decision
        if decision is not None:
            raise PitError(f"{path}: the value for {folder} should be true or false.")
    return None


def save_decision(places: Places, trusted: bool) -> None:
    update_json(places.agent_dir / "trust.json", lambda saved: saved.update({str(places.cwd.resolve()): trusted}))
