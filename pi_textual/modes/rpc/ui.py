"""`ctx.ui` over RPC: requests to the client, and its answers."""

from __future__ import annotations

import asyncio
import uuid
from collections.abc import Callable, Sequence
from typing import TYPE_CHECKING, Any

from pi_textual.base.files import Json
from pi_textual.base.text import sanitize
from pi_textual.extensions.ui import Approval, Display, Level, Panel

if TYPE_CHECKING:
    from rich.text import Text


class RpcDisplay(Display):
    mode = "rpc"
    has_dialogs = stays_open = True

    def __init__(self, send: Callable[[Json], None]) -> None:
        self._send = send
        self._dialogs: dict[str, asyncio.Future[Json]] = {}
        self._is_closed = False
        self._panels: dict[str, Panel] = {}
        self._drawn: dict[str, list[str]] = {}
        self._statuses: dict[str, str | None] = {}
        self.dialog_opened = asyncio.Event()

    def answer(self, response: Json) -> None:
        if (dialog := self._dialogs.get(str(response.get("id")))) and not dialog.done():
            dialog.set_result({} if response.get("cancelled") else response)

    def close(self) -> None:
        """The client has gone, so every dialog is cancelled."""
        self._is_closed = True
        for ticket in self._dialogs:
            self.answer({"id": ticket, "cancelled": True})

    def notify(self, message: str | Text, level: Level = "info", *, summary: str | Text | None = None) -> None:
        self._request("notify", message=sanitize(str(message)), notifyType=level)

    async def confirm(self, title: str, message: str = "", *, markdown: bool = False, default: bool = True) -> bool:
        return (await self._ask("confirm", title=title, message=message)).get("confirmed") is True

    async def approve(self, title: str, text: str) -> Approval:
        """A `confirm`, so that a client which knows no more than that can answer."""
        answer = await self._ask("confirm", title=title, message=text, editable=True)
        edited, comment = answer.get("value"), answer.get("comment")
        text = edited if isinstance(edited, str) else text
        return Approval(answer.get("confirmed") is True, text, comment.strip() if isinstance(comment, str) else "")

    async def select(self, title: str, options: Sequence[str]) -> str | None:
        chosen = await self._ask_text("select", title=title, options=list(options))
        return chosen if chosen in options else None

    async def input(self, title: str, placeholder: str = "") -> str | None:
        return await self._ask_text("input", title=title, placeholder=placeholder)

    async def editor(self, title: str, text: str = "") -> str | None:
        return await self._ask_text("editor", title=title, prefill=text)

    def set_status(self, key: str, text: str | Text | None, *, folder: str = "", tooltip: str = "") -> None:
        plain = None if text is None else sanitize(str(text))
        if self._statuses.get(key) != plain:
            self._statuses[key] = plain
            self._request("setStatus", statusKey=key, statusText=plain)

    def clear_statuses(self) -> None:
        for key in self._statuses:
            self.set_status(key, None)

    def set_title(self, title: str) -> None:
        self._request("setTitle", title=sanitize(title))

    @property
    def editor_text(self) -> str:
        return ""

    @editor_text.setter
    def editor_text(self, text: str) -> None:
        self._request("set_editor_text", text=text)

    def set_panels(self, panels: Sequence[Panel]) -> None:
        before, self._panels = self._panels, {panel.key: panel for panel in panels}
        for panel in (*before.values(), *panels):
            self.refresh_panel(panel)

    def refresh_panel(self, panel: Panel) -> None:
        current = self._panels.get(panel.key)
        lines = [sanitize(str(line)) for line in current.lines(self.width)] if current and current.lines else []
        if lines != self._drawn.get(panel.key, []):
            self._drawn[panel.key] = lines
            placement = "belowEditor" if panel.slot == "below_editor" else "aboveEditor"
            self._request("setWidget", widgetKey=panel.key, widgetLines=lines or None, widgetPlacement=placement)

    def _request(self, method: str, **fields: Any) -> str:
        ticket = str(uuid.uuid4())
        present = {key: value for key, value in fields.items() if value is not None}
        self._send({"type": "extension_ui_request", "id": ticket, "method": method, **present})
        return ticket

    async def _ask(self, method: str, **fields: Any) -> Json:
        if self._is_closed:
            return {}
        ticket = self._request(method, **fields)
        self._dialogs[ticket] = asyncio.get_running_loop().create_future()
        self.dialog_opened.set()
        try:
            return await self._dialogs[ticket]
        finally:
            del self._dialogs[ticket]

    async def _ask_text(self, method: str, **fields: Any) -> str | None:
        value = (await self._ask(method, **fields)).get("value")
        return value if isinstance(value, str) else None
