"""`/note` and its subcommands, which the shortcuts use too."""

from collections.abc import Callable

from pi_textual.bundled.notes.delivery import Courier
from pi_textual.bundled.notes.state import Note, Notes
from pi_textual.bundled.notes.text import first_line, label
from pi_textual.extensions import Completion, Context, PitError, State
from pi_textual.extensions.helpers import plural

_VERBS = {
    "add": "Park some text",
    "send": "Send a note",
    "clone": "Send a note in a copy of this session",
    "fork": "Send a note in place of an earlier prompt, in a new session",
    "new": "Send a note in an empty session",
    "edit": "Edit a note",
    "rm": "Remove a note",
    "clear": "Remove every note",
}
_TAKE_AN_ID = ("send", "clone", "fork", "new", "edit", "rm")
_NO_NOTES = "No pending notes."


class NoteCommands:
    def __init__(self, ctx: Context, cell: State[Notes], courier: Courier, fold: Callable[[], None]) -> None:
        self._ctx, self._cell, self._courier, self._fold = ctx, cell, courier, fold

    async def run(self, arguments: str, ctx: Context) -> None:
        verb, rest = [*arguments.split(maxsplit=1), "", ""][:2]
        match verb:
            case "":
                self.toggle()
            case "add":
                self._add(rest, "Usage: /note add <text>")
            case "send" if not rest:
                await self.pick_and_send()
            case "send":
                await self._courier.send(self._named(verb, rest))
            case "clone" | "fork" | "new" as destination:
                await self._courier.send_to(destination, self._named(verb, rest))
            case "edit":
                await self._edit(self._named(verb, rest))
            case "rm":
                note = self._named(verb, rest)
                self._cell.commit(self._cell.value.without(note))
                ctx.ui.notify(f"Removed note {label(note)}")
            case "clear":
                await self._clear()
            case _:
                usage = f"Usage: /note [add <text> | {'|'.join(_TAKE_AN_ID)} <id> | clear]"
                self._refuse(usage, f"/note {arguments}")

    def complete(self, typed: str) -> list[Completion]:
        verb, space, number = typed.partition(" ")
        if not space:
            return [Completion(each, about) for each, about in _VERBS.items() if each.startswith(verb)]
        notes = self._cell.value.notes if verb in _TAKE_AN_ID else ()
        wanted = [note for note in notes if str(note.id).startswith(number.lstrip(" #"))]
        return [Completion(f"{verb} {note.id}", first_line(note)) for note in wanted]

    def toggle(self) -> None:
        if not (notes := self._cell.value.notes):
            self._ctx.ui.notify(f"{_NO_NOTES} Park one with /note add <text>.")
        elif self._ctx.ui.is_attended and not self._ctx.ui.has_screen:  # an editor draws no panel
            self._ctx.ui.notify("\n".join(map(label, notes)))
        else:
            self._fold()

    def park_draft(self) -> None:
        if self._add(self._ctx.ui.editor_text, "The editor is empty: there is nothing to park."):
            self._ctx.ui.editor_text = ""

    async def pick_and_send(self) -> None:
        ids = {label(note): str(note.id) for note in self._cell.value.notes}
        if not ids:
            self._ctx.ui.notify(_NO_NOTES)
        elif (chosen := await self._ctx.ui.select("Send a note", list(ids))) and chosen in ids:
            # Looked up again, as it may have changed while the list was open.
            await self._courier.send(self._named("send", ids[chosen]))

    def _add(self, text: str, if_empty: str) -> bool:
        if not text.strip():
            self._ctx.ui.notify(if_empty, "warning")
            return False
        self._cell.commit(self._cell.value.with_new(text.strip()))
        return True

    async def _edit(self, note: Note) -> None:
        edited = await self._ctx.ui.editor(f"Edit note #{note.id}", note.text)
        if edited is None or (text := edited.strip()) == note.text:
            return
        notes = self._cell.value
        if not text:
            self._ctx.ui.notify(f"A note cannot be empty. To remove it, use /note rm {note.id}.", "warning")
        else:
            # If the note went while the dialog was open, what was typed becomes a new one.
            self._cell.commit(notes.with_changed(Note(note.id, text)) if note in notes.notes else notes.with_new(text))

    async def _clear(self) -> None:
        if not (notes := self._cell.value.notes):
            self._ctx.ui.notify(_NO_NOTES)
        elif await self._ctx.ui.confirm("Clear notes?", f"This removes {plural(len(notes), 'pending note')}."):
            self._cell.commit(self._cell.value.without(*notes))

    def _named(self, verb: str, word: str) -> Note:
        if not (word := word.strip().removeprefix("#")).isdecimal():
            raise PitError(f"Usage: /note {verb} <id>")
        if (note := self._cell.value.numbered(word)) is None:
            raise PitError(f"No pending note #{word}.")
        return note

    def _refuse(self, message: str, typed: str) -> None:
        """`/note` with the `add` forgotten holds a thought that must not be lost, so it goes back to the editor."""
        self._ctx.ui.notify(message, "warning")
        if self._ctx.ui.has_editor and not self._ctx.ui.editor_text:
            self._ctx.ui.editor_text = typed
