"""Emphasis, code spans and links."""

from functools import lru_cache

from markdown_it.token import Token
from rich.text import Text

from pi_textual.widgets.markdown.parser import parse_inline

# A paragraph this long is data rather than prose, and could keep the parser busy for seconds.
_LONGEST_PARSED = 10_000
_STYLES = {"strong": "bold", "em": "italic", "s": "strike", "a": "underline mdLink"}


@lru_cache(maxsize=1024)
def render_inline(source: str, style: str = "") -> Text:
    """The result is shared, so it must not be changed."""
    if len(source) > _LONGEST_PARSED:
        return Text(source, style)
    text = Text(style=style)
    opened: list[tuple[Token, int]] = []
    for token in parse_inline(source):
        if token.markup == "__":
            # Far more often a name such as __init__ than a wish for bold.
            text.append("__")
        elif token.nesting > 0:
            opened.append((token, len(text)))
        elif token.nesting < 0:
            opening, start = opened.pop()
            text.stylize_before(_STYLES[opening.tag], start)
            if opening.tag == "a":
                _add_target(text, opening, "href", text.plain[start:])
        elif token.type == "image":
            text.append(token.content or "image", "mdLink")
            _add_target(text, token, "src", token.content)
        elif token.type == "code_inline":
            text.append(token.content, "mdCode")
        else:
            text.append("\n" if token.type in ("softbreak", "hardbreak") else token.content)
    return text


def _add_target(text: Text, link: Token, attribute: str, label: str) -> None:
    url, title = str(link.attrs[attribute]), str(link.attrs.get("title", ""))
    if url in (label, f"mailto:{label}"):
        url = ""
    if shown := " ".join(filter(None, (url, title))):
        text.append(f" ({shown})", "mdLinkUrl")
