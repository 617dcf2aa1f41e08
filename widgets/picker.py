"""One searchable list for choosing anything. Only the rows in view are ever drawn."""

import asyncio
from collections.abc import Awaitable, Callable, Iterable, Sequence
from typing import NamedTuple, TypeVar

from rich.text import Text
from textual import events

from pi_textual.base.errors import PitError
from pi_textual.base.text import one_line
from pi_textual.widgets.bindings import bindings_of, key_name
from pi_textual.widgets.buffer import Buffer
from pi_textual.widgets.fuzzy import best_matches
from pi_textual.widgets.menu import stepped
from pi_textual.widgets.rows import choice_row, field_line, fits_rule, fitted, rule, wrapped
from pi_textual.widgets.sheet import Sheet

T = TypeVar("T")
_PREVIEW_ROWS = 3
_FEW = 4
_LONGEST_FUZZY_TEXT = 80
_TEXTS_AT_A_TIME = 500


class PickerKey(NamedTuple):
    """An extra key, by action id or by name. A `PitError` from `run` is shown in the picker."""

    key: str
    hint: str
    """Left out of the hints if empty."""
    run: Callable[..., Awaitable[object] | None]
    on_item: bool = False
    """Whether `run` takes the highlighted item. If so, the key does nothing in an empty list."""
    while_searching: bool = True
    """If not, the key is left to the search once that has text."""


