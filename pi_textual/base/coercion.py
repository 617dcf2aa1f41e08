"""Compiles one of pit's own schemas for pydantic-core, which coerces a value or says what is wrong with it."""

import json
from contextlib import suppress
from typing import Any

from pydantic_core import CoreSchema, SchemaValidator, core_schema

from pi_textual.base.files import Json

_ANY = core_schema.any_schema()


def validator_for(schema: Json) -> SchemaValidator:
    return SchemaValidator(_compile(schema))


def _compile(schema: Json) -> CoreSchema:
    if "enum" in schema:
        return core_schema.literal_schema(schema["enum"])
    if "anyOf" in schema:
        wanted = " or ".join(json.dumps(each["enum"]) if "enum" in each else each["type"] for each in schema["anyOf"])
        message = f"Input should be {wanted}"
        choices: list[Any] = list(map(_compile, schema["anyOf"]))
        return core_schema.union_schema(choices, custom_error_type="no_match", custom_error_message=message)
    match schema.get("type"):
        case "object":
            return _compile_object(schema)
        case "array":
            return _compile_array(schema)
        case "string":
            return core_schema.str_schema(min_length=schema.get("minLength"))
        case "integer":
            return core_schema.int_schema(ge=schema.get("minimum"))
        case "number":
            number = core_schema.float_schema(allow_inf_nan=False, ge=schema.get("minimum"))
            return core_schema.no_info_after_validator_function(lambda x: int(x) if x.is_integer() else x, number)
    return {"boolean": core_schema.bool_schema(), "null": core_schema.none_schema()}.get(schema.get("type", ""), _ANY)


def _compile_array(schema: Json) -> CoreSchema:
    def coerce(value: object) -> object:
        value = _decoded(value)
        return [value] if isinstance(value, dict) else value

    items = core_schema.list_schema(_compile(schema.get("items", {})), min_length=schema.get("minItems"))
    return core_schema.no_info_before_validator_function(coerce, items)


def _compile_object(schema: Json) -> CoreSchema:
    properties, required = schema.get("properties", {}), schema.get("required", ())

    def coerce(value: object) -> object:
        value = _decoded(value)
        if not isinstance(value, dict):
            return value
        return {
            key: item for key, item in value.items() if item is not None or key in required or key not in properties
        }

    fields = core_schema.typed_dict_schema(
        {
            key: core_schema.typed_dict_field(_compile(each), required=key in required)
            for key, each in properties.items()
        },
        extra_behavior="allow",
        extras_schema=_compile(schema.get("additionalProperties", {})),
    )
    return core_schema.no_info_before_validator_function(coerce, fields)


def _decoded(value: object) -> object:
    if isinstance(value, str) and value.lstrip().startswith(("[", "{")):
        with suppress(ValueError, RecursionError):
            return json.loads(value, strict=False)  # models leave line breaks and tabs unescaped
    return value
