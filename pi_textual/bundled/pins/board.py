"""The pins of the current session. Every change goes through here, and is announced on the bus."""

from collections.abc import Callable, Sequence

from pi_textual.bundled.pins import state, text
from pi_textual.bundled.pins.cleaning import clean, shorten
from pi_textual.bundled.pins.config import Config
from pi_textual.bundled.pins.state import LEVELS, Pin, Pins
from pi_textual.extensions import Context, ExtensionAPI, SessionShutdown, SessionView, channels
from pi_textual.extensions.helpers import Json

TOOL_NAME = "pin_for_user"


class Board:
    def __init__(self, pi: ExtensionAPI, config: Config) -> None:
        self._pi, self.config = pi, config
        self._cell = pi.state(
            "pins-state",
            Pins,
            from_details={TOOL_NAME: state.from_details},
            amend=state.restored,
            summary=text.summary,
        )
        self._arrived: list[Pin] = []
        self._announced: list[Json] = []
        self._printed: set[str] = set()
        self.watch(self._announce)

    @property
    def value(self) -> Pins:
        return self._cell.value

    def watch(self, watcher: Callable[[Sequence[Pin]], object]) -> None:
        """After each change, `watcher` gets the pins that have just come to need the user: none after a replay."""
        self._cell.watch(lambda: watcher(self._arrived))

    def stamp(self) -> str:
        return state.stamp(self._pi.now())

    def commit(self, value: Pins) -> None:
        if value == self.value:
            return
        known = {pin.uid for pin in self.value.open}
        self._arrived = [pin for pin in value.open if pin.uid not in known]
        try:
            self._cell.commit(value)
        finally:
            self._arrived = []

    def dismiss(self, pins: Sequence[Pin]) -> None:
        self._record([state.dismissal(pin, self.stamp()) for pin in pins])

    def keep_dismissed(self, source: SessionView) -> None:
        """A fork holds one branch of its source, and the user may have dismissed a pin on another."""
        gone = {str(action.get("uid")) for action in state.user_actions(source.entries(), "dismiss")}
        self.dismiss([pin for pin in self.value.pins if pin.uid in gone])

    def record_reply(self, pin: Pin, words: str) -> None:
        self._record([state.answer(pin, words, self.stamp())])

    def raise_pin(self, request: channels.PinRequest) -> bool | None:
        """Pin something for pit itself. A twin that the user has answered gives way, since this is news again."""
        words, level = shorten(clean(request["text"]), self.config.max_chars), request.get("level", "warning")
        if not words or level not in LEVELS:
            return None
        twin = self.value.saying(words, level)
        if twin is None or twin.is_replied:
            others = self.value.without([twin] if twin else [], "agent", self.stamp())
            self.commit(others.with_new(words, level, self.stamp(), raised=True))
            if not self._pi.ctx.has_ui:  # nothing draws pins there
                self._pi.ctx.ui.notify(words, "info" if level == "info" else "warning")
                if level != "info":  # which is not printed
                    self._printed.add(words)
        return True

    def tell_unseen(self, event: SessionShutdown, ctx: Context) -> None:
        """Where nothing draws pins, the user would never learn what waits for them."""
        if event.reason != "quit" or ctx.has_ui:
            return
        for pin in self.value.ranked:
            if not (pin.is_replied or pin.text in self._printed):
                options = f" ({text.numbered_options(pin.options)})" if pin.options else ""
                ctx.ui.notify(f"pin #{pin.id} [{pin.level}] {pin.text}{options}", "warning")

    def open_pins(self) -> list[Json]:
        return _on_bus(self.value.open)

    def _record(self, actions: Sequence[Json]) -> None:
        # Entries of their own, which Pi reads too, and by which a dismissal holds on every branch.
        for action in actions:
            self._pi.append_entry(state.USER_ACTION, action)
        self.commit(self.value.after(actions))

    def _announce(self, arrived: Sequence[Pin]) -> None:
        before, self._announced = self._announced, _with_options(self.value.open)
        if before != self._announced:
            questions = channels.PinsChange(open=self._announced, new=_with_options(arrived))
            self._pi.events.emit(channels.PINS_QUESTIONS, questions)
            change = channels.PinsChange(open=self.open_pins(), new=_on_bus(arrived))
            self._pi.events.emit(channels.PINS_CHANGED, change)


def _on_bus(pins: Sequence[Pin]) -> list[Json]:
    return [{"id": pin.id, "level": pin.level, "text": pin.text} for pin in pins]


def _with_options(pins: Sequence[Pin]) -> list[Json]:
    return [{**each, "options": list(pin.options)} for each, pin in zip(_on_bus(pins), pins, strict=True)]
