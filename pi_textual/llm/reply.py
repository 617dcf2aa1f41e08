"""Builds an assistant message from a provider's chunks, and describes each step as one of Pi's stream events."""

import os
from collections.abc import Hashable, Iterator
from typing import Any

from pi_textual.base.files import Json
from pi_textual.base.limits import size_of
from pi_textual.base.text import well_formed
from pi_textual.llm.arguments import parse_arguments
from pi_textual.llm.messages import DEEPEST_ARGUMENTS, AssistantMessage, StopReason, now_ms, tool_calls_of
from pi_textual.llm.provider import (
    Chunk,
    Finish,
    ProviderError,
    Request,
    TextDelta,
    ThinkingDelta,
    TokenCounts,
    ToolCallDelta,
)
from pi_textual.llm.reply_size import ReplySize, require_room_for_block
from pi_textual.llm.written_calls import has_written_call

_KINDS = {TextDelta: "text", ThinkingDelta: "thinking", ToolCallDelta: "toolcall"}
_WRITTEN_CALL = (
    "The model wrote a tool call as text, so nothing was run. The server's chat template may not support tools: "
    "start llama.cpp with --jinja, or vLLM with --enable-auto-tool-choice and a --tool-call-parser."
)


class _Block:
    def __init__(self, kind: str, index: int) -> None:
        self.kind, self.index = kind, index
        self.content: Any = {"type": kind, kind: ""}
        if kind == "toolcall":
            self.content = {"type": "toolCall", "id": "", "name": "", "arguments": {}}
        self.pieces: list[str] = []
        self.is_open = True
        self._half = ""

    def add(self, text: str) -> str:
        """Give the whole characters of a delta; the first half of a surrogate pair waits for its second."""
        text, self._half = self._half + text, ""
        if text and "\ud800" <= text[-1] <= "\udbff":
            text, self._half = text[:-1], text[-1]
        self.pieces.append(text := well_formed(text))
        return text

    @property
    def text(self) -> str:
        return "".join(self.pieces) + well_formed(self._half)


class Reply:
    """One answer in the making. The text of `message` is filled in as each block ends."""

    def __init__(self, request: Request) -> None:
        self._request, model = request, request.model
        self._blocks: dict[tuple[str, Hashable], _Block] = {}
        self._size = ReplySize()
        self.finish: Finish | None = None
        # Why a call must not run, by its id.
        self.broken_calls: dict[str, str] = {}
        self.message: AssistantMessage = {
            "role": "assistant",
            "content": [],
            "api": model.api,
            "provider": model.provider,
            "model": model.id,
            "usage": model.usage(),
            "stopReason": "pending",
            "thinkingLevel": request.thinking_level,
            "timestamp": now_ms(),
        }

    def add(self, chunk: Chunk) -> Iterator[Json]:
        """ProviderError if the reply would be over a limit. What it had stays."""
        if isinstance(chunk, TokenCounts):
            self._count(chunk)
        elif isinstance(chunk, Finish):
            self.finish = chunk
        else:
            yield from self._add_delta(_KINDS[type(chunk)], chunk)

    def require_finish(self) -> None:
        if not self.finish:
            raise ProviderError("The reply was cut off before its end.", "transient")

    def require_content(self) -> None:
        """Thinking alone is no answer, and nor is a call that was only written down."""
        if any(block.kind == "toolcall" for block in self._blocks.values()):
            return
        text, tools = "".join(it.text for it in self._blocks.values() if it.kind == "text"), self._request.tools
        if tools and has_written_call(text, tools):
            raise ProviderError(_WRITTEN_CALL, "written call")
        if text.strip():
            return
        if self.finish and self.finish.reason == "length":
            raise ProviderError("The model reached its output limit before it answered.", "empty")
        raise ProviderError("The model's reply was empty.", "empty")

    def end(self, failure: StopReason | None = None, error: str | None = None) -> list[Json]:
        """Close every block and set the stop reason."""
        events = [self._close(block) for block in self._blocks.values() if block.is_open]
        reason: StopReason = failure or (self.finish.reason if self.finish else "stop")
        self.message["stopReason"] = "toolUse" if reason == "stop" and tool_calls_of(self.message) else reason
        if error:
            self.message["errorMessage"] = error
        if self.finish and self.finish.response_id:
            self.message["responseId"] = self.finish.response_id
        return events

    def _count(self, counts: TokenCounts) -> None:
        model, long_write = self._request.model, counts.long_write
        if long_write is None:  # a gateway may leave the detail out
            is_claude = model.speaks_messages or model.compat.get("cacheControlFormat") == "anthropic"
            long_write = counts.cache_write if is_claude and self._request.has_long_cache else 0
        # Groq names tiers too, and charges the same for each.
        tier = None if model.provider == "groq" else counts.service_tier
        usage = model.usage(counts.input, counts.output, counts.cache_read, counts.cache_write, long_write, tier)
        if counts.cost is not None:
            usage["cost"]["total"] = counts.cost
        self.message["usage"] = usage

    def _add_delta(self, kind: str, delta: TextDelta | ThinkingDelta | ToolCallDelta) -> Iterator[Json]:
        block = self._blocks.get((kind, delta.block))
        is_new = block is None
        self._size.add(_growth(block.content if block else {}, delta))
        if block is None:
            if not (delta.text or delta.fields):
                return
            require_room_for_block(len(self._blocks))
            # Calls can be streamed side by side, so they stay open to the end.
            yield from (self._close(each) for each in self._blocks.values() if each.is_open and each.kind != "toolcall")
            block = self._blocks[kind, delta.block] = _Block(kind, len(self._blocks))
            self.message["content"].append(block.content)
        block.is_open = block.is_open or bool(delta.text)
        block.content.update(delta.fields or ())
        if is_new:
            yield self._announce(block)
        if text := block.add(delta.text):
            yield {"type": f"{kind}_delta", "contentIndex": block.index, "delta": text}

    def _announce(self, block: _Block) -> Json:
        event = {"type": f"{block.kind}_start", "contentIndex": block.index}
        if block.kind != "toolcall":
            return event
        self._give_unique_id(block.content)
        return {**event, "id": block.content["id"], "toolName": block.content["name"]}

    def _give_unique_id(self, call: Any) -> None:
        if not call["id"] or any(
            other is not call and other["id"] == call["id"] for other in tool_calls_of(self.message)
        ):
            call["id"] = f"call_{os.urandom(8).hex()}"

    def _close(self, block: _Block) -> Json:
        block.is_open = False
        event = {"type": f"{block.kind}_end", "contentIndex": block.index}
        if block.kind != "toolcall":
            block.content[block.kind] = block.text
            return {**event, "content": block.text}
        self._give_unique_id(block.content)
        try:
            block.content["arguments"] = self._parse_arguments(block.text)
        except RecursionError:
            self.broken_calls[block.content["id"]] = f"The arguments are nested over {DEEPEST_ARGUMENTS} levels deep."
        except ValueError as error:
            self.broken_calls[block.content["id"]] = f"The arguments were cut off or are not JSON ({error})."
        return {**event, "toolCall": block.content}

    def _parse_arguments(self, text: str) -> Json:
        if not text.strip() and self.finish and self.finish.reason == "stop":
            return {}
        return parse_arguments(text)


def _growth(content: Json, delta: TextDelta | ThinkingDelta | ToolCallDelta) -> int:
    """A field, such as a signature, takes the place of the one that the block had."""
    fields = (delta.fields or {}).items()
    return size_of(delta.text) + sum(len(str(value)) - len(str(content.get(name, ""))) for name, value in fields)
