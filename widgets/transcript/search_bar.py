"""The line in which a search of the transcript is typed."""

from collections.abc import Sequence

from rich.text import Text
from textual import events

from pi_textual.base.text import one_line
from pi_textual.widgets.bindings import bindings_of, key_name
from pi_textual.widgets.buffer import Buffer
from pi_textual.widgets.rows import field_line, rule
from pi_textual.widgets.sheet import Sheet
from pi_textual.widgets.transcript.search import Search
from pi_textual.widgets.transcript.view import Transcript

_NEXT, _PREVIOUS, _CLOSE = (f"tui.altScreen.search{each}" for each in ("Next", "Previous", "Close"))
_STEPS = {_NEXT: 1, _PREVIOUS: -1}
_PAGES = {"pageUp": -1, "pageDown": 1}


class SearchBar(Sheet[None]):
    """Starts at the newest match. Closing it leaves the transcript where it is."""

    waits_for_pause = False  # the user asked for it, so the next keys are meant for it

    def __init__(self, transcript: Transcript, query: str = "") -> None:
        super().__init__()
        self._transcript = transcript
        self._search = Search(transcript.document)
        self._field = Buffer(one_line(query))

    def on_mount(self) -> None:
        self._transcript.search = self._search
        self.call_next(self._find)

    def on_unmount(self) -> None:
        self._transcript.search = None
        self._transcript.redraw()

    def lines(self, width: int) -> Sequence[Text]:
        search = self._search
        count = f"{search.current + 1:,} of {search.total:,}" if search.total else "no match"
        note = count if self._field.text.strip() else ""
        return [rule("Search", note, width), field_line(self._field, "text to find", width)]

    def hints(self) -> list[tuple[str, str]]:
        return [(self._shortest_key(_PREVIOUS), "previous"), (self._shortest_key(_NEXT), "next"), (_CLOSE, "close")]

    def press(self, event: events.Key) -> None:
        action = bindings_of(self).find(key_name(event), (*_STEPS, _CLOSE)) or self.action_of(event)
        if action == _CLOSE:
            self.close(None)
        elif action in _STEPS:
            self._search.step(_STEPS[action])
            self._transcript.show_match()
        elif action in _PAGES:
            self._transcript.scroll_pages(_PAGES[action])
        elif self.edit(self._field, event):
            self.call_next(self._find)

    def paste(self, text: str) -> None:
        self._field.insert(one_line(text))
        self.call_next(self._find)

    def _shortest_key(self, action: str) -> str:
        return min(bindings_of(self).keys.get(action, ()), key=len, default="")

    async def _find(self) -> None:
        await self._search.find(self._field.text)
        self._transcript.show_match()
        self.redraw()
