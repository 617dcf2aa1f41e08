"""The adapter for Anthropic's Messages API."""

import json
from collections.abc import Iterator

from pi_textual.base.files import Json
from pi_textual.llm.messages import AssistantBlock, Content, ModelMessage, blocks_of
from pi_textual.llm.provider import Chunk, Finish, Request, TextDelta, ThinkingDelta, TokenCounts, ToolCallDelta
from pi_textual.llm.reply_size import ReplySize
from pi_textual.providers import adapter
from pi_textual.providers.builtin import BEDROCK
from pi_textual.providers.effort import NEW_EFFORT, Efforts, efforts_of
from pi_textual.providers.failures import stopped_early, stream_failure
from pi_textual.providers.history import LONG_ID, History, without_trailing_thinking

_SMALLEST_BUDGET = 1024
_COUNTS = ("input_tokens", "output_tokens", "cache_read_input_tokens", "cache_creation_input_tokens")


def encode(request: Request, history: History) -> adapter.Call:
    model = request.model
    allow_unsigned = bool(model.compat.get("allowEmptySignature"))
    efforts = efforts_of(request)
    messages = history.encode(efforts.messages, lambda turn, position: _messages(turn, allow_unsigned), LONG_ID)
    if efforts.last:
        messages.append(_change_of_effort(efforts.last))
    body: Json = {"model": model.id, "max_tokens": adapter.output_limit(request, history), "stream": True}
    if request.system.strip():
        body["system"] = [{"type": "text", "text": request.system}]
    if request.tools:
        is_eager = model.compat.get("supportsEagerToolInputStreaming", model.provider != BEDROCK)
        eager = {"eager_input_streaming": True} if is_eager else {}
        body["tools"] = history.declarations(request.tools).encode(
            lambda tool: adapter.declaration(tool, "input_schema") | eager
        )
    body["messages"] = messages
    if request.cache_key:
        _mark_for_caching(body, request)
    headers = adapter.affinity_headers(request)
    if betas := _add_thinking(body, request, efforts):
        headers["anthropic-beta"] = ",".join(betas)
    # A budget is part of the cache, and must be below the limit.
    if request.is_refresh and "budget_tokens" not in body.get("thinking", ()):
        body["max_tokens"] = 1
    return adapter.Call("/v1/messages", body, headers)


def _mark_for_caching(body: Json, request: Request) -> None:
    """Mark the system prompt, which also covers the tools, and the ends of this request and of the one before.

    The service looks only some twenty blocks back from a mark, which one turn of many calls can exceed.
    """
    if "system" in body:
        body["system"] = adapter.with_cache_mark(body["system"], request)
    messages = body["messages"]
    for at in [at for at in range(len(messages))[-6:] if messages[at]["role"] == "user"][-2:]:
        messages[at] = {"role": "user", "content": adapter.with_cache_mark(messages[at]["content"], request)}


def _add_thinking(body: Json, request: Request, efforts: Efforts) -> list[str]:
    """Returns the betas that the chosen kind of thinking needs."""
    compat = request.model.compat
    if adapter.thinks(request) and compat.get("forceAdaptiveThinking"):
        body["thinking"] = {"type": "adaptive", "display": "summarized"}
        body["output_config"] = _output_config(efforts.first)
        betas = ["mid-conversation-output-config-2026-07-01"] if compat.get("supportsMidConvoEffort") else []
        if betas or compat.get("supportsThinkingBinding"):
            # These models tie thinking to the messages before it, which compaction and extensions change.
            body["thinking"]["block_binding"] = {"prefix_mismatch_behavior": "drop_block"}
            betas.append("thinking-binding-controls-2026-08-01")
        return betas
    if adapter.thinks(request) and body["max_tokens"] > _SMALLEST_BUDGET:
        budget = max(_SMALLEST_BUDGET, adapter.thinking_budget(request, body["max_tokens"]))
        body["thinking"] = {"type": "enabled", "budget_tokens": budget}
        return ["interleaved-thinking-2025-05-14"]
    if request.model.reasoning:
        body["thinking"] = {"type": "disabled"}
    return []


def _output_config(effort: object) -> Json:
    return {"effort": "low" if effort == "minimal" else effort}


def _change_of_effort(effort: object) -> Json:
    return {"role": "system", "content": [], "output_config": _output_config(effort)}


def _messages(turn: list[ModelMessage], allow_unsigned: bool) -> list[Json]:
    messages: list[Json] = []
    for message in turn:
        if effort := message.get(NEW_EFFORT):
            messages.append(_change_of_effort(effort))
        role = "assistant" if message["role"] == "assistant" else "user"
        if not messages or messages[-1]["role"] != role:
            messages.append({"role": role, "content": []})
        messages[-1]["content"] += _blocks(message, allow_unsigned)
    return messages


