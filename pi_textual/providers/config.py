"""Reading `models.json`. A bad provider or model is reported and left out, and spares the others."""

import json
import re
from contextlib import suppress
from pathlib import Path
from urllib.parse import urlsplit

from pi_textual.base.errors import PitError
from pi_textual.base.files import Json
from pi_textual.base.json_files import read_json
from pi_textual.base.schema import Schema, SchemaError
from pi_textual.providers.builtin import ADAPTERS, BUILTIN_PROVIDERS


def _object(*required: str, **properties: Json) -> Json:
    return {"type": "object", "properties": properties, "required": required}


def _map_of(values: Json) -> Json:
    return {"type": "object", "additionalProperties": values}


_TEXT, _FLAG, _ANY_OBJECT = {"type": "string"}, {"type": "boolean"}, _object()
_COUNT = {"type": "integer", "minimum": 1}
_PRICES = {kind: {"type": "number", "minimum": 0} for kind in ("input", "output", "cacheRead", "cacheWrite")}
_TIERS = {"type": "array", "items": _object("inputTokensAbove", inputTokensAbove={"type": "number"}, **_PRICES)}
_SHARED: Json = {"name": _TEXT, "api": _TEXT, "baseUrl": _TEXT, "headers": _map_of(_TEXT), "compat": _ANY_OBJECT}
_TRAITS: Json = {
    **_SHARED,
    "reasoning": _FLAG,
    "thinkingLevelMap": _map_of({"anyOf": [_TEXT, {"type": "null"}]}),
    "input": {"type": "array", "items": _TEXT},
    "cost": _object(tiers=_TIERS, **_PRICES),
    "contextWindow": _COUNT,
    "maxTokens": _COUNT,
    "samplingParams": _ANY_OBJECT,
    "samplingParamsByThinkingLevel": _map_of(_ANY_OBJECT),
}
_FILE = Schema(_object(providers=_ANY_OBJECT))
_PROVIDER = Schema(
    _object(apiKey=_TEXT, authHeader=_FLAG, models={"type": "array"}, modelOverrides=_ANY_OBJECT, **_SHARED)
)
_MODEL = Schema(_object("id", id={"type": "string", "minLength": 1}, **_TRAITS))
_OVERRIDE = Schema(_object(**_TRAITS))


def load_providers(path: Path, problems: list[str]) -> dict[str, Json]:
    """The valid part of the file's `providers`. What is wrong with the rest is added to `problems`."""
    try:
        content = read_json(path)
        listed = _FILE.validate(content).get("providers", {}) if content else {}
    except PitError as error:
        problems.append(f"{path}: {error}." if isinstance(error, SchemaError) else str(error))
        return {}
    faults: list[str] = []
    providers = {name: _provider(name, value, faults) for name, value in listed.items()}
    problems.extend(f"{path}: {fault}." for fault in faults)
    return {name: provider for name, provider in providers.items() if provider is not None}


def _checked(schema: Schema, value: object, where: str, faults: list[str]) -> Json | None:
    try:
        return dict(schema.validate(value))
    except SchemaError as error:
        faults.append(f"{where} is left out ({error})")
        return None


def _provider(name: str, value: object, faults: list[str]) -> Json | None:
    where = f"providers.{name}"
    provider = _checked(_PROVIDER, value, where, faults)
    if provider is None:
        return None
    if fault := _address_fault(provider):
        faults.append(f"{where} is left out ({fault})")
        return None
    models, overrides = [], {}
    for index, entry in enumerate(provider.get("models", ())):
        model = _checked(_MODEL, entry, f"{where}.models.{index}", faults)
        if model and (fault := _route_fault(name, {**provider, **model})):
            faults.append(f"{where}.models.{index} is left out ({fault})")
        elif model:
            models.append(model)
    for model_id, entry in provider.get("modelOverrides", {}).items():
        overrides[model_id] = _checked(_OVERRIDE, entry, f"{where}.modelOverrides.{model_id}", faults) or {}
    return {**provider, "models": models, "modelOverrides": overrides}


def url_fault(url: str) -> str | None:
    if not re.match(r"https?://[^/\s]", url, re.IGNORECASE):
        return "should start with http:// or https://"
    with suppress(ValueError):
        if (parts := urlsplit(url)).hostname and parts.port != 0 and " " not in parts.netloc:
            return None
    return "should name a host, and any port should be from 1 to 65535"


def _address_fault(entry: Json) -> str | None:
    fault = url_fault(entry["baseUrl"]) if "baseUrl" in entry else None
    return fault and f"baseUrl: {fault}"


def _route_fault(provider: str, entry: Json) -> str | None:
    if missing := [key for key in ("baseUrl", "api") if key not in entry and provider not in BUILTIN_PROVIDERS]:
        return f"it or its provider needs {' and '.join(missing)}"
    if "api" in entry and entry["api"] not in ADAPTERS:
        return f"api: {json.dumps(entry['api'])} is not one of {', '.join(ADAPTERS)}"
    return _address_fault(entry)
