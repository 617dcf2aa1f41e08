"""What a seed has in store for a night, and what of it is under way.

The clock is the count of model requests, so a seed gives the same events at about the same points on any machine.
"""

from tests.e2e.night import checks, faults
from tests.e2e.night.project import Project
from tests.e2e.night.user import User

# About as many requests as the work takes.
_LENGTH = 28
_OF_THE_SERVICE = (faults.overload, faults.cut_stream, faults.empty_reply, faults.quota_that_resets)
_OF_THE_TERMINAL = (faults.HangUp, faults.Stall)
_LASTING = (*_OF_THE_TERMINAL, faults.FullDisk, faults.SpentQuota)
_TYPED = (User.send_follow_up, User.park_note, User.leave_draft)
# The user acts while the model thinks, as no dialog can open then and take their keys.
BEFORE_AN_ANSWER = (*_OF_THE_SERVICE, *_TYPED, User.send_message, User.edit_by_hand, Project.let_the_job_end)
AFTER_AN_ANSWER = (*_LASTING, faults.kill)
EVENTS = (*BEFORE_AN_ANSWER, *AFTER_AN_ANSWER)
_REPEATED = (faults.kill, faults.HangUp, faults.FullDisk, faults.cut_stream, User.send_message, User.park_note)


class Schedule:
    """Every event comes once in each night, and two come again."""

    def __init__(self, night):
        self._night, self._user, self._chance = night, night.user, night.chance
        events = [*EVENTS, *self._chance.sample(_REPEATED, 2)]
        self._ahead = sorted(((self._chance.randrange(_LENGTH), each) for each in events), key=lambda pair: pair[0])
        self._faults, self._spoilers = [], []
        self.clock = 0
        self.happened = set()
        # Each may leave half a line in the session.
        self.kills_on_a_full_disk = 0

    @property
    def is_over(self):
        return not (self._ahead or self._faults or self._spoilers)

    def under_way(self, *kinds):
        return [each for each in self._faults if type(each) in kinds]

    def let_happen(self, events, most_delay=0):
        """Those that are due. One that is not possible now stays due."""
        for at, event in [(at, event) for at, event in self._ahead if at < self.clock and event in events]:
            self._night.pass_time(self._chance.random() * most_delay)
            if self._is_possible(event):
                self._ahead.remove((at, event))
                self.log(event.__name__)
                self._begin(event)

    def spoil(self, answer):
        if self.under_way(faults.SpentQuota):
            return faults.SpentQuota.REFUSAL
        return self._spoilers.pop()(answer) if self._spoilers else answer

    def age_faults(self):
        for fault in list(self._faults):
            fault.requests_left -= 1
            if fault.requests_left < 0:
                self.end(fault)

    def end(self, fault):
        self.log(f"end of {type(fault).__name__}")
        self._faults.remove(fault)
        fault.end()
        if type(fault) in _OF_THE_TERMINAL:
            checks.the_screen_has_the_draft_and_notes(self._user)
        self.happened.add(type(fault))

    def bring_the_user_back(self):
        for fault in self._put_off(*_OF_THE_TERMINAL):
            fault.end()

    def log(self, text):
        """pytest shows these lines if the night fails."""
        print(f"{self.clock:3} {text}")

    def _is_possible(self, event):
        if event in _OF_THE_SERVICE:
            return not self._spoilers
        if event in (*_TYPED, *_OF_THE_TERMINAL):
            return self._user.is_watching
        if event is faults.kill and self.under_way(faults.FullDisk):
            # What is in memory alone cannot outlast this. That may be the model's work, but not the user's.
            return not checks.unsaved_words(self._night)
        return not self.under_way(event)

    def _begin(self, event):
        if event in _LASTING:
            self._faults.append(fault := event(self._night))
            fault.begin()
            return
        if event in _OF_THE_SERVICE:
            self._spoilers = event(self._chance)
        elif event is faults.kill:
            self.kills_on_a_full_disk += len(self._put_off(faults.FullDisk))
            self._put_off(*_OF_THE_TERMINAL)
            faults.kill(self._night)
            self._user.say_go_on()
        else:
            event(self._night.project if event is Project.let_the_job_end else self._user)
        self.happened.add(event)

    def _put_off(self, *kinds):
        """A fault that is cut short does not count, and comes again."""
        for fault in (found := self.under_way(*kinds)):
            self._faults.remove(fault)
            self._ahead.append((self.clock + 1, type(fault)))
        return found