def _blocks(message: ModelMessage, allow_unsigned: bool) -> list[Json]:
    if message["role"] == "assistant":
        blocks = without_trailing_thinking(message)
        return [sent for block in blocks if (sent := _assistant_block(block, allow_unsigned))]
    content = [_content(block) for block in blocks_of(message["content"])]
    if message["role"] == "user":
        return content
    if message.get("isError"):  # The service takes only text in an error.
        content = [block for block in content if block["type"] == "text"]
    result = {"tool_use_id": message["toolCallId"], "content": content or adapter.NO_OUTPUT}
    return [{"type": "tool_result", **result, "is_error": bool(message.get("isError"))}]


def _content(block: Content) -> Json:
    if block["type"] == "text":
        return {"type": "text", "text": block["text"]}
    return {"type": "image", "source": {"type": "base64", "media_type": block["mimeType"], "data": block["data"]}}


def _assistant_block(block: AssistantBlock, allow_unsigned: bool) -> Json | None:
    if block["type"] == "text":
        return _content(block)
    if block["type"] == "toolCall":
        return {"type": "tool_use", "id": block["id"], "name": block["name"], "input": block["arguments"]}
    signature = block.get("thinkingSignature", "")
    if block.get("redacted"):
        return {"type": "redacted_thinking", "data": signature}
    if signature or allow_unsigned:
        return {"type": "thinking", "thinking": block["thinking"], "signature": signature}
    return None


class Decoder:
    def __init__(self) -> None:
        self._id: str | None = None
        self._counts = dict.fromkeys(_COUNTS, 0)
        self._long_write: int | None = None
        self._signatures: dict[int, list[str]] = {}
        self._size_of_signatures = ReplySize()
        # The input that each call opened with, which counts only if none is streamed.
        self._calls: dict[int, object] = {}
        self._stop: Json = {}

    def feed(self, event: Json) -> Iterator[Chunk]:
        index = event.get("index", 0)
        match event.get("type"):
            case "message_start":
                self._id = event["message"].get("id")
                yield self._count(event["message"].get("usage"))
            case "content_block_start":
                yield from self._open(index, event["content_block"])
            case "content_block_delta":
                yield from self._extend(index, event["delta"])
            case "content_block_stop" if self._calls.get(index):
                yield ToolCallDelta(json.dumps(self._calls[index]), index)
            case "message_delta":
                self._stop |= {key: value for key, value in (event.get("delta") or {}).items() if value}
                yield self._count(event.get("usage"))
            case "message_stop":
                for block, pieces in self._signatures.items():
                    yield ThinkingDelta("", block, {"thinkingSignature": "".join(pieces)})
                yield self._finish()
            case "error":
                raise stream_failure(event)
            case None if event.get("error"):
                raise stream_failure(event)

    def _count(self, usage: Json | None) -> TokenCounts:
        """Counts are running totals, and a later event may leave some out."""
        self._counts |= {name: count for name in _COUNTS if (count := (usage or {}).get(name)) is not None}
        sent, output, read, written = self._counts.values()
        if by_lifetime := (usage or {}).get("cache_creation"):
            self._long_write = by_lifetime.get("ephemeral_1h_input_tokens") or 0
        return TokenCounts(sent, output, read, written, adapter.billed(usage or {}), self._long_write)

    def _open(self, index: int, block: Json) -> Iterator[Chunk]:
        match block["type"]:
            case "text":
                yield TextDelta(block.get("text") or "", index)
            case "thinking":
                yield ThinkingDelta(block.get("thinking") or "", index)
                yield from self._sign(index, block.get("signature"))
            case "redacted_thinking":
                yield ThinkingDelta(
                    "[Reasoning redacted]", index, {"thinkingSignature": block["data"], "redacted": True}
                )
            case "tool_use":
                self._calls[index] = block.get("input")
                yield ToolCallDelta("", index, {"id": block.get("id") or "", "name": block["name"]})

    def _extend(self, index: int, delta: Json) -> Iterator[Chunk]:
        match delta.get("type"):
            case "text_delta":
                yield TextDelta(delta["text"], index)
            case "thinking_delta":
                yield ThinkingDelta(delta["thinking"], index)
            case "signature_delta":
                yield from self._sign(index, delta["signature"])
            case "input_json_delta" if index in self._calls and delta["partial_json"]:
                self._calls[index] = None
                yield ToolCallDelta(delta["partial_json"], index)

    def _sign(self, index: int, piece: str | None) -> Iterator[Chunk]:
        """A signature comes whole, as a rule. One that does not is joined at the end of the reply."""
        if piece:
            self._size_of_signatures.add(len(piece))
            self._signatures.setdefault(index, []).append(piece)
            if len(self._signatures[index]) == 1:
                yield ThinkingDelta("", index, {"thinkingSignature": piece})

    def _finish(self) -> Finish:
        reason = self._stop.get("stop_reason")
        if reason in ("refusal", "sensitive", "schema_enforcement_failed"):
            explanation = self._stop.get("stop_details", {}).get("explanation")
            raise stopped_early(f"{reason} ({explanation})" if explanation else reason)
        return Finish("length" if reason in ("max_tokens", "model_context_window_exceeded") else "stop", self._id)
