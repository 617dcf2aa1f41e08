"""`ctx.ui.approve` in the full-screen app: the dialog, and the user's own editor in between."""

import asyncio
from collections.abc import Awaitable, Callable

from pi_textual.base.errors import PitError
from pi_textual.extensions.ui import Approval, Level
from pi_textual.resources.settings_table import EXTERNAL_EDITOR
from pi_textual.tui.chat_screen import ChatScreen
from pi_textual.tui.suspend import edit_outside
from pi_textual.widgets.approval import ApprovalDialog, Verdict
from pi_textual.widgets.markdown import Markdown


async def ask_for_approval(
    chat: ChatScreen,
    ask: Callable[[ApprovalDialog], Awaitable[Verdict | None]],
    notify: Callable[[str, Level], None],
    title: str,
    text: str,
) -> Approval:
    """An edited text is shown again, so that only what the user has seen is approved."""
    comment = ""
    while True:
        body = Markdown(text)
        # The next Enter may be meant for the panel that has the keyboard.
        verdict = await ask(ApprovalDialog(title, body, comment, may_default_to_yes=not chat.panels.has_focus))
        choice, comment = verdict or ("refuse", "")
        if choice != "edit":
            return Approval(choice == "approve", text, comment)
        editing = edit_outside(chat.app, text, chat.client.settings.get(EXTERNAL_EDITOR), chat.client.env)
        try:
            text, left_in = await chat.in_app(asyncio.create_task, editing)
        except PitError as error:
            notify(str(error), "error")
            continue
        if left_in:
            notify(f"This is what your editor had saved. Any later save is in {left_in}.", "warning")
