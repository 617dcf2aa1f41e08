"""The tool's four actions, as pure functions. A refusal is a `PitError` that names the field and the rule."""

from dataclasses import replace

from pi_textual.bundled.pins.cleaning import clean
from pi_textual.bundled.pins.config import Config
from pi_textual.bundled.pins.state import LONGEST_LABEL, MOST_OPTIONS, Pins
from pi_textual.extensions import PitError
from pi_textual.extensions.helpers import Json, graphemes


def apply(state: Pins, arguments: Json, config: Config, at: str) -> tuple[Pins, str]:
    """The next state, and a sentence on what was done."""
    match arguments["action"]:
        case "pin":
            return _pin(state, _fields(arguments, config), config, at)
        case "update":
            return _update(state, arguments.get("id"), _fields(arguments, config), at)
        case "unpin":
            return _unpin(state, arguments, at)
    return state, ""


def _pin(state: Pins, fields: Json, config: Config, at: str) -> tuple[Pins, str]:
    if "text" not in fields:
        raise PitError("pin needs text")
    fields = {"level": "info", **fields}
    if twin := state.saying(fields["text"], fields["level"]):
        raise PitError(f"Already pinned as #{twin.id}")
    if state.used >= config.max_pins:
        raise PitError(f"The list is full: the limit is {config.max_pins}. Unpin or update a pin instead.")
    return state.with_new(at=at, **fields), f"Pinned #{state.next_id}."


def _update(state: Pins, number: int | None, fields: Json, at: str) -> tuple[Pins, str]:
    if number is None:
        raise PitError("update needs id")
    if not fields:
        raise PitError("update needs text, level, group, options or compact")
    if (pin := state.numbered(number)) is None:
        raise PitError(_missing(state, number))
    changed = replace(pin, updated_at=at, **fields)
    if (twin := state.saying(changed.text, changed.level)) and twin is not pin:
        raise PitError(f"Already pinned as #{twin.id}")
    return state.with_changed(changed), f"Updated #{pin.id}."


def _unpin(state: Pins, arguments: Json, at: str) -> tuple[Pins, str]:
    wanted = arguments.get("ids") or []
    if wanted == "all":
        # What pit raised is addressed to the user, so the model's tidying up leaves it.
        numbers = [pin.id for pin in state.pins if not pin.is_raised]
    else:
        numbers = list(dict.fromkeys([*wanted, arguments["id"]] if "id" in arguments else wanted))
        if not numbers:
            raise PitError('unpin needs ids: a list of ids, or "all"')
    found = [pin for number in numbers if (pin := state.numbered(number))]
    done = f"Unpinned {', '.join(f'#{pin.id}' for pin in found)}." if found else "Nothing was unpinned."
    missing = [_missing(state, number) for number in numbers if not state.numbered(number)]
    return state.without(found, "agent", at), " ".join([done, *missing])


def _missing(state: Pins, number: int) -> str:
    is_dismissed = any((removal.id, removal.by) == (number, "user") for removal in state.removed)
    return f"No pin #{number}{': the user dismissed it' if is_dismissed else ''}."


def _fields(arguments: Json, config: Config) -> Json:
    """The fields of a pin that the call names, cleaned and checked."""
    fields: Json = {name: arguments[name] for name in ("level", "compact") if name in arguments}
    if "text" in arguments:
        fields["text"] = _checked("text", arguments["text"], config.max_chars)
    if "group" in arguments:
        fields["group"] = arguments["group"] and _checked("group", arguments["group"], LONGEST_LABEL)
    if "options" in arguments:
        fields["options"] = _options(arguments["options"])
    return fields


def _options(labels: list[str]) -> tuple[str, ...]:
    if labels and not 2 <= len(labels) <= MOST_OPTIONS:
        raise PitError(f"options must have 2 to {MOST_OPTIONS} entries (got {len(labels)})")
    options = tuple(_checked("each entry of options", label, LONGEST_LABEL) for label in labels)
    if len(set(options)) < len(options):
        raise PitError("options must be unique after cleaning")
    return options


def _checked(field: str, raw: str, limit: int) -> str:
    if not (text := clean(raw)):
        raise PitError(f"{field} must not be empty after cleaning")
    if (length := len(graphemes(text))) > limit:
        raise PitError(f"{field} must be at most {limit} characters after cleaning (got {length})")
    return text
