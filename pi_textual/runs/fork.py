"""Puts the app in a background process of its own. This must come before any thread, and before the heavy imports."""

import io
import os
import signal
import socket
import sys
from collections.abc import Callable, Sequence
from contextlib import suppress
from pathlib import Path
from typing import Any

from pi_textual.base.errors import PitError, exit_status, trying_to
from pi_textual.base.text import sanitize
from pi_textual.runs.link import Kind, Link
from pi_textual.runs.sockets import RunIsGone

_SECONDS_FOR_LAST_WORDS, _SECONDS_FOR_THREADS = 2, 10


class Caller:
    """In the background process: whoever is to get its exit status and what it prints. Attaching changes `link`."""

    def __init__(self, link: Link, hello: dict[str, Any] | None) -> None:
        self.link: Link | None = link
        # None for `--bg`, whose caller has no terminal to offer.
        self.hello = hello
        self._inherited = _inherited_descriptors()
        self._out, self._err = io.StringIO(), io.StringIO()
        sys.stdout, sys.stderr = self._out, self._err
        _point_nowhere((0, 1, 2))

    def say(self, text: str) -> None:
        if self.link:
            self.link.send(Kind.SAY, text=f"pit: {sanitize(text)}\n")

    def send_to(self, socket: Path, words: Sequence[str], flags: Sequence[str]) -> None:
        """Blocking. Have the front end attach to another run. Raises RunIsGone if that one has just ended."""
        assert self.link and self.hello
        self.link.send(Kind.GO, socket=str(socket), words=words, flags=flags)
        while frame := self.link.receive():
            if frame.kind == Kind.BACK and "error" in frame.fields:
                self.hello["size"] = frame.fields["size"]
                raise RunIsGone() if frame.fields["isGone"] else PitError(frame.fields["error"])

    def drop_descriptors(self) -> None:
        """A pipe or a lock of the calling script must not be held for hours."""
        _point_nowhere(self._inherited)
        self._inherited = []

    def let_go(self, out: str, err: str) -> None:
        """For `--bg`, once start-up has read what it needs."""
        self.drop_descriptors()
        if self.link:
            self.link.send(Kind.EXIT, status=0, out=out, err=err, isOver=False)
            self.link.flush(_SECONDS_FOR_LAST_WORDS)
            self.link.close()
            self.link = None

    def say_goodbye(self, status: int) -> None:
        if self.link:
            self.link.send(Kind.EXIT, status=status, out=self._out.getvalue(), err=self._err.getvalue(), isOver=True)
            self.link.flush(_SECONDS_FOR_LAST_WORDS)


def run_in_background(app: Callable[[Caller], int], *, has_terminal: bool) -> int:
    """Returns in both processes, with the status to exit with."""
    near, far = socket.socketpair()
    signal.signal(signal.SIGCHLD, signal.SIG_DFL)  # inherited as ignored, it would lose every exit status
    if child := os.fork():
        from pi_textual.runs.front_end import FrontEnd

        far.close()
        return FrontEnd(Link(near), child).run() if has_terminal else _wait_for_start(Link(near), child)
    near.close()
    os.setsid()
    link = Link(far)
    hello = link.receive() if has_terminal else None
    if has_terminal and not hello:
        return 1
    caller, status = Caller(link, hello.fields if hello else None), 1
    try:
        status = exit_status(lambda: app(caller))
    except Exception:
        import traceback

        traceback.print_exc()
    caller.say_goodbye(status)
    signal.alarm(_SECONDS_FOR_THREADS)  # nobody could see or end a process that one of them kept alive
    return status


def _wait_for_start(link: Link, child: int) -> int:
    from pi_textual.runs.front_end import cause_of_death, status_of

    try:
        while (frame := link.receive()) and frame.kind == Kind.SAY:
            sys.stderr.write(frame.fields["text"])
    except KeyboardInterrupt:
        os.kill(child, signal.SIGINT)
        raise
    if frame is None:
        status, problem = cause_of_death(child)
        sys.stderr.write(problem)
        return status
    fields = frame.fields
    if fields["isOver"]:
        status_of(child)
    sys.stderr.write(fields["err"])
    with trying_to("print the id of the run that has started,", fields["out"].strip()):
        os.write(1, fields["out"].encode(errors="replace"))
    return int(fields["status"])


def _inherited_descriptors() -> list[int]:
    """Python's own are never inheritable."""
    found = []
    with suppress(OSError):
        for descriptor in [int(each.name) for each in Path("/dev/fd").iterdir()]:
            with suppress(OSError):
                if descriptor > 2 and os.get_inheritable(descriptor):
                    found.append(descriptor)
    return found


def _point_nowhere(descriptors: Sequence[int]) -> None:
    nowhere = os.open(os.devnull, os.O_RDWR)
    for descriptor in descriptors:
        os.dup2(nowhere, descriptor, inheritable=descriptor <= 2)
    if nowhere not in descriptors:
        os.close(nowhere)
