"""How subagents are drawn: a call's row, and the panel of those in the background."""

from __future__ import annotations

from collections.abc import Sequence
from typing import TYPE_CHECKING

from pi_textual.extensions import ToolResult
from pi_textual.extensions.helpers import Json, format_cost, one_line, plural, sanitize, truncate

if TYPE_CHECKING:
    from rich.text import Text

    from pi_textual.bundled.subagents.subagent import Subagent

_FOLDED_LINES = 3
_SHORTEST_TASK = 16
# The columns that the transcript takes for its margins, the glyph and the duration.
_ROW_CHROME = 16
# By a call's `failed`, which it lacks until it ends.
_GLYPHS = {None: ("○ ", "muted"), False: ("✓ ", "success"), True: ("✗ ", "error")}


def panel_rows(agents: Sequence[Subagent]) -> list[Text]:
    """One for each that is at work, and one for all that are queued."""
    if not agents:
        return []
    from rich.text import Text

    rows, queued = [], []
    for agent in agents:
        if agent.activity == "queued":
            queued.append(f"@{agent.name}")
        else:
            facts = " · ".join([*_totals(agent.details), agent.activity])
            rows.append(Text.assemble((f" ● @{agent.name}", "accent"), (f" · {facts}", "muted")))
    return [*rows, Text(f" ○ {len(queued)} queued: {', '.join(queued)}", "dim")] if queued else rows


def call_row(arguments: Json, result: ToolResult | None, width: int) -> Text:
    from rich.text import Text

    known = _details(result)
    name = one_line(str(known.get("name") or arguments.get("name") or arguments.get("agent") or "")).lstrip("@")
    facts = ["in the background"] if arguments.get("background") is True else _totals(known)
    head = Text.assemble(("subagent", "bold toolTitle"), (f" @{name}" if name else "", "accent"))
    tail = Text("".join(f" · {fact}" for fact in facts), "muted")
    room = max(_SHORTEST_TASK, width - head.cell_len - tail.cell_len - _ROW_CHROME)
    return Text.assemble(head, " ", truncate(one_line(str(arguments.get("task", ""))[:1000]), room), tail)


def result_rows(arguments: Json, result: ToolResult, expanded: bool) -> Text | None:
    from rich.text import Text

    if expanded and _details(result):
        return Text("\n").join(_transcript_rows(arguments, result))
    if result.is_error or arguments.get("background") is True:
        return None
    if not result.text:
        return _progress_row(result.details)
    lines = list(filter(str.strip, sanitize(result.text).split("\n")))
    rows = [Text(line, "toolOutput") for line in lines[:_FOLDED_LINES]]
    if lines[_FOLDED_LINES:]:
        rows.append(Text(f"… {plural(len(lines) - _FOLDED_LINES, 'more line')} (ctrl+o)", "muted"))
    elif _details(result).get("calls") and "transcript" in result.details:
        rows.append(Text("… its transcript (ctrl+o)", "muted"))
    return Text("\n").join(rows)


def _transcript_rows(arguments: Json, result: ToolResult) -> list[Text]:
    from rich.text import Text

    known, rows = result.details, []
    if known.get("agent"):
        rows.append(Text(one_line(f"{known['agent']} · {known.get('model', '')}").strip(" ·"), "dim"))
    rows.append(_prompt_row(str(arguments.get("task", ""))))
    steps = list(known.get("transcript", ()))
    if arguments.get("background") is True:  # its end has a row of its own
        return [*rows, *map(_step_row, steps)]
    while result.text and not result.is_error and steps and steps[-1]["kind"] == "reply":
        steps.pop()  # the result has the answer whole
    rows += map(_step_row, steps)
    if result.text:
        rows.append(Text(sanitize(result.text).rstrip(), "error" if result.is_error else "text"))
    elif not result.is_error:
        rows.append(_progress_row(known))
    return rows


def _step_row(step: Json) -> Text:
    from rich.text import Text

    text = sanitize(step["text"])
    if step["kind"] == "prompt":
        return _prompt_row(text)
    if step["kind"] != "call":
        return Text(text, "text" if step["kind"] == "reply" else "dim")
    tool, _, target = text.partition(" ")
    row = Text.assemble(_GLYPHS[step.get("failed")], (tool, "bold toolTitle"), (f" {target}".rstrip(), "accent"))
    for line in filter(str.strip, sanitize(step.get("result", "")).split("\n")):
        row.append(f"\n    {line}", "error" if step["failed"] else "toolOutput")
    return row


def _prompt_row(text: str) -> Text:
    from rich.text import Text

    return Text("› " + sanitize(text).strip().replace("\n", "\n  "), "muted")


def _progress_row(known: Json) -> Text:
    from rich.text import Text

    return Text(" · ".join([*_totals(known), known["activity"]]), "muted")


def _details(result: ToolResult | None) -> Json:
    return result.details if result and isinstance(result.details, dict) else {}


def _totals(known: Json) -> list[str]:
    calls, cost = known.get("calls"), known.get("cost")
    totals = [plural(calls, "tool call")] if calls else []
    return [*totals, format_cost(cost)] if cost else totals
