"""The loop guard: when the same calls keep giving the same results, the model is told, and then the run is stopped."""

import json
from collections import deque
from collections.abc import Mapping, Sequence
from functools import cached_property
from typing import Any, NamedTuple

from pi_textual.extensions import Context, Event, ExtensionAPI, MessageEnd, TurnEnd, result_of, text_of
from pi_textual.extensions.helpers import one_line, truncate, without_incidentals

# After how many rounds the model is told. The run is stopped after twice as many.
_FAILING_ROUNDS, _OTHER_ROUNDS = 3, 5
# Times may be what a call that succeeds is asked for.
_TIMED_ROUNDS = 15
# Something that is waited for may well fail until it is there.
_WAITING_ROUNDS = 30
_LONGEST_CYCLE = 12
_SHORTEST_WAIT_MS = 200
_LONGEST_VALUE = 30
_WARNING = "Possible loop:"


class _Gist:
    """An output, in which times do not count, unless they are all that there is. Most are never compared."""

    def __init__(self, text: str, *images: object) -> None:
        self._text, self._images = text, images

    def __eq__(self, other: object) -> bool:
        return isinstance(other, _Gist) and self.key == other.key

    @cached_property
    def key(self) -> int:
        return hash((without_incidentals(self._text).strip() or self._text, *self._images))


class _Step(NamedTuple):
    """A call with its result, or the end of a job."""

    call: int
    output: _Gist
    has_failed: bool
    has_waited: bool
    exact_output: int
    words: str


class _Loop(NamedTuple):
    cycle: Sequence[_Step]
    rounds: int
    warn_at: int

    def describe(self, width: int) -> str:
        calls = ", then ".join(f"`{truncate(step.words, max(20, width // len(self.cycle)))}`" for step in self.cycle)
        how = "failed the same way" if all(step.has_failed for step in self.cycle) else "gave the same result"
        return f"{calls} {how} {self.rounds} times running"


class _Guard:
    def __init__(self, pi: ExtensionAPI) -> None:
        self._pi = pi
        self._steps: deque[_Step] = deque(maxlen=2 * _WAITING_ROUNDS * _LONGEST_CYCLE)
        # For each length of a cycle: how many of the latest steps were like the one that many before them.
        self._repeats = dict.fromkeys(range(1, _LONGEST_CYCLE + 1), 0)
        self._has_warned = False

    def forget(self, event: Event, ctx: Context) -> None:
        self._steps.clear()

    async def message_end(self, event: MessageEnd, ctx: Context) -> None:
        match event.message:
            case {"role": "user"}:
                self._steps.clear()
            case {"customType": "job", "details": {"command": str(command), "state": "done" | "failed" as state}}:
                output = _Gist(text_of(event.message.get("content", "")).partition("\n\n")[2])  # type: ignore[arg-type]
                await self._add(_Step(hash(command), output, state == "failed", state == "done", output.key, command))

    async def turn_end(self, event: TurnEnd, ctx: Context) -> None:
        calls = [block for block in event.message["content"] if block["type"] == "toolCall"]
        steps = [self._step_of(call, result) for call, result in zip(calls, event.tool_results, strict=False)]
        for at, step in enumerate(steps):
            if step.has_failed or step not in steps[:at]:  # the model has yet to see either result
                await self._add(step)

    def _step_of(self, call: Mapping[str, Any], message: Mapping[str, Any]) -> _Step:
        result, arguments = result_of(message), json.dumps(call["arguments"], ensure_ascii=False, sort_keys=True)
        # A job's id and log are new each time.
        text = result.output if "job" in result.outcome else result.text
        key, output = hash((call["name"], arguments)), _Gist(text, *(it.get("data") for it in message["content"]))
        exact = hash(text)
        if _WARNING in text:  # the pins tool lists the pins, so the guard's own warning changes what it says
            earlier = ((step.output, step.exact_output) for step in reversed(self._steps) if step.call == key)
            output, exact = next(earlier, (output, exact))
        took = message.get("durationMs", 0)
        idle = took - 2 * result.outcome.get("cpuMs", 0 if took >= 1000 else took)
        has_waited = idle >= _SHORTEST_WAIT_MS and "ending" not in result.outcome
        match self._pi.tool_kinds.get(call["name"]), call["arguments"]:
            case "execute", {"command": str(command)}:
                words = command
            case _, {"path": str(path)}:
                words = f"{call['name']} {path}"
            case _:
                pairs = (f"{name}={str(value)[:_LONGEST_VALUE]}" for name, value in call["arguments"].items())
                words = " ".join([call["name"], *pairs])
        return _Step(key, output, result.is_error, has_waited, exact, one_line(words[:1000]))

    async def _add(self, step: _Step) -> None:
        for length in self._repeats:
            is_repeat = length <= len(self._steps) and self._steps[-length][:3] == step[:3]
            self._repeats[length] = self._repeats[length] + 1 if is_repeat else 0
        self._steps.append(step)
        loop = next(filter(None, map(self._loop_of, self._repeats)), None)
        had_warned, self._has_warned = self._has_warned, loop is not None
        if loop and loop.rounds >= 2 * loop.warn_at:
            self._pi.ctx.stop(f"Stopped a loop: {loop.describe(300)}.")
        elif loop and not had_warned:
            self._pi.send_message(
                "loop-guard",
                f"You are in a loop: {loop.describe(300)}. Repeating it will not help. Use what you have, try another "
                f"way, or tell the user what blocks you. The run is stopped after {loop.warn_at} more times.",
            )
            await self._pi.warn(f"{_WARNING} {loop.describe(60)}.")

    def _loop_of(self, length: int) -> _Loop | None:
        rounds = 1 + self._repeats[length] // length
        if rounds < _FAILING_ROUNDS:
            return None
        steps = list(self._steps)[-rounds * length :]
        cycle, warn_at = steps[-length:], _OTHER_ROUNDS
        if 2 * length * sum(step.has_waited for step in steps) >= len(steps):
            if not any(step.has_failed for step in cycle):
                return None
            warn_at = _WAITING_ROUNDS
        elif all(step.has_failed for step in cycle):
            warn_at = _FAILING_ROUNDS
        elif len({step.exact_output for step in steps if not step.has_failed}) > length:
            warn_at = _TIMED_ROUNDS
        return _Loop(cycle, rounds, warn_at) if rounds >= warn_at else None


def setup(pi: ExtensionAPI) -> None:
    guard = _Guard(pi)
    pi.on("session_start", guard.forget)
    pi.on("session_tree", guard.forget)
    pi.on("message_end", guard.message_end)
    pi.on("turn_end", guard.turn_end)
