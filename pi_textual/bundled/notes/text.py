"""Notes as they are shown."""

from __future__ import annotations

from collections.abc import Sequence
from typing import TYPE_CHECKING

from pi_textual.bundled.notes.state import Note, Notes
from pi_textual.extensions.helpers import one_line, plural, sanitize, truncate

if TYPE_CHECKING:
    from rich.text import Text

_LONGEST_PREVIEW = 200
# More than any screen has room for, so that a huge note costs no more to draw than a long one.
_LONGEST_SHOWN = 20_000


def first_line(note: Note, width: int = _LONGEST_PREVIEW) -> str:
    line = sanitize(note.text[:_LONGEST_SHOWN]).strip().partition("\n")[0]
    return truncate(one_line(line), width)


def label(note: Note) -> str:
    return f"#{note.id} {first_line(note)}"


def summary(state: Notes) -> str | None:
    return plural(len(state.notes), "note") if state.notes else None


def compact_line(notes: Sequence[Note], width: int, toggle_key: str) -> Text:
    from rich.text import Text

    head = Text.assemble(_title(notes), (" · ", "dim"), (f"#{notes[0].id} ", "muted"))
    hint = Text(f" · {toggle_key}", "dim")
    return Text.assemble(head, (first_line(notes[0], width - head.cell_len - hint.cell_len), "text"), hint)


def expanded_lines(notes: Sequence[Note], width: int, height: int, toggle_key: str) -> list[Text]:
    """Every note in full. Where `height` is too little for that, the longest are cut first."""
    from rich.text import Text

    from pi_textual.extensions.drawing import clip, wrap

    column = max(len(f"#{note.id}") for note in notes)
    blocks = []
    for note in notes:
        number = Text(f" {f'#{note.id}':<{column}} ", "muted")
        body = Text(sanitize(note.text[:_LONGEST_SHOWN]), "text")
        blocks.append([row.text for row in wrap(body, width, number, hang=True)])
    most = max((rows for rows in range(1, height) if sum(min(rows, len(each)) for each in blocks) < height), default=1)
    left_out = f" · {len(notes) - height + 1} not shown" if len(notes) >= height else ""
    lines = [Text.assemble(_title(notes), (f"{left_out} · /note send <id> · {toggle_key} to fold", "dim"))]
    for block in blocks:
        if len(block) > most:
            cue = Text(f" … {plural(len(block) - most, 'more line')}", "dim")
            block[most - 1] = Text.assemble(clip(block[most - 1], width - cue.cell_len), cue)
        lines += block[:most]
    return lines[:height]


def _title(notes: Sequence[Note]) -> tuple[str, str]:
    return f" Notes ({len(notes)})", "bold accent"
