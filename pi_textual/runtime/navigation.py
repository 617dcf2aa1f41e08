"""Moving between sessions, and within one."""

from __future__ import annotations

import asyncio
from collections.abc import AsyncIterator, Callable
from contextlib import asynccontextmanager
from pathlib import Path
from typing import TYPE_CHECKING, Literal, NamedTuple

from pi_textual.agent.events import Activity, BranchChanged, SessionInfoChanged, SummaryRetryStart
from pi_textual.base.errors import PitError
from pi_textual.base.text import one_line
from pi_textual.extensions.events import (
    SessionBeforeSwitch,
    SessionDeleted,
    SessionShutdown,
    SessionStart,
    SessionTree,
    SwitchReason,
)
from pi_textual.llm.messages import text_of
from pi_textual.runtime.opening import follow_session
from pi_textual.runtime.summary import Summary, summarise
from pi_textual.sessions.entries import message_of, role_of
from pi_textual.sessions.file import require_header
from pi_textual.sessions.listing import delete_session
from pi_textual.sessions.projection import Projected, prompts_in
from pi_textual.sessions.session import Session
from pi_textual.sessions.view import SessionView

if TYPE_CHECKING:
    from pi_textual.runtime.runtime import Runtime


class Landing(NamedTuple):
    """Where choosing an entry in the tree leads. For a prompt that is just before it, with its text for the editor."""

    leaf_id: str | None
    text: str | None


