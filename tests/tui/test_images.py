"""Images as a user gives them, from the screen to the request."""

import json

import pytest
from PIL import Image

from pi_textual.base.json_files import update_json
from tests.fakes.model_server import Answer
from tests.fakes.tui import open_pit

CHIP = "image my shot.png · "


@pytest.fixture
def shot(folders):
    """A JPEG, whatever its name says."""
    Image.new("RGB", (40, 30), "red").save(path := folders.cwd / "my shot.png", "JPEG")
    return path


def images_sent(pit):
    return json.dumps(pit.server.last.body).count("data:image/jpeg;base64,")


async def test_an_argument_a_mention_and_a_dropped_path_each_attach_the_image(folders, shot):
    async with open_pit(folders, bare=True, size=(100, 40), arguments=[f"@{shot.name}", "look"]) as pit:
        await pit.see("Done.")
        await pit.idle()
        assert images_sent(pit) == 1
        await pit.ask(f'and @"{shot.name}" again')
        assert images_sent(pit) == 2
        dropped = str(shot).replace(" ", "\\ ")
        await pit.ask(f"\x1b[200~{dropped} \x1b[201~")
        assert images_sent(pit) == 3
        assert pit.screen.count(CHIP) == 3
        assert f"{CHIP}{shot.stat().st_size // 10}" in pit.screen


async def test_read_shows_the_model_an_image(folders, shot):
    async with open_pit(folders, Answer(calls=[("read", {"path": shot.name})]), bare=True) as pit:
        await pit.ask("look at it")
        assert images_sent(pit) == 1
        assert "✓ read my shot.png" in pit.screen


async def test_a_broken_image_is_a_note_and_the_session_goes_on(folders, shot):
    (folders.cwd / "cut.png").write_bytes(shot.read_bytes()[:200])
    async with open_pit(folders, bare=True) as pit:
        await pit.ask("see @cut.png please")
        assert "cut.png was left out" in pit.screen
        await pit.ask("and now?")
        assert "cut.png was left out" in pit.server.last.conversation
        assert images_sent(pit) == 0


async def test_a_model_without_vision_gets_a_note_and_the_image_is_kept_for_one_with_it(folders, shot):
    async with open_pit(folders, bare=True) as pit:
        blind = pit.server.provider(input=["text"])
        update_json(folders.agent_dir / "models.json", lambda file: file["providers"].update(blind=blind))
        await pit.submit("/model blind/fake")
        await pit.see("blind/fake")
        await pit.ask(f'see @"{shot.name}" please')
        assert images_sent(pit) == 0
        assert "image" in pit.server.last.conversation
        await pit.see("cannot see images")
        await pit.submit("/model completions/fake")
        await pit.see("completions/fake")
        await pit.ask("and you?")
        assert images_sent(pit) == 1
