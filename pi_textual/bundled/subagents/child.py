"""Another pit as a process, spoken to over RPC."""

import asyncio
import json
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager, suppress
from pathlib import Path

from pi_textual.extensions import Launch, PitError
from pi_textual.extensions.helpers import Json, Service, json_line, running_service

# One record can hold every message of a run, images included.
_LONGEST_RECORD = 1 << 28
_SECONDS_TO_EXIT = 3


class Child:
    def __init__(self, service: Service) -> None:
        self._service = service

    def send(self, record: Json) -> None:
        self._service.send(json_line(record))

    def answer(self, dialog_id: str, **fields: object) -> None:
        self.send({"type": "extension_ui_response", "id": dialog_id, **fields})

    async def receive(self) -> Json:
        """The next record. PitError, with the child's last words, if it has gone."""
        while line := await self._service.read_line():
            with suppress(ValueError):
                if isinstance(record := json.loads(line), dict):
                    return record
        how = "closed its output"
        with suppress(TimeoutError):
            how = await asyncio.wait_for(self._service.wait(), _SECONDS_TO_EXIT)
        raise PitError(f"its process {how} before it answered.\n{self._service.stderr}".strip())


@asynccontextmanager
async def started(launch: Launch, cwd: Path, has_screen: bool) -> AsyncIterator[Child]:
    argv = [*launch.argv, "--mode", "rpc", "--no-session"]
    # The child reads these as `pi.parent`.
    env = {**launch.env, "PI_ENSEMBLE_ROLE": "subagent", "PIT_PARENT": "attended" if has_screen else "unattended"}
    async with running_service(argv, cwd, env, _LONGEST_RECORD) as service:
        yield Child(service)
