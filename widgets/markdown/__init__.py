"""Markdown as rows of styled text. Nothing is swallowed: what is not understood, HTML included, stays as text."""

from __future__ import annotations

import re
from functools import partial
from typing import TYPE_CHECKING

from rich.text import Text

from pi_textual.base.text import sanitize
from pi_textual.widgets.parts import Part
from pi_textual.widgets.wrapping import Row, wrap

if TYPE_CHECKING:
    from pi_textual.widgets.markdown.sections import Section

__all__ = ["Markdown", "markdown_lines"]

# What the next delta may go on with: an escape sequence, a CR LF or a surrogate pair.
_MAY_GO_ON = re.compile("[\x1b\x90-\x9f\r\ud800-\udbff]")
_LONGEST_ESCAPE = 2000


def markdown_lines(source: str, width: int) -> list[Text]:
    """Markdown as lines of at most `width` cells, styled with the theme's roles."""
    return [row.text for row in Markdown(source).rows(width)]


class Markdown:
    """A document that may still be growing. A part of it is parsed only when its rows are asked for."""

    def __init__(self, source: str = "", style: str = "") -> None:
        from pi_textual.widgets.markdown.sections import Cutter  # the parser is slow to import

        self._style = style
        self._cutter = Cutter()
        self._settled: list[Part] = []
        self._last: dict[Section, Part] = {}
        self._unread = [source]

    def append(self, text: str) -> None:
        self._unread.append(text)

    def rows(self, width: int) -> list[Row]:
        return [row for part in self.parts() for row in part.rows(width)]

    def parts(self) -> list[Part]:
        """More text changes only the last."""
        text = "".join(self._unread)
        held = _MAY_GO_ON.search(text, max(text.rfind("\n") + 1, len(text) - _LONGEST_ESCAPE))
        end = held.start() if held else len(text)
        self._unread = [text[end:]]
        self._settled += [self._part(each) for each in self._cutter.add(sanitize(text[:end])) if each.shows]
        last = self._cutter.last
        last = last._replace(text=last.text + sanitize(text[end:]))
        self._last = {last: self._part(last)} if last.shows else {}
        return [*self._settled, *self._last.values()]

    def _part(self, section: Section) -> Part:
        return self._last.get(section) or Part(partial(_lay_out, section, self._style), section.text)


def _lay_out(section: Section, style: str, width: int) -> list[Row]:
    from pi_textual.widgets.markdown.layout import lay_out

    if section.is_plain:
        joint = section.text[0] if section.text[0] in " \n" else ""
        rows = wrap(Text(section.text[len(joint) :], style), width)
        rows[0].joint = joint
        return rows
    return lay_out(section.opener, section.text, width, style)
