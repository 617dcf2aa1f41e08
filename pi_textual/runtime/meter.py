"""How much the session has used, and how full the context is."""

import json
from collections.abc import Sequence
from typing import Any, NamedTuple

from pi_textual.agent.repair import user_content
from pi_textual.llm.messages import Message
from pi_textual.sessions.current import Current
from pi_textual.sessions.projection import Projected
from pi_textual.sessions.totals import TOKEN_KINDS, Totals, number_in

_IMAGE_TOKENS = 1200


class Spending(NamedTuple):
    totals: Totals
    context_tokens: int
    # False from a compaction until the next reply, when `context_tokens` is an estimate alone.
    is_reported: bool


class Meter:
    def __init__(self, current: Current) -> None:
        self._current = current
        self._totals = Totals(current.session)
        # The system prompt and the tools of the last request.
        self.overhead = 0
        # What is known of the first `_counted` messages of `_context`: the last report, and an estimate of the rest.
        self._context: Sequence[Projected] = ()
        self._counted = self._reported = self._since = 0

    @property
    def totals(self) -> Totals:
        if self._totals.session is not self._current.session:
            self._totals = Totals(self._current.session)
        return self._totals.update()

    @property
    def context_tokens(self) -> int:
        """The size of the next request: what the provider last reported, and an estimate of what came since."""
        self._catch_up()
        return (self._reported or self.overhead) + self._since if self._context else 0

    def read(self) -> Spending:
        tokens = self.context_tokens
        is_compacted = self._context and self._context[0].entry["type"] == "compaction"
        return Spending(self.totals, tokens, bool(self._reported) or not is_compacted)

    def _catch_up(self) -> None:
        if self._context is not self._current.session.context:
            self._context = self._current.session.context
            self._counted = self._reported = self._since = 0
        since = 0
        for each in reversed(self._context[self._counted :]):
            if reported := _reported_tokens(each):
                self._reported, self._since = reported, 0
                break
            if each.message.get("stopReason") != "error":  # a failed reply is not sent
                since += estimate_message(each.message)
        self._counted, self._since = len(self._context), self._since + since


def _reported_tokens(each: Projected) -> int:
    message = each.message
    if message["role"] != "assistant" or each.predates_compaction or message["stopReason"] in ("error", "aborted"):
        return 0
    return int(sum(number_in(message["usage"], kind) for kind in TOKEN_KINDS))


def estimate_text(text: str) -> int:
    """Four bytes a token, which unlike four characters does not halve the count for Chinese or Russian."""
    return ((len(text) if text.isascii() else len(text.encode(errors="replace"))) + 3) // 4


def estimate_message(message: Message) -> int:
    is_own = message["role"] == "assistant" or message["role"] == "toolResult"
    blocks: Any = message.get("content") if is_own else user_content(message)
    return sum(map(_estimate_block, blocks))


def _estimate_block(block: Any) -> int:
    if block["type"] == "image":
        return _IMAGE_TOKENS
    if block["type"] == "toolCall":
        return estimate_text(block["name"] + json.dumps(block["arguments"], ensure_ascii=False))
    return estimate_text(block[block["type"]])
