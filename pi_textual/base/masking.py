"""Hiding credentials in text, each behind a mask of its own, so that the text can be written back."""

import hashlib
import re
from collections.abc import Callable, Iterable, Mapping
from typing import Any

MASK = re.compile(r"\[masked key [0-9a-f]{8}\]")
# A shorter key is a placeholder such as "ollama", and hiding it would only garble the text.
SHORTEST_KEY = 16

# What can stand inside a key and is dropped before it is drawn: colours, as of grep, and the zeros of UTF-16.
_COLOUR = r"\x1b\[[0-9;:]*[mK]"
_UNSEEN = rf"(?:{_COLOUR}|\x00)*"
_UNFINISHED_COLOUR = re.compile(r"\x1b(?:\[[0-9;:]*)?\Z")


class Secrets:
    """`find` gives the keys that are configured now. A key that was once known stays masked."""

    def __init__(self, find: Callable[[], Iterable[str]] = tuple) -> None:
        self._find = find
        self._masks: dict[str, str] = {}

    def add(self, key: str) -> None:
        if len(key) >= SHORTEST_KEY and key not in self._masks:
            digest = hashlib.sha256(key.encode(errors="replace")).hexdigest()[:8]
            masks = {**self._masks, key: f"[masked key {digest}]"}
            # The longest first, as one may hold another. Threads read this, so it is replaced and never changed.
            self._masks = dict(sorted(masks.items(), key=lambda pair: -len(pair[0])))

    @property
    def configured(self) -> list[str]:
        """Also those that are too short to mask."""
        return list(self._find())

    @property
    def masks(self) -> Mapping[str, str]:
        for key in self._find():
            self.add(key)
        return self._masks

    def mask(self, text: str) -> str:
        return _masked(text, self.masks)

    def mask_json(self, value: Any) -> Any:
        """With every text in it masked."""
        masks = self.masks
        return _masked_json(value, masks) if masks else value

    def unmask(self, text: str, original: str) -> str:
        """With the keys put back that `original` holds. No other key is ever given out."""
        for key, mask in self.masks.items():
            if mask in text and key in original:
                text = text.replace(mask, key)
        return text


class MaskedStream:
    """Masks bytes that arrive in pieces, by holding back an end that may be the start of a key."""

    def __init__(self, secrets: Secrets) -> None:
        self._secrets = secrets
        self._held = ""

    @property
    def held_bytes(self) -> int:
        return len(self._held)

    @property
    def held(self) -> str:
        return self._held

    def feed(self, data: bytes) -> bytes:
        masks = self._secrets.masks
        if not masks:
            return data
        text = self._held + data.decode("latin-1")  # keys are ASCII, and every other byte passes through
        cut = _start_of_unfinished(text, masks)
        for key in _keys_in(text, masks):
            for found in _pattern(key).finditer(text):
                if found.start() < cut < found.end():
                    cut = found.start()
        self._held = text[cut:]
        return _masked(text[:cut], masks).encode("latin-1")

    def close(self) -> bytes:
        """What was held back."""
        held, self._held = self._held, ""
        return self._secrets.mask(held).encode("latin-1")


def _masked(text: str, masks: Mapping[str, str]) -> str:
    for key in _keys_in(text, masks):
        text = _pattern(key).sub(masks[key], text)
    return text


def _masked_json(value: Any, masks: Mapping[str, str]) -> Any:
    if isinstance(value, str):
        return _masked(value, masks)
    if isinstance(value, dict):
        return {_masked_json(name, masks): _masked_json(each, masks) for name, each in value.items()}
    if isinstance(value, list | tuple):
        return [_masked_json(each, masks) for each in value]
    return value


def _keys_in(text: str, keys: Iterable[str]) -> list[str]:
    if len(text) < SHORTEST_KEY:
        return []
    visible = _visible(text)
    return [key for key in keys if key in visible]


def _visible(text: str) -> str:
    text = text.replace("\0", "")
    return re.sub(_COLOUR, "", text) if "\x1b" in text else text


def _pattern(key: str) -> re.Pattern[str]:
    return re.compile(_UNSEEN.join(map(re.escape, key)))


def _start_of_unfinished(text: str, keys: Iterable[str]) -> int:
    """Where the longest end of the text begins that a key starts with. Its length, if there is none."""
    cut = len(text)
    for key in keys:
        end = _UNFINISHED_COLOUR.sub("", text[-8 * len(key) :])
        visible = _visible(end)[1 - len(key) :]
        at = visible.find(key[0])
        while at >= 0 and not key.startswith(visible[at:]):
            at = visible.find(key[0], at + 1)
        if at >= 0:
            shown = [each.start(1) for each in re.finditer(rf"{_COLOUR}|([^\x00])", end) if each[1]]
            cut = min(cut, max(len(text) - 8 * len(key), 0) + shown[at - len(visible)])
    return cut
