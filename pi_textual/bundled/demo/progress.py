"""Where the tour stands. It is read from the session, so that it holds after Esc, `/tree` and a compaction."""

from collections.abc import Sequence

from pi_textual.bundled.demo import script
from pi_textual.bundled.demo.script import Call, Step
from pi_textual.extensions import Entry, text_of
from pi_textual.extensions.helpers import Json

_PIN_REPLY = "Replying to pin #"


class Progress:
    def __init__(self, branch: Sequence[Entry]) -> None:
        self._left = list(script.OPENING)
        self.steps_done = 0
        self._has_task = self._has_waited = self._has_answer = False
        self._choice: script.Rounding | None = None
        # Whether the tour was broken off, by Esc or by a call that failed, and has not been taken up since.
        self.is_stopped = False
        self._aside = ""
        self._said: set[str] = set()
        for message in (entry["message"] for entry in branch if entry["type"] == "message"):
            if message["role"] == "user":
                self._hear(text_of(message["content"]))
            elif message["role"] == "assistant":
                self._said.add(text_of(message["content"]))
                self.is_stopped = self.is_stopped or message["stopReason"] == "aborted"
                self._aside, self._has_waited = "", self.is_asking
            elif message["role"] == "toolResult":
                self._strike_off(message)

    @property
    def is_asking(self) -> bool:
        return not (self._left or self._has_answer)

    @property
    def is_over(self) -> bool:
        """Not before the closing report is whole, or the user would be told to quit ahead of it."""
        return script.report(self._choice) in self._said

    def next_step(self) -> Step:
        if self.is_stopped:
            return Step(script.OFF_SCRIPT)
        if self._left or self.is_asking:
            text, calls = self._left[0] if self._left else Step(script.WAITING)
            return Step("\n\n".join(filter(None, [self._aside, text])), calls)
        return Step(script.AFTERWARDS if self.is_over else script.report(self._choice))

    def _hear(self, text: str) -> None:
        is_reply = text.startswith(_PIN_REPLY)
        if self.is_asking and (is_reply or self._has_waited):
            words = text.partition("\n\n")[2] if is_reply else text
            self._has_answer, self._choice = True, script.understood(words)
            self._left += script.ending(self._choice)
        elif self._has_task:
            self._aside = script.CARRYING_ON if self.is_stopped else script.STEERED
        self._has_task, self.is_stopped = True, False

    def _strike_off(self, result: Json) -> None:
        """No step calls a tool twice. A call that failed is made again once the user speaks."""
        if not self._left:
            return
        calls = self._left[0].calls
        call = next((each for each in calls if each.tool == result["toolName"]), None)
        if call is None or (result["isError"] and not _is_expected(call, result)):
            self.is_stopped = True
        elif rest := tuple(each for each in calls if each is not call):
            self._left[0] = Step("", rest)
        else:
            del self._left[0]
            self.steps_done += 1


def _is_expected(call: Call, failure: Json) -> bool:
    return call.expected_failure is not None and call.expected_failure in text_of(failure["content"])
