"""What plan mode says to the model and shows to the user."""

from __future__ import annotations

from collections.abc import Sequence
from typing import TYPE_CHECKING

from pi_textual.extensions import ToolResult
from pi_textual.extensions.helpers import Json, one_line, plural, sanitize, truncate

if TYPE_CHECKING:
    from rich.text import Text

DESCRIPTION = (
    "Show the user a Markdown plan to approve. Each top-level list item becomes a todo, word for word, so make each one"
    " step that can be verified, and nest its detail. Put what is not work under Summary, Context, Assumptions, Risks"
    " or Open questions."
)
IS_ON = (
    "Plan mode is on: only the tools that read and search will run. Study the code, ask about or pin what only the user"
    " can decide, and then call submit_plan with the whole plan. Approval gives you the other tools."
)
HAS_SHELL = (
    "bash runs too, for history, tests and experiments, in a sandbox with no network where only $TMPDIR can be written."
    " That folder, and a server that you start, may be out of reach after approval."
)
IS_OFF = "The user has turned plan mode off. All your tools work, and you need not submit a plan."
NOT_PLANNING = "Plan mode is off, so no plan needs approval. Do the work."
FOR_REFERENCE = "For reference after the summary, this is the plan that the user approved:"
BLOCKED = "Plan mode is on, so only reading and searching are allowed. Propose the change with submit_plan."
APPROVED = "The user approved the plan. Plan mode is off and your tools are back: carry it out now."
EDITED = "The user edited the plan. This is their version:"
SENT_BACK_WITH = (
    "The user sent the plan back, and plan mode is still on. Submit the whole plan again, with this change:"
)
SENT_BACK = (
    "The user sent the plan back, and plan mode is still on. Unless they have said what to change, ask them in one line"
    " and stop. Then submit the whole plan again."
)
NOBODY_THERE = "Nobody is here to approve a plan, so plan mode stays on. Give the whole plan as your final answer."

QUESTION = "Approve this plan?"
SWITCHED_ON = "Plan mode is on: the agent can change nothing until you approve its plan. /plan turns it off."
SWITCHED_OFF = "Plan mode is off."

_FOLDED_LINES = 12


def still_running(names: Sequence[str]) -> str:
    listed = truncate(one_line(", ".join(names)), 200)
    return f"What was started before plan mode goes on, and can still change files: {listed}. /jobs can stop it."


def no_shell(problem: str) -> str:
    return f"Plan mode has no shell here. {problem}"


def status() -> Text:
    from rich.text import Text

    return Text("◇ plan mode", "bold warning")


def call_row(arguments: Json, result: ToolResult | None) -> Text:
    from rich.text import Text

    title = truncate(one_line(next(iter(_lines(arguments, result)), "").lstrip("# ")), 50)
    row = Text.assemble(("plan", "bold toolTitle"), (f" {title}".rstrip(), "accent"))
    if outcome := _outcome(result):
        row.append(" · ", "muted").append(outcome, "success" if outcome == "approved" else "warning")
    if _detail(result, "edited"):
        row.append(" · with your edits", "muted")
    return row


def plan_rows(arguments: Json, result: ToolResult, expanded: bool) -> Text | None:
    """A plan that was sent back or got no answer stays in view, since the user is about to comment on it."""
    from rich.text import Text

    if (result.is_error and result.text) or (_outcome(result) == "approved" and not expanded):
        return None
    lines = _lines(arguments, result) if expanded else list(filter(str.strip, _lines(arguments, result)))
    hidden = 0 if expanded else max(0, len(lines) - _FOLDED_LINES)
    more = f"\n… {plural(hidden, 'more line')} (ctrl+o)" if hidden else ""
    comment = f"\nYou: {_detail(result, 'comment')}" if _detail(result, "comment") else ""
    return Text.assemble(("\n".join(lines[: len(lines) - hidden]), "toolOutput"), (more, "muted"), (comment, "text"))


def _lines(arguments: Json, result: ToolResult | None) -> list[str]:
    plan = _detail(result, "edited") or arguments.get("plan")
    return sanitize(plan).strip().splitlines() if isinstance(plan, str) else []


def _outcome(result: ToolResult | None) -> str:
    return one_line(_detail(result, "outcome"))


def _detail(result: ToolResult | None, name: str) -> str:
    return sanitize(str(result.details.get(name, ""))) if result and isinstance(result.details, dict) else ""
