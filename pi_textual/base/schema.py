"""Checking JSON against pit's own schemas: those of its settings, files, commands and built-in tools.

They are needed at start-up, so they keep to a few keywords, and pydantic-core loads only for a value that does not fit
as it is. `any_schema.py` is for the schemas that others write.
"""

import math
from functools import cached_property
from typing import TYPE_CHECKING, Any

from pi_textual.base.errors import PitError
from pi_textual.base.files import Json, copy_json
from pi_textual.base.text import well_formed

if TYPE_CHECKING:
    from pydantic_core import SchemaValidator, ValidationError

# For `__pydantic_config__` on a dataclass, or `model_config` on a model, that is stored in Pi's spelling.
CAMEL_CASE: Any = {"alias_generator": lambda name: camel_case(name), "populate_by_name": True}
_KEYWORDS = {"type", "description", "enum", "anyOf", "minimum", "minLength", "items", "minItems"}
_KEYWORDS |= {"properties", "required", "additionalProperties"}


def camel_case(name: str) -> str:
    first, *rest = name.split("_")
    return first + "".join(word.title() for word in rest)


class SchemaError(PitError):
    """A value that does not fit. The message names each key and its rule."""


class Schema(Json):
    """Harmless oddities are coerced: `"5"` for a number, JSON in a string, one item for a list, null for absent."""

    def validate(self, value: object) -> Any:
        if _fits(self, value):
            return copy_json(value)
        from pydantic_core import ValidationError

        try:
            return self._validator.validate_python(value)
        except ValidationError as error:
            raise SchemaError(describe_errors(error)) from None

    @cached_property
    def _validator(self) -> "SchemaValidator":
        from pi_textual.base.coercion import validator_for

        return validator_for(self)


def describe_errors(error: "ValidationError") -> str:
    """`models.0.contextWindow: input should be a valid integer`, for the first few faults."""
    faults = [(".".join(map(str, each["loc"])), each["msg"][0].lower() + each["msg"][1:]) for each in error.errors()]
    return "; ".join(f"{key}: {rule}" if key else rule for key, rule in faults[:5])


def _fits(schema: Json, value: Any) -> bool:
    """Whether there is nothing to coerce or to refuse. In doubt, there is."""
    if unknown := schema.keys() - _KEYWORDS:
        raise ValueError(f"Schema cannot check {', '.join(sorted(unknown))}")
    if "enum" in schema:
        return any(type(value) is type(each) and value == each for each in schema["enum"])
    if "anyOf" in schema:
        return any(_fits(each, value) for each in schema["anyOf"])
    match schema.get("type"):
        case "object":
            return type(value) is dict and _fields_fit(schema, value)
        case "array":
            is_list = type(value) is list and len(value) >= schema.get("minItems", 0)
            return is_list and all(_fits(schema.get("items", {}), item) for item in value)
        case "string":
            return _is_text(value) and len(value) >= schema.get("minLength", 0)
        case "integer":
            return type(value) is int and value >= schema.get("minimum", value)
        case "number":
            is_whole = type(value) is int and abs(value) < 2**53
            is_fraction = type(value) is float and math.isfinite(value) and not value.is_integer()
            return (is_whole or is_fraction) and value >= schema.get("minimum", value)
        case "boolean":
            return type(value) is bool
        case "null":
            return value is None
    return True


def _fields_fit(schema: Json, value: Json) -> bool:
    properties, others = schema.get("properties", {}), schema.get("additionalProperties", {})
    if not all(key in value for key in schema.get("required", ())):
        return False
    for key, item in value.items():
        if not _is_text(key) or (item is None and key in properties) or not _fits(properties.get(key, others), item):
            return False
    return True


def _is_text(value: object) -> bool:
    return type(value) is str and well_formed(value) == value
