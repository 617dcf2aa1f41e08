"""Images as a user gives them, from the screen to the request, and their pictures."""

import base64
import io
import json
import stat
from pathlib import Path

import pytest
from PIL import Image

from pi_textual.base.errors import PitError
from pi_textual.base.json_files import update_json
from pi_textual.extensions import ToolResult
from pi_textual.tui.thumbnails import as_file, thumbnail
from tests.fakes.git import Programs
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
    async with open_pit(folders, bare=True, size=(100, 60), arguments=[f"@{shot.name}", "look"]) as pit:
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


def encoded(image, kind="PNG"):
    image.save(buffer := io.BytesIO(), kind)
    return base64.b64encode(buffer.getvalue()).decode()


@pytest.fixture
def desktop(folders, monkeypatch):
    programs = Programs(folders, monkeypatch)
    for name in ("xdg-open", "open"):
        programs.add(name, "")
    for name in ("SSH_CONNECTION", "SSH_TTY"):
        monkeypatch.delenv(name, raising=False)
    monkeypatch.setenv("DISPLAY", ":99")
    return lambda: programs.calls("xdg-open") + programs.calls("open")


@pytest.mark.parametrize(
    ("mode", "size", "colour", "pixel", "shape"),
    [
        ("RGB", (1600, 900), "red", (255, 0, 0), (36, 20)),
        ("RGBA", (5000, 2), (0, 0, 0, 0), (160, 160, 160), (48, 1)),
        ("I;16", (1, 1), 0x8000, (128, 128, 128), (8, 8)),
        ("P", (20, 20), 0, (0, 0, 0), (20, 20)),
    ],
)
def test_a_thumbnail_is_small_and_keeps_the_shape(mode, size, colour, pixel, shape):
    pixels = thumbnail(encoded(Image.new(mode, size, colour)))
    assert (pixels[0][0], (len(pixels[0]), len(pixels))) == (pixel, shape)


def test_what_is_huge_damaged_or_no_image_has_no_thumbnail():
    with pytest.raises(PitError, match="too large"):
        thumbnail(encoded(Image.new("1", (9000, 9000))))
    script = base64.b64encode(b"<svg onload=''/>").decode()
    for data in ("", "é", "abc", script, encoded(Image.effect_noise((99, 99), 9))[:400]):
        with pytest.raises(PitError, match="damaged"):
            thumbnail(data)
    with pytest.raises(PitError):
        as_file(script)


async def test_a_picture_opens_by_click_and_by_command_and_its_copy_goes_with_pit(folders, shot, desktop):
    read = Answer(calls=[("read", {"path": shot.name}), ("read", {"path": __file__})])
    async with open_pit(folders, read, bare=True, size=(100, 40)) as pit:
        await pit.submit("/image")
        await pit.see("This session has no images.")
        await pit.ask(f'see @"{shot.name}"')
        await pit.until(lambda: pit.screen.count("▀" * 27) == 20)
        await pit.click("▀")
        copy = Path((await pit.until(desktop))[0])
        assert (copy.suffix, copy.read_bytes()) == (".jpeg", shot.read_bytes())
        assert stat.S_IMODE(copy.parent.stat().st_mode) == 0o700
        await pit.submit("/image")
        await pit.see("Open an image")
        await pit.press("enter")
        await pit.until(lambda: len(desktop()) == 2)
    assert not copy.parent.exists()


async def test_with_no_desktop_the_path_is_given_and_with_no_colour_no_picture(folders, shot, monkeypatch):
    monkeypatch.setenv("SSH_TTY", "/dev/pts/1")
    monkeypatch.setenv("NO_COLOR", "1")
    async with open_pit(folders, bare=True) as pit:
        await pit.ask(f'see @"{shot.name}"')
        await pit.submit("/image")
        assert "▀" not in await pit.see("There is no image viewer to start here.")


async def test_a_result_with_a_bad_image_says_so(folders):
    def setup(pi):
        @pi.tool
        def snap() -> ToolResult:
            """Takes a picture."""
            return ToolResult([{"type": "image", "data": "AAAA", "mimeType": "image/png"}])

    async with open_pit(folders, Answer(calls=[("snap", {})]), bare=True, setups=[setup]) as pit:
        await pit.ask("go")
        await pit.see("damaged, or not an image")
