"""A section's blocks as rows."""

from markdown_it.token import Token
from rich.text import Text

from pi_textual.widgets.markdown.code import highlight
from pi_textual.widgets.markdown.inline import render_inline
from pi_textual.widgets.markdown.nesting import EARLIER
from pi_textual.widgets.markdown.parser import parse_blocks
from pi_textual.widgets.markdown.table import table_lines
from pi_textual.widgets.wrapping import BLANK, NOTHING, Row, wrap

_QUOTE_BAR = Text("│ ", "mdQuoteBorder")
_CODE_INDENT = Text("  ")
_LISTS = ("bullet_list", "ordered_list")


def lay_out(opener: str, text: str, width: int, style: str) -> list[Row]:
    """The rows of `text`, as they are when it follows `opener`."""
    layout = _Layout((opener + text).split("\n"), opener.count("\n") + opener.endswith(EARLIER), width, style)
    for token in parse_blocks(opener + text):
        if not token.type.startswith(_LISTS):
            layout.add(token)
    return layout.rows


class _Layout:
    """The first `earlier` of the lines stand for what came before. Only what goes on from them gets rows."""

    def __init__(self, lines: list[str], earlier: int, width: int, style: str) -> None:
        self.rows: list[Row] = []
        self._lines, self._earlier, self._width = lines, earlier, width
        self._styles = [style]
        self._margins: list[Text] = []  # one for each quote and list item that is open
        self._markers: dict[int, Text] = {}  # bullets that wait for their first row, by depth
        self._is_empty = True  # whether the container opened last, or else the document, has no row yet

    def add(self, token: Token) -> None:
        line = token.map[0] if token.map else -1
        if line >= self._earlier and token.type != "inline" and not self._is_empty:
            self._put_gap(token, self._lines[line - 1])
        is_continued = 0 <= line < self._earlier
        if is_continued and token.nesting == 0:
            self._markers.clear()
            self._is_empty = False
        match token.type:
            case "inline" if is_continued:
                self._go_on(token.content, self._earlier - line)
            case "inline":
                self._put(render_inline(token.content, self._styles[-1]))
            case "heading_open":
                self._styles.append("bold underline mdHeading" if token.tag == "h1" else "bold mdHeading")
            case "heading_close":
                self._styles.pop()
            case "blockquote_open":
                self._open(_QUOTE_BAR, "italic mdQuote")
            case "list_item_open":
                marker = f"{token.info}{token.markup} " if token.info else "• "
                self._markers[len(self._margins)] = Text(marker, "mdListBullet")
                self._open(Text(" " * len(marker)), self._styles[-1])
            case "blockquote_close" | "list_item_close":
                self._close()
            case "fence" | "code_block":
                self._put_code(token, is_continued)
            case "hr":
                self._put(Text("─" * min(self._room, 80), "mdHr"))
            case "table":
                shown_from = max(0, self._earlier - line - 2) if is_continued else None
                cells, aligns = token.meta["cells"], token.meta["aligns"]
                for each in table_lines(cells, aligns, self._room, self._styles[-1], shown_from):
                    self._put(each)

    @property
    def _room(self) -> int:
        return max(2, self._width - sum(map(len, self._margins)))

    def _open(self, margin: Text, style: str) -> None:
        self._margins.append(margin)
        self._styles.append(style)
        self._is_empty = True

    def _close(self) -> None:
        if self._is_empty:
            self._put(NOTHING)
        self._margins.pop()
        self._styles.pop()

    def _put_gap(self, token: Token, line_above: str) -> None:
        if self._margins:
            if not line_above.strip("> \t"):
                self._put(NOTHING)
        elif token.type != "list_item_open" or not line_above.strip():
            self.rows.append(BLANK)

    def _put_code(self, token: Token, is_continued: bool) -> None:
        info, code = token.info.strip(), token.content
        if is_continued and token.type == "code_block":
            code = code.removeprefix(f"{EARLIER}\n")
        if info and not is_continued:
            self._put(Text(info, "italic mdCodeBlockBorder"), is_code=True)
        if EARLIER in code:
            self._put_piece(code.partition(EARLIER)[2].removesuffix("\n"), "mdCodeBlock", is_code=True)
        elif code or not is_continued:
            language = info.split()[0].partition(":")[0] if info else ""
            self._put(highlight(code.removesuffix("\n"), language), is_code=True)

    def _go_on(self, paragraph: str, earlier: int) -> None:
        lines = paragraph.split("\n")
        if piece := lines[0].partition(EARLIER)[2]:
            self._put_piece(piece, self._styles[-1])
        elif rest := "\n".join(lines[earlier:]).lstrip():
            self._put(render_inline(rest, self._styles[-1]))

    def _put_piece(self, piece: str, style: str, is_code: bool = False) -> None:
        """A later piece of a very long line, which is data rather than prose or code."""
        joint = " " if piece.startswith(" ") else ""
        self._put(Text(piece[len(joint) :], style), is_code, joint)

    def _put(self, text: Text, is_code: bool = False, joint: str = "\n") -> None:
        margins = [*self._margins, _CODE_INDENT] if is_code else self._margins
        first = NOTHING.join(self._markers.get(depth, margin) for depth, margin in enumerate(margins))
        rest = NOTHING.join(margins)
        if len(rest) > self._width * 2 // 3:
            # Too deep to indent: the text matters more.
            markers = NOTHING.join(self._markers.values())
            rows = wrap(markers + text, self._width, hang=is_code)
        else:
            rows = wrap(text, self._width, first, rest, hang=is_code)
        rows[0].joint = joint
        if not is_code:
            self._keep_structure(rows)
        self.rows += rows
        self._markers.clear()
        self._is_empty = False

    def _keep_structure(self, rows: list[Row]) -> None:
        """Bullets and their indents are worth copying, whereas the bar of a quote is not."""
        if not any(margin is _QUOTE_BAR for margin in self._margins):
            for row in rows:
                if row.joint == "\n" and row.text.plain.strip():
                    row.lead = 0
