"""Standing: whether the run is working, is done or needs the user. The title, the board and the calls all go by it."""

from typing import Literal

from pi_textual import extensions
from pi_textual.bundled.standing.questions import closing_question
from pi_textual.bundled.standing.stored import ending_of, stored_ending
from pi_textual.extensions import Context, Event, ExtensionAPI, channels
from pi_textual.extensions.answers import is_answering
from pi_textual.extensions.helpers import Json, plural

# `reopened` is for a run that ended before the session was opened.
_Phase = Literal["idle", "working", "ended", "reopened"]
_State = Literal["idle", "working", "needs you", "done"]
_LONGEST_TEXT = 1000


class _Tracker:
    def __init__(self, pi: ExtensionAPI) -> None:
        self._pi = pi
        self._phase: _Phase = "idle"
        self._pins: list[Json] = []
        self._todos = channels.TodosChange(done=0, total=0, current="")
        self._dialogs: list[str] = []
        # The user's own commands and compactions that are under way.
        self._chores = 0
        self._prompt = self._answer = ""
        self._problem: str | None = None
        # A run that ends right after a pin ends for the reason that the pin gave, which is news once.
        self._has_just_told = False
        self._has_worked_since_pin = False
        self._state: _State = "idle"
        self._since = pi.now().timestamp()

    def now(self, _: None = None) -> channels.Standing:
        state, text = self._judge()
        is_waiting = state == "needs you" and bool(self._dialogs or self._pins or self._phase == "ended")
        return channels.Standing(
            state=state,
            text=text[:_LONGEST_TEXT],
            since=self._since,
            is_waiting=is_waiting,
            pins=self._pins,
            todos=self._todos,
        )

    def _judge(self, *, with_chores: bool = True) -> tuple[_State, str]:
        if self._dialogs:
            return "needs you", self._dialogs[0]
        is_over = self._phase in ("ended", "reopened")
        if is_over and self._problem:
            return "needs you", self._problem
        if self._pins:
            return "needs you", _joined(self._pins)
        if self._phase == "working" or (with_chores and self._chores):
            return "working", self._prompt
        if is_over and (question := closing_question(self._answer)):
            return "needs you", question
        if left := self._todos["total"] - self._todos["done"]:
            return "needs you", f"Stopped with {plural(left, 'todo')} open. Next: {self._todos['current']}"
        return ("done", self._answer) if self._phase == "ended" else ("idle", "")

    def session_start(self, event: extensions.SessionStart, ctx: Context) -> None:
        if not ctx.is_idle:
            self._announce()
            return
        self._answer, self._problem = stored_ending(ctx.session.branch())
        is_open = self._problem or closing_question(self._answer)
        self._enter("ended" if is_open and event.reason == "reload" else "reopened")

    def session_tree(self, event: Event, ctx: Context) -> None:
        self._enter("idle" if ctx.is_idle else self._phase)

    def count_chores(self, step: int) -> None:
        self._chores = max(0, self._chores + step)
        self._announce()

    def before_agent_start(self, event: extensions.BeforeAgentStart, ctx: Context) -> None:
        if not (self._prompt and is_answering(ctx.session.branch())):  # an answer does not say what the job is
            self._prompt = event.prompt or self._prompt
        self._has_worked_since_pin = True
        self.turn_start(event, ctx)

    def turn_start(self, event: Event, ctx: Context) -> None:
        self._has_just_told = False
        # It stands if the turn never gets to its end.
        self._problem = "The run broke off."
        self._enter("working")

    def turn_end(self, event: extensions.TurnEnd, ctx: Context) -> None:
        self._answer, self._problem = ending_of(event.message)
        if event.message["stopReason"] == "toolUse" and not self._has_just_told:
            self._has_worked_since_pin = True

    def agent_settled(self, event: extensions.AgentSettled, ctx: Context) -> None:
        if event.stop_reason:
            self._problem, self._has_just_told = event.stop_reason, False
        if event.aborted:
            self._enter("idle")
        elif self._problem:
            self._end()

    def job_change(self, event: extensions.JobChange, ctx: Context) -> None:
        if event.job.state == "running" and event.job.wakes and ctx.is_idle:
            self._answer, self._problem, self._has_just_told = "", None, False
            self._enter("working")

    def work_ended(self, event: extensions.WorkEnded, ctx: Context) -> None:
        if self._phase == "working" and event.cut_short:
            self._enter("idle")
        elif self._phase == "working":
            self._end()

    def pins_changed(self, pins: channels.PinsChange) -> None:
        self._pins = pins["open"]
        self._announce()
        if pins["new"]:
            self._has_just_told, self._has_worked_since_pin = True, False
            self._tell("needs you", _joined(pins["new"]), pins["new"])

    def todos_changed(self, todos: channels.TodosChange) -> None:
        if todos != self._todos:
            self._todos = todos
            self._announce()

    def ui_prompt_start(self, event: extensions.UIPromptStart, ctx: Context) -> None:
        self._dialogs.append(event.title)
        self._announce()
        self._tell("needs you", event.title, [])

    def ui_prompt_end(self, event: Event, ctx: Context) -> None:
        self._dialogs = self._dialogs[1:]
        self._announce()

    def _enter(self, phase: _Phase) -> None:
        self._phase = phase
        self._announce()

    def _announce(self) -> None:
        standing = self.now()
        if standing["state"] != self._state:
            self._state = standing["state"]
            self._since = standing["since"] = self._pi.now().timestamp()
        self._pi.events.emit(channels.STANDING_CHANGED, standing)

    def _end(self) -> None:
        self._enter("ended")
        state, text = self._judge(with_chores=False)
        if self._has_just_told or self._dialogs:
            return
        if state == "done":
            self._tell("done", f"Done. {text}".strip(), [])
        elif self._problem or not self._pins:
            self._tell("needs you", text, [])
        elif self._has_worked_since_pin:
            ending = closing_question(self._answer) or self._answer
            self._tell("needs you", f"Ended with {plural(len(self._pins), 'pin')} open. {ending}", [])
        else:
            self._tell("needs you", text, self._pins)

    def _tell(self, state: Literal["needs you", "done"], text: str, pins: list[Json]) -> None:
        # Masked before it is cut, or half a key could be left.
        text = self._pi.mask(text[: 4 * _LONGEST_TEXT])[:_LONGEST_TEXT]
        news = channels.News(state=state, text=text, pins=[pin["id"] for pin in pins])
        self._pi.events.emit(channels.STANDING_NEWS, news)


