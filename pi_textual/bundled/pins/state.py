"""What is pinned. Tool results and the user's actions are stored in pi-sticky's shapes, so Pi reads them too."""

from __future__ import annotations

import os
from collections.abc import Iterable
from dataclasses import dataclass, replace
from datetime import UTC, datetime
from typing import Any, Literal

from pi_textual.bundled.pins.cleaning import clean, shorten
from pi_textual.extensions import CAMEL_CASE, Entry, SessionView
from pi_textual.extensions.helpers import Json, graphemes

Level = Literal["warning", "action", "info"]
Actor = Literal["agent", "user"]
LEVELS: tuple[Level, ...] = ("warning", "action", "info")
LONGEST_LABEL = 24
MOST_OPTIONS = 4
USER_ACTION = "pi-sticky.user"

_LONGEST_REPLY = 1600
# Pi refuses a snapshot with more.
_REMOVALS_KEPT = 20
# Pi keeps no field that it does not know, so the uid is what marks a pin that pit raised.
_RAISED_PREFIX = "pit-"


@dataclass(frozen=True)
class Pin:
    """`id` is for people and the model, and can repeat across branches. `uid` cannot."""

    __pydantic_config__ = CAMEL_CASE

    id: int
    uid: str
    text: str
    level: Level = "info"
    created_at: str = ""
    updated_at: str = ""
    group: str = ""
    options: tuple[str, ...] = ()
    compact: bool = False
    replied_at: str | None = None
    reply: str = ""

    @property
    def is_replied(self) -> bool:
        return self.replied_at is not None

    @property
    def is_open(self) -> bool:
        """Whether it waits for the user."""
        return self.level != "info" and not self.is_replied

    @property
    def is_raised(self) -> bool:
        """Whether pit made it, rather than the model."""
        return self.uid.startswith(_RAISED_PREFIX)


@dataclass(frozen=True)
class Removal:
    id: int
    uid: str
    by: Actor
    at: str


@dataclass(frozen=True)
class Pins:
    """`removed` has the newest removals first, so that the model can be told who took a pin away."""

    __pydantic_config__ = CAMEL_CASE

    pins: tuple[Pin, ...] = ()
    next_id: int = 1
    removed: tuple[Removal, ...] = ()

    @property
    def ranked(self) -> list[Pin]:
        return sorted(self.pins, key=lambda pin: (LEVELS.index(pin.level), pin.is_replied, -pin.id))

    @property
    def open(self) -> list[Pin]:
        """Those that are waiting for the user."""
        return [pin for pin in self.ranked if pin.is_open]

    @property
    def used(self) -> int:
        """How many count toward the model's limit."""
        return sum(not pin.is_raised for pin in self.pins)

    def numbered(self, number: int | str) -> Pin | None:
        return next((pin for pin in self.pins if str(pin.id) == str(number).lstrip("0")), None)

    def saying(self, text: str, level: Level) -> Pin | None:
        return next((pin for pin in self.pins if (pin.text, pin.level) == (text, level)), None)

    def with_new(self, text: str, level: Level, at: str, *, raised: bool = False, **fields: Any) -> Pins:
        uid = (_RAISED_PREFIX if raised else "") + os.urandom(8).hex()
        pin = Pin(self.next_id, uid, text, level, created_at=at, updated_at=at, **fields)
        return replace(self, pins=(*self.pins, pin), next_id=self.next_id + 1)

    def with_changed(self, changed: Pin) -> Pins:
        return replace(self, pins=tuple(changed if pin.uid == changed.uid else pin for pin in self.pins))

    def without(self, gone: Iterable[Pin], by: Actor, at: str) -> Pins:
        removals = {pin.uid: Removal(pin.id, pin.uid, by, at) for pin in gone}
        pins = tuple(pin for pin in self.pins if pin.uid not in removals)
        return replace(self, pins=pins, removed=(*removals.values(), *self.removed)[:_REMOVALS_KEPT])

    def after(self, actions: Iterable[Json]) -> Pins:
        """With the user's dismissals and replies applied. Applying one twice changes nothing."""
        state = self
        for action in actions:
            pin = next((pin for pin in state.pins if pin.uid == action.get("uid")), None)
            at, words = str(action.get("at")), action.get("text")
            if pin and action.get("action") == "dismiss":
                state = state.without([pin], "user", at)
            elif pin and action.get("action") == "reply":
                state = state.with_changed(replace(pin, replied_at=at, reply=words if isinstance(words, str) else ""))
        return state

    def to_details(self) -> Json:
        return {
            "v": 1,
            "pins": list(map(_pin_details, self.pins)),
            "nextId": self.next_id,
            "removed": [dict(vars(removal)) for removal in self.removed],
        }


def from_details(details: Any) -> Json | None:
    return details if isinstance(details, dict) and details.get("v") == 1 and "pins" in details else None


def restored(snapshot: Pins, session: SessionView) -> Pins:
    """With this branch's replies and every branch's dismissals. It came from a file, so it is cleaned again."""
    if not snapshot.pins:
        return snapshot
    state = snapshot.after([*user_actions(session.branch(), "reply"), *user_actions(session.entries(), "dismiss")])
    next_id = max(state.next_id, *(pin.id + 1 for pin in snapshot.pins))
    return replace(state, pins=tuple(map(_cleaned, state.pins)), next_id=next_id)


def dismissal(pin: Pin, at: str) -> Json:
    return {"v": 1, "uid": pin.uid, "action": "dismiss", "at": at}


def answer(pin: Pin, words: str, at: str) -> Json:
    text = _kept_reply(words)
    return {"v": 1, "uid": pin.uid, "action": "reply", "at": at, **({"text": text} if text else {})}


def stamp(moment: datetime) -> str:
    return moment.astimezone(UTC).isoformat(timespec="milliseconds").replace("+00:00", "Z")


def user_actions(entries: Iterable[Entry], kind: str) -> list[Json]:
    stored = (entry.get("data") for entry in entries if entry.get("customType") == USER_ACTION)
    return [action for action in stored if isinstance(action, dict) and action.get("action") == kind]


def _kept_reply(words: str) -> str:
    return "".join(graphemes(clean(words))[:_LONGEST_REPLY])


def _cleaned(pin: Pin) -> Pin:
    return replace(
        pin,
        text=clean(pin.text),
        group=shorten(clean(pin.group), LONGEST_LABEL),
        options=tuple(shorten(clean(option), LONGEST_LABEL) for option in pin.options[:MOST_OPTIONS]),
        reply=_kept_reply(pin.reply),
    )


def _pin_details(pin: Pin) -> Json:
    optional = {"group": pin.group, "options": list(pin.options), "compact": pin.compact}
    return {
        "id": pin.id,
        "uid": pin.uid,
        "text": pin.text,
        "level": pin.level,
        "source": "agent",
        "createdAt": pin.created_at,
        "updatedAt": pin.updated_at,
        **{name: value for name, value in optional.items() if value},
    }
