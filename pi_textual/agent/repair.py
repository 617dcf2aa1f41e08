"""Turns stored history, with its aborted turns and unanswered calls, into messages that every provider accepts."""

from collections.abc import Iterable, Sequence
from itertools import chain
from typing import Any

from pi_textual.base.text import well_formed
from pi_textual.llm.messages import (
    AssistantMessage,
    BashExecutionMessage,
    Content,
    Message,
    ModelMessage,
    ToolCallBlock,
    ToolResultMessage,
    blocks_of,
    text_block,
    tool_calls_of,
)
from pi_textual.llm.turns import Turns

_SUMMARY_INTRODUCTIONS = {
    "compactionSummary": "The earlier part of this conversation was replaced by this summary:",
    "branchSummary": "The user came back from another branch of this conversation. This happened there:",
}
_NO_RESULT = "This call was interrupted before it gave a result. It may or may not have taken effect."


class Repairer:
    """`repair` for one request after another, which leaves alone the turns that it has repaired before."""

    def __init__(self) -> None:
        self._turns: dict[bool, Turns[Message, list[ModelMessage]]] = {
            images: Turns(lambda before, message: message["role"] == "assistant") for images in (True, False)
        }

    def repair(self, messages: Sequence[Message], *, images: bool) -> list[ModelMessage]:
        turns = self._turns[images].convert(messages, lambda turn, before: repair(turn, images=images))
        return list(chain.from_iterable(turns))


def repair(messages: Iterable[Message], *, images: bool = True) -> list[ModelMessage]:
    """Each call is followed by exactly one result, and nothing is empty. Without `images`, notes stand in for them."""
    repaired: list[ModelMessage] = []
    turn = _Turn([])
    for message in messages:
        if message["role"] == "assistant":
            repaired += turn.close()
            reply = _replayable(message)
            repaired += [reply] if reply else []
            turn = _Turn(tool_calls_of(reply) if reply else [])
        elif message["role"] == "toolResult":
            turn.answer({**message, "content": _sendable(message["content"], images) or [text_block("(no output)")]})
        elif content := _sendable(user_content(message), images):
            turn.after.append({"role": "user", "content": content, "timestamp": message.get("timestamp", 0)})
    return repaired + turn.close()


def user_content(message: Message) -> list[Content]:
    """What the model reads for a message that is neither its own nor a tool's. Unknown roles give nothing."""
    if message["role"] == "user" or message["role"] == "custom":
        return blocks_of(message["content"])
    if message["role"] == "bashExecution":
        return [] if message.get("excludeFromContext") else [text_block(_describe_command(message))]
    if message["role"] == "compactionSummary" or message["role"] == "branchSummary":
        return [text_block(f"{_SUMMARY_INTRODUCTIONS[message['role']]}\n\n<summary>\n{message['summary']}\n</summary>")]
    return []


class _Turn:
    """One reply's calls. Ids are matched within it alone, since some servers reuse them."""

    def __init__(self, calls: Sequence[ToolCallBlock]) -> None:
        self._calls = calls
        self._results: dict[int, ToolResultMessage] = {}
        self.after: list[ModelMessage] = []

    def answer(self, result: ToolResultMessage) -> None:
        for position, call in enumerate(self._calls):
            if call["id"] == result["toolCallId"] and position not in self._results:
                self._results[position] = result
                return

    def close(self) -> list[ModelMessage]:
        return [*(self._results.get(at) or stand_in_result(call) for at, call in enumerate(self._calls)), *self.after]


def stand_in_result(call: ToolCallBlock, text: str = _NO_RESULT, *, is_error: bool = True) -> ToolResultMessage:
    """For a call that has no stored result."""
    return {
        "role": "toolResult",
        "toolCallId": call["id"],
        "toolName": call["name"],
        "content": [text_block(text)],
        "isError": is_error,
        "timestamp": 0,
    }


def _replayable(message: AssistantMessage) -> AssistantMessage | None:
    """A failed reply is left out. Of an aborted one the words stay, without the signatures of its unfinished parts."""
    blocks = [block for block in message["content"] if block["type"] != "text" or block["text"].strip()]
    if message["stopReason"] == "aborted":
        blocks = [text_block(block["text"]) for block in blocks if block["type"] == "text"]
    if message["stopReason"] == "error" or all(block["type"] == "thinking" for block in blocks):
        return None
    # Gemini can sign an empty text part, and wants the signature back.
    if message["stopReason"] != "aborted" and message["api"].startswith("google"):
        blocks = [block for block in message["content"] if block in blocks or block.get("textSignature")]
    return {**message, "content": _encodable(blocks)}


def _sendable(content: Sequence[Content], images: bool) -> list[Content]:
    blocks: list[Content] = []
    for block in content:
        if block["type"] == "image":
            blocks.append(
                block if images else text_block("(An image was left out here: this model is not sent images.)")
            )
        elif block["type"] == "text" and block["text"].strip():
            blocks.append(text_block(well_formed(block["text"])))
    return blocks


def _encodable(value: Any) -> Any:
    if isinstance(value, str):
        return well_formed(value)
    if isinstance(value, dict):
        return {well_formed(key): _encodable(each) for key, each in value.items()}
    return [_encodable(each) for each in value] if isinstance(value, list) else value


def _describe_command(message: BashExecutionMessage) -> str:
    lines = [f"Ran `{message['command']}`", f"```\n{message['output']}\n```" if message["output"] else "(no output)"]
    if message["cancelled"]:
        lines.append("The user cancelled it.")
    elif message.get("exitCode"):
        lines.append(f"Command exited with code {message['exitCode']}")
    if message.get("fullOutputPath"):
        lines.append(f"That is the end of the output. All of it is in {message['fullOutputPath']}")
    return "\n".join(lines)
