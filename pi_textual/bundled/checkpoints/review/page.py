"""A comparison as plain text: the list of files, then each file's lines."""

from collections.abc import Iterator, Sequence

from pi_textual.bundled.checkpoints.patches import FileDiff
from pi_textual.bundled.checkpoints.review import labels
from pi_textual.bundled.checkpoints.sources import Comparison
from pi_textual.extensions.drawing import DiffLine, lines_of_patch
from pi_textual.extensions.helpers import cell_width, plural

MOST_LINES_PER_FILE = 10_000
MOST_PRINTED_LINES = 200_000
_WIDEST_NAME = 48


def lines_of(file: FileDiff) -> list[DiffLine]:
    """Up to the limit, and then a remark on the rest."""
    kept = file.hunks.removesuffix(b"\n").split(b"\n", MOST_LINES_PER_FILE + 1)
    rest = kept.pop() if len(kept) > MOST_LINES_PER_FILE + 1 else None
    lines = lines_of_patch(b"\n".join(kept).decode(errors="replace"))
    if rest is not None:
        more = plural(rest.count(b"\n") + 1, "more line")
        lines.append(lines[-1]._replace(sign="\\", text=f"very large: {more} not shown"))
    return lines


def diff_page(comparison: Comparison) -> str:
    """Blocking."""
    subject, files, notes = comparison
    if not files:
        return " ".join(notes)
    names = [labels.name(file) for file in files]
    column = min(_WIDEST_NAME, max(map(cell_width, names)))
    page = [labels.title(subject, files)]
    for file, name in zip(files, names, strict=True):
        page.append(f"{file.status} {name}{' ' * max(0, column - cell_width(name))}  {labels.summary(file)}")
    page += notes
    with_lines = [file for file in files if file.hunks]
    for at, file in enumerate(with_lines):
        if len(page) > MOST_PRINTED_LINES:
            page += ["", f"… the lines of {plural(len(with_lines) - at, 'more file')} are not shown"]
            break
        page += ["", labels.name(file), *_rows(lines_of(file))]
    return "\n".join(page)


def _rows(lines: Sequence[DiffLine]) -> Iterator[str]:
    digits = len(str(max(line.number for line in lines)))
    for line in lines:
        if line.is_code:
            yield f"{line.number:>{digits}} {line.sign} {line.text}"
        elif line.sign == "@":
            yield f"{'⋮':>{digits}}   {line.text}".rstrip()
        else:
            yield f"{'':>{digits}}   ({line.text})"
