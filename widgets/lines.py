"""The base of every widget that is a few lines of styled text."""

from collections.abc import Callable, Sequence

from rich.text import Text
from textual.geometry import Region, Size
from textual.strip import Strip
from textual.widget import Widget

from pi_textual.widgets.palette import palette_of


class Lines(Widget):
    """Draws what `compose_lines` gives, and is as tall as that. Call `redraw` when the lines may have changed."""

    DEFAULT_CSS = "Lines { height: auto; width: 1fr; }"
    ALLOW_SELECT = False

    def __init__(self, draw: Callable[[int], Sequence[Text]] = lambda width: ()) -> None:
        super().__init__()
        self._lines_for = draw
        self._composed: tuple[int, Sequence[Text]] | None = None

    def compose_lines(self, width: int) -> Sequence[Text]:
        """The lines for this width: those of `draw`, unless a subclass has its own. Longer ones are cropped."""
        return self._lines_for(width)

    def lines_at(self, width: int) -> Sequence[Text]:
        if self._composed is None or self._composed[0] != width:
            self._composed = (width, self.compose_lines(width))
        return self._composed[1]

    def redraw(self) -> None:
        """Compose again. The screen is laid out anew only if the number of lines changed."""
        before, self._composed = self._composed, None
        if before is None or len(lines := self.lines_at(before[0])) != len(before[1]):
            self.refresh(layout=True)
        elif changed := [row for row, pair in enumerate(zip(lines, before[1], strict=True)) if not _is_same(*pair)]:
            self.refresh(*(Region(0, row, self.size.width, 1) for row in changed))

    def get_content_height(self, container: Size, viewport: Size, width: int) -> int:
        return len(self.lines_at(width))

    def render_line(self, y: int) -> Strip:
        width, style = self.size.width, self.rich_style
        lines = self.lines_at(width)
        if y >= len(lines):
            return Strip.blank(width, style)
        return palette_of(self).strip(lines[y], style).adjust_cell_length(width, style)


def _is_same(new: Text, old: Text) -> bool:
    """Rich leaves the style of the whole out of its comparison."""
    return new == old and new.style == old.style
