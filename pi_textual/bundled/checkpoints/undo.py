"""What the user and other extensions can ask of the checkpoints."""

import asyncio
from collections.abc import Iterable
from contextlib import suppress
from itertools import dropwhile

from pi_textual.bundled.checkpoints import state, text
from pi_textual.bundled.checkpoints.folders import rescue_for
from pi_textual.bundled.checkpoints.ledger import Ledger
from pi_textual.bundled.checkpoints.patches import count_lines, with_hunks
from pi_textual.bundled.checkpoints.recorder import Recorder
from pi_textual.bundled.checkpoints.records import load_ledger
from pi_textual.bundled.checkpoints.restore import Outcome, Plan, carry_out, make_plan
from pi_textual.bundled.checkpoints.state import ENTRY_TYPE, Change, Step
from pi_textual.bundled.checkpoints.store import Gone
from pi_textual.extensions import ExtensionAPI, PitError
from pi_textual.extensions.helpers import Json, shorten_path


class Commands:
    def __init__(self, pi: ExtensionAPI, recorder: Recorder) -> None:
        self._pi, self._recorder = pi, recorder
        self._store, self._root = recorder.store, recorder.root

    async def diff(self, *, whole_session: bool) -> None:
        # Rich is not loaded in the headless modes until now.
        from pi_textual.bundled.checkpoints.page import diff_page, title

        history = state.history_of(await self._steps())
        runs = history.done if whole_session else history.done[-1:]
        found = await self._ledgers_of(runs)
        if runs and not found:
            raise Gone
        changes = state.combined(change for each in found.values() for change in each.changes)
        if not changes:
            hint = "/redo brings back what was undone." if history.undone else text.NOT_COVERED
            self._pi.ctx.ui.notify(f"No changes to show. {hint}")
            return
        notes = [text.INTERRUPTED] if any(run.interrupted for run in runs) else []
        if len(found) < len(runs):
            notes.append("Runs whose checkpoints are gone are left out.")
        diffs = await with_hunks(self._store, await count_lines(self._store, changes))
        subject = "This session"
        if not whole_session:
            subject = "Last run" if self._is_latest(runs[0]) else "An earlier run"
        lines = await asyncio.to_thread(diff_page, diffs, notes, self._pi.ctx.ui.width)
        await self._pi.ctx.ui.page(title(subject, diffs), lines)

    async def move(self, kind: str) -> None:
        """`kind` is `undo` or `redo`."""
        ctx = self._pi.ctx
        if not ctx.has_ui:
            raise PitError(f"/{kind} asks before it changes files, so it needs the full-screen app or RPC.")
        await self._require_idle()
        steps = await self._steps()
        history = state.history_of(steps)
        if not (runs := history.done if kind == "undo" else history.undone):
            ctx.ui.notify(f"Nothing to undo. {text.NOT_COVERED}" if kind == "undo" else "Nothing to redo.")
            return
        run = runs[-1]
        ledger = await self._ledger_of(run)
        plan = await asyncio.to_thread(make_plan, self._root, state.goals_of(_made_by(kind, ledger)))
        plan.spared.extend(sorted(run.changed_later))
        which = "the undone run"
        if kind == "undo":
            which = "the last run" if self._is_latest(run) else "an earlier run"
        question = text.question(plan, ledger if kind == "undo" else None, interrupted=run.interrupted)
        if not await ctx.ui.confirm(f"{kind.capitalize()} the changes of {which}?", question):
            return
        if steps != await self._steps():
            raise PitError(f"The session moved on in the meantime. Run /{kind} again.")
        outcome = await self._restore(plan, [run], kind)
        later = {"changedLater": sorted(run.changed_later)} if run.changed_later else {}
        self._pi.append_entry(ENTRY_TYPE, {"kind": kind, "before": run.before, "after": run.after, **later})
        self._pi.send_message(ENTRY_TYPE, text.for_model(kind, outcome, ledger if kind == "undo" else None))

    async def offer_files_of_leaf(self) -> None:
        entries, earlier = self._pi.ctx.session.entries(), await self._steps()
        every = state.steps_in(entries)
        later = state.steps_after(earlier[-1], entries) if earlier else every
        found = {step: _made_by(step.kind, ledger) for step, ledger in (await self._ledgers_of(every)).items()}
        parts = ([change for step in steps for change in found.get(step, ())] for steps in (every, earlier, later))
        plan = await asyncio.to_thread(make_plan, self._root, state.goals_at(*parts))
        if plan.changes and await self._pi.ctx.ui.confirm("Restore the files as they were here?", text.question(plan)):
            outcome = await self._restore(plan, every, "restore")
            said = [entry["type"] for entry in self._pi.ctx.session.branch() if entry["type"] != "custom"]
            if said[-1:] == ["branch_summary"]:
                self._pi.send_message(ENTRY_TYPE, text.for_model("restore", outcome))  # the summary says otherwise

    async def latest_changes(self, since: str | None) -> list[Json] | None:
        """Those of the runs after an entry, or else of the latest run. None if that was not watched."""
        every = [step for step in await self._steps() if step.kind == "run"]
        branch = self._pi.ctx.session.branch()
        later = {entry["id"] for entry in dropwhile(lambda entry: entry["id"] != since, branch)}
        if runs := [run for run in every if run.entry_id in later] or list(filter(self._is_latest, every[-1:])):
            try:
                ledgers = [await self._ledger_of(run) for run in runs]
                changes = state.combined(change for ledger in ledgers for change in ledger.changes)
                diffs = await count_lines(self._store, changes)
            except (PitError, OSError):
                return None
            return [{"path": text.shown_path(it.change.path), "added": it.added, "removed": it.removed} for it in diffs]
        # A run that was watched and has no step changed nothing.
        last_result = state.last_of_role(branch, "toolResult")
        if last_result < state.last_of_role(branch, "user"):
            return []
        return [] if last_result >= 0 and await self._recorder.note.is_closed_at(branch[last_result]["id"]) else None

    async def _steps(self) -> list[Step]:
        await self._recorder.recover()
        session = self._pi.ctx.session
        return state.steps_on(session.branch(), session.entries())

    def _is_latest(self, run: Step) -> bool:
        """Whether no reply came after it."""
        branch = self._pi.ctx.session.branch()
        ids = [entry["id"] for entry in branch]
        if run.entry_id in ids:
            return ids.index(run.entry_id) > state.last_of_role(branch, "assistant")
        return ids.index(run.anchor) > state.last_of_role(branch, "user")

    async def _ledger_of(self, step: Step) -> Ledger:
        """Raises Gone. A record of format 1 may name files that must be neither shown nor copied."""
        ledger = await load_ledger(self._store, step)
        private = tuple(f"{path}/" for path in self._recorder.private if self._root in path.parents)
        ledger.lines = {
            path: it for path, it in ledger.lines.items() if not f"{self._root}/{path}/".startswith(private)
        }
        return ledger

    async def _ledgers_of(self, steps: Iterable[Step]) -> dict[Step, Ledger]:
        """Of those whose records are still kept."""
        found = {}
        for step in steps:
            with suppress(Gone):
                found[step] = await self._ledger_of(step)
        return found

    async def _restore(self, plan: Plan, steps: Iterable[Step], kind: str) -> Outcome:
        """Raises PitError if a file cannot be written."""
        await self._require_idle()
        pi, root, rescue = self._pi, self._root, rescue_for(self._pi)
        kept = {root / folder for step in steps for folder in step.kept_folders} | {pi.ctx.cwd.resolve()}
        outcome = await carry_out(plan, self._store, root, kept, lambda paths: rescue.copy(root, paths, pi.now()))
        copies = shorten_path(outcome.copies, pi.home) if outcome.copies else None
        report = text.report(kind, outcome, copies, is_saved=bool(pi.ctx.session.file))
        if outcome.failure:
            if outcome.changes:
                pi.send_message(ENTRY_TYPE, text.for_model("failed", outcome))
            raise PitError(report)
        pi.ctx.ui.notify(report, "warning" if outcome.spared else "info")
        return outcome

    async def _require_idle(self) -> None:
        for job in self._pi.ctx.jobs:
            if job.wakes:
                raise PitError(f"A {job.kind} is still working. Wait for it or press Esc, and then try again.")
        if not self._pi.ctx.is_idle:
            raise PitError("The agent is still working. Stop it or wait, and then try again.")


def _made_by(kind: str, ledger: Ledger) -> list[Change]:
    """What a step of this kind does to the files, of all that can be taken back."""
    return [change.reversed() if kind == "undo" else change for change in ledger.undoable]
