"""Says when a run is watched, and records it in the session if it changed anything."""

import asyncio
import time
from collections.abc import Collection, Iterable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from pi_textual.bundled.checkpoints.edit_watch import EditWatch
from pi_textual.bundled.checkpoints.folders import prune_all, store_for
from pi_textual.bundled.checkpoints.records import save_ledger
from pi_textual.bundled.checkpoints.run_note import RunNote
from pi_textual.bundled.checkpoints.state import ENTRY_TYPE, Change, combined, last_of_role
from pi_textual.bundled.checkpoints.watch import Watch
from pi_textual.extensions import ExtensionAPI, PitError, channels
from pi_textual.extensions.helpers import Json, explain

_STATUS_KEY = "checkpoints"
_PATIENCE_SECONDS = 1
_COSTLY_FAILURE_SECONDS = 10
# The first request of a run goes out before the snapshot competes with it for the processor.
_HEAD_START_SECONDS = 0.5
# Edits that follow each other at once share their snapshots.
_LINGER_SECONDS = 0.1


class Recorder:
    """For one session in one work tree, or in a plain folder."""

    def __init__(self, pi: ExtensionAPI, root: Path, private: Collection[Path], *, is_repository: bool) -> None:
        self._pi, self.root, self.private, self.is_repository = pi, root, private, is_repository
        self.store = store_for(pi, root)
        self.note = RunNote.of(self.store, pi.ctx.session.id)
        self._watch: Watch | EditWatch = EditWatch(root, self.store, self.note, private)
        if is_repository:
            self._watch = Watch(root, self.store, self.note, pi.env, private)
        self._start: str | None = None
        self._watch_lock = asyncio.Lock()
        self._writers: set[str] = set()
        self._warm_up: asyncio.Task[None] | None = None
        self._heartbeat: asyncio.Task[None] | None = None
        self._is_needed = asyncio.Event()
        self._last_failure = ""
        self._has_run_tools = self._has_failed = self._may_have_moved = False
        self._is_warm = self._has_given_up = self._has_recovered = False

    def begin(self) -> None:
        self._has_failed = False
        if self.is_repository:
            self._begin_warm_up()

    def _begin_warm_up(self) -> None:
        if not (self._is_warm or self._has_given_up or (self._warm_up and not self._warm_up.done())):
            self._is_needed = asyncio.Event()
            self._warm_up = self._pi.spawn(self._take_first())

    def tool_looks(self) -> None:
        self._has_run_tools |= self.is_repository

    async def tool_starts(self, call: channels.Writer) -> None:
        """For a call that can write."""
        if not self.is_repository and call["kind"] != "edit":
            await self.turn_ends()  # or what it does to a file would count with the edit before it
            return
        self._has_run_tools = True
        self._start = self._start or self._pi.ctx.session.leaf_id
        if self._may_have_moved and not self._writers:
            await self.turn_ends()  # a file that was moved in must be seen before an edit replaces it
        self._writers.add(call["id"])
        if not self._has_failed:
            self._begin_warm_up()
        self._is_needed.set()
        with self._showing_progress():
            if self._warm_up:
                await asyncio.wait([self._warm_up])
            async with self._watch_lock:
                if self._is_warm and not (self._has_failed or self._watch.is_open):
                    with self._warning_on_failure():
                        await self._watch.open()
                        self._heartbeat = self._pi.spawn(self.note.beat())
                        self._may_have_moved = False
                self._may_have_moved |= call["kind"] != "edit"
                if self._watch.is_open and not self._has_failed:
                    with self._warning_on_failure():
                        await self._watch.expect(call, self._pi.ctx.cwd, self._pi.home)

    def tool_ends(self, call_id: str) -> None:
        if call_id in self._writers:
            self._writers.remove(call_id)
            self._pi.spawn(self._close_spell(_LINGER_SECONDS))

    async def turn_ends(self) -> None:
        if self._watch.is_open or self._watch_lock.locked():
            await asyncio.wait([self._pi.spawn(self._close_spell())])  # Esc must not cancel the snapshot

    async def end(self, *, is_leaving: bool = False) -> None:
        """While a job or a subagent writes, the run is left open, so that one `/undo` takes all of it back."""
        if self._writers and not is_leaving:
            return
        self._writers.clear()
        if not (self._has_run_tools or self._watch.is_open or self._watch.ledger.lines or self._watch_lock.locked()):
            return
        await self.recover()
        await self._close_spell()
        async with self._watch_lock:
            is_whole = not (self._has_failed or self._has_given_up)
            with self._warning_on_failure():
                await self._record(is_whole=is_whole)
                if is_whole:
                    self._last_failure = ""
            self._has_run_tools, self._start = False, None

    async def changes_so_far(self) -> list[Change]:
        """Those of a run that is not recorded yet."""
        async with self._watch_lock:
            return combined(await self._watch.so_far())

    async def recover(self) -> None:
        """Record a run that a crash cut off. This comes before any spell of this recorder's."""
        async with self._watch_lock:
            if self._has_recovered:
                return
            self._has_recovered = True
            has_failed = self._has_failed  # a failure here is no failure of the present run
            with self._warning_on_failure():
                if run := await asyncio.to_thread(self.note.left_open):
                    await self._watch.take_over(run)
                    await self._record(is_whole=True, interrupted=bool(run.spell))
            self._watch.start_afresh()
            self._has_failed = has_failed

    async def _take_first(self) -> None:
        with suppress(TimeoutError):
            await asyncio.wait_for(self._is_needed.wait(), _HEAD_START_SECONDS)
        if self._pi.ctx.is_idle and not self._writers:
            return
        await self.recover()
        started = time.monotonic()
        with self._warning_on_failure():
            await self._watch.warm_up()
            self._is_warm = True
            self._pi.spawn(prune_all(self._pi))
            return
        if time.monotonic() - started >= _COSTLY_FAILURE_SECONDS:
            self._has_given_up = True
            self._pi.ctx.ui.notify("So that runs do not wait again, checkpoints are off until /reload.", "warning")

    async def _close_spell(self, delay: float = 0) -> None:
        await asyncio.sleep(delay)
        async with self._watch_lock:
            if self._watch.is_open and not self._writers:
                if self._heartbeat:
                    self._heartbeat.cancel()
                with self._showing_progress(), self._warning_on_failure():
                    await self._watch.close()

    async def _record(self, *, is_whole: bool, interrupted: bool = False) -> None:
        watch, branch = self._watch, self._pi.ctx.session.branch()
        # A call that was cut off has no result.
        roles = ("toolResult", "assistant") if interrupted else ("toolResult",)
        anchor = branch[max(last_of_role(branch, role) for role in roles)]["id"] if branch else None
        if watch.ledger.lines:
            step: Json = {"kind": "run", **await asyncio.to_thread(save_ledger, self.store, watch.ledger)}
            step["anchor"] = anchor
            if self._start:
                step["start"] = self._start
            if filled := await asyncio.to_thread(_filled, self.root, watch.empty_folders):
                step["keptFolders"] = filled
            if interrupted:
                step |= {"interrupted": True, "changedLater": watch.changed_later}
            self._pi.append_entry(ENTRY_TYPE, step)
        watch.start_afresh()
        if watch.is_open:
            await watch.save()
        elif is_whole:
            await self.note.close(anchor)
        else:
            with suppress(OSError):
                self.note.path.unlink()

    @contextmanager
    def _warning_on_failure(self) -> Iterator[None]:
        """The rest of the run is not watched. The same failure is not repeated run after run."""
        try:
            yield
        except (PitError, OSError) as error:
            if (cause := explain(error).removesuffix(".")) != self._last_failure:
                missed = "the rest of this run" if self._watch.ledger.lines else "this run"
                self._pi.ctx.ui.notify(f"No checkpoint was saved, so /undo will miss {missed}. {cause}.", "warning")
            self._last_failure, self._has_failed = cause, True

    @contextmanager
    def _showing_progress(self) -> Iterator[None]:
        ui, loop = self._pi.ctx.ui, asyncio.get_running_loop()
        timer = loop.call_later(_PATIENCE_SECONDS, ui.set_status, _STATUS_KEY, "saving a checkpoint…")
        try:
            yield
        finally:
            timer.cancel()
            if loop.time() >= timer.when():
                ui.set_status(_STATUS_KEY, None)


def _filled(root: Path, folders: Iterable[str]) -> list[str]:
    filled = []
    for folder in folders:
        with suppress(OSError):
            if any((root / folder).iterdir()):
                filled.append(folder)
    return filled
