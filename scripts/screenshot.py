"""Make the README's picture from the real demo, at the moment when it has pinned its question.

Usage: python scripts/screenshot.py [OUTPUT]
"""

import asyncio
import os
import re
import sys
from collections.abc import Iterator, Sequence
from html import escape
from pathlib import Path

from rich.cells import cell_len
from rich.color import Color
from rich.segment import Segment
from rich.style import Style

from pi_textual.demo import demo_options
from pi_textual.extensions import WorkEnded
from pi_textual.runtime.wiring import connect
from pi_textual.tui.app import PitApp
from pi_textual.tui.ui_bridge import ScreenDisplay

COLUMNS, ROWS = 120, 40
CELL_WIDTH, CELL_HEIGHT, MARGIN = 9, 20, 14
TITLE = "pit's demo: a diff, a job, a false done that the check sent back, and a pinned question"
FONTS = "ui-monospace, 'SF Mono', Menlo, Consolas, 'DejaVu Sans Mono', 'Liberation Mono', monospace"
# Fonts leave gaps in box lines, so they are drawn. Each path starts at the middle of its cell.
_X, _Y = CELL_WIDTH / 2, CELL_HEIGHT / 2
BOX_LINES = {
    "│": f"m0 {-_Y}v{2 * _Y}",
    "├": f"h{_X}m{-_X} {-_Y}v{2 * _Y}",
    "└": f"m0 {-_Y}v{_Y}h{_X}",
    "╭": f"m0 {_Y}v{_X - _Y}q0 {-_X} {_X} {-_X}",
    "╮": f"m0 {_Y}v{_X - _Y}q0 {-_X} {-_X} {-_X}",
    "╰": f"m0 {-_Y}v{_Y - _X}q0 {_X} {_X} {_X}",
    "╯": f"m0 {-_Y}v{_Y - _X}q0 {_X} {-_X} {_X}",
}


async def play_demo(pace: float = 1) -> list[list[Segment]]:
    """The rows of the screen. Only at the real pace does the job outlast the other work."""
    with demo_options({"PATH": os.environ["PATH"]}, is_attended=True, pace=pace) as options:
        display, is_waiting = ScreenDisplay(), asyncio.Event()
        client = connect(options, display)
        client.subscribe(lambda event: isinstance(event, WorkEnded) and is_waiting.set())
        app = PitApp(client, display)
        try:
            async with app.run_test(size=(COLUMNS, ROWS)) as pilot:
                await asyncio.wait_for(is_waiting.wait(), 120)
                await pilot.pause(1)  # the footer follows a moment later
                return [list(strip) for strip in app.screen._compositor.render_strips()]
        finally:
            await client.close()


def to_svg(rows: Sequence[Sequence[Segment]], title: str = TITLE) -> str:
    """Each word is put in its own cells, so that the columns hold in whichever font the reader has."""
    width = Segment.get_line_length(list(rows[0])) * CELL_WIDTH + 2 * MARGIN
    height = len(rows) * CELL_HEIGHT + 2 * MARGIN
    page = _hex((rows[0][0].style or Style()).bgcolor)
    parts = [
        f'<svg xmlns="http://www.w3.org/2000/svg" width="{width}" height="{height}" viewBox="0 0 {width} {height}" '
        f'font-family="{FONTS}" font-size="15" role="img">',
        f"<title>{title}</title>",
        f'<rect width="{width}" height="{height}" rx="10" fill="{page}"/>',
    ]
    for number, row in enumerate(rows):
        x, y = MARGIN, MARGIN + number * CELL_HEIGHT
        for text, style, _ in Segment.simplify(row):
            parts += _draw(text, style or Style(), x, y, page)
            x += cell_len(text) * CELL_WIDTH
    return "\n".join([*parts, "</svg>\n"])


def _draw(text: str, style: Style, left: int, top: int, page: str) -> Iterator[str]:
    ink, paper = _hex(style.color), _hex(style.bgcolor)
    if style.reverse:
        ink, paper = paper, ink
    width, middle = cell_len(text) * CELL_WIDTH, top + _Y
    if paper != page:
        yield f'<rect x="{left}" y="{top}" width="{width}" height="{CELL_HEIGHT}" fill="{paper}"/>'
    if style.strike:
        yield f'<path d="M{left} {middle}h{width}" stroke="{ink}"/>'
    face = ' font-weight="bold"' * bool(style.bold) + ' font-style="italic"' * bool(style.italic)
    for match in re.finditer(r"─+|[!-~]+|\S", text):
        word, x = match[0], left + cell_len(text[: match.start()]) * CELL_WIDTH
        if line := f"m{-_X} 0h{len(word) * CELL_WIDTH}" if word[0] == "─" else BOX_LINES.get(word):
            yield f'<path d="M{x + _X} {middle}{line}" stroke="{ink}" fill="none"/>'
        else:
            fit = f' textLength="{len(word) * CELL_WIDTH}"' if len(word) > 1 else ""
            yield f'<text x="{x}" y="{top + 15}" fill="{ink}"{face}{fit}>{escape(word)}</text>'


def _hex(color: Color | None) -> str:
    return (color or Color.default()).get_truecolor().hex


if __name__ == "__main__":
    os.environ.pop("NO_COLOR", None)
    output = Path(sys.argv[1]) if sys.argv[1:] else Path(__file__).parents[1] / "docs/screenshot.svg"
    output.write_text(to_svg(asyncio.run(play_demo())), encoding="utf-8")
