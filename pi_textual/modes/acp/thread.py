"""A session's thread in the editor. Every update goes through here."""

from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

from pi_textual.base.files import Json
from pi_textual.base.masking import Secrets
from pi_textual.extensions.ui import Level
from pi_textual.llm.messages import text_block
from pi_textual.modes.acp.markdown import literal
from pi_textual.modes.acp.wire import Wire

USER, AGENT, THOUGHT = "user_message_chunk", "agent_message_chunk", "agent_thought_chunk"
_LABELS = {"info": "", "warning": "Warning", "error": "Error"}


class Thread:
    """Updates are held until the editor knows the session."""

    def __init__(self, wire: Wire) -> None:
        self.id, self.secrets = "", Secrets()
        self._wire = wire
        self._held: list[Json] | None = []
        # The kind of the last chunk, and what it was part of. An editor joins those of one kind that follow each other.
        self._last: tuple[str, object] = ("", None)
        # pit's own paragraphs, while the model is in the middle of a text.
        self._waiting: list[str] | None = None

    @property
    def is_held(self) -> bool:
        return self._held is not None

    def hold(self) -> None:
        self._held = []

    def release(self) -> None:
        held, self._held = self._held or [], None
        for update in held:
            self._send(update)

    @contextmanager
    def ahead(self) -> Iterator[None]:
        """What the block sends comes before all that is held, which is then released."""
        self.end_stream()
        held, self._held, self._last = self._held or [], None, ("", None)
        yield
        for update in held:
            if update["sessionUpdate"] == AGENT:
                self.write(AGENT, update["content"]["text"].lstrip("\n"), object())
            else:
                self._send(update)

    def begin_turn(self) -> None:
        self._last = ("", None)

    def update(self, kind: str, /, **fields: Any) -> None:
        if kind == "tool_call":
            self._last = ("", None)
        self._send({"sessionUpdate": kind, **self.secrets.mask_json(fields)})

    def write(self, kind: str, text: str, part: object) -> None:
        """Some Markdown. Text of another `part` than the last begins a paragraph."""
        if self._last[0] == kind and self._last[1] != part:
            text = f"\n\n{text}"
        self._last = (kind, part)
        self.update(kind, content=text_block(text))

    def stream(self, kind: str, text: str, part: object) -> None:
        self._waiting = self._waiting or []
        self.write(kind, text, part)

    def end_stream(self) -> None:
        waiting, self._waiting = self._waiting or [], None
        for markdown in waiting:
            self.add_paragraph(markdown)

    def add_paragraph(self, markdown: str) -> None:
        if self._waiting is None:
            self.write(AGENT, markdown, object())
        else:
            self._waiting.append(markdown)

    def say(self, text: str, level: Level = "info") -> None:
        """pit's own words, shown as they are."""
        if text.strip():
            self.add_paragraph(literal(self.secrets.mask(text), _LABELS[level]))

    def _send(self, update: Json) -> None:
        if self._held is None:
            self._wire.notify("session/update", {"sessionId": self.id, "update": update})
        else:
            self._held.append(update)
