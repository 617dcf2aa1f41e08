"""What a run says to whoever sees only its outcome."""

from pi_textual.agent.events import AgentEnd, Event, MessageEnd
from pi_textual.llm.messages import AssistantMessage, text_of


class Answer:
    """A reminder can make the model go on after it has answered, and what it adds does not replace that."""

    def __init__(self) -> None:
        self._finished: list[str] = []
        self._reply: AssistantMessage | None = None

    def hear(self, event: Event) -> None:
        self._reply = reply_in(event) or self._reply
        if isinstance(event, AgentEnd) and self._reply and self._reply["stopReason"] == "stop":
            self._finished.append(text_of(self._reply["content"]))
            self._reply = None

    @property
    def text(self) -> str:
        return _joined([*self._finished, text_of(self._reply["content"]) if self._reply else ""])

    @property
    def before_failure(self) -> str:
        return _joined(self._finished)


def reply_in(event: Event) -> AssistantMessage | None:
    return event.message if isinstance(event, MessageEnd) and event.message["role"] == "assistant" else None


def _joined(parts: list[str]) -> str:
    """An answer that the model goes on to repeat is given once."""
    new = [part for at, part in enumerate(parts) if not any(_repeats(it, part) for it in parts[at + 1 :])]
    return "\n\n".join(filter(str.strip, new))


def _repeats(later: str, part: str) -> bool:
    return f"{later.strip()}\n".startswith(f"{part.strip()}\n")
