"""One night, from the prompt to its ending.

The clock is the count of model requests. Each waits here for its answer, while whatever is due happens. So a seed
gives the same events at about the same points on any machine. Some strike a moment after an answer, among its calls.
"""

import queue
import random
import time
from functools import partial

from tests.e2e.night import checks, faults, model
from tests.e2e.night.files import Files
from tests.e2e.night.project import Project
from tests.e2e.night.user import ANSWER, User
from tests.fakes.model_server import Answer
from tests.fakes.runs import reports

_PATIENCE = 60
# About as many requests as the work takes.
_LENGTH = 28
_MOST_REQUESTS = 200
_OF_THE_SERVICE = (faults.overload, faults.cut_stream, faults.empty_reply, faults.quota_that_resets)
_LASTING = (faults.HangUp, faults.Stall, faults.FullDisk, faults.SpentQuota)
_TYPED = (User.send_follow_up, User.park_note, User.leave_draft)
_AT_ANY_TIME = (User.send_message, User.edit_by_hand, Project.let_the_job_end)
EVENTS = (*_OF_THE_SERVICE, *_LASTING, faults.kill, *_TYPED, *_AT_ANY_TIME)
_REPEATED = (faults.kill, faults.HangUp, faults.FullDisk, faults.cut_stream, User.send_message, User.park_note)


