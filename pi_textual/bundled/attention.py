"""Attention: the window title says how things stand, and a user who is in another window is called back."""

from pi_textual import extensions
from pi_textual.extensions import Context, Event, ExtensionAPI, channels, text_of
from pi_textual.extensions.helpers import one_line

_WORKING, _DONE, _NEEDS_YOU = "working", "done", "needs you"
_ERRORS = {"error": "The request failed.", "length": "The answer was cut off at the model's output limit."}


class _Attention:
    def __init__(self, pi: ExtensionAPI) -> None:
        self._ctx = pi.ctx
        self._state = ""
        self._title = ""
        self._open_pins = 0
        self._dialogs = 0
        self._answer = ""
        self._error: str | None = None
        # A run that ends right after a pin ends for the reason that the pin gave, which is worth one bell.
        self._has_just_alerted = False

    def session_start(self, event: Event, ctx: Context) -> None:
        self._show("" if ctx.is_idle else self._state)

    def session_info_changed(self, event: Event, ctx: Context) -> None:
        self._show(self._state)

    def turn_start(self, event: Event, ctx: Context) -> None:
        self._has_just_alerted = False
        # It stands if the turn never gets to its end.
        self._error = "The run broke off."
        self._show(_WORKING)

    def turn_end(self, event: extensions.TurnEnd, ctx: Context) -> None:
        reply = event.message
        self._answer = text_of(reply["content"])
        self._error = reply.get("errorMessage") or _ERRORS.get(reply["stopReason"])

    def agent_settled(self, event: extensions.AgentSettled, ctx: Context) -> None:
        if event.aborted:
            self._show("")
        elif problem := event.stop_reason or self._error:
            self._end(_NEEDS_YOU, problem)

    def job_change(self, event: extensions.JobChange, ctx: Context) -> None:
        if event.job.state == "running" and event.job.wakes and ctx.is_idle:
            self._answer, self._has_just_alerted = "", False
            self._show(_WORKING)

    def work_ended(self, event: extensions.WorkEnded, ctx: Context) -> None:
        if self._state == _WORKING and event.cut_short:
            self._show("")
        elif self._state == _WORKING:
            self._end(_DONE, f"Done. {self._answer}")

    def pins_changed(self, pins: channels.PinsChange) -> None:
        self._open_pins = len(pins["open"])
        self._show(self._state)
        if pins["new"]:
            self._has_just_alerted = True
            self._alert(" · ".join(pin["text"] for pin in pins["new"]))

    def ui_prompt_start(self, event: extensions.UIPromptStart, ctx: Context) -> None:
        self._dialogs += 1
        self._show(self._state)
        self._alert(event.title)

    def ui_prompt_end(self, event: Event, ctx: Context) -> None:
        self._dialogs = max(0, self._dialogs - 1)
        self._show(self._state)

    @property
    def _subject(self) -> str:
        return one_line(self._ctx.session.name or self._ctx.cwd.name)

    def _show(self, state: str) -> None:
        self._state = state
        # The state comes first, since a tab shows only the start of its title.
        parts = [_NEEDS_YOU if self._open_pins or self._dialogs else state, "pit", self._subject]
        if (title := " · ".join(filter(None, parts))) != self._title:
            self._title = title
            self._ctx.ui.set_title(title)

    def _end(self, state: str, news: str) -> None:
        self._show(state)
        if not self._has_just_alerted:
            self._alert(news)

    def _alert(self, news: str) -> None:
        self._ctx.ui.alert(one_line(f"{self._subject} · {news[:1000]}"))


def setup(pi: ExtensionAPI) -> None:
    if pi.ctx.ui.has_screen:
        attention = _Attention(pi)
        pi.on("session_start", attention.session_start)
        pi.on("session_info_changed", attention.session_info_changed)
        pi.on("turn_start", attention.turn_start)
        pi.on("turn_end", attention.turn_end)
        pi.on("agent_settled", attention.agent_settled)
        pi.on("job_change", attention.job_change)
        pi.on("work_ended", attention.work_ended)
        pi.on("ui_prompt_start", attention.ui_prompt_start)
        pi.on("ui_prompt_end", attention.ui_prompt_end)
        pi.events.on(channels.PINS_CHANGED, attention.pins_changed)
