"""Files that the user adds to a prompt. Everything here blocks."""

import re
from collections.abc import Iterator
from contextlib import suppress
from itertools import islice
from pathlib import Path
from urllib.parse import unquote

from pi_textual.base.encoding import decode
from pi_textual.base.errors import PitError
from pi_textual.base.files import as_prose
from pi_textual.base.paths import Folders
from pi_textual.base.text import well_formed
from pi_textual.llm.messages import Content, text_block
from pi_textual.tools.files import locate, opened, refuse_binary
from pi_textual.tools.images import is_image_file, load_image
from pi_textual.tools.seen import SeenFiles, stamp_of

MAX_TEXT_BYTES = 10 << 20
MAX_IMAGES = 20
# A paste can hold thousands of names, each a look at the disk. What was typed is before or after it.
_MAX_NAMES = 50
_MAX_NAME_LENGTH = 1024
_SUFFIX = r"\.(?i:png|jpe?g|gif|webp|bmp|tiff?)(?![\w/]|\.\w)"
_AT_WORD = r"@(?<!\S@)\S+"
_ROOT = r"(?:/|~/|file://)"
# Up to the suffix: in quotes, or bare with its spaces escaped. The whole line may also be one unquoted path.
_MENTIONS = (
    rf"""(?<![^\s(])(?:@(["'])|(["'])(?={_ROOT}))(?P<quoted>(?:(?!\1|\2).|'\\'')+)\Z""",
    rf"(?<![^ \t(])(?:@|(?={_ROOT}))(?P<bare>(?:\\.|[^ \t\\])+)\Z",
    rf"\A[ \t]*(?P<line>{_ROOT}.+)\Z",
)


def attach_file(
    path: str, folders: Folders, seen: SeenFiles, problems: list[str], resize: bool = True
) -> list[Content]:
    """A file named on the command line, as text in a `<file>` tag or as an image."""
    found = locate(path, folders.cwd, folders.home)
    if is_image_file(found):
        return [load_image(found, resize)]
    with opened(found, "attach") as file:
        data = file.read(MAX_TEXT_BYTES + 1)
    refuse_binary(found, data, "attach")
    if len(data) > MAX_TEXT_BYTES:
        raise PitError(f"Cannot attach {found}: it is over the limit of 10 MB. Name it in the prompt instead.")
    seen.note(found, stamp_of(found, data))
    text = as_prose(decode(data), found, problems).removesuffix("\n")
    name = well_formed(str(found)).replace('"', "&quot;")
    return [text_block(f'<file name="{name}">\n{text}\n</file>')]


def mentioned_images(text: str, folders: Folders, resize: bool = True) -> list[Content]:
    """The images that a prompt names with `@`, or by a path dropped on the terminal. Other names are just text."""
    paths: dict[Path, Path] = {}
    for end, has_suffix in sorted(_name_ends(text)):
        for name in _readings(text[max(end - _MAX_NAME_LENGTH, 0) : end].rpartition("\n")[2]):
            with suppress(PitError, OSError):
                path = locate(name, folders.cwd, folders.home)
                if path.is_file() and (has_suffix or is_image_file(path)):
                    paths.setdefault(path.resolve(), path)
                    break
    blocks = [_image_or_note(path, resize) for path in islice(paths.values(), MAX_IMAGES)]
    if len(paths) > MAX_IMAGES:
        blocks.append(text_block(f"[Only the first {MAX_IMAGES} images were attached.]"))
    return blocks


def _name_ends(text: str) -> Iterator[tuple[int, bool]]:
    """Where the name of an image may end, and whether its suffix says that it is one."""
    for pattern in (_SUFFIX, _AT_WORD):
        ends = [match.end() for match in re.finditer(pattern, text)]
        yield from ((end, pattern == _SUFFIX) for end in {*ends[:_MAX_NAMES], *ends[-_MAX_NAMES:]})


def _readings(line: str) -> Iterator[str]:
    """The paths that the end of this line could be."""
    for pattern in _MENTIONS:
        if not (match := re.search(pattern, line)):
            continue
        name = match[match.lastgroup or 0]
        name = re.sub(r"\\(.)", r"\1", name) if match.lastgroup == "bare" else name.replace("'\\''", "'")
        is_url = name.startswith("file://")
        yield unquote(name.removeprefix("file://").removeprefix("localhost")) if is_url else name


def _image_or_note(path: Path, resize: bool) -> Content:
    try:
        return load_image(path, resize)
    except PitError as error:
        return text_block(f"[{error}]")
