"""How the last run of a session ended, read from its entries. They may be Pi's, so no field is taken for granted."""

from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple

from pi_textual.extensions import Entry, text_of

_ERRORS = {"error": "The request failed.", "length": "The answer was cut off at the model's output limit."}


class Ending(NamedTuple):
    answer: str = ""
    problem: str | None = None


def ending_of(reply: Mapping[str, Any]) -> Ending:
    return Ending(text_of(reply["content"]), reply.get("errorMessage") or _ERRORS.get(reply["stopReason"]))


def stored_ending(branch: Sequence[Entry]) -> Ending:
    for entry in reversed(branch):
        match entry:
            case {"customType": "run-stopped", "data": {"reason": str(reason)}}:
                return Ending(problem=reason)
            case {"message": {"role": "assistant", "stopReason": "stop" | "error" | "length", "content": list()}}:
                try:
                    answer, problem = ending_of(entry["message"])
                except (TypeError, KeyError, AttributeError):
                    break
                return Ending(answer, problem and str(problem))
            case {"message": {"role": "user" | "assistant" | "toolResult"}}:
                break
    return Ending()