def _joined(pins: list[Json]) -> str:
    return " · ".join(pin["text"] for pin in pins)


def setup(pi: ExtensionAPI) -> None:
    if not pi.ctx.ui.has_screen:
        return
    tracker = _Tracker(pi)
    pi.on("session_start", tracker.session_start)
    pi.on("session_tree", tracker.session_tree)
    for chore in ("bash_execution", "compaction"):
        pi.on(f"{chore}_start", lambda event, ctx: tracker.count_chores(1))
        pi.on(f"{chore}_end", lambda event, ctx: tracker.count_chores(-1))
    pi.on("before_agent_start", tracker.before_agent_start)
    pi.on("turn_start", tracker.turn_start)
    pi.on("turn_end", tracker.turn_end)
    pi.on("agent_settled", tracker.agent_settled)
    pi.on("job_change", tracker.job_change)
    pi.on("work_ended", tracker.work_ended)
    pi.on("ui_prompt_start", tracker.ui_prompt_start)
    pi.on("ui_prompt_end", tracker.ui_prompt_end)
    pi.events.on(channels.PINS_QUESTIONS, tracker.pins_changed)
    pi.events.on(channels.TODOS_CHANGED, tracker.todos_changed)
    pi.events.on(channels.STANDING_NOW, tracker.now)
