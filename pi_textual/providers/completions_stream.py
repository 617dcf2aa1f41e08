"""Reading a Chat Completions stream, as the many servers that imitate it really send it."""

import io
import json
import re
from collections.abc import Iterator

from pi_textual.base.files import Json
from pi_textual.llm.provider import Chunk, Finish, TextDelta, ThinkingDelta, ToolCallDelta
from pi_textual.llm.reply_size import ReplySize, require_room_for_block
from pi_textual.providers.adapter import billed, counts_within
from pi_textual.providers.failures import stopped_early, stream_failure

REASONING_FIELDS = ("reasoning_content", "reasoning", "reasoning_text")
_CACHED_COUNTS = ("prompt_cache_hit_tokens", "cached_tokens", "num_cached_tokens")
_DETAIL_TEXTS = {"reasoning.text": "text", "reasoning.summary": "summary"}
_SHORT_ARGUMENTS = 10_000
_OBJECT_START = r'\s*\{\s*(?:"|\}?\s*$)'
_CUT_SHORT = ("length", "model_length", "max_tokens")
_FAILED = ("content_filter", "sensitive", "error", "network_error", "insufficient_system_resource", "abort")


class _Call:
    def __init__(self, block: int, index: int | None) -> None:
        self.block, self.index = block, index
        self.id = self.name = ""
        self.written = io.StringIO()

    @property
    def arguments(self) -> str:
        return self.written.getvalue()

    def is_followed_by(self, call_id: str, name: str, arguments: str) -> bool:
        """Whether a fragment in this call's place starts another call. Neither index nor id can be trusted alone."""
        if not (name and self.name):
            return False
        if name != self.name:
            return True
        has_new_id = bool(call_id) and call_id != self.id
        # Some servers name the call in every fragment, and long arguments must not be parsed for each.
        if self.written.tell() > _SHORT_ARGUMENTS and not has_new_id and not re.match(_OBJECT_START, arguments):
            return False
        if self._is_complete():
            # Under one id, arguments after a placeholder or the same ones again.
            if self.id and not has_new_id and _squeezed(self.arguments) in ("{}", _squeezed(arguments)):
                return False
            return has_new_id or bool(arguments.strip())
        return has_new_id and (not arguments or (bool(self.arguments) and arguments.startswith('{"')))

    def _is_complete(self) -> bool:
        try:
            return self.arguments.rstrip().endswith("}") and json.loads(self.arguments, strict=False) is not None
        except (ValueError, RecursionError):
            return False


class Decoder:
    def __init__(self) -> None:
        self._calls: list[_Call] = []
        # Each with the pieces of its text.
        self._details: list[tuple[Json, list[str]]] = []
        self._size_of_details = ReplySize()
        self._tier: str | None = None

    def feed(self, event: Json) -> Iterator[Chunk]:
        if event.get("error") or event.get("object") == "error":
            raise stream_failure(event)
        self._tier = event.get("service_tier") or self._tier
        choice = (event.get("choices") or [{}])[0]
        delta = choice.get("delta") or {}
        yield from self._thinking(delta)
        if content := delta.get("content") or delta.get("refusal"):
            yield from _content(content)
        for fragment in delta.get("tool_calls") or ():
            yield self._extend_call(fragment)
        if usage := event.get("usage") or choice.get("usage"):
            cache = usage.get("prompt_tokens_details") or {}
            read = cache.get("cached_tokens") or next(filter(None, map(usage.get, _CACHED_COUNTS)), 0)
            totals = usage.get("prompt_tokens"), usage.get("completion_tokens")
            counts = counts_within(*totals, read, cache.get("cache_write_tokens"))
            yield counts._replace(cost=billed(usage), service_tier=self._tier)
        if reason := choice.get("finish_reason"):
            if reason in _FAILED or "context" in reason:
                raise stream_failure(choice) if choice.get("error") else stopped_early(reason)
            if (native := str(choice.get("native_finish_reason"))).startswith("MALFORMED"):  # OpenRouter calls it stop
                raise stopped_early(native)
            if self._details:
                yield ThinkingDelta("", 0, {"thinkingSignature": json.dumps([_whole(*each) for each in self._details])})
            yield Finish("length" if reason in _CUT_SHORT else "stop", event.get("id"))

    def _thinking(self, delta: Json) -> Iterator[Chunk]:
        # Some servers send the same text under two names. The name is kept, to send the text back under it.
        if field := next((name for name in REASONING_FIELDS if delta.get(name) and isinstance(delta[name], str)), None):
            yield ThinkingDelta(delta[field], 0, {"thinkingSignature": field})
        for detail in delta.get("reasoning_details") or ():
            self._add_detail(detail)

    def _add_detail(self, detail: Json) -> None:
        """OpenRouter streams signed reasoning in pieces, and wants it back whole."""
        field = _DETAIL_TEXTS.get(detail.get("type", ""))
        last, pieces = self._details[-1] if self._details else ({}, [])
        if field and all(last.get(key) == detail.get(key) for key in ("type", "index")):
            pieces.append(detail.get(field) or "")
            self._size_of_details.add(len(pieces[-1]))
            last.update({key: value for key, value in detail.items() if value and key != field})
        else:
            self._size_of_details.add(len(str(detail)))
            self._details.append((dict(detail), []))

    def _extend_call(self, fragment: Json) -> ToolCallDelta:
        function, index = fragment.get("function") or {}, fragment.get("index")
        call_id, name, arguments = str(fragment.get("id") or ""), function.get("name") or "", function.get("arguments")
        if not isinstance(arguments, str):
            arguments = "" if arguments is None else json.dumps(arguments)
        in_place = [call for call in reversed(self._calls) if index is None or call.index == index]
        with_same_id = [call for call in in_place if call_id and call.id == call_id]
        call = next(iter(with_same_id or in_place), None)
        if call is None or call.is_followed_by(call_id, name, arguments):
            require_room_for_block(len(self._calls))
            call = _Call(len(self._calls), index)
            self._calls.append(call)
        fields: Json = {}
        if call_id and not call.id:
            call.id = fields["id"] = call_id
        if name and not call.name:
            call.name = fields["name"] = name
        # Gemini's compatible endpoint keeps its thought signature here.
        if extra := fragment.get("extra_content"):
            fields["extraContent"] = extra
        call.written.write(arguments)
        return ToolCallDelta(arguments, call.block, fields)


def _whole(detail: Json, pieces: list[str]) -> Json:
    if not pieces:
        return detail
    field = _DETAIL_TEXTS[detail["type"]]
    return detail | {field: "".join([detail.get(field) or "", *pieces])}


def _squeezed(arguments: str) -> str:
    return "".join(arguments.split())


def _content(content: str | list[Json]) -> Iterator[Chunk]:
    """Mistral sends a list of parts, with the thinking among them."""
    if isinstance(content, str):
        yield TextDelta(content)
        return
    for part in content:
        if part.get("type") == "thinking":
            yield ThinkingDelta("".join(each.get("text", "") for each in part["thinking"]))
        else:
            yield TextDelta(part.get("text", ""))
