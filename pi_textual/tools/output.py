"""Collecting what a command prints, in bounded memory."""

import codecs
import errno
import os
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path
from typing import BinaryIO

from pi_textual.base.files import Json
from pi_textual.base.masking import MaskedStream, Secrets
from pi_textual.base.text import sanitize, strip_escapes
from pi_textual.tools.limits import MAX_BYTES, MAX_LINES, with_note

# More than is shown, because cleaning takes some away.
_KEPT_CHARACTERS = 2 * MAX_BYTES
# A command that prints for ever must not fill the disk.
_MAX_SAVED_BYTES = 1 << 30
_MAX_LOG_BYTES, _LOG_BYTES_AFTER_CUT = 16 << 20, 1 << 20
_CUT_MARK = b"[The log reached its limit, and earlier output was dropped.]\n"
_SHORT_LINE = 1000


class Output:
    """Keeps the end of the output. Past the cap, all of it goes to a temporary file that only the user can read.

    Keys are masked before anything else sees it. The `listeners` get each chunk as it comes, decoded but not cleaned.
    """

    def __init__(self, secrets: Secrets, new_log: Callable[[], Path], listeners: list[Callable[[str], None]]) -> None:
        self.truncated = False
        self.full_path: str | None = None
        self.full_error: str | None = None
        self.listeners, self._secrets, self._new_log = listeners, secrets, new_log
        self._is_log = False
        self._masked = MaskedStream(secrets)
        self._decoder = codecs.getincrementaldecoder("utf-8")("replace")
        self._tail = ""
        self._size = 0
        self._line_ends = 0
        self._unsaved = bytearray()
        self._file: BinaryIO | None = None

    @property
    def line_count(self) -> int:
        """Of the whole output."""
        return self._line_ends + (self._tail[-1:] not in ("", "\n"))

    @property
    def text(self) -> str:
        """The end of the output, cleaned and within the caps."""
        text = strip_escapes(self._tail)
        if "\r" in text:  # Of a progress bar, only the last state counts.
            text = "\n".join(line.rstrip("\r").rpartition("\r")[2] for line in text.split("\n"))
        text = self._secrets.mask(sanitize(text))  # cleaning can join the parts of a key
        return _capped(text) if self.truncated else text

    @property
    def held_back(self) -> str:
        """The very end, while it may be the start of a key. For matching alone."""
        return self._masked.held

    def tail(self, characters: int) -> str:
        """Less of it, from the start of a line where one is near."""
        text = self.text.rstrip("\n")
        if len(text) <= characters:
            return text
        end = text[-characters:]
        return "[…]\n" + end[end.find("\n", 0, _SHORT_LINE) + 1 :]

    def report(self) -> tuple[str, Json]:
        """The text with a note on what it lacks, and the details of a tool's result."""
        if not self.truncated:
            return self.text, {}
        if self.full_path:
            rest, details = f"Full output: {self.full_path}", {"fullOutputPath": self.full_path}
        else:
            rest = f"The full output could not be saved ({self.full_error})."
            details = {"fullOutputError": str(self.full_error)}
        return with_note(self.text, f"Truncated: showing the end of {self.line_count} lines. {rest}"), details

    def keep_log(self) -> None:
        """Save all of it as it comes. That may go on for days, so the file drops its start when it grows too long."""
        self._is_log = True
        self._save()

    def feed(self, data: bytes) -> None:
        self._add(self._masked.feed(data))

    def add_line(self, line: str) -> None:
        """Some words of pit's own."""
        is_mid_line = (self._tail + self.held_back)[-1:] not in ("", "\n")
        self.feed(os.fsencode("\n" * is_mid_line + f"{line}\n"))

    def close(self) -> None:
        self._add(self._masked.close(), final=True)
        if self._file:
            self._file.close()

    def _add(self, data: bytes, *, final: bool = False) -> None:
        self._unsaved += data
        text = self._decoder.decode(data, final)
        self._tail = (self._tail + text)[-_KEPT_CHARACTERS:]
        self._size += len(text.encode())
        self._line_ends += text.count("\n")
        self.truncated = self._size > MAX_BYTES or self.line_count > MAX_LINES
        if (self.truncated or self._is_log) and self._unsaved:
            self._save()
        for listener in self.listeners if text else ():
            listener(text)

    def _save(self) -> None:
        data, self._unsaved = self._unsaved, bytearray()
        if self.full_error:
            return
        try:
            if not self._file:
                path = self._new_log()
                self._file = os.fdopen(os.open(path, os.O_RDWR | os.O_CREAT | os.O_EXCL, 0o600), "r+b")
                self.full_path = str(path)
            if self._is_log and self._file.tell() + len(data) > _MAX_LOG_BYTES:
                _drop_start(self._file)
            if self._file.tell() + len(data) > _MAX_SAVED_BYTES:
                raise OSError(errno.EFBIG, "Over 1 GB")
            self._file.write(data)
            self._file.flush()
        except OSError as error:
            self.full_error = f"{error.strerror}: {Path(self.full_path or error.filename).parent}"
            if self._file and self.full_path:
                with suppress(OSError):
                    self._file.close()
                Path(self.full_path).unlink(missing_ok=True)
            self.full_path = None


def _drop_start(log: BinaryIO) -> None:
    log.seek(-_LOG_BYTES_AFTER_CUT, os.SEEK_END)
    end = log.read()
    log.seek(0)
    log.truncate()
    log.write(_CUT_MARK + end)


def _capped(text: str) -> str:
    data = "\n".join(text.rstrip("\n").rsplit("\n", MAX_LINES)[-MAX_LINES:]).encode()
    if len(data) > MAX_BYTES:
        data = data[-MAX_BYTES:]
        # A stub of a line is dropped. The end of a huge one may be all there is.
        data = data[data.find(b"\n", 0, _SHORT_LINE) + 1 :]
    return data.decode(errors="ignore")
