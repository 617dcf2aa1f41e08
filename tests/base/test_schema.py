import pytest
from pydantic_core import ValidationError

from pi_textual.base.any_schema import AnySchema
from pi_textual.base.coercion import validator_for
from pi_textual.base.schema import Schema, SchemaError, camel_case

SCHEMA = Schema(
    {
        "type": "object",
        "properties": {
            "name": {"type": "string", "minLength": 1},
            "text": {"type": "string"},
            "count": {"type": "integer", "minimum": 1},
            "ratio": {"type": "number"},
            "on": {"type": "boolean"},
            "kind": {"enum": ["a", "b"]},
            "either": {"anyOf": [{"type": "string"}, {"type": "integer"}]},
            "items": {"type": "array", "items": {"type": "object", "additionalProperties": {"type": "string"}}},
        },
        "required": ["name"],
    }
)


@pytest.mark.parametrize(
    "given, taken",
    [
        ({"count": "5", "ratio": "2.0", "on": "true"}, {"count": 5, "ratio": 2, "on": True}),
        ({"count": None, "unknown": None}, {"unknown": None}),
        ({"items": "[{}]"}, {"items": [{}]}),
        ({"items": {}}, {"items": [{}]}),
        ({"either": "5", "text": "[1]"}, {"either": "5", "text": "[1]"}),
        ({"text": "\ud83d"}, {"text": "\ud83d"}),
    ],
)
@pytest.mark.parametrize("schema", [SCHEMA, AnySchema(SCHEMA)], ids=["own", "any"])
def test_harmless_oddities_are_coerced(schema, given, taken):
    assert schema.validate({"name": "n", **given}) == {"name": "n", **taken}


@pytest.mark.parametrize(
    "given, message",
    [
        ({"name": None}, "name: input should be a valid string"),
        ({"name": ""}, "name: string should have at least 1"),
        ({"count": 0}, "count: input should be greater than or equal to 1"),
        ({"count": "8k"}, "count: input should be a valid integer"),
        ({"ratio": "nan"}, "ratio: input should be a finite number"),
        ({"kind": "c"}, "kind: input should be 'a' or 'b'"),
        ({"either": []}, "either: input should be string or integer"),
        ({"items": "[{"}, "items: input should be a valid list"),
        ({"items": [{"x": 1}]}, "items.0.x: input should be a valid string"),
    ],
)
def test_a_misfit_names_its_key_and_rule(given, message):
    with pytest.raises(SchemaError, match=message):
        SCHEMA.validate({"name": "n", **given})
    with pytest.raises(SchemaError, match=message.partition(":")[0]):
        AnySchema(SCHEMA).validate({"name": "n", **given})


def test_pits_own_schemas_cannot_have_a_keyword_that_goes_unchecked():
    with pytest.raises(ValueError, match="cannot check maximum"):
        Schema({"type": "integer", "maximum": 1}).validate(2)


def field(schema, **outer):
    return AnySchema({"type": "object", "properties": {"a": schema}, **outer})


@pytest.mark.parametrize(
    "schema, value",
    [
        ({"type": ["string", "null"]}, None),
        ({"anyOf": [{"type": ["string", "null"]}, {"type": "integer"}]}, "5"),
        ({"type": "object", "patternProperties": {"^x": {}}, "additionalProperties": False}, {"x1": None}),
        ({"type": "number"}, 2**53 + 1),
        ({"type": "number"}, 2.0),
        ({"type": "integer", "maximum": 1e308}, 10**30),
        ({"anyOf": [True, {"type": "null"}]}, 1),
        ({"type": "string", "pattern": r"^\p{L}+$"}, "é"),
        ({"type": "array", "items": [{"type": "string"}, {"type": "integer"}]}, ["a", 1]),
        ({"type": "integer", "minimum": 1, "exclusiveMinimum": True}, 2),
        ({"type": "number", "multipleOf": 0.01}, 19.99),
        ({"type": "string", "pattern": "^(?!x)"}, "a"),
        ({"patternProperties": {r"^\p{L}$": {}}, "additionalProperties": False}, {"é": 1}),
        ({"$ref": "#/$defs/gone"}, 1),
        ({"type": "any", "required": True, "minimum": None}, {"b": 1}),
    ],
)
def test_a_value_that_fits_any_schema_is_left_as_it_is(schema, value):
    assert repr(field(schema).validate({"a": value})) == repr({"a": value})


