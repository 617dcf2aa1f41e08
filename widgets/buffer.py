"""Text being edited: a cursor, a selection, readline's commands, undo and chips. It knows nothing of the screen."""

import re
from bisect import bisect_right
from collections import deque
from collections.abc import Callable
from itertools import accumulate
from typing import NamedTuple

from pi_textual.base.text import graphemes, sanitize
from pi_textual.base.units import plural

# A chip is one private-use character, so it moves and goes as a whole, and typing its label does not make one.
_FIRST_CHIP, _CHIP_COUNT = 0x10F000, 0xFFE
_MOST_PASTED_LINES, _MOST_PASTED_CHARACTERS = 10, 1000
_MOST_SHOWN_CHARACTERS = 20_000
_LONGEST_GRAPHEME = 256
_WORD = re.compile("\\s*(?:[\U0010f000-\U0010fffd]|\\w+|[^\\w\\s\U0010f000-\U0010fffd]+)?")
# What a double click takes. A path or an address is one word, less the punctuation that follows it.
_CLICKED = re.compile(r"[\w@~./:#%&=?+-]*[\w/]|[@~.:#%&=?+-]+|\s+")


class Chip(NamedTuple):
    label: str
    content: str


class Buffer:
    def __init__(self, text: str = "") -> None:
        self.text = ""
        self.cursor = 0
        self.anchor: int | None = None
        """Where the selection began. The cursor is at its other end."""
        self.chips: dict[str, Chip] = {}
        self._chips_made = 0
        self._undo: deque[tuple[str, int, int | None]] = deque(maxlen=200)
        self._kills: deque[str] = deque(maxlen=30)
        self._last_edit = ""
        self.replace(text)
        self._undo.clear()

    @property
    def expanded(self) -> str:
        return self.expand(self.text)

    def expand(self, text: str) -> str:
        """`text` with each chip's content in its place."""
        if text.isascii():
            return text
        return text.translate({ord(mark): chip.content for mark, chip in self.chips.items()})

    @property
    def line_start(self) -> int:
        return self.text.rfind("\n", 0, self.cursor) + 1

    @property
    def line_end(self) -> int:
        end = self.text.find("\n", self.cursor)
        return len(self.text) if end < 0 else end

    @property
    def selection(self) -> tuple[int, int]:
        """Its start and end. With nothing selected, both are the cursor."""
        return min(self.fixed_end, self.cursor), max(self.fixed_end, self.cursor)

    @property
    def fixed_end(self) -> int:
        """The end that stays where it is while a selection is extended."""
        return self.cursor if self.anchor is None else self.anchor

    @property
    def selected(self) -> str:
        start, end = self.selection
        return self.text[start:end]

    def move_to(self, offset: int) -> None:
        self.cursor, self.anchor, self._last_edit = offset, None, ""

    def select(self, anchor: int, cursor: int) -> None:
        self.move_to(cursor)
        if anchor != cursor:
            self.anchor = anchor

    def step(self, forward: bool) -> None:
        """Move by a character, or to that end of the selection."""
        start, end = self._range_to(self.character_after() if forward else self.character_before())
        self.move_to(end if forward else start)

    def _range_to(self, offset: int) -> tuple[int, int]:
        """What a command works on: the selection, or else all between the cursor and `offset`."""
        if self.selected:
            return self.selection
        return min(offset, self.cursor), max(offset, self.cursor)

    def splice(self, start: int, end: int, text: str, kind: str = "") -> None:
        """Put `text` in place of a range. Consecutive typing is undone in one step."""
        if start == end and not text:
            return
        if not (kind == self._last_edit == "type"):
            self._undo.append((self.text, self.cursor, self.anchor))
        self.text = self.text[:start] + text + self.text[end:]
        self.cursor, self.anchor, self._last_edit = start + len(text), None, kind

    def insert(self, text: str) -> None:
        self.splice(*self.selection, text)

    def type(self, character: str) -> None:
        if character.isspace():
            self._last_edit = ""
        self.splice(*self.selection, character, "type")

    def replace(self, text: str) -> None:
        """Set the whole text. More than anyone edits in a few rows becomes a chip."""
        text = sanitize(text)
        self.splice(0, len(self.text), self._paste_chip(text) if len(text) > _MOST_SHOWN_CHARACTERS else text)

    def paste(self, text: str) -> None:
        text = sanitize(text)
        is_large = text.count("\n") >= _MOST_PASTED_LINES or len(text) > _MOST_PASTED_CHARACTERS
        self.insert(self._paste_chip(text) if is_large else text)

    def make_chip(self, label: str, content: str) -> str:
        """The character that shows as `label` and stands for `content`."""
        mark = chr(_FIRST_CHIP + self._chips_made % _CHIP_COUNT)
        self._chips_made += 1
        self.chips[mark] = Chip(f"[{label}]", content)
        return mark

    def _paste_chip(self, text: str) -> str:
        lines = text.rstrip("\n").count("\n") + 1
        return self.make_chip(f"pasted {plural(lines, 'line') if lines > 1 else plural(len(text), 'character')}", text)

    def undo(self) -> None:
        if self._undo:
            (self.text, self.cursor, self.anchor), self._last_edit = self._undo.pop(), ""

    def jump(self, character: str, forward: bool) -> None:
        found = self.text.find(character, self.cursor + 1) if forward else self.text.rfind(character, 0, self.cursor)
        if found >= 0:
            self.move_to(found)

    def character_before(self) -> int:
        before = self.text[max(0, self.cursor - _LONGEST_GRAPHEME) : self.cursor]
        return self.cursor - len(graphemes(before)[-1]) if before else 0

    def character_after(self) -> int:
        after = self.text[self.cursor : self.cursor + _LONGEST_GRAPHEME]
        return self.cursor + len(graphemes(after)[0]) if after else self.cursor

    def word_before(self) -> int:
        return self.cursor - _word_length(self.text[: self.cursor][::-1])

    def word_after(self) -> int:
        return self.cursor + _word_length(self.text[self.cursor :])

    def word_at(self, offset: int) -> tuple[int, int]:
        """The start and end of the word, the run of spaces or else the character at `offset`."""
        start, end = self.line_at(offset)
        pieces = graphemes(self.text[start:end].removesuffix("\n"))
        if not pieces:
            return offset, offset
        edges = list(accumulate(map(len, pieces), initial=start))
        at = min(bisect_right(edges, offset), len(pieces)) - 1
        # By first characters, so that an accent stays with its letter.
        for word in _CLICKED.finditer("".join(piece[0] for piece in pieces)):
            if word.start() <= at < word.end():
                return edges[word.start()], edges[word.end()]
        return edges[at], edges[at + 1]

    def line_at(self, offset: int) -> tuple[int, int]:
        """The start and end of a line, with its line break."""
        return self.text.rfind("\n", 0, offset) + 1, self.text.find("\n", offset) + 1 or len(self.text)

    @property
    def follows_backslash(self) -> bool:
        return not self.selected and self.text.endswith("\\", 0, self.cursor)

    def delete_to(self, offset: int) -> None:
        self.splice(*self._range_to(offset), "")

    def copy(self) -> str:
        """Keep the selection for `yank`, and give it with its chips expanded."""
        self._kills.append(self.selected)
        return self.expand(self.selected)

    def kill_to(self, offset: int) -> None:
        """Cut up to `offset`. Cuts in a row are put back as one."""
        start, end = self._range_to(offset)
        if cut := self.text[start:end]:
            earlier = self._kills.pop() if self._last_edit == "kill" else ""
            self._kills.append(cut + earlier if offset < self.cursor else earlier + cut)
            self.splice(start, end, "", "kill")

    def yank(self) -> None:
        if self._kills:
            self.splice(*self.selection, self._kills[-1], "yank")

    def yank_earlier(self) -> None:
        if self._last_edit == "yank":
            start = self.cursor - len(self._kills[-1])
            self._kills.rotate()
            self.splice(start, self.cursor, self._kills[-1], "yank")


