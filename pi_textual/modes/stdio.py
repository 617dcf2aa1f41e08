"""The standard streams and signals of a headless run."""

import asyncio
import json
import os
import select
import signal
import sys
import threading
from collections.abc import Callable, Coroutine, Iterator
from contextlib import suppress
from pathlib import Path
from typing import Any, BinaryIO, NamedTuple

from pi_textual.base.files import Json

LONGEST_LINE = 64 << 20
_SECONDS_FOR_THE_READER = 3


class BadLine(NamedTuple):
    problem: str
    is_json: bool = False


def read_records(receive: Callable[[Json | BadLine], object], at_end: Callable[[], object]) -> None:
    """Read standard input in a thread, one JSON object a line. Both functions are called on the event loop."""
    loop = asyncio.get_running_loop()
    # Or a program that an extension runs would inherit the input, and take messages from it.
    descriptor = os.dup(0)
    with Path(os.devnull).open("rb") as nothing:
        os.dup2(nothing.fileno(), 0)

    def read() -> None:
        with suppress(RuntimeError):  # the loop has closed
            with suppress(OSError), os.fdopen(descriptor, "rb") as stream:
                for line in read_lines(stream):
                    loop.call_soon_threadsafe(receive, _parse(line))
            loop.call_soon_threadsafe(at_end)

    threading.Thread(target=read, daemon=True).start()


def read_lines(stream: BinaryIO, limit: int = LONGEST_LINE) -> Iterator[bytes | None]:
    """Only LF ends a line. One over the limit is read to its end in pieces, and given as None."""
    while line := stream.readline(limit + 1):
        if len(line) > limit and not line.endswith(b"\n"):
            while line and not line.endswith(b"\n"):
                line = stream.readline(1 << 20)
            yield None
        elif not line.isspace():
            yield line


def _parse(line: bytes | None) -> Json | BadLine:
    if line is None:
        return BadLine(f"the line is longer than {LONGEST_LINE >> 20} MB.")
    try:
        record = json.loads(line)
    except (ValueError, RecursionError) as error:
        return BadLine(str(error))
    return record if isinstance(record, dict) else BadLine("expected a JSON object.", is_json=True)


class ProtocolOut:
    """Takes standard output for itself. From then on a stray `print`, or a child that inherits it, goes to stderr."""

    def __init__(self) -> None:
        sys.stdout.flush()
        self._descriptor = os.dup(1)
        self.is_terminal = os.isatty(1)
        os.dup2(2, 1)
        self.on_broken: Callable[[], object] = lambda: None

    def write(self, data: bytes) -> None:
        """It waits for a slow reader, which holds the agent back rather than piling up events."""
        try:
            view = memoryview(data)
            while view:
                # Short waits, and writes that cannot block: a signal that lands on another thread interrupts neither.
                if select.select([], [self._descriptor], [], 0.1)[1]:
                    with suppress(BlockingIOError):
                        view = view[os.write(self._descriptor, view[: select.PIPE_BUF]) :]
        except OSError as error:
            if not isinstance(error, BrokenPipeError):
                print(f"pit: Cannot write to standard output: {error.strerror}.", file=sys.stderr)
            self.discard()
            self.on_broken()

    def discard(self) -> None:
        """Send the rest nowhere. From a signal handler, that also ends a write that waits."""
        os.dup2(os.open(os.devnull, os.O_WRONLY), self._descriptor, inheritable=False)


def run_until_signalled(main: Coroutine[Any, Any, int], out: ProtocolOut) -> int:
    """A first signal cancels `main`, so that it saves and ends its children; a second one exits at once."""

    async def supervise() -> int:
        task = asyncio.create_task(main)
        received: list[int] = []

        def stop(number: int, _frame: object = None) -> None:
            if not received:
                task.get_loop().call_soon_threadsafe(task.cancel)
                signal.alarm(_SECONDS_FOR_THE_READER)
            elif number != signal.SIGPIPE:
                os._exit(128 + number)
            received.append(number)

        # The loop's own handler makes a signal wake it, but would not run while a write waits for its reader.
        for number in (signal.SIGINT, signal.SIGTERM, signal.SIGHUP):
            task.get_loop().add_signal_handler(number, lambda: None)
            signal.signal(number, stop)
        signal.signal(signal.SIGALRM, lambda *_: out.discard())
        out.on_broken = lambda: stop(signal.SIGPIPE)
        await asyncio.wait([task])
        signal.alarm(0)
        return 128 + received[0] if received else task.result()

    return asyncio.run(supervise())
