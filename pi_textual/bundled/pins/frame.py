"""The panel's lines: a table of rows, a window onto it, and the border around that."""

from collections.abc import Sequence
from datetime import datetime
from typing import NamedTuple

from rich.text import Text

from pi_textual.bundled.pins.rail import LEVEL_ROLES, glyph, number, words
from pi_textual.bundled.pins.sections import Heading, Scroll, sections
from pi_textual.bundled.pins.state import LEVELS, Pin
from pi_textual.bundled.pins.text import GLYPHS, age
from pi_textual.extensions.drawing import clip, wrap
from pi_textual.extensions.helpers import cell_width, plural

# The border and a space, on either side of a row.
_EDGE = 2
_MARKER_WIDTH, _HANGING_INDENT = 3, 2
# Text gets this much before the column of ids and ages grows beyond its need, up to its widest.
_AMPLE_TEXT, _WIDEST_TAIL = 38, 11
_NARROWEST_TEXT = 12
_LONGEST_AGE = len("59m")
_OPTION_GAP = 3
# Between the words and the column of ids and ages, which would otherwise read as part of them.
_TAIL_GAP = 3


class Row(NamedTuple):
    """A heading has no `pin`. `options` has the screen columns of each option that the row names."""

    text: Text
    pin: Pin | None = None
    options: Sequence[range] = ()


class Frame(NamedTuple):
    """What is on screen, borders included."""

    rows: Sequence[Row] = ()
    scroll: Scroll = Scroll()
    overflows: bool = False
    # By how many rows the selected pin is taller than the window.
    overhang: int = 0

    def option_at(self, x: int, y: int) -> tuple[Pin, int] | None:
        row = self.rows[y] if 0 <= y < len(self.rows) else Row(Text())
        return next(((row.pin, index) for index, columns in enumerate(row.options) if row.pin and x in columns), None)


def peek(ranked: Sequence[Pin], width: int, now: datetime, focus_key: str | None) -> Frame:
    best, inner = ranked[0], width - 2 * _EDGE
    rows = _pin_rows(best, inner, _tail_width([best], inner, now), now, is_selected=False, is_cut=True)
    return Frame(_bordered(rows, ranked, width, _hint(None, focus_key), _border_role(ranked, None)))


def frame(
    ranked: Sequence[Pin],
    width: int,
    height: int,
    now: datetime,
    focus_key: str | None,
    selected: Pin | None,
    scroll: Scroll,
) -> Frame:
    """The full frame, scrolled as near to `scroll` as keeps the selected pin in view. Only a focused one has a bar."""
    table, room = _table(ranked, width - 2 * _EDGE, now, selected), max(1, height - 2)
    rows, scroll = _window(table, room, selected, scroll)
    role = _border_role(ranked, selected)
    more = (scroll.top > 0, scroll.top + room < len(table))
    overhang = max(0, sum(row.pin == selected for row in table) - room) if selected else 0
    return Frame(_bordered(rows, ranked, width, _hint(selected, focus_key), role, more), scroll, any(more), overhang)


def _border_role(ranked: Sequence[Pin], selected: Pin | None) -> str:
    if waiting := next((pin for pin in ranked if pin.is_open), None):
        return f"bold {LEVEL_ROLES[waiting.level]}"
    return "borderAccent" if selected else "border"


def _table(ranked: Sequence[Pin], width: int, now: datetime, selected: Pin | None) -> list[Row]:
    rows, parts, tail = [], sections(ranked), _tail_width(ranked, width, now)
    for heading, pins in parts.items():
        if len(parts) > 1:
            rows.append(_heading_row(heading))
        for pin in pins:
            is_selected = pin == selected
            rows += _pin_rows(pin, width, tail, now, is_selected=is_selected, is_cut=pin.compact and not is_selected)
            rows += _option_rows(pin, width) if is_selected else _first_options(pin, width)
    return rows


def _window(table: list[Row], room: int, selected: Pin | None, scroll: Scroll) -> tuple[list[Row], Scroll]:
    top = max(0, min(scroll.top, len(table) - room))
    own = [index for index, row in enumerate(table) if selected and row.pin == selected]
    if not own:
        return table[top : top + room], Scroll(top)
    start, end = own[0], own[-1] + 1
    heading = max((index for index in range(start) if table[index].pin is None), default=None)
    if len(own) >= room:
        top = max(start, min(start + scroll.within_pin, end - room))
        return table[top : top + room], Scroll(top, top - start)
    if heading is None:
        top = max(end - room, min(top, start))
        return table[top : top + room], Scroll(top)
    top = max(end - room, min(top, start - 1))
    return [table[min(heading, top)], *table[top + 1 : top + room]], Scroll(top)


def _heading_row(heading: Heading) -> Row:
    if heading.level is None:
        return Row(Text(" " * _MARKER_WIDTH + heading.name, "bold text"))
    return Row(Text(f" {GLYPHS[heading.level]} {heading.name}", "muted"))


