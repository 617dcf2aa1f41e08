"""Where the tour stands. It is read from the session, so that it holds after Esc, `/tree` and a compaction."""

from collections.abc import Sequence

from pi_textual.bundled.demo import script
from pi_textual.bundled.demo.script import Step
from pi_textual.extensions import COMMAND_ENDED, Entry, channels, text_of
from pi_textual.extensions.helpers import Json


class Progress:
    def __init__(self, branch: Sequence[Entry]) -> None:
        self._left = list(script.OPENING)
        self._tip = ""
        self._has_task = self._has_waited = self._has_answer = False
        self._choice: script.Rounding | None = None
        # Whether the tour was broken off, by Esc or by a call that failed, and has not been taken up since.
        self.is_stopped = False
        self._aside = ""
        self._said: list[str] = []
        # A job's end is stored at once, and reported when the turn is over.
        self._has_audit = self._is_report_due = False
        for entry in branch:
            if entry["type"] == "message":
                self._follow(entry["message"])
            elif entry["type"] == "custom_message":
                self._read_report(entry["customType"], entry.get("details") or {})
            elif entry.get("customType") == COMMAND_ENDED and not entry["data"].get("ranAlone"):
                self._is_report_due = True

    @property
    def tip(self) -> str:
        return (self._left[0].tip if self._left else "") or self._tip

    @property
    def is_at_a_loss(self) -> bool:
        """Its last words were ones that it could only repeat."""
        return bool(self._said) and self._said[-1].endswith((script.OFF_SCRIPT, script.AFTERWARDS, script.WAITING))

    @property
    def is_off_script(self) -> bool:
        return self._said[-1:] == [script.OFF_SCRIPT]

    @property
    def is_asking(self) -> bool:
        return not (self._left or self._has_answer)

    @property
    def is_over(self) -> bool:
        """Not before the closing report is whole, or the user would be told to quit ahead of it."""
        return script.report(self._choice) in self._said

    def next_step(self, *, has_job: bool) -> Step:
        if self.is_stopped:
            return Step(script.OFF_SCRIPT)
        if self._left or self.is_asking:
            step = self._left[0] if self._left else Step(script.WAITING)
            if step.ends_with == "audit" and not (has_job or self._is_report_due):
                step = script.AUDIT_AGAIN
            return step._replace(text="\n\n".join(filter(None, [self._aside, step.text])))
        return Step(script.AFTERWARDS if self.is_over else script.report(self._choice))

    def _follow(self, message: Json) -> None:
        if message["role"] == "user":
            self._hear(text_of(message["content"]))
        elif message["role"] == "assistant":
            self._said.append(text_of(message["content"]))
            self.is_stopped = self.is_stopped or message["stopReason"] == "aborted"
            self._aside, self._has_waited = "", self.is_asking
        elif message["role"] == "toolResult":
            self._strike_off(message)

    def _read_report(self, kind: str, details: Json) -> None:
        if kind == "job":
            self._has_audit, self._is_report_due = self._has_audit or details.get("state") == "done", False
            self._pass_audit()
        elif details.get("rejectsAnswer") and self._is_at("check") and self._said[-1].endswith(self._left[0].text):
            self._advance()

    def _hear(self, text: str) -> None:
        is_reply = text.startswith(channels.PIN_REPLY)
        if self.is_asking and (is_reply or self._has_waited):
            words = text.partition("\n\n")[2] if is_reply else text
            self._has_answer, self._choice = True, script.understood(words)
            self._left += script.ending(self._choice)
        elif self._has_task:
            self._aside = script.CARRYING_ON if self.is_stopped else script.STEERED
        self._has_task, self.is_stopped, self._is_report_due = True, False, False

    def _strike_off(self, result: Json) -> None:
        """No step calls a tool twice. A call that failed is made again once the user speaks."""
        if not self._is_at("calls"):
            self.is_stopped = self.is_stopped or result["isError"]
            return
        calls = self._left[0].calls
        call = next((each for each in calls if each.tool == result["toolName"]), None)
        if call is None or result["isError"]:
            self.is_stopped = True
        elif rest := tuple(each for each in calls if each is not call):
            self._left[0] = self._left[0]._replace(text="", calls=rest)
        else:
            self._advance()
            self._pass_audit()

    def _pass_audit(self) -> None:
        if self._has_audit and self._is_at("audit"):
            self._advance()

    def _is_at(self, ending: str) -> bool:
        return bool(self._left) and self._left[0].ends_with == ending

    def _advance(self) -> None:
        self._tip = self._left.pop(0).tip or self._tip
