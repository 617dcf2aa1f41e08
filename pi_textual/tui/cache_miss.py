"""Notices when a reply had to pay again for a prompt that was cached."""

from collections.abc import Sequence
from itertools import islice, takewhile

from pi_textual.base.units import format_tokens
from pi_textual.sessions.entries import Entry, role_of
from pi_textual.sessions.totals import number_in

_LEAST_MISSED = 2048  # providers cache in steps, so a little is always missed
_SENT = ("cacheRead", "cacheWrite", "input")


def cache_miss(branch: Sequence[Entry]) -> str | None:
    """What to say of the newest reply, if anything. After a compaction a miss is to be expected."""
    entries = takewhile(lambda entry: entry["type"] not in ("compaction", "branch_summary"), reversed(branch))
    replies = list(islice((entry["message"] for entry in entries if role_of(entry) == "assistant"), 2))
    if len(replies) < 2:
        return None
    new, old = (reply.get("usage") for reply in replies)
    missed = min(_tokens(old, *_SENT), _tokens(new, *_SENT)) - _tokens(new, "cacheRead")
    was_cached = _tokens(old, "cacheRead") or _tokens(old, "cacheWrite")
    if not was_cached or missed < _LEAST_MISSED:
        return None
    cause = ", as the model changed" if replies[0].get("model") != replies[1].get("model") else ""
    return f"Prompt cache miss: {format_tokens(missed)} tokens were billed again{cause}."


def _tokens(usage: object, *kinds: str) -> int:
    return sum(int(number_in(usage, kind)) for kind in kinds)
