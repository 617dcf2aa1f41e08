"""`/btw`: a question about the conversation, answered beside it and then forgotten."""

from __future__ import annotations

from typing import TYPE_CHECKING

from pi_textual.extensions import Context, Event, ExtensionAPI, PitError, UIPromptStart

if TYPE_CHECKING:
    from pi_textual.bundled.btw.view import AnswerSheet


def setup(pi: ExtensionAPI) -> None:
    btw = _Btw()
    pi.register_command("btw", btw.ask, "Ask about the conversation, without adding to it", hint="<question>")
    pi.on("ui_prompt_start", btw.hear_dialog)
    pi.on("ui_prompt_end", btw.hear_dialog)


class _Btw:
    def __init__(self) -> None:
        self._sheet: AnswerSheet | None = None
        # The titles of the dialogs that have no answer yet. They open in turn, and none while the sheet is open.
        self._dialogs: list[str] = []

    async def ask(self, arguments: str, ctx: Context) -> None:
        question = arguments.strip()
        if not question:
            raise PitError("Give a question, as in: /btw why did that test fail?")
        if not ctx.ui.has_screen:
            ctx.ui.notify("".join([piece async for piece in ctx.ask_aside(question)]).strip())
            return

        def make_sheet() -> AnswerSheet:
            from pi_textual.bundled.btw.view import AnswerSheet

            self._sheet = AnswerSheet(question, ctx.ask_aside(question), self._dialogs)
            return self._sheet

        try:
            await ctx.ui.custom(make_sheet)
        finally:
            self._sheet = None

    def hear_dialog(self, event: Event, ctx: Context) -> None:
        if isinstance(event, UIPromptStart):
            self._dialogs.append(event.title)
        else:
            del self._dialogs[:1]
        if self._sheet:
            self._sheet.redraw()
