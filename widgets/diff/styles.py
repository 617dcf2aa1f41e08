"""The styles of changed lines and words. Pi's themes have no such roles, so they follow from those that they have."""

from collections.abc import Mapping

from rich.color import Color, blend_rgb

_SIDES = {"added": ("toolSuccessBg", "toolDiffAdded"), "removed": ("toolErrorBg", "toolDiffRemoved")}
_LINE_STRENGTH, _WORD_STRENGTH = 0.05, 0.27


def diff_styles(colors: Mapping[str, str]) -> dict[str, str]:
    """Where the theme leaves the background to the terminal, the text is coloured instead, as git does it."""
    styles: dict[str, str] = {}
    for side, (background, ink) in _SIDES.items():
        line, words = colors[ink], "reverse"
        if colors[background].startswith("#") and colors[ink] != "default":
            base, full = (Color.parse(colors[role]).get_truecolor() for role in (background, ink))
            line, words = (f"on {blend_rgb(base, full, share).hex}" for share in (_LINE_STRENGTH, _WORD_STRENGTH))
        styles |= {f"{side}Line": line, f"{side}Words": words}
    return styles
