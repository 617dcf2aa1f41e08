"""The files that a Markdown text names as `@path`."""

import os
import re
from collections.abc import Callable, Iterator
from pathlib import Path

_MENTION = r"""(?<![^\s(\[*_"'|>:：（])@(?:"([^"\n]{1,1024})"|((?:\\ |(?!\]\()[^\s|<。，、；）])+))"""
_COMMENT = re.compile(r"<!--.*?(?:-->|\Z)", re.DOTALL)
_CLOSING = ".,;:!?)]*_\"'"
# Anything else that leads nowhere is taken for a person, a package or a decorator.
_SURELY_A_FILE = re.compile(r"(\.\.?|~)/.*\.\w+|.*\.md", re.IGNORECASE)


def mentioned_files(text: str, resolve: Callable[[str], Path]) -> list[Path]:
    """Those outside code and comments. One that does not exist is there only if it cannot be meant as anything else."""

    def files_in(part: str) -> Iterator[Path]:
        for quoted, plain in dict.fromkeys(re.findall(_MENTION, part)):
            name = quoted or plain.replace("\\ ", " ")
            bare = name.partition("#")[0].rstrip(_CLOSING)
            paths = [resolve(each) for each in (name, bare)]
            if found := next(filter(os.path.isfile, paths), None):
                yield found
            elif _SURELY_A_FILE.fullmatch(bare):
                yield paths[-1]

    # Most texts name none, and are spared the parser.
    return list(dict.fromkeys(files_in(_prose_of(text)))) if any(files_in(text)) else []


def _prose_of(text: str) -> str:
    from markdown_it import MarkdownIt

    # With no rules for emphasis and escapes, a path stays as it was written.
    parser = MarkdownIt("zero").enable(["code", "fence", "blockquote", "list", "heading", "backticks"])
    parts = (part.content for block in parser.parse(text) for part in block.children or () if part.type == "text")
    return _COMMENT.sub("", "\n".join(parts))
