"""Making an image one that every provider accepts, since a refused image would fail each later request too.

Everything here blocks.
"""

from __future__ import annotations

import base64
import io
import re
import warnings
import zlib
from contextlib import suppress
from pathlib import Path
from typing import TYPE_CHECKING, BinaryIO

from pi_textual.base.errors import PitError
from pi_textual.base.text import one_line
from pi_textual.llm.messages import ImageBlock, TextBlock, text_block
from pi_textual.tools.files import HEAD_BYTES, opened

if TYPE_CHECKING:
    from PIL.Image import Image

MAX_SIDE = 2000
MAX_BASE64 = 4_500_000
# Providers refuse more than this, so it holds even when resizing is off.
_MAX_ACCEPTED_SIDE = 8000
_MAX_DATA = MAX_BASE64 // 4 * 3 - 3
_MAX_FILE_BYTES = 100 << 20
_SENT_AS_THEY_ARE = ("PNG", "JPEG", "GIF", "WEBP")
_FORMATS = (*_SENT_AS_THEY_ARE, "BMP", "TIFF")
_SIGNATURE = rb"(?s)\x89PNG|\xff\xd8\xff|GIF8[79]a.*\0|RIFF....WEBP|BM....\0{4}|II\*\0|MM\0\*"
_SEARCHED_FOR_EXTRAS = 1 << 20
_ORIENTATION = 0x0112


def looks_like_image(head: bytes) -> bool:
    return re.match(_SIGNATURE, head[:HEAD_BYTES]) is not None


def is_image_file(path: Path) -> bool:
    """Whether the content starts like an image, whatever the name."""
    with suppress(PitError), opened(path) as file:
        return looks_like_image(file.read(HEAD_BYTES))
    return False


def load_image(path: Path, resize: bool = True) -> ImageBlock | TextBlock:
    with opened(path) as file:
        return read_image(file, path.name, resize)


def read_image(file: BinaryIO, name: str, resize: bool) -> ImageBlock | TextBlock:
    data = file.read(_MAX_FILE_BYTES + 1)
    if len(data) > _MAX_FILE_BYTES:
        return _left_out(name, "it is over 100 MB")
    return prepare_image(data, name, resize)


def prepare_image(data: bytes, name: str, resize: bool = True) -> ImageBlock | TextBlock:
    """The image, converted and shrunk if need be, or a note that says why it cannot be sent."""
    if not looks_like_image(data):
        return _left_out(name, "its content is not PNG, JPEG, GIF, WebP, BMP or TIFF")
    from PIL import Image

    # Pillow's remarks on odd files would be printed over the screen.
    warnings.filterwarnings("ignore", module=r"PIL\.")
    try:
        data, kind = _fit(_without_damaged_extras(data), MAX_SIDE if resize else _MAX_ACCEPTED_SIDE)
    except Image.DecompressionBombError:
        return _left_out(name, "it has too many pixels")
    except Exception:  # Decoders raise many kinds of error for a damaged file.
        return _left_out(name, "it is damaged or incomplete")
    mime_type = f"image/{kind.lower()}"
    return {"type": "image", "data": base64.b64encode(data).decode(), "mimeType": mime_type, "name": one_line(name)}


def _left_out(name: str, cause: str) -> TextBlock:
    return text_block(f"[The image {one_line(name)} was left out: {cause}.]")


def _without_damaged_extras(data: bytes) -> bytes:
    """Viewers skip an optional chunk of a PNG, such as a colour profile, whose checksum is wrong. Pillow gives up."""
    at = 8
    while data.startswith(b"\x89PNG") and at < min(len(data), _SEARCHED_FOR_EXTRAS):
        end = at + 12 + int.from_bytes(data[at : at + 4])
        if data[at + 4 : at + 5].islower() and zlib.crc32(data[at + 4 : end - 4]).to_bytes(4) != data[end - 4 : end]:
            return data[:at] + data[end:]
        at = end
    return data


def _fit(data: bytes, side: int) -> tuple[bytes, str]:
    from PIL import Image, ImageOps

    source = Image.open(io.BytesIO(data), formats=_FORMATS)
    kind, fits = str(source.format), max(source.size) <= side and len(data) <= _MAX_DATA
    is_plain = kind in _SENT_AS_THEY_ARE and source.mode != "CMYK" and not getattr(source, "is_animated", False)
    source.draft(None, (side, side))
    source.load()
    if fits and is_plain and source.getexif().get(_ORIENTATION, 1) == 1 and _is_intact(data):
        return data, kind
    image = ImageOps.exif_transpose(source)
    if image.mode.startswith("I"):  # 16-bit grey, which `convert` would clip to white
        image = image.convert("I").point(lambda value: value / 256)
    image = image.convert("RGBA" if image.has_transparency_data else "RGB")
    kinds = ("JPEG",) if kind in ("JPEG", "MPO") else ("PNG", "JPEG")
    while True:
        image.thumbnail((side, side))
        for kind in kinds:
            if len(data := _encode(image, kind)) <= _MAX_DATA:
                return data, kind
        side, kinds = max(image.size) * 3 // 4, ("JPEG",)


def _is_intact(data: bytes) -> bool:
    """Pillow draws a PNG with a wrong checksum or no end marker, but a provider may not."""
    from PIL import Image

    try:
        Image.open(io.BytesIO(data), formats=_FORMATS).verify()
    except (OSError, SyntaxError):
        return False
    return True


def _encode(image: Image, kind: str) -> bytes:
    from PIL import Image

    if kind == "JPEG" and image.mode == "RGBA":
        image = Image.alpha_composite(Image.new("RGBA", image.size, "white"), image).convert("RGB")
    buffer = io.BytesIO()
    image.save(buffer, kind, quality=85, compress_level=3)
    return buffer.getvalue()
