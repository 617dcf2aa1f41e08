"""Ending a reply that goes on for ever. Another try would most likely do the same, so the error is fatal."""

from pi_textual.base import limits
from pi_textual.base.units import format_bytes
from pi_textual.llm.provider import ProviderError


def over_the_limit(limit: str) -> ProviderError:
    return ProviderError(f"The reply is over the limit of {limit}, so pit cut it off. The model may be in a loop.")


def require_room_for_block(count: int) -> None:
    if count >= limits.REPLY_BLOCKS:
        raise over_the_limit(f"{limits.REPLY_BLOCKS:,} tool calls and blocks of text")


class ReplySize:
    """Counts the bytes that are kept of a reply."""

    def __init__(self) -> None:
        self._size = 0

    def add(self, count: int) -> None:
        self._size += count
        if self._size > limits.REPLY_BYTES:
            raise over_the_limit(format_bytes(limits.REPLY_BYTES))
