"""State that lives in the session as snapshots, and that the host replays."""

from __future__ import annotations

import asyncio
from collections.abc import Callable, Mapping
from functools import cached_property
from typing import TYPE_CHECKING, Any, Generic, Literal, TypeVar

from pi_textual.agent.events import EntryAppended, Event
from pi_textual.base.part import part
from pi_textual.sessions.current import Current
from pi_textual.sessions.entries import WRITER, Entry, role_of
from pi_textual.sessions.view import SessionView, session_behind

if TYPE_CHECKING:
    from pydantic import TypeAdapter

T = TypeVar("T")
Scope = Literal["branch", "session"]


@part
class State(Generic[T]):
    """A cell made by `pi.state`. Treat `value` as immutable, and `commit` a new one."""

    name: str
    _shape: type[T]
    _scope: Scope
    _keeps_session: bool
    _from_details: Mapping[str, Callable[[Any], Any]] | None
    _amend: Callable[[T, SessionView], T] | None
    _summary: Callable[[T], str | None] | None
    _current: Current
    _tell: Callable[[Event], None]
    _on_error: Callable[[Exception], None]

    def __post_init__(self) -> None:
        self.value: T = self._shape()
        self._watchers: list[Callable[[], object]] = []

    def commit(self, value: T, *, session: SessionView | None = None) -> None:
        """Store a whole snapshot at the leaf of the current session, or of one that the user has left."""
        target = session_behind(session) if session else self._current.session
        data = self._adapter.dump_python(value, mode="json", by_alias=True)
        entry = target.append("custom", keep=self._keeps_session, customType=self.name, data=data)
        if target is self._current.session:
            self._tell(EntryAppended(entry))
            self._set(value)

    def watch(self, watcher: Callable[[], object]) -> None:
        """Call `watcher()` after each commit and each replay."""
        self._watchers.append(watcher)

    def read(self, session: SessionView, leaf_id: str | None = None) -> T:
        """The newest snapshot that validates in any session, at its leaf or at another entry; else the default."""
        for entry in reversed(session.entries() if self._scope == "session" else session.branch(leaf_id)):
            try:
                if (data := self._snapshot_in(entry)) is not None:
                    value = self._adapter.validate_python(data)
                    return self._amend(value, session) if self._amend else value
            except (ValueError, TypeError, KeyError, AttributeError):
                continue
        return self._shape()

    @cached_property
    def _adapter(self) -> TypeAdapter[T]:
        from pydantic import TypeAdapter

        return TypeAdapter(self._shape)

    def _snapshot_in(self, entry: Entry) -> Any:
        if entry["type"] == "custom":
            return entry.get("data") if entry.get("customType") == self.name else None
        if self._from_details and role_of(entry) == "toolResult" and entry.get("writer") != WRITER:
            reader = self._from_details.get(entry["message"].get("toolName"))
            return reader(entry["message"].get("details")) if reader else None
        return None

    def _set(self, value: T) -> None:
        self.value = value
        for watcher in self._watchers:
            try:
                watcher()
            except Exception as error:
                self._on_error(error)


class States:
    """The host's side of all the cells."""

    def __init__(self, cells: Callable[[], list[State[Any]]]) -> None:
        self._cells = cells

    async def replay(self, session: SessionView) -> None:
        cells = self._cells()
        before = [cell.value for cell in cells]
        # The first snapshot brings in pydantic, which is too slow for the event loop.
        values = await asyncio.to_thread(lambda: [cell.read(session) for cell in cells])
        for cell, old, value in zip(cells, before, values, strict=True):
            # A commit made meanwhile is now the newest snapshot.
            cell.value = value if cell.value is old else cell.value
        for cell in cells:
            cell._set(cell.value)

    def warm(self) -> None:
        """Blocking: get ready for the first commit."""
        for cell in self._cells():
            _ = cell._adapter

    def summaries(self, session: SessionView, ending: str | None = None) -> list[str]:
        """Blocking, for the session picker: the state of the work, how it ended, then what holds on every branch."""

        def of(scope: Scope) -> list[str | None]:
            return [it._summary(it.read(session)) for it in self._cells() if it._summary and it._scope == scope]

        return [text for text in (*of("branch"), ending, *of("session")) if text]
