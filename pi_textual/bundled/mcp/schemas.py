"""Makes a server's tool one that a model's service accepts. A single one that it refuses would fail every request."""

import json
import re
from typing import Any

from jsonschema import Draft202012Validator

from pi_textual.bundled.mcp.offer import ServerTool
from pi_textual.extensions.helpers import Json

_LONGEST_DESCRIPTION = 8000
_LONGEST_PARAMETER = 64
_UNFIT = re.compile(r"[^A-Za-z0-9_.-]")
_TYPES = ("string", "number", "integer", "boolean", "object")
_LITERALS = ("default", "const", "enum", "examples")
_is_schema = Draft202012Validator(Draft202012Validator.META_SCHEMA).is_valid


def server_tool(listed: Json) -> ServerTool:
    """Blocking."""
    schema = {key: each for key, each in listed["inputSchema"].items() if key != "$schema"}
    if not _is_schema(schema):
        schema = _loosened(schema)
    schema, renamed = _with_plain_names(_with_items(schema))
    description = (listed.get("description") or listed.get("title") or "")[:_LONGEST_DESCRIPTION]
    is_read_only = listed.get("annotations", {}).get("readOnlyHint") is True
    return ServerTool(listed["name"], description, schema, renamed, is_read_only)


def _loosened(schema: Json) -> Json:
    """What is no JSON Schema goes to the model as words. The server checks the arguments anyway."""
    listed, required = schema.get("properties"), schema.get("required")
    properties = {}
    for name, each in listed.items() if isinstance(listed, dict) else ():
        if _is_schema(each) and "$ref" not in json.dumps(each):
            properties[name] = each
            continue
        properties[name] = {"description": json.dumps(each, ensure_ascii=False)}
        if isinstance(each, dict) and each.get("type") in _TYPES:
            properties[name]["type"] = each["type"]
    needed = [name for name in properties if isinstance(required, list) and name in required]
    return {"type": "object", "properties": properties, "required": needed}


def _with_items(schema: Any) -> Any:
    """OpenAI refuses an array that does not say what it holds."""
    if isinstance(schema, list):
        return list(map(_with_items, schema))
    if not isinstance(schema, dict):
        return schema
    mended = {key: each if key in _LITERALS else _with_items(each) for key, each in schema.items()}
    kind = schema.get("type")
    if kind == "array" or (isinstance(kind, list) and "array" in kind):
        mended.setdefault("items", {})
    return mended


def _with_plain_names(schema: Json) -> tuple[Json, dict[str, str]]:
    """Claude refuses a parameter such as `$filter`."""
    properties = schema.get("properties", {})
    new_names: dict[str, str] = {}
    for name in properties:
        plain = _UNFIT.sub("_", name)[:_LONGEST_PARAMETER] or "_"
        if plain != name:
            is_taken = plain in properties or plain in new_names.values()
            new_names[name] = f"{plain[: _LONGEST_PARAMETER - 8]}_{len(new_names)}" if is_taken else plain
    if not new_names:
        return schema, {}
    changed: Json = {"properties": {new_names.get(name, name): each for name, each in properties.items()}}
    changed["required"] = [new_names.get(name, name) for name in schema.get("required", ())]
    return schema | changed, {new: old for old, new in new_names.items()}
