"""Running a program to its end, with no shell, no terminal and bounded time and output."""

import asyncio
import os
import signal
import subprocess
from collections.abc import Mapping, Sequence
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

from pi_textual.base.errors import PitError


class ProcessError(PitError):
    """The program could not start, ran out of time, or printed too much."""


class Completed(NamedTuple):
    code: int
    stdout: str
    stderr: str


def signal_group(leader: int, number: int = signal.SIGKILL) -> None:
    """Signal a process that was started in a session of its own, and its descendants."""
    with suppress(ProcessLookupError, PermissionError):
        os.killpg(leader, number)


def cannot_run(program: str, cwd: Path | None, error: OSError | ValueError) -> ProcessError:
    if isinstance(error, ValueError):
        return ProcessError(f"Cannot run {program}: {error}.")
    where = f" in {cwd}" if cwd and str(error.filename) == str(cwd) else ""
    return ProcessError(f"Cannot run {program}{where}: {error.strerror}.")


class _Capture(asyncio.SubprocessProtocol):
    def __init__(self, max_bytes: int) -> None:
        self.output = {1: bytearray(), 2: bytearray()}
        self.room = max_bytes
        self.ended = asyncio.Event()
        self.exited = asyncio.Event()

    def pipe_data_received(self, fd: int, data: bytes) -> None:
        self.room -= len(data)
        if self.room < 0:
            self.ended.set()
        else:
            self.output[fd] += data

    def process_exited(self) -> None:
        self.exited.set()

    def connection_lost(self, exc: Exception | None) -> None:
        self.ended.set()


async def run_program(
    argv: Sequence[str],
    *,
    cwd: Path | None = None,
    env: Mapping[str, str] | None = None,
    stdin: bytes = b"",
    timeout: float | None = 10,
    max_bytes: int = 1 << 20,
) -> Completed:
    """Raises ProcessError. On a time-out, too much output or cancellation, the program and its children are ended."""
    source = subprocess.PIPE if stdin else subprocess.DEVNULL
    try:
        transport, capture = await asyncio.get_running_loop().subprocess_exec(
            lambda: _Capture(max_bytes), *argv, stdin=source, cwd=cwd, env=env, start_new_session=True
        )
    except (OSError, ValueError) as error:
        raise cannot_run(argv[0], cwd, error) from error
    if isinstance(pipe := transport.get_pipe_transport(0), asyncio.WriteTransport):
        pipe.write(stdin)
        pipe.close()
    try:
        await asyncio.wait_for(capture.ended.wait(), timeout)
    except TimeoutError:
        raise ProcessError(f"{argv[0]} did not finish within {timeout:g} seconds.") from None
    finally:
        if not capture.ended.is_set() or capture.room < 0:
            signal_group(transport.get_pid())
            await capture.exited.wait()
        transport.close()
    if capture.room < 0:
        raise ProcessError(f"{argv[0]} printed more than {max_bytes:,} bytes.")
    stdout, stderr = (each.decode(errors="replace") for each in capture.output.values())
    return Completed(transport.get_returncode() or 0, stdout, stderr)
