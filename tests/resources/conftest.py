import json

import pytest

from pi_textual.resources.discovery import discover
from pi_textual.resources.flags import ResourceFlags
from pi_textual.resources.settings import Settings


@pytest.fixture
def write():
    """Write text, bytes or JSON to a file, making its folders."""

    def write(path, content=""):
        path.parent.mkdir(parents=True, exist_ok=True)
        content = content if isinstance(content, str | bytes) else json.dumps(content)
        path.write_bytes(content if isinstance(content, bytes) else content.encode())
        return path

    return write


@pytest.fixture
def skill(write):
    """Write a skill named after its folder."""
    return lambda folder: write(folder / "SKILL.md", f"---\ndescription: about {folder.name}\n---\nbody\n")


@pytest.fixture
def configure(folders, write):
    """Write the user's settings, or with `project=True` the project's."""

    def configure(project=False, **settings):
        return write((folders.project_dir if project else folders.agent_dir) / "settings.json", settings)

    return configure


@pytest.fixture
def find(folders):
    def find(trusted=True, progress=lambda line: None, **flags):
        return discover(folders, Settings(folders, trusted), ResourceFlags(**flags), trusted, progress)

    return find
