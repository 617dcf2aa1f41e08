"""The pieces that menus, pickers and dialogs are drawn from."""

from collections.abc import Iterable, Sequence

from rich.text import Text

from pi_textual.base.text import cell_width, graphemes, one_line, sanitize, truncate
from pi_textual.widgets.buffer import Buffer
from pi_textual.widgets.matches import around, marked
from pi_textual.widgets.wrapping import clip, wrap, wrap_columns


def fitted(text: Text, width: int) -> Text:
    """A copy that is exactly `width` cells wide."""
    text = clip(text, width).copy()
    text.pad_right(width - text.cell_len)
    return text


def spread(left: Text, right: Text, width: int) -> Text:
    """`right` at the right edge, unless it would leave `left` too little room."""
    room = width - right.cell_len - 2
    if not right or room < min(left.cell_len, width // 3):
        return fitted(left, width)
    return Text.assemble(fitted(left, room), "  ", right)


def choice_row(text: Text, width: int, highlighted: bool) -> Text:
    """One row of a list. `text` has all of the width but four cells."""
    row = Text.assemble((" › " if highlighted else "   ", "bold accent"), fitted(text, width - 4), " ")
    row.style = "bold on selectedBg" if highlighted else ""
    return row


def tick(is_in_use: bool) -> Text:
    """Marks the row of what is in use now."""
    return Text("● " if is_in_use else "  ", "accent")


def rule(title: str, note: str, width: int) -> Text:
    """`── Title ───── note ──`"""
    end = f" {note} " if note and cell_width(note) < width // 2 else ""
    start = f" {truncate(one_line(title), width - cell_width(end) - 6)} " if title else ""
    middle = "─" * (width - cell_width(start + end) - 4)
    parts = ("──", "borderAccent"), (start, "bold"), (middle, "borderAccent"), (end, "muted"), ("──", "borderAccent")
    return Text.assemble(*parts)


def fits_rule(title: str, width: int) -> bool:
    """Whether `rule` would show all of the title, beside a note."""
    return "\n" not in title and cell_width(title) <= width - min(24, width // 3)


def wrapped(text: str | Text, width: int) -> list[Text]:
    """Lines with a margin of one cell on each side."""
    text = Text(sanitize(text)) if isinstance(text, str) else text
    return [row.text for row in wrap_columns(text, width - 1, Text(" "))]


def excerpt(text: str, width: int, words: Sequence[str] = ()) -> list[Text]:
    """Any amount of text run together for a picker's preview: its start, or the part that has a search's words."""
    part = around(text, words, width // 2, 4 * width) if words else one_line(text[: 8 * width])
    return [row.text for row in wrap(marked(part, words, "muted"), width)]


def hint_lines(hints: Iterable[tuple[str, str]], width: int) -> list[Text]:
    """`enter choose · esc close`, on at most two lines. An action with no key is left out."""
    lines = [Text(" ")]
    for key, meaning in hints:
        if key:
            hint = Text.assemble((key, "muted"), (f" {meaning}", "dim"))
            if len(lines[-1]) > 1 and lines[-1].cell_len + hint.cell_len + 4 > width:
                lines.append(Text(" "))
            lines[-1].append(" · " if len(lines[-1]) > 1 else "", "dim").append_text(hint)
    return lines[:2]


def field_line(buffer: Buffer, placeholder: str, width: int, masked: bool = False) -> Text:
    """A one-line input, scrolled so that its cursor shows."""

    def cells(text: str) -> list[str]:
        return ["•" if masked else each for each in graphemes(text)]

    before = cells(buffer.text[max(0, buffer.cursor - 4 * width) : buffer.cursor])
    under, *after = cells(buffer.text[buffer.cursor : buffer.cursor + 4 * width]) or [" "]
    excess = sum(map(cell_width, before)) - (width - 6)
    while before and excess > 0:
        excess -= cell_width(before.pop(0))
    rest = "".join(after) if buffer.text else (one_line(placeholder), "dim")
    return Text.assemble((" > ", "muted"), "".join(before), (under, "reverse"), rest)
