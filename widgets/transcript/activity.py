"""The row of a tool call or a shell command: a glyph, a headline, and a body below."""

import re
from collections.abc import Callable
from typing import Literal

from rich.text import Text

from pi_textual.base.units import format_duration
from pi_textual.widgets.parts import Part, parts_of, stretch
from pi_textual.widgets.transcript.items import Item
from pi_textual.widgets.transcript.pictures import picture_rows
from pi_textual.widgets.wrapping import Row, clip, split_lines, wrap

State = Literal["waiting", "running", "done", "failed", "interrupted"]

_GLYPHS: dict[State, Text] = {
    "waiting": Text("○ ", "muted"),
    "running": Text("● ", "accent"),
    "done": Text("✓ ", "success"),
    "failed": Text("✗ ", "error"),
    "interrupted": Text("⊘ ", "warning"),
}
_QUIET_GLYPH = Text("✗ ", "dim")
_GROUP_INDENT = Text("  ")
BODY_INDENT = Text("    ")
_DEFAULT_HINT = " (ctrl+o)"
_FOLDED_ROWS = 3  # for a headline, and for each line of a body
_KEPT_ENDS = 2000  # characters, which fill those rows on any screen
_LONG_LINE = re.compile(rf"(?m)^.{{{2 * _KEPT_ENDS},}}")


class ActivityItem(Item):
    """Subclasses say what the headline and the body are. `expand_key` gives the key that the user has for expanding."""

    dense = True
    fold = "tools"
    state: State = "waiting"
    seconds = 0  # how long it has been running
    count = 1  # how many identical calls in a row this one stands for

    def __init__(self, expand_key: Callable[[], str]) -> None:
        self._expand_key = expand_key

    @property
    def is_quiet(self) -> bool:
        """Whether it is a failure that need not concern the user."""
        return False

    def headline(self) -> Text:
        raise NotImplementedError

    def body(self, expanded: bool) -> Text | None:
        raise NotImplementedError

    def coloured(self, body: Text) -> Text:
        """For colours that take time, which a search can do without."""
        return body

    def parts(self, expanded: bool) -> list[Part]:
        glyph, headline, body = _GLYPHS[self.state], self.headline(), self.coloured(self.body(expanded) or Text())
        if self.is_quiet:
            glyph, headline = _QUIET_GLYPH, Text(headline.plain, "muted")
            body = Text(body.plain, "toolOutput" if expanded else "dim")
        if self.group:
            glyph = Text.assemble(_GROUP_INDENT, glyph)
        headline = Text.assemble(headline, self._suffix())
        if not expanded:
            headline, body = _without_middles(headline), _without_middles(body)

        def lay_out(some: Text, width: int, is_first: bool) -> list[Row]:
            lines = [wrap(headline, width, glyph, hang=True)] if is_first else []
            # An empty stretch of a body is a blank line.
            lines += self.body_rows(some, width, expanded) if some or not body else [wrap(some, width, BODY_INDENT)]
            return [row for rows in lines for row in (rows if expanded else _shorten(rows, width))]

        parts = parts_of(body, lay_out)
        parts[0].text = f"{headline.plain}\n{parts[0].text}"
        if self.pictures:
            parts.append(Part(lambda width: picture_rows(self.pictures, width, expanded, BODY_INDENT)))
        return parts

    def body_rows(self, body: Text, width: int, expanded: bool) -> list[list[Row]]:
        """Those of each line."""
        lines = split_lines(body) if body else ()
        return [wrap(self._with_own_key(line), width, BODY_INDENT, hang=True) for line in lines]

    def searchable(self) -> str:
        return f"{self.headline().plain}\n{self.body(True) or ''}"

    def _with_own_key(self, line: Text) -> Text:
        """Renderers know nothing of key bindings, so their hints name the default."""
        if not (line.plain.startswith("… ") and line.plain.endswith(_DEFAULT_HINT)):
            return line
        key = self._expand_key()
        return Text(line.plain.removesuffix(_DEFAULT_HINT) + (f" ({key})" if key else ""), "dim")

    def _suffix(self) -> Text:
        suffix = Text()
        if self.state == "running" and self.seconds:
            suffix.append(f" · {format_duration(self.seconds)}", "muted")
        if self.state == "interrupted":
            suffix.append(" · interrupted", "warning")
        if self.count > 1:
            is_alarming = self.state == "failed" and not self.is_quiet
            suffix.append(f" ×{self.count}", "bold warning" if is_alarming else "bold")
        return suffix


def _without_middles(text: Text) -> Text:
    """Of very long lines, which would be wrapped only to be shortened."""
    kept, start = [], 0
    for line in _LONG_LINE.finditer(text.plain):
        kept.append(stretch(text, start, line.start() + _KEPT_ENDS))
        start = line.end() - _KEPT_ENDS
    return Text.assemble(*kept, stretch(text, start, len(text))) if kept else text


def _shorten(rows: list[Row], width: int) -> list[Row]:
    """Leave out the middle, since the end of a line often tells the outcome."""
    if len(rows) <= _FOLDED_ROWS:
        return rows
    *kept, cut = rows[: _FOLDED_ROWS - 1]
    shortened = Row(clip(Text.assemble(cut.text, (" …", "muted")), width), cut.lead, cut.joint)
    shortened.fill = cut.fill
    return [*kept, shortened, rows[-1]]
