"""`session/list`."""

from __future__ import annotations

import asyncio
from datetime import UTC, datetime
from pathlib import Path
from typing import TYPE_CHECKING

from pi_textual.base.files import Json
from pi_textual.base.text import one_line, truncate
from pi_textual.modes.acp.methods import folder_in
from pi_textual.modes.acp.wire import INVALID_PARAMS, RequestError
from pi_textual.runtime.options import Options

if TYPE_CHECKING:
    from pi_textual.runtime.client import Client
    from pi_textual.sessions.listing import Listed

PAGE = 100
_TITLE_WIDTH = 100


class SessionList:
    """The later pages come from the listing that the first was taken from, so that none is missed or repeated."""

    def __init__(self, options: Options) -> None:
        self._options = options
        self._listed: dict[Path | None, list[Json]] = {}

    async def page(self, params: Json) -> Json:
        cwd = folder_in(params) if "cwd" in params else None
        cursor = params.get("cursor")
        if not cursor or cwd not in self._listed:
            self._listed[cwd] = await self._read(cwd)
        ids = [each["sessionId"] for each in self._listed[cwd]]
        if cursor and cursor not in ids:
            raise RequestError(INVALID_PARAMS, "That cursor is not one of this list. Ask again without it.")
        start = ids.index(cursor) if cursor else 0
        page: Json = {"sessions": self._listed[cwd][start : start + PAGE]}
        if start + PAGE < len(ids):
            page["nextCursor"] = ids[start + PAGE]
        return page

    async def _read(self, cwd: Path | None) -> list[Json]:
        client = await asyncio.to_thread(self._connect, cwd or Path.cwd())
        try:
            stored = await client.sessions.stored(everywhere=cwd is None)
        finally:
            await client.close()
        by_id: dict[str, Json] = {}
        for each in stored:  # a copied file has the id of its source, and the newer one is loaded
            if Path(each.cwd).is_absolute():
                by_id.setdefault(each.id, _described(each, client))
        return list(by_id.values())

    def _connect(self, cwd: Path) -> Client:
        """It is never started, so nothing of the project runs."""
        from pi_textual.extensions.ui import Display
        from pi_textual.modes.acp.folder import options_for
        from pi_textual.runtime.wiring import connect

        return connect(options_for(self._options, cwd), Display())


def _described(session: Listed, client: Client) -> Json:
    title = client.models.registry.secrets.mask(session.name or session.first_prompt)
    return {
        "sessionId": session.id,
        "cwd": session.cwd,
        "title": truncate(one_line(title), _TITLE_WIDTH) or None,
        "updatedAt": datetime.fromtimestamp(session.modified, UTC).isoformat(timespec="milliseconds"),
    }
