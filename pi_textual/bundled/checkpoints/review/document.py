"""All the files of a comparison as one sequence of places for the cursor. A file is read when it is first needed."""

import re
from bisect import bisect_left
from collections.abc import Iterator, Sequence
from typing import NamedTuple

from pi_textual.bundled.checkpoints.patches import FileDiff
from pi_textual.bundled.checkpoints.review import labels
from pi_textual.bundled.checkpoints.review.page import lines_of
from pi_textual.extensions.drawing import DiffDrawing, DiffLine

# The positions of the lines on the old and on the new side.
Sides = tuple[int | None, int | None]
# A path and the position of a line, which outlast a change of the layout.
Mark = tuple[str, int | None]
_NOT_CODE = re.compile(rb"\n(?:[@\\].*|.)")


class Place(NamedTuple):
    """Stop 0 is the file's heading. Each other is one line, or two that stand side by side."""

    file: int
    stop: int


class Document:
    def __init__(self, files: Sequence[FileDiff]) -> None:
        self.files = sorted(files, key=lambda file: _order(file.path))
        self.is_side_by_side = False
        self._drawings: dict[int, DiffDrawing] = {}
        self._texts: dict[int, str] = {}

    def drawing(self, file: int) -> DiffDrawing:
        if file not in self._drawings:
            self._drawings[file] = DiffDrawing(lines_of(self.files[file]), self.files[file].path)
        return self._drawings[file]

    def has_two_sides(self, file: int) -> bool:
        """A file that was only added, or only deleted, gets the whole width."""
        return self.is_side_by_side and self.files[file].status in "MR"

    def last_stop(self, file: int) -> int:
        drawing = self.drawing(file)
        return len(drawing.pairs if self.has_two_sides(file) else drawing.lines)

    @property
    def end(self) -> Place:
        return Place(len(self.files) - 1, self.last_stop(len(self.files) - 1))

    def sides(self, place: Place) -> Sides:
        if not place.stop:
            return None, None
        if self.has_two_sides(place.file):
            return self.drawing(place.file).pairs[place.stop - 1]
        return None, place.stop - 1

    def positions(self, place: Place) -> list[int]:
        return sorted({at for at in self.sides(place) if at is not None})

    def lines(self, place: Place) -> list[DiffLine]:
        return [self.drawing(place.file).lines[at] for at in self.positions(place)]

    def mark_of(self, place: Place) -> Mark:
        return self.files[place.file].path, max(self.positions(place), default=None)

    def place_at(self, mark: Mark) -> Place:
        """The nearest, if the files have changed since the mark was made."""
        path, position = mark
        file = min(bisect_left(self.files, _order(path), key=lambda it: _order(it.path)), len(self.files) - 1)
        count = len(self.drawing(file).lines)
        if position is None or self.files[file].path != path or not count:
            return Place(file, 0)
        position = min(position, count - 1)
        if not self.has_two_sides(file):
            return Place(file, position + 1)
        return Place(file, next(stop for stop, pair in enumerate(self.drawing(file).pairs, 1) if position in pair))

    def walk(self, start: Place, direction: int) -> Iterator[Place]:
        """The places after `start`, or with -1 those before it."""
        file, stop = start
        while True:
            stop += direction
            if not 0 <= stop <= self.last_stop(file):
                file += direction
                if not 0 <= file < len(self.files):
                    return
                stop = 0 if direction > 0 else self.last_stop(file)
            yield Place(file, stop)

    def step(self, start: Place, count: int) -> Place:
        """As far as that goes."""
        for _, place in zip(range(abs(count)), self.walk(start, 1 if count > 0 else -1), strict=False):
            start = place
        return start

    def first_change(self, file: int) -> Place:
        stops = (Place(file, stop) for stop in range(1, self.last_stop(file) + 1))
        return next(filter(self._is_change, stops), Place(file, 0))

    def next_change(self, start: Place, direction: int) -> Place:
        """The first line of a run of changed ones, or the heading of a file that has none."""
        for place in self.walk(start, direction):
            if not self.last_stop(place.file):
                return place
            if self._is_change(place) and not self._is_change(place._replace(stop=place.stop - 1)):
                return place
        return start

    def find(self, pattern: re.Pattern[str], start: Place, direction: int) -> Place | None:
        """The next place that matches, going round. A file that cannot match is not read."""
        count = len(self.files)
        for turn in range(count + 1):
            file = (start.file + turn * direction) % count
            if not (pattern.search(labels.name(self.files[file])) or self._may_match(pattern, file)):
                continue
            stops = range(self.last_stop(file) + 1)[::direction]
            for place in (Place(file, stop) for stop in stops if turn or (stop - start.stop) * direction > 0):
                texts = [line.text for line in self.lines(place) if line.is_code]
                if any(map(pattern.search, texts if place.stop else [labels.name(self.files[file])])):
                    return place
        return None

    def _may_match(self, pattern: re.Pattern[str], file: int) -> bool:
        if file not in self._texts:
            self._texts[file] = _NOT_CODE.sub(b"\n", b"\n" + self.files[file].hunks).decode(errors="replace")
        return bool(pattern.search(self._texts[file]))

    def _is_change(self, place: Place) -> bool:
        return any(line.is_change for line in self.lines(place))


def _order(path: str) -> tuple[list[str], str]:
    """The files of a folder come before its folders."""
    folder, _, name = path.removesuffix("/").rpartition("/")
    return folder.split("/"), name
