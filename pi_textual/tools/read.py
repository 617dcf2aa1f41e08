"""The `read` tool."""

import asyncio
import codecs
import io
import os
import shlex
import threading
from dataclasses import replace
from pathlib import Path
from typing import Any, BinaryIO

from pi_textual.agent.tool import Invocation, Tool, ToolResult
from pi_textual.base.encoding import REPLACEMENT, Encoding, damage_note, decode
from pi_textual.base.errors import PitError
from pi_textual.base.files import Json
from pi_textual.base.masking import MaskedStream, Secrets
from pi_textual.base.units import format_bytes, plural
from pi_textual.llm.messages import Content, Outcome, text_block
from pi_textual.tools import render
from pi_textual.tools.files import HEAD_BYTES, refuse_binary
from pi_textual.tools.images import looks_like_image, read_image
from pi_textual.tools.limits import MAX_BYTES, MAX_LINES, with_note
from pi_textual.tools.machine import Machine
from pi_textual.tools.parameters import STRING, described, record
from pi_textual.tools.seen import HASHED_BYTES, SeenFiles, stamp_of

_CHUNK = 1 << 20
# The rest of a larger file is not read just to count its lines.
_COUNTED_BYTES = 16 << 20


def _is_excerpt(start: bytes, arguments: Json) -> bool:
    """Whether the model asked for less than a plain `read` would give."""
    limit = arguments.get("limit", 0)
    return bool(arguments.get("offset", 1) > 1 or (0 < limit < min(MAX_LINES, len(start[:MAX_BYTES].splitlines()))))


def read_tool(machine: Machine, seen: SeenFiles, resize_images: bool) -> Tool:
    def read(arguments: Json, cwd: Path, stop: threading.Event) -> ToolResult:
        path = machine.locate(arguments["path"], cwd)
        with machine.open(path) as file:
            start = file.read(HASHED_BYTES + 1)
            stamp = stamp_of(path, start)  # first, so that a change during the reading counts as unseen
            file.seek(0)
            if looks_like_image(start):
                result = _image_result(read_image(file, path.name, resize_images))
            else:
                refuse_binary(path, start, "read")
                first, limit = max(arguments.get("offset", 1), 1), max(arguments.get("limit", 0), 0) or MAX_LINES
                pager = _Pager(file, path, decode(start[:HEAD_BYTES]).encoding, machine.secrets, stop)
                result = pager.page(first, min(limit, MAX_LINES))
        if _is_excerpt(start, arguments) and seen.has_changed(path, stamp):
            return result  # the change may be in the rest
        return replace(result, details={**(result.details or {}), **seen.note(path, stamp)})

    async def execute(arguments: Json, call: Invocation) -> ToolResult:
        stop = threading.Event()
        try:
            return await asyncio.to_thread(read, arguments, call.cwd, stop)
        finally:
            stop.set()

    return Tool(
        "read",
        "Read a text file (up to 2000 lines or 50KB a call) or an image.",
        record(
            {"path": STRING},
            {"offset": described("integer", "First line, from 1"), "limit": described("integer", "Most lines")},
        ),
        execute,
        snippet="Read files and images",
        guidelines=["Look at files with read, not cat or sed."],
        writes=False,
        kind="read",
        render_call=render.read_call,
        render_result=render.folded_result,
    )


def _image_result(image: Content) -> ToolResult:
    if image["type"] == "text":
        return ToolResult([image], outcome={"isImageLeftOut": True})
    return ToolResult([text_block(f"Read image file [{image['mimeType']}]"), image])


