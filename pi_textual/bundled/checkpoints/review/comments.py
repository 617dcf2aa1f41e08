"""The user's comments. They are written into the draft as they are typed, and so are saved as that is."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass

from pi_textual.bundled.checkpoints.patches import FileDiff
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

    def _quoted(self) -> list[str]:
        has_signs = any(line.sign == "-" for line in self.lines)
        rows = [
            f"> {line.sign if has_signs else ''}{line.text[:_LONGEST_QUOTED_LINE]}".rstrip()
            for line in self.lines[:_MOST_QUOTED_LINES]
        ]
        if more := len(self.lines) - len(rows):
            rows.append(f"> … {plural(more, 'more line')}")
        return rows


class Comments:
    """`name_of` gives a path as the model would write it."""

    def __init__(self, ui: UI, name_of: Callable[[str], str]) -> None:
        self._ui, self._name_of = ui, name_of
        self.all: list[Comment] = []
        self._in_draft = ""

    def at(self, file: FileDiff, positions: Sequence[int | None]) -> list[Comment]:
        """One on a version of the file that is no longer shown counts as on the whole file."""
        own = [each for each in self.all if each.file.path == file.path]
        return [each for each in own if (each.position if each.file.blobs == file.blobs else None) in positions]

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
        block = sanitize("\n\n".join([_HEADING, *written])) if written else ""
        # The draft may have changed meanwhile, as when a run is stopped and its queue comes back.
        before, found, after = self._ui.editor_text.rpartition(self._in_draft or "\0")
        if not found:
            # Behind a command, the quoted code would become its arguments.
            before, after = ("", after) if after.lstrip().startswith(("!", "/")) else (after, "")
        parts = [before.removesuffix("\n\n"), block, after.removeprefix("\n\n")]
        self._ui.editor_text, self._in_draft = "\n\n".join(filter(None, parts)), block