@pytest.mark.parametrize(
    "schema, value",
    [
        ({"type": "integer", "exclusiveMaximum": 5}, 5),
        ({"type": "integer"}, 1.5),
        ({"type": "number"}, "1e999"),
        ({"type": "string", "pattern": "^a"}, "b" * 100_000),
        ({"$ref": "#/$defs/count"}, "many"),
        ({"pattern": r"^([a-z]+\s?)*$"}, "a pattern that backtracks cannot hold up anything at all!"),
        ({"multipleOf": 0.1}, 0.35),
        ({"oneOf": [{"type": "integer"}, {"type": "number"}]}, 1),
    ],
    ids=lambda each: str(each)[:30],
)
def test_every_keyword_of_any_schema_is_checked_and_the_message_is_short(schema, value):
    with pytest.raises(SchemaError, match=r"^a: .{1,150}$"):
        field(schema, **{"$defs": {"count": {"type": "integer"}}}).validate({"a": value})


def test_oddities_are_mended_at_every_level_of_any_schema():
    item = {"type": "object", "properties": {"n": {"anyOf": [{"type": "integer"}, {"type": "boolean"}]}}}
    mended = field({"type": "array", "items": item}).validate({"a": '[{"n": "5"}, {"n": 6.0}, {"n": null}]'})
    assert repr(mended) == repr({"a": [{"n": 5}, {"n": 6}, {}]})


def test_a_reference_is_never_fetched(server):
    server.pages["/schema.json"] = {"type": "string"}
    assert field({"$ref": f"{server.url}/schema.json"}).validate({"a": [1]}) == {"a": [1]}


def test_each_choice_is_mended_by_itself():
    def kind(name, value):
        return {"properties": {"kind": {"const": name}, "value": {"type": value}, "n": {"type": "integer"}}}

    either = field({"anyOf": [kind("number", "integer"), kind("text", ["string", "null"])]})
    for value in ("5", None):
        sent = {"kind": "text", "value": value}
        assert either.validate({"a": {**sent, "n": "03"}}) == {"a": {**sent, "n": 3}}
    many = field({"anyOf": [{"type": "array", "items": {"type": "boolean"}}, {"type": "null"}]})
    assert repr(many.validate({"a": ["yes", 1] * 20})) == repr({"a": [True] * 40})


@pytest.mark.parametrize(
    "schema, value, words",
    [
        ({"anyOf": [{"enum": ["low", "high"]}, {"type": "null"}]}, "x", r"'low', 'high'.*, or .*'null'"),
        ({"type": "string"}, None, "a: None is not of type 'string'"),
        ({"maxItems": 1}, [1, 2], "maxItems is 1"),
    ],
)
def test_a_misfit_of_any_schema_says_what_would_fit(schema, value, words):
    with pytest.raises(SchemaError, match=words):
        field(schema, required=["a"]).validate({"a": value})


def test_camel_case():
    assert camel_case("full_output_path") == "fullOutputPath"


@pytest.mark.parametrize("key", [*SCHEMA["properties"], "other", "\ud83d"], ids=ascii)
def test_a_value_that_is_taken_as_it_is_would_come_through_coercion_unchanged(key):
    def outcome(validate, value):
        try:
            return ascii(validate({"name": "n", key: value}))
        except (SchemaError, ValidationError):
            return "refused"

    scalars = [None, True, 0, 1, -1, 2**70, 1.0, 0.5, float("inf"), "", "a", "5", "[]", "\ud83d"]
    for value in [*scalars, (), [], {}, *([{"a": each}] for each in scalars), [{1: "a"}]]:
        assert outcome(SCHEMA.validate, value) == outcome(validator_for(SCHEMA).validate_python, value)
