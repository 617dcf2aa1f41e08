"""The user's comments. They are written into the draft as they are typed, and so are saved as that is."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass

from pi_textual.bundled.checkpoints.patches import FileDiff
from pi_textual.bundled.checkpoints.review.page import lines_of
from pi_textual.extensions import UI
from pi_textual.extensions.drawing import DiffLine
from pi_textual.extensions.helpers import plural, sanitize

_HEADING = "My comments on the diff:"
_MOST_QUOTED_LINES = 30
_LONGEST_QUOTED_LINE = 300


@dataclass(eq=False)
class Comment:
    """On the `lines` of a file, the last of which is at `position` in its diff. With none, it is on the whole file."""

    file: FileDiff
    position: int | None
    lines: Sequence[DiffLine]
    words: str = ""

    def written(self, path: str) -> str:
        return "\n".join([path + self.span, *self._quoted(), self.words.strip()])

    @property
    def span(self) -> str:
        kept = [line for line in self.lines if line.sign != "-"]
        numbers = [line.number for line in kept or self.lines]
        if not numbers:
            return ""
        span = f":{numbers[0]}" if len(numbers) == 1 else f":{numbers[0]}-{numbers[-1]}"
        return span if kept else f"{span} (removed; numbered as it was)"

    def find_in(self, file: FileDiff) -> None:
        """Go to the nearest place that has the same lines. If there is none, it stands below the file's heading."""
        self.file, self.position = file, None
        code = [(at, line) for at, line in enumerate(lines_of(file)) if line.is_code]
        texts, wanted = [_identity(line) for _, line in code], [*map(_identity, self.lines)]
        starts = [
            at for at, text in enumerate(texts) if [text] == wanted[:1] and texts[at : at + len(wanted)] == wanted
        ]
        if starts:
            start = min(starts, key=lambda at: abs(code[at][1].number - self.lines[0].number))
            found = code[start : start + len(wanted)]
            self.position, self.lines = found[-1][0], [line for _, line in found]

    def _quoted(self) -> list[str]:
        has_signs = any(line.sign == "-" for line in self.lines)
        rows = [
            f"> {line.sign if has_signs else ''}{line.text[:_LONGEST_QUOTED_LINE]}".rstrip()
            for line in self.lines[:_MOST_QUOTED_LINES]
        ]
        if more := len(self.lines) - len(rows):
            rows.append(f"> … {plural(more, 'more line')}")
        return rows


def _identity(line: DiffLine) -> tuple[bool, str]:
    return line.sign == "-", line.text


class Comments:
    """`name_of` gives a path as the model would write it."""

    def __init__(self, ui: UI, name_of: Callable[[str], str]) -> None:
        self._ui, self._name_of = ui, name_of
        self.all: list[Comment] = []
        self._in_draft = ""

    @property
    def are_in_draft(self) -> bool:
        """False once the user has sent them, or has changed them there."""
        return bool(self._in_draft) and self._in_draft in self._ui.editor_text

    def at(self, file: FileDiff, positions: Sequence[int | None]) -> list[Comment]:
        return [each for each in self.all if each.file.path == file.path and each.position in positions]

    def follow(self, files: Sequence[FileDiff]) -> None:
        """These are shown now."""
        by_path = {file.path: file for file in files}
        moved = [each for each in self.all if by_path.get(each.file.path, each.file) != each.file]
        for comment in moved:
            comment.find_in(by_path[comment.file.path])
        if moved:
            self._update_draft()

    def write(self, comment: Comment, words: str) -> None:
        comment.words = words
        if comment not in self.all:
            self.all.append(comment)
        self._update_draft()

    def drop_empty(self) -> None:
        self.all = [each for each in self.all if each.words.strip()]

    def _update_draft(self) -> None:
        ordered = sorted(self.all, key=lambda each: (each.file.path, each.position or 0))
        written = [each.written(self._name_of(each.file.path)) for each in ordered if each.words.strip()]
        # The draft may have changed meanwhile, as when a run is stopped and its queue comes back.
        before, found, after = self._ui.editor_text.rpartition(self._in_draft or "\0")
        if not found:
            # Behind a command, the quoted code would become its arguments.
            before, after = ("", after) if after.lstrip().startswith(("!", "/")) else (after, "")
        heading = [] if _HEADING in before else [_HEADING]
        block = sanitize("\n\n".join([*heading, *written])) if written else ""
        parts = [before.removesuffix("\n\n"), block, after.removeprefix("\n\n")]
        self._ui.editor_text, self._in_draft = "\n\n".join(filter(None, parts)), block
