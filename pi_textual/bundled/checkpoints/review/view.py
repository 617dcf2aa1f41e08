"""The review screen: its keys, and the line that is being typed."""

import asyncio
import re
from collections.abc import Awaitable, Callable, Iterable, Sequence
from functools import partial

from rich.text import Text
from textual import events

from pi_textual.bundled.checkpoints.review import labels
from pi_textual.bundled.checkpoints.review.comments import Comment
from pi_textual.bundled.checkpoints.review.desk import Desk
from pi_textual.bundled.checkpoints.review.document import Place
from pi_textual.bundled.checkpoints.review.fields import CommentField, Field, SearchField
from pi_textual.bundled.checkpoints.review.layout import Layout
from pi_textual.bundled.checkpoints.sources import Comparison
from pi_textual.extensions import PitError
from pi_textual.extensions.drawing import wrap
from pi_textual.extensions.helpers import explain, plural, sanitize
from pi_textual.extensions.widgets import ConfirmDialog, Sheet, ask, rule

_ACTIONS = "app.review."
# On a low screen the last ones are left out.
_HINTS = {
    "close": "close",
    "down up": "line",
    "nextFile previousFile": "file",
    "nextChange previousChange": "change",
    "comment": "comment",
    "select": "range",
    "seen": "seen",
    "takeBack": "take back",
    "edit": "edit",
    "search": "search",
    "sideBySide": "split",
    "files": "files",
    "reload": "reload",
}


class Waiting(Sheet[None]):
    """Takes the keys while a slow comparison is made, so that none reaches the editor."""

    waits_for_pause = False

    def __init__(self, work: asyncio.Future[Comparison]) -> None:
        super().__init__()
        work.add_done_callback(lambda _: self.close(None))

    def lines(self, width: int) -> Sequence[Text]:
        return [rule("Comparing…", "", width)]

    def hints(self) -> Iterable[tuple[str, str]]:
        return [("tui.select.cancel", "cancel")]


