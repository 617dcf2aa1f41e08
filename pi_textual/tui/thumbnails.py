"""Decoding an image of a session, which may be anything. Everything here blocks, and the module loads Pillow."""

import base64
import io
import warnings

from PIL import Image, ImageOps

from pi_textual.base.errors import PitError
from pi_textual.widgets.transcript.pictures import Pixels

_SIZE = (48, 20)
_SMALLEST_SIZE = (8, 8)
_MOST_BASE64 = 32_000_000
_MOST_PIXELS = 32_000_000
_FORMATS = ("PNG", "JPEG", "GIF", "WEBP", "BMP", "TIFF")
# Behind what is transparent. Both black and white drawings show on it.
_BACKDROP = "#a0a0a0"
_DAMAGED = "damaged, or not an image"
_TOO_LARGE = "too large to draw"

# Pillow's remarks on odd files would be printed over the screen.
warnings.filterwarnings("ignore", module=r"PIL\.")


def thumbnail(data: str) -> Pixels:
    """PitError says in a few words why there is none."""
    if len(data) > _MOST_BASE64:
        raise PitError(_TOO_LARGE)
    _, image = _opened(data)
    try:
        image.draft(None, _SIZE)
        small = _shrunk(image) if image.width * image.height <= _MOST_PIXELS else None
    except Exception as error:  # Decoders raise many kinds of error for a damaged file.
        raise PitError(_DAMAGED) from error
    if small is None:
        raise PitError(_TOO_LARGE)
    channels = small.tobytes()
    pixels = list(zip(channels[::3], channels[1::3], channels[2::3], strict=True))
    return [pixels[start : start + small.width] for start in range(0, len(pixels), small.width)]


def as_file(data: str) -> tuple[bytes, str]:
    """The content and a suffix. That picks the program that opens it, so it comes from the content alone."""
    content, image = _opened(data)
    kind = "jpeg" if image.format == "MPO" else str(image.format).lower()
    return content, f".{kind}"


def _opened(data: str) -> tuple[bytes, Image.Image]:
    """Only the header is read."""
    try:
        content = base64.b64decode(data)
        return content, Image.open(io.BytesIO(content), formats=_FORMATS)
    except Image.DecompressionBombError as error:
        raise PitError(_TOO_LARGE) from error
    except Exception as error:
        raise PitError(_DAMAGED) from error


def _shrunk(image: Image.Image) -> Image.Image:
    ImageOps.exif_transpose(image, in_place=True)
    if image.mode.startswith("I"):  # 16-bit grey, which `convert` would clip to white
        image = image.convert("I").point(lambda value: value / 256)
    if image.mode not in ("RGB", "RGBA") or "transparency" in image.info:
        image = image.convert("RGBA")
    image.thumbnail(_SIZE)
    if image.width < _SMALLEST_SIZE[0] and image.height < _SMALLEST_SIZE[1]:
        image = ImageOps.contain(image, _SMALLEST_SIZE, Image.Resampling.NEAREST)
    return Image.alpha_composite(Image.new("RGBA", image.size, _BACKDROP), image.convert("RGBA")).convert("RGB")
