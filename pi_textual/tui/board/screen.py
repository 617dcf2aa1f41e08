"""The board: every live run, those that need the user first. Its result is the run to attach to."""

import asyncio
import time
from collections.abc import Callable, Coroutine, Iterable, Sequence
from pathlib import Path
from typing import Any

from rich.text import Text
from textual import events

from pi_textual.base.errors import PitError, explain
from pi_textual.base.paths import Folders
from pi_textual.base.text import one_line
from pi_textual.runs.entries import Entry, live_entries
from pi_textual.runs.requests import Report, by_urgency, send_message, stop_run, survey
from pi_textual.tui.board.rows import ROWS_PER_RUN, draw_run, summary
from pi_textual.widgets.bindings import key_name
from pi_textual.widgets.dialogs import ConfirmDialog, EditorDialog
from pi_textual.widgets.menu import stepped
from pi_textual.widgets.picker import Picker
from pi_textual.widgets.rows import fitted, rule
from pi_textual.widgets.sheet import Sheet, ask

_SECONDS_BETWEEN_LOOKS, _SECONDS_TO_ANSWER = 1.0, 1.0
_OWN_WORDS = "In my own words…"
_EMPTY = 'No run is live. Start one with pit, or with pit --bg "a prompt".'


class Board(Sheet[Entry]):
    DEFAULT_CSS = "Board > VerticalGroup { offset-y: 0; height: 100%; }"

    def __init__(self, folders: Folders, own_pid: int | None = None, clock: Callable[[], float] = time.time) -> None:
        super().__init__()
        self._folders, self._own_pid, self._clock = folders, own_pid, clock
        self._by_file: dict[Path, Report] = {}
        self._reports: list[Report] = []
        self._has_looked = self._is_redraw_due = self._is_acting = False
        # The highlight stays with its run as the order changes, so that no key reaches another by surprise.
        self._chosen: Path | None = None
        self._top = 0
        self._notice = Text()
        # What could not be sent is offered again.
        self._unsent: dict[Path, str] = {}
        self._look_again = asyncio.Event()

    def on_mount(self) -> None:
        self.run_worker(self._watch())

    @property
    def _at(self) -> int:
        return next((at for at, each in enumerate(self._reports) if each.entry.file == self._chosen), 0)

    @property
    def _page(self) -> int:
        return max(1, (self._height - 2) // ROWS_PER_RUN)

    @property
    def _height(self) -> int:
        return self.app.size.height - len(self._hint_lines(self.app.size.width))

    def lines(self, width: int) -> Sequence[Text]:
        at, page, count = self._at, self._page, len(self._reports)
        self._top = max(0, min(max(self._top, at - page + 1), at, count - page))
        position = f" · {at + 1}/{count}" if count > page else ""
        lines = [rule(f"Agents{position}", summary(self._reports), width), fitted(self._notice, width)]
        for index, report in enumerate(self._reports[self._top : self._top + page], self._top):
            is_own, home = report.entry.pid == self._own_pid, self._folders.home
            lines += draw_run(report, width, now=self._clock(), home=home, is_own=is_own, is_chosen=index == at)
        if self._has_looked and not count:
            lines.append(Text(f"   {_EMPTY}", "muted"))
        return (lines + [Text()] * self._height)[: self._height]

    def hints(self) -> Iterable[tuple[str, str]]:
        if self._is_acting:  # a dialog has the keys
            return []
        if not self._reports:
            return [("tui.select.cancel", "close")]
        answer = "a" if self._reports[self._at].pins else ""
        others = [(answer, "answer"), ("m", "message"), ("x", "stop"), ("tui.select.cancel", "close")]
        return [("tui.select.confirm", "attach"), *others]

    def press(self, event: events.Key) -> None:
        meaning, count = self.action_of(event) or key_name(event), len(self._reports)
        steps = {"up": -1, "k": -1, "down": 1, "j": 1, "pageUp": -self._page, "pageDown": self._page}
        actions = {"confirm": self._choose, "a": self._answer_pin, "m": self._message, "x": self._stop}
        self._notice = Text()
        if meaning == "q":
            self.close(None)
        elif meaning in steps:
            self.scroll_lines(steps[meaning])
        elif meaning in ("home", "end") and count:
            self._chosen = self._reports[0 if meaning == "home" else -1].entry.file
        elif meaning in actions and count and not self._is_acting:
            self._chosen, self._is_acting = self._reports[self._at].entry.file, True
            self.run_worker(self._reporting(actions[meaning](self._reports[self._at])))

    def paste(self, text: str) -> None:
        """There is no editor in view to take it."""

    def scroll_lines(self, count: int) -> None:
        if self._reports:
            self._chosen = self._reports[stepped(self._at, count, len(self._reports))].entry.file

    def click_line(self, index: int, is_double: bool) -> None:
        at = self._top + (index - 2) // ROWS_PER_RUN
        if index >= 2 and at < min(len(self._reports), self._top + self._page):
            self._chosen = self._reports[at].entry.file
            if is_double:
                self.run_worker(self._reporting(self._choose(self._reports[at])))

    async def _watch(self) -> None:
        loop = asyncio.get_running_loop()

        def look() -> set[Path]:
            found = set()
            for report in survey(live_entries(self._folders), _SECONDS_TO_ANSWER):
                found.add(report.entry.file)
                loop.call_soon_threadsafe(self._take, report)
            return found

        while True:
            self._look_again.clear()
            found = await asyncio.to_thread(look)
            self._by_file = {file: report for file, report in self._by_file.items() if file in found}
            self._has_looked = True
            self._sort()
            timer = loop.call_later(_SECONDS_BETWEEN_LOOKS, self._look_again.set)
            await self._look_again.wait()
            timer.cancel()

    def _take(self, report: Report) -> None:
        """The first answers show at once, whatever a hung run does."""
        self._by_file[report.entry.file] = report
        if not self._is_redraw_due:
            self._is_redraw_due = True
            self.call_later(self._sort)

    def _sort(self) -> None:
        self._is_redraw_due = False
        self._reports = sorted(self._by_file.values(), key=by_urgency)
        if self._has_looked and self._chosen not in self._by_file and self._reports:
            self._chosen = self._reports[0].entry.file
        self.redraw()

    async def _reporting(self, action: Coroutine[Any, Any, str | None]) -> None:
        try:
            self._notice = Text(f" {one_line(await action or '')}", "success")
        except (PitError, OSError) as error:
            self._notice = Text(f" {one_line(explain(error))}", "warning")
        self._is_acting = False
        self._look_again.set()
        self.redraw()

    async def _choose(self, report: Report) -> None:
        if report.entry.pid != self._own_pid:
            report.entry.require_attachable()
        if report.trouble:
            raise PitError(f"Cannot attach to {report.entry.name}: {report.trouble}.")
        self.close(report.entry)

    async def _answer_pin(self, report: Report) -> str | None:
        if not report.pins:
            return await self._message(report)
        pin = report.pins[0]
        if len(report.pins) > 1:
            picker = Picker("Answer which?", report.pins, text=lambda each: f"#{each['id']} {each['text']}")
            chosen = await ask(self.app, picker)
            if chosen is None:
                return None
            pin = chosen
        question, lead = f"#{pin['id']} {pin['text']}", f"Re #{pin['id']}: "
        choice = await ask(self.app, Picker(question, [*pin["options"], _OWN_WORDS])) if pin["options"] else _OWN_WORDS
        if choice == _OWN_WORDS:
            return await self._write(report.entry, question, lead)
        return await self._send(report.entry, lead + choice) if choice else None

    async def _message(self, report: Report) -> str | None:
        question = f"\n{report.text}" if report.state == "needs you" else ""
        return await self._write(report.entry, f"Message to {report.entry.name}{question}", "")

    async def _write(self, entry: Entry, title: str, lead: str) -> str | None:
        words = await ask(self.app, EditorDialog(title, self._unsent.get(entry.file, "")))
        if not (words and words.strip()):
            return None
        self._unsent[entry.file] = words
        outcome = await self._send(entry, lead + words)
        del self._unsent[entry.file]
        return outcome

    async def _send(self, entry: Entry, text: str) -> str:
        return await asyncio.to_thread(send_message, entry, text)

    async def _stop(self, report: Report) -> str | None:
        entry = report.entry
        if entry.pid == self._own_pid:
            raise PitError("This is the run that you are in. Close the board, and use /quit.")
        body = "Its session stays, and can be opened again." if entry.session else "It has no session file."
        if not await ask(self.app, ConfirmDialog(f"Stop {entry.name}?", body, default=False)):
            return None
        self._notice = Text(f" Stopping {one_line(entry.name)}…", "muted")
        self.redraw()
        await asyncio.to_thread(stop_run, entry)
        return f"Stopped {entry.name}."
