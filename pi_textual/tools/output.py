"""Collecting what a command prints, in bounded memory."""

import codecs
import errno
import os
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path
from typing import BinaryIO

from pi_textual.base.masking import MaskedStream, Secrets
from pi_textual.base.text import sanitize, strip_escapes
from pi_textual.tools.limits import MAX_BYTES, MAX_LINES

# More than is shown, because cleaning takes some away.
_KEPT_CHARACTERS = 2 * MAX_BYTES
# A command that prints for ever must not fill the disk.
_MAX_SAVED_BYTES = 1 << 30
_SHORT_LINE = 1000


class Output:
    """Keeps the end of the output. Past the cap, all of it goes to a temporary file that only the user can read.

    Keys are masked before anything else sees it. `on_text` gets each chunk as it comes, decoded but not cleaned.
    """

    def __init__(self, on_text: Callable[[str], None], secrets: Secrets, new_log: Callable[[], Path]) -> None:
        self.truncated = False
        self.full_path: str | None = None
        self.full_error: str | None = None
        self._on_text, self._secrets, self._new_log = on_text, secrets, new_log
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

    def feed(self, data: bytes) -> None:
        self._add(self._masked.feed(data))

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
        if self.truncated and self._unsaved:
            if not self.full_error:
                self._save()
            self._unsaved.clear()
        if text:
            self._on_text(text)

    def _save(self) -> None:
        try:
            if not self._file:
                path = self._new_log()
                self._file = os.fdopen(os.open(path, os.O_WRONLY | os.O_CREAT | os.O_EXCL, 0o600), "wb")
                self.full_path = str(path)
            if self._file.tell() + len(self._unsaved) > _MAX_SAVED_BYTES:
                raise OSError(errno.EFBIG, "Over 1 GB")
            self._file.write(self._unsaved)
            self._file.flush()
        except OSError as error:
            self.full_error = f"{error.strerror}: {Path(self.full_path or error.filename).parent}"
            if self._file and self.full_path:
                with suppress(OSError):
                    self._file.close()
                Path(self.full_path).unlink(missing_ok=True)
            self.full_path = None


def _capped(text: str) -> str:
    data = "\n".join(text.rstrip("\n").rsplit("\n", MAX_LINES)[-MAX_LINES:]).encode()
    if len(data) > MAX_BYTES:
        data = data[-MAX_BYTES:]
        # A stub of a line is dropped. The end of a huge one may be all there is.
        data = data[data.find(b"\n", 0, _SHORT_LINE) + 1 :]
    return data.decode(errors="ignore")
