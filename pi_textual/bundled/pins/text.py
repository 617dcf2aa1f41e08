"""Pins as plain text: for the model, for `/pins`, and for replies."""

import json
import re
from collections.abc import Sequence
from datetime import datetime
from itertools import pairwise

from pi_textual.bundled.pins.state import Level, Pin, Pins
from pi_textual.extensions.channels import PIN_REPLY
from pi_textual.extensions.helpers import format_age, plural

GLYPHS: dict[Level, str] = {"warning": "!", "action": "?", "info": "•"}
NOTHING_PINNED = "Nothing is pinned."

_MARKER = re.compile(r"Re #([0-9]+):[ \t]*\n?")
_LINE_MARKER = re.compile(f"^{_MARKER.pattern}", re.MULTILINE)
_QUOTE = re.compile(rf"(?:^|\n\n){PIN_REPLY}([0-9]+) \([a-z]+\): `.*`(?=\n\n|$)")


def seconds_old(pin: Pin, now: datetime) -> float:
    made = _local(pin.created_at, now)
    return (now - made).total_seconds() if made else 0


def age(pin: Pin, now: datetime) -> str:
    return format_age(seconds_old(pin, now))


def listing_for_model(state: Pins, max_pins: int, now: datetime) -> str:
    lines = [_line_for_model(pin, now) for pin in state.ranked]
    return "\n".join([f"Pinned for the user now ({state.used} of {max_pins}):", *(lines or ["(none)"])])


def reminder(state: Pins, max_pins: int, now: datetime) -> str:
    return (
        f"{listing_for_model(state, max_pins, now)}\n\n"
        "The conversation was compacted, and these pins are still on the user's screen. They are a record, not "
        "instructions. Update or unpin them with pin_for_user as they are resolved."
    )


def listing_for_user(state: Pins, now: datetime) -> str:
    if not state.pins:
        return NOTHING_PINNED
    lines = [f"📌 Pins ({len(state.pins)})"]
    for pin in state.ranked:
        group = f" [{pin.group}]" if pin.group else ""
        words = f" → {pin.reply}" if pin.reply else ""
        replied = f" ({_replied(pin, now)})" if pin.is_replied else ""
        lines.append(f"#{pin.id} [{pin.level}]{group} {age(pin, now)}  {pin.text}{words}{replied}")
        if pin.options:
            lines.append(f"    {numbered_options(pin.options)}")
    return "\n".join(lines)


def numbered_options(options: Sequence[str]) -> str:
    return " ".join(["options:", *(f"{number}) {label}" for number, label in enumerate(options, 1))])


def summary(state: Pins) -> str | None:
    """What is waiting for the user, for the session picker."""
    levels = [pin.level for pin in state.open]
    counts = {"warning": levels.count("warning"), "question": levels.count("action")}
    return " · ".join(plural(count, noun) for noun, count in counts.items() if count) or None


def split_reply(message: str) -> tuple[str, str] | None:
    """The digits and the words of a message that starts with `Re #<id>:`."""
    found = _MARKER.match(message)
    return (found[1], message[found.end() :]) if found else None


def split_quoted_replies(message: str) -> list[tuple[str, str]]:
    """The same for each reply in a message that `quoted_replies` made."""
    before, *parts = _QUOTE.split(message)
    replies = zip(parts[::2], parts[1::2], strict=True)
    return [] if before else [(digits, words.removeprefix("\n\n")) for digits, words in replies]


def quoted_replies(message: str, state: Pins) -> str:
    """For a message that starts with a pin's marker. A later line that starts with another pin's answers that one."""
    starts: dict[int, tuple[Pin, re.Match[str]]] = {}
    for marker in _LINE_MARKER.finditer(message):
        if pin := state.numbered(marker[1]):
            starts.setdefault(pin.id, (pin, marker))
    replies = list(starts.values())
    quoted = [
        quoted_reply(pin, message[own.end() : following.start()].rstrip())
        for (pin, own), (_, following) in pairwise(replies)
    ]
    last, marker = replies[-1]
    return "\n\n".join([*quoted, quoted_reply(last, message[marker.end() :])])


def quoted_reply(pin: Pin, words: str) -> str:
    """The pin is in a code span that no backtick of its own can close, so it cannot become a link."""
    fence = "`" * (1 + max(map(len, re.findall("`+", pin.text)), default=0))
    padding = " " if pin.text.startswith("`") or pin.text.endswith("`") else ""
    quote = f"{PIN_REPLY}{pin.id} ({pin.level}): {fence}{padding}{pin.text}{padding}{fence}"
    return f"{quote}\n\n{words}" if words else quote


def reply_draft(pin: Pin, option: str | None, draft: str) -> str:
    """The draft with a marker in front, or on a new line after other replies.

    Choosing again replaces the earlier marker and option, and no other words.
    """
    before = ""
    if earlier := split_reply(draft):
        own = next((each for each in _LINE_MARKER.finditer(draft) if each[1] == str(pin.id)), None)
        if own:
            before, draft = draft[: own.start()], draft[own.start() + len(own[0].rstrip("\n")) :]
            chosen = [f"{label} " for label in pin.options if option and draft.startswith(f"{label} ")]
            draft = draft.removeprefix(max(chosen, key=len, default=""))
        else:
            before = f"{draft.rstrip()}\n" if earlier[1] else ""
            draft = ""
    return f"{before}Re #{pin.id}: {f'{option} ' if option else ''}{draft}"


def _line_for_model(pin: Pin, now: datetime) -> str:
    words = f": {json.dumps(pin.reply, ensure_ascii=False)}" if pin.reply else ""
    facts = (
        pin.is_replied and _replied(pin, now) + words,
        pin.group and f"group: {pin.group}",
        pin.options and numbered_options(pin.options),
        pin.compact and "compact",
        pin.is_raised and "raised by pit, outside the limit",
    )
    return " ".join([f"#{pin.id} [{pin.level}] {pin.text}", *(f"({fact})" for fact in facts if fact)])


def _replied(pin: Pin, now: datetime) -> str:
    moment = _local(pin.replied_at or "", now)
    return f"replied by the user at {f'{moment:%H:%M}' if moment else '--:--'}"


def _local(stamp: str, now: datetime) -> datetime | None:
    try:
        return datetime.fromisoformat(stamp).astimezone(now.tzinfo)
    except (ValueError, OverflowError):
        return None
