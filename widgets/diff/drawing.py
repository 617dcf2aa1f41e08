"""One file's diff as rows: numbered, tinted, in syntax colours, with emphasis on the words that changed."""

import re
from collections.abc import Sequence
from functools import cached_property

from rich.text import Span, Text

from pi_textual.widgets.diff.lines import GAP, DiffLine
from pi_textual.widgets.diff.pairing import Pair, Stretches, changed_words, pair_up
from pi_textual.widgets.diff.syntax import Syntax, language_of
from pi_textual.widgets.matches import MATCH_STYLE
from pi_textual.widgets.wrapping import NOTHING, Row, clip, wrap

_SIGN_ROLES = {"+": "toolDiffAdded", "-": "toolDiffRemoved", " ": "dim"}
_TINTS = {"+": "addedLine", "-": "removedLine", " ": ""}


class DiffDrawing:
    """Nothing is worked out before it is asked for. `path` tells the language."""

    def __init__(self, lines: Sequence[DiffLine], path: str) -> None:
        self.lines = lines
        self._path, self._syntax = path, Syntax(lines, path)
        self._words: dict[Pair, tuple[Stretches, Stretches]] = {}
        self._digits = len(str(max((max(line.old, line.new) for line in lines[-2:]), default=0)))

    @property
    def gutter(self) -> int:
        """The width of the number and the sign."""
        return self._digits + 3

    @cached_property
    def pairs(self) -> list[Pair]:
        """The positions of the lines, as they stand side by side."""
        return pair_up(self.lines)

    def rows(
        self,
        at: int,
        width: int,
        margin: Text = NOTHING,
        *,
        old_side: bool = False,
        is_plain: bool = False,
        found: re.Pattern[str] | None = None,
    ) -> list[Row]:
        """One line, wrapped. A row's `fill` is its tint. What matches `found` is marked. A plain one is quick."""
        line = self.lines[at]
        if line.sign == GAP:
            # In prose, git takes any line for a function's first.
            return [self.remark("" if self._is_prose else line.text, width, margin, is_gap=True)]
        if not line.is_code:
            return [self.remark(f"({line.text})", width, margin)]
        role = _SIGN_ROLES[line.sign]
        number = line.old if old_side else line.number
        first = Text.assemble(margin, (f"{number:>{self._digits}} {line.sign} ", role))
        code = Text(line.text, spans=[] if is_plain else self._spans(at))
        if found:
            code.highlight_regex(found, MATCH_STYLE)
        rows = wrap(code, width, first, hang=True)
        for row in rows:
            row.fill = _TINTS[line.sign]
        return rows

    def remark(self, words: str, width: int, margin: Text = NOTHING, *, is_gap: bool = False) -> Row:
        """A row that is no line of the file."""
        lead = Text.assemble(margin, (f"{'⋮' if is_gap else '':>{self._digits}}   ", "dim"))
        return Row(clip(Text.assemble(lead, (words.expandtabs(4), "italic dim")), width), len(lead))

    def _spans(self, at: int) -> list[Span]:
        line, spans = self.lines[at], list(self._syntax.spans_of(at))
        if not line.is_change:
            return spans
        spans.append(Span(0, len(line.text), _TINTS[line.sign]))
        old, new = self._pair_of[at]
        if old is not None and new is not None:
            if (old, new) not in self._words:
                self._words[old, new] = changed_words(self.lines[old].text, self.lines[new].text)
            gone, come = self._words[old, new]
            stretches, style = (gone, "removedWords") if line.sign == "-" else (come, "addedWords")
            spans += [Span(start, end, style) for start, end in stretches]
        return spans

    @property
    def _is_prose(self) -> bool:
        return language_of(self._path) in ("", "text", "markdown", "restructuredtext")

    @cached_property
    def _pair_of(self) -> dict[int | None, Pair]:
        return {at: pair for pair in self.pairs for at in pair}
