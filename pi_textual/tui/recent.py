"""Where the part of a long history begins that is shown at first."""

from collections.abc import Sequence

from pi_textual.sessions.entries import Entry, message_of

_RECENT_ENTRIES = 200


def start_of_recent(entries: Sequence[Entry]) -> int:
    """An entry from which all is drawn the same, whatever came before it."""
    return next((at for at in range(len(entries) - _RECENT_ENTRIES, 0, -1) if _stands_alone(entries[at])), 0)


def _stands_alone(entry: Entry) -> bool:
    """Words keep the calls on either side of them from folding together, unless a retry takes them away."""
    message = message_of(entry)
    if message is None or message["role"] != "assistant":
        return message is not None and message["role"] == "user"
    first = next((block for block in message["content"] if block["type"] != "thinking"), None)
    has_words = first is not None and first["type"] == "text" and bool(first["text"].strip())
    return has_words and message["stopReason"] != "error"
