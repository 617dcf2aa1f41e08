"""Session entries: dicts in Pi's shape. Those of an unknown type, or with unknown fields, are kept as they are."""

from datetime import UTC, datetime
from pathlib import Path
from typing import Any, Literal, TypedDict

from pi_textual.base.files import Json
from pi_textual.llm.messages import Message, Usage
from pi_textual.llm.model import ThinkingLevel

EntryType = Literal[
    "message", "custom_message", "custom", "compaction", "branch_summary", "context_edit", "model_change",
    "thinking_level_change", "session_info", "label", "usage",
]  # fmt: skip


class EntryFields(TypedDict, total=False):
    """Each type of entry has a few of these. Other programs write them too, so check a value that you read."""

    message: Any
    writer: str
    customType: str
    content: Any
    display: bool
    details: Any
    data: Any
    summary: str
    firstKeptEntryId: str
    tokensBefore: int
    fromId: str | None
    targetId: str
    replacement: Any
    label: str
    name: str
    provider: str
    modelId: str
    model: str
    thinkingLevel: ThinkingLevel
    kind: str
    usage: Usage


class Entry(EntryFields):
    type: EntryType
    id: str
    parentId: str | None
    timestamp: str


VERSION = 3
# The `writer` of the tool results that pit stores, to tell them from those that Pi stored.
WRITER = "pit"

_TEXT_FIELD = {"text": "text", "thinking": "thinking", "image": "data", "toolCall": "id"}


def timestamp() -> str:
    return datetime.now(UTC).isoformat(timespec="milliseconds").replace("+00:00", "Z")


def parse_timestamp(value: object) -> datetime | None:
    try:
        return datetime.fromisoformat(str(value)).astimezone(UTC)
    except (ValueError, OverflowError):
        return None


def new_header(cwd: Path, session_id: str | None = None, parent: str | Path | None = None) -> Json:
    import uuid

    header = {"type": "session", "version": VERSION, "id": session_id or str(uuid.uuid4())}
    return {**header, "timestamp": timestamp(), "cwd": str(cwd), **({"parentSession": str(parent)} if parent else {})}


def message_of(entry: Entry) -> Message | None:
    """The message that an entry stands for, if any, with the fields that its role must have."""
    kind = entry["type"]
    if kind == "message":
        return completed(entry.get("message"))
    if kind == "custom_message":
        fields = {key: each for key, each in entry.items() if key in ("customType", "content", "display", "details")}
        return completed({"role": "custom", **fields, "timestamp": _milliseconds(entry)})
    if kind in ("compaction", "branch_summary"):
        role, extra = ("compactionSummary", "tokensBefore") if kind == "compaction" else ("branchSummary", "fromId")
        fields = {"summary": entry.get("summary"), extra: entry.get(extra)}
        return completed({"role": role, **fields, "timestamp": _milliseconds(entry)})
    return None


def is_sound(message: Any) -> bool:
    """Whether this is a message with the fields that its role must have."""
    return message is not None and completed(message) is message


def role_of(entry: Entry) -> str | None:
    message = entry.get("message") if entry["type"] == "message" else None
    return message.get("role") if isinstance(message, dict) else None


def _milliseconds(entry: Entry) -> int:
    moment = parse_timestamp(entry.get("timestamp"))
    return int(moment.timestamp() * 1000) if moment else 0


_REQUIRED: dict[str, Json] = {
    "user": {},
    "assistant": {"api": "", "provider": "", "model": "", "stopReason": "stop", "usage": {}},
    "toolResult": {"toolCallId": "", "toolName": "", "isError": False},
    "custom": {"customType": "", "display": False},
    "bashExecution": {"command": "", "output": "", "cancelled": False, "truncated": False},
    "compactionSummary": {"summary": ""},
    "branchSummary": {"summary": ""},
}


def completed(message: Any) -> Message | None:
    """The message itself if it is sound. Other programs write these files too, so else a mended copy."""
    if not isinstance(message, dict) or not isinstance(role := message.get("role"), str):
        return None
    mended = {}
    for key, default in _REQUIRED.get(role, {}).items():
        if not isinstance(message.get(key), type(default)):
            mended[key] = default
    content = message.get("content")
    if role in ("assistant", "toolResult") or (role in ("user", "custom") and not isinstance(content, str)):
        if not isinstance(content, list):
            mended["content"] = [{"type": "text", "text": content}] if isinstance(content, str) else []
        elif not all(map(_is_block, content)):
            mended["content"] = list(filter(_is_block, content))
    result: Any = {**message, **mended} if mended else message
    return result  # type: ignore[no-any-return]


def _is_block(block: Any) -> bool:
    if not isinstance(block, dict) or not isinstance(kind := block.get("type"), str):
        return False
    if kind == "toolCall" and not (isinstance(block.get("name"), str) and isinstance(block.get("arguments"), dict)):
        return False
    if kind == "image" and not isinstance(block.get("mimeType"), str):
        return False
    return kind in _TEXT_FIELD and isinstance(block.get(_TEXT_FIELD[kind]), str)
