"""Putting files back at the user's word: a whole run, one file, or all of them as they were at a point in the tree."""

import asyncio
from collections.abc import Awaitable, Callable, Iterable, Sequence
from contextlib import suppress
from typing import NamedTuple

from pi_textual.bundled.checkpoints import state, text
from pi_textual.bundled.checkpoints.folders import rescue_for
from pi_textual.bundled.checkpoints.head import is_staged
from pi_textual.bundled.checkpoints.ledger import Ledger
from pi_textual.bundled.checkpoints.recorder import Recorder
from pi_textual.bundled.checkpoints.records import save_ledger
from pi_textual.bundled.checkpoints.restore import Outcome, Plan, carry_out, make_plan
from pi_textual.bundled.checkpoints.runs import Runs
from pi_textual.bundled.checkpoints.state import ENTRY_TYPE, Change, Step
from pi_textual.bundled.checkpoints.store import Gone
from pi_textual.extensions import ExtensionAPI, PitError, channels
from pi_textual.extensions.helpers import Json, shorten_path


class WayBack(NamedTuple):
    """How to take one file back, which is two paths if it moved. The user and the model both get the `remarks`."""

    changes: list[Change]
    remarks: list[str]


class Undo:
    def __init__(self, pi: ExtensionAPI, recorder: Recorder) -> None:
        self._pi, self._runs = pi, Runs(pi.ctx, recorder)
        self._store, self._root = recorder.store, recorder.root
        self._is_repository = recorder.is_repository
        self._not_covered = text.not_covered(recorder.is_repository)

    async def move(self, kind: str) -> None:
        """`kind` is `undo` or `redo`."""
        ctx = self._pi.ctx
        if not ctx.has_ui:
            raise PitError(f"/{kind} asks before it changes files, so it needs the full-screen app or RPC.")
        self.require_idle()
        steps = await self._runs.steps()
        history = state.history_of(steps)
        if not (runs := history.done if kind == "undo" else history.undone):
            ctx.ui.notify(f"Nothing to undo. {self._not_covered}" if kind == "undo" else "Nothing to redo.")
            return
        run = runs[-1]
        ledger = await self._runs.ledger_of(run, steps)
        plan = await asyncio.to_thread(make_plan, self._root, state.goals_of(_made_by(kind, ledger)))
        plan.spared.extend(sorted(run.changed_later))
        which = "the undone run"
        if kind == "undo":
            which = "the last run" if self._runs.is_latest(run) else "an earlier run"
        undone = ledger if kind == "undo" else None
        remarks = [text.INTERRUPTED, self._not_covered] if run.interrupted else [self._not_covered]
        if not await ctx.ui.confirm(
            f"{kind.capitalize()} the changes of {which}?", text.question(plan, remarks, undone)
        ):
            return
        if steps != await self._runs.steps():
            raise PitError(f"The session moved on in the meantime. Run /{kind} again.")
        todos = await self._completed_since(run) if undone else []
        outcome = await self._restore(plan, [run], kind)
        later = {"changedLater": sorted(run.changed_later)} if run.changed_later else {}
        self._pi.append_entry(ENTRY_TYPE, {"kind": kind, "before": run.before, "after": run.after, **later})
        self._pi.send_message(ENTRY_TYPE, text.for_model(kind, outcome, undone, todos))

    async def take_back(self, way: WayBack, confirm: Callable[[str], Awaitable[bool]]) -> bool:
        """Whether it was done. Raises PitError if it cannot be."""
        plan = await asyncio.to_thread(make_plan, self._root, state.goals_of(way.changes))
        if plan.spared:
            raise PitError(f"{text.shown_path(plan.spared[0])} has changed since, so it is left alone.")
        if not plan.changes:
            raise PitError("The file is as it was already.")
        steps = await self._runs.steps()
        ledgers = await self._runs.ledgers_of(state.history_of(steps).done, steps)
        taken = _reversed_by(plan.changes, ledgers)
        remarks = [*way.remarks, *(line for run in taken for line in text.head_moves(ledgers[run]))]
        if self._is_repository and await is_staged(self._root, self._pi.env, [each.path for each in plan.changes]):
            remarks.append(text.STAGED)
        if not await confirm(text.question(plan, remarks)):
            return False
        todos = await self._completed_since(next(iter(taken))) if taken else []
        outcome = await self._restore(plan, taken, "file")
        self._pi.send_message(ENTRY_TYPE, text.for_model("file", outcome, None, todos, remarks))
        ledger = Ledger()
        for change in outcome.changes:
            ledger.add(change)
        step: Json = {"kind": "file", **await asyncio.to_thread(save_ledger, self._store, ledger)}
        step["takenBack"] = [[run.before, path] for run, paths in taken.items() for path in sorted(paths)]
        step["spent"] = [run.before for run, paths in taken.items() if paths == ledgers[run].lines.keys()]
        self._pi.append_entry(ENTRY_TYPE, step)
        return True

    async def offer_files_of_leaf(self) -> None:
        entries, earlier = self._pi.ctx.session.entries(), await self._runs.steps()
        every = state.steps_in(entries)
        later = state.steps_after(earlier[-1], entries) if earlier else every
        found = await self._changes_of(every)

        def changes_in(steps: Iterable[Step]) -> list[Change]:
            return [change for step in steps for change in found.get(step, ())]

        goals = state.goals_at(changes_in(every), changes_in(earlier), changes_in(later))
        plan = await asyncio.to_thread(make_plan, self._root, goals)
        question = text.question(plan, [self._not_covered])
        if plan.changes and await self._pi.ctx.ui.confirm("Restore the files as they were here?", question):
            outcome = await self._restore(plan, every, "restore")
            said = [entry["type"] for entry in self._pi.ctx.session.branch() if entry["type"] != "custom"]
            if said[-1:] == ["branch_summary"]:
                self._pi.send_message(ENTRY_TYPE, text.for_model("restore", outcome))  # the summary says otherwise

    def require_idle(self) -> None:
        for job in self._pi.ctx.jobs:
            if job.wakes:
                raise PitError(f"A {job.kind} is still working. Wait for it or press Esc, and then try again.")
        if not self._pi.ctx.is_idle:
            raise PitError("The agent is still working. Stop it or wait, and then try again.")

    async def _changes_of(self, steps: Sequence[Step]) -> dict[Step, list[Change]]:
        """An undo or a redo left out the files that were taken back before it."""
        found = {}
        takings: list[Step] = []
        for step in steps:
            with suppress(Gone):
                found[step] = _made_by(step.kind, await self._runs.ledger_of(step, takings))
            if step.taken_back:
                takings.append(step)
        return found

    async def _completed_since(self, run: Step) -> list[Json]:
        if not any(entry["id"] == run.start for entry in self._pi.ctx.session.branch()):
            return []
        return [todo for answer in await self._pi.events.ask(channels.TODOS_COMPLETED, run.start) for todo in answer]

    async def _restore(self, plan: Plan, steps: Iterable[Step], kind: str) -> Outcome:
        """Raises PitError if a file cannot be written."""
        self.require_idle()
        pi, root, rescue = self._pi, self._root, rescue_for(self._pi)
        kept = {root / folder for step in steps for folder in step.kept_folders} | {pi.ctx.cwd.resolve()}
        outcome = await carry_out(
            plan, self._store, root, kept, lambda paths: rescue.copy(root, paths, pi.now()), may_spare=kind != "file"
        )
        if outcome.changes:
            await pi.events.ask(channels.CHECKPOINTS_RESTORED)
        copies = shorten_path(outcome.copies, pi.home) if outcome.copies else None
        report = text.report(kind, outcome, copies, is_saved=bool(pi.ctx.session.file))
        if outcome.failure:
            if outcome.changes:
                pi.send_message(ENTRY_TYPE, text.for_model("failed", outcome))
            raise PitError(report)
        pi.ctx.ui.notify(report, "warning" if outcome.spared else "info")
        return outcome


def _reversed_by(changes: Iterable[Change], ledgers: dict[Step, Ledger]) -> dict[Step, set[str]]:
    """The runs whose work on a file these changes remove, oldest first, each with the paths."""
    taken: dict[Step, set[str]] = {run: set() for run in ledgers}
    for path, version, wanted in changes:
        for run, ledger in reversed(ledgers.items()):
            if line := ledger.lines.get(path):
                if version == wanted or line.last != version:
                    break
                taken[run].add(path)
                version = line.undo_to
    return {run: paths for run, paths in taken.items() if paths}


def _made_by(kind: str, ledger: Ledger) -> list[Change]:
    """What a step of this kind does to the files, of all that can be taken back."""
    return [change.reversed() if kind == "undo" else change for change in ledger.undoable]
