"""What can be asked of a run without attaching to it. All of it blocks."""

import selectors
import time
from collections.abc import Iterator, Sequence
from contextlib import ExitStack, closing, suppress
from typing import Any, Literal, NamedTuple

from pi_textual.base.errors import PitError
from pi_textual.runs.entries import Entry, is_alive
from pi_textual.runs.link import PROTOCOL, Kind, Link
from pi_textual.runs.sockets import OtherVersion, RunIsGone, RunIsSilent, connect, greet

LONGEST_MESSAGE = 1 << 20
_SECONDS_TO_REPLY, _SECONDS_TO_STOP, _SECONDS_AFTER_SIGNAL = 30, 15, 5
State = Literal["idle", "working", "needs you", "done"]
_URGENCY: tuple[State, ...] = ("needs you", "working", "done", "idle")


class Report(NamedTuple):
    """How a run stands. If it did not say, `trouble` has the reason and the rest is as for a run that just began."""

    entry: Entry
    state: State = "working"
    # The question, the task in hand or the answer.
    text: str = ""
    # When it came to this state.
    since: float | None = None
    branch: str | None = None
    is_attached: bool = False
    cost: float = 0
    todos_done: int = 0
    todos_total: int = 0
    todo: str = ""
    pins: Sequence[dict[str, Any]] = ()
    trouble: str = ""


def by_urgency(report: Report) -> tuple[int, float, str]:
    """A key for sorting. Among equals, the one that has been in its state for longest is first."""
    return _URGENCY.index(report.state), report.since or 0, report.entry.id


def survey(entries: Sequence[Entry], seconds: float) -> Iterator[Report]:
    """Each run's report as it arrives, and at the end those that gave none. A run that is ending is left out."""
    deadline = time.monotonic() + seconds
    with ExitStack() as stack:
        waiting = stack.enter_context(selectors.DefaultSelector())
        for entry in entries:
            try:
                link = stack.enter_context(closing(connect(entry.socket)))
            except OSError:
                if is_alive(entry.file):
                    yield Report(entry, trouble="not answering")
                continue
            waiting.register(link, selectors.EVENT_READ, (link, entry))
        while waiting.get_map() and (left := deadline - time.monotonic()) > 0:
            for key, _ in waiting.select(left):
                link, entry = key.data
                report = _read_report(link, entry)
                if report or link.has_ended:
                    waiting.unregister(link)
                if report:
                    yield report
        for key in waiting.get_map().values():
            yield Report(key.data[1], trouble="not answering")


def _read_report(link: Link, entry: Entry) -> Report | None:
    link.pull()
    if (frame := link.take()) is None:
        return None
    fields = frame.fields
    if frame.kind == Kind.REPLY:
        return Report(entry, **{name: fields[name] for name in Report._fields if name in fields})
    if fields["isClosing"]:
        link.has_ended = True
    elif fields["protocol"] != PROTOCOL:
        return Report(entry, trouble=f"runs pit {fields['version']}")
    else:
        link.send(Kind.ASK)
    return None


def send_message(entry: Entry, text: str) -> str:
    """It is a prompt, never a command. Gives a sentence on what became of it."""
    if len(text) > LONGEST_MESSAGE:
        raise PitError(f"A message can have {LONGEST_MESSAGE:,} characters. Put the text in a file, and name that.")
    with closing(greet(entry.socket)) as link:
        link.send(Kind.SEND, text=text)
        link.flush(_SECONDS_TO_REPLY)
        try:
            reply = link.receive(_SECONDS_TO_REPLY)
        except TimeoutError:
            raise PitError("That run has not confirmed the message. Attach to see whether it arrived.") from None
    if reply is None:
        raise RunIsGone
    if error := reply.fields.get("error"):
        raise PitError(error)
    if not reply.fields["isQueued"]:
        return f"Sent to {entry.name}."
    return f"Queued for {entry.name}{', which waits on a dialog. Attach to answer that' * reply.fields['hasDialog']}."


def stop_run(entry: Entry) -> None:
    """Returns when it has ended. One that will not listen gets SIGTERM, and then SIGKILL."""
    try:
        with closing(greet(entry.socket)) as link:
            link.send(Kind.STOP)
            link.receive(_SECONDS_TO_STOP)
    except (RunIsGone, RunIsSilent, OtherVersion, TimeoutError):
        if is_alive(entry.file):
            _end_process(entry)


def _end_process(entry: Entry) -> None:
    import psutil

    try:
        process = psutil.Process(entry.pid)
        is_the_run = any(each.path == str(entry.file.resolve()) for each in process.open_files())
    except psutil.Error:
        is_the_run = False
    if not is_the_run:
        raise PitError("That run is on another machine or in a container. Stop it from there.")
    with suppress(psutil.Error):
        family = [process, *process.children(recursive=True)]
        process.terminate()
        process.resume()
        deadline = time.monotonic() + _SECONDS_AFTER_SIGNAL
        while is_alive(entry.file):
            if time.monotonic() > deadline:
                for each in family:
                    with suppress(psutil.Error):
                        each.kill()
                return
            time.sleep(0.05)
