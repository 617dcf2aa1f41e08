"""The picker behind `/resume`. A session is read in full, off the event loop, only to be shown or searched."""

import asyncio
import time
from collections.abc import Callable, Sequence
from functools import cached_property, lru_cache
from pathlib import Path
from typing import Any, NamedTuple

from rich.text import Text
from textual import events

from pi_textual.base.errors import PitError
from pi_textual.base.files import is_locked
from pi_textual.base.paths import shorten_path
from pi_textual.base.text import one_line, truncate
from pi_textual.base.units import format_age, plural
from pi_textual.llm.messages import text_of
from pi_textual.runs.entries import Entry, entry_for_session, live_entries
from pi_textual.runs.requests import survey
from pi_textual.runtime.client import Client
from pi_textual.sessions.entries import message_of, role_of
from pi_textual.sessions.listing import Listed, rename_session
from pi_textual.sessions.projection import was_interrupted
from pi_textual.sessions.search import Passage, best_passage, passages_of
from pi_textual.sessions.store import read_session
from pi_textual.sessions.view import SessionView
from pi_textual.widgets.dialogs import ConfirmDialog, InputDialog
from pi_textual.widgets.matches import around, marked
from pi_textual.widgets.picker import Picker, PickerKey
from pi_textual.widgets.rows import fitted, spread, tick
from pi_textual.widgets.sheet import ask
from pi_textual.widgets.wrapping import wrap

_SECONDS_BETWEEN_RESULTS = 0.2
_SECONDS_FOR_A_RUN = 1
_PAGE = 24  # more sessions than a page has rows
_QUOTED = 200
_WIDEST_QUOTED_TITLE = 40


class _Details(NamedTuple):
    badges: Sequence[str] = ()
    size: str = ""
    last_prompt: str = ""
    last_answer: str = ""


