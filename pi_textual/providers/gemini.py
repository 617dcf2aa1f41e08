"""The adapter for Google's Gemini API, which Vertex AI speaks too."""

import json
import re
from collections.abc import Iterator
from typing import Any
from urllib.parse import quote

from pi_textual.base.files import Json
from pi_textual.llm.messages import AssistantMessage, Content, ModelMessage, ToolResultMessage, blocks_of, text_of
from pi_textual.llm.provider import Chunk, Finish, Request, TextDelta, ThinkingDelta, ToolCallDelta
from pi_textual.providers import adapter
from pi_textual.providers.failures import stopped_early, stream_failure
from pi_textual.providers.history import History

# Google's documented stand-in for the signature of a call that another model made.
_UNSIGNED = "skip_thought_signature_validator"
_SIGNATURE_FIELDS = {"text": "textSignature", "thinking": "thinkingSignature", "toolCall": "thoughtSignature"}
_LARGEST_BUDGET = 24_576


def encode(request: Request, history: History) -> adapter.Call:
    model = request.model
    is_recent = not _is_before_gemini_3(request)
    contents = history.encode(request.messages, lambda turn, position: _contents(turn, is_recent))
    limit = adapter.output_limit(request, history)
    body: Json = {"contents": contents, "generationConfig": {"maxOutputTokens": limit}}
    if request.system:
        body["systemInstruction"] = {"parts": [{"text": request.system}]}
    if request.tools:
        declarations = history.declarations(request.tools).encode(
            lambda tool: adapter.declaration(tool, "parametersJsonSchema")
        )
        body["tools"] = [{"functionDeclarations": declarations}]
    if model.reasoning and (config := _thinking(request, limit)):
        body["generationConfig"]["thinkingConfig"] = config
    return adapter.Call(f"/models/{quote(model.id.removeprefix('models/'))}:streamGenerateContent?alt=sse", body)


def _is_before_gemini_3(request: Request) -> bool:
    """These take a thinking budget and no call ids. Later ones take a level, and insist on signatures."""
    return bool(re.search(r"gemini-[12]\b", request.model.id))


def _thinking(request: Request, limit: int) -> Json:
    if not adapter.thinks(request):
        # Pro models cannot stop thinking.
        return {} if "-pro" in request.model.id else {"thinkingBudget": 0}
    if _is_before_gemini_3(request):
        budget = min(adapter.thinking_budget(request, limit), _LARGEST_BUDGET)
        return {"includeThoughts": True, "thinkingBudget": budget}
    return {"includeThoughts": True, "thinkingLevel": str(adapter.effort(request)).upper()}


def _contents(turn: list[ModelMessage], is_recent: bool) -> list[Json]:
    contents: list[Json] = []
    results: list[Json] | None = None
    for message in turn:
        if message["role"] == "toolResult":
            # The results of one turn go in one message. Before Gemini 3, their images go in the next.
            if results is None:
                results = []
                contents += [{"role": "user", "parts": results}, {"role": "user", "parts": []}]
            results.append(_result(message, is_recent))
            images = [_part(block) for block in blocks_of(message["content"]) if block["type"] == "image"]
            if images and is_recent:
                results[-1]["functionResponse"]["parts"] = images
            else:
                contents[-1]["parts"] += images
            continue
        results = None
        if message["role"] == "assistant":
            contents.append({"role": "model", "parts": _reply_parts(message, is_recent)})
        else:
            contents.append({"role": "user", "parts": [_part(block) for block in blocks_of(message["content"])]})
    return [content for content in contents if content["parts"]]


def _part(block: Content) -> Json:
    if block["type"] == "text":
        return {"text": block["text"]}
    return {"inlineData": {"mimeType": block["mimeType"], "data": block["data"]}}


def _result(message: ToolResultMessage, with_id: bool) -> Json:
    response = {"error" if message.get("isError") else "output": text_of(message["content"]) or adapter.NO_OUTPUT}
    call_id = {"id": message["toolCallId"]} if with_id else {}
    return {"functionResponse": {"name": message["toolName"], "response": response, **call_id}}


def _reply_parts(message: AssistantMessage, is_recent: bool) -> list[Json]:
    parts: list[Json] = []
    blocks: list[Any] = message["content"]
    for block in blocks:
        if block["type"] == "toolCall":
            call_id = {"id": block["id"]} if is_recent else {}
            part: Json = {"functionCall": {"name": block["name"], "args": block["arguments"], **call_id}}
        else:
            part = {"text": block["text"]} if block["type"] == "text" else {"text": block["thinking"], "thought": True}
        if signature := block.get(_SIGNATURE_FIELDS[block["type"]]):
            part["thoughtSignature"] = signature
        parts.append(part)
    if is_recent and (first_call := next((part for part in parts if "functionCall" in part), None)):
        first_call.setdefault("thoughtSignature", _UNSIGNED)
    return parts


class Decoder:
    def __init__(self) -> None:
        self._block = 0
        # The kind of the block that the next part may continue.
        self._open: str | None = None

    def feed(self, event: Json) -> Iterator[Chunk]:
        if event.get("error"):
            raise stream_failure(event)
        if blocked := (event.get("promptFeedback") or {}).get("blockReason"):
            raise stopped_early(f"the prompt was blocked ({blocked})")
        candidate = (event.get("candidates") or [{}])[0]
        for part in (candidate.get("content") or {}).get("parts") or ():
            yield from self._part(part)
        if (usage := event.get("usageMetadata")) and "promptTokenCount" in usage:
            output = usage.get("candidatesTokenCount", 0) + usage.get("thoughtsTokenCount", 0)
            yield adapter.counts_within(usage["promptTokenCount"], output, usage.get("cachedContentTokenCount"))
        if reason := candidate.get("finishReason"):
            if reason not in ("STOP", "MAX_TOKENS", "CONTINUATION"):
                raise stopped_early(reason)
            yield Finish("stop" if reason == "STOP" else "length", event.get("responseId"))

    def _part(self, part: Json) -> Iterator[Chunk]:
        call, signature = part.get("functionCall"), part.get("thoughtSignature")
        if not (call or signature or part.get("text")):
            return
        kind = "thinking" if part.get("thought") else "text"
        if call:
            kind = "toolCall"
        if kind != self._open:
            self._block += 1
        # A block has room for one signature.
        self._open = None if call or (signature and part.get("text") and kind == "thinking") else kind
        fields = {_SIGNATURE_FIELDS[kind]: signature} if signature else {}
        if call:
            fields |= {"name": call["name"], "id": call.get("id") or ""}
            yield ToolCallDelta(json.dumps(call.get("args") or {}), self._block, fields)
        else:
            delta = ThinkingDelta if kind == "thinking" else TextDelta
            yield delta(part.get("text", ""), self._block, fields)