class Night:
    def __init__(self, folders, server, project, processes, seed, ending):
        self.folders, self.server, self.project, self.processes = folders, server, project, processes
        self.chance, self._ending = random.Random(seed), ending
        self.user, self.files = User(folders, self.chance), Files(folders)
        self._model = model.Model(project, self.chance, ending)
        events = [*EVENTS, *self.chance.sample(_REPEATED, 2)]
        self._ahead = sorted(((self.chance.randrange(_LENGTH), each) for each in events), key=lambda pair: pair[0])
        self.happened = set()
        # Each may leave half a line in the session.
        self.kills_on_a_full_disk = 0
        self._faults, self._spoilers = [], []
        self._waiting = queue.SimpleQueue()
        self._clock, self._last_words, self._has_met_a_write = 0, "", False
        server.fallback = self._hold

    def requests(self, kind):
        return [each for each in self.server.requests if model.kind_of(each) == kind]

    def until(self, condition, complaint):
        deadline = time.monotonic() + _PATIENCE
        while not (found := condition()):
            assert time.monotonic() < deadline, complaint() if callable(complaint) else complaint
            self._pass_time(0.03)
        return found

    def play(self):
        """Gives the run's report at its ending."""
        self.user.start()
        while True:
            news = self.until(self._next_news, self._describe_standstill)
            if isinstance(news, _Held):
                self._serve(news)
            elif callable(news):
                news()
            else:
                return news

    def report_when_ready(self):
        def ready():
            return [each for each in reports(self.folders) if each.since]

        return self.until(ready, self._describe_standstill)[0]

    def close(self):
        self._drop_requests()
        for terminal in self.user.terminals:
            terminal.__exit__()

    # Requests

    def _hold(self, request):
        """In a thread of the server."""
        self._waiting.put(held := _Held(request))
        return held.answer.get()

    def _drop_requests(self):
        while not self._waiting.empty():
            self._waiting.get().answer.put(Answer(cut_after=0))

    def _serve(self, held):
        self._clock += 1
        assert self._clock < _MOST_REQUESTS, f"the work goes in circles:\n{held.request.conversation}"
        kind, answer = model.kind_of(held.request), self._model.answer(held.request)
        if kind == "parent":
            self._age_faults()
        # The user acts while the model thinks, as no dialog can open then and take their keys.
        self._let_happen(lambda event: event not in (*_LASTING, faults.kill))
        if kind == "parent" and "write" in dict(answer.calls) and not self._has_met_a_write:
            self.user.edit_by_hand()
        self._has_met_a_write |= "list-stale" in model.facts_in(held.request.conversation)

        if self._under_way(faults.SpentQuota):
            answer = faults.SpentQuota.spoil(answer)
        elif self._spoilers:
            answer = self._spoilers.pop()(answer)
        if kind == "parent":
            self._last_words = answer.text
        self._log(f"{kind}: {answer.status} {answer.text[:40]!r} {[name for name, _ in answer.calls]}")
        held.answer.put(answer)
        self._let_happen(lambda event: event in (*_LASTING, faults.kill), delay=self.chance.choice([0, 0.02, 0.1, 0.3]))
        if not (self._ahead or self._faults or self._spoilers) and self._has_compacted_twice():
            self.project.end_chores()

    def _has_compacted_twice(self):
        return self.files.session.read_text().count('"type":"compaction"') >= 2

    # Events

    def _let_happen(self, is_wanted, delay=0):
        for pair in [(at, event) for at, event in self._ahead if at < self._clock and is_wanted(event)]:
            event = pair[1]
            self._pass_time(self.chance.random() * delay)
            if self._is_possible(event):
                self._ahead.remove(pair)
                self._log(event.__name__)
                self._begin(event)

    def _is_possible(self, event):
        if event in _OF_THE_SERVICE:
            return not self._spoilers
        if event in _TYPED or event in (faults.HangUp, faults.Stall):
            return self.user.is_watching
        if event is faults.kill and self._under_way(faults.FullDisk):
            # What is in memory alone cannot outlast this. That may be the model's work, but not the user's.
            return not checks.unsaved_words(self)
        return not self._under_way(event)

    def _begin(self, event):
        if event in _LASTING:
            self._faults.append(fault := event(self))
            fault.begin()
            return
        if event in _OF_THE_SERVICE:
            self._spoilers = event(self.chance)
        elif event is faults.kill:
            self.kill_and_continue()
            self.user.say_go_on()
        else:
            event(self.project if event is Project.let_the_job_end else self.user)
        self.happened.add(event)

    def kill_and_continue(self):
        # pit promises to have saved what was typed a second ago.
        self.until(lambda: not checks.unsaved_words(self), lambda: f"never saved: {checks.unsaved_words(self)}")
        self.kills_on_a_full_disk += len(self._under_way(faults.FullDisk))
        faults.kill(self)
        self._drop_requests()
        self._last_words = ""
        # A fault that the kill has cut short comes again.
        for fault in [each for each in self._faults if not isinstance(each, faults.SpentQuota)]:
            self._faults.remove(fault)
            self._ahead.append((self._clock + 1, type(fault)))
        self.user.come_back()
        checks.the_screen_has_the_draft_and_notes(self.user)

    def _under_way(self, *kinds):
        return [each for each in self._faults if type(each) in kinds]

    def _age_faults(self):
        for fault in list(self._faults):
            fault.requests_left -= 1
            if fault.requests_left < 0:
                self._end(fault)

    def _end(self, fault):
        self._log(f"end of {type(fault).__name__}")
        self._faults.remove(fault)
        fault.end()
        if isinstance(fault, faults.HangUp | faults.Stall):
            checks.the_screen_has_the_draft_and_notes(self.user)
        self.happened.add(type(fault))

    # Between requests

    def _next_news(self):
        """A request, or something for the user to do, or the last report. Nobody nudges a run that merely stalls."""
        for _ in range(10):
            if not self._waiting.empty():
                return self._waiting.get()
            self._pass_time(0.01)
        if self._last_words == model.AWAITS_JOB:
            self.project.let_the_job_end()
        for report in reports(self.folders):
            if report.text == "Approve this plan?":
                return self._approve
            if faults.NO_CREDIT in report.text and self._under_way(faults.SpentQuota):
                return self._pay
            if self._last_words == model.ALL_DONE and report.state != "working":
                return report
            if self._last_words == model.AWAITS_ANSWER and report.pins and ANSWER not in self.user.messages:
                if self._ending == "passed":
                    return partial(self._answer, report.pins[0])
                if self.user.sees_pit_wait():
                    return report
        return None

    def _approve(self):
        self._log("the plan is approved")
        for fault in self._under_way(faults.HangUp, faults.Stall):
            self._faults.remove(fault)
            fault.end()
            self._ahead.append((self._clock + 1, type(fault)))
        self.user.approve_plan()
        self.until(lambda: not self._waiting.empty(), self._describe_standstill)

    def _pay(self):
        self._end(*self._under_way(faults.SpentQuota))
        self.user.say_go_on()

    def _answer(self, pin):
        self._log("the question is answered")
        self.user.answer(pin["id"])

    def _pass_time(self, seconds):
        if self.user.is_watching:
            self.user.terminal.read_for(seconds)
        else:
            time.sleep(seconds)

    def _describe_standstill(self):
        return f"the run stands still: {reports(self.folders)}\n{self.user.terminal.screen}"

    def _log(self, text):
        """pytest shows these lines if the night fails."""
        print(f"{self._clock:3} {text}")


class _Held:
    def __init__(self, request):
        self.request, self.answer = request, queue.SimpleQueue()
