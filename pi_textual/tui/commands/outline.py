"""The session tree as a flat list of rows. One pass builds it, with no recursion, and rows are worded when drawn."""

from collections.abc import Container
from typing import Any, NamedTuple

from pi_textual.base.files import Json
from pi_textual.llm.messages import text_of, tool_calls_of
from pi_textual.sessions.entries import Entry, message_of, role_of
from pi_textual.sessions.session import Session

FILTERS = ("default", "no-tools", "user-only", "labeled-only", "all")
_DEEPEST_GUTTER = 24
_BOOKKEEPING = ("type", "id", "parentId", "timestamp", "data")


class Node(NamedTuple):
    entry: Entry
    gutter: str
    starts_branch: bool
    has_children: bool


class Outline:
    def __init__(self, session: Session) -> None:
        self._session = session
        self._shown_as: dict[str | None, str | None] = {}

    def nodes(self, filter_name: str, folded: Container[str] = ()) -> list[Node]:
        """Depth first and oldest first. Only a fork indents, so a long conversation stays at the left edge."""
        # Most entries have one child. A list for each would double the time, spent in the garbage collector.
        parent_id, passes = self._session.parent_id, self._passes
        first_child: dict[str | None, Entry] = {}
        forks: dict[str | None, list[Entry]] = {}
        shown_as = self._shown_as = {None: None}
        for entry in self._session.entries:
            entry_id = entry["id"]
            parent, is_shown = shown_as[parent_id(entry_id)], passes(entry, filter_name)
            shown_as[entry_id] = entry_id if is_shown else parent
            if is_shown and first_child.setdefault(parent, entry) is not entry:
                forks.setdefault(parent, [first_child[parent]]).append(entry)

        def following(parent: str | None, gutter: str) -> list[tuple[Entry, str, str]]:
            if parent in forks:
                return _with_gutters(forks[parent], gutter)
            return [(first_child[parent], gutter, gutter)] if parent in first_child else []

        nodes: list[Node] = []
        stack = following(None, "")
        while stack:
            entry, gutter, below = stack.pop()
            nodes.append(Node(entry, gutter, gutter != below or not nodes, entry["id"] in first_child))
            if entry["id"] not in folded:
                stack += following(entry["id"], below)
        return nodes

    def shown_as(self, entry_id: str | None) -> str | None:
        """The entry itself or its nearest ancestor that passed the last filter."""
        return self._shown_as.get(entry_id)

    def _passes(self, entry: Entry, filter_name: str) -> bool:
        role, is_labelled = role_of(entry), entry["id"] in self._session.labels
        if filter_name == "all":
            return True
        if filter_name == "user-only":
            return role == "user"
        if filter_name == "labeled-only":
            return is_labelled
        if role == "toolResult":
            return filter_name == "default"
        if role == "assistant":  # one that only calls tools is shown by their results
            return is_labelled or _says_something(entry["message"])
        is_summary = entry["type"] in ("compaction", "branch_summary")
        return is_labelled or is_summary or role in ("user", "bashExecution") or entry.get("display") is True

    def _arguments_of(self, result: Entry, call_id: str) -> Json:
        """The call is in the last reply before its result."""
        entry = result
        while role_of(entry) != "assistant":
            if (parent := self._session.parent_id(entry["id"])) is None:
                return {}
            entry = self._session.entry(parent)
        reply: Any = message_of(entry)
        return next((call["arguments"] for call in tool_calls_of(reply) if call["id"] == call_id), {})

    def describe(self, entry: Entry) -> tuple[str, str]:
        """Who speaks, and what they say."""
        message: Any = message_of(entry) or {}
        match message.get("role"):
            case "user":
                return "you", text_of(message["content"]) or "(image)"
            case "assistant":
                is_cut_off = message["stopReason"] in ("error", "aborted")
                stopped = f"({message.get('errorMessage') or message['stopReason']})" if is_cut_off else ""
                return "agent", text_of(message["content"]).strip() or stopped
            case "toolResult":
                given = self._arguments_of(entry, message["toolCallId"])
                values = [given[key] for key in ("command", "pattern", "path") if key in given] or given.values()
                return "tool", " ".join([message["toolName"], *(each for each in values if isinstance(each, str))])
            case "bashExecution":
                return "shell", message["command"]
            case "compactionSummary" | "branchSummary":
                return "summary", message["summary"]
            case "custom":
                return "note", text_of(message["content"])
        details = (each for key, each in entry.items() if key not in _BOOKKEEPING and isinstance(each, str))
        return "entry", " ".join([entry["type"], *details])


def _says_something(reply: Json) -> bool:
    """Whether `describe` has words for it. This is asked of every reply, so it does not mend the message first."""
    content = reply.get("content")
    for block in content if isinstance(content, list) else [{"type": "text", "text": content}]:
        if isinstance(block, dict) and block.get("type") == "text":
            text = block.get("text")
            if isinstance(text, str) and text.strip():
                return True
    return reply.get("stopReason") in ("error", "aborted")


def _with_gutters(siblings: list[Entry], gutter: str) -> list[tuple[Entry, str, str]]:
    """Each sibling with its own gutter and that of what follows it, last first."""
    gutter = gutter[-_DEEPEST_GUTTER:]
    earlier = [(entry, f"{gutter}├─ ", f"{gutter}│  ") for entry in siblings[-2::-1]]
    return [(siblings[-1], f"{gutter}└─ ", f"{gutter}   "), *earlier]
