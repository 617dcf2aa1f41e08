"""The widget that shows a document. Its cost depends on the size of the screen, not of the session."""

import asyncio
import time
from collections.abc import Callable, Iterable
from itertools import islice

from rich.text import Span, Text
from textual import events
from textual.geometry import Region
from textual.message import Message
from textual.strip import Strip
from textual.widget import Widget

from pi_textual.widgets.bindings import bindings_of
from pi_textual.widgets.transcript.document import PAUSE_SECONDS, START, Document, Earlier, Position
from pi_textual.widgets.transcript.items import Fold, Item, PromptItem
from pi_textual.widgets.transcript.painter import MARGIN, Painter
from pi_textual.widgets.transcript.pictures import Picture, PictureRow
from pi_textual.widgets.transcript.search import Search
from pi_textual.widgets.transcript.selection import Selection, cell_at, spanning, word_at
from pi_textual.widgets.wrapping import BLANK, Row

_WHEEL_LINES = 3
_FRAME_SECONDS = 1 / 15


class Transcript(Widget):
    """Follows new output while at the bottom, and otherwise holds still."""

    DEFAULT_CSS = "Transcript { height: 1fr; width: 1fr; }"
    ALLOW_SELECT = False  # Textual's selection needs a line number for every row of the session

    class Selected(Message):
        """The user finished selecting `text` with the mouse."""

        def __init__(self, text: str) -> None:
            super().__init__()
            self.text = text

    class PictureChosen(Message):
        """The user wants to see the image itself."""

        def __init__(self, picture: Picture) -> None:
            super().__init__()
            self.picture = picture

    def __init__(self) -> None:
        super().__init__()
        self.document = Document(self._shift)
        self.search: Search | None = None
        self._held: Position | None = None  # the top row, or None while following
        self._next_step: asyncio.TimerHandle | None = None  # of a jump far into the earlier history
        self._has_news = False
        self._covered_rows = 0
        self._selection: Selection | None = None
        self._drag_start: Selection | None = None
        self._toggled: tuple[Item, Position | None] | None = None  # by the last click, and what was held before
        self._frame: list[Strip] | None = None
        self._painter = Painter(self)
        self._is_frame_due = False
        self._frame_cost = 0.0

    # Content

    def replace(self, items: list[Item], earlier: Earlier = ()) -> None:
        """`earlier` makes the items before these, once they are wanted."""
        self.document.replace(items, earlier)
        self._selection = None
        self.scroll_to_bottom()

    def append(self, item: Item) -> None:
        self.document.items.append(item)
        self._has_news = True
        self.redraw()

    def discard(self, item: Item) -> None:
        if (index := self.document.index(item)) is None:
            return
        del self.document.items[index]
        if self._held and self._held.item > index:
            self._held = self._held.shifted(-1)
        elif self._held and self._held.item == index:
            self._held = Position(index)
        if self._selection and self._selection.end.position.item >= index:
            self._selection = None
        self.redraw()

    def rearrange(self, start: int, items: list[Item]) -> None:
        """These take the place of the items from `start` on. The view stays with the item that it is on."""
        before = self.document.items[start:]
        if before != items:
            self.document.items[start:] = items
            if self._held and 0 <= self._held.item - start < len(before):
                top = before[self._held.item - start]
                self._held = self._held._replace(item=start + items.index(top)) if top in items else Position(start)
            if self._selection and self._selection.end.position.item >= start:
                self._selection = None
        self.redraw()

    def redraw(self) -> None:
        if self._frame is not None:
            self._frame = None
            self.refresh()

    def invalidate(self) -> None:
        """Any item may look different now."""
        self.document.forget_layouts()
        self.redraw()

    def redraw_soon(self) -> None:
        """For changes that come in a stream. Frames that are costly to lay out come less often, so keys stay quick."""
        self._has_news = True
        if not self._is_frame_due:
            self._is_frame_due = True
            # Textual's own timers never fire when they are set from a task outside the app.
            delay = max(_FRAME_SECONDS, 4 * self._frame_cost)
            asyncio.get_running_loop().call_later(delay, self.call_later, self._draw_due_frame)

    def toggle(self, fold: Fold) -> None:
        self.document.set_open(fold, not self.document.is_open(fold))
        if self._held and self._held < self.document.end and self.document.items[self._held.item].fold == fold:
            self._held = Position(self._held.item)
        self.clear_selected()

    # Scrolling

    def scroll_lines(self, count: int) -> None:
        top = self.document.move(self._top, count)
        while top == START and self.document.read_earlier():
            top = self.document.move(self._top, count)
        self._hold(top)

    def scroll_pages(self, count: float) -> None:
        self.scroll_lines(round(count * max(2, self._page - 1)))

    def scroll_to_top(self) -> None:
        self.document.read_earlier()
        if self.document.is_whole:
            self._hold(START)
        else:
            self._go_on_with(self.scroll_to_top)

    def scroll_to_bottom(self) -> None:
        self._go_on_with(None)
        self._held = None
        self.redraw()

    def scroll_prompts(self, count: int) -> None:
        items, top = self.document.items, self._top
        above, below = range(min(top.item, len(items) - 1), -1, -1), range(top.item + 1, len(items))
        if not self._hold_first_prompt(index for index in (above if count < 0 else below) if Position(index) != top):
            if count < 0:
                self._seek_earlier_prompt()
            else:
                self._hold(self.document.end)

    def show_match(self) -> None:
        """Bring the search's current match into view."""
        position = self.search.reveal() if self.search else None
        if position and all(position != shown for shown, _ in self._visible()):
            self._hold(self.document.move(position, -(self._page // 2)))
        self.redraw()

    def make_room(self, rows: int) -> None:
        """This many rows at the bottom are covered by a dialog."""
        if rows != self._covered_rows:
            self._covered_rows = rows
            self.redraw()

    @property
    def _page(self) -> int:
        """The rows for content. The one after them is blank, or holds the cue."""
        return max(1, self.size.height - self._covered_rows - 1)

    @property
    def _top(self) -> Position:
        return self._held or self.document.move(self.document.end, -self._page)

    def _hold_first_prompt(self, indexes: Iterable[int]) -> bool:
        found = next((index for index in indexes if isinstance(self.document.items[index], PromptItem)), None)
        if found is not None:
            self._hold(Position(found))
        return found is not None

    def _seek_earlier_prompt(self) -> None:
        known = len(self.document.items)
        if not self.document.read_earlier():
            self._hold(START)
        elif not self._hold_first_prompt(reversed(range(len(self.document.items) - known))):
            self._go_on_with(self._seek_earlier_prompt)

    def _go_on_with(self, step: Callable[[], None] | None) -> None:
        """After the app has had a turn. Any other move calls it off."""
        if self._next_step:
            self._next_step.cancel()
        self._next_step = asyncio.get_running_loop().call_later(PAUSE_SECONDS, step) if step else None

    def _hold(self, top: Position) -> None:
        self._go_on_with(None)
        if self._held is None:
            self._has_news = False
        self._held = top
        self._follow_if_at_bottom()
        self.redraw()

    def _shift(self, count: int) -> None:
        self._held = self._held.shifted(count) if self._held else None
        self._selection = self._selection.shifted(count) if self._selection else None
        self._drag_start = self._drag_start.shifted(count) if self._drag_start else None
        self._toggled = None

    def _follow_if_at_bottom(self) -> None:
        if self._held and self.document.move(self._held, self._page) == self.document.end:
            self._held = None

    def _visible(self) -> list[tuple[Position, Row]]:
        top = self._top
        while top == START and self.document.read_earlier():
            top = self._top
        return list(islice(self.document.walk(top), self._page))

    # Mouse

    @property
    def selected_text(self) -> str:
        return self._selection.text(self.document) if self._selection else ""

    def clear_selected(self) -> None:
        self._selection = None
        self.redraw()

    def on_mouse_scroll_up(self, event: events.MouseScrollUp) -> None:
        event.stop()
        self.scroll_lines(-_WHEEL_LINES)

    def on_mouse_scroll_down(self, event: events.MouseScrollDown) -> None:
        event.stop()
        self.scroll_lines(_WHEEL_LINES)

    def on_mouse_down(self, event: events.MouseDown) -> None:
        if event.button == 1:
            self.clear_selected()
            self._drag_start = cell_at(*self._under(event))
            self.capture_mouse()

    def on_mouse_move(self, event: events.MouseMove) -> None:
        if self._drag_start:
            if not 0 < event.y < self._page:
                self.scroll_lines(1 if event.y > 0 else -1)
            if (here := cell_at(*self._under(event))) != self._drag_start or self._selection:
                self._selection = spanning(self._drag_start, here)
                self.redraw()

    def on_mouse_up(self) -> None:
        self._drag_start = None
        self.release_mouse()
        self._announce_selection()

    def on_click(self, event: events.Click) -> None:
        if self._selection or event.button != 1:
            return
        toggled, self._toggled = self._toggled, None
        position, row, _ = self._under(event)
        if isinstance(row, PictureRow) and event.y < self._page:
            if event.chain == 1:
                self.post_message(self.PictureChosen(row.picture))
        elif event.chain > 1:
            if toggled:  # the first click of the two was not meant to expand anything
                item, self._held = toggled
                self.document.toggle(item)
            self._selection = word_at(*self._under(event))
            self._announce_selection()
        elif self._held and event.y == self._page:
            self._held = None
        elif row is not BLANK and (item := self.document.items[position.item]).fold:
            self._toggled, top, start = (item, self._held), self._top, Position(position.item)
            self.document.toggle(item)
            if self._held or self._top > start:
                self._hold(min(top, start))
        self.redraw()

    def _under(self, event: events.MouseEvent) -> tuple[Position, Row, int]:
        visible, y = self._visible(), max(0, min(event.y, self._page - 1))
        position, row = visible[y] if y < len(visible) else (self.document.end, BLANK)
        return position, row, event.x - MARGIN

    def _announce_selection(self) -> None:
        if text := self.selected_text:
            self.post_message(self.Selected(text))

    # Drawing

    def render_lines(self, crop: Region) -> list[Strip]:
        # Bypasses Textual's styling, which would make every strip anew.
        if self._frame is None or self._painter.is_stale:
            self._frame = self._compose_frame()
        return [strip.crop(crop.x, crop.right) for strip in self._frame[crop.y : crop.bottom]]

    def _draw_due_frame(self) -> None:
        self._is_frame_due = False
        started, before = time.thread_time(), self._frame
        self._frame = self._compose_frame()
        self._frame_cost = min(0.25, time.thread_time() - started)
        if self._frame != before:
            self.refresh()

    def _compose_frame(self) -> list[Strip]:
        if (width := max(4, self.size.width - 2 * MARGIN)) != self.document.width:
            self._held, self._selection = self.document.rewrap(width, self._held), None
        self._follow_if_at_bottom()
        rows = [(row, self._highlights(position, row)) for position, row in self._visible()]
        rows.append((self._cue() if self._held else BLANK, []))
        rows += [(BLANK, [])] * (self.size.height - len(rows))
        return self._painter.paint(rows)

    def _highlights(self, position: Position, row: Row) -> list[Span]:
        spans = []
        if self.search:
            for mark in self.search.marks(position.item, position.part).get(position.row, ()):
                is_current = self.search.is_current(self.document.items[position.item], mark)
                style = "bold reverse warning" if is_current else "underline searchMatchText on searchMatchBg"
                spans.append(Span(mark.start, mark.end, style))
        if self._selection:
            spans.append(Span(*self._selection.span(position, row), "reverse text"))
        return [span for span in spans if span.start < span.end]

    def _cue(self) -> Row:
        key = bindings_of(self).label("tui.altScreen.bottom")
        news = ("↓ new output below", "bold accent") if self._has_news else ("↓ more below", "muted")
        cue = Text.assemble(news, (f" · {key} to follow" if key else "", "muted"))
        cue.align("center", self.document.width)
        return Row(cue)
