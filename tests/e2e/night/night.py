"""One night, from the prompt to its ending. Each request waits here for its answer, while whatever is due happens."""

import queue
import random
import time
from functools import partial

from tests.e2e.night import faults, model
from tests.e2e.night.files import Files
from tests.e2e.night.schedule import AFTER_AN_ANSWER, BEFORE_AN_ANSWER, Schedule
from tests.e2e.night.user import ANSWER, PLAN_DIALOG, User
from tests.fakes.model_server import Answer
from tests.fakes.runs import reports

_PATIENCE = 60
_MOST_REQUESTS = 200


class Night:
    def __init__(self, folders, server, project, processes, seed, ending):
        self.folders, self.server, self.project, self.processes = folders, server, project, processes
        self.chance, self._ending = random.Random(seed), ending
        self.user, self.files = User(folders, self.chance), Files(folders)
        self._model = model.Model(project, self.chance, ending)
        self.schedule = Schedule(self)
        # Requests, each with the queue that takes its answer.
        self._waiting = queue.SimpleQueue()
        self._last_words, self._has_had_a_stale_write, self._is_over = "", False, False
        server.fallback = self._hold

    def play(self):
        self.user.start()
        while not self._is_over:
            self.until(self._next_step, self._describe_standstill)()

    def close(self):
        self.drop_requests()
        for terminal in self.user.terminals:
            terminal.__exit__()

    def report(self):
        """What the board says, once the run has started."""
        return self.until(lambda: [it for it in reports(self.folders) if it.since], self._describe_standstill)[0]

    def requests(self, kind):
        return [each for each in self.server.requests if model.kind_of(each) == kind]

    def drop_requests(self):
        """Those of a pit that is gone."""
        self._last_words = ""
        while not self._waiting.empty():
            self._waiting.get()[1].put(Answer(cut_after=0))

    def until(self, condition, complaint):
        deadline = time.monotonic() + _PATIENCE
        while not (found := condition()):
            assert time.monotonic() < deadline, complaint()
            self.pass_time(0.03)
        return found

    def pass_time(self, seconds):
        if self.user.is_watching:
            self.user.terminal.read_for(seconds)
        else:
            time.sleep(seconds)

    def _hold(self, request):
        """In a thread of the server."""
        self._waiting.put((request, answers := queue.SimpleQueue()))
        return answers.get()

    def _next_step(self):
        """The user steps in only when asked, or after a kill. Nobody nudges a run that merely stands still."""
        for _ in range(10):
            if not self._waiting.empty():
                return partial(self._serve, *self._waiting.get())
            self.pass_time(0.01)
        if self._last_words == model.AWAITS_JOB:
            self.project.let_the_job_end()
        for report in reports(self.folders):
            if report.text == PLAN_DIALOG:
                return self._approve
            if faults.NO_CREDIT in report.text and self.schedule.under_way(faults.SpentQuota):
                return self._pay
            if self._last_words == model.ALL_DONE and report.state != "working":
                return self._end
            if self._last_words == model.AWAITS_ANSWER and report.pins and ANSWER not in self.user.messages:
                if self._ending == "passed":
                    return partial(self.user.answer, report.pins[0]["id"])
                if self.user.sees_pit_wait():
                    return self._end
        return None

    def _serve(self, request, answers):
        schedule, kind, answer = self.schedule, model.kind_of(request), self._model.answer(request)
        schedule.clock += 1
        assert schedule.clock < _MOST_REQUESTS, f"the work goes in circles:\n{request.conversation}"
        if kind == "parent":
            schedule.age_faults()
            self._has_had_a_stale_write |= "list-stale" in model.facts_in(request.conversation)
            if "write" in dict(answer.calls) and not self._has_had_a_stale_write:
                self.user.edit_by_hand()
        schedule.let_happen(BEFORE_AN_ANSWER)
        answer = schedule.spoil(answer)
        if kind == "parent":
            self._last_words = answer.text
        schedule.log(f"{kind}: {answer.status} {[name for name, _ in answer.calls] or repr(answer.text[:40])}")
        answers.put(answer)
        # So a fault strikes in the stream, among its calls, or when the next request waits.
        schedule.let_happen(AFTER_AN_ANSWER, most_delay=self.chance.choice([0, 0.02, 0.1, 0.3]))
        if schedule.is_over and self.files.compactions >= 2:
            self.project.end_chores()

    def _approve(self):
        self.schedule.bring_the_user_back()
        self.user.approve_plan()
        self.until(lambda: not self._waiting.empty(), self._describe_standstill)

    def _pay(self):
        self.schedule.end(*self.schedule.under_way(faults.SpentQuota))
        self.user.say_go_on()

    def _end(self):
        self._is_over = True

    def _describe_standstill(self):
        return f"the run stands still: {reports(self.folders)}\n{self.user.terminal.screen}"
