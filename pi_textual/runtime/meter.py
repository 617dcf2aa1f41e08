"""How much the session has used, and how full the context is."""

from __future__ import annotations

import json
from collections.abc import Sequence
from typing import TYPE_CHECKING, Any

from pi_textual.agent.repair import user_content
from pi_textual.llm.messages import Message
from pi_textual.sessions.projection import Projected
from pi_textual.sessions.totals import TOKEN_KINDS, Totals, number_in

if TYPE_CHECKING:
    from pi_textual.runtime.runtime import Runtime

_IMAGE_TOKENS = 1200


class Meter:
    def __init__(self, runtime: Runtime) -> None:
        self._runtime = runtime
        self._totals = Totals(runtime.session)
        # The system prompt and the tools of the last request.
        self.overhead = 0
        self._measured: tuple[object, int] = (None, 0)

    @property
    def totals(self) -> Totals:
        if self._totals.session is not self._runtime.session:
            self._totals = Totals(self._runtime.session)
        return self._totals.update()

    @property
    def context_tokens(self) -> int:
        """The size of the next request: what the provider last reported, and an estimate of what came since."""
        session = self._runtime.session
        key = (session.id, session.leaf_id, self.overhead)
        if self._measured[0] != key:
            self._measured = (key, self._measure(session.context))
        return self._measured[1]

    @property
    def is_reported(self) -> bool:
        """False from a compaction until the next reply, when `context_tokens` is an estimate alone."""
        context = self._runtime.session.context
        return not (context and context[0].entry["type"] == "compaction") or any(map(_reported_tokens, context))

    def _measure(self, context: Sequence[Projected]) -> int:
        since = 0
        for each in reversed(context):
            if reported := _reported_tokens(each):
                return reported + since
            since += estimate_message(each.message)
        return since + self.overhead if context else 0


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
