"""Editors draw all text as Markdown. This keeps plain text as it is, so that none of it becomes a link or an image."""

import re

from pi_textual.base.text import sanitize

_MARKUP = re.compile(r"[\\`*\[<&~$]|(?<![^\W_])_|\A(?:[\s#>+=-]|\d+[.)])")


def literal(text: str, label: str = "") -> str:
    """A paragraph if it can be one, or else a block of code. The `label` comes first, in bold."""
    text = sanitize(text).strip("\n")
    if "\n" in text:
        return f"**{label}:**\n\n{fenced(text)}" if label else fenced(text)
    if _MARKUP.search(text):
        ticks = _ticks_for(text, 1)
        text = f"{ticks} {text} {ticks}"
    return f"**{label}:** {text}" if label else text


def fenced(text: str) -> str:
    text = sanitize(text).strip("\n")
    ticks = _ticks_for(text, 3)
    return f"{ticks}\n{text}\n{ticks}"


def _ticks_for(text: str, least: int) -> str:
    return "`" * max([least, *(len(run) + 1 for run in re.findall("`+", text))])
