"""The user: their terminal, what they do there, and a record of all that they have entrusted to pit."""

import re
import signal

from pi_textual.runs.entries import live_entries
from pi_textual.runs.requests import send_message
from tests.e2e.night.project import CHECK, LIST
from tests.fakes.terminal import Terminal

ANSWER = "halves-go-up"
PLAN_DIALOG = "Approve this plan?"
_AT_WORK = "Working|Compacting"
_CUT, _PASTE_BACK, _PARK, _FOLLOW_UP, _UP = "\x15", "\x19", "\x13", "\x1b[13;3u", "\x1b[A"


class User:
    def __init__(self, folders, chance):
        self._folders, self._chance = folders, chance
        self.messages, self.notes, self.edits, self.draft = ["message-0"], [], [], ""
        self.terminals = []
        self.is_watching = False

    @property
    def terminal(self):
        return self.terminals[-1]

    @property
    def run(self):
        (entry,) = live_entries(self._folders)
        return entry

    def start(self):
        self._open("--plan", "--until", CHECK, "Mend the shop, message-0")

    def come_back(self):
        """To the live run if there is one, and else to its session."""
        self._open("-c")
        self.terminal.until(lambda: f"Until {CHECK}" in self.terminal.screen or PLAN_DIALOG in self.terminal.screen)

    def hang_up(self):
        self.is_watching = False
        self.terminal.hang_up()
        assert self.terminal.wait() == 128 + signal.SIGHUP

    def _open(self, *arguments):
        size = (self._chance.randrange(80, 110), self._chance.randrange(24, 36))
        self.terminals.append(Terminal(self._folders, *arguments, size=size))
        self.is_watching = True

    def sees_pit_wait(self):
        return "waits for your answer" in self.terminal.screen and not re.search(_AT_WORK, self.terminal.screen)

    def approve_plan(self):
        self.terminal.see(PLAN_DIALOG)
        self.terminal.see("enter answer")  # until then, keys are taken for more of the draft
        if "› Yes" not in self.terminal.screen:
            self.terminal.send(2 * _UP)
            self.terminal.see("› Yes")
        self.terminal.send("\r")

    def send_message(self):
        self._say(f"message-{len(self.messages)}", "\r")

    def send_follow_up(self):
        self._say(f"message-{len(self.messages)}", _FOLLOW_UP)

    def answer(self, pin):
        self._say(ANSWER, "\r", before=f"Re #{pin}: ")

    def park_note(self):
        self.notes.append(note := f"note-{len(self.notes)}")
        self._enter(self._chance.choice([f"/note add {note}\r", note + _PARK]))
        self.terminal.see(f"Notes ({len(self.notes)})")

    def leave_draft(self):
        self.draft = "draft-"
        self.terminal.send(self.draft)
        self.terminal.see(self.draft)

    def edit_by_hand(self):
        self.edits.append(line := f"by-hand-{len(self.edits)}")
        with (self._folders.cwd / LIST).open("a") as file:
            file.write(f"{line}\n")

    def say_go_on(self):
        """With it goes whatever pit has put back in the editor."""
        if self.is_watching:
            self._enter(" Go on.\r")
        else:
            send_message(self.run, "Go on.")

    def _say(self, word, key, before=""):
        """From the board, if no terminal is at hand."""
        self.messages.append(word)
        if self.is_watching:
            self._enter(before + word + key)
            self.terminal.until(lambda: word in self.terminal.screen)
        else:
            send_message(self.run, before + word)

    def _enter(self, keys):
        """The draft is cut and pasted back, never typed again. It grows, so that an old copy cannot pass for it."""
        if self.draft:
            self.draft += "x"
            keys = f"{_CUT}{keys}{_PASTE_BACK}x"
        self.terminal.send(keys)
        self.terminal.see(self.draft)
