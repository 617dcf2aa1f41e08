"""The loop guard: when one call keeps failing the same way, the model is told, and then the run is stopped."""

import json
from collections.abc import Mapping
from typing import Any

from pi_textual.extensions import Context, Event, ExtensionAPI, MessageEnd, TurnEnd, text_of
from pi_textual.extensions.helpers import one_line, truncate, without_incidentals

_WARN_AT, _STOP_AT = 3, 6
_WARNING = "Possible loop:"


class _Guard:
    def __init__(self, pi: ExtensionAPI) -> None:
        self._pi = pi
        self._call: object = None
        self._output = ""
        self._count = 0

    def forget(self, event: Event, ctx: Context) -> None:
        self._count = 0

    def message_end(self, event: MessageEnd, ctx: Context) -> None:
        if event.message["role"] == "user":
            self._count = 0

    async def turn_end(self, event: TurnEnd, ctx: Context) -> None:
        calls = [block for block in event.message["content"] if block["type"] == "toolCall"]
        for call, result in zip(calls, event.tool_results, strict=False):
            self._count = self._count_failure(call, text_of(result["content"])) if result["isError"] else 0
            if self._count == _WARN_AT:
                await self._warn(call)
            elif self._count >= _STOP_AT:
                ctx.stop(
                    f"Stopped a loop: {self._describe(call, 300)} failed the same way {self._count} times running."
                )

    def _count_failure(self, call: Mapping[str, Any], output: str) -> int:
        earlier_call, earlier_output = self._call, self._output
        self._call, self._output = (call["name"], call["arguments"]), without_incidentals(output)
        # The pins tool lists the pins in a refusal, so the guard's own warning changes that.
        is_same_way = self._output == earlier_output or (self._count >= _WARN_AT and _WARNING in output)
        return self._count + 1 if self._call == earlier_call and is_same_way else 1

    async def _warn(self, call: Mapping[str, Any]) -> None:
        self._pi.send_message(
            "loop-guard",
            f"You are in a loop: the same {call['name']} call has failed the same way {_WARN_AT} times running. "
            "Repeating it will not help. Find the cause, try another way, or tell the user what blocks you. "
            f"The run is stopped if it fails this way {_STOP_AT - _WARN_AT} more times.",
        )
        await self._pi.warn(f"{_WARNING} {self._describe(call, 60)} failed the same way {_WARN_AT} times running.")

    def _describe(self, call: Mapping[str, Any], width: int) -> str:
        match self._pi.tool_kinds.get(call["name"]), call["arguments"]:
            case "execute", {"command": str(command)}:
                words = command
            case _, {"path": str(path)}:
                words = f"{call['name']} {path}"
            case _:
                words = f"{call['name']} {json.dumps(call['arguments'], ensure_ascii=False)}"
        return f"`{truncate(one_line(words), width)}`"


def setup(pi: ExtensionAPI) -> None:
    guard = _Guard(pi)
    pi.on("session_start", guard.forget)
    pi.on("session_tree", guard.forget)
    pi.on("message_end", guard.message_end)
    pi.on("turn_end", guard.turn_end)
