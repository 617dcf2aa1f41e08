"""Checkpoints: `/diff`, `/undo` and `/redo` for the files that each run changed."""

from __future__ import annotations

from typing import TYPE_CHECKING

from pi_textual import extensions
from pi_textual.bundled.checkpoints.folders import forget, private_paths, prune_all
from pi_textual.bundled.checkpoints.recorder import Recorder
from pi_textual.bundled.checkpoints.review.command import Reviewer
from pi_textual.bundled.checkpoints.state import history_of, steps_on
from pi_textual.bundled.checkpoints.worktree import covered_root, find_root, is_repository
from pi_textual.extensions import Completion, Context, Event, ExtensionAPI, PitError, SessionView, channels
from pi_textual.extensions.helpers import Json, shorten_path

if TYPE_CHECKING:
    from pi_textual.bundled.checkpoints.undo import Undo

_REVIEW_KEY = "alt+r"
_FORK_KEEPS_FILES = "The files stay as the later runs left them. Only the session that you left can /undo those."
_TARGETS = {"all": "The whole session's changes", "HEAD": "All that is not committed"}


class _Checkpoints:
    """Finds the work tree anew for each run and each command, as one may have been made in the meantime."""

    def __init__(self, pi: ExtensionAPI) -> None:
        self._pi = pi
        self._recorder: Recorder | None = None
        self._reviewer = Reviewer(pi)

    def _locate(self) -> Recorder | None:
        ctx, old = self._pi.ctx, self._recorder
        # With no session, no user and no result to write, nobody could ever ask about the files.
        if not (ctx.has_ui or ctx.session.file or self._pi.flag("result")):
            return None
        root = covered_root(ctx.cwd)
        in_git = is_repository(root)
        if not old or (old.root, old.is_repository) != (root, in_git):
            private = private_paths(self._pi)
            self._recorder = None if root in private else Recorder(self._pi, root, private, is_repository=in_git)
        return self._recorder

    def _current(self) -> Recorder | None:
        return self._locate() if self._pi.ctx.is_idle or not self._recorder else self._recorder

    def _require(self) -> Recorder:
        if recorder := self._current():
            return recorder
        root = covered_root(self._pi.ctx.cwd)
        if root in private_paths(self._pi):
            raise PitError(f"There are no checkpoints here: {shorten_path(root, self._pi.home)} may hold keys.")
        raise PitError("There are no checkpoints in this mode without a session.")

    def _undo(self) -> Undo:
        from pi_textual.bundled.checkpoints.undo import Undo

        return Undo(self._pi, self._require())

    def session_start(self, event: extensions.SessionStart, ctx: Context) -> None:
        if event.reason == "fork" and event.previous and _leaves_runs_behind(event.previous, ctx.session):
            ctx.ui.notify(_FORK_KEEPS_FILES)
        self._pi.spawn(prune_all(self._pi, delay=1))  # the first frame goes first
        if ctx.session.leaf_id and (recorder := self._locate()):
            self._pi.spawn(recorder.recover())

    async def session_shutdown(self, event: Event, ctx: Context) -> None:
        recorder, self._recorder = self._recorder, None
        if recorder:
            await recorder.end(is_leaving=True)

    def before_agent_start(self, event: Event, ctx: Context) -> None:
        if recorder := self._locate():
            recorder.begin()

    async def before_tool_run(self, event: extensions.BeforeToolRun, ctx: Context) -> None:
        if self._recorder and event.writes:
            kind = self._pi.tool_kinds.get(event.tool_name, "other")
            command, path = event.input.get("command"), event.input.get("path")
            await self._recorder.tool_starts({"id": event.tool_call_id, "kind": kind, "command": command, "path": path})
        elif self._recorder:
            self._recorder.tool_looks()

    async def writer_starts(self, call: channels.Writer) -> None:
        if self._recorder:
            await self._recorder.tool_starts(call)

    def tool_ends(self, call_id: str) -> None:
        if self._recorder:
            self._recorder.tool_ends(call_id)

    async def turn_end(self, event: Event, ctx: Context) -> None:
        if self._recorder:
            await self._recorder.turn_ends()

    async def end(self, event: Event, ctx: Context) -> None:
        if self._recorder:
            await self._recorder.end()

    async def session_tree(self, event: Event, ctx: Context) -> None:
        if ctx.has_ui and not any(job.wakes for job in ctx.jobs) and self._current():
            await self._undo().offer_files_of_leaf()

    async def latest_changes(self, payload: Json | None) -> list[Json] | None:
        recorder = self._current()
        if not (recorder and recorder.is_repository):  # elsewhere they may be only a part
            return None
        from pi_textual.bundled.checkpoints.runs import Runs

        return await Runs(self._pi.ctx, recorder).latest_changes((payload or {}).get("since"))

    async def diff(self, arguments: str, ctx: Context) -> None:
        target = arguments.strip()
        if target in ("", "all"):
            await self.show_runs(target or "last")
        else:
            await self._show_revision(target)

    async def show_runs(self, which: str) -> None:
        from pi_textual.bundled.checkpoints.sources import RunSource

        recorder = self._require()
        await self._reviewer.show(RunSource(self._pi.ctx, recorder, which), recorder.root, self._undo)

    async def _show_revision(self, name: str) -> None:
        from pi_textual.bundled.checkpoints.revision import Revision
        from pi_textual.bundled.checkpoints.sources import RevisionSource

        pi = self._pi
        if not (root := find_root(pi.ctx.cwd)):
            raise PitError(f"{shorten_path(pi.ctx.cwd, pi.home)} is not in a git repository. Try /diff, or /diff all.")
        revision = await Revision.named(name, root, pi.env, private_paths(pi))
        await self._reviewer.show(RevisionSource(revision, lambda: self._require().store), root, self._undo)

    async def move(self, kind: str, arguments: str) -> None:
        if arguments.strip():
            raise PitError(f"/{kind} takes no arguments. It works on one whole run at a time.")
        await self._undo().move(kind)


