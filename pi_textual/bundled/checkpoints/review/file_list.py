"""The list of files: under their folders beside the diff, or a few rows above it."""

from collections.abc import Collection, Sequence
from functools import lru_cache
from typing import NamedTuple

from rich.text import Text

from pi_textual.bundled.checkpoints.patches import FileDiff
from pi_textual.bundled.checkpoints.review import labels
from pi_textual.bundled.checkpoints.text import shown_path
from pi_textual.extensions.drawing import fitted
from pi_textual.extensions.helpers import cell_width, truncate_start

_TRIMMINGS = 17  # the cursor, the status and the counts
_NARROWEST, _WIDEST = 24, 44
_MOST_CACHED = 256


class _Entry(NamedTuple):
    """With no file, it is a folder."""

    name: str
    file: int | None


class FileList:
    """The files of a folder must be next to each other."""

    def __init__(self, files: Sequence[FileDiff], seen: Collection[str]) -> None:
        self._files, self._seen = files, seen
        self._flat = [_Entry(shown_path(file.path), at) for at, file in enumerate(files)]
        self._grouped: list[_Entry] = []
        self._row_of: list[int] = []
        last_folder = ""
        for at, file in enumerate(files):
            folder, slash, name = shown_path(file.path.removesuffix("/")).rpartition("/")
            if folder != last_folder:
                self._grouped.append(_Entry(folder + slash, None))
            last_folder = folder
            self._row_of.append(len(self._grouped))
            self._grouped.append(_Entry(name, at))
        self._longest = max(cell_width(each.name) + (1 if each.file is None else _TRIMMINGS) for each in self._grouped)
        self._top = 0
        self._shown: Sequence[_Entry] = ()
        self._drawn = lru_cache(_MOST_CACHED)(self._row)

    def width_beside(self, screen_width: int) -> int:
        return max(_NARROWEST, min(self._longest, _WIDEST, screen_width // 4))

    def lines(self, current: int, width: int, room: int, *, is_beside: bool) -> list[Text]:
        entries, row = (self._grouped, self._row_of[current]) if is_beside else (self._flat, current)
        margin = min(2, (room - 1) // 2)
        self._top = max(0, min(max(self._top, row + margin + 1 - room), row - margin, len(entries) - room))
        self._shown = entries[self._top : self._top + room]
        return [self._drawn(entry, width, entry.file == current, self._is_seen(entry)) for entry in self._shown]

    def file_at(self, row: int) -> int | None:
        return self._shown[row].file if 0 <= row < len(self._shown) else None

    def _is_seen(self, entry: _Entry) -> bool:
        return entry.file is not None and self._files[entry.file].digest in self._seen

    def _row(self, entry: _Entry, width: int, is_current: bool, is_seen: bool) -> Text:
        if entry.file is None:
            return fitted(Text(f" {truncate_start(entry.name, width - 2)}", "dim"), width)
        file = self._files[entry.file]
        counts = labels.counts(file) or Text(labels.facts(file).split()[0].rstrip(","), "dim")
        room = width - counts.cell_len - 6
        cut = truncate_start(entry.name, room) if "/" in entry.name else entry.name
        return Text.assemble(
            (" ›" if is_current else "  ", "bold accent"),
            ("✓", "success") if is_seen else labels.status(file),
            " ",
            fitted(Text(cut, "dim" if is_seen else ""), room),
            " ",
            counts,
            " ",
            style="bold on selectedBg" if is_current else "",
        )
