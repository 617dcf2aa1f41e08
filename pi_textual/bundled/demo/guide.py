"""The line under the editor, which says throughout that the replies are scripted, and what comes next."""

from __future__ import annotations

from typing import TYPE_CHECKING

from pi_textual.bundled.demo.progress import Progress
from pi_textual.bundled.demo.script import HALF_UP, TO_EVEN
from pi_textual.extensions import Context, ExtensionAPI

if TYPE_CHECKING:
    from rich.text import Text

_WIDE = 100


def show_guide(pi: ExtensionAPI) -> None:
    def lines(width: int) -> list[Text]:
        from rich.text import Text

        tip = Text()
        for index, part in enumerate(_tip(pi).split("*")):
            tip.append(part, "bold accent" if index % 2 else "text")
        label = Text.assemble(" ", (" DEMO ", "bold reverse warning"), (" scripted replies", "warning"))
        if width >= _WIDE:
            label.append(", real tools", "warning")
        return [Text.assemble(label, " " * max(2, width - label.cell_len - tip.cell_len - 1), tip)]

    panel = pi.register_panel("demo", slot="below_editor", lines=lines)
    for event in (
        "session_start",
        "session_tree",
        "turn_start",
        "agent_settled",
        "job_change",
        "work_ended",
        "editor_change",
    ):
        pi.on(event, lambda event, ctx: panel.refresh())


def _tip(pi: ExtensionAPI) -> str:
    """Keys are between asterisks."""
    progress, draft = Progress(pi.ctx.session.branch()), pi.ctx.ui.editor_text.strip()
    if is_working(pi.ctx):
        return progress.tip
    if draft:
        return "*enter* runs it" if draft.startswith(("/", "!")) else "*enter* sends it"
    if progress.is_off_script:
        return "*enter* starts over"
    if progress.is_over:
        return "*enter* opens the review · *ctrl+d* quits"
    if progress.is_asking:
        return f"*enter* answers {HALF_UP.label} · type *2* for {TO_EVEN.label}"
    return "*enter* carries on · */new* starts over"


def is_working(ctx: Context) -> bool:
    return not ctx.is_idle or any(job.wakes for job in ctx.jobs)
