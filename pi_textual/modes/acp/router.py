"""Checks each message of the editor, and answers it or hands it to its session."""

import asyncio
import os

from pi_textual.base.files import Json
from pi_textual.modes.acp.listing import SessionList
from pi_textual.modes.acp.methods import OPENING, checked_params, folder_in, greeting
from pi_textual.modes.acp.process import SessionProcess
from pi_textual.modes.acp.wire import (
    CANCEL_REQUEST,
    INVALID_PARAMS,
    INVALID_REQUEST,
    NOT_FOUND,
    RequestError,
    RequestId,
    Wire,
    encode,
)
from pi_textual.runtime.options import Options


class Router:
    def __init__(self, options: Options, wire: Wire) -> None:
        self._options, self._wire = options, wire
        self._list = SessionList(options)
        self._capabilities: Json = {}
        self._processes: list[SessionProcess] = []

    async def serve(self) -> int:
        return await self._wire.serve(self._receive, self._close_all)

    async def _close_all(self) -> None:
        await asyncio.gather(*(process.close() for process in self._processes))

    def _receive(self, message: Json) -> None:
        request_id, method = message.get("id"), message.get("method")
        is_response = method is None and ("result" in message or "error" in message)
        if type(request_id) not in (int, str, type(None)):
            self._wire.refuse(None, RequestError(INVALID_REQUEST, "An id is a string or a whole number."))
        elif message.get("jsonrpc") != "2.0" or not (is_response or isinstance(method, str)):
            self._wire.refuse(request_id, RequestError(INVALID_REQUEST, 'A request has "jsonrpc": "2.0" and a method.'))
        else:
            try:
                self._route(message, is_response)
            except Exception as error:
                if "id" in message and not is_response:
                    self._wire.refuse(request_id, error)

    def _route(self, message: Json, is_response: bool) -> None:
        if is_response or (message["method"] == CANCEL_REQUEST and "id" not in message):
            for process in self._processes:  # the one that knows the id takes it
                process.tell(message)
        elif "id" in message:
            self._request(message["id"], message["method"], checked_params(message["method"], message.get("params")))
        elif message["method"] == "session/cancel":
            self._process_for(checked_params("session/cancel", message.get("params"))).tell(message)

    def _request(self, request_id: RequestId, method: str, params: Json) -> None:
        if method == "initialize":
            self._capabilities = params.get("clientCapabilities", {})
            self._wire.write(encode(id=request_id, result=greeting(self._capabilities)))
        elif method == "authenticate":  # a session looks for keys whenever it lacks one
            self._wire.write(encode(id=request_id, result={}))
        elif method == "session/list":
            self._wire.answer(request_id, self._list.page(params))
        elif method == "session/close":
            self._wire.answer(request_id, _when_done(self._process_for(params).close()))
        elif method in OPENING:
            self._open(request_id, method, params)
        else:
            self._process_for(params).ask(request_id, method, params)

    def _open(self, request_id: RequestId, method: str, params: Json) -> None:
        cwd = folder_in(params)
        if not os.path.isdir(cwd):  # noqa: PTH112 - Path.is_dir raises on a name that is too long
            raise RequestError(INVALID_PARAMS, f"There is no folder {cwd}.")
        session_id = None if method == "session/new" else params["sessionId"]
        self._processes = [each for each in self._processes if not each.ended.done()]
        process = next((each for each in reversed(self._processes) if session_id and each.id == session_id), None)
        if process is None or process.is_closed:
            process = SessionProcess(self._options, self._wire, cwd, session_id, after=process)
            self._processes.append(process)
        process.ask(request_id, method, {**params, "clientCapabilities": self._capabilities})

    def _process_for(self, params: Json) -> SessionProcess:
        for process in self._processes:
            if process.id == params["sessionId"] and not process.is_closed:
                return process
        raise RequestError(NOT_FOUND, f"The session {params['sessionId']} is not open. Load it, or start another.")


async def _when_done(task: asyncio.Task[None]) -> Json:
    await asyncio.shield(task)
    return {}
