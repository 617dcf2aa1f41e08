import json

import pytest

from pi_textual.base.errors import PitError
from pi_textual.resources.trust import needs_trust, save_decision, stored_decision


@pytest.mark.parametrize("name", [".pi/settings.json", ".pi/extensions/a.py", ".pi/SYSTEM.md", ".agents/skills/a.md"])
def test_only_guarded_files_need_trust(folders, write, name):
    write(folders.cwd / ".pi/notes.txt")
    write(folders.cwd / "AGENTS.md")
    assert not needs_trust(folders)
    write(folders.cwd / name)
    assert needs_trust(folders)


def test_the_users_own_skills_need_no_trust(folders, skill):
    skill(folders.home / ".agents/skills/mine")
    assert not needs_trust(folders._replace(cwd=folders.home / "work"))


def test_the_nearest_decision_applies_through_links(folders, write):
    assert stored_decision(folders) is None
    path = write(folders.agent_dir / "trust.json", {str(folders.cwd.parent): True, str(folders.cwd): None})
    assert stored_decision(folders) is True
    (folders.home / "link").symlink_to(folders.cwd)
    save_decision(folders._replace(cwd=folders.home / "link"), False)
    assert stored_decision(folders) is False
    assert json.loads(path.read_text()) == {str(folders.cwd.parent): True, str(folders.cwd): False}


def test_a_value_that_is_not_a_decision_grants_nothing(folders, write):
    write(folders.agent_dir / "trust.json", {str(folders.cwd): "false"})
    with pytest.raises(PitError, match="true or false"):
        stored_decision(folders)
