"""Replaces the older part of the context with a summary. The session keeps every entry."""

from __future__ import annotations

import asyncio
from collections.abc import Sequence
from contextlib import suppress
from itertools import takewhile
from typing import TYPE_CHECKING, NamedTuple

from pi_textual.agent.events import CompactionEnd, CompactionReason, CompactionStart, SummaryRetryStart
from pi_textual.base.errors import PitError, explain
from pi_textual.base.files import Json
from pi_textual.extensions.events import SessionCompact
from pi_textual.llm.messages import text_block, text_of
from pi_textual.runtime.meter import estimate_message, estimate_text
from pi_textual.runtime.summary import summarise
from pi_textual.sessions.projection import Projected

if TYPE_CHECKING:
    from pi_textual.runtime.runtime import Runtime

_DEFAULT_RESERVE = 16_384
_CUT_NOTE = "[The middle is left out, as it would not fit your context. Ask for less at a time.]"


class Budget(NamedTuple):
    """Compact above `threshold` tokens, and keep the newest `keep`."""

    threshold: int
    keep: int

    @classmethod
    def fit(cls, window: int, reserve: int, keep: int) -> Budget:
        """The settings suit a large window. In a small one they would have every request compacted."""
        if reserve >= window or reserve == _DEFAULT_RESERVE:
            reserve = min(reserve, window // 4)
        return cls(window - reserve, min(keep, (window - reserve) // 3 if keep * 2 > window - reserve else keep))


def find_cut(context: Sequence[Projected], keep: int) -> int | None:
    """The position of the first message to keep, which never parts a result from its call. None if none would go."""
    first = 1 if context and context[0].entry["type"] == "compaction" else 0
    cuts, size, is_result_waiting = [], 0, False
    for at in range(len(context) - 1, first, -1):
        role = context[at].message["role"]
        size += estimate_message(context[at].message)
        is_result_waiting = role == "toolResult" or (is_result_waiting and role != "assistant")
        if not is_result_waiting:
            cuts.append(at)
        if size >= keep and cuts:
            return cuts[-1]
    is_over = len(context) > first and size + estimate_message(context[first].message) >= keep
    return cuts[-1] if cuts and is_over else None


class Compactor:
    def __init__(self, runtime: Runtime) -> None:
        self._runtime = runtime
        self.is_running = False
        # For the run to end.
        self.is_waiting = False
        # After a compaction that failed or gained nothing, the context must outgrow this before the next.
        self._stalled_until = 0

    @property
    def is_enabled(self) -> bool:
        return bool(self._runtime.workspace.settings.get("compaction.enabled"))

    def forgive(self) -> None:
        self._stalled_until = 0

    async def compact(self, instructions: str = "") -> Json:
        """`/compact`. It ends a run first. PitError if nothing was stored; `compaction_end` then tells why too."""
        self._runtime.models.require()
        self.is_waiting = True
        try:
            await self._runtime.runs.abort(resume_queue=False)
        finally:
            self.is_waiting = False
        result = await self._runtime.runs.do("compact", lambda: self._compact("manual", self._cut(), instructions))
        if result is None:
            raise PitError("Compaction cancelled.")
        return result

    async def compact_if_full(self) -> bool:
        """Gives whether it tried."""
        meter, threshold = self._runtime.meter, self._budget().threshold
        if not self.is_enabled or (before := meter.context_tokens) <= max(threshold, self._stalled_until):
            return False
        if self._shorten_newest_results() and meter.context_tokens <= threshold:
            return False
        if (cut := self._cut()) is None:
            return False
        with suppress(PitError):
            await self._compact("threshold", cut)
        after = meter.context_tokens
        self._stalled_until = max(before, after) + threshold // 10 if after > threshold else 0
        return True

    async def compact_after_overflow(self) -> bool:
        """Gives whether a retry is worth it."""
        with suppress(PitError):
            await self._compact("overflow", self._cut() or self._cut(keep=0))
            return True
        return False

    def _shorten_newest_results(self) -> bool:
        """Results that the model has yet to read are never summarised, so in a small window they must be cut to fit."""
        session, room = self._runtime.session, self._budget().threshold // 2
        unread = takewhile(lambda each: each.message["role"] != "assistant", reversed(session.context))
        results = [(entry, message) for entry, message, _ in unread if message["role"] == "toolResult"]
        if sum(estimate_message(message) for _, message in results) <= room:
            return False
        for entry, message in results:
            text, share = text_of(message["content"]), room // len(results)
            if (size := estimate_text(text)) > share:
                half = len(text) * share // size // 2
                content = [text_block(f"{text[:half]}\n{_CUT_NOTE}\n{text[len(text) - half :]}")]
                session.append("context_edit", targetId=entry["id"], replacement={"content": content})
        return True

    def _budget(self) -> Budget:
        model, setting = self._runtime.models.model, self._runtime.workspace.settings.get
        assert model
        own = (setting("compaction.modelOverrides") or {}).get(model.reference, {})
        reserve, keep = (own.get(key, setting(f"compaction.{key}")) for key in ("reserveTokens", "keepRecentTokens"))
        return Budget.fit(model.context_window, int(reserve), int(keep))

    def _cut(self, keep: int | None = None) -> list[Projected] | None:
        """The messages to summarise, followed by the first one to keep."""
        context = [each for each in self._runtime.session.context if each.message.get("stopReason") != "error"]
        at = find_cut(context, self._budget().keep if keep is None else keep)
        return None if at is None else context[: at + 1]

    async def _compact(self, reason: CompactionReason, cut: list[Projected] | None, instructions: str = "") -> Json:
        runtime = self._runtime
        ended = CompactionEnd(reason, None, aborted=False, will_retry=False)
        self.is_running = True
        try:
            await runtime.events.emit(CompactionStart(reason))
            if cut is None:
                raise PitError("Nothing to compact: the conversation is too short.")
            before = runtime.meter.context_tokens
            summary = await summarise(runtime, cut[:-1], instructions, SummaryRetryStart("compaction", reason))
            fields: Json = {"summary": summary.text, "firstKeptEntryId": cut[-1].entry["id"], "tokensBefore": before}
            fields |= {"details": summary.details, "usage": summary.usage}
            entry = runtime.session.append("compaction", **fields)
            ended.result = {**fields, "estimatedTokensAfter": runtime.meter.context_tokens}
            ended.will_retry = reason == "overflow"
            await runtime.hooks.notify(SessionCompact(entry))
            return ended.result
        except asyncio.CancelledError:
            ended.aborted = ended.result is None
            raise
        except Exception as error:
            ended.error_message = (
                explain(error) if cut is None else f"Compaction failed, so nothing changed. {explain(error)}"
            )
            raise PitError(ended.error_message) from error
        finally:
            self.is_running = False
            await runtime.events.emit(ended)
