"""Keeps a subagent's answer to the size of other results."""

import asyncio

from pi_textual.extensions import ExtensionAPI
from pi_textual.extensions.helpers import MAX_BYTES, MAX_LINES, PRIVATE, explain, write_atomically

# Left for the note, and for the words around a background answer.
_SPARE_LINES = 10
_SPARE_BYTES = 1024


async def within_limit(pi: ExtensionAPI, text: str, agent_id: str) -> str:
    """The whole of a text that is cut goes to a file, which a note names."""
    text = pi.mask(text)  # a key that was cut would no longer be found
    if (shown := shortened(text)) == text:
        return text
    try:
        path = pi.scratch_dir / f"subagent-{agent_id}.md"
        await asyncio.to_thread(write_atomically, path, text.encode(errors="replace"), PRIVATE)
    except OSError as error:
        return f"{shown}\n\n[The middle is left out, and could not be saved: {explain(error)}]"
    return f"{shown}\n\n[The middle is left out. All of it is in {path} until pit exits.]"


def shortened(text: str) -> str:
    """The start and the end, as a conclusion may be at either."""
    data = text.encode(errors="replace")
    if len(data) <= MAX_BYTES and data.count(b"\n") < MAX_LINES:
        return text
    size, lines = min(len(data), MAX_BYTES - _SPARE_BYTES) // 2, (MAX_LINES - _SPARE_LINES) // 2
    start, end = data[:size].split(b"\n")[:lines], data[-size:].split(b"\n")[-lines:]
    return b"\n".join([*start, "[…]".encode(), *end]).decode(errors="ignore")
