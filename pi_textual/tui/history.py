"""Earlier prompts, for Up and for the history search."""

import asyncio
import json
import os
from collections.abc import Iterable
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

from pi_textual.base.errors import PitError
from pi_textual.base.files import PRIVATE, ends_mid_line, json_line, write_atomically
from pi_textual.sessions.projection import prompts_in
from pi_textual.sessions.view import SessionView

MOST_PROMPTS = 500
MOST_CHARACTERS = 8_000_000


class _Line(NamedTuple):
    """`session` is the id of the one that it was typed in. Format 1 did not store that."""

    text: str
    session: str | None


class History:
    """Each prompt is appended to the file as one line of JSON, so several running pits can share it.

    A file that cannot be used is passed over in silence: pit works without it.
    """

    def __init__(self) -> None:
        self.prompts: list[str] = []
        """Oldest first, each once."""
        self._typed: list[_Line] = []

    async def load(self, path: Path | None, also: Iterable[str] = ()) -> None:
        saved = await asyncio.to_thread(_read, path) if path else []
        self.prompts[:] = _newest([*(line.text for line in saved), *also, *(line.text for line in self._typed)])

    def add(self, prompt: str, session_id: str, path: Path | None = None) -> None:
        """Without a path, the prompt is kept for this run only."""
        if not prompt.strip():
            return
        line = _Line(prompt, session_id)
        self._typed = _newest_lines([*self._typed, line])
        self.prompts[:] = _newest([*self.prompts, prompt])
        if path:
            with suppress(OSError):
                path.parent.mkdir(parents=True, exist_ok=True)
                with os.fdopen(os.open(path, os.O_RDWR | os.O_APPEND | os.O_CREAT, PRIVATE), "ab") as file:
                    lead = b"\n" if ends_mid_line(file.fileno()) else b""
                    file.write(lead + json_line(line._asdict()))

    async def forget(self, session: SessionView, path: Path) -> None:
        """All that was typed in a session. `prompts` follows with the next `load`. Raises PitError."""

        def rewrite() -> None:
            prompts = {text for _, text in prompts_in(session.entries())}
            lines = _read(path)
            kept = [line for line in lines if not _was_typed_in(session.id, prompts, line)]
            if len(kept) < len(lines):
                _write(path, kept)

        self._typed = [line for line in self._typed if line.session != session.id]
        await asyncio.to_thread(rewrite)


def _was_typed_in(session_id: str, prompts: set[str], line: _Line) -> bool:
    if line.session:
        return line.session == session_id
    # A command such as `/plan` sends the words after its name.
    return line.text in prompts or (line.text.startswith("/") and line.text.partition(" ")[2] in prompts)


def _newest(prompts: list[str]) -> list[str]:
    """One prompt of any size is kept, until later ones fill the room."""
    kept, size = list[str](), 0
    for prompt in dict.fromkeys(reversed(prompts)):
        if len(kept) == MOST_PROMPTS or size > MOST_CHARACTERS:
            break
        kept.append(prompt)
        size += len(prompt)
    return kept[::-1]


def _newest_lines(lines: list[_Line]) -> list[_Line]:
    latest = {line.text: line for line in lines}
    return [latest[text] for text in _newest([line.text for line in lines])]


def _read(path: Path) -> list[_Line]:
    lines: list[_Line] = []
    with suppress(OSError, PitError):
        rows = path.read_bytes().splitlines()
        for row in rows:
            with suppress(ValueError):
                match json.loads(row):
                    case {"text": str(text), "session": str() | None as session}:
                        lines.append(_Line(text, session))
                    case str(text):
                        lines.append(_Line(text, None))
        kept = _newest_lines(lines)
        if len(rows) > 2 * MOST_PROMPTS or _size(lines) > _size(kept) + MOST_CHARACTERS:
            _write(path, kept)
    return lines


def _size(lines: list[_Line]) -> int:
    return sum(len(line.text) for line in lines)


def _write(path: Path, lines: list[_Line]) -> None:
    write_atomically(path, b"".join(json_line(line._asdict()) for line in lines), PRIVATE)
