"""Every way to read a session says which lines it could not take."""

import pytest

from tests.fakes.command import run_pit
from tests.fakes.runtime import scripted_agent
from tests.fakes.sessions import reply, user, write_session


@pytest.fixture
def damaged(folders):
    path = write_session(folders.cwd / "damaged.jsonl", folders.cwd, user("hi"), reply("hello"))
    path.write_text(path.read_text() + '{"type": "message",}\n')
    return path


@pytest.mark.parametrize("flags", [("--export",), ("-p", "go", "--fork"), ("-p", "go", "--no-session", "--session")])
def test_a_copy_is_made_with_a_warning(folders, server, damaged, flags):
    done = run_pit(folders, *flags, damaged)
    assert done.returncode == 0 and f"Skipped 1 damaged line in {damaged}." in done.stderr


async def test_an_import_warns_too(folders, damaged):
    async with scripted_agent(folders) as agent:
        await agent.client.sessions.import_session(damaged)
        assert agent.ui.notified("Skipped 1 damaged line")
