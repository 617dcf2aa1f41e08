"""Draws the recap."""

import re
from collections import Counter
from collections.abc import Callable, Sequence

from rich.text import Text

from pi_textual.bundled.recap.facts import Failure, Recap, Run
from pi_textual.extensions import channels
from pi_textual.extensions.helpers import (
    Json,
    cell_width,
    format_cost,
    format_duration,
    one_line,
    plural,
    truncate,
    truncate_start,
)

_MOST_ROWS = 5
# On a low screen the heading must stay in view, and the panels show the todos and the pins anyway.
_LOW_SCREEN, _LOW_FILE_ROWS = 36, 3
_LABEL_WIDTH = 8
# The notice's own glyph, and the transcript's margins.
_MARGIN = 5
_OUTCOME_ROLES = {"finished": "success", "still working": "accent", "failed": "error"}
_MARK_ROLES = {"contradicted": "bold error", "verified": "success", "claimed": "muted"}
_TEST_FILE = (
    r"(?:^|/)(?:(?i:tests?|specs?|testdata|e2e|__tests__|__snapshots__)/|test[_.-]|conftest\.py$|(?:pytest|tox)\.ini$"
    r"|(?:jest|vitest|playwright)\.config\.)|(?:[._-](?:tests?|spec)|[a-z](?:Tests?|Spec))\.[\w.]+$"
)


def draw_card(recap: Recap, width: int, height: int, review_key: str | None = None) -> Text:
    run, todos, pins, check = recap
    file_rows, other_rows = (_LOW_FILE_ROWS, 1) if height < _LOW_SCREEN else (_MOST_ROWS, _MOST_ROWS)
    room = max(20, width - _MARGIN - _LABEL_WIDTH)
    changes = sorted(run.changes if run else (), key=lambda it: -sum(_counts_in(it)))
    open_todos = [it for status in ("in_progress", "pending") for it in todos if it["status"] == status]
    failure = run.failure if run else None
    edited = {it["path"] for it in changes}
    touched = [{"path": it, "added": None, "removed": None} for it in (run.touched if run else ()) if it not in edited]
    if check and failure and failure.command == check["command"]:
        failure = None
    sections = {
        "Files": _files(changes, room, file_rows),
        "Tests": _changed_tests(changes + touched, check, room, file_rows),
        "Check": [_check(check, room)] if check else [],
        "Failed": [_failure(failure, room)] if failure else [],
        "Done": _done(todos, room, other_rows),
        "Todos": _listed(open_todos, _todo, room, other_rows),
        "Pins": _listed(pins, _pin, room, other_rows),
    }
    lines = [_heading(run)]
    for label, rows in sections.items():
        for at, row in enumerate(rows):
            lines.append(Text.assemble((f"{'' if at else label:{_LABEL_WIDTH}}", "muted"), row))
    if review_key and changes:
        lines.append(
            Text.assemble(
                (f"{'Review':{_LABEL_WIDTH}}", "muted"), (review_key, "bold accent"), (" or /diff all", "muted")
            )
        )
    return Text("\n").join(lines)


def _heading(run: Run | None) -> Text:
    heading = Text.assemble(("Recap", "bold accent"), (" · ", "muted"))
    if run is None:
        return heading.append("nothing has run yet", "muted")
    facts = [format_duration(run.seconds), format_cost(run.cost), plural(run.turns, "turn")]
    if run.changes:
        facts.append(f"{plural(len(run.changes), 'file')} changed")
    heading.append(run.outcome, _OUTCOME_ROLES.get(run.outcome, "warning"))
    return heading.append("".join(f" · {fact}" for fact in facts), "muted")


