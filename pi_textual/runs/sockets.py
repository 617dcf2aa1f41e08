"""Reaching a run's socket."""

import os
import socket
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from pi_textual.base.errors import PitError
from pi_textual.runs.link import PROTOCOL, Link

_LONGEST_ADDRESS = 100  # macOS has room for 104 bytes
_SECONDS_TO_GREET, _SECONDS_TO_CLOSE = 5, 20


class RunIsGone(PitError):
    def __init__(self) -> None:
        super().__init__("That run has ended.")


class RunIsSilent(PitError):
    def __init__(self) -> None:
        super().__init__("That run does not answer. Try again, or end it with pit agents stop.")


class OtherVersion(PitError):
    def __init__(self, version: object) -> None:
        super().__init__(
            f"That run is pit {version}, which this version cannot talk to. It goes on untouched. "
            "When it is done, end it with pit agents stop, and open its session again."
        )


def listen(path: Path) -> socket.socket:
    listener = socket.socket(socket.AF_UNIX)
    try:
        with _address_of(path) as address:
            listener.bind(address)
        path.chmod(0o600)
        listener.listen()
        listener.setblocking(False)
    except OSError:
        listener.close()
        raise
    return listener


def connect(path: Path) -> Link:
    """It does not wait. BlockingIOError if the run is there but takes no more connections."""
    connection = socket.socket(socket.AF_UNIX)
    try:
        connection.setblocking(False)
        with _address_of(path) as address:
            connection.connect(address)
    except OSError:
        connection.close()
        raise
    return Link(connection)


def greet(path: Path) -> Link:
    """Blocking. A link to a run that is listening and speaks this protocol. One that is ending is waited for."""
    try:
        link = connect(path)
    except (FileNotFoundError, ConnectionRefusedError):
        raise RunIsGone from None
    except BlockingIOError:
        raise RunIsSilent from None
    try:
        _check_greeting(link)
    except BaseException:
        link.close()
        raise
    return link


def _check_greeting(link: Link) -> None:
    try:
        greeting = link.receive(_SECONDS_TO_GREET)
        if greeting and greeting.fields["isClosing"]:
            greeting = link.receive(_SECONDS_TO_CLOSE)
    except TimeoutError:
        raise RunIsSilent from None
    if greeting is None:
        raise RunIsGone
    if greeting.fields["protocol"] != PROTOCOL:
        raise OtherVersion(greeting.fields["version"])


@contextmanager
def _address_of(path: Path) -> Iterator[str]:
    """A long path is reached through a link that lasts for the call. $TMPDIR may itself be too long for that."""
    if len(os.fsencode(path)) <= _LONGEST_ADDRESS:
        yield str(path)
        return
    from tempfile import TemporaryDirectory

    with TemporaryDirectory(prefix="pit-", dir="/tmp") as folder:
        Path(folder, "runs").symlink_to(path.parent)
        yield f"{folder}/runs/{path.name}"
