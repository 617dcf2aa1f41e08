"""markdown-it, set up so that it drops no text."""

from markdown_it import MarkdownIt
from markdown_it.rules_block import StateBlock, paragraph, table
from markdown_it.rules_block.table import escapedSplit, getLine
from markdown_it.token import Token

_DEEPEST = 30
# Every row is filled up to the header's columns, so with thousands of them a few short lines would take seconds.
MOST_COLUMNS = 64


class _Parser(MarkdownIt):
    def normalizeLink(self, url: str) -> str:
        return url

    def normalizeLinkText(self, link: str) -> str:
        return link


def _too_deep(state: StateBlock, start: int, end: int, silent: bool) -> bool:
    """The parser discards whatever is nested past its limit, so short of that limit all is a paragraph."""
    return state.level >= _DEEPEST and paragraph(state, start, end, silent)


def _whole_table(state: StateBlock, start: int, end: int, silent: bool) -> bool:
    """A table as one token that holds every cell; the stock rule drops those beyond the header's last."""
    first = len(state.tokens)
    if not table(state, start, end, True) or len(cells_of(getLine(state, start).strip())) > MOST_COLUMNS:
        return False
    if not silent:
        table(state, start, end, False)
        opening, *inner = state.tokens[first:]
        del state.tokens[first + 1 :]
        opening.type, opening.nesting = "table", 0
        lines = [getLine(state, line).strip() for line in range(start, state.line) if line != start + 1]
        opening.meta["cells"] = [cells_of(line) for line in lines]
        opening.meta["aligns"] = [str(each.attrs.get("style", "")) for each in inner if each.type == "th_open"]
    return True


def cells_of(line: str) -> list[str]:
    cells = escapedSplit(line.removeprefix("|"))
    return [cell.strip() for cell in (cells if cells[-1] else cells[:-1])]


# Reference definitions would vanish from view, and would let a late line change an early block.
_PARSER = _Parser("js-default", {"maxNesting": _DEEPEST + 4}).disable("reference")
_PARSER.block.ruler.at("table", _whole_table, {"alt": ["paragraph"]})
_PARSER.block.ruler.before("table", "too_deep", _too_deep)


def parse_blocks(source: str) -> list[Token]:
    tokens: list[Token] = []
    _PARSER.block.parse(source, _PARSER, {}, tokens)
    return tokens


def parse_inline(source: str) -> list[Token]:
    return _PARSER.inline.parse(source, _PARSER, {}, [])
