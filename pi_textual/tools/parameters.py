"""Shorthand for the JSON Schemas of the built-in tools."""

from pi_textual.base.files import Json
from pi_textual.base.schema import Schema


def described(kind: str, description: str = "") -> Json:
    return {"type": kind, "description": description} if description else {"type": kind}


def record(required: Json, optional: Json | None = None) -> Schema:
    schema = Schema(type="object", properties=required | (optional or {}))
    if required:
        schema["required"] = list(required)
    return schema


STRING = described("string")
BOOLEAN = described("boolean")
