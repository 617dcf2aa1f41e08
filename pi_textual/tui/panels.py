"""Puts the extensions' panels on the screen, and keeps them from crowding or crashing it."""

from collections.abc import Callable, Mapping, Sequence
from typing import Any

from textual.containers import VerticalGroup
from textual.screen import Screen
from textual.widget import Widget

from pi_textual.extensions.host import FAULTS
from pi_textual.extensions.ui import Panel
from pi_textual.tui.internals.guard import absorb, guard
from pi_textual.widgets.lines import Lines
from pi_textual.widgets.slots import share_rows, stack_overlays, text_panel


class Panels:
    def __init__(self, screen: Screen[Any], report: Callable[[Panel, BaseException], None]) -> None:
        self.above, self.below = VerticalGroup(), VerticalGroup()
        self._screen, self._report = screen, report
        self._widgets: dict[Panel, Widget] = {}
        self._wanted: Sequence[Panel] | None = None

    def show(self, panels: Sequence[Panel]) -> None:
        """These are all the panels now. They are made a moment later, once the `setup` that asked has ended."""
        self._wanted = panels
        self._screen.call_next(self._mount_wanted)

    def _mount_wanted(self) -> None:
        """Panels that were there already keep their widgets."""
        if (panels := self._wanted) is None:
            return
        self._wanted = None
        for gone in self._widgets.keys() - panels:
            self._widgets.pop(gone).remove()
        self._widgets = {panel: self._widgets.get(panel) or self._mount(panel) for panel in panels}
        order = {widget: index for index, widget in enumerate(self._widgets.values())}
        for slot in (self.above, self.below):
            slot.sort_children(key=lambda child: order.get(child, 0))

    def refresh(self, panel: Panel) -> None:
        widget = self._widgets.get(panel)
        if isinstance(widget, Lines):
            try:
                widget.redraw()
            except FAULTS as error:
                if not absorb(widget, error):
                    raise
        elif widget:
            widget.refresh(layout=True)

    def refresh_all(self) -> None:
        for panel in self._widgets:
            self.refresh(panel)

    def focus(self, key: str) -> None:
        self._mount_wanted()
        for panel, widget in self._widgets.items():
            if panel.key == key:
                parts = widget.walk_children(Widget, with_self=True)
                self._screen.set_focus(next((part for part in parts if part.focusable), self._screen.focused))

    @property
    def has_focus(self) -> bool:
        return any(widget.has_focus_within for widget in self._widgets.values())

    def fit(self, rows: int, spare: int, others: Mapping[Widget, int]) -> None:
        """Share `rows` among the panels beside the editor and `others`, which come with the rows that they want.

        A focused panel may take `spare` rows more. The overlays get at most half the screen.
        """
        overlays = [widget for panel, widget in self._widgets.items() if panel.slot == "top_right"]
        width, height = self._screen.size
        # The text form tells how tall a panel would like to be. Its widget's own height depends on what it was given.
        beside = ((panel, widget) for panel, widget in self._widgets.items() if widget not in overlays)
        wishes = {widget: len(panel.lines(width)) if panel.lines else 1 for panel, widget in beside}
        share_rows({**wishes, **others}, rows, spare)
        stack_overlays(overlays, width, height // 2)

    def _mount(self, panel: Panel) -> Widget:
        try:
            widget = panel.widget() if panel.widget else _text_form(panel)
            guard(widget, lambda error: self._replace(panel, error))
        except FAULTS as error:
            self._report(panel, error)
            widget = _text_form(panel)
        return self._place(panel, widget)

    def _replace(self, panel: Panel, error: BaseException) -> None:
        """A widget that failed gives way to the panel's text form."""
        self._report(panel, error)
        if panel in self._widgets:
            broken = self._widgets[panel]
            broken.display = False
            broken.remove()
            self._widgets[panel] = self._place(panel, _text_form(panel))

    def _place(self, panel: Panel, widget: Widget) -> Widget:
        if panel.slot == "top_right":
            widget.styles.layer, widget.styles.dock = "overlay", "right"
            widget.focus_on_click = lambda: False  # type: ignore[method-assign]
            stack_overlays([widget], self._screen.size.width, self._screen.size.height // 2)
            self._screen.mount(widget)
        else:
            (self.above if panel.slot == "above_editor" else self.below).mount(widget)
        return widget


def _text_form(panel: Panel) -> Widget:
    return text_panel(panel.lines or (lambda width: ()))
