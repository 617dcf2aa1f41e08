"""The adapter for OpenAI's Responses API. Nothing is stored on the server, so each request holds the whole history."""

import json
import re
from collections.abc import Hashable, Iterator

from pi_textual.base.files import Json, compact_json
from pi_textual.llm.messages import AssistantMessage, Content, ModelMessage, blocks_of, text_of
from pi_textual.llm.provider import Chunk, Finish, Request, TextDelta, ThinkingDelta, ToolCallDelta
from pi_textual.providers import adapter
from pi_textual.providers.effort import NEW_EFFORT, efforts_of
from pi_textual.providers.failures import stopped_early, stream_failure
from pi_textual.providers.history import LONG_ID, History, without_trailing_thinking

_SMALLEST_LIMIT = 16
_DELTAS: dict[str, type[TextDelta | ThinkingDelta | ToolCallDelta]] = {
    "response.output_text.delta": TextDelta,
    "response.refusal.delta": TextDelta,
    "response.reasoning_summary_text.delta": ThinkingDelta,
    "response.reasoning_text.delta": ThinkingDelta,
    "response.function_call_arguments.delta": ToolCallDelta,
}


def encode(request: Request, history: History) -> adapter.Call:
    model, efforts = request.model, efforts_of(request)
    items = history.encode(efforts.messages, _items, LONG_ID)
    if efforts.last:
        items.append(_change_of_effort(efforts.last))
    as_developer = model.reasoning and model.compat.get("supportsDeveloperRole", True)
    if request.system:
        items.insert(0, {"role": "developer" if as_developer else "system", "content": request.system})
    body: Json = {"model": model.id, "stream": True, "store": False, "input": items}
    if request.tools:
        body["tools"] = history.declarations(request.tools).encode(
            lambda tool: {"type": "function", **adapter.declaration(tool), "strict": False}
        )
    if model.compat.get("supportsMaxOutputTokens", True):
        body["max_output_tokens"] = max(_SMALLEST_LIMIT, adapter.output_limit(request, history))
    if request.cache_key and model.compat.get("promptCacheKeyMode") != "disabled":
        body["prompt_cache_key"] = request.cache_key[:64]
    if request.has_long_cache and model.compat.get("supportsExplicitPromptCacheMode"):
        body["prompt_cache_options"] = {"ttl": "30m"}
    elif request.has_long_cache:
        body["prompt_cache_retention"] = "24h"
    if adapter.thinks(request):
        body["reasoning"] = {"effort": efforts.first, "summary": "auto"}
        body["include"] = ["reasoning.encrypted_content"]
    elif model.reasoning:
        body["reasoning"] = {"effort": adapter.effort(request) or "none"}
    return adapter.Call("/responses", body, adapter.affinity_headers(request))


def _change_of_effort(effort: object) -> Json:
    return {"type": "configuration_update", "reasoning": {"effort": effort}}


def _items(turn: list[ModelMessage], first_position: int) -> Iterator[Json]:
    for position, message in enumerate(turn, first_position):
        if effort := message.get(NEW_EFFORT):
            yield _change_of_effort(effort)
        if message["role"] == "assistant":
            yield from _reply_items(message, position)
            continue
        parts = [_part(block) for block in blocks_of(message["content"])]
        if message["role"] == "user":
            yield {"role": "user", "content": parts}
        else:
            has_image = any(part["type"] == "input_image" for part in parts)
            output = parts if has_image else text_of(message["content"]) or adapter.NO_OUTPUT
            yield {"type": "function_call_output", "call_id": message["toolCallId"], "output": output}


def _part(block: Content) -> Json:
    if block["type"] == "text":
        return {"type": "input_text", "text": block["text"]}
    return {"type": "input_image", "detail": "auto", "image_url": adapter.data_url(block)}


def _reply_items(message: AssistantMessage, position: int) -> Iterator[Json]:
    # The service ties an item's id to the reasoning before it, and refuses the one without the other.
    keeps_ids = True
    for index, block in enumerate(without_trailing_thinking(message)):
        if block["type"] == "thinking":
            item = _parse_signature(block.get("thinkingSignature"))
            if item.get("encrypted_content") or item.get("content"):
                yield item
            else:
                keeps_ids = False
        elif block["type"] == "text":
            stored = _parse_signature(block.get("textSignature"))
            wanted = ("id", "phase") if keeps_ids else ("phase",)
            kept = {key: stored[key] for key in wanted if stored.get(key)}
            kept.setdefault("id", f"msg_pit_{position}_{index}")
            content = [{"type": "output_text", "text": block["text"], "annotations": []}]
            yield {"type": "message", "role": "assistant", "status": "completed", "content": content, **kept}
        else:
            kept = {"id": block["itemId"]} if keeps_ids and re.fullmatch(r"fc_[\w-]{1,61}", block["itemId"]) else {}
            yield {
                "type": "function_call",
                "call_id": block["id"],
                "name": block["name"],
                "arguments": compact_json(block["arguments"]),
                "status": "completed",
                **kept,
            }


