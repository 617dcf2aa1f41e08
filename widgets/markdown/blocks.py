"""Cutting a document into blocks that can be laid out, cached and frozen one by one.

A block is a top-level element, one item of a top-level list, or a stretch of a long code fence.
"""

from __future__ import annotations

from collections.abc import Iterator
from itertools import pairwise

from markdown_it.token import Token

from pi_textual.widgets.markdown.layout import lay_out
from pi_textual.widgets.markdown.parser import parse_blocks
from pi_textual.widgets.wrapping import Row

_STRETCH_LINES = range(20, 60)
_LISTS = ("bullet_list", "ordered_list")


class Block:
    """Parsing can resume at a block: from its `line`, after `opener` where that line is inside a fence."""

    def __init__(self, tokens: list[Token], line: int, source: str, gap: bool, opener: str = "") -> None:
        self.tokens, self.line, self.source, self.gap, self.opener = tokens, line, source, gap, opener
        self._laid_out: tuple[int, list[Row]] | None = None

    def rows(self, width: int, style: str) -> list[Row]:
        if self._laid_out is None or self._laid_out[0] != width:
            self._laid_out = (width, lay_out(self.tokens, width, style))
        return self._laid_out[1]

    def reuse(self, same: Block | None) -> None:
        if same and same.tokens[0].meta == self.tokens[0].meta:
            self._laid_out = same._laid_out


def split(source: str, resumed: Block | None = None) -> list[Block]:
    """The blocks of a document, or of the part of one that begins with the block `resumed`."""
    lines = source.split("\n")
    blocks: list[Block] = []
    for tokens in _elements(parse_blocks(source)):
        for token in tokens:
            if token.map and token.type != "inline" and token is not tokens[0]:
                token.meta["gap"] = not lines[token.map[0] - 1].strip("> \t")
        start, end = tokens[0].map or (0, 0)
        if tokens[0].type == "fence":
            blocks += _stretches(tokens[0], start, lines[start] + "\n")
        else:
            is_tight = tokens[0].type == "list_item_open" and bool(lines[start - 1].strip())
            blocks.append(Block(tokens, start, "\n".join(lines[start:end]), gap=not is_tight))
    if resumed:
        blocks[0].gap = resumed.gap
        blocks[0].tokens[0].meta["continued"] = resumed.tokens[0].meta.get("continued")
    return blocks


def _elements(tokens: list[Token]) -> Iterator[list[Token]]:
    element: list[Token] = []
    depth = 0
    for token in tokens:
        if not token.type.startswith(_LISTS):
            element.append(token)
            depth += token.nesting
            if depth == 0:
                yield element
                element = []


def _stretches(fence: Token, line: int, opener: str) -> Iterator[Block]:
    code = fence.content.removesuffix("\n").split("\n")
    for start, end in pairwise([0, *_cuts(code), len(code)]):
        content = "\n".join(code[start:end]) + "\n"
        token = fence.copy(content=content, meta={"continued": start > 0})
        if start:
            yield Block([token], line + 1 + start, opener + content, gap=False, opener=opener)
        else:
            yield Block([token], line, opener + content, gap=True)


def _cuts(code: list[str]) -> Iterator[int]:
    """Where to cut. The lexer starts afresh there, so prefer a blank line outside any long string or comment."""
    start = 0
    for index in range(1, len(code)):
        length = index - start
        is_pause = length in _STRETCH_LINES and not code[index - 1].strip()
        is_due = is_pause or length >= _STRETCH_LINES.stop
        if length >= _STRETCH_LINES.stop * 3 or (is_due and _is_balanced("\n".join(code[start:index]))):
            start = index
            yield index


def _is_balanced(code: str) -> bool:
    return all(code.count(quote) % 2 == 0 for quote in ('"""', "'''", "`")) and code.rfind("/*") <= code.rfind("*/")
