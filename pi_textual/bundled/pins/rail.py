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
    if pin.is_replied:
        return Text(f"↩ {pin.text}", "dim")
    return Text(pin.text, f"bold {LEVEL_ROLES[pin.level]}" if pin.is_open else "text")


def number(pin: Pin) -> Text:
    return Text(f"#{pin.id}", "dim")


def rail_lines(
    ranked: Sequence[Pin], width: int, max_lines: int, now: datetime, focus_key: str | None = None
) -> list[Text]:
    """Under three lines, which only a short screen asks for, the best pin matters more than the count of the rest."""
    best = next((pin for pin in ranked if pin.is_open), None)
    hint = Text(f" · {focus_key} to answer" if focus_key and best else "", "muted")
    if max_lines == 1:
        more = Text(f" +{len(ranked) - 1}" if len(ranked) > 1 else "", "dim")
        key = Text(f" · {focus_key}" if hint else "", "muted")
        line = Text.assemble("📌", _row(best or ranked[0], now))
        return [
            clip(Text.assemble(clip(line, max(width // 2, width - more.cell_len - key.cell_len)), more, key), width)
        ]
    shown = ranked if len(ranked) < max_lines else ranked[: max(1, max_lines - 2)]
    style = f"bold reverse {LEVEL_ROLES[best.level]}" if best else "bold accent"
    lines = [Text.assemble("📌 ", (f"Pinned for you ({len(ranked)})", style), (" · /pins", "dim"), hint)]
    lines += [_row(pin, now) for pin in shown]
    if hidden := len(ranked) - len(shown):
        lines.append(Text(f"   +{hidden} more · /pins", "dim"))
    return [clip(line, width) for line in lines[:max_lines]]


def _row(pin: Pin, now: datetime) -> Text:
    return Text.assemble(" ", glyph(pin), " ", number(pin), " ", (age(pin, now), "dim"), "  ", words(pin))
