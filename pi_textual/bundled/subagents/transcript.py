"""What a subagent did, step by step and in brief, for the user. It is stored in the session, so it has a size limit."""

import json
from collections import deque
from collections.abc import Callable
from typing import Any

from pi_textual.extensions import text_of
from pi_textual.extensions.helpers import Json, plural, sanitize

# As JSON. A long transcript keeps its start and its end.
_START_BYTES = 8 * 1024
_END_BYTES = 24 * 1024
_OPEN_CALLS = 10
# Lines and characters.
_WORDS = (40, 2000)
_RESULT = (3, 300)


class Transcript:
    """A step has a `text` and a `kind`: prompt, reply, call or gap. An ended call also has `result` and `failed`."""

    def __init__(self, mask: Callable[[str], str]) -> None:
        self._mask = mask
        self._start: list[Json] = []
        self._end: deque[Json] = deque()
        self._start_bytes = self._end_bytes = self._left_out = 0
        self._open: dict[object, Json] = {}
        self._has_task = False

    @property
    def steps(self) -> list[Json]:
        gap = [{"kind": "gap", "text": f"[{plural(self._left_out, 'step')} left out]"}] if self._left_out else []
        return [*self._start, *gap, *self._end, *list(self._open.values())[:_OPEN_CALLS]]

    def hear_call(self, call_id: object, line: str) -> None:
        self._open[call_id] = {"kind": "call", "text": line}

    def hear_message(self, message: Any) -> None:
        role, words = message["role"], text_of(message.get("content", ""))
        if role == "toolResult":
            call = self._open.pop(message.get("toolCallId"), {"kind": "call", "text": message["toolName"]})
            self._add({**call, "result": self._brief(words, *_RESULT), "failed": message["isError"]})
        elif role == "user" and not self._has_task:  # which the call's arguments hold
            self._has_task = True
        elif words.strip():
            self._add({"kind": "reply" if role == "assistant" else "prompt", "text": self._brief(words, *_WORDS)})

    def _add(self, step: Json) -> None:
        if not self._end and self._start_bytes + _size(step) <= _START_BYTES:
            self._start.append(step)
            self._start_bytes += _size(step)
            return
        self._end.append(step)
        self._end_bytes += _size(step)
        while self._end_bytes > _END_BYTES:
            self._end_bytes -= _size(self._end.popleft())
            self._left_out += 1

    def _brief(self, text: str, lines: int, characters: int) -> str:
        text = sanitize(self._mask(text)).strip("\n").rstrip()  # a key that was cut would no longer be found
        kept = "\n".join(text[:characters].split("\n")[:lines])
        return text if kept == text else f"{kept.rstrip()} …"


def _size(step: Json) -> int:
    return len(json.dumps(step, ensure_ascii=False).encode()) + len(", ")