def _tail_width(pins: Sequence[Pin], width: int, now: datetime) -> int:
    """Room is kept for an age of three characters, so that text does not reflow as minutes pass."""
    ids = max(len(number(pin)) for pin in pins)
    ages = max(_LONGEST_AGE, *(len(age(pin, now)) for pin in pins))
    room = width - _MARKER_WIDTH - 1
    if room - (ids + 1 + ages) < _NARROWEST_TEXT:
        return max(ids, ages)
    return max(ids + 1 + ages, min(_WIDEST_TAIL, room - _AMPLE_TEXT))


def _pin_rows(pin: Pin, width: int, tail: int, now: datetime, *, is_selected: bool, is_cut: bool) -> list[Row]:
    column = max(0, width - tail - 1)
    room = column - _MARKER_WIDTH
    if room > _NARROWEST_TEXT:
        room -= _TAIL_GAP - 1
    if is_cut:
        first, *rest = [clip(words(pin), room)]
    else:
        first, *rest = [row.text for row in wrap(words(pin), room, rest=Text(" " * _HANGING_INDENT))]
    marker = Text("› ", "bold accent") if is_selected else Text.assemble(" ", glyph(pin), " ")
    lines = [Text.assemble(marker, first), *(Text.assemble(" " * _MARKER_WIDTH, line) for line in rest)]
    old = Text(age(pin, now), "dim")
    if not rest and len(number(pin)) + 1 + len(old) <= tail:
        tails = [Text.assemble(number(pin), " ", old)]
    else:
        tails = [number(pin)] if is_cut else [number(pin), old]
    lines += [Text()] * (len(tails) - len(lines))
    for index, each in enumerate(tails):
        lines[index] = _fitted(Text.assemble(_fitted(lines[index], column), " ", each), width)
    if is_selected:
        lines[0].stylize("on selectedBg")
    return [Row(line, pin) for line in lines]


def _first_options(pin: Pin, width: int) -> list[Row]:
    """One row, or none. Options that do not fit are left off whole, and counted."""
    if not pin.options or cell_width(f"1 {pin.options[0]}") > width:
        return []
    row = _option_rows(pin, width)[0]
    more = Text(f"  +{len(pin.options) - len(row.options)}", "dim")
    if len(row.options) < len(pin.options) and row.text.cell_len + more.cell_len <= width:
        row = row._replace(text=Text.assemble(row.text, more))
    return [row]


def _option_rows(pin: Pin, width: int) -> list[Row]:
    """An option that does not fit goes to the next row whole, and is wrapped only if no row could hold it."""
    rows: list[Row] = []
    for index, label in enumerate(pin.options):
        digit = Text(f"{index + 1} ", "dim" if pin.is_replied else "bold accent")
        for part in wrap(Text(label, "dim" if pin.is_replied else "text"), width, digit):
            text, start = part.text, rows[-1].text.cell_len + _OPTION_GAP if rows else 0
            if rows and start + digit.cell_len + cell_width(label) <= width:
                before = rows.pop()
                text, columns = Text.assemble(before.text, " " * _OPTION_GAP, text), before.options
            else:
                start, columns = 0, [range(0)] * index
            rows.append(Row(text, pin, [*columns, range(_EDGE + start, _EDGE + text.cell_len)]))
    return rows


def _title(pins: Sequence[Pin]) -> Text:
    warnings, actions, facts = (sum(pin.level == level for pin in pins) for level in LEVELS)
    title = Text.assemble(("📌 Pinned", "bold text"))
    waiting = {pin.level for pin in pins if pin.is_open}
    for count, label, role in (
        (warnings, plural(warnings, "warning"), "bold reverse warning" if "warning" in waiting else "warning"),
        (actions, f"{actions} needs you", "bold reverse accent" if "action" in waiting else "accent"),
        (facts, f"{facts} more" if warnings or actions else str(facts), "muted"),
    ):
        if count:
            title.append(" · ", "dim").append(label, role)
    return title


def _hint(selected: Pin | None, focus_key: str | None) -> Text:
    if selected is None:
        return Text(f"{focus_key} to reply" if focus_key else "", "muted")
    answer = f"1–{len(selected.options)} answer · " if selected.options else ""
    return Text(f"{answer}↑↓/jk move · Enter reply · d dismiss · Esc back", "muted")


def _bordered(
    rows: Sequence[Row], pins: Sequence[Pin], width: int, hint: Text, role: str, more: Sequence[bool] = (False, False)
) -> list[Row]:
    def edge(corners: str, label: Text) -> Row:
        inside = Text.assemble(" ", clip(label, width - 2 * _EDGE), " ") if label else Text()
        return Row(Text.assemble((corners[0], role), inside, ("─" * (width - 2 - inside.cell_len) + corners[1], role)))

    more_above, more_below = more
    sides = [("│", role)] * len(rows)
    if more_above:
        sides[0] = ("▲", "muted")
    if more_below:
        sides[-1] = ("▼", "muted")
    body = [
        row._replace(text=Text.assemble(("│ ", role), _fitted(row.text, width - 2 * _EDGE), " ", side))
        for row, side in zip(rows, sides, strict=True)
    ]
    return [edge("╭╮", _title(pins)), *body, edge("╰╯", hint)]


def _fitted(line: Text, width: int) -> Text:
    cut = clip(line, width)
    return Text.assemble(cut, " " * (width - cut.cell_len))
