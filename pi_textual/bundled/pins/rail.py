"""The rail: one line for each pin, above the editor."""

from collections.abc import Sequence
from datetime import datetime

from rich.text import Text

from pi_textual.bundled.pins.state import Level, Pin
from pi_textual.bundled.pins.text import GLYPHS, age
from pi_textual.extensions.drawing import clip

LEVEL_ROLES: dict[Level, str] = {"warning": "warning", "action": "accent", "info": "muted"}


def glyph(pin: Pin) -> Text:
    return Text(GLYPHS[pin.level], "dim" if pin.is_replied else f"bold {LEVEL_ROLES[pin.level]}")


def words(pin: Pin) -> Text:
    return Text(f"↩ {pin.text}", "dim") if pin.is_replied else Text(pin.text, "text")


def number(pin: Pin) -> Text:
    return Text(f"#{pin.id}", "dim" if pin.is_replied else "muted")


def rail_lines(ranked: Sequence[Pin], width: int, max_lines: int, now: datetime) -> list[Text]:
    """Under three lines, which only a short screen asks for, the best pin matters more than the count of the rest."""
    shown = ranked if len(ranked) < max_lines else ranked[: max(1, max_lines - 2)]
    lines = [Text.assemble((f"📌 Pinned for you ({len(ranked)})", "bold accent"), (" · /pins", "dim"))]
    lines += [
        Text.assemble(" ", glyph(pin), " ", number(pin), " ", (age(pin, now), "dim"), "  ", words(pin)) for pin in shown
    ]
    if hidden := len(ranked) - len(shown):
        lines.append(Text(f"   +{hidden} more · /pins", "dim"))
    return [clip(line, width) for line in lines[:max_lines]]
