"""The front end: a thin process that owns the terminal, and relays it to a run."""

import os
import select
import signal
import sys
import time
from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path
from typing import TYPE_CHECKING, Any

from pi_textual import __version__
from pi_textual.base.errors import PitError, explain
from pi_textual.runs.link import Frame, Kind, Link
from pi_textual.runs.sockets import RunIsGone, greet
from pi_textual.runs.terminal import INPUT, OUTPUT, VARIABLES, Terminal

if TYPE_CHECKING:
    from subprocess import Popen

_BACKLOG = 1 << 16
_SECONDS_TO_END, _SECONDS_TO_EXIT, _SECONDS_TO_RESTORE = 15, 3, 2
_ENDING = (signal.SIGTERM, signal.SIGINT, signal.SIGQUIT)
_SUSPENDED = "\npit goes on working, and spending, while it is suspended. fg returns to it.\n"


class FrontEnd:
    """`child` is the process behind the link, if this one started it."""

    def __init__(self, link: Link, child: int | None = None) -> None:
        self._link, self._child = link, child
        self._terminal = Terminal()
        self._program: Popen[bytes] | None = None
        # Until the run has drawn something, it may not be reading frames.
        self._is_heard = False
        self._status: int | None = None
        self._out = self._err = ""
        # The signal that is to end the run, and until when that is waited for.
        self._ending: tuple[int, float] | None = None

    def run(self, words: Sequence[str] = (), flags: Sequence[str] = ()) -> int:
        """Gives the exit status. `words` and `flags` are what the command line had for a run that is live already."""
        self._terminal.wait_for_foreground()  # or `pit -c &` would take a run from its terminal, and show nothing
        signals = self._catch_signals()
        try:
            self._say_hello(words, flags)
            while self._status is None:
                self._relay(signals)
        finally:
            self._link.close()
            self._terminal.give_back(self._out)
        with suppress(OSError):
            sys.stderr.write(self._err)
        return self._status

    def _catch_signals(self) -> int:
        """Gives a pipe on which their numbers arrive."""
        reader, writer = os.pipe()
        os.set_blocking(writer, False)
        signal.set_wakeup_fd(writer, warn_on_full_buffer=False)
        for number in (signal.SIGWINCH, signal.SIGTSTP, signal.SIGCONT, signal.SIGCHLD):
            signal.signal(number, _wake)
        for number in (*_ENDING, signal.SIGHUP):
            signal.signal(number, self._stop_waiting_for_terminal)
        return reader

    def _stop_waiting_for_terminal(self, number: int, _frame: object) -> None:
        if not self._is_for_program(number):
            self._terminal.deadline = time.monotonic() + _SECONDS_TO_RESTORE

    def _say_hello(self, words: Sequence[str], flags: Sequence[str]) -> None:
        env = {name: os.environ[name] for name in VARIABLES if name in os.environ}
        self._link.send(Kind.HELLO, size=self._terminal.size, env=env, version=__version__, words=words, flags=flags)

    def _relay(self, signals: int) -> None:
        terminal, link = self._terminal, self._link
        readers: list[Any] = [signals]
        if terminal.is_taken and len(link.outgoing) < _BACKLOG:
            readers.append(INPUT)
        if not self._program and len(terminal.pending) < _BACKLOG:
            readers.append(link)
        writers: list[Any] = [*[OUTPUT] * bool(terminal.pending), *[link] * bool(link.outgoing)]
        readable, writable, _ = select.select(readers, writers, [], 0.2 if self._ending else None)
        if INPUT in readable and (keys := terminal.read()):
            link.send(Kind.KEYS, keys)
        if link in writable:
            link.push()
        if link in readable:
            link.pull()
        if signals in readable:
            for number in os.read(signals, 64):
                self._on_signal(number)
        self._obey_frames()
        if terminal.pending:
            terminal.push()
        self._check_for_end()

    def _obey_frames(self) -> None:
        while self._status is None and not self._program and (frame := self._link.take()):
            if frame.kind == Kind.OUTPUT:
                self._is_heard = True
                self._terminal.take()
                if self._terminal.is_taken:
                    self._terminal.pending += frame.body
            else:
                self._obey(frame)

    def _obey(self, frame: Frame) -> None:
        fields = frame.fields
        match frame.kind:
            case Kind.RELEASE:
                self._terminal.release()
            case Kind.SAY:
                self._terminal.say(fields["text"])
            case Kind.RUN:
                self._start_program(fields["argv"])
            case Kind.SUSPEND:
                self._suspend()
            case Kind.GO:
                self._go_to(Path(fields["socket"]), fields["words"], fields["flags"])
            case Kind.EXIT:
                self._status, self._out, self._err = fields["status"], fields["out"], fields["err"]
                if fields["isOver"] and self._child:
                    self._terminal.release()
                    status_of(self._child)

    def _check_for_end(self) -> None:
        if self._status is not None:
            return
        if self._terminal.is_gone:
            self._status = 128 + signal.SIGHUP
        elif self._link.has_ended and not self._program:
            self._terminal.release()
            self._status, self._err = cause_of_death(self._child)
        elif self._ending and time.monotonic() > self._ending[1]:
            self._status = 128 + self._ending[0]
            self._err = "pit: The run does not answer, and may still be there. See pit agents.\n"
        elif self._ending and len(self._terminal.pending) >= _BACKLOG:  # its last frame is behind all this
            self._terminal.drop_pending()

    def _is_for_program(self, number: int) -> bool:
        """While another program has the terminal, ctrl+c is meant for that program."""
        return self._program is not None and number in (signal.SIGINT, signal.SIGQUIT)

    def _on_signal(self, number: int) -> None:
        if number == signal.SIGHUP:
            self._status = 128 + number
        elif number in _ENDING and not self._is_for_program(number):
            self._end_run(number)
        elif number == signal.SIGCHLD:
            self._reap()
        elif self._program:
            if number == signal.SIGTSTP:  # the program is stopping its whole job
                _stop(os.getpid())
        elif number == signal.SIGWINCH:
            self._link.send(Kind.SIZE, size=self._terminal.size)
        elif number == signal.SIGTSTP:
            self._suspend()
        elif number == signal.SIGCONT and self._terminal.is_taken:  # after a SIGSTOP, a shell may have used it
            self._terminal.make_raw()
            self._come_back()

    def _end_run(self, number: int) -> None:
        self._ending = self._ending or (number, time.monotonic() + _SECONDS_TO_END)
        if self._program:
            self._program.terminate()
        if self._child and not self._is_heard:
            os.kill(self._child, signal.SIGINT if number == signal.SIGQUIT else number)
        else:  # a run that another terminal has taken over does not read this
            self._link.send(Kind.SIGNAL, number=number)

    def _reap(self) -> None:
        if self._program:
            if (status := self._program.poll()) is not None:
                self._program = None
                if self._terminal.is_there():  # if not, that is why the program ended
                    self._come_back(status=status)
        elif not self._child:  # the one that this terminal has left
            with suppress(ChildProcessError):
                os.waitpid(-1, os.WNOHANG)

    def _come_back(self, **outcome: object) -> None:
        self._link.send(Kind.BACK, size=self._terminal.size, **outcome)

    def _start_program(self, argv: Sequence[str]) -> None:
        from subprocess import Popen

        self._terminal.release()
        try:
            self._program = Popen(argv)
        except (OSError, ValueError) as error:
            self._come_back(error=getattr(error, "strerror", None) or str(error))

    def _suspend(self) -> None:
        """Stop the whole job, with any launcher in front of pit. Where no shell could continue it, nothing stops."""
        self._terminal.give_back(_SUSPENDED)
        _stop(0)
        if self._terminal.wait_for_foreground():
            self._come_back()

    def _go_to(self, socket: Path, words: Sequence[str], flags: Sequence[str]) -> None:
        """The run in hand is left only once the other has answered."""
        try:
            link = greet(socket)
        except (PitError, OSError) as error:
            self._come_back(error=explain(error), isGone=isinstance(error, RunIsGone))
            return
        self._link.close()
        self._link, self._child = link, None
        self._say_hello(words, flags)


def cause_of_death(child: int | None) -> tuple[int, str]:
    """The exit status and the message for a run that ended with no last word."""
    status = status_of(child) if child else 1
    how = f"was killed by {signal.Signals(-status).name}" if status < 0 else "has ended"
    return (128 - status if status < 0 else status), f"pit: The run {how}. pit -c opens what it had saved.\n"


def status_of(child: int) -> int:
    """Of one that is exiting. An extension's thread may hold that up, and is not waited for."""
    deadline = time.monotonic() + _SECONDS_TO_EXIT
    while time.monotonic() < deadline:
        found, status = os.waitpid(child, os.WNOHANG)
        if found:
            return os.waitstatus_to_exitcode(status)
        time.sleep(0.002)
    return 1


def _stop(process: int) -> None:
    signal.signal(signal.SIGTSTP, signal.SIG_DFL)
    os.kill(process, signal.SIGTSTP)
    signal.signal(signal.SIGTSTP, _wake)


def _wake(number: int, _frame: object) -> None:
    """The signal's number is written to the pipe for any handler."""