class Picker(Sheet[T]):
    """Gives the chosen item, or None.

    `text` is what a search looks in, and what a row shows unless `row(item, width)` draws it.
    `preview(item, width)` gives a few lines to show under the list.
    """

    def __init__(
        self,
        title: str,
        items: Sequence[T],
        *,
        text: Callable[[T], str] = str,
        row: Callable[[T, int], Text] | None = None,
        start: int = 0,
        keys: Sequence[PickerKey] = (),
        preview: Callable[[T, int], Sequence[Text]] | None = None,
        on_highlight: Callable[[T], object] | None = None,
        empty: str = "Nothing to choose from.",
        verb: str = "choose",
    ) -> None:
        super().__init__()
        self.heading, self._empty = title, empty
        self._extra_keys, self._verb = keys, verb
        self.notice = ""
        """Shown in place of the search's placeholder until the next key."""
        self._text, self._preview, self._on_highlight = text, preview, on_highlight
        self._row = row or (lambda item, width: Text(one_line(text(item)[: 4 * width])))
        self._field = Buffer()
        self._items = self._shown = items
        self._texts: list[str] = []  # of the first items, so far
        self._at, self._top = start, 0

    @property
    def current(self) -> T | None:
        return self._shown[self._at] if self._shown else None

    @property
    def in_view(self) -> Sequence[T]:
        return self._shown[self._top : self._top + self._page]

    @property
    def search_text(self) -> str:
        return self._field.text

    @property
    def search_words(self) -> list[str]:
        return self.search_text.casefold().split()

    def set_items(self, items: Sequence[T], highlight: Callable[[T], bool]) -> None:
        """Show other items, with the highlight on the first that `highlight` accepts, or else in the same place."""
        at = self._at
        if items is not self._items:
            self._items, self._texts = items, []
            self._read_ahead()
        self._search()
        wanted = (index for index, item in enumerate(self._shown) if highlight(item))
        self._at = next(wanted, stepped(at, 0, len(self._shown)))
        self.redraw()

    def search_further(self, words: Sequence[str]) -> Callable[[T], bool] | None:
        """A test for items that match in something other than their text. They are listed after those that do."""
        return None

    def on_mount(self) -> None:
        self.call_after_refresh(self._read_ahead)

    def _read_ahead(self) -> None:
        """Get a long list's texts little by little, so that the first search holds nothing up."""

        async def read() -> None:
            while len(self._texts) < len(self._items):
                self._read_texts(_TEXTS_AT_A_TIME)
                await asyncio.sleep(0)

        if len(self._items) > _TEXTS_AT_A_TIME:
            self.run_worker(read())

    def _read_texts(self, count: int) -> None:
        start = len(self._texts)
        self._texts += [self._text(item).casefold() for item in self._items[start : start + count]]

    def _search(self) -> None:
        words = self.search_words
        self._shown, self._at = self._items, 0
        if not words:
            return
        self._read_texts(len(self._items))
        texts = self._texts
        found: Sequence[int] = range(len(texts))
        for word in words:
            found = [at for at in found if word in texts[at]]
        if matches := self.search_further(words):
            found = list(dict.fromkeys([*found, *(at for at, item in enumerate(self._items) if matches(item))]))
        if not found:  # scattered letters would match nearly any long text
            short = (at for at, text in enumerate(texts) if len(text) <= _LONGEST_FUZZY_TEXT)
            found = best_matches("".join(words), short, texts.__getitem__)
        self._shown = [self._items[at] for at in found]

    @property
    def _preview_rows(self) -> int:
        return _PREVIEW_ROWS if self._preview and self.app.size.height >= 20 else 0

    @property
    def _page(self) -> int:
        room = min(self.app.size.height * 2 // 3, 28) - 4 - self._preview_rows
        return max(1, min(len(self._items), room))

    def lines(self, width: int) -> Sequence[Text]:
        page, count = self._page, len(self._shown)
        margin = min(2, (page - 1) // 2)
        self._top = max(0, min(max(self._top, self._at + margin - page + 1), self._at - margin, count - page))
        rows = [
            choice_row(self._row(item, width - 4), width, at == self._at)
            for at, item in enumerate(self.in_view, self._top)
        ] or [Text(f"   {'No match.' if self._items else self._empty}", "muted")]
        return [*self._head(width), *_padded(rows, page), *self._preview_lines(width)]

    def _head(self, width: int) -> list[Text]:
        count = len(self._shown)
        position = f"{self._at + 1:,}/{count:,}" if count > _FEW else ""
        lines = [rule(self.heading, position, width)]
        if not fits_rule(self.heading, width):
            question, most = wrapped(self.heading.rstrip(), width), max(2, self.app.size.height - self._page - 6)
            if len(question) > most:
                question[most - 1 :] = [Text(f" … {len(question) - most + 1} more lines", "warning")]
            lines = [rule("", position, width), *question]
        if self.notice:
            lines.append(fitted(Text(f" {one_line(self.notice)}", "warning"), width))
        elif self.search_text or len(self._items) > _FEW:
            lines.append(field_line(self._field, "type to search", width))
        return lines

    def _preview_lines(self, width: int) -> list[Text]:
        if not (self._preview and self._preview_rows):
            return []
        lines = () if (item := self.current) is None else self._preview(item, width - 2)
        shown = [Text.assemble(" ", fitted(line, width - 2)) for line in lines[: self._preview_rows]]
        return [Text("─" * width, "borderMuted"), *_padded(shown, self._preview_rows)]

    def hints(self) -> Iterable[tuple[str, str]]:
        extra = [(each.key, each.hint) for each in self._extra_keys if each.hint]
        return [("tui.select.confirm", self._verb), *extra, ("tui.select.cancel", "close")]

    def press(self, event: events.Key) -> None:
        key, action, before = key_name(event), self.action_of(event), self.current
        names = {key, *bindings_of(self).actions(key)}
        steps = {"up": -1, "down": 1, "pageUp": -self._page, "pageDown": self._page}
        self.notice = ""
        extras = (each for each in self._extra_keys if each.while_searching or not self.search_text)
        if extra := next((each for each in extras if each.key in names), None):
            self._run_extra_key(extra)
        elif action in steps:
            self._at = stepped(self._at, steps[action], len(self._shown))
        elif action == "confirm":
            if self._shown:
                self.close(before)
        elif key in ("home", "end") and not self.search_text:
            self._at = 0 if key == "home" else max(0, len(self._shown) - 1)
        elif self.edit(self._field, event):
            self._search()
        self._tell_if_moved(before)

    def paste(self, text: str) -> None:
        before = self.current
        self._field.insert(one_line(text))
        self._search()
        self._tell_if_moved(before)

    def scroll_lines(self, count: int) -> None:
        before, self._at = self.current, stepped(self._at, count, len(self._shown))
        self._tell_if_moved(before)

    def click_line(self, index: int, is_double: bool) -> None:
        if 0 <= (row := index - len(self._head(self.size.width))) < len(self.in_view):
            if is_double:  # the first click may have scrolled the list
                self.press(events.Key(next(iter(bindings_of(self).keys["tui.select.confirm"]), ""), None))
            else:
                before, self._at = self.current, self._top + row
                self._tell_if_moved(before)

    def _tell_if_moved(self, before: T | None) -> None:
        if self._on_highlight and (item := self.current) is not None and item != before:
            self._on_highlight(item)

    def _run_extra_key(self, extra: PickerKey) -> None:
        async def finish(rest: Awaitable[object]) -> None:
            try:
                await rest
            except PitError as error:
                self.notice = str(error)
            self.redraw()

        if extra.on_item and not self._shown:
            return
        try:
            rest = extra.run(self.current) if extra.on_item else extra.run()
            if rest:
                self.run_worker(finish(rest))
        except PitError as error:
            self.notice = str(error)


def _padded(lines: list[Text], count: int) -> list[Text]:
    """The height stays the same while searching, so that nothing jumps."""
    return lines + [Text()] * (count - len(lines))
