import base64
import io
import os
import random

import pytest
from PIL import Image

from pi_textual.base.errors import PitError
from pi_textual.tools.attachments import MAX_IMAGES, MAX_TEXT_BYTES, attach_file, mentioned_images
from pi_textual.tools.images import MAX_BASE64, is_image_file, prepare_image
from pi_textual.tools.seen import SeenFiles


def picture(kind="PNG", size=(8, 4), mode="RGB", **options):
    buffer = io.BytesIO()
    Image.new(mode, size).save(buffer, kind, **options)
    return buffer.getvalue()


def decoded(block):
    image = Image.open(io.BytesIO(base64.b64decode(block["data"])))
    assert block["mimeType"] == Image.MIME[image.format]
    return image


@pytest.mark.parametrize("kind", ["PNG", "JPEG", "GIF", "WEBP"])
def test_a_small_image_is_sent_as_it_is_with_the_type_of_its_content(kind):
    data = base64.b64encode(picture(kind)).decode()
    block = {"type": "image", "data": data, "mimeType": f"image/{kind.lower()}", "name": "x.bmp"}
    assert prepare_image(picture(kind), "x.bmp") == block


@pytest.mark.parametrize("kind, mode", [("BMP", "RGB"), ("TIFF", "I;16"), ("TIFF", "RGBA"), ("JPEG", "CMYK")])
def test_other_formats_are_converted(kind, mode):
    image = decoded(prepare_image(picture(kind, mode=mode), "x"))
    assert image.format in ("PNG", "JPEG") and image.mode in ("RGB", "RGBA")


def test_an_animation_becomes_its_first_frame():
    data = picture("GIF", save_all=True, append_images=[Image.new("RGB", (8, 4), "red")])
    assert decoded(prepare_image(data, "x")).convert("RGB").getpixel((0, 0)) == (0, 0, 0)


def test_a_photo_is_turned_upright():
    exif = Image.Exif()
    exif[0x0112] = 6
    assert decoded(prepare_image(picture("JPEG", exif=exif), "x")).size == (4, 8)


@pytest.mark.parametrize("kind", ["PNG", "JPEG"])
@pytest.mark.parametrize("width, resize, expected", [(4000, True, 2000), (4000, False, 4000), (9000, False, 8000)])
def test_a_wide_image_is_shrunk(kind, width, resize, expected):
    assert decoded(prepare_image(picture(kind, (width, 40)), "x", resize)).width == expected


def test_a_heavy_image_is_made_lighter():
    buffer = io.BytesIO()
    noise = Image.frombytes("RGBA", (1000, 1000), random.Random(1).randbytes(4_000_000))
    noise.save(buffer, "PNG", compress_level=0)
    block = prepare_image(buffer.getvalue(), "x")
    assert len(block["data"]) < MAX_BASE64 and decoded(block).size == (1000, 1000)


@pytest.mark.parametrize("data", [b"not found", b"", picture()[:45], picture("JPEG", (99, 99))[:-99]], ids=len)
def test_a_broken_image_becomes_a_note(data):
    assert prepare_image(data, "logo.png")["text"].startswith("[The image logo.png was left out: ")


def test_a_png_without_its_end_marker_is_mended():
    assert base64.b64decode(prepare_image(picture()[:-12], "x")["data"])[-8:-4] == b"IEND"


@pytest.mark.parametrize(
    "name, text", [("logo.png", "not found"), ("a", "GIFT ideas"), ("b", "GIF89a is"), ("c", "BMW")]
)
async def test_text_reads_as_text_whatever_it_resembles(run, make, name, text):
    assert not is_image_file(make(name, text))
    assert (await run("read", path=name)).content == text


async def test_read_gives_an_image_or_a_note(run, make):
    make("whole.txt", picture())
    make("cut.png", picture()[:45])
    assert [block["type"] for block in (await run("read", path="whole.txt")).content] == ["text", "image"]
    assert [block["type"] for block in (await run("read", path="cut.png")).content] == ["text"]


def test_attaching(make, folders):
    path = make("a.txt", "\ufeffone\r\ntwo\r\n")
    make("shot", picture())
    assert attach_file("a.txt", folders, SeenFiles(), []) == [
        {"type": "text", "text": f'<file name="{path}">\none\ntwo\n</file>'}
    ]
    assert [block["name"] for block in attach_file("shot", folders, SeenFiles(), [])] == ["shot"]


@pytest.mark.parametrize("name, cause", [("gone", "No such"), ("bin", "binary"), ("big", "10 MB"), ("pipe", "pipe")])
def test_what_cannot_be_attached_is_explained(make, folders, name, cause):
    make("bin", b"\0")
    os.truncate(make("big", "x" * 9000), MAX_TEXT_BYTES + 1)
    os.mkfifo(folders.cwd / "pipe")
    with pytest.raises(PitError, match=f"{name}.*{cause}"):
        attach_file(name, folders, SeenFiles(), [])


@pytest.mark.parametrize(
    "text, names",
    [
        ("see @a.png, (@a.png) and @./a.png.", ["a.png"]),
        ('@"b c.PNG" then @a.png', ["b c.PNG", "a.png"]),
        ("@plain @notes.txt", ["plain"]),
        ("what is DIR/a.png?", ["a.png"]),
        ("it's 'DIR/b c.PNG' here", ["b c.PNG"]),
        (r"look DIR/b\ c.PNG ", ["b c.PNG"]),
        (r"'DIR/it'\''s.png'", ["it's.png"]),
        ("look\nDIR/b c.PNG", ["b c.PNG"]),
        ("file://DIR/b%20c.PNG", ["b c.PNG"]),
        ("~/../project/a.png", ["a.png"]),
        ('a.png "a.png" me@a.png @gone.png @a.png.bak https://hostDIR/a.png /\0.png', []),
    ],
)
def test_images_named_in_a_prompt(make, folders, text, names):
    for name in ("a.png", "b c.PNG", "it's.png", "plain"):
        make(name, picture())
    make("notes.txt", "text")
    assert [block["name"] for block in mentioned_images(text.replace("DIR", str(folders.cwd)), folders)] == names


def test_a_mention_after_a_huge_paste_is_found(make, folders):
    make("a.png", "not found")
    [note] = mentioned_images("/no/such.png @decorator\n" * 100_000 + "@a.png", folders)
    assert "a.png was left out" in note["text"]


def test_too_many_images_are_cut_with_a_note(make, folders):
    text = " ".join(str(make(f"{n}.png", picture())) for n in range(MAX_IMAGES + 1))
    assert [block["type"] for block in mentioned_images(text, folders)] == ["image"] * MAX_IMAGES + ["text"]


def test_a_png_with_a_damaged_optional_chunk_is_sent_without_it():
    Image.new("RGB", (4, 4)).save(buffer := io.BytesIO(), "PNG")
    whole = buffer.getvalue()
    damaged = whole[:33] + b"\0\0\0\3tEXta\0bXXXX" + whole[33:]
    assert base64.b64decode(prepare_image(damaged, "a.png")["data"]) == whole
