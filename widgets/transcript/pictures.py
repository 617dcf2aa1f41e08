"""An image in the transcript: a label, and a small picture in half blocks, which hold two pixels to a cell."""

from collections.abc import Callable, Sequence

from rich.color import Color
from rich.style import Style
from rich.text import Span, Text

from pi_textual.widgets.wrapping import Row, wrap

Pixel = tuple[int, int, int]
Pixels = Sequence[Sequence[Pixel]]
_FOLDED_PICTURES = 3


class Picture:
    """`data` is base64. `load` is called when it first comes into view, and later sets `pixels` or `problem`."""

    def __init__(self, label: str, data: str, load: Callable[["Picture"], None]) -> None:
        self.label, self.data, self._load = label, data, load
        self.pixels: Pixels = ()
        self.problem = ""
        self._is_asked_for = False

    def lines(self, width: int) -> list[Text]:
        """None until it is loaded."""
        if not self._is_asked_for:
            self._is_asked_for = True
            self._load(self)
        pixels = _narrowed(self.pixels, max(1, width))
        return [_half_blocks(*pixels[top : top + 2]) for top in range(0, len(pixels), 2)]


class PictureRow(Row):
    """A click on it opens its picture."""

    __slots__ = ("picture",)

    def __init__(self, picture: Picture, text: Text, lead: int, joint: str) -> None:
        super().__init__(text, lead, joint)
        self.picture = picture


def picture_rows(pictures: Sequence[Picture], width: int, expanded: bool, first: Text) -> list[Row]:
    """`first` stands before the first row. Folded, only the first few labels get their pictures."""
    rows: list[Row] = []
    indent = Text(" " * first.cell_len)
    for number, picture in enumerate(pictures):
        lines = picture.lines(width - len(indent)) if expanded or number < _FOLDED_PICTURES else []
        remark = f" {picture.problem}" if picture.problem else " click or /image to open"
        label = wrap(
            Text.assemble((f"[image {picture.label}]", "accent"), (remark, "dim")), width, indent if rows else first
        )
        rows += [PictureRow(picture, row.text, row.lead, row.joint) for row in label]
        # All layout, so that none of it is copied or searched.
        rows += [PictureRow(picture, indent + line, len(indent) + len(line), "") for line in lines]
    return rows


def _narrowed(pixels: Pixels, width: int) -> Pixels:
    if not pixels or len(pixels[0]) <= width:
        return pixels
    step = -(-len(pixels[0]) // width)
    return [row[::step] for row in pixels[::step]]


def _half_blocks(upper: Sequence[Pixel], lower: Sequence[Pixel] = ()) -> Text:
    spans = []
    for column, pixel in enumerate(upper):
        below = Color.from_rgb(*lower[column]) if lower else None
        spans.append(Span(column, column + 1, Style(color=Color.from_rgb(*pixel), bgcolor=below)))
    return Text("▀" * len(upper), spans=spans)
