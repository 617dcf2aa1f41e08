"""A program that pit speaks to in lines, over its standard input and output. It ends when pit does."""

import asyncio
import signal
import subprocess
import threading
from collections.abc import AsyncIterator, Mapping, Sequence
from contextlib import AsyncExitStack, asynccontextmanager, suppress
from pathlib import Path

from pi_textual.base.errors import PitError
from pi_textual.base.process import cannot_run, signal_group
from pi_textual.base.text import sanitize
from pi_textual.base.units import format_bytes
from pi_textual.tools.guardian import Guardian, groups_under
from pi_textual.tools.process import within

_KEPT_STDERR = 4000
# To leave by itself once its input has ended, and then to leave when it is told to.
_PATIENCE_SECONDS, _GRACE_SECONDS = 0.5, 2.5
_DRAIN_SECONDS = 0.25


class _Tail(asyncio.Protocol):
    def __init__(self) -> None:
        self.data = b""
        self.is_cut = False
        self.ended = asyncio.Event()

    def data_received(self, data: bytes) -> None:
        self.is_cut |= len(self.data) + len(data) > _KEPT_STDERR
        self.data = (self.data + data)[-_KEPT_STDERR:]

    def connection_lost(self, exc: Exception | None) -> None:
        self.ended.set()


class Service:
    """`running_service` makes one."""

    _input: asyncio.WriteTransport

    def __init__(self, process: subprocess.Popen[bytes], longest_line: int) -> None:
        self._process, self._longest_line = process, longest_line
        self._output, self._stderr = asyncio.StreamReader(longest_line), _Tail()
        self._exited = asyncio.Event()

    @property
    def stderr(self) -> str:
        """The end of it. A first word that was cut is left out, as half a key could not be masked."""
        words = self._stderr.data.decode(errors="replace")
        return sanitize("".join(words.split(maxsplit=1)[1:]) if self._stderr.is_cut else words).strip()

    def send(self, line: bytes) -> None:
        if not self._input.is_closing():
            self._input.write(line)

    async def read_line(self) -> bytes:
        """Empty at the end. PitError for one that is too long."""
        await asyncio.sleep(0)  # or a flood of lines would hold the event loop
        try:
            return await self._output.readline()
        except ValueError:
            raise PitError(f"It sent a line of more than {format_bytes(self._longest_line)}.") from None

    async def wait(self) -> str:
        """For it to exit, and a moment for the last of its output. Says how, as in `exited with status 1`."""
        await self._exited.wait()
        await within(_DRAIN_SECONDS, self._stderr.ended)
        code = self._process.returncode
        return f"was killed by signal {-code}" if code < 0 else f"exited with status {code}"

    async def _attach(self, stack: AsyncExitStack) -> None:
        loop, process = asyncio.get_running_loop(), self._process
        assert process.stdin and process.stdout and process.stderr
        for pipe in (process.stdin, process.stdout, process.stderr):
            stack.callback(pipe.close)
        stack.callback(self._kill)
        threading.Thread(target=self._reap, args=[loop], daemon=True).start()
        with suppress(OSError):  # no more processes can be had, and it is better off running
            stack.callback(Guardian(process.pid, process.stderr.fileno()).release)
        for protocol, pipe in (
            (asyncio.StreamReaderProtocol(self._output), process.stdout),
            (self._stderr, process.stderr),
        ):
            transport, _ = await loop.connect_read_pipe(lambda it=protocol: it, pipe)  # type: ignore[misc]
            stack.callback(transport.close)
        self._input, _ = await loop.connect_write_pipe(asyncio.Protocol, process.stdin)
        stack.push_async_callback(self._end)

    async def _end(self) -> None:
        # Before anything exits, as an orphan may no longer be found.
        groups = groups_under(self._process.pid, has_exited=self._exited.is_set())
        try:
            self._input.close()
            await within(_PATIENCE_SECONDS, self._exited, self._stderr.ended)
            for group in groups:
                signal_group(group, signal.SIGTERM)
            await within(_GRACE_SECONDS, self._exited, self._stderr.ended)
        finally:
            for group in groups:
                signal_group(group)
            if self._input.get_write_buffer_size():
                self._input.abort()
        await within(_DRAIN_SECONDS, self._exited)

    def _kill(self) -> None:
        if self._process.returncode is None:
            signal_group(self._process.pid)

    def _reap(self, loop: asyncio.AbstractEventLoop) -> None:
        self._process.wait()
        with suppress(RuntimeError):  # the loop has closed
            loop.call_soon_threadsafe(self._exited.set)


@asynccontextmanager
async def running_service(
    argv: Sequence[str], cwd: Path, env: Mapping[str, str], longest_line: int
) -> AsyncIterator[Service]:
    """PitError if it cannot start. On leaving, its input ends; then it and all that it started are ended."""
    pipe = subprocess.PIPE
    try:
        # Not asyncio's: cancelled while it starts a process, it would leave that one's children.
        process = subprocess.Popen(argv, stdin=pipe, stdout=pipe, stderr=pipe, cwd=cwd, env=env, start_new_session=True)
    except (OSError, ValueError) as error:
        raise cannot_run(argv[0], cwd, error) from error
    service = Service(process, longest_line)
    async with AsyncExitStack() as stack:
        await service._attach(stack)
        yield service