def _parse_signature(signature: str | None) -> Json:
    try:
        return dict(json.loads(signature or "{}"))
    except (ValueError, TypeError):
        return {}


class Decoder:
    def __init__(self) -> None:
        self._streamed: dict[Hashable, list[str]] = {}
        self._blocks_by_id: dict[str, Hashable] = {}
        self._lacking_signature: set[Hashable] = set()

    def feed(self, event: Json) -> Iterator[Chunk]:
        kind, item = event.get("type", ""), event.get("item") or {}
        # llama.cpp sends no `output_index`, and names a call only by its `call_id`.
        block = event.get("output_index", event.get("item_id") or item.get("id") or item.get("call_id"))
        if kind in _DELTAS:
            self._streamed.setdefault(block, []).append(event["delta"])
            yield _DELTAS[kind](event["delta"], block)
        elif kind == "response.reasoning_summary_part.added" and self._streamed.get(block):
            yield ThinkingDelta("\n\n", block)
        elif kind == "response.output_item.added" and item.get("type") == "function_call":
            yield ToolCallDelta("", block, _call_fields(item))
        elif kind == "response.output_item.done":
            yield from self._close(block, item)
        elif kind in ("response.completed", "response.incomplete"):
            yield from self._finish(event["response"])
        elif kind == "response.failed":
            raise stream_failure(event["response"].get("error"))
        elif kind == "error" or event.get("error"):
            raise stream_failure(event)

    def _close(self, block: Hashable, item: Json) -> Iterator[Chunk]:
        """The finished item brings the signature, and any text that was not streamed."""
        streamed = "".join(self._streamed.setdefault(block, []))
        self._blocks_by_id[item.get("id", "")] = block
        if item.get("type") == "function_call":
            whole = item.get("arguments") or ""
            # Some servers stream only a placeholder.
            is_continued = whole.startswith(streamed) or streamed.strip() == "{}"
            rest = whole.removeprefix(streamed) if is_continued else ""
            yield ToolCallDelta(rest, block, _call_fields(item))
        elif item.get("type") == "reasoning":
            if not item.get("encrypted_content"):
                self._lacking_signature.add(block)
            whole = "\n\n".join(part.get("text", "") for part in item.get("summary") or item.get("content") or ())
            yield ThinkingDelta("" if streamed else whole, block, {"thinkingSignature": json.dumps(item)})
        elif item.get("type") == "message":
            whole = "".join(part.get("text") or part.get("refusal") or "" for part in item.get("content") or ())
            signature = {"v": 1, **{key: item[key] for key in ("id", "phase") if item.get(key)}}
            if streamed or whole:
                yield TextDelta("" if streamed else whole, block, {"textSignature": json.dumps(signature)})

    def _finish(self, response: Json) -> Iterator[Chunk]:
        nothing_streamed = not self._streamed
        for index, item in enumerate(response.get("output") or ()):
            block = self._blocks_by_id.get(item.get("id"), index)
            if nothing_streamed:
                yield from self._close(block, item)
            elif block in self._lacking_signature and item.get("encrypted_content"):
                # Azure may give the encrypted reasoning only here.
                yield ThinkingDelta("", block, {"thinkingSignature": json.dumps(item)})
        if usage := response.get("usage"):
            cache = usage.get("input_tokens_details") or {}
            totals = usage.get("input_tokens"), usage.get("output_tokens")
            counts = adapter.counts_within(*totals, cache.get("cached_tokens"), cache.get("cache_write_tokens"))
            yield counts._replace(service_tier=response.get("service_tier"))
        reason = (response.get("incomplete_details") or {}).get("reason")
        if reason not in (None, "max_output_tokens", "max_messages"):
            raise stopped_early(reason)
        yield Finish("length" if reason or response.get("status") == "incomplete" else "stop", response.get("id"))


def _call_fields(item: Json) -> Json:
    call_id = "|".join(item[key] for key in ("call_id", "id") if item.get(key))
    return {key: value for key, value in {"id": call_id, "name": item.get("name")}.items() if value}
