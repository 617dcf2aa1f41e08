"""Makes a server's tool one that a model's service accepts. A single one that it refuses would fail every request."""

import json
import re

from jsonschema import Draft202012Validator
from referencing import Registry
from referencing.exceptions import Unresolvable
from referencing.jsonschema import DRAFT202012

from pi_textual.bundled.mcp.offer import ServerTool
from pi_textual.extensions.helpers import Json

_LONGEST_DESCRIPTION = 8000
_LONGEST_PARAMETER = 64
_UNFIT = re.compile(r"[^A-Za-z0-9_.-]")
_TYPES = ("string", "number", "integer", "boolean", "object")
_UNIONS = ("allOf", "anyOf", "oneOf")
_REFUSED_AT_THE_ROOT = ("$schema", "not", "enum", "const")
_is_schema = Draft202012Validator(Draft202012Validator.META_SCHEMA).is_valid


def server_tool(listed: Json) -> ServerTool:
    """Blocking. It may change `listed`."""
    schema = {key: each for key, each in listed["inputSchema"].items() if key not in _REFUSED_AT_THE_ROOT}
    if not _is_schema(schema):
        schema = _loosened(schema)
    renamed = _make_names_plain(schema)
    if _has_loose_end(schema):
        schema = _loosened(schema)
    _add_items(schema)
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


def _parts(schema: Json) -> list[Json]:
    """It and every schema inside it, but no value that only looks like one."""
    parts = [schema]
    for part in parts:
        parts += [each for each in DRAFT202012.subresources_of(part) if isinstance(each, dict)]
    return parts


def _has_loose_end(schema: Json) -> bool:
    resolver = Registry().resolver_with_root(DRAFT202012.create_resource(schema))
    try:
        for part in _parts(schema):
            resolver.lookup(part.get("$ref", "#"))
    except (Unresolvable, ValueError, TypeError):
        return True
    return False


def _add_items(schema: Json) -> None:
    """OpenAI refuses an array that does not say what it holds."""
    for part in _parts(schema):
        if "array" in part.get("type", ()):
            part.setdefault("items", {})


def _make_names_plain(schema: Json) -> dict[str, str]:
    """Claude refuses a parameter such as `$filter`. Gives the old name for each new one."""
    forms = [schema]
    for form in forms:
        forms += [each for union in _UNIONS for each in form.get(union, ()) if isinstance(each, dict)]
    names = dict.fromkeys(name for form in forms for name in form.get("properties", ()))
    new_names: dict[str, str] = {}
    for name in names:
        plain = _UNFIT.sub("_", name)[:_LONGEST_PARAMETER] or "_"
        if plain != name:
            is_taken = plain in names or plain in new_names.values()
            new_names[name] = f"{plain[: _LONGEST_PARAMETER - 8]}_{len(new_names)}" if is_taken else plain
    for form in forms:
        if "properties" in form:
            form["properties"] = {new_names.get(name, name): each for name, each in form["properties"].items()}
        if "required" in form:
            form["required"] = [new_names.get(name, name) for name in form["required"]]
    return {new: old for old, new in new_names.items()}
