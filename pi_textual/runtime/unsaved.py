"""The sessions that could not be written, the current one or not. Each is tried again until there is room."""

import asyncio
from collections.abc import Callable
from pathlib import Path

from pi_textual.base.errors import PitError
from pi_textual.sessions.session import Session
from pi_textual.sessions.temporary import TemporaryFiles

_RETRY_SECONDS = 1


class Unsaved:
    def __init__(self, temporary: TemporaryFiles, report: Callable[[str], None]) -> None:
        self._temporary, self._report = temporary, report
        self._sessions: list[Session] = []
        self._timer: asyncio.TimerHandle | None = None

    def watch(self, session: Session) -> None:
        """For the session that has just become the current one."""
        if not (file := session.file):
            return

        def remember() -> None:
            self._report(
                f"Cannot save the session to {file.path}: {file.failure}. pit goes on, and saves it when it can."
            )
            self._sessions += [] if session in self._sessions else [session]
            self._retry_later()

        file.reopen()
        file.on_trouble = remember
        file.on_move = lambda old: self._report(f"Something else is now in {old}. The session goes on in {file.path}.")

    def retry(self) -> list[str]:
        """Gives a line for each session that still cannot be saved."""
        for file in [each.file for each in self._sessions if each.file and each.file.failure]:
            file.flush()
        self._sessions = [each for each in self._sessions if each.file and each.file.failure]
        if self._sessions:
            self._retry_later()
        return [f"{each.path}: {each.file.failure}." for each in self._sessions if each.file]

    def find(self, path: Path) -> Session | None:
        """A session that was left, if memory has more of it than its file."""
        for session in self._sessions:
            if session.file and session.file.failure and session.file.path.resolve() == path.resolve():
                return session
        return None

    async def close(self) -> None:
        lines = self.retry()
        if self._timer:
            self._timer.cancel()
        for session, line in zip(self._sessions, lines, strict=True):
            try:
                copy = await asyncio.to_thread(self._temporary.copy_of, session)
                rescue = f"A whole copy is in {copy}. When there is room, bring it back with /import."
            except PitError:
                rescue = "They are lost."
            self._report(f"The latest messages could not be saved to {line} {rescue}")
            if session.file:
                session.file.unlock()

    def _retry_later(self) -> None:
        if self._timer:
            self._timer.cancel()
        self._timer = asyncio.get_running_loop().call_later(_RETRY_SECONDS, self.retry)
