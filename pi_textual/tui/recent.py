"""Where a long history is cut into the stretches that are read one by one, from its end."""

from collections.abc import Sequence

from pi_textual.sessions.entries import Entry, message_of

_RECENT_ENTRIES, _EARLIER_ENTRIES = 200, 2000


def starts_of_stretches(entries: Sequence[Entry]) -> list[int]:
    """In order, from 0. From each of these entries on all is drawn the same, whatever came before it."""
    starts = [_start_by(len(entries) - _RECENT_ENTRIES, entries)]
    while starts[-1]:
        starts.append(_start_by(starts[-1] - _EARLIER_ENTRIES, entries))
    return starts[::-1]


def _start_by(latest: int, entries: Sequence[Entry]) -> int:
    return next((at for at in range(latest, 0, -1) if _stands_alone(entries[at])), 0)


def _stands_alone(entry: Entry) -> bool:
    """Words keep the calls on either side of them from folding together, unless a retry takes them away."""
    message = message_of(entry)
    if message is None or message["role"] != "assistant":
        return message is not None and message["role"] == "user"
    first = next((block for block in message["content"] if block["type"] != "thinking"), None)
    has_words = first is not None and first["type"] == "text" and bool(first["text"].strip())
    return has_words and message["stopReason"] != "error"