def _files(changes: Sequence[Json], room: int, most: int, style: str = "text") -> list[Text]:
    shown, rest = _split(changes, most)
    rows = [(one_line(it["path"]), style, _counts([it])) for it in shown]
    if rest:
        rows.append((f"… {len(rest)} more", "muted", _counts(rest)))
    room -= 2 + max((counts.cell_len for _, _, counts in rows), default=0)
    column = min(room, max((cell_width(name) for name, _, _ in rows), default=0))
    lines = []
    for name, role, counts in rows:
        name = truncate_start(name, column)
        lines.append(Text.assemble((name, role), " " * (column + 2 - cell_width(name)), counts))
    return lines


def _counts_in(change: Json) -> tuple[int, int]:
    """A binary file has no lines."""
    return change["added"] or 0, change["removed"] or 0


def _counts(changes: Sequence[Json]) -> Text:
    added, removed = (sum(side) for side in zip(*map(_counts_in, changes), strict=True))
    return Text.assemble(
        (f"+{added:,}", "toolDiffAdded" if added else "dim"),
        (f" −{removed:,}", "toolDiffRemoved" if removed else "dim"),
    )


def _failure(failure: Failure, room: int) -> Text:
    note = Text(f" · {failure.status}", "muted" if failure.has_passed_since else "error")
    note.append(" · passed since" if failure.has_passed_since else "", "success")
    return _row(Text("$ ", "muted"), failure.command, room - note.cell_len) + note


def _changed_tests(changes: Sequence[Json], check: channels.Check | None, room: int, most: int) -> list[Text]:
    """A check is cheated by changing a test, or the script that it names."""
    named = {word.removeprefix("./") for word in re.split(r"[\s;&|'\"]+", check["command"])} if check else set()
    tests = [it for it in changes if it["path"] in named or re.search(_TEST_FILE, it["path"])]
    # What was taken out of a test comes first.
    tests.sort(key=lambda it: -_counts_in(it)[1])
    return _files(tests, room, most, "warning")


def _check(check: channels.Check, room: int) -> Text:
    note = Text(f" · {one_line(check['status'])}", {True: "success", False: "error", None: "muted"}[check["passed"]])
    return _row(Text("$ ", "muted"), check["command"], room - note.cell_len) + note


def _done(todos: Sequence[Json], room: int, most: int) -> list[Text]:
    def contradicted(todo: Json, room: int) -> Text:
        return _row(Text("✗ ", "error"), todo["subject"], room)

    counts = Counter(todo.get("mark") for todo in todos)
    parts = [Text(f"{counts[mark]} {mark}", role) for mark, role in _MARK_ROLES.items() if counts[mark]]
    doubted = _listed([it for it in todos if it.get("mark") == "contradicted"], contradicted, room, max(1, most - 1))
    return [Text(" · ", "muted").join(parts), *doubted] if parts else []


def _todo(todo: Json, room: int) -> Text:
    glyph = Text("◐ ", "warning") if todo["status"] == "in_progress" else Text("○ ", "muted")
    return _row(glyph, todo["subject"], room)


def _pin(pin: Json, room: int) -> Text:
    glyph = ("!", "bold warning") if pin["level"] == "warning" else ("?", "bold accent")
    return _row(Text.assemble(glyph, (f" #{pin['id']} ", "muted")), pin["text"], room)


def _row(lead: Text, words: str, room: int) -> Text:
    return Text.assemble(lead, (truncate(one_line(words), max(10, room - lead.cell_len)), "text"))


def _listed(things: Sequence[Json], draw: Callable[[Json, int], Text], room: int, most: int) -> list[Text]:
    shown, rest = _split(things, most)
    if rest and not shown:
        more = Text(f" · {len(rest) - 1} more", "muted")
        return [draw(rest[0], room - more.cell_len) + more]
    return [*(draw(each, room) for each in shown), *([Text(f"… {len(rest)} more", "muted")] if rest else [])]


def _split(rows: Sequence[Json], most: int) -> tuple[Sequence[Json], Sequence[Json]]:
    """Those that are shown, and those that are only counted."""
    count = most if len(rows) <= most else most - 1
    return rows[:count], rows[count:]