class _Transcoded(io.RawIOBase):
    """A file in another encoding, as UTF-8."""

    def __init__(self, file: BinaryIO, encoding: Encoding) -> None:
        self._file, self._position = file, 0
        self._decoder = codecs.getincrementaldecoder(encoding.name)("replace")

    def readable(self) -> bool:
        return True

    def tell(self) -> int:
        return self._position

    def readinto(self, buffer: Any) -> int:
        data = b""
        while not data and (chunk := self._file.read(len(buffer) // 2)):
            data = self._decoder.decode(chunk).encode()
        data = data or self._decoder.decode(b"", final=True).encode()
        buffer[: len(data)] = data
        self._position += len(data)
        return len(data)


class _Pager:
    """Reads some lines of a text file in flat memory."""

    def __init__(self, file: BinaryIO, path: Path, encoding: Encoding, secrets: Secrets, stop: threading.Event) -> None:
        self._path, self._encoding, self._secrets, self._stop = path, encoding, secrets, stop
        self._size = os.fstat(file.fileno()).st_size
        self._is_utf8 = encoding.name == "UTF-8"
        file.seek(len(encoding.mark))
        source: Any = file if self._is_utf8 else _Transcoded(file, encoding)
        self._file = io.BufferedReader(source, _CHUNK)

    def page(self, first: int, limit: int) -> ToolResult:
        skipped = self._skip_lines(first - 1)
        start = self._file.tell()
        lines: list[bytes] = []
        room = MAX_BYTES
        while (raw := self._file.readline(MAX_BYTES + 1)) and len(lines) < limit:
            room -= len(raw if raw.isascii() else raw.decode(errors="replace").encode())
            if room < 0:
                break
            lines.append(raw)
        if not (raw or lines) and first > 1:
            raise PitError(f"Offset {first} is past the end of {self._path}, which has {plural(skipped, 'line')}.")
        if raw and not lines:
            return self._start_of_huge_line(raw, first, start)
        last = first + len(lines) - 1
        notes, outcome = [], Outcome(count=len(lines))
        if raw:
            total = f"a {format_bytes(self._size)} file"
            if self._size <= _COUNTED_BYTES:
                outcome["total"] = self._count_all(last, raw)
                total = str(outcome["total"])
            notes.append(f"Showing lines {first}-{last} of {total}. Use offset={last + 1} to continue.")
        return self._result(b"".join(lines), notes, outcome)

    def _result(self, shown: bytes, notes: list[str], outcome: Outcome) -> ToolResult:
        text = shown.decode(errors="replace")
        is_damaged = text.encode() != shown if self._is_utf8 else REPLACEMENT in text
        if is_damaged:
            notes.append(damage_note(self._encoding))
        text = text.replace("\r\n", "\n") or render.EMPTY_FILE
        details = {"notDecodedAs": self._encoding.name} if is_damaged else None
        return ToolResult(with_note(text, " ".join(notes)) if notes else text, details, outcome=outcome)

    def _count_all(self, last_shown: int, next_line: bytes) -> int:
        if not next_line.endswith(b"\n"):
            self._skip_lines(1)
        return last_shown + 1 + self._skip_lines(_COUNTED_BYTES)

    def _skip_lines(self, count: int) -> int:
        """Move past `count` lines, and return how many there were."""
        passed, unfinished = 0, False
        while passed < count and not self._stop.is_set() and (chunk := self._file.peek()):
            ends = chunk.count(b"\n")
            if passed + ends >= count:
                self._file.read(len(chunk) - len(chunk.split(b"\n", count - passed)[-1]))
                return count
            self._file.read(len(chunk))
            passed, unfinished = passed + ends, not chunk.endswith(b"\n")
        return passed + unfinished

    def _start_of_huge_line(self, raw: bytes, number: int, start: int) -> ToolResult:
        fitting = raw.decode(errors="replace").encode()[:MAX_BYTES].decode(errors="ignore")
        shown = raw.decode(errors="surrogateescape")[: len(fitting)].encode(errors="surrogateescape")
        stream = MaskedStream(self._secrets)  # so that the cut does not fall inside a key
        masked = stream.feed(shown)
        tail, name = f"tail -c +{start + len(shown) - stream.held_bytes + 1}", shlex.quote(str(self._path))
        command = f"{tail} {name}" if self._is_utf8 else f"iconv -f UTF-16 -t UTF-8 {name} | {tail}"
        advice = f"For more of it run: {command} | head -c {MAX_BYTES}. Use offset={number + 1} to skip it."
        return self._result(masked, [f"Line {number} is cut at 50KB. {advice}"], {"count": 1})
