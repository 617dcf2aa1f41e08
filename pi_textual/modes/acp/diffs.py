"""What a call changes in a file, as pairs of old and new text."""

import re
from contextlib import suppress
from pathlib import Path

from pi_textual.base.encoding import decode
from pi_textual.base.errors import PitError
from pi_textual.base.files import Json
from pi_textual.tools.diff import split_lines
from pi_textual.tools.files import looks_binary, opened

_MAX_OLD_BYTES = 4 << 20
_NO_LINE_END = "\n\\ No newline at end of file\n"


def old_text_of(path: Path) -> str | None:
    """Blocking. None for a file that is new, binary or very long."""
    with suppress(PitError, OSError), opened(path) as file:
        data = file.read(_MAX_OLD_BYTES + 1)
        if len(data) <= _MAX_OLD_BYTES and not looks_binary(data):
            return decode(data).text
    return None


def proposed_diffs(path: Path, arguments: Json, old_text: str | None) -> list[Json]:
    """From the arguments, which have not been checked."""
    if isinstance(content := arguments.get("content"), str):
        if old_text and "\r\n" not in content:  # the file keeps its line ends
            old_text = old_text.replace("\r\n", "\n")
        return [_diff(path, old_text, content)]
    edits, diffs = arguments.get("edits"), []
    for edit in [*(edits if isinstance(edits, list) else [edits]), arguments]:
        match edit:
            case {"oldText": str(old), "newText": str(new)}:
                diffs.append(_diff(path, old, new))
    return diffs


def made_diffs(path: Path, details: Json) -> list[Json]:
    """One for each hunk of an edit's patch. That has the lines around it, and any indentation that was mended."""
    patch, diffs = details.get("patch"), []
    for hunk in re.split(r"(?m)^@@ .*\n", patch)[1:] if isinstance(patch, str) else ():
        # Each part but the last ends on a line that the file does not end.
        lines = [line for part in hunk.split(_NO_LINE_END) for line in split_lines(part)]
        old, new = ("".join(line[1:] for line in lines if line[0] in signs) for signs in (" -", " +"))
        diffs.append(_diff(path, old, new))
    return diffs


def _diff(path: Path, old: str | None, new: str) -> Json:
    return {"type": "diff", "path": str(path), "oldText": old, "newText": new}
