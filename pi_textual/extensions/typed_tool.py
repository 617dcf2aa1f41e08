"""Makes a tool from a typed function."""

import asyncio
import inspect
import json
import threading
from collections.abc import Callable
from concurrent.futures import Future
from dataclasses import replace
from functools import partial
from typing import Any

from pi_textual.agent.tool import Invocation, Tool, ToolResult
from pi_textual.extensions.context import Context


def tool_from_function(function: Callable[..., Any], ctx: Context, **options: Any) -> Tool:
    """Parameters named `ctx` and `call` are filled in by pit; the rest are the model's."""
    from pydantic import create_model

    parameters = inspect.signature(function, eval_str=True).parameters
    fields: dict[str, Any] = {
        name: (
            Any if each.annotation is each.empty else each.annotation,
            ... if each.default is each.empty else each.default,
        )
        for name, each in parameters.items()
        if name not in ("ctx", "call") and each.kind not in (each.VAR_POSITIONAL, each.VAR_KEYWORD)
    }

    async def execute(arguments: Any, call: Invocation) -> ToolResult | str:
        is_async = any(map(inspect.iscoroutinefunction, (function, inspect.unwrap(function))))
        if not is_async:
            call = replace(call, update=partial(_tell_loop, asyncio.get_running_loop(), call.update))
        supplied = {name: value for name, value in (("ctx", ctx), ("call", call)) if name in parameters}
        keywords = {**dict(arguments), **supplied}
        result = function(**keywords) if is_async else await _in_thread(partial(function, **keywords))
        result = await result if inspect.isawaitable(result) else result
        if isinstance(result, ToolResult | str):
            return result
        return "" if result is None else json.dumps(result, ensure_ascii=False, default=_plain)

    described = {"name": function.__name__, "description": inspect.getdoc(function) or function.__name__, **options}
    return Tool(parameters=create_model(function.__name__, **fields), execute=execute, **described)


def _plain(value: object) -> Any:
    from pydantic_core import to_jsonable_python

    return to_jsonable_python(value, fallback=str, bytes_mode="base64")


def _tell_loop(loop: asyncio.AbstractEventLoop, update: Callable[[ToolResult], None], result: ToolResult) -> None:
    loop.call_soon_threadsafe(update, result)


async def _in_thread(function: Callable[[], Any]) -> Any:
    """Not `asyncio.to_thread`, since Python cannot exit while one of its threads still runs an aborted call."""
    outcome: Future[Any] = Future()
    outcome.set_running_or_notify_cancel()

    def run() -> None:
        try:
            outcome.set_result(function())
        except BaseException as error:
            outcome.set_exception(RuntimeError("StopIteration") if isinstance(error, StopIteration) else error)

    threading.Thread(target=run, daemon=True).start()
    return await asyncio.wrap_future(outcome)
