"""JSON-RPC 2.0, one message a line."""

import asyncio
import uuid
from collections.abc import Awaitable, Callable, Coroutine
from typing import Any

from pi_textual.base.errors import PitError, explain
from pi_textual.base.files import Json, compact_json
from pi_textual.base.schema import SchemaError
from pi_textual.base.tasks import to_the_end
from pi_textual.base.text import sanitize, well_formed
from pi_textual.modes.stdio import BadLine, read_records

PARSE_ERROR, INVALID_REQUEST, METHOD_NOT_FOUND, INVALID_PARAMS, INTERNAL_ERROR = -32700, -32600, -32601, -32602, -32603
AUTH_REQUIRED, NOT_FOUND, CANCELLED = -32000, -32002, -32800
CANCEL_REQUEST = "$/cancel_request"
RequestId = int | str | None
_SECONDS_TO_FINISH = 3.0


class RequestError(PitError):
    def __init__(self, code: int, message: str) -> None:
        super().__init__(message)
        self.code = code


def encode(**fields: Any) -> bytes:
    """With no lone surrogate, for which an editor's parser would refuse the whole line."""
    return well_formed(compact_json({"jsonrpc": "2.0", **fields})).encode() + b"\n"


class Wire:
    """What is sent to the editor, and the requests that are open in either direction."""

    def __init__(self, write: Callable[[bytes], None]) -> None:
        self.write = write
        self.answering: dict[asyncio.Task[None], RequestId] = {}
        self._asked: dict[str, asyncio.Future[Json]] = {}

    async def serve(self, receive: Callable[[Json], None], close: Callable[[], Awaitable[None]]) -> int:
        """Until the input ends or a signal comes. The requests that are open then are still answered."""
        ended = asyncio.Event()

        def hear(message: Json | BadLine) -> None:
            if ended.is_set():
                return
            if isinstance(message, BadLine):
                code = INVALID_REQUEST if message.is_json else PARSE_ERROR
                self.refuse(None, RequestError(code, f"Cannot read the message: {message.problem}"))
            else:
                receive(message)

        async def finish() -> None:
            await close()
            if self.answering:
                await asyncio.wait(self.answering, timeout=_SECONDS_TO_FINISH)

        read_records(hear, ended.set)
        try:
            await ended.wait()
        finally:
            ended.set()
            await to_the_end(finish())
        return 0

    def notify(self, method: str, params: Json) -> None:
        self.write(encode(method=method, params=params))

    def refuse(self, request_id: RequestId, error: Exception) -> None:
        code = INTERNAL_ERROR
        if isinstance(error, RequestError):
            code = error.code
        elif isinstance(error, SchemaError):
            code = INVALID_PARAMS
        self.write(encode(id=request_id, error={"code": code, "message": sanitize(explain(error))}))

    def answer(self, request_id: RequestId, work: Coroutine[Any, Any, Json]) -> None:
        """In a task. The response is written in the same step of the loop in which `work` ends."""

        async def respond() -> None:
            try:
                self.write(encode(id=request_id, result=await work))
            except asyncio.CancelledError:
                self.refuse(request_id, RequestError(CANCELLED, "The request was cancelled."))
            except Exception as error:
                self.refuse(request_id, error)

        task = asyncio.create_task(respond())
        self.answering[task] = request_id
        task.add_done_callback(self.answering.pop)

    async def ask(self, method: str, params: Json) -> Json:
        """The editor's result. It is empty if the editor gave an error. A cancel withdraws the request."""
        request_id = str(uuid.uuid4())  # no other session may have it
        self._asked[request_id] = asyncio.get_running_loop().create_future()
        self.write(encode(id=request_id, method=method, params=params))
        try:
            return await self._asked[request_id]
        finally:
            if self._asked.pop(request_id, None):
                self.notify(CANCEL_REQUEST, {"requestId": request_id})

    def hear_response(self, message: Json) -> None:
        response, result = self._asked.pop(str(message.get("id")), None), message.get("result")
        if response and not response.done():
            response.set_result(result if isinstance(result, dict) else {})
