"""The session tree. It is the only history: what the model is sent is derived from it."""

import os
from collections.abc import Iterable, Sequence
from contextlib import suppress
from pathlib import Path
from typing import Unpack

from pi_textual.base.errors import PitError
from pi_textual.base.files import Json, json_line
from pi_textual.base.masking import Secrets
from pi_textual.llm.messages import Message
from pi_textual.sessions.entries import WRITER, Entry, EntryFields, EntryType, role_of, timestamp
from pi_textual.sessions.file import SessionFile
from pi_textual.sessions.projection import Projected, project


class Session:
    """Entries that point at their parents, and a leaf where the next one goes. Without a file it lives in memory."""

    def __init__(self, header: Json, entries: Iterable[Entry] = (), file: SessionFile | None = None) -> None:
        self.header = header
        self.file = file
        self.entries: list[Entry] = []
        self.name: str | None = None
        # The newest label entry of each labelled entry, by that entry's id.
        self.labels: dict[str, Entry] = {}
        self._masked_keys = 0
        self._context: list[Projected] | None = None
        self._by_id: dict[str, Entry] = {}
        self._parents: dict[str, str | None] = {}
        for entry in entries:
            self._index(entry)
        self._branch = self.path_to(self.entries[-1]["id"] if self.entries else None)
        if file:
            file.records = lambda: [self.header, *self.entries]

    @property
    def id(self) -> str:
        return str(self.header["id"])

    @property
    def path(self) -> Path | None:
        """Where the session is stored, or will be once it holds something of the user's."""
        return self.file.path if self.file else None

    @property
    def is_stored(self) -> bool:
        return bool(self.file and self.file.exists)

    @property
    def leaf_id(self) -> str | None:
        return self._branch[-1]["id"] if self._branch else None

    @property
    def branch(self) -> Sequence[Entry]:
        """The entries from the root to the leaf."""
        return self._branch

    @property
    def context(self) -> Sequence[Projected]:
        """What the model is sent of the branch. The same list grows, until something changes an earlier part of it."""
        if self._context is None:
            self._context = project(self._branch)
        return self._context

    def entry(self, entry_id: str) -> Entry:
        if entry_id not in self._by_id:
            raise PitError(f"Entry not found: {entry_id}")
        return self._by_id[entry_id]

    def parent_id(self, entry_id: str) -> str | None:
        return self._parents[entry_id]

    def path_to(self, entry_id: str | None) -> list[Entry]:
        path = []
        while entry_id is not None:
            path.append(self.entry(entry_id))
            entry_id = self._parents[entry_id]
        return path[::-1]

    def move_to(self, entry_id: str | None) -> None:
        self._branch, self._context = self.path_to(entry_id), None

    def append(self, kind: EntryType, /, *, keep: bool = False, **fields: Unpack[EntryFields]) -> Entry:
        """Add an entry at the leaf. `keep` marks something of the user's, for which the file is worth creating."""
        while (entry_id := os.urandom(4).hex()) in self._by_id:
            pass
        entry: Entry = {"type": kind, "id": entry_id, "parentId": self.leaf_id, "timestamp": timestamp(), **fields}
        line = json_line(entry) if self.file else b""  # first, as it raises for what is not JSON
        self._index(entry)
        self._branch.append(entry)
        if kind in ("compaction", "context_edit"):
            self._context = None
        elif self._context is not None:
            self._context += project([entry])
        if self.file:
            self.file.append(line, create=keep)
        return entry

    def append_message(self, message: Message) -> Entry:
        if message["role"] == "custom":
            fields: Json = {key: value for key, value in message.items() if key not in ("role", "timestamp")}
            return self.append("custom_message", **fields)
        if message["role"] == "toolResult":
            return self.append("message", keep=True, message=message, writer=WRITER)
        return self.append("message", keep=True, message=message)

    def label_of(self, entry_id: str) -> str:
        return self.labels[entry_id]["label"] if entry_id in self.labels else ""

    def set_label(self, entry_id: str, label: str) -> None:
        fields: EntryFields = {"label": label} if label else {}
        fields["targetId"] = self.entry(entry_id)["id"]
        self.append("label", **fields)

    def mask_output(self, secrets: Secrets) -> None:
        """In memory alone, for keys that tools and commands printed while nothing masked them."""
        if len(secrets.masks) > self._masked_keys:
            self._masked_keys, self._context = len(secrets.masks), None
            outputs = [entry for entry in self.entries if role_of(entry) in ("toolResult", "bashExecution")]
            with suppress(RecursionError):
                for entry, masked in zip(outputs, secrets.mask_json([it["message"] for it in outputs]), strict=True):
                    entry["message"] = masked

    def close(self) -> None:
        if self.file:
            self.file.close()

    def _index(self, entry: Entry) -> None:
        entry_id, parent = entry["id"], entry.get("parentId")
        if entry_id in self._by_id:
            return
        # A parent always comes earlier, so there are no cycles. If its line was damaged, the line before stands in,
        # and the history above the damage stays in reach.
        if parent is not None and not (isinstance(parent, str) and parent in self._by_id):
            parent = self.entries[-1]["id"] if self.entries else None
        self._parents[entry_id] = parent
        self._by_id[entry_id] = entry
        self.entries.append(entry)
        if entry["type"] == "session_info":
            self.name = str(entry.get("name") or "").strip() or None
        elif entry["type"] == "label":
            self.labels.pop(target := str(entry.get("targetId")), None)
            if isinstance(entry.get("label"), str) and entry["label"]:
                self.labels[target] = entry
