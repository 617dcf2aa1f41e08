"""What goes wrong in a night. Each fault makes sure that it has really struck."""

import math
import os
import signal
from dataclasses import replace

from tests.e2e.night import checks
from tests.e2e.night.processes import limit_file_size
from tests.fakes.model_server import Answer

NO_CREDIT = "You exceeded your current quota"


# Faults of the model service. Each gives, for the next requests, a function that spoils the answer.


def overload(chance):
    """Four in a row outlast the quick retries."""
    return [lambda answer: Answer("Overloaded", status=529)] * chance.randint(1, 4)


def cut_stream(chance):
    # Every answer has more events than that, in every API.
    return [lambda answer: replace(answer, cut_after=chance.randint(0, 2), piece=4, thinking="Let me think.")]


def empty_reply(chance):
    return [lambda answer: Answer()] * chance.randint(1, 2)


def quota_that_resets(chance):
    return [lambda answer: Answer("You have hit your usage limit", status=429, headers={"retry-after": "0.2"})]


class Fault:
    """It lasts for some of the parent's requests."""

    def __init__(self, night):
        self.night, self.user, self.chance = night, night.user, night.chance
        self.requests_left = self.chance.randint(2, 4)


class HangUp(Fault):
    def begin(self):
        self._pid = self.user.run.pid
        self.user.hang_up()

    def end(self):
        self.user.come_back()
        assert self.user.run.pid == self._pid, "the run ended with its terminal"


class Stall(Fault):
    """Nobody reads the terminal, and it takes no more. It wakes up, or another takes over."""

    def begin(self):
        self.user.is_watching = False
        self.user.terminal.stall()
        self._size = len(self.user.terminal.output)

    def end(self):
        stalled = self.user.terminal
        stalled.read_for(0.01)
        assert len(stalled.output) == self._size, "the terminal was not stalled"
        if self.chance.random() < 0.5:
            stalled.wake()
            self.user.is_watching = True
        else:
            self.user.come_back()
            stalled.hang_up()
            stalled.wait()


class FullDisk(Fault):
    """Neither pit nor what it starts can write to a file, or else the room ends within the session's next line."""

    def begin(self):
        self.requests_left = 2
        size = self.night.files.session.stat().st_size
        limit_file_size(self.user.run.pid, self.chance.choice([0, size + self.chance.randrange(1, 200)]))
        self._most = self.night.files.session.stat().st_size + 200

    def end(self):
        session = self.night.files.session
        size = session.stat().st_size
        assert size <= self._most, "the disk was not full"
        self.night.processes.lift_size_limits()
        self.night.until(lambda: session.stat().st_size > size, lambda: "the session was not saved when there was room")


class SpentQuota(Fault):
    """Every request is refused until pit has stopped and told the user, who then pays."""

    REFUSAL = Answer(NO_CREDIT, status=429)

    def begin(self):
        self.requests_left = math.inf

    def end(self):
        pass


def kill(night):
    """SIGKILL for the app alone, or for its front end too, and then `pit -c`. What they started must end by itself."""
    # pit has a second to save what was typed.
    night.until(lambda: not checks.unsaved_words(night), lambda: f"never saved: {checks.unsaved_words(night)}")
    user = night.user
    terminal, spares_front_end = user.terminal, night.chance.random() < 0.5
    has_front_end = terminal.process.poll() is None
    os.kill(user.run.pid, signal.SIGKILL)
    if has_front_end and spares_front_end:
        terminal.wake()
        assert terminal.wait() != 0 and terminal.is_restored
    terminal.process.kill()
    terminal.hang_up()
    user.is_watching = False
    checks.no_process_is_left(night)
    checks.no_file_has_a_key(night)
    night.drop_requests()
    queued = [word for word in user.messages if word not in night.files.said_by("user")]
    user.come_back()
    for word in queued:  # back in the editor, which may be a moment after the first frame
        user.terminal.see(word)
    checks.the_screen_has_the_draft_and_notes(user)
