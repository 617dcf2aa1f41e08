"""The adapter for OpenAI's Chat Completions API, which most other services and local servers speak too."""

import json
import re
from collections.abc import Iterable, Iterator
from contextlib import suppress
from itertools import groupby
from typing import Any

from pi_textual.base.files import Json, compact_json
from pi_textual.llm import messages as llm
from pi_textual.llm.provider import Request
from pi_textual.providers import adapter
from pi_textual.providers.builtin import MISTRAL
from pi_textual.providers.completions_dialects import compat_of, thinking_fields
from pi_textual.providers.completions_stream import REASONING_FIELDS, Decoder
from pi_textual.providers.history import PORTABLE_ID, History

__all__ = ["Decoder", "encode"]

_MISTRAL_ID = re.compile(r"[A-Za-z0-9]{9}")
# Kimi's models need their own ids back, which look like `functions.read:0`.
_OWN_ID = re.compile(r"[\w.:-]{1,64}", re.ASCII)


def encode(request: Request, history: History) -> adapter.Call:
    model, compat = request.model, compat_of(request.model)
    messages = _messages(request, history, compat)
    body: Json = {"model": model.id, "stream": True, "messages": messages}
    body[compat.get("maxTokensField", "max_completion_tokens")] = limit = adapter.output_limit(request, history)
    if request.tools or (compat.get("requiresToolsWithToolHistory") and any(m["role"] == "tool" for m in messages)):
        body["tools"] = history.declarations(request.tools).encode(
            lambda tool: {"type": "function", "function": adapter.declaration(tool)}
        )
    is_long = request.has_long_cache and compat.get("supportsLongCacheRetention", True)
    optional = {
        "stream_options": compat.get("supportsUsageInStreaming", True) and {"include_usage": True},
        "prompt_cache_key": compat.get("promptCacheKeyMode", is_long and "enabled") == "enabled"
        and (request.cache_key or "")[:64],
        "prompt_cache_retention": is_long and "24h",
        "tool_stream": bool(request.tools and compat.get("zaiToolStream")),
        "provider": compat.get("openRouterRouting"),
        "providerOptions": compat.get("vercelGatewayRouting") and {"gateway": compat["vercelGatewayRouting"]},
        "priority": compat.get("vllmPriority"),
    }
    body |= {key: value for key, value in optional.items() if value} | thinking_fields(request, compat, limit)
    if compat.get("supportsStore"):
        body["store"] = False
    if request.cache_key and compat.get("cacheControlFormat") == "anthropic":
        _mark_for_caching(messages, request)
    version = "/v1" if model.api == MISTRAL and not model.base_url.rstrip("/").endswith("/v1") else ""
    return adapter.Call(f"{version}/chat/completions", body, adapter.affinity_headers(request))


def _mark_for_caching(messages: list[Json], request: Request) -> None:
    for at in (0, -1):
        if (content := messages[at]["content"]) is not None:
            messages[at] = {**messages[at], "content": adapter.with_cache_mark(llm.blocks_of(content), request)}


def _messages(request: Request, history: History, compat: Json) -> list[Json]:
    ids = (_MISTRAL_ID, _MISTRAL_ID) if compat.get("mistralMessages") else (PORTABLE_ID, _OWN_ID)
    messages = history.encode(request.messages, lambda turn, position: _turn(turn, request, compat), *ids)
    as_developer = request.model.reasoning and compat.get("supportsDeveloperRole")
    if request.system:
        messages.insert(0, {"role": "developer" if as_developer else "system", "content": request.system})
    return messages


def _turn(turn: list[llm.ModelMessage], request: Request, compat: Json) -> Iterator[Json]:
    previous = ""
    for role, group in groupby(turn, lambda message: message["role"]):
        for sent in _same_role_messages(role, list(group), request, compat):
            if (previous, sent["role"]) == ("tool", "user") and compat.get("requiresAssistantAfterToolResult"):
                yield {"role": "assistant", "content": "I have the tool results."}
            previous = sent["role"]
            yield sent


def _same_role_messages(role: str, messages: list[Any], request: Request, compat: Json) -> Iterator[Json]:
    if role == "assistant":
        yield from (_assistant(message, request, compat) for message in messages)
    elif role == "user":
        yield from (_user(llm.blocks_of(message["content"])) for message in messages)
    else:
        images: list[llm.Content] = []
        for result in messages:
            own_images = [block for block in llm.blocks_of(result["content"]) if block["type"] == "image"]
            text = llm.text_of(result["content"]) or ("(the image follows)" if own_images else adapter.NO_OUTPUT)
            name = {"name": result["toolName"]} if compat.get("requiresToolResultName") else {}
            yield {"role": "tool", "tool_call_id": result["toolCallId"], "content": text, **name}
            images += own_images
        # A tool message can hold only text, and nothing may come between the results of one turn.
        if images:
            yield _user([llm.text_block("The images from the tool results above:"), *images])


def _user(blocks: list[llm.Content]) -> Json:
    if all(block["type"] == "text" for block in blocks):
        return {"role": "user", "content": llm.text_of(blocks)}
    return {"role": "user", "content": [_part(block) for block in blocks]}


def _part(block: llm.Content) -> Json:
    if block["type"] == "text":
        return {"type": "text", "text": block["text"]}
    return {"type": "image_url", "image_url": {"url": adapter.data_url(block)}}


def _assistant(message: llm.AssistantMessage, request: Request, compat: Json) -> Json:
    text = llm.text_of(message["content"])
    no_text = "" if compat.get("requiresNonNullAssistantContent") else None
    sent: Json = {"role": "assistant", "content": text or no_text}
    if calls := llm.tool_calls_of(message):
        sent["tool_calls"] = [_tool_call(dict(call)) for call in calls]
    thoughts = [block for block in message["content"] if block["type"] == "thinking"]
    thinking = "\n".join(block["thinking"] for block in thoughts if block["thinking"])
    if thinking and compat.get("requiresThinkingAsText"):
        sent["content"] = f"<thinking>\n{thinking}\n</thinking>\n{text}"
    elif thinking and compat.get("mistralMessages"):
        sent["content"] = [{"type": "thinking", "thinking": [llm.text_block(thinking)]}]
        if text:
            sent["content"].append(llm.text_block(text))
    else:
        sent |= _reasoning_fields(thinking, (block.get("thinkingSignature", "") for block in thoughts))
    if request.model.provider == "opencode-go" and "reasoning" in sent:  # it takes back another name than it sends
        sent["reasoning_content"] = sent.pop("reasoning")
    if request.model.reasoning and compat.get("requiresReasoningContentOnAssistantMessages"):
        sent.setdefault("reasoning_content", "")
    return sent


def _reasoning_fields(thinking: str, signatures: Iterable[str]) -> Json:
    """A signature is the name of the field that the thinking came in, or the JSON of its `reasoning_details`."""
    for signature in signatures:
        if signature in REASONING_FIELDS:
            return {signature: thinking}
        if signature.startswith("["):
            with suppress(ValueError):
                return {"reasoning_details": json.loads(signature)}
    return {}


def _tool_call(call: Json) -> Json:
    # Compact, as models write it, so that the call still matches the cache.
    function = {"name": call["name"], "arguments": compact_json(call["arguments"])}
    extra = {"extra_content": call["extraContent"]} if call.get("extraContent") else {}
    return {"id": call["id"], "type": "function", "function": function, **extra}
