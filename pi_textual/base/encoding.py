"""Bytes as text: UTF-8, unless a byte-order mark says UTF-16. Nothing is guessed."""

from typing import NamedTuple

import webencodings

REPLACEMENT = "\ufffd"


class Encoding(NamedTuple):
    """How a text was stored. `mark` is its byte-order mark, or empty."""

    name: str = "UTF-8"
    mark: bytes = b""

    def encode(self, text: str) -> bytes:
        return self.mark + text.encode(self.name)


class Decoded(NamedTuple):
    """If the text `is_damaged`, U+FFFD stands in it for bytes that did not decode."""

    text: str
    encoding: Encoding
    is_damaged: bool


def decode(data: bytes) -> Decoded:
    text, found = webencodings.decode(data, webencodings.UTF8)
    mark = "\ufeff".encode(found.name)
    encoding = Encoding(found.name.upper(), mark if data.startswith(mark) else b"")
    return Decoded(text, encoding, REPLACEMENT in text and encoding.encode(text) != data)


def damage_note(encoding: Encoding) -> str:
    """What the model is told along with a damaged text."""
    return f"Some bytes are not {encoding.name} and show as {REPLACEMENT}. The encoding may be another one."


def damage_warning(source: object, encoding: Encoding) -> str:
    """What the user is told."""
    return f"{source}: some bytes are not {encoding.name}, so the model reads {REPLACEMENT} there. Save it as UTF-8."
