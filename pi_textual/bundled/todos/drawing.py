"""The panel, `/todos` and the tool's transcript rows, as styled text."""

import re
from collections import Counter
from collections.abc import Callable, Sequence
from typing import Any

from rich.text import Text

from pi_textual.bundled.todos.board import Board
from pi_textual.bundled.todos.locales import Labels
from pi_textual.bundled.todos.marks import Mark
from pi_textual.bundled.todos.state import STATUSES, Status, Task, TodoList, is_plan_item
from pi_textual.bundled.todos.text import id_list, owner_label
from pi_textual.bundled.todos.workers import Workers
from pi_textual.extensions import ToolResult
from pi_textual.extensions.drawing import clip
from pi_textual.extensions.helpers import Json, one_line, sanitize, truncate

_GLYPHS = {"pending": "○", "in_progress": "◐", "completed": "✓", "deferred": "◌", "deleted": "⊘"}
_ROLES = {"pending": "dim", "in_progress": "warning", "completed": "success", "deferred": "muted", "deleted": "muted"}
_SUBJECT_STYLES = {"pending": "", "in_progress": "accent", "completed": "strike muted", "deferred": "muted"}
_AGENT_ROLES = {"queued": "dim", "running": "accent", "done": "success", "failed": "error", "stopped": "warning"}
_MARK_ROLES = {"verified": "success", "contradicted": "bold error", "claimed": "dim"}
_LONGEST_EVIDENCE = 400
_ACTION_GLYPHS = {"create": "+", "update": "→", "delete": "×", "get": "›", "list": "☰", "clear": "∅"}
_CODE_SPAN = re.compile(r"(?<!`)(`{1,3})(?!`)(.+?)(?<!`)\1(?!`)")
_SECTIONS: tuple[Status, ...] = ("pending", "in_progress", "deferred", "completed")


class Painter:
    """Draws tasks with their owners' live state. Text that loses its styles on the way out keeps its backticks."""

    def __init__(
        self, labels: Labels, workers: Workers, mark_of: Callable[[Task], Mark | None], is_styled: bool = True
    ) -> None:
        self._labels, self._workers, self._mark_of = labels, workers, mark_of
        self._words: Callable[[str, str], Text] = with_code if is_styled else Text

    def panel(self, board: Board, width: int, height: int, keys: Sequence[str]) -> list[Text]:
        """At most `height` lines. With no room for a row and a scroll hint, it looks folded."""
        overflows = len(board.rows) >= height
        if board.is_collapsed:
            hint = self._labels["overlay.expandHint" if keys else "overlay.collapsed"].format(key=" / ".join(keys))
            lines = [self._heading(board.todos, "▸"), Text(f"└─ {hint}", "dim")]
        elif overflows and height < 3:
            lines = [self._heading(board.todos, "▸")]
            lines[0].append(" · ", "dim").append(self._row(board.rows[board.window(1).start], board.shows_ids, width))
        else:
            window = board.window(height - 2 if overflows else height - 1)
            body = [self._row(board.rows[index], board.shows_ids, width - 3) for index in window]
            if overflows:
                body.append(self._out_of_view(window.start, len(board.rows) - window.stop))
            branches = [*["├─ "] * (len(body) - 1), "└─ "]
            lines = [self._heading(board.todos, "▾")]
            lines += [Text.assemble((branch, "dim"), row) for branch, row in zip(branches, body, strict=True)]
        return [clip(line, width) for line in lines[:height]]

    def listing(self, todos: TodoList) -> Text:
        labels = self._labels
        counts = [f"{todos.done}/{len(todos.listed)} {labels['status.completed']}"] if todos.done else []
        for status in ("in_progress", "pending", "deferred"):
            if count := len(todos.having(status)):
                counts.append(f"{count} {labels[f'status.{status}']}")
        lines = [Text(" · ".join([*counts, *self._plan_count(todos)]))]
        for section in _SECTIONS:
            if tasks := todos.having(section):
                lines.append(Text(f"── {labels[f'command.section.{section}']} ──", "muted"))
                lines += [line for task in tasks for line in self._listed(task)]
        return Text("\n").join(lines)

    def _listed(self, task: Task) -> list[Text]:
        lines = [Text.assemble("  ", *self._parts(task, True, gap="    "))]
        if task["status"] == "completed" and (evidence := one_line(task.get("evidence", ""))):
            lines.append(self._words(f"    {truncate(evidence, _LONGEST_EVIDENCE)}", "dim"))
        return lines

    def _heading(self, todos: TodoList, marker: str) -> Text:
        glyph, style = ("●", "accent") if todos.open else ("○", "dim")
        title = f"{marker} {glyph} {self._labels['overlay.heading']} ({todos.done}/{len(todos.listed)})"
        return Text.assemble((title, style), *((f" · {count}", "muted") for count in self._plan_count(todos)))

    def _plan_count(self, todos: TodoList) -> list[str]:
        count = f"{len(todos.open_plan_items)}/{len(todos.plan_items)}"
        return [self._labels["overlay.planOpen"].format(count=count)] if todos.plan_items else []

    def _out_of_view(self, above: int, below: int) -> Text:
        sides = (("↑", "overlay.above", above), ("↓", "overlay.below", below))
        hints = [f"{arrow} {self._labels[key].format(count=count)}" for arrow, key, count in sides if count]
        return Text(" · ".join(hints), "dim")

    def _row(self, task: Task, with_id: bool, width: int) -> Text:
        return _fit(*self._parts(task, with_id, gap=" "), width)

    def _parts(self, task: Task, with_id: bool, gap: str) -> tuple[Text, Text]:
        status = task["status"]
        head = Text.assemble((_GLYPHS[status], _ROLES[status]), " ", (f"#{task['id']} " if with_id else "", "dim"))
        head.append_text(self._words(one_line(task["subject"]), _SUBJECT_STYLES[status]))
        notes = {"in_progress": task.get("activeForm"), "deferred": task.get("reason")}
        if note := one_line(notes.get(status) or ""):
            head.append_text(self._words(f" ({note})", "muted"))
        tail = Text.assemble((" [plan]" if is_plan_item(task) else "", "dim"))
        if verdict := self._mark_of(task):
            tail.append(" · ", "dim").append(self._labels[f"mark.{verdict}"], _MARK_ROLES[verdict])
        if owner := owner_label(task):
            tail.append(f" {truncate(owner, 32)}", "muted")
        if agent := self._workers.agent_of(task):
            mark = "✗ " if agent.is_abandoned and status == "in_progress" else ""
            tail.append(f" {mark}{self._labels[f'agent.{agent.state}']}", _AGENT_ROLES[agent.state])
        if task.get("blockedBy"):
            tail.append(f"{gap}⛓ {id_list(task['blockedBy'])}", "dim")
        return head, tail


