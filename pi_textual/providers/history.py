"""Making a conversation valid for the model that is asked now, whoever wrote its earlier turns."""

import hashlib
import re
from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator, Sequence
from typing import Any, NamedTuple

from pi_textual.base.files import Json, json_bytes
from pi_textual.llm.messages import AssistantMessage, ModelMessage, blocks_of
from pi_textual.llm.model import Model
from pi_textual.llm.provider import ToolSpec
from pi_textual.llm.turns import Turns

PORTABLE_ID = re.compile(r"[\w-]{1,40}", re.ASCII)
LONG_ID = re.compile(r"[\w-]{1,64}", re.ASCII)
_PORTABLE_FIELDS = ("type", "text", "id", "name", "arguments")
_IMAGE_CHARACTERS = 5000


def is_own(message: AssistantMessage, model: Model) -> bool:
    return (message.get("provider"), message.get("api"), message.get("model")) == (model.provider, model.api, model.id)


def _unsigned(blocks: list[Any]) -> list[Any]:
    """A reply's blocks without the thinking, signatures and item ids that only its own model accepts."""
    # Blank text can be there only to carry a signature.
    blocks = [block for block in blocks if block["type"] == "toolCall" or block.get("text", "").strip()]
    return [{key: block[key] for key in _PORTABLE_FIELDS if key in block} for block in blocks]


def without_trailing_thinking(message: AssistantMessage) -> list[Any]:
    """A reply cut short can end in thinking, which Anthropic and OpenAI refuse to take back."""
    blocks = list(message["content"])
    while blocks and blocks[-1]["type"] == "thinking":
        blocks.pop()
    return blocks


class Encoded(Json):
    """An item of a request's conversation, with its JSON. Later requests use it too, so it is never changed."""

    def __init__(self, item: Json) -> None:
        super().__init__(item)
        self.json = json_bytes(item)


class _Turn(NamedTuple):
    """The counts are totals, up to the end of this turn."""

    items: list[Encoded]
    messages: int
    call_ids: int
    characters: int


class Declarations:
    """The tools of a request, which are measured and encoded once for as long as they stay the same."""

    def __init__(self, tools: Sequence[ToolSpec]) -> None:
        self.tools, self.characters = tools, len(str(tools))
        self._encoded: list[Encoded] = []

    def encode(self, declare: Callable[[ToolSpec], Json]) -> list[Json]:
        self._encoded = self._encoded or [Encoded(declare(tool)) for tool in self.tools]
        return list(self._encoded)


class History:
    """The conversation in the form that one model takes. Each turn is encoded once, and kept for the next request.

    Other models' replies are unsigned, and so are the model's own up to the time `refused_until`.
    """

    def __init__(self, model: Model, refused_until: int | None = None) -> None:
        self.model, self.refused_until = model, refused_until
        # The size of what `encode` was last given.
        self.characters = 0
        self._turns: Turns[ModelMessage, _Turn] = Turns(_opens_turn)
        self._call_ids: dict[str, None] = {}
        self._declarations = Declarations(())

    def declarations(self, tools: Sequence[ToolSpec]) -> Declarations:
        if tools != self._declarations.tools:
            self._declarations = Declarations(tools)
        return self._declarations

    def encode(
        self,
        messages: Sequence[ModelMessage],
        encode_turn: Callable[[list[ModelMessage], int], Iterable[Json]],
        valid_id: re.Pattern[str] = PORTABLE_ID,
        valid_own_id: re.Pattern[str] | None = None,
    ) -> list[Json]:
        """`encode_turn` is given a reply with all that follows it, and the reply's position."""

        def make(turn: Sequence[ModelMessage], before: _Turn | None) -> _Turn:
            before = before or _Turn([], 0, 0, 0)
            while len(self._call_ids) > before.call_ids:
                self._call_ids.popitem()
            valid = list(self._made_valid(turn, valid_id, valid_own_id or valid_id))
            items = list(map(Encoded, encode_turn(valid, before.messages)))
            characters = before.characters + sum(map(_characters, turn))
            return _Turn(items, before.messages + len(valid), len(self._call_ids), characters)

        turns = self._turns.convert(messages, make)
        self.characters = turns[-1].characters
        return [item for turn in turns for item in turn.items]

    def _made_valid(
        self, turn: Sequence[ModelMessage], valid_id: re.Pattern[str], valid_own_id: re.Pattern[str]
    ) -> Iterator[ModelMessage]:
        """Each call's id is made valid and unique, and the second half of a `call|item` id moves to its `itemId`.

        An id depends only on what comes before it, so a longer conversation keeps the prefix that was cached.
        """
        # One turn can hold several calls with the same id, whose results follow in order.
        renamed: dict[str, list[str]] = defaultdict(list)
        for message in turn:
            if message["role"] == "assistant":
                own = is_own(message, self.model)
                if self.refused_until is not None and message.get("timestamp", 0) <= self.refused_until:
                    own = False
                blocks: list[Any] = list(message["content"]) if own else _unsigned(message["content"])
                for index, block in enumerate(blocks):
                    if block["type"] == "toolCall":
                        blocks[index] = _with_fresh_id(block, valid_own_id if own else valid_id, self._call_ids, own)
                        renamed[block["id"]].append(blocks[index]["id"])
                # Thinking that led to nothing is refused by several services.
                if any(block["type"] != "thinking" for block in blocks):
                    yield {**message, "content": blocks}
            elif message["role"] == "toolResult":
                yield {**message, "toolCallId": renamed[message["toolCallId"]].pop(0)}
            else:
                yield message


def _opens_turn(before: ModelMessage, message: ModelMessage) -> bool:
    """Some APIs join neighbours of one role, so a turn opens only where the role is sure to change."""
    return message["role"] == "assistant" and before["role"] != "assistant" and bool(_unsigned(message["content"]))


def _characters(message: ModelMessage) -> int:
    content: Any = message["content"]
    blocks = blocks_of(content)
    images = sum(block["type"] == "image" for block in blocks)
    texts = (block.get("text") or block.get("thinking") or block.get("arguments") or "" for block in blocks)
    return images * _IMAGE_CHARACTERS + sum(len(str(text)) for text in texts)


def _with_fresh_id(call: Json, valid: re.Pattern[str], taken: dict[str, None], own: bool) -> Json:
    original, _, item_id = call["id"].partition("|")
    call_id = original
    while call_id in taken or not valid.fullmatch(call_id):
        # Nine letters and digits suit every API, even Mistral's.
        call_id = hashlib.sha256(f"{call_id}:{len(taken)}".encode(errors="replace")).hexdigest()[:9]
    taken[call_id] = None
    return {**call, "id": call_id, "itemId": item_id if own and call_id == original else ""}
