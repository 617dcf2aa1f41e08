"""`ctx.ui` in an editor: notices are messages, and dialogs are permission requests or forms."""

from __future__ import annotations

import asyncio
from collections.abc import AsyncIterator, Callable, Mapping, Sequence
from contextlib import asynccontextmanager
from typing import TYPE_CHECKING

from pi_textual.base.files import Json
from pi_textual.base.text import one_line, sanitize, truncate
from pi_textual.extensions.ui import Approval, Consent, Display, Level
from pi_textual.modes.acp.calls import current_call, new_id, prose
from pi_textual.modes.acp.markdown import literal
from pi_textual.modes.acp.questions import Questions
from pi_textual.modes.acp.thread import Thread
from pi_textual.modes.acp.wire import Wire

if TYPE_CHECKING:
    from rich.text import Text

_YES, _NO = Consent(True), Consent(False)
_KINDS = {
    _YES: "allow_once",
    _NO: "reject_once",
    Consent(True, is_remembered=True): "allow_always",
    Consent(False, is_remembered=True): "reject_always",
}
_TITLE_WIDTH = 80
# An editor may call off a question just before the turn, and that is not the user's no.
_SECONDS_FOR_A_CANCEL = 0.5
Option = tuple[str, Consent]


class EditorDisplay(Display):
    mode = "acp"
    is_attended = has_dialogs = stays_open = True

    def __init__(self, wire: Wire, thread: Thread, capabilities: Json) -> None:
        self._wire, self._thread = wire, thread
        elicitation = capabilities.get("elicitation")
        self._has_forms = isinstance(elicitation, dict) and elicitation.get("form") is not None
        self.questions = Questions(thread)
        self.on_status: Callable[[], object] = lambda: None

    def notify(self, message: str | Text, level: Level = "info", *, summary: str | Text | None = None) -> None:
        self._thread.say(str(message), level)

    def set_status(self, key: str, text: str | Text | None, *, folder: str = "", tooltip: str = "") -> None:
        """There is no footer, but an extension that has news for it may have changed the mode or its commands."""
        self.on_status()

    async def confirm(self, title: str, message: str = "", *, markdown: bool = False, default: bool = True) -> bool:
        body = sanitize(message) if markdown else literal(message)
        return await self._permission(title, body, [("Yes", _YES), ("No", _NO)]) == 0

    async def approve(self, title: str, text: str) -> Approval:
        if (call := current_call.get()) and call.is_open:
            call.kept = [prose(sanitize(text))]
        chosen = await self._permission(title, sanitize(text), [("Approve", _YES), ("Send it back", _NO)])
        return Approval(chosen == 0, text)

    async def ask_consent(self, title: str, options: Mapping[str, Consent]) -> Consent:
        chosen = await self._permission(title, "", list(options.items()))
        return _NO if chosen is None else list(options.values())[chosen]

    async def select(self, title: str, options: Sequence[str]) -> str | None:
        chosen = await self._permission(title, "", [*((each, _YES) for each in options), ("Cancel", _NO)])
        return None if chosen is None or chosen == len(options) else options[chosen]

    async def input(self, title: str, placeholder: str = "") -> str | None:
        return await self._form(title, {"description": sanitize(placeholder)} if placeholder else {})

    async def editor(self, title: str, text: str = "") -> str | None:
        # Not masked, as the answer takes the place of this text.
        return await self._form(title, {"default": text})

    async def _form(self, title: str, field: Json) -> str | None:
        if not self._has_forms:
            self.notify(f"This editor cannot ask for text, so this was cancelled: {title}", "warning")
            return None
        schema = {"type": "object", "properties": {"text": {"type": "string", "title": "Answer", **field}}}
        params = {"mode": "form", "message": self._thread.secrets.mask(sanitize(title)), "requestedSchema": schema}
        match await self.questions.ask(lambda: self._request("elicitation/create", params)):
            case {"action": "accept", "content": {"text": str(text)}}:
                return text
            case {"action": "accept"}:
                return str(field.get("default", ""))
        return None

    async def _permission(self, title: str, body: str, options: Sequence[Option]) -> int | None:
        """The position of the option that was chosen."""
        listed = [
            {"optionId": str(at), "name": one_line(name), "kind": _KINDS[consent]}
            for at, (name, consent) in enumerate(options)
        ]

        async def ask() -> Json:
            async with self._subject(title, body) as call:
                params = self._thread.secrets.mask_json({"toolCall": call, "options": listed})
                answer = await self._request("session/request_permission", params)
                match answer:
                    case {"outcome": {"outcome": "cancelled"}}:
                        await asyncio.sleep(_SECONDS_FOR_A_CANCEL)
                return answer

        match await self.questions.ask(ask):
            case {"outcome": {"outcome": "selected", "optionId": chosen}}:
                return next((at for at, each in enumerate(listed) if each["optionId"] == chosen), None)
        return None

    @asynccontextmanager
    async def _subject(self, title: str, body: str) -> AsyncIterator[Json]:
        """The tool call that a question is about. Where there is none, the question is shown as one."""
        question = prose("\n\n".join(filter(None, [literal(title), body])))
        if (call := current_call.get()) and call.is_open:
            yield {"toolCallId": call.id, **call.facts, "content": [question, *call.content]}
            return
        heading = truncate(one_line(self._thread.secrets.mask(title)), _TITLE_WIDTH)
        made: Json = {"toolCallId": new_id(), "title": heading, "kind": "other", "content": [question]}
        self._thread.update("tool_call", status="pending", **made)
        try:
            yield made
        finally:
            self._thread.update("tool_call_update", toolCallId=made["toolCallId"], status="completed")

    async def _request(self, method: str, params: Json) -> Json:
        return await self._wire.ask(method, {"sessionId": self._thread.id, **params})