def setup(pi: ExtensionAPI) -> None:
    if pi.parent and pi.parent.is_pit:  # which takes the snapshots
        return
    checkpoints = _Checkpoints(pi)
    pi.on("session_start", checkpoints.session_start)
    pi.on("session_shutdown", checkpoints.session_shutdown)
    pi.on("before_agent_start", checkpoints.before_agent_start)
    pi.on("before_tool_run", checkpoints.before_tool_run)
    pi.on("tool_execution_end", lambda event, ctx: checkpoints.tool_ends(event.tool_call_id))
    pi.on("turn_end", checkpoints.turn_end)
    pi.on("agent_settled", checkpoints.end)
    pi.on("work_ended", checkpoints.end)  # a job may have written since its run ended
    pi.on("session_tree", checkpoints.session_tree)
    pi.on("session_deleted", lambda event, ctx: forget(pi, event.session))
    pi.events.on(channels.WRITING_STARTS, checkpoints.writer_starts)
    pi.events.on(channels.WRITING_ENDS, lambda call: checkpoints.tool_ends(call["id"]))
    pi.events.on(channels.CHECKPOINTS_CHANGES, checkpoints.latest_changes)
    pi.register_command("diff", checkpoints.diff, "Review what the last run changed", _complete_diff, "[all|revision]")
    if pi.ctx.ui.has_screen:
        pi.register_shortcut(_REVIEW_KEY, lambda ctx: checkpoints.show_runs("prompt"), "Review the changes (/diff)")
        pi.events.on(channels.CHECKPOINTS_KEY, lambda _: _REVIEW_KEY)
    pi.register_command("undo", lambda typed, ctx: checkpoints.move("undo", typed), "Take back a run's file changes")
    pi.register_command("redo", lambda typed, ctx: checkpoints.move("redo", typed), "Bring back what /undo took back")


def _leaves_runs_behind(source: SessionView, fork: SessionView) -> bool:
    def runs_in(session: SessionView) -> int:
        return len(history_of(steps_on(session.branch(), session.entries())).done)

    return runs_in(source) > runs_in(fork)


def _complete_diff(typed: str) -> list[Completion]:
    return [Completion(name, meaning) for name, meaning in _TARGETS.items() if typed and name.startswith(typed)]
