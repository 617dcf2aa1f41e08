"""A panel of plain lines, and the sharing of rows among panels."""

from collections.abc import Callable, Mapping, Sequence

from rich.text import Text
from textual.widget import Widget

from pi_textual.base.text import sanitize
from pi_textual.widgets.fitted import FittedLines
from pi_textual.widgets.lines import Lines
from pi_textual.widgets.wrapping import clip, split_lines

_OVERLAY_SHARE, _NARROWEST_OVERLAY = 0.33, 30


def text_panel(draw: Callable[[int], Sequence[Text | str]]) -> Lines:
    def compose_lines(width: int, rows: int) -> Sequence[Text]:
        texts = [each if isinstance(each, Text) else Text(sanitize(str(each))) for each in draw(width)]
        lines = [clip(line, width) for text in texts for line in split_lines(text)]
        if len(lines) > rows:
            more = Text(f" · +{len(lines) - rows} more", "dim")
            lines[rows - 1 :] = [Text.assemble(clip(lines[rows - 1], width - 2 - more.cell_len), more)]
        # Text lines up with the rest of the screen, unless it brings its own margin or needs every cell.
        has_margin = bool(lines) and lines[0].plain.startswith(" ")
        if has_margin or any(line.cell_len >= width for line in lines):
            return lines
        return [Text.assemble(" ", line) for line in lines]

    return FittedLines(compose_lines)


def share_rows(wishes: Mapping[Widget, int], rows: int, spare: int) -> None:
    """Each panel may take what the later ones leave, and those are kept an even share of their wish, or their least.

    A focused panel comes first, leaves the others only their least, and may take `spare` rows beyond the rest.
    """
    panels = sorted(wishes, key=lambda panel: not panel.has_focus_within)
    shown = [panel for panel in panels if _height(panel)]
    least = _least_rows({panel: wishes[panel] for panel in shown}, rows)

    def portion(panel: Widget, share: int) -> int:
        return max(least[panel], min(wishes[panel], share))

    even = max((most for most in range(rows) if sum(portion(panel, most) for panel in shown) <= rows), default=1)
    share = 1 if any(panel.has_focus_within for panel in shown) else even
    for index, panel in enumerate(panels):
        kept = sum(portion(later, share) for later in panels[index + 1 :] if later in shown)
        panel.styles.max_height = limit = max(1, rows - kept + (spare if panel.has_focus_within else 0))
        rows -= min(limit, _height(panel))


def _least_rows(wishes: Mapping[Widget, int], rows: int) -> dict[Widget, int]:
    """One each, and more for those that ask as long as the rows last."""
    least, left = {}, max(0, rows - len(wishes))
    for panel, wish in wishes.items():
        asked = panel.least_rows if isinstance(panel, FittedLines) else 1
        least[panel] = max(1, min(asked, wish, 1 + left))
        left -= least[panel] - 1
    return least


def stack_overlays(panels: Sequence[Widget], columns: int, rows: int) -> None:
    """One below another at the top right, within `rows`."""
    top = 0
    for panel in panels:
        panel.styles.width = min(columns, max(_NARROWEST_OVERLAY, int(columns * _OVERLAY_SHARE)))
        panel.styles.max_height = max(1, rows - top)
        panel.styles.offset = (0, top)
        top += _height(panel)


def _height(panel: Widget) -> int:
    return panel.outer_size.height if panel.display else 0
