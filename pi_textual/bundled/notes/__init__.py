"""Notes: prompts that the user parks for later. The model sees nothing of one until it is sent."""

from __future__ import annotations

from typing import TYPE_CHECKING

from pi_textual.bundled.notes import text
from pi_textual.bundled.notes.commands import NoteCommands
from pi_textual.bundled.notes.delivery import Courier
from pi_textual.bundled.notes.shortcuts import resolve_keys
from pi_textual.bundled.notes.state import Notes
from pi_textual.extensions import Context, ExtensionAPI, SessionStart, State
from pi_textual.extensions.helpers import plural

if TYPE_CHECKING:
    from rich.text import Text

# Over RPC, where the height of the screen is not known.
_TEXT_ROWS = 40


def setup(pi: ExtensionAPI) -> None:
    keys, warnings = resolve_keys(pi.env, pi.user_settings)
    cell = pi.state("notes-state", Notes, keeps_session=True, summary=text.summary)
    is_expanded = False

    def lines(width: int, height: int = _TEXT_ROWS) -> list[Text]:
        notes, key = cell.value.notes, keys.toggle[0]
        if not notes:
            return []
        if is_expanded and height > 1:
            return text.expanded_lines(notes, width, height, key)
        return [text.compact_line(notes, width, key)]

    def widget() -> object:
        from pi_textual.bundled.notes.view import NotesPanel

        return NotesPanel(lines, commands.toggle)

    def expand(wanted: bool) -> None:
        nonlocal is_expanded
        is_expanded = wanted
        panel.refresh()

    courier = Courier(pi, cell)
    commands = NoteCommands(pi.ctx, cell, courier, fold=lambda: expand(not is_expanded))
    panel = pi.register_panel("notes", lines=lines, widget=widget, watch=cell)
    pi.register_command("note", commands.run, "Park prompts, and send them later", commands.complete)
    for key in keys.toggle:
        pi.register_shortcut(key, lambda ctx: commands.toggle(), "Expand or fold the notes (/note)")
    for key in keys.park:
        pi.register_shortcut(key, lambda ctx: commands.park_draft(), "Park the draft as a note (/note add)")
    for key in keys.pick:
        pi.register_shortcut(key, lambda ctx: commands.pick_and_send(), "Choose a note to send (/note send)")
    pi.on("session_tree", lambda event, ctx: expand(False))
    pi.on("session_shutdown", lambda event, ctx: pi.trace("session.shutdown"))

    @pi.on("session_start")
    def start(event: SessionStart, ctx: Context) -> None:
        pi.trace("session.start")
        expand(False)
        for warning in warnings:
            ctx.ui.notify(warning, "warning")
        if event.reason == "new" and event.previous and not courier.is_switching:
            # The note that is being sent may be this very `/new`.
            pi.spawn(_offer_to_carry(cell.read(event.previous).without(*courier.in_flight), cell, ctx))


async def _offer_to_carry(left: Notes, cell: State[Notes], ctx: Context) -> None:
    question = f"Copy {plural(len(left.notes), 'pending note')} into the new session?"
    if left.notes and await ctx.ui.confirm(question, "\n".join(map(text.label, left.notes))):
        notes = cell.value
        for note in left.notes:
            notes = notes.with_new(note.text, note.id)
        cell.commit(notes)
