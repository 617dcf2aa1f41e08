"""What the model calls a server's tools, and which of them the user's choice of tools leaves."""

import hashlib
import re
from collections import Counter
from collections.abc import Sequence
from fnmatch import fnmatchcase

PREFIX = "mcp__"
_LONGEST, _HASH = 64, 8


def identifier(name: str) -> str:
    return re.sub(r"[^A-Za-z0-9_]", "_", name)


def prefix_of(server: str) -> str:
    return f"{PREFIX}{identifier(server)}__"[: _LONGEST - _HASH - 1]


def tool_names(tools: Sequence[tuple[str, str]]) -> list[str]:
    """For each pair of a server and a tool. One that is too long, or like another, ends in a hash."""
    plain = [f"{PREFIX}{identifier(server)}__{identifier(tool)}" for server, tool in tools]
    counts = Counter(plain)
    names = []
    for name, pair in zip(plain, tools, strict=True):
        if len(name) > _LONGEST or counts[name] > 1:
            digest = hashlib.sha256("\0".join(pair).encode(errors="replace")).hexdigest()[:_HASH]
            name = f"{name[: _LONGEST - _HASH - 1]}_{digest}"
        names.append(name)
    return names


def is_allowed(name: str, choices: Sequence[str]) -> bool:
    """As in Pi, a plain list of tools narrows those of servers only if it names some. The last word holds."""
    allowed = not any(entry.startswith(PREFIX) for entry in choices)
    for entry in choices:
        if fnmatchcase(name, entry.lstrip("+-")):
            allowed = not entry.startswith("-")
    return allowed


def is_withheld_whole(server: str, choices: Sequence[str]) -> bool:
    return not is_allowed(f"{prefix_of(server)}*", choices) and not names_server(choices, server)


def names_server(names: Sequence[str], server: str) -> bool:
    """Whether one of these names or patterns may stand for a tool of that server."""
    prefix = prefix_of(server)
    for name in names:
        start, star, _ = name.removeprefix("+").partition("*")
        is_wider_pattern = star and start.startswith(PREFIX) and prefix.startswith(start)
        if start.startswith(prefix) or is_wider_pattern:
            return True
    return False