class SessionPicker(Picker[Listed]):
    @classmethod
    async def load(cls, client: Client) -> "SessionPicker":
        """It opens on the newest page, however many sessions there are."""
        return cls(client, await client.sessions.stored(most=_PAGE))

    def __init__(self, client: Client, listed: list[Listed]) -> None:
        self._client, self._listed = client, listed
        self._is_whole = len(listed) < _PAGE
        self._everywhere = self._named_only = self._oldest_first = self._shows_files = False
        self._details: dict[Path, _Details] = {}
        self._words: dict[Path, str] = {}
        # For the rows that have been in view: the words last searched for, and what stands around them.
        self._quotes: dict[Path, tuple[list[str], Passage | None]] = {}
        self._passages = lru_cache(maxsize=_PAGE)(_passages_in)
        self._is_reading = self._is_searching = self._is_quoting = False
        super().__init__(
            "Sessions in this folder",
            listed,
            text=lambda it: f"{it.name or ''} {it.first_prompt} {it.cwd if self._everywhere else ''} {it.id}",
            row=self._draw,
            preview=self._describe,
            empty="No sessions here.",
            verb="open",
            keys=[
                PickerKey("app.session.toggleScope", "folders", self._toggle_scope),
                PickerKey("app.session.rename", "rename", self._rename, on_item=True),
                PickerKey("app.session.delete", "delete", self._delete, on_item=True),
                PickerKey("app.session.deleteNoninvasive", "", self._delete, on_item=True, while_searching=False),
                PickerKey("app.session.toggleNamedFilter", "named", self._toggle_named),
                PickerKey("app.session.toggleSort", "order", self._toggle_order),
                PickerKey("app.session.togglePath", "files", self._toggle_files),
            ],
        )

    def on_mount(self) -> None:
        self.call_after_refresh(self.call_next, self._list_the_rest)

    async def on_event(self, event: events.Event) -> None:
        """Keys and pastes wait for the whole list."""
        if isinstance(event, events.Key | events.Paste):
            await self._list_the_rest()
        await super().on_event(event)

    async def _list_the_rest(self) -> None:
        if not self._is_whole:
            self._is_whole = True
            self._listed = await self._client.sessions.stored()
            self._show()

    def search_further(self, words: Sequence[str]) -> Callable[[Listed], bool]:
        """All that was said is searched too, as fast as it can be read."""
        if not self._is_searching and any(each.path not in self._words for each in self._listed):
            self._is_searching = True
            self.run_worker(self._read_words())
        return lambda listed: all(word in self._words.get(listed.path, "") for word in words)

    def words_to_find(self, listed: Listed) -> list[str]:
        """Those of the search. None, if the user has only picked the session by its name."""
        words, name = self.search_words, (listed.name or "").casefold()
        return [] if all(word in name for word in words) else words

    def _quote(self, listed: Listed) -> Passage | None:
        """The last one stands in while the next is looked for, so that the rows do not flicker."""
        words, passage = self._quotes.get(listed.path, ([], None))
        if words != self.words_to_find(listed) and not self._is_quoting:
            self._is_quoting = True
            self.run_worker(self._quote_rows_in_view())
        return passage if self.words_to_find(listed) else None

    async def _quote_rows_in_view(self) -> None:
        def is_stale(listed: Listed) -> bool:
            return self._quotes.get(listed.path, ([], None))[0] != self.words_to_find(listed)

        while listed := next(filter(is_stale, self.in_view), None):
            words = self.words_to_find(listed)
            self._quotes[listed.path] = (words, await asyncio.to_thread(self._find_quote, listed.path, words))
            self.redraw()
        self._is_quoting = False

    def _find_quote(self, path: Path, words: Sequence[str]) -> Passage | None:
        passage = best_passage(self._passages(path), words) if words else None
        return passage and passage._replace(text=around(passage.as_read, words, _QUOTED, 4 * _QUOTED))

    async def _read_words(self) -> None:
        while self.search_text and (unread := [each.path for each in self._listed if each.path not in self._words]):
            self._words |= await asyncio.to_thread(_words_of_some, unread)
            self._show()
        self._is_searching = False
        self._show()

    def _is_open(self, listed: Listed) -> bool:
        return listed.path == self._client.snapshot.session.path

    def _draw(self, listed: Listed, width: int) -> Text:
        if listed.path not in self._details and not self._is_reading:
            self._is_reading = True
            self.run_worker(self._read_rows_in_view())
        words, quote = self.search_words, self._quote(listed)
        name = listed.path.name if self._shows_files else _title(listed)
        title = marked(name, words, "accent" if listed.name else "")
        badges = list(self._details.get(listed.path, _Details()).badges)
        if quote and not all(word in truncate(name, width // 2).casefold() for word in words):
            said = marked(around(quote.text, words, width // 6, width), words, "muted")
            title = Text.assemble(fitted(title, min(width * 3 // 10, _WIDEST_QUOTED_TITLE)), "  ", said)
            badges = []  # the words need the room, and the preview has these
        if quote and not quote.is_on_branch:
            badges.append("other branch")
        if self._everywhere:
            badges.append(Path(listed.cwd).name)
        age = format_age(self._client.options.clock().timestamp() - listed.modified)
        facts = truncate(one_line(" · ".join(badges)), width * 3 // 5 - 6)
        right = Text.assemble((facts, "muted"), (f"{age:>5}", "dim"))
        return spread(Text.assemble(tick(self._is_open(listed)), title), right, width)

    def _describe(self, listed: Listed, width: int) -> Sequence[Text]:
        details = self._details.get(listed.path, _Details())
        folder = shorten_path(Path(listed.cwd), self._client.snapshot.folders.home)
        facts = Text(" · ".join(filter(None, [details.size, *details.badges, folder])), "dim")
        if quote := self._quote(listed):
            said = marked(around(quote.text, self.search_words, width // 2, 2 * width), self.search_words, "muted")
            return [facts, *(row.text for row in wrap(said, width, Text(f"{quote.speaker}  ", "accent")))]
        return [
            facts,
            Text.assemble(("› " if details.last_prompt else "", "accent"), details.last_prompt),
            Text(details.last_answer, "muted"),
        ]

    async def _read_rows_in_view(self) -> None:
        while listed := next((each for each in self.in_view if each.path not in self._details), None):
            self._details[listed.path] = await asyncio.to_thread(self._read, listed)
            self.redraw()
        self._is_reading = False

    def _read(self, listed: Listed) -> _Details:
        try:
            session = self._client.snapshot.session if self._is_open(listed) else read_session(listed.path)
            ending = None if self._is_open(listed) else self._ending(listed.path, was_interrupted(session.branch))
            badges = self._client.extensions.session_badges(SessionView(session), ending)
        except Exception:  # a file that is gone, or an extension's faulty summary, must not close the picker
            return _Details()
        spoken = [entry for entry in session.branch if role_of(entry) in ("user", "assistant", "toolResult")]
        messages: list[Any] = [message_of(entry) for entry in spoken]

        def last(role: str) -> str:
            texts = (text_of(each["content"]) for each in reversed(messages) if each["role"] == role)
            return one_line(next(filter(str.strip, texts), "")[:500])

        return _Details(badges, plural(len(messages), "message"), last("user"), last("assistant"))

    def _ending(self, path: Path, stops_midway: bool) -> str | None:
        """A run with no screen is on no list, and shows only by its lock."""
        if entry := entry_for_session(self._live, path):
            return next((report.state for report in survey([entry], _SECONDS_FOR_A_RUN)), None)
        if stops_midway:
            return "working" if is_locked(path) else "interrupted"
        return None

    @cached_property
    def _live(self) -> list[Entry]:
        return live_entries(self._client.snapshot.folders)

    def _show(self) -> None:
        kind = "Named sessions" if self._named_only else "Sessions"
        self.heading = f"{kind} in {'all folders' if self._everywhere else 'this folder'}"
        self.heading += ", oldest first" if self._oldest_first else ""
        self.heading += " · searching…" if self._is_searching else ""
        listed, highlighted = [each for each in self._listed if each.name or not self._named_only], self.current
        self.set_items(listed[::-1] if self._oldest_first else listed, lambda each: each == highlighted)

    async def _toggle_scope(self) -> None:
        everywhere = self._everywhere = not self._everywhere
        listed = await self._client.sessions.stored(everywhere=everywhere)
        if everywhere == self._everywhere:
            self._listed = listed
            self._show()

    def _toggle_named(self) -> None:
        self._named_only = not self._named_only
        self._show()

    def _toggle_order(self) -> None:
        self._oldest_first = not self._oldest_first
        self._show()

    def _toggle_files(self) -> None:
        self._shows_files = not self._shows_files

    async def _rename(self, listed: Listed) -> None:
        if (name := await ask(self.app, InputDialog("Session name", value=listed.name or ""))) is None:
            return
        name = one_line(name)
        if self._is_open(listed):
            self._client.rename(name)
        else:
            await asyncio.to_thread(rename_session, listed.path, name)
        self._listed = [each._replace(name=name or None) if each is listed else each for each in self._listed]
        self._show()

    async def _delete(self, listed: Listed) -> None:
        if self._is_open(listed):
            raise PitError("This is the session that you are in. Leave it first.")
        question = ConfirmDialog("Delete this session for good?", truncate(_title(listed), 200), default=False)
        if await ask(self.app, question):
            await self._client.sessions.delete(listed.path)
            self._listed = [each for each in self._listed if each is not listed]
            self._show()


def _words_of_some(paths: Sequence[Path]) -> dict[Path, str]:
    """The distinct words of the prompts, answers and summaries, for as many of the files as a moment allows."""
    found, deadline = {}, time.monotonic() + _SECONDS_BETWEEN_RESULTS
    for path in paths:
        found[path] = " ".join({word for each in _passages_in(path) for word in each.text.casefold().split()})
        if time.monotonic() > deadline:
            break
    return found


def _passages_in(path: Path) -> list[Passage]:
    try:
        return passages_of(read_session(path))
    except PitError:
        return []


def _title(listed: Listed) -> str:
    return one_line(listed.name or listed.first_prompt) or "(no prompt)"
