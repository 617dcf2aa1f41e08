"""Reading the arguments of a tool call from the text that was streamed."""

import json
import re

from pi_textual.base.files import Json
from pi_textual.base.text import well_formed
from pi_textual.llm.messages import is_too_deep

_PLACEHOLDER = r"^\s*\{\s*\}(?=\s*\{)"
_NOT_SPACE = re.compile(r"\S")
_DECODER = json.JSONDecoder(strict=False)


def parse_arguments(text: str) -> Json:
    """ValueError if they are cut off or no JSON object, and RecursionError if they are nested too deeply."""
    try:
        value = _DECODER.decode(text)
    except ValueError:
        if (value := _sent_twice(re.sub(_PLACEHOLDER, "", text).strip())) is None:
            raise
    if not isinstance(value, dict):
        raise ValueError("expected an object")
    if is_too_deep(value):
        raise RecursionError
    # Python reads NaN, infinities and half characters, which no service and no other reader of the session would.
    return dict(json.loads(well_formed(json.dumps(value, ensure_ascii=False, allow_nan=False))))


def _sent_twice(text: str) -> object:
    """Some servers end by sending all of them again, after the whole or a part. Two that differ are not guessed at."""
    try:
        first, end = _DECODER.raw_decode(text)
    except ValueError:
        opening = text[: text.find(":") + 1]
        at = text.rfind(opening) if opening else 0
        part, whole = text[:at], text[at:]
        # Where a value is due, it may be a nested object in arguments that were cut off.
        is_restart = at > 0 and whole.startswith(part) and not part.rstrip().endswith((":", "[", ","))
        return _DECODER.decode(whole) if is_restart else None
    while found := _NOT_SPACE.search(text, end):
        again, end = _DECODER.raw_decode(text, found.start())
        if again not in (first, {}):
            return None
    return first
