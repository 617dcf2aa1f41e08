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
    if max_lines == 1:
        return [_only_line(best or ranked[0], len(ranked) - 1, width, now, focus_key)]
    hint = Text(f" · {focus_key} to answer" if focus_key and best else "", "muted")
    shown = ranked if len(ranked) < max_lines else ranked[: max(1, max_lines - 2)]
    style = f"bold reverse {LEVEL_ROLES[best.level]}" if best else "bold accent"
    lines = [Text.assemble("📌 ", (f"Pinned for you ({len(ranked)})", style), (" · /pins", "dim"), hint)]
    lines += [_row(pin, now) for pin in shown]
    if hidden := len(ranked) - len(shown):
        lines.append(Text(f"   +{hidden} more · /pins", "dim"))
    return [clip(line, width) for line in lines[:max_lines]]


def _only_line(pin: Pin, others: int, width: int, now: datetime, focus_key: str | None) -> Text:
    tail = Text(f" +{others}" if others else "", "dim")
    if focus_key and pin.is_open:
        tail.append(f" · {focus_key}", "muted")
    head = clip(Text.assemble("📌", _row(pin, now)), max(width // 2, width - tail.cell_len))
    return clip(Text.assemble(head, tail), width)


def _row(pin: Pin, now: datetime) -> Text:
    return Text.assemble(" ", glyph(pin), " ", number(pin), " ", (age(pin, now), "dim"), "  ", words(pin))
