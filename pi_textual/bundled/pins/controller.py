"""The panel and the rail: which of them draws the pins, and what the user's keys do to them."""

from __future__ import annotations

import asyncio
from collections.abc import Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

from pi_textual.bundled.pins.board import Board
from pi_textual.bundled.pins.presence import Move, Presence, Surface
from pi_textual.bundled.pins.sections import Scroll, drawn_order
from pi_textual.bundled.pins.state import Pin
from pi_textual.bundled.pins.text import NOTHING_PINNED, reply_draft, seconds_old
from pi_textual.extensions import ExtensionAPI, Panel

if TYPE_CHECKING:
    from rich.text import Text

    from pi_textual.bundled.pins.frame import Frame

PANEL, RAIL = "pins-panel", "pi-sticky"
_PANEL_COLUMNS = 100
_STEPS = {"up": -1, "k": -1, "down": 1, "j": 1}


@dataclass(frozen=True)
class Choice:
    """The user's last show or hide, as pi-sticky stores it."""

    v: int = 1
    shown: bool = True


class PanelController:
    def __init__(self, pi: ExtensionAPI, board: Board) -> None:
        self._pi, self._ctx, self.board, self._config = pi, pi.ctx, board, board.config
        self._choice = pi.state("pi-sticky.ui", Choice, scope="session")
        self._presence = Presence()
        self._is_sheet = False
        self._selected: Pin | None = None
        self._order: list[Pin] = []
        self._scroll = Scroll()
        self._overhang = 0
        self._ticker: asyncio.Task[Any] | None = None
        # Redrawn at each change.
        self.panels: list[Panel] = []
        board.watch(self._follow)

    @property
    def surface(self) -> Surface:
        """What the panel draws. The rail, or the sheet in its place, draws exactly when this is `hidden`."""
        return "hidden" if self._obstacle or self.is_sheet else self._presence.surface(self._config.rests_open)

    @property
    def is_sheet(self) -> bool:
        """The frame was focused on a screen too narrow for the panel, and is above the editor until it is left."""
        return self.is_focused and self._is_sheet

    @property
    def is_focused(self) -> bool:
        return self._presence.is_focused

    @property
    def selected(self) -> Pin | None:
        return self._selected if self.is_focused else None

    def draw(self, width: int, height: int) -> Frame:
        from pi_textual.bundled.pins.frame import Frame, peek

        if self.surface == "peek":
            return peek(self.board.value.ranked, width, self._pi.now(), self._config.focus_key)
        return self.draw_frame(width, height) if self.surface == "frame" else Frame()

    def draw_frame(self, width: int, height: int) -> Frame:
        from pi_textual.bundled.pins.frame import frame

        ranked, now, key = self.board.value.ranked, self._pi.now(), self._config.focus_key
        drawn = frame(ranked, width, height, now, key, self.selected, self._scroll)
        self._scroll, self._overhang = drawn.scroll, drawn.overhang
        return drawn

    def rail(self, width: int, height: int) -> list[Text]:
        if not self.board.value.pins or self.surface != "hidden":
            return []
        from pi_textual.bundled.pins.rail import rail_lines

        key = self._config.focus_key if self._ctx.ui.has_screen else None
        return rail_lines(self.board.value.ranked, width, min(self._config.max_lines, height), self._pi.now(), key)

    def restore(self) -> None:
        """For a session that has just started: the user's own choice, and nothing else."""
        self._set_presence(Presence(self._choice.value.shown))

    def show(self) -> None:
        self._choose(shown=True)
        self._tell_obstacle()

    def hide(self) -> None:
        self._choose(shown=False)

    def toggle(self) -> None:
        self._choose(shown=self._presence.surface(self._config.rests_open) == "hidden")
        self._tell_obstacle()

    def focus(self) -> None:
        if not (self.board.value.pins and self._ctx.ui.has_screen):
            self._tell_obstacle()
            return
        self._is_sheet = self._ctx.ui.width < _PANEL_COLUMNS
        self._selected, self._scroll = self._order[0], Scroll()
        self.move("focus")
        self._ctx.ui.focus_panel(RAIL if self._is_sheet else PANEL)

    def move(self, move: Move) -> None:
        self._set_presence(self._presence.after(move))

    def press(self, key: str) -> bool:
        """A key in the focused panel. False if it means nothing here."""
        if (pin := self.selected) is None:
            return False
        if key in _STEPS:
            self._step(pin, _STEPS[key])
        elif key in ("enter", "ctrl+j"):  # a terminal may send a line feed for Enter
            self.reply(pin)
        elif key in ("1", "2", "3", "4"):
            if int(key) <= len(pin.options):
                self.reply(pin, int(key) - 1)
        elif key == "d":
            self.board.dismiss([pin])
            self._ctx.ui.notify("One pin was dismissed.")  # the key may have been part of a word meant for the editor
        elif key == "escape":
            self.move("leave")
        else:
            return False
        return True

    def reply(self, pin: Pin, option: int | None = None) -> None:
        """Start a reply in the editor. Nothing is sent."""
        ui = self._ctx.ui
        ui.editor_text = reply_draft(pin, None if option is None else pin.options[option], ui.editor_text)
        self.move("leave")

    def paste(self, text: str) -> None:
        self._ctx.ui.editor_text += text
        self.move("leave")

    def scroll(self, rows: int) -> None:
        self._scroll = self._scroll.by(rows)
        self._refresh()

    @property
    def _obstacle(self) -> str | None:
        """Why the panel cannot be drawn."""
        if not self.board.value.pins:
            return NOTHING_PINNED
        if not self._ctx.ui.has_screen:
            return "The pins panel needs the full-screen app; use /pins."
        if self._ctx.ui.width < _PANEL_COLUMNS:
            return f"The pins panel needs at least {_PANEL_COLUMNS} columns; use /pins."
        return None

    def _tell_obstacle(self) -> None:
        if self._obstacle:
            self._ctx.ui.notify(self._obstacle)

    def _choose(self, *, shown: bool) -> None:
        self._choice.commit(Choice(shown=shown))
        self.move("show" if shown else "hide")

    def _step(self, pin: Pin, step: int) -> None:
        """Through a pin that is cut off, and then to the next."""
        index = self._order.index(pin) + step
        if 0 <= self._scroll.within_pin + step <= self._overhang:
            self.scroll(step)
        elif 0 <= index < len(self._order):
            self._select(self._order[index])
            self._refresh()

    def _select(self, pin: Pin) -> None:
        if pin != self._selected:
            self._selected, self._scroll, self._overhang = pin, Scroll(self._scroll.top), 0

    def _set_presence(self, presence: Presence) -> None:
        was_focused, self._presence = self.is_focused, presence
        if was_focused and not self.is_focused:
            self._scroll = Scroll()
            self._ctx.ui.focus_editor()
        self._refresh()

    def _follow(self, arrived: Sequence[Pin]) -> None:
        self._reorder(drawn_order(self.board.value.ranked))
        if arrived:
            self._scroll = self._scroll if self.is_focused else Scroll()
            self.move("arrive")
        elif self._order:
            self._refresh()
        else:
            self.move("leave")
        if self._ticker:
            self._ticker.cancel()
        self._ticker = self._pi.spawn(self._tick()) if self._order and self._ctx.has_ui else None

    def _reorder(self, order: list[Pin]) -> None:
        """The bar stays on its pin however the order changes, and in its place if that pin goes."""
        if (pin := self.selected) and order:
            successor = order[min(self._order.index(pin), len(order) - 1)]
            self._select(next((each for each in order if each.uid == pin.uid), successor))
        self._order = order

    async def _tick(self) -> None:
        """Wakes when the next pin turns a minute older."""
        while True:
            await asyncio.sleep(min(60 - seconds_old(pin, self._pi.now()) % 60 for pin in self._order))
            self._refresh()

    def _refresh(self) -> None:
        for panel in self.panels:
            panel.refresh()