class Navigator:
    """Each move ends the run first. Those between sessions give False if an extension cancelled them."""

    def __init__(self, runtime: Runtime) -> None:
        self._runtime = runtime
        self._switching: asyncio.Task[object] | None = None
        self._lock = asyncio.Lock()

    async def settled(self) -> None:
        """Wait out `switching`."""
        while self._switching not in (None, asyncio.current_task()):
            async with self._lock:
                pass

    @asynccontextmanager
    async def switching(self) -> AsyncIterator[None]:
        """Holds prompts and commands back while the session, its branch or the extensions are being replaced."""
        if self._switching is asyncio.current_task():
            raise PitError("The session is being changed already.")
        async with self._lock:
            self._switching = asyncio.current_task()
            try:
                yield
            finally:
                self._switching = None

    def rename(self, name: str) -> None:
        self._runtime.session.append("session_info", name=one_line(name))
        self._runtime.events.publish(SessionInfoChanged(self._runtime.session.name))

    async def new_session(self, parent: str | None = None) -> bool:
        return await self._switch("new", lambda: (self._runtime.store.create(self._cwd, parent=parent), None))

    async def resume(self, path: Path) -> bool:
        runtime = self._runtime
        if runtime.session.is_stored and runtime.session.path and runtime.session.path.resolve() == path.resolve():
            return await self._switch("resume", lambda: (runtime.session, None))
        if unsaved := runtime.unsaved.find(path):
            return await self._switch("resume", lambda: (unsaved, None))
        require_header(path)  # before the run is ended for it
        return await self._switch("resume", lambda: runtime.store.open(path))

    async def delete(self, path: Path) -> None:
        """Another session, and all that is kept for it elsewhere. Once begun, it is not cancelled."""

        async def delete() -> None:
            session = await asyncio.to_thread(delete_session, path)
            await asyncio.to_thread(self._runtime.temporary.delete_logs, session)
            await self._runtime.events.emit(SessionDeleted(SessionView(session)))

        await asyncio.shield(delete())

    async def import_session(self, path: Path) -> bool:
        require_header(path)
        return await self._switch("resume", lambda: (self._runtime.store.import_file(path, self._cwd), None))

    async def fork(self, entry_id: str | None, position: Literal["before", "at"] = "before") -> bool:
        session = self._runtime.session
        if entry_id is not None:
            session.entry(entry_id)
        leaf_id = session.parent_id(entry_id) if entry_id and position == "before" else entry_id
        return await self._switch("fork", lambda: (self._runtime.store.fork(session, leaf_id, self._cwd), None))

    async def clone(self) -> bool:
        session = self._runtime.session
        return await self._switch("fork", lambda: (self._runtime.store.fork(session, session.leaf_id, self._cwd), None))

    async def pick_fork_point(self) -> str | None:
        prompts = prompts_in(self._runtime.session.branch)
        if not prompts:
            raise PitError("There is no earlier prompt to fork from.")
        labels = [one_line(text[:300]) or "(image)" for _, text in prompts]
        chosen = await self._runtime.display.pick("Fork from before which prompt?", labels, len(labels) - 1)
        return None if chosen is None else prompts[chosen][0]

    def landing(self, entry_id: str) -> Landing:
        session = self._runtime.session
        message = message_of(session.entry(entry_id))
        if message and message["role"] == "user":
            return Landing(session.parent_id(entry_id), text_of(message["content"]))
        # What extensions stored right after the entry belongs to that point in the conversation.
        newest = {session.parent_id(entry["id"]): entry for entry in session.entries}
        on_branch = {session.parent_id(entry["id"]): entry for entry in session.branch}
        while (child := on_branch.get(entry_id) or newest.get(entry_id)) and child["type"] == "custom":
            entry_id = child["id"]
        return Landing(entry_id, None)

    def left_behind(self, leaf_id: str | None) -> list[Projected]:
        """The part of the context that a move to this leaf would drop."""
        session = self._runtime.session
        shared = {entry["id"] for entry in session.path_to(leaf_id)}
        return [each for each in session.context if each.entry["id"] not in shared]

    async def move_to(self, leaf_id: str | None, *, summary: bool = False, instructions: str = "") -> bool:
        """Move the leaf, perhaps with a summary of what is left behind. False if writing that was aborted."""
        runtime, session = self._runtime, self._runtime.session
        await self._stop_work()
        old_leaf_id, left, written = session.leaf_id, self.left_behind(leaf_id), None
        if summary and left:
            try:
                written = await runtime.runs.do("move", lambda: self._summarise(left, instructions), resume_queue=False)
            finally:
                if written is None:  # what was typed meanwhile was meant for the other branch
                    runtime.queue.return_to_editor()
            if written is None:
                return False
        async with self.switching():
            session.move_to(leaf_id)
            if written:
                fields = {"summary": written.text, "details": written.details, "usage": written.usage}
                session.append("branch_summary", keep=True, fromId=old_leaf_id, **fields)
            runtime.models.follow_session(restore=False)
            await runtime.extensions.states.replay(SessionView(session))
            runtime.events.publish(BranchChanged())
        await runtime.hooks.notify(SessionTree(old_leaf_id, session.leaf_id))
        runtime.runs.run_queued()
        return True

    async def adopt(self) -> None:
        """Make `runtime.session` the one that extensions see and that reports its trouble."""
        session = self._runtime.session
        self._runtime.unsaved.watch(session)
        if session.file and not session.file.exists and any(role_of(entry) for entry in session.entries):
            session.file.flush()
        await self._runtime.extensions.states.replay(SessionView(session))

    @property
    def _cwd(self) -> Path:
        return self._runtime.workspace.places.cwd

    async def _stop_work(self) -> None:
        await self._runtime.runs.abort(resume_queue=False)
        self._runtime.queue.return_to_editor()

    async def _summarise(self, left: list[Projected], instructions: str) -> Summary:
        runtime = self._runtime
        runtime.events.publish(Activity("Summarising the branch"))
        try:
            reserve = runtime.workspace.settings.get("branchSummary.reserveTokens")
            return await summarise(runtime, left, instructions, SummaryRetryStart("branchSummary", None), reserve)
        finally:
            runtime.events.publish(Activity(None))

    async def _switch(self, reason: SwitchReason, make: Callable[[], tuple[Session, str | None]]) -> bool:
        runtime = self._runtime
        if not await runtime.hooks.allow_switch(SessionBeforeSwitch(reason)):
            return False
        await self._stop_work()
        async with self.switching():
            previous, cwd = runtime.session, self._cwd
            session, warning = await asyncio.to_thread(make)
            await asyncio.to_thread(session.mask_output, runtime.secrets)
            await runtime.leave_session(SessionShutdown(reason))
            if session is not previous:
                previous.close()
            runtime.session = session
            warnings = [warning, follow_session(session, runtime.workspace)]
            if self._cwd != cwd:
                await runtime.load()
                await runtime.guards.review(runtime.display)
            runtime.models.follow_session(restore=reason == "resume")
            await self.adopt()
            runtime.events.publish(BranchChanged())
        for each in filter(None, warnings):
            runtime.display.notify(each, "warning")
        await runtime.hooks.notify(SessionStart(reason, SessionView(previous)))
        return True
