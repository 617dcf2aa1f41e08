"""Turns text styled with the theme's colour roles into strips for the screen.

A style is a string of words: Rich's attributes and Pi's colour roles, as in `bold accent` or `text on selectedBg`.
"""

from bisect import bisect_left
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from functools import lru_cache
from itertools import pairwise

from rich.errors import StyleSyntaxError
from rich.segment import Segment
from rich.style import Style
from rich.text import Text
from textual.dom import DOMNode
from textual.strip import Strip
from textual.theme import Theme

from pi_textual.base.text import sanitize

_PLAIN = Style()


class Palette:
    """`colors` maps each role to a colour as Rich spells it: `#rrggbb`, `color(39)` or `default`."""

    def __init__(self, colors: Mapping[str, str]) -> None:
        self.colors = colors
        self._styles: dict[str, Style] = {}
        self._layered_over = lru_cache(maxsize=32)(self._new_layering)

    def style(self, spec: str | Style) -> Style:
        """A style that names an unknown role is no style, so that drawing never fails."""
        if isinstance(spec, Style):
            return spec
        if spec not in self._styles:
            try:
                self._styles[spec] = Style.parse(" ".join(self.colors.get(word, word) for word in spec.split()))
            except StyleSyntaxError:
                self._styles[spec] = Style.null()
        return self._styles[spec]

    def strip(self, line: Text, base: Style = _PLAIN) -> Strip:
        """One line over the style `base`, with whatever could disturb the terminal taken out."""
        return Strip(self.segments(line, base))

    def segments(self, line: Text, base: Style) -> list[Segment]:
        plain, spans = line.plain, line.spans
        cuts = sorted({0, len(plain), *(edge for span in spans for edge in span[:2] if edge < len(plain))})
        layers: list[tuple[str | Style, ...]] = [(line.style,)] * (len(cuts) - 1)
        for start, end, spec in spans:
            for index in range(bisect_left(cuts, start), min(bisect_left(cuts, end), len(layers))):
                layers[index] += (spec,)
        pieces = [plain[start:end] for start, end in pairwise(cuts)]
        if not plain.isprintable():
            pieces = [_printable(piece) for piece in pieces]
        return list(map(Segment, pieces, map(self._layered_over(base), layers)))

    def _new_layering(self, base: Style) -> Callable[[tuple[str | Style, ...]], Style]:
        """Adding styles is slow, and so is looking one up by another."""
        return lru_cache(maxsize=512)(lambda specs: sum(map(self.style, specs), base))


def _printable(text: str) -> str:
    return text if text.isprintable() else sanitize(text).replace("\n", " ").replace("\t", " ")


_NO_ROLES = Palette({})


@dataclass
class PaletteTheme(Theme):
    """A Textual theme that carries its palette."""

    palette: Palette = _NO_ROLES


def palette_of(node: DOMNode) -> Palette:
    theme = node.app.current_theme
    return theme.palette if isinstance(theme, PaletteTheme) else _NO_ROLES