def _word_length(text: str) -> int:
    match = _WORD.match(text)
    return match.end() if match else 0


COMMANDS: dict[str, Callable[[Buffer], None]] = {
    "tui.editor.cursorLeft": lambda b: b.step(forward=False),
    "tui.editor.cursorRight": lambda b: b.step(forward=True),
    "tui.editor.cursorWordLeft": lambda b: b.move_to(b.word_before()),
    "tui.editor.cursorWordRight": lambda b: b.move_to(b.word_after()),
    "tui.editor.cursorLineStart": lambda b: b.move_to(b.line_start),
    "tui.editor.cursorLineEnd": lambda b: b.move_to(b.line_end),
    "tui.editor.deleteCharBackward": lambda b: b.delete_to(b.character_before()),
    "tui.editor.deleteCharForward": lambda b: b.delete_to(b.character_after()),
    "tui.editor.deleteWordBackward": lambda b: b.kill_to(b.word_before()),
    "tui.editor.deleteWordForward": lambda b: b.kill_to(b.word_after()),
    "tui.editor.deleteToLineStart": lambda b: b.kill_to(min(b.line_start, b.character_before())),
    "tui.editor.deleteToLineEnd": lambda b: b.kill_to(max(b.line_end, b.character_after())),
    "tui.editor.yank": Buffer.yank,
    "tui.editor.yankPop": Buffer.yank_earlier,
    "tui.editor.undo": Buffer.undo,
}
