"""Tables: columns under a rule where they fit, and one record after another where they do not."""

from collections.abc import Iterator
from itertools import islice, zip_longest

from rich.text import Text

from pi_textual.widgets.markdown.inline import render_inline
from pi_textual.widgets.wrapping import NOTHING, split_lines, wrap

_GAP = "  "
_NARROWEST = 8


def table_lines(
    cells: list[list[str]], aligns: list[str], width: int, style: str, shown_from: int | None
) -> Iterator[Text]:
    """A table that began earlier is shown from that row of its body on. The rest only counts for the widths."""
    count = len(aligns)
    header, *body = (
        [_cell(source, style if index else f"bold {style}") for source in _fit(row, count)]
        for index, row in enumerate(cells)
    )
    wanted = [max(1, *(cell.cell_len for cell in column)) for column in zip(header, *body, strict=True)]
    room = width - len(_GAP) * (count - 1)
    if sum(min(each, _NARROWEST) for each in wanted) > room:
        yield from _records(header, body, shown_from or 0)
        return
    widths = _share(wanted, room)
    if shown_from is None:
        yield from _row_lines(header, widths, aligns)
        yield Text(_GAP.join("─" * each for each in widths), "mdHr")
    for index, row in islice(enumerate(body), shown_from, None):
        if index and widths != wanted:
            yield NOTHING
        yield from _row_lines(row, widths, aligns)


def _fit(row: list[str], count: int) -> list[str]:
    """Exactly `count` cells. Those in excess join the last."""
    return [*row[: count - 1], " | ".join(row[count - 1 :]), *[""] * count][:count]


def _cell(source: str, style: str) -> Text:
    return Text(" ").join(split_lines(render_inline(source, style)))


def _share(wanted: list[int], room: int) -> list[int]:
    """Narrow columns get what they want, and the wide ones share the rest evenly."""
    widths = list(wanted)
    for done, column in enumerate(sorted(range(len(wanted)), key=wanted.__getitem__)):
        widths[column] = min(wanted[column], room // (len(wanted) - done))
        room -= widths[column]
    return widths


def _row_lines(row: list[Text], widths: list[int], aligns: list[str]) -> Iterator[Text]:
    wrapped = [[each.text for each in wrap(cell, width)] for cell, width in zip(row, widths, strict=True)]
    for pieces in zip_longest(*wrapped, fillvalue=NOTHING):
        line = Text(_GAP).join(map(_aligned, pieces, widths, aligns))
        line.rstrip()
        yield line


def _aligned(piece: Text, width: int, align: str) -> Text:
    spare = width - piece.cell_len
    left = {"text-align:right": spare, "text-align:center": spare // 2}.get(align, 0)
    return Text.assemble(" " * left, piece, " " * (spare - left))


def _records(header: list[Text], body: list[list[Text]], start: int) -> Iterator[Text]:
    for index, row in islice(enumerate(body or [[NOTHING] * len(header)]), start, None):
        if index:
            yield NOTHING
        yield from (Text.assemble(name, ": ", cell) for name, cell in zip(header, row, strict=True))
