"""Another pit as a process, spoken to over RPC."""

import asyncio
import json
import signal
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager, suppress
from pathlib import Path

from pi_textual.extensions import Launch, PitError
from pi_textual.extensions.helpers import Json, explain, json_line, signal_group

# One record can hold every message of a run, images included.
_LONGEST_RECORD = 1 << 28
_KEPT_STDERR = 2000
_GRACE_SECONDS = 3


class Child:
    def __init__(self, process: asyncio.subprocess.Process) -> None:
        assert process.stdin and process.stdout and process.stderr
        self._process, self._input, self._output = process, process.stdin, process.stdout
        self._stderr = b""
        self._stderr_reader = asyncio.create_task(self._keep_end_of(process.stderr))

    def send(self, record: Json) -> None:
        if not self._input.is_closing():
            self._input.write(json_line(record))

    async def receive(self) -> Json:
        """The next record. PitError, with the child's last words, if it has gone."""
        while line := await self._output.readline():
            with suppress(ValueError):
                if isinstance(record := json.loads(line), dict):
                    return record
        await self._wait()
        code = self._process.returncode or 0
        how = f"was killed by signal {-code}" if code < 0 else f"exited with status {code}"
        raise PitError(f"its process {how} before it answered.\n{self._stderr.decode(errors='replace')}".strip())

    async def end(self) -> None:
        """It gets a moment to end the commands that it runs, which are in process groups of their own."""
        self._input.close()
        if self._process.returncode is None:
            signal_group(self._process.pid, signal.SIGTERM)
        try:
            await self._wait()
        finally:
            if self._process.returncode is None:
                signal_group(self._process.pid)
            self._stderr_reader.cancel()

    async def _wait(self) -> None:
        with suppress(TimeoutError):
            async with asyncio.timeout(_GRACE_SECONDS):
                await self._output.read()
                await self._process.wait()
                await asyncio.wait([self._stderr_reader])

    async def _keep_end_of(self, stream: asyncio.StreamReader) -> None:
        while data := await stream.read(1 << 16):
            self._stderr = (self._stderr + data)[-_KEPT_STDERR:]


@asynccontextmanager
async def started(launch: Launch, cwd: Path, is_attended: bool) -> AsyncIterator[Child]:
    pipe, parent = asyncio.subprocess.PIPE, "attended" if is_attended else "unattended"
    try:
        process = await asyncio.create_subprocess_exec(
            *launch.argv,
            *("--mode", "rpc", "--no-session"),
            stdin=pipe,
            stdout=pipe,
            stderr=pipe,
            cwd=cwd,
            env={**launch.env, "PI_ENSEMBLE_ROLE": "subagent", "PIT_PARENT": parent},
            limit=_LONGEST_RECORD,
            start_new_session=True,
        )
    except OSError as error:
        raise PitError(f"its process did not start: {explain(error)}.") from error
    child = Child(process)
    try:
        yield child
    finally:
        await child.end()
