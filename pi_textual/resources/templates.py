"""Prompt templates: Markdown files that become slash commands."""

import re
from typing import NamedTuple

from pi_textual.base.errors import PitError
from pi_textual.base.files import read_prose
from pi_textual.base.text import one_line
from pi_textual.resources.frontmatter import split_frontmatter
from pi_textual.resources.source import Source

_ARGUMENT = re.compile(
    r"""(?P<quote>["'])(?P<quoted>(?:\\(?P=quote)|(?!(?P=quote)).)*+)(?P=quote)(?P<tail>\S*)|\S+""", re.DOTALL
)
_PLACEHOLDER = re.compile(
    r"\$(?:(?P<bare>\d{1,9}|@|ARGUMENTS)"
    r"|\{(?P<braced>\d{1,9}|@|ARGUMENTS):-(?P<default>[^}]*)\}"
    r"|\{@:(?P<start>\d{1,9})(?::(?P<length>\d{1,9}))?\})"
)
_SUMMARY_LENGTH = 60


class Template(NamedTuple):
    name: str
    description: str
    argument_hint: str
    source: Source
    body: str

    def expand(self, args: str) -> str:
        """The prompt for `/name args`. What the arguments bring in is not expanded again."""
        arguments = split_arguments(args)
        return _PLACEHOLDER.sub(lambda placeholder: _fill(placeholder, arguments), self.body)


def read_template(source: Source, problems: list[str]) -> Template:
    fields, body = split_frontmatter(read_prose(source.path, problems))
    if not body:
        raise PitError(f"{source.path}: not loaded. The template has no text.")
    first_line = one_line(body.partition("\n")[0])
    summary = first_line if len(first_line) <= _SUMMARY_LENGTH else first_line[:_SUMMARY_LENGTH] + "…"
    description, hint = (one_line(fields.get(key, "")) for key in ("description", "argument-hint"))
    return Template(one_line(source.path.stem).replace(" ", "-"), description or summary, hint, source, body)


def split_arguments(text: str) -> list[str]:
    """Words and quoted phrases. A quote counts only at the start of an argument, so `don't` stays whole."""
    return [
        each["quoted"].replace("\\" + each["quote"], each["quote"]) + each["tail"] if each["quote"] else each[0]
        for each in _ARGUMENT.finditer(text)
    ]


def _fill(placeholder: re.Match[str], arguments: list[str]) -> str:
    if placeholder["start"]:
        rest = arguments[max(int(placeholder["start"]) - 1, 0) :]
        return " ".join(rest[: int(placeholder["length"] or len(rest))])
    name = placeholder["bare"] or placeholder["braced"]
    chosen = arguments[int(name) - 1 : int(name)] if name.isdigit() else arguments
    return " ".join(chosen) or placeholder["default"] or ""
