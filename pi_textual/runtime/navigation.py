"""Moving between sessions."""

import asyncio
from pathlib import Path
from typing import Literal

from pi_textual.base.errors import PitError
from pi_textual.base.part import part
from pi_textual.base.text import one_line
from pi_textual.extensions.broadcast import Broadcast
from pi_textual.extensions.events import SessionDeleted
from pi_textual.extensions.ui import Display
from pi_textual.runtime.lifecycle import Lifecycle
from pi_textual.runtime.requested import locate_session
from pi_textual.runtime.unsaved import Unsaved
from pi_textual.runtime.workspace import Workspace
from pi_textual.sessions.current import Current
from pi_textual.sessions.file import require_header
from pi_textual.sessions.listing import Listed, delete_session, list_sessions
from pi_textual.sessions.projection import prompts_in
from pi_textual.sessions.session import Session
from pi_textual.sessions.store import SessionStore
from pi_textual.sessions.temporary import TemporaryFiles
from pi_textual.sessions.view import SessionView


@part
class Navigator:
    """Each move ends the run first, and gives False if an extension cancelled it."""

    _lifecycle: Lifecycle
    _store: SessionStore
    _unsaved: Unsaved
    _temporary: TemporaryFiles
    _current: Current
    _workspace: Workspace
    _events: Broadcast
    _display: Display

    @property
    def are_saved(self) -> bool:
        """False with `--no-session`."""
        return self._store.persist

    def retry_saving(self) -> list[str]:
        """Gives a line for each session that still cannot be saved."""
        return self._unsaved.retry()

    async def stored(self, *, everywhere: bool = False, most: int | None = None) -> list[Listed]:
        return await asyncio.to_thread(list_sessions, self._store, None if everywhere else self._cwd, most)

    async def most_recent(self) -> Path | None:
        """What `--continue` would open."""
        return await asyncio.to_thread(self._store.most_recent, self._cwd)

    async def new_session(self, parent: str | None = None) -> bool:
        return await self._lifecycle.switch("new", lambda: (self._store.create(self._cwd, parent=parent), None))

    async def resume(self, path: Path) -> bool:
        session = self._current.session
        is_open = session.is_stored and session.path and session.path.resolve() == path.resolve()
        if in_memory := session if is_open else self._unsaved.find(path):
            return await self._lifecycle.switch("resume", lambda: (in_memory, None))
        require_header(path)  # before the run is ended for it
        return await self._lifecycle.switch("resume", lambda: self._store.open(path))

    async def import_session(self, path: Path) -> bool:
        require_header(path)
        return await self._lifecycle.switch("resume", lambda: self._store.import_file(path, self._cwd))

    async def fork(self, entry_id: str | None, position: Literal["before", "at"] = "before") -> bool:
        session, leaf_id = self._current.session, entry_id
        if entry_id is not None:
            session.entry(entry_id)
            leaf_id = session.parent_id(entry_id) if position == "before" else entry_id
        return await self._lifecycle.switch("fork", lambda: (self._store.fork(session, leaf_id, self._cwd), None))

    async def locate(self, reference: str) -> Path:
        """The file that a path or the start of an id names."""
        return await asyncio.to_thread(locate_session, reference, self._store, self._workspace.folders)

    async def fork_from(self, source: Session, leaf_id: str | None, path: Path) -> bool:
        """Continue, in this folder, a copy of the session that was read from `path`."""
        return await self._lifecycle.switch("fork", lambda: (self._store.fork(source, leaf_id, self._cwd, path), None))

    async def clone(self) -> bool:
        """The leaf is read once the run has ended."""
        old = self._current.session
        return await self._lifecycle.switch("fork", lambda: (self._store.fork(old, old.leaf_id, self._cwd), None))

    async def pick_fork_point(self) -> str | None:
        prompts = prompts_in(self._current.session.branch)
        if not prompts:
            raise PitError("There is no earlier prompt to fork from.")
        labels = [one_line(text[:300]) or "(image)" for _, text in prompts]
        chosen = await self._display.pick("Fork from before which prompt?", labels, len(labels) - 1)
        return None if chosen is None else prompts[chosen][0]

    async def delete(self, path: Path) -> None:
        """Another session, and all that is kept for it elsewhere. Once begun, it is not cancelled."""

        async def delete() -> None:
            session = await asyncio.to_thread(delete_session, path)
            await asyncio.to_thread(self._temporary.delete_logs, session)
            await self._events.tell_all(SessionDeleted(SessionView(session)))

        await asyncio.shield(delete())

    @property
    def _cwd(self) -> Path:
        return self._workspace.folders.cwd
