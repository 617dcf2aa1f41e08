"""The two things that are typed on the review screen."""

import re
from collections.abc import Callable

from rich.text import Text

from pi_textual.bundled.checkpoints.review.comments import Comment, Comments
from pi_textual.extensions.widgets import Buffer


class Field:
    hints: tuple[tuple[str, str], ...] = ()

    def __init__(self, text: str = "") -> None:
        self.buffer = Buffer(text)

    def changed(self) -> None:
        raise NotImplementedError

    def end(self, *, is_accepted: bool) -> None:
        raise NotImplementedError

    def drawn(self) -> Text:
        text, start, end = self.buffer.text, self.buffer.cursor, self.buffer.character_after()
        if text[start:end] in ("", "\n"):
            return Text.assemble(text[:start], (" ", "reverse"), text[start:])
        return Text.assemble(text[:start], (text[start:end], "reverse"), text[end:])


class SearchField(Field):
    """`look_for` gets the pattern after each key, and None if there is none. Capitals make it mind the case."""

    hints = (("tui.select.confirm", "stay here"), ("tui.select.cancel", "go back"))

    def __init__(self, look_for: Callable[[re.Pattern[str] | None], None]) -> None:
        super().__init__()
        self._look_for = look_for

    def changed(self) -> None:
        words = self.buffer.expanded.strip("\n")
        flags = re.IGNORECASE if words == words.lower() else re.NOFLAG
        self._look_for(re.compile(re.escape(words), flags) if words else None)

    def end(self, *, is_accepted: bool) -> None:
        if not is_accepted:
            self._look_for(None)


class CommentField(Field):
    hints = (("tui.select.confirm", "keep"), ("tui.input.newLine", "new line"), ("tui.select.cancel", "cancel"))

    def __init__(self, comment: Comment, comments: Comments) -> None:
        super().__init__(comment.words)
        self.comment, self._comments, self._words_before = comment, comments, comment.words
        self.changed()

    def changed(self) -> None:
        self._comments.write(self.comment, self.buffer.expanded)

    def end(self, *, is_accepted: bool) -> None:
        if not is_accepted:
            self._comments.write(self.comment, self._words_before)
        self._comments.drop_empty()
