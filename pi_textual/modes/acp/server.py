"""A session's process: it takes the messages that the router has checked."""

import asyncio
import os

from pi_textual.base.errors import PitError, trying_to
from pi_textual.base.files import Json
from pi_textual.modes.acp.folder import options_for
from pi_textual.modes.acp.methods import OPENING, folder_in
from pi_textual.modes.acp.session import EditorSession
from pi_textual.modes.acp.wire import CANCEL_REQUEST, NOT_FOUND, RequestError, Wire
from pi_textual.runtime.options import Options


class SessionServer:
    def __init__(self, options: Options, wire: Wire) -> None:
        self._options, self._wire = options, wire
        self._session: EditorSession | None = None

    async def serve(self) -> int:
        return await self._wire.serve(self._receive, self._close)

    async def _close(self) -> None:
        if self._session:
            await self._session.close()

    def _receive(self, message: Json) -> None:
        match message:
            case {"id": request_id, "method": str(method), "params": params}:
                self._wire.answer(request_id, self._answer(method, params))
            # Through the loop, so that they come after the first step of a request that was sent just before.
            case {"method": "session/cancel"}:
                asyncio.get_running_loop().call_soon(self._cancel_turns)
            case {"method": method, "params": {"requestId": request_id}} if method == CANCEL_REQUEST:
                asyncio.get_running_loop().call_soon(self._cancel_request, request_id)
            case dict() if "method" not in message:
                self._wire.hear_response(message)

    def _cancel_turns(self) -> None:
        if self._session:
            self._session.turns.cancel()

    def _cancel_request(self, request_id: object) -> None:
        for task, each in self._wire.answering.items():
            if each == request_id:
                task.cancel()

    async def _answer(self, method: str, params: Json) -> Json:
        if method in OPENING:
            self._session = self._session or self._begin(method, params)
            return await self._session.open(params, is_new=method == "session/new")
        if (session := self._session) is None:
            raise RequestError(NOT_FOUND, "The session could not be opened.")
        match method:
            case "session/prompt":
                return await session.prompt(params["prompt"])
            case "session/set_mode":
                await session.choose("mode", params["modeId"])
                return {}
            case "session/set_config_option":
                return {"configOptions": await session.choose(params["configId"], params["value"])}
            case "session/cancel":
                session.turns.cancel()
                return {}
        raise PitError(f"A session cannot answer {method}.")

    def _begin(self, method: str, params: Json) -> EditorSession:
        cwd = folder_in(params)
        options = options_for(self._options, cwd)
        with trying_to("enter", cwd):
            os.chdir(cwd)
        return EditorSession(options, self._wire, None if method == "session/new" else params["sessionId"], params)