def with_code(line: str, style: str) -> Text:
    """Code spans are drawn as code, and their backticks take no room. Nothing else is Markdown."""
    text = Text(style=style)
    for index, piece in enumerate(_CODE_SPAN.split(line)):
        if index % 3 == 0:
            text.append(piece)
        elif index % 3 == 2:
            text.append(piece.strip(), "" if "strike" in style else "mdCode")
    return text


def call_row(arguments: Json, result: ToolResult | None, live: TodoList, labels: Labels, width: int) -> Text:
    """One line for a call and its outcome, from its own snapshot if it has one. The arguments may be anything."""
    action, number = str(arguments.get("action")), arguments.get("id")
    target, outcomes = "", []
    if action == "create":
        target, outcomes = _string(arguments, "subject"), [_outcome("pending", labels)]
    elif action == "list" and arguments.get("status") in STATUSES:
        target = labels[f"status.{arguments['status']}"]
    elif number is not None:
        own = _touched([arguments], result)
        known = [task for task in live.tasks if task["id"] == number] if own is None else own
        target = known[0]["subject"] if known else f"#{number}"
        outcomes = [_outcome(own[0]["status"], labels)] if own and action != "get" else []
    elif isinstance(ops := arguments.get("ops"), list):
        counts = Counter(each["status"] for each in _touched(ops, result) or ())
        target, outcomes = "batch", [_outcome(each, labels, counts[each]) for each in STATUSES if counts[each]]
    outcomes = outcomes if result and not _is_refusal(result) else []
    tail = Text().join(Text.assemble((" · ", "muted"), each) for each in outcomes)
    head = Text.assemble(("todo", "bold toolTitle"), (f" {_ACTION_GLYPHS.get(action, '')}".rstrip(), "muted"))
    head.append_text(with_code(f" {one_line(target)}".rstrip(), "accent"))
    # The transcript's margins and the row's own glyph take the rest.
    return _fit(head, tail, width - 6)


def result_rows(arguments: Json, result: ToolResult, expanded: bool) -> Text | None:
    if _is_refusal(result):
        return Text(sanitize(result.text), "error" if result.is_error else "dim")
    if not expanded:
        return None
    grounds = [f"{name}: {text}" for name in ("evidence", "reason") if (text := _string(arguments, name))]
    return Text(sanitize("\n".join([result.text, *grounds])), "toolOutput")


def _fit(head: Text, tail: Text, width: int) -> Text:
    """A long subject gives way to what follows it, such as a failed owner."""
    return clip(Text.assemble(clip(head, max(width // 2, width - tail.cell_len)), tail), width)


def _outcome(status: Status, labels: Labels, count: int | None = None) -> Text:
    glyph = "●" if status == "completed" else _GLYPHS[status]
    return Text(f"{glyph} {f'{count} ' if count else ''}{labels[f'status.{status}']}", _ROLES[status])


def _touched(ops: Sequence[Any], result: ToolResult | None) -> Sequence[Task] | None:
    """The tasks that these operations named or made, as they left them, or None without a snapshot.

    Only those tasks are checked, to keep rows cheap.
    """
    snapshot: Any = result.details if result else None
    try:
        made = sum(op.get("action") == "create" for op in ops)
        ids = {*range(snapshot["nextId"] - made, snapshot["nextId"]), *(int(op.get("id") or 0) for op in ops)}
        tasks = [{**task, "blockedBy": []} for task in snapshot["tasks"] if task["id"] in ids]
        return TodoList.from_json({**snapshot, "tasks": tasks}).tasks
    except (ValueError, TypeError, KeyError, AttributeError):
        return None


def _is_refusal(result: ToolResult) -> bool:
    """Pi does not flag one as an error."""
    return result.is_error or (isinstance(result.details, dict) and "error" in result.details)


def _string(arguments: Json, name: str) -> str:
    return value if isinstance(value := arguments.get(name), str) else ""
