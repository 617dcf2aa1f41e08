"""Git with the user's own umask, and time for a large checkout."""

import os
from collections.abc import Mapping
from pathlib import Path

from pi_textual.base.git import run_git

_SECONDS, _MOST_OUTPUT = 600, 64 << 20


async def git(folder: Path, env: Mapping[str, str], *arguments: str, stdin: bytes = b"") -> str:
    output = await run_git(folder, arguments, env, stdin=stdin, timeout=_SECONDS, max_bytes=_MOST_OUTPUT, umask=-1)
    return os.fsdecode(output).removesuffix("\n")
