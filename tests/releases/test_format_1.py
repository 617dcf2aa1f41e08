"""The files in `1/` were written by the release at commit 11159b9, in a project whose path is now `/project`."""

import json
import shutil
import tarfile
from pathlib import Path

import pytest

from pi_textual.bundled.checkpoints.store import digest
from pi_textual.resources.settings_table import MAX_TURNS, THEME
from pi_textual.tui.history import History
from tests.fakes.git import repository
from tests.fakes.runtime import call, scripted_agent

RELEASE = Path(__file__).parent / "1"


@pytest.fixture
def session(folders):
    """Puts everything where that release left it, and gives the session's path."""
    repository(folders.cwd)
    for name, text in {"f": "changed\n", "made": "new\n"}.items():
        (folders.cwd / name).write_text(text)
        (folders.cwd / name).chmod(0o644)
    store = folders.data_dir / "checkpoints" / digest(bytes(folders.cwd))
    with tarfile.open(RELEASE / "checkpoints.tar.gz") as archive:
        archive.extractall(store, filter="data")
    for path in store.rglob("*.json"):
        path.touch()
    (folders.data_dir / "drafts").mkdir()
    shutil.copy(RELEASE / "draft.json", folders.data_dir / "drafts/0123456789abcdef.json")
    shutil.copy(RELEASE / "history.jsonl", folders.data_dir)
    shutil.copy(RELEASE / "settings.json", folders.agent_dir)
    path = folders.home / "session.jsonl"
    path.write_text((RELEASE / "session.jsonl").read_text().replace('"/project"', json.dumps(str(folders.cwd))))
    return path


def opened(folders, session):
    return scripted_agent(folders, mode="tui", session=str(session))


async def test_the_session_opens_with_its_pins_todos_notes_plan_draft_and_settings(folders, session):
    written = session.read_bytes()
    async with opened(folders, session) as agent:
        assert len(agent.session.entries) == written.count(b"\n") - 1
        assert not [message for message, level in agent.ui.notices if level != "info"]
        assert agent.ui.editor_text == "half a thought" and "plan mode" in agent.ui.statuses["plan"]
        settings = agent.client.settings
        assert (settings.get(THEME), settings.get(MAX_TURNS)) == (
            "light",
            40,
        ) and "keyOfAnotherTool" in settings.user
        await agent.prompt("/pins")
        assert all(words in agent.ui.notified("Pins (2)") for words in ("Ship it today?", "1) Yes 2) No", "→ I know"))
        assert "Größe prüfen" in "".join(agent.ui.panel("notes"))
        await agent.prompt("/plan off")
        agent.model.say(call("todo", action="list"))
        await agent.prompt("go on")
        assert "[completed] #1 Change the file" in agent.results[0].text and "#2 Check it" in agent.results[0].text
        assert "add a second file" in agent.model.texts("user")
    assert session.read_bytes().startswith(written)


async def test_its_checkpoints_redo_and_undo_also_after_the_store_is_packed(folders, session):
    async def agree(command):
        agent.ui.answers.append(True)
        await agent.prompt(command)
        return {path.name: path.read_text() for path in folders.cwd.iterdir() if path.is_file()}

    async with opened(folders, session) as agent:
        assert await agree("/redo") == {"f": "changed\n", "made": "new\n", "second": "two\n"}
        await agent.prompt("/plan off")
        agent.model.say(*(call("bash", command="head -c 1200000 /dev/urandom > big") for _ in range(2)))
        await agent.prompt("go on")
        assert list(folders.data_dir.glob("checkpoints/*/objects/pack/*.pack"))
        for _ in range(2):
            await agree("/undo")
        assert await agree("/undo") == {"f": "x", "old.sh": "echo old\n"}
        assert (folders.cwd / "old.sh").stat().st_mode & 0o777 == 0o755


async def test_a_run_that_it_left_open_is_recovered(folders, session):
    entries = [json.loads(line) for line in session.read_text().splitlines()]
    before = next(entry["data"]["after"] for entry in entries if entry.get("customType") == "checkpoint")
    [note] = folders.data_dir.glob("checkpoints/*/runs/*.json")
    (folders.cwd / "f").write_text("cut off")
    note.write_text(json.dumps({"before": before, "leftOut": {}, "empty": []}))
    async with opened(folders, session) as agent:
        agent.ui.answers.append(True)
        await agent.prompt("/undo")
        assert (folders.cwd / "f").read_text() == "changed\n"


async def test_the_history_opens_and_takes_new_prompts(folders, session):
    path, history = folders.data_dir / "history.jsonl", History()
    History().add("newer", "id", path)
    await history.load(path)
    assert history.prompts == [*map(json.loads, (RELEASE / "history.jsonl").read_text().splitlines()), "newer"]
    assert history.prompts[-2] == "a cleared draft\nof two lines"


async def test_an_undo_leaves_a_key_that_it_covered_alone(folders, session):
    (folders.home / ".ssh").mkdir()
    (folders.home / ".ssh/id").symlink_to(folders.cwd / "made")
    async with opened(folders, session) as agent:
        agent.ui.answers.append(True)
        await agent.prompt("/undo")
        assert (folders.cwd / "f").read_text() == "x" and (folders.cwd / "made").exists()
