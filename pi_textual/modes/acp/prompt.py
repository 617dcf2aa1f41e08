"""From the blocks of an editor's prompt to text and images."""

import base64
from urllib.parse import unquote, urlsplit

from pi_textual.base.encoding import decode
from pi_textual.base.files import Json
from pi_textual.base.masking import Secrets
from pi_textual.llm.messages import Content, ImageBlock, text_block, text_of
from pi_textual.modes.acp.wire import INVALID_PARAMS, RequestError
from pi_textual.tools.files import looks_binary
from pi_textual.tools.images import looks_like_image, prepare_image


def read_prompt(blocks: list[Json], resize: bool, secrets: Secrets) -> tuple[str, str, list[ImageBlock]]:
    """Blocking. What was typed, with each mention as a path; the files that the editor has embedded; the images."""
    typed: list[str] = []
    attached: list[Content] = []
    for at, block in enumerate(blocks):
        match block:
            case {"type": "text", "text": str(text)}:
                _add(typed, text, "\n" if at and blocks[at - 1]["type"] == "text" else " ")
            case {"type": "image", "data": str(data)}:
                attached.append(prepare_image(_bytes_of(data), f"image {len(attached) + 1}", resize))
            case {"type": "resource_link", "uri": str(uri)}:
                _add(typed, _name_of(uri), " ")
            case {"type": "resource", "resource": {"uri": str(uri), "text": str(text)}}:
                _add(typed, _name_of(uri), " ")
                attached.append(_file(_name_of(uri), text))
            case {"type": "resource", "resource": {"uri": str(uri), "blob": str(blob)}}:
                _add(typed, _name_of(uri), " ")
                attached.append(_binary(_name_of(uri), _bytes_of(blob), resize))
            case _:
                problem = f"prompt.{at}: a block of type {block['type']} lacks a field, or is not one that pit takes."
                raise RequestError(INVALID_PARAMS, problem)
    text, files = "".join(typed), secrets.mask(text_of(attached))
    images = [block for block in attached if block["type"] == "image"]
    if not (text.strip() or files or images):
        raise RequestError(INVALID_PARAMS, "The prompt is empty.")
    return text, files, images


def _add(typed: list[str], text: str, separator: str) -> None:
    if typed and text and not (typed[-1][-1].isspace() or text[0].isspace()):
        typed.append(separator)
    if text:
        typed.append(text)


def _name_of(uri: str) -> str:
    """A file's path, with a selection such as `#L3:9` left on."""
    if not uri.startswith(("file:///", "file://localhost/")):
        return uri
    parts = urlsplit(uri)
    path = unquote(parts.path)
    # At the start of a prompt, `/notes` would be a command.
    name = f'"{path}"' if " " in path or path.count("/") == 1 else path
    return f"{name}#{parts.fragment}" if parts.fragment else name


def _bytes_of(data: str) -> bytes:
    try:
        return base64.b64decode(data)
    except ValueError:
        raise RequestError(INVALID_PARAMS, "An attachment is not in base64.") from None


def _file(name: str, text: str) -> Content:
    name = name.replace('"', "")
    return text_block(f'<file name="{name}">\n{text.rstrip()}\n</file>')


def _binary(name: str, data: bytes, resize: bool) -> Content:
    if looks_like_image(data):
        return prepare_image(data, name, resize)
    if looks_binary(data):
        return text_block(f"[{name} was left out: it is neither text nor an image.]")
    return _file(name, decode(data).text)
