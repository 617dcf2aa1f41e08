"""Live runs: looking at real ones, ending them, and a stand-in with a fixed report for the board."""

import json
import select
import threading
import time
from contextlib import suppress

import psutil

from pi_textual.runs.entries import Entry, OwnEntry, live_entries
from pi_textual.runs.link import PROTOCOL, Kind, Link
from pi_textual.runs.requests import survey
from tests.fakes.command import run_pit


def wait_until(condition, patience=40):
    deadline = time.monotonic() + patience
    while not (found := condition()):
        assert time.monotonic() < deadline, "still waiting"
        time.sleep(0.02)
    return found


def is_gone(pid):
    try:
        return psutil.Process(pid).status() == psutil.STATUS_ZOMBIE
    except psutil.NoSuchProcess:
        return True


def kill_family(pid):
    with suppress(psutil.NoSuchProcess):
        family = [psutil.Process(pid), *psutil.Process(pid).children(recursive=True)]
        for each in family:
            with suppress(psutil.NoSuchProcess):
                each.kill()
        wait_until(lambda: all(is_gone(each.pid) for each in family))


def kill_runs(folders):
    for entry in live_entries(folders):
        if entry.pid not in (0, psutil.Process().pid):
            kill_family(entry.pid)


def reports(folders, state=None):
    return [each for each in survey(live_entries(folders), 10) if state in (None, each.state)]


def listed(folders):
    return json.loads(run_pit(folders, "agents", "--json").stdout)


class StandIn:
    """Answers as a run would. It notes what it is sent, and with `error` refuses it."""

    def __init__(self, folders, name, cwd, *, protocol=PROTOCOL, is_hung=False, error=None, **report):
        self.report, self.messages, self.error = report, [], error
        self._protocol, self._is_hung, self._is_over = protocol, is_hung, threading.Event()
        self._entry = OwnEntry(folders, Entry(f"id-of-{name}", name, str(cwd), f"{cwd}/session.jsonl", 0, True))
        self._thread = threading.Thread(target=self._serve)

    def __enter__(self):
        self._thread.start()
        return self

    def __exit__(self, *_):
        self._is_over.set()
        self._thread.join()

    def _serve(self):
        link = None
        while not self._is_over.is_set():
            if self._is_hung:
                self._is_over.wait()
            elif select.select([self._entry.listener], [], [], 0.02)[0]:
                link = Link(self._entry.listener.accept()[0])
                link.send(Kind.GREETING, protocol=self._protocol, version="9.0", isClosing=False)
                self._answer(link, link.receive(10))
                if not self._is_over.is_set():
                    link.close()
        self._entry.remove()
        self._entry.listener.close()
        if link:
            link.close()

    def _answer(self, link, frame):
        if frame and frame.kind == Kind.ASK:
            link.send(Kind.REPLY, **self.report)
        elif frame and frame.kind == Kind.SEND:
            self.messages.append(frame.fields["text"])
            link.send(Kind.REPLY, error=self.error, isQueued=False)
        elif frame and frame.kind == Kind.STOP:
            self._is_over.set()
