"""Changing what the open session gives the model: another branch, or a summary. Each change ends the run first."""

from pi_textual.agent.events import Activity, BranchChanged, SummaryRetryStart
from pi_textual.base.errors import PitError
from pi_textual.base.files import Json
from pi_textual.base.part import part
from pi_textual.extensions.broadcast import Broadcast
from pi_textual.extensions.events import SessionTree
from pi_textual.extensions.hooks import Hooks
from pi_textual.extensions.state import States
from pi_textual.resources.settings import Settings
from pi_textual.resources.settings_table import BRANCH_RESERVE
from pi_textual.runtime.compaction import Compactor
from pi_textual.runtime.model_choice import ModelChoice
from pi_textual.runtime.prompts import Prompts
from pi_textual.runtime.runner import Runner
from pi_textual.runtime.scheduler import Signal, Then
from pi_textual.runtime.summary import Summariser, Summary
from pi_textual.sessions.current import Current
from pi_textual.sessions.projection import Projected
from pi_textual.sessions.tree import left_behind
from pi_textual.sessions.view import SessionView


@part
class Branches:
    _runner: Runner
    _prompts: Prompts
    _compactor: Compactor
    _summariser: Summariser
    _current: Current
    _models: ModelChoice
    _settings: Settings
    _states: States
    _hooks: Hooks
    _events: Broadcast

    async def compact(self, instructions: str = "") -> Json:
        """PitError if nothing was stored."""
        self._models.require()
        result = await self._runner.summarise(lambda: self._compactor.compact_now(instructions), Then.COMPACT)
        if result is None:
            raise PitError("Compaction cancelled.")
        return result

    async def move_to(self, leaf_id: str | None, *, summary: bool = False, instructions: str = "") -> bool:
        """Move the leaf, perhaps with a summary of what is left behind. False if writing that was aborted."""
        session = self._current.session
        await self._runner.abort()
        self._prompts.return_to_editor()
        old_leaf_id, left, written = session.leaf_id, left_behind(session, leaf_id), None
        if summary and left:
            try:
                written = await self._runner.summarise(lambda: self._summarise(left, instructions), Then.WAIT)
            finally:
                if written is None:  # what was typed meanwhile was meant for the other branch
                    self._prompts.return_to_editor()
            if written is None:
                return False
        async with self._runner.switching():
            session.move_to(leaf_id)
            if written:
                session.append("branch_summary", keep=True, fromId=old_leaf_id, **written)
            self._models.follow_session(restore=False)
            await self._states.replay(SessionView(session))
            self._events.tell_all_nowait(BranchChanged())
        await self._hooks.tell_extensions(SessionTree(old_leaf_id, session.leaf_id))
        self._runner.apply(Signal.RESUME)
        return True

    async def _summarise(self, left: list[Projected], instructions: str) -> Summary:
        self._events.tell_all_nowait(Activity("Summarising the branch"))
        try:
            retrying = SummaryRetryStart("branchSummary", None)
            return await self._summariser.summarise(left, instructions, retrying, self._settings.get(BRANCH_RESERVE))
        finally:
            self._events.tell_all_nowait(Activity(None))
