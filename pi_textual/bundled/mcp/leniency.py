"""Mending a server's answers before the library checks them, as it refuses a whole answer for one odd part."""

import json
from collections.abc import Callable
from contextlib import suppress
from typing import Any

from mcp.client import MCPMessage, SendNext
from mcp.types import ContentBlock, Tool
from pydantic import TypeAdapter, ValidationError

from pi_textual.extensions.helpers import Json, one_line, truncate

_BLOCK: TypeAdapter[ContentBlock] = TypeAdapter(ContentBlock)


async def lenient(on_fault: Callable[[str], None], message: MCPMessage[Any], send: SendNext) -> Json:
    """Middleware. `on_fault` takes the end of a sentence about the server."""
    answer = await send(message)
    if message.method == "tools/list" and isinstance(listed := answer.get("tools"), list):
        tools = (_fit_tool(each, on_fault) for each in listed if isinstance(each, dict))
        return answer | {"tools": list(filter(None, tools))}
    is_complete = answer.get("resultType", "complete") == "complete"
    if message.method == "tools/call" and is_complete and isinstance(blocks := answer.get("content") or [], list):
        return answer | {"content": list(map(_fit_block, blocks))}
    return answer


def first_fault(error: ValidationError) -> str:
    fault = error.errors()[0]
    return f"{'.'.join(map(str, fault['loc']))}: {fault['msg']}"


def _fit_tool(listed: Json, on_fault: Callable[[str], None]) -> Json | None:
    # pit has no use for the others.
    tool: Json = {key: listed[key] for key in ("name", "title", "description", "annotations") if key in listed}
    schema = listed.get("inputSchema")
    schema = {**schema, "type": "object"} if isinstance(schema, dict) else {"type": "object"}
    for key, kind in (("properties", dict), ("required", list), ("$schema", str)):
        if not isinstance(schema.get(key), kind):
            schema.pop(key, None)
    if "required" in schema:
        schema["required"] = [name for name in schema["required"] if isinstance(name, str)]
    for name, each in schema.get("properties", {}).items():
        if not isinstance(each, dict | bool):
            schema["properties"][name] = {"description": json.dumps(each, ensure_ascii=False)}
    tool["inputSchema"] = schema
    try:
        Tool.model_validate(tool)
    except ValidationError as error:
        name = truncate(one_line(str(tool.get("name"))), 100)
        on_fault(f"lists a malformed tool, {name}, which is left out. {first_fault(error)}.")
        return None
    return tool


def _fit_block(block: Any) -> Any:
    """The call has happened, so the model should see what came of it."""
    with suppress(ValidationError):
        if isinstance(block, dict) and "type" in block and _BLOCK.validate_python(block):
            return block
    return {"type": "text", "text": block if isinstance(block, str) else json.dumps(block, ensure_ascii=False)}
