"""The recorded runs of a session, and what each of them changed."""

from collections.abc import Iterable
from contextlib import suppress
from itertools import dropwhile

from pi_textual.bundled.checkpoints import state, text
from pi_textual.bundled.checkpoints.ledger import Ledger
from pi_textual.bundled.checkpoints.patches import count_lines
from pi_textual.bundled.checkpoints.recorder import Recorder
from pi_textual.bundled.checkpoints.records import load_ledger
from pi_textual.bundled.checkpoints.state import Step
from pi_textual.bundled.checkpoints.store import Gone
from pi_textual.extensions import Context, PitError
from pi_textual.extensions.helpers import Json


class Runs:
    def __init__(self, ctx: Context, recorder: Recorder) -> None:
        self._ctx, self._recorder = ctx, recorder

    async def steps(self) -> list[Step]:
        await self._recorder.recover()
        return state.steps_on(self._ctx.session.branch(), self._ctx.session.entries())

    def is_latest(self, run: Step) -> bool:
        """Whether no reply came after it."""
        branch = self._ctx.session.branch()
        ids = [entry["id"] for entry in branch]
        if run.entry_id in ids:
            return ids.index(run.entry_id) > state.last_of_role(branch, "assistant")
        return ids.index(run.anchor) > state.last_of_role(branch, "user")

    async def ledger_of(self, step: Step, steps: Iterable[Step] = ()) -> Ledger:
        """Without the files that one of `steps` took back. Raises Gone."""
        root, ledger = self._recorder.root, await load_ledger(self._recorder.store, step)
        # A record of format 1 may name files that must be neither shown nor copied.
        private = tuple(f"{path}/" for path in self._recorder.private if root in path.parents)
        taken = {path for each in steps for run, path in each.taken_back if run == step.before}
        ledger.lines = {
            path: line
            for path, line in ledger.lines.items()
            if path not in taken and not f"{root}/{path}/".startswith(private)
        }
        return ledger

    async def ledgers_of(self, wanted: Iterable[Step], steps: Iterable[Step] = ()) -> dict[Step, Ledger]:
        """Of those whose records are still kept."""
        found = {}
        for step in wanted:
            with suppress(Gone):
                found[step] = await self.ledger_of(step, steps)
        return found

    async def latest_changes(self, since: str | None) -> list[Json] | None:
        """Those of the runs after an entry, or else of the latest run. None if that was not watched."""
        steps = await self.steps()
        every = [step for step in steps if step.kind == "run"]
        branch = self._ctx.session.branch()
        later = {entry["id"] for entry in dropwhile(lambda entry: entry["id"] != since, branch)}
        runs = [run for run in every if run.entry_id in later]
        if not runs and every and self.is_latest(every[-1]):
            runs = [every[-1]]
        if runs:
            try:
                ledgers = [await self.ledger_of(run, steps) for run in runs]
                changes = state.combined(change for ledger in ledgers for change in ledger.changes)
                counts = await count_lines(self._recorder.store, changes)
            except (PitError, OSError):
                return None
            return [
                {"path": text.shown_path(change.path), "added": added, "removed": removed}
                for change, (added, removed) in zip(changes, counts, strict=True)
            ]
        # A run that was watched and has no step changed nothing.
        last_result = state.last_of_role(branch, "toolResult")
        if last_result < state.last_of_role(branch, "user"):
            return []
        was_watched = last_result >= 0 and await self._recorder.note.is_closed_at(branch[last_result]["id"])
        return [] if was_watched else None
