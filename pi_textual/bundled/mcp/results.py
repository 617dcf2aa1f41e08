"""What a server sends, as the model gets it: text that is cut to size, images, and files for the rest."""

import base64
import json
import mimetypes
import os
import re
from collections.abc import Callable, Iterator, Sequence
from pathlib import Path
from typing import Any

from pi_textual.extensions import ExtensionAPI, PitError, ToolResult, settings
from pi_textual.extensions.helpers import PRIVATE, Json, format_bytes, prepare_image, write_atomically

LONGEST_TEXT = 20 * 1024
_MOST_IMAGES = 20
_WORD = re.compile(r"\w+")


class ResultReader:
    """Make it on the event loop. Its methods block."""

    def __init__(self, pi: ExtensionAPI, server: str) -> None:
        self._mask, self._server = pi.mask, server
        self._log, self._folder = pi.new_log_path(), pi.scratch_dir
        self._resizes = pi.setting(settings.RESIZE_IMAGES)

    def tool_result(self, answer: Json) -> ToolResult:
        blocks = list(answer["content"])
        structured = answer.get("structuredContent")
        if structured is not None and not _is_told_in(structured, blocks):
            blocks.append({"type": "text", "text": json.dumps(structured, ensure_ascii=False)})
        return self.result(blocks, is_error=bool(answer.get("isError")))

    def result(self, blocks: Sequence[Json], *, is_error: bool = False) -> ToolResult:
        texts: list[str] = []
        images: list[Any] = []
        for block in blocks:
            inner = block.get("resource", block)
            if inner.get("mimeType", "").startswith("image/") and _bytes_in(inner) and len(images) < _MOST_IMAGES:
                prepared = prepare_image(_bytes_in(inner), f"from {self._server}", self._resizes)
                if prepared["type"] == "image":
                    images.append(prepared)
                    continue
            texts.append(self.text_of(block))
        text, details = self._cut(self._mask("\n\n".join(filter(None, texts))))
        if any(block["type"] == "resource_link" for block in blocks):
            details["hasLinks"] = True
        if not (text or images):
            text = "The call failed, and the server did not say why." if is_error else "(no output)"
        words: list[Any] = [{"type": "text", "text": text}] if text else []
        return ToolResult([*words, *images], details or None, is_error)

    def text_of(self, block: Json) -> str:
        """What is not text is saved, and named."""
        match block:
            case {"type": "text", "text": str(text)}:
                return text
            case {"type": "resource", "resource": {"uri": uri, "text": str(text)}}:
                return f"[Resource {uri}]\n{text}"
            case {"type": "resource_link", "uri": uri}:
                about = " ".join(filter(None, [block.get("name"), block.get("description")]))
                return f"[Resource {uri}: {about}. Read it with read_mcp_resource, from the server {self._server}.]"
        inner = block.get("resource", block)
        data, kind = _bytes_in(inner), inner.get("mimeType", "application/octet-stream")
        what = f"{inner.get('uri', block['type'].title())} ({kind}, {format_bytes(len(data))})"
        if not data:
            return f"[{what} is empty, or is not valid base64.]"
        path = self._folder / f"mcp-{os.urandom(6).hex()}{mimetypes.guess_extension(kind) or '.bin'}"
        data = self._mask(data.decode("latin-1")).encode("latin-1")  # every other byte passes through
        return f"[{what}: {_saved(path, data) or f'saved as {path}'}]"

    def _cut(self, text: str) -> tuple[str, Json]:
        data = text.encode(errors="replace")
        if len(data) <= LONGEST_TEXT:
            return text, {}
        start, end = (part.decode(errors="ignore") for part in (data[: LONGEST_TEXT // 2], data[-LONGEST_TEXT // 2 :]))
        shortened = f"{start}\n…{len(text) - len(start) - len(end)} chars truncated…\n{end}"
        if problem := _saved(self._log, data):
            return f"{shortened}\n\n[Truncated. The full output could not be saved. {problem}]", {}
        return f"{shortened}\n\n[Truncated. Full output: {self._log}]", {"fullOutputPath": str(self._log)}


def _saved(path: Path, data: bytes) -> str | None:
    """What went wrong, if anything."""
    try:
        write_atomically(path, data, PRIVATE)
    except PitError as error:
        return str(error)
    return None


def _bytes_in(block: Json) -> bytes:
    try:
        return base64.b64decode(block.get("data") or block.get("blob") or "")
    except ValueError:
        return b""


def _is_told_in(structured: object, blocks: Sequence[Json]) -> bool:
    """Most servers send it as text too, in one form or another, and twice would cost twice."""
    text = "\n".join(block.get("text", "") for block in blocks)
    # The text may be JSON, where a line break or an accent is an escape.
    spellings: list[Callable[[object], str]] = [str, lambda it: json.dumps(it, ensure_ascii=False), json.dumps]
    words, leaves = set(_words(text)), list(_leaves(structured))

    def has_every_word(spell: Callable[[object], str]) -> bool:
        return all(word in words for leaf in leaves for word in _words(spell(leaf)))

    return bool(text) and any(map(has_every_word, spellings))


def _words(text: str) -> Iterator[str]:
    """One at a time, as `findall` on a huge text would keep every other thread waiting."""
    return (found[0] for found in _WORD.finditer(text.lower()))


def _leaves(value: object) -> Iterator[object]:
    if isinstance(value, dict | list):
        for each in value.values() if isinstance(value, dict) else value:
            yield from _leaves(each)
    elif value is not None:
        yield value