class ReviewScreen(Sheet[None]):
    waits_for_pause = False

    def __init__(self, comparison: Comparison, desk: Desk) -> None:
        super().__init__()
        self._desk = desk
        self._title, self._notes = labels.title(comparison.subject, comparison.files), comparison.notes
        self._view = Layout(comparison.files, desk.comments, desk.seen)
        self._field: Field | None = None
        self._found: re.Pattern[str] | None = None
        self._message = Text()
        # The keys that came while something took a moment, or None if nothing does.
        self._typed_ahead: list[events.Key] | None = None
        self._rows_above = 0

    # Drawing

    def lines(self, width: int) -> Sequence[Text]:
        view, field = self._view, self._field
        notes = _wrapped(Text(sanitize(" ".join(self._notes)), "warning"), width)
        above = [rule(self._title, self._progress(), width), *notes]
        below = _wrapped(self._message, width)
        if isinstance(field, SearchField):
            below = _wrapped(Text.assemble(("/ ", "bold accent"), field.drawn(), "  ", self._message), width)
        view.pane.field = (field.comment, field.drawn()) if isinstance(field, CommentField) else None
        self._rows_above = len(above)
        room = max(2, self.room_for_lines(width) - len(above) - len(below))
        return [*above, *view.lines(width, room, self._found), *below]

    def hints(self) -> Iterable[tuple[str, str]]:
        if self._field:
            return self._field.hints
        hints = dict(_HINTS)
        if self._found:
            hints = {"nextMatch": "next match"} | hints
        return [(" ".join(_ACTIONS + each for each in actions.split()), meaning) for actions, meaning in hints.items()]

    def _progress(self) -> str:
        files, comments = self._view.document.files, self._desk.comments.all
        parts = [f"{self._view.viewport.cursor.file + 1} of {len(files):,}"]
        if seen := sum(file.digest in self._desk.seen for file in files if self._desk.seen):
            parts.append(f"{seen:,} seen")
        if comments:
            parts.append(plural(len(comments), "comment"))
        return " · ".join(parts)

    # Input

    def is_closed_by(self, event: events.Key) -> bool:
        return False

    def press(self, event: events.Key) -> None:
        if self._typed_ahead is not None:
            self._typed_ahead.append(event)
        elif self._field:
            self._type(self._field, event)
        elif action := self.action_of(event, _ACTIONS):
            self._message = Text()
            self._handlers(event)[action]()

    def paste(self, text: str) -> None:
        if self._field:
            self._field.buffer.insert(sanitize(text))
            self._field.changed()

    def scroll_lines(self, count: int) -> None:
        if not self._field:
            self._view.viewport.scroll(count)

    def on_click(self, event: events.Click) -> None:
        if not self._field and self._typed_ahead is None:
            self._view.click(event.screen_x, event.screen_y - self._rows_above)

    def _handlers(self, event: events.Key) -> dict[str, Callable[[], object]]:
        document, viewport = self._view.document, self._view.viewport
        return {
            "down": partial(viewport.move, 1),
            "up": partial(viewport.move, -1),
            "pageDown": partial(viewport.page, 1),
            "pageUp": partial(viewport.page, -1),
            "top": partial(viewport.open_file, 0),
            "bottom": lambda: viewport.go_to(document.end),
            "nextFile": partial(self._next_file, 1),
            "previousFile": partial(self._next_file, -1),
            "nextChange": lambda: viewport.jump_to(document.next_change(viewport.cursor, 1)),
            "previousChange": lambda: viewport.jump_to(document.next_change(viewport.cursor, -1)),
            "search": self._search,
            "nextMatch": lambda: self._find(viewport.cursor, 1),
            "previousMatch": lambda: self._find(viewport.cursor, -1),
            "select": self._select,
            "selectDown": partial(self._extend, 1),
            "selectUp": partial(self._extend, -1),
            "comment": self._comment,
            "seen": self._tick,
            "takeBack": partial(self._start, self._take_back),
            "edit": partial(self._start, self._edit),
            "reload": partial(self._start, self._reload),
            "sideBySide": self._toggle_sides,
            "files": self._toggle_list,
            "close": partial(self._leave, event),
        }

    def _type(self, field: Field, event: events.Key) -> None:
        meaning = self.action_of(event)
        if self.action_of(event, "tui.input.") == "newLine":
            self.paste("\n")
        elif meaning in ("confirm", "cancel"):
            self._field = self._view.anchor = None
            field.end(is_accepted=meaning == "confirm")
        elif self.edit(field.buffer, event):
            field.changed()

    def _leave(self, event: events.Key) -> None:
        """Esc drops a range first."""
        if self._view.anchor and self.action_of(event) == "cancel":
            self._view.anchor = None
        else:
            self.close(None)

    # Reading

    def _next_file(self, direction: int) -> None:
        file = self._view.viewport.cursor.file + direction
        if 0 <= file < len(self._view.document.files):
            self._view.viewport.open_file(file)
        else:
            self._message = Text(f"This is the {'last' if direction > 0 else 'first'} file.", "muted")

    def _toggle_sides(self) -> None:
        self._view.wants_two_sides = not self._view.document.is_side_by_side

    def _toggle_list(self) -> None:
        self._view.shows_list = not self._view.shows_list

    def _tick(self) -> None:
        view, seen = self._view, self._desk.seen
        seen ^= {view.file.digest}
        files, current = view.document.files, view.viewport.cursor.file
        unseen = [at for at in [*range(current, len(files)), *range(current)] if files[at].digest not in seen]
        if not unseen:
            self._message = Text("You have seen every file.", "success")
        elif unseen[0] != current:
            view.viewport.open_file(unseen[0])

    def _search(self) -> None:
        come_back = self._view.bookmark()

        def look_for(found: re.Pattern[str] | None) -> None:
            come_back()
            cursor = self._view.viewport.cursor
            self._found, self._message = found, Text()
            self._find(cursor._replace(stop=cursor.stop - 1), 1)

        self._field = SearchField(look_for)

    def _find(self, start: Place, direction: int) -> None:
        if not self._found:
            return
        if place := self._view.document.find(self._found, start, direction):
            self._view.viewport.jump_to(place)
        else:
            self._message = Text("No match.", "warning")

    # Commenting

    def _select(self) -> None:
        self._view.anchor = None if self._view.anchor else self._view.viewport.cursor

    def _extend(self, count: int) -> None:
        view = self._view
        view.anchor = view.anchor or view.viewport.cursor
        if view.document.step(view.viewport.cursor, count).file == view.anchor.file:
            view.viewport.move(count)

    def _comment(self) -> None:
        view, comments = self._view, self._desk.comments
        document, places = view.document, view.selection
        # A gap stands for the hunk below it, and a remark for the line above it.
        if places[-1].stop and not any(line.is_code for it in places for line in document.lines(it)):
            beside = document.step(places[-1], 1 if document.lines(places[-1])[0].sign == "@" else -1)
            places = [beside] if beside.file == places[-1].file else places
        lines = document.drawing(places[-1].file).lines
        positions = sorted(at for place in places for at in document.positions(place) if lines[at].is_code)
        quoted, last = [lines[at] for at in positions], max(positions, default=None)
        here = comments.at(view.file, document.positions(places[-1]) or [None])
        earlier = [each for each in here if each.lines == quoted or (quoted and not view.anchor)]
        view.anchor = places[0] if view.anchor else None
        view.viewport.go_to(document.place_at((view.file.path, last)))
        self._field = CommentField(earlier[-1] if earlier else Comment(view.file, last, quoted), comments)

    # What takes a moment

    def _start(self, work: Callable[[], Awaitable[None]]) -> None:
        async def run() -> None:
            try:
                await work()
            except (PitError, OSError) as error:
                self._message = Text(sanitize(explain(error)), "error")
            finally:
                typed, self._typed_ahead = self._typed_ahead or [], None
            for event in typed:
                self.on_key(event)
            self.redraw()

        self._typed_ahead = []
        self.run_worker(run())

    async def _take_back(self) -> None:
        file = self._view.file

        async def confirm(question: str) -> bool:
            title = f"Take back the changes to {labels.name(file)}?"
            dialog = ConfirmDialog(title, question, default=False)
            typed, self._typed_ahead = self._typed_ahead or [], []
            for event in typed:
                dialog.post_message(events.Key(event.key, event.character))
            return bool(await ask(self.app, dialog))

        if await self._desk.take_back(file, confirm):
            self._message = Text(f"Took back {labels.name(file)}. The model will be told.", "success")
            await self._reload()

    async def _edit(self) -> None:
        document, cursor = self._view.document, self._view.viewport.cursor
        lines = document.lines(cursor) or document.lines(document.first_change(cursor.file))
        await self._desk.edit(self._view.file, lines[-1].new if lines else 1)
        await self._reload()

    async def _reload(self) -> None:
        subject, files, self._notes = await self._desk.source.compare()
        if not files:
            self.close(None)
            return
        self._title = labels.title(subject, files)
        self._view.reload(files)


def _wrapped(text: Text, width: int) -> list[Text]:
    return [row.text for row in wrap(text, width - 1, Text(" "))] if text else []
