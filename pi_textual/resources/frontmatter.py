"""The `key: value` header of a Markdown file, read as people write it.

Strict YAML rejects `description: Deploy: staging first`, and turns `[file]` into a list and `off` into False. Here
every value is text, and YAML is consulted only for escapes and block scalars.
"""

import re
from pathlib import Path
from textwrap import dedent

from pi_textual.base.files import read_prose

_HEADER = re.compile(r"\s*---[ \t]*\n(.*?)^[ \t]*---[ \t]*$\n?", re.DOTALL | re.MULTILINE)
_KEY = re.compile(r"""^["']?([\w-]+)["']?[ \t]*:""", re.MULTILINE)
_SIMPLY_QUOTED = re.compile(r""""[^"\\\n]*"|'[^'\n]*'""")
_COMMENT = re.compile(r"^[ \t]*#.*|[ \t]#[ \t].*", re.MULTILINE)


def read_frontmatter(path: Path, problems: list[str]) -> tuple[dict[str, str], str]:
    """Blocking. A file's fields and body. Bytes that do not decode are noted in `problems`. PitError if unreadable."""
    return split_frontmatter(read_prose(path, problems))


def split_frontmatter(text: str) -> tuple[dict[str, str], str]:
    """The header's fields, and the body. A file with no header is all body."""
    header = _HEADER.match(text)
    if not header:
        return {}, text.strip()
    before, *parts = _KEY.split(dedent(header[1]))
    if not parts and _COMMENT.sub("", before).strip():
        return {}, text.strip()  # prose between two rules
    fields = {key.lower(): _scalar(value) for key, value in zip(parts[::2], parts[1::2], strict=True)}
    return fields, text[header.end() :].strip()


def _scalar(written: str) -> str:
    value = written.strip()
    if _SIMPLY_QUOTED.fullmatch(value):
        return value[1:-1]
    if value.startswith(("'", '"', "|", ">")):
        import yaml

        try:
            return str(yaml.load(f"value: {written}", yaml.BaseLoader)["value"]).strip()
        except yaml.YAMLError:
            value = re.sub(r"\A[|>][+-]?[ \t]*\n", "", value)
    return " ".join(_COMMENT.sub("", value).split())
