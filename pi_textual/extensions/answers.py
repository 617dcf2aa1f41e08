"""Tells an answer to a pinned question, which carries the work on, from a prompt that starts new work."""

from collections.abc import Sequence

from pi_textual.extensions.channels import PIN_REPLY
from pi_textual.sessions.entries import Entry


def is_answer(branch: Sequence[Entry], at: int) -> bool:
    """Whether the entry at this position names a pin, or is the first thing said since a question was pinned."""
    match branch[at].get("message"):
        case {"role": "user", "content": str(text) | [{"text": str(text)}, *_]}:
            return text.startswith(PIN_REPLY) or _follows_question(branch, at)
    return False


def is_answering(branch: Sequence[Entry]) -> bool:
    """Whether the user's newest message is an answer."""
    for at in reversed(range(len(branch))):
        match branch[at]:
            case {"message": {"role": "user"}}:
                return is_answer(branch, at)
    return False


def _follows_question(branch: Sequence[Entry], at: int) -> bool:
    for earlier in reversed(range(at)):
        match branch[earlier]:
            case {"message": {"role": "user"}}:
                return False
            case {"customType": "pins-state", "data": {"pins": list(pins)}}:
                return any(
                    isinstance(pin, dict) and pin.get("level") == "action" and not pin.get("repliedAt") for pin in pins
                )
    return False
