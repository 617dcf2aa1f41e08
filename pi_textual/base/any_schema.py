"""Checking JSON against any JSON Schema, with jsonschema. Importing this takes a while."""

import json
import re
import reprlib
from collections.abc import Iterator
from contextlib import suppress
from typing import Any

from jsonschema import Draft4Validator, Draft7Validator, Draft202012Validator, ValidationError, validators
from referencing import Registry

from pi_textual.base.files import Json, copy_json
from pi_textual.base.schema import SchemaError

# A round mends one level of a value.
_ROUNDS = 8


class AnySchema:
    """A value that fits is left as it is. In one that does not, the oddities that `Schema` forgives are mended."""

    def __init__(self, schema: Json) -> None:
        drafts = (validators.validator_for(schema, Draft202012Validator), Draft7Validator, Draft4Validator)
        draft: Any = next((each for each in drafts if each(each.META_SCHEMA).is_valid(schema)), drafts[0])
        # To JSON Schema 5.0 is an integer, but `range` does not take it.
        types = draft.TYPE_CHECKER.redefine("integer", lambda _, value: type(value) is int)
        extend: Any = validators.extend
        # An empty registry, as the default one would fetch a `$ref` from the network.
        self._validator = extend(draft, {"pattern": _pattern}, type_checker=types)(schema, registry=Registry())

    def validate(self, value: Any) -> Any:
        value = copy_json(value)
        for _ in range(_ROUNDS):
            errors = list(self._validator.iter_errors(value))
            if not errors:
                return value
            if not sum(self._mend(value, error) for error in errors):
                break
        raise SchemaError("; ".join(map(_describe, errors[:5])))

    def _mend(self, value: Any, error: ValidationError) -> bool:
        if not error.absolute_path:
            return any(self._mend(value, each) for each in error.context or ())
        *parents, key = error.absolute_path
        with suppress(LookupError, TypeError):  # the mending of another error may have replaced a parent
            holder = value
            for parent in parents:
                holder = holder[parent]
            if holder[key] is None and isinstance(holder, dict):
                del holder[key]
                return True
            if error.validator == "type":
                for reading in _readings(holder[key]):
                    if self._validator.evolve(schema={"type": error.validator_value}).is_valid(reading):
                        holder[key] = reading
                        return True
        return any(self._mend(value, each) for each in error.context or ())


def _readings(value: object) -> Iterator[object]:
    """What else a value may have been meant as."""
    if isinstance(value, str):
        try:
            value = json.loads(value.lower() if value.lower() in ("true", "false") else value)
            json.dumps(value, allow_nan=False)
        except (ValueError, RecursionError):
            return
        yield value
    if isinstance(value, float) and value.is_integer():
        yield int(value)
    if isinstance(value, dict):
        yield [value]


def _pattern(validator: Any, pattern: str, value: object, schema: Json) -> Iterator[ValidationError]:
    """A pattern in a syntax that only JavaScript has, such as `\\p{L}`, goes unchecked."""
    with suppress(re.error):
        if isinstance(value, str) and not re.search(pattern, value):
            yield ValidationError(f"{value!r} does not match {pattern!r}")


def _describe(error: ValidationError) -> str:
    rule = error.message.replace(repr(error.instance), reprlib.repr(error.instance), 1)
    return ": ".join(filter(None, [".".join(map(str, error.absolute_path)), rule]))
