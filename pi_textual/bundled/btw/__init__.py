"""`/btw`: a question about the conversation, answered beside it and then forgotten."""

from typing import Any

from pi_textual.extensions import Context, ExtensionAPI, PitError


def setup(pi: ExtensionAPI) -> None:
    pi.register_command("btw", _ask, "Ask about the conversation, without adding to it", hint="<question>")


async def _ask(arguments: str, ctx: Context) -> None:
    question = arguments.strip()
    if not question:
        raise PitError("Give a question, as in: /btw why did that test fail?")

    def sheet() -> Any:
        from pi_textual.bundled.btw.view import AnswerSheet

        return AnswerSheet(question, ctx.ask_aside(question))

    if ctx.ui.has_screen:
        await ctx.ui.custom(sheet)
        return
    ctx.ui.notify("".join([piece async for piece in ctx.ask_aside(question)]).strip())
