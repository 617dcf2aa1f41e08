"""Cutting a document into sections that can be parsed and laid out alone. More text never moves a cut."""

from itertools import zip_longest
from typing import NamedTuple

from pi_textual.widgets.markdown.nesting import EARLIER, Nesting
from pi_textual.widgets.markdown.parser import MOST_COLUMNS, cells_of
from pi_textual.widgets.parts import LONGEST_PIECE, end_of_piece, stretches

_FEWEST_CHARACTERS, _MOST_CHARACTERS = 100, 20_000
_FEW_LINES, _MANY_LINES, _MOST_LINES = 20, 60, 180
# Far more than a model writes. Even the quick scan would take seconds over millions, so the rest is plain text.
_MOST_SCANNED_LINES = 200_000


class Section(NamedTuple):
    """`opener` brings the parser to where `text` begins. Plain text has none, and starts with what joins it on."""

    opener: str
    text: str
    is_plain: bool = False

    @property
    def shows(self) -> bool:
        """White space is nothing to see, but in a fence."""
        return bool(self.text.strip(" \t\n") or (self.text and ("```" in self.opener or "~~~" in self.opener)))


class Cutter:
    def __init__(self) -> None:
        self._nesting = Nesting()
        self._heading: list[str] = []  # of the open fence or table
        self._opener = ""
        self._lines: list[str] = []
        self._size = 0
        self._code_start = 0  # in those lines, of the open fence
        self._unfinished = ""
        self._is_in_line = False  # the section is a later piece of a very long line
        self._lines_to_scan = _MOST_SCANNED_LINES
        self._done: list[Section] = []

    def add(self, text: str) -> list[Section]:
        """Takes more sanitised text, and gives the sections that this completes."""
        rest = self._unfinished + text
        if self._lines_to_scan:
            rest = self._scan(rest)
        self._unfinished = self._cut_pieces(rest) if self._lines_to_scan else self._cut_plain(rest)
        done, self._done = self._done, []
        return done

    @property
    def last(self) -> Section:
        """The one that is still growing."""
        if not self._lines_to_scan:
            return Section("", self._unfinished, is_plain=True)
        return Section(self._opener, "\n".join([*self._lines, self._unfinished]))

    def _scan(self, text: str) -> str:
        """Takes whole lines, and gives what is left."""
        *lines, rest = text.split("\n", self._lines_to_scan)
        for line in lines:
            if self._is_in_line or len(line) > LONGEST_PIECE:
                self._close(self._cut_pieces(line) + "\n")
                self._is_in_line = False
            else:
                self._add_line(line)
        self._lines_to_scan -= len(lines)
        if self._lines_to_scan:
            return rest
        self._close()
        return "\n" + rest

    def _cut_plain(self, text: str) -> str:
        """Makes a section of each stretch but the last, which it gives."""
        *whole, last = (text[start:end] for start, end in stretches(text))
        self._done += [Section("", each, is_plain=True) for each in whole]
        return last

    def _add_line(self, line: str) -> None:
        before, lines = self._nesting, self._lines
        after = before.after(line)
        if before.is_after_blank and after == before and before.leaf != "code" and lines and line == lines[-1]:
            return  # one blank line does what any number do
        if after.leaf == "table" and before.leaf != "table":
            heading = [lines[-1].lstrip("> \t") if lines else "", line.lstrip("> \t")]
            named, ruled = (len(cells_of(each.strip())) for each in heading)
            if "|" in heading[0] and named == ruled <= MOST_COLUMNS:
                self._heading = heading
            else:
                after = after._replace(leaf="paragraph")
        if self._size >= _FEWEST_CHARACTERS and self._should_cut(before, after):
            self._close()
        if after.leaf == "fence" and after.is_opening:
            self._heading = [line.partition(after.fence.lstrip())[2][:100]]
            self._code_start = len(self._lines) + 1
        self._nesting = after
        self._lines.append(line)
        self._size += len(line) + 1

    def _should_cut(self, before: Nesting, after: Nesting) -> bool:
        """Between two lines. Best where the reader could not tell, even by colours or by the columns of a table."""
        count = len(self._lines)
        if after.leaf == "table" and before.leaf != "table":
            return False  # the line above is its header
        if before.leaf == "fence" and before.is_opening:
            return False
        if count >= _MOST_LINES or self._size >= _MOST_CHARACTERS:
            return True
        if before.leaf == "fence":
            # The lexer starts afresh, so prefer a blank line outside any long string or comment.
            count -= self._code_start
            is_pause = count >= _FEW_LINES and not self._lines[-1].strip("> \t")
            is_due = is_pause or (count >= _MANY_LINES and count % _FEW_LINES == 0)
            return is_due and after.leaf == "fence" and _is_balanced("\n".join(self._lines[self._code_start :]))
        if before.leaf == "code":
            return count >= _MANY_LINES and not before.is_after_blank
        if before.leaf == "nothing" or after.is_after_blank:
            return False
        return before.is_after_blank or after.leaf == "fence" or (count >= _FEW_LINES and after.is_opening)

    def _cut_pieces(self, line: str) -> str:
        """Makes a section of each piece of a very long line but the last, which it gives."""
        start = 0
        while len(line) - start > LONGEST_PIECE:
            end = end_of_piece(line, start)
            if not self._is_in_line:
                self._add_line(line[:end])
            self._close(line[start:end] if self._is_in_line else None)
            nesting, start, self._is_in_line = self._nesting, end, True
            inside = nesting if nesting.leaf == "fence" else Nesting(nesting.containers)
            self._opener = inside.opener(self._heading) + inside.margin + EARLIER
        return line[start:]

    def _close(self, piece: str | None = None) -> None:
        self._done.append(Section(self._opener, "\n".join(self._lines) + "\n" if piece is None else piece))
        if self._nesting.leaf == "table":
            self._widen_columns()
        self._opener = self._nesting.opener(self._heading)
        self._lines, self._size, self._code_start = [], 0, 0

    def _widen_columns(self) -> None:
        """A row of the longest cells so far follows the heading, so that a long table's columns stay in line."""
        rule, lines = self._heading[1], [line.lstrip("> \t") for line in self._lines]
        rows = [*self._heading[2:], *(lines[lines.index(rule) + 1 :] if rule in lines else lines)]
        columns = zip_longest(*(row.removeprefix("|").split("|") for row in rows), fillvalue="")
        longest = [max(map(str.strip, column), key=len)[:300] for column in columns]
        self._heading[2:] = [f"| {' | '.join(longest[: len(cells_of(rule.strip()))])} |"]


def _is_balanced(code: str) -> bool:
    return all(code.count(quote) % 2 == 0 for quote in ('"""', "'''", "`")) and code.rfind("/*") <= code.rfind("*/")
