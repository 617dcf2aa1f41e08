"""Syntax highlighting in the theme's roles."""

from __future__ import annotations

from functools import cache, lru_cache
from typing import TYPE_CHECKING

from rich.text import Span, Text

if TYPE_CHECKING:
    from pygments.lexer import Lexer

# Minified code gains nothing from colour, and can keep a lexer busy for seconds.
_LONGEST_LINE = 1000
_ROLES = {
    "Comment": "syntaxComment",
    "Keyword": "syntaxKeyword",
    "Keyword.Type": "syntaxType",
    "Literal.Number": "syntaxNumber",
    "Literal.String": "syntaxString",
    "Name.Attribute": "syntaxVariable",
    "Name.Builtin": "syntaxType",
    "Name.Class": "syntaxType",
    "Name.Decorator": "syntaxFunction",
    "Name.Exception": "syntaxType",
    "Name.Function": "syntaxFunction",
    "Name.Tag": "syntaxKeyword",
    "Name.Variable": "syntaxVariable",
    "Operator": "syntaxOperator",
    "Operator.Word": "syntaxKeyword",
    "Punctuation": "syntaxPunctuation",
    "Generic.Deleted": "toolDiffRemoved",
    "Generic.Inserted": "toolDiffAdded",
    "Generic.Heading": "bold",
    "Generic.Subheading": "syntaxComment",
    "Generic.Prompt": "syntaxComment",
}


@lru_cache(maxsize=256)
def highlight(code: str, language: str) -> Text:
    """The result is shared, so it must not be changed."""
    lexer = _lexer(language.lower()) if language and max(map(len, code.split("\n"))) <= _LONGEST_LINE else None
    pieces = [] if lexer is None else [(kind, value) for _, kind, value in lexer.get_tokens_unprocessed(code + "\n")]
    spans, start = [], 0
    for kind, value in pieces:
        end = min(start + len(value), len(code))
        if end > start and (role := _role(kind)):
            spans.append(Span(start, end, role))
        start = end
    return Text(code, "text" if lexer else "mdCodeBlock", spans=spans)


@lru_cache(maxsize=64)
def _lexer(language: str) -> Lexer | None:
    from pygments.lexers import get_lexer_by_name
    from pygments.util import ClassNotFound

    try:
        return get_lexer_by_name(language)
    except ClassNotFound:
        return None


@cache
def _role(kind: tuple[str, ...]) -> str:
    if not kind:
        return ""
    return _ROLES.get(".".join(kind)) or _role(kind[:-1])
