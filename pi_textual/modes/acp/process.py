"""A session's process, as the router sees it.

Extensions, the sandbox and a project's packages and proxy all change their process: its folder, environment and import
path. In a process of its own, a session is the pit that a terminal in its folder would start.
"""

import asyncio
import json
import os
import sys
import threading
import time
from contextlib import suppress
from pathlib import Path

from pi_textual.base.errors import PitError, explain
from pi_textual.base.files import Json
from pi_textual.base.paths import Folders
from pi_textual.modes.acp.wire import RequestId, Wire, encode
from pi_textual.runtime.options import API_KEY_VARIABLE, Options

# The first argument of a session's process. The router's own follow.
SESSION_FLAG = "--acp-session"
# More than a session gives its extensions, jobs and commands to end in.
SECONDS_TO_END = 30


class SessionProcess:
    """Its lines go to the editor as they are. Every request gets an answer, whatever becomes of the process."""

    def __init__(
        self, options: Options, wire: Wire, cwd: Path, session_id: str | None, after: "SessionProcess | None"
    ) -> None:
        """It starts once `after`, which has the session's file, has ended. A new session has no id until it answers."""
        self.id = session_id
        self.is_closed = False
        self._wire = wire
        self._is_open = False
        self._unanswered: list[RequestId] = []
        self._outgoing: asyncio.Queue[bytes | None] = asyncio.Queue()
        self.ended = asyncio.create_task(self._run(_environment(options, cwd), after))

    def ask(self, request_id: RequestId, method: str, params: Json) -> None:
        self.tell({"id": request_id, "method": method, "params": params})
        self._unanswered.append(request_id)

    def tell(self, message: Json) -> None:
        if not self.is_closed:
            self._outgoing.put_nowait(encode(**message))

    def close(self) -> asyncio.Task[None]:
        self.is_closed = True
        self._outgoing.put_nowait(None)
        return self.ended

    async def _run(self, env: dict[str, str], after: "SessionProcess | None") -> None:
        if after:
            await after.ended
        try:
            status = await self._relay(env)
            problem = f"The session's process ended with status {status}. Load it again to go on."
        except OSError as error:
            problem = f"Cannot start the session's process: {explain(error)}."
        self.is_closed = True
        for request_id in self._unanswered:
            self._wire.refuse(request_id, PitError(problem))

    async def _relay(self, env: dict[str, str]) -> int:
        pipe = asyncio.subprocess.PIPE
        # -P keeps the files of the folder from being imported in place of pit's libraries.
        argv = [sys.executable, "-P", "-m", "pi_textual", SESSION_FLAG, *sys.argv[1:]]
        process = await asyncio.create_subprocess_exec(*argv, stdin=pipe, stdout=pipe, env=env, limit=sys.maxsize)
        assert process.stdout
        feeding = asyncio.create_task(self._feed(process))
        try:
            while (line := await process.stdout.readline()).endswith(b"\n"):
                with suppress(ValueError):  # a site hook may print before pit has taken the output
                    self._note(json.loads(line))
                    self._wire.write(line)
            return await process.wait()
        finally:
            feeding.cancel()

    async def _feed(self, process: asyncio.subprocess.Process) -> None:
        assert process.stdin
        while line := await self._outgoing.get():
            process.stdin.write(line)
        process.stdin.close()
        await asyncio.sleep(SECONDS_TO_END)
        with suppress(ProcessLookupError):
            process.kill()

    def _note(self, message: Json) -> None:
        if "method" in message or message["id"] not in self._unanswered:
            return
        is_first = message["id"] == self._unanswered[0] and not self._is_open
        self._unanswered.remove(message["id"])
        if is_first and "result" in message:
            self._is_open, self.id = True, message["result"].get("sessionId", self.id)
        elif is_first:
            self.close()


def end_with_the_router() -> None:
    """In a session's process. A router that was killed cannot end one that is stuck."""
    router = os.getppid()

    def watch() -> None:
        while os.getppid() == router:
            time.sleep(1)
        time.sleep(SECONDS_TO_END)
        os._exit(1)

    threading.Thread(target=watch, daemon=True).start()


def _environment(options: Options, cwd: Path) -> dict[str, str]:
    env = {**os.environ, "PWD": str(cwd)}
    # Or each project would have its own, and could bring it along.
    for name in ("PI_CODING_AGENT_DIR", "PI_CODING_AGENT_SESSION_DIR"):
        if env.get(name):
            env[name] = str(Folders.locate(os.environ, Path.cwd()).resolve(env[name]))
    if options.api_key:
        env[API_KEY_VARIABLE] = options.api_key
    return env
