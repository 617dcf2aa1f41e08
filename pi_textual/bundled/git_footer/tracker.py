"""Chooses the checkout to show, from the agent's tool calls and the user's pin."""

import asyncio
from collections.abc import Sequence
from itertools import count
from pathlib import Path

from pi_textual.bundled.git_footer.evidence import Effect, Evidence, Hint, Tier
from pi_textual.bundled.git_footer.repositories import Repositories, Undetermined
from pi_textual.bundled.git_footer.segment import Segment
from pi_textual.bundled.git_footer.state import Ambiguous
from pi_textual.extensions import ExtensionAPI, PitError

WINDOW_SECONDS = 0.1


class Tracker:
    """Calls and commands are numbered as they come, and a choice never gives way to one with a lower number."""

    def __init__(
        self, pi: ExtensionAPI, repositories: Repositories, segment: Segment, pinned: Path | None, last: Path | None
    ) -> None:
        self.pinned, self.last_confirmed = pinned, last
        self._pi, self._repositories, self._segment = pi, repositories, segment
        self._numbers = count(1)
        self._last_choice = self._last_pin = 0
        self._window: list[tuple[int, Hint]] = []
        self._unreconciled: dict[str, tuple[int, Evidence]] = {}

    async def start(self) -> None:
        """Only a pin that is known to be gone gives way to the working directory."""
        found = await self._repositories.discover(self.pinned) if self.pinned else "outside"
        if self._last_choice:
            return
        if isinstance(found, Undetermined):
            self._segment.show_no_checkout("stale")
        elif isinstance(found, Path):
            self.pinned = found
            await self._select(found)
        else:
            self.pinned = None
            await self._choose_from([(0, Hint(Tier.STARTUP, self._pi.ctx.cwd))])

    # The agent's calls

    def note_call(self, call_id: str, evidence: Evidence) -> None:
        if evidence.effect:
            self._unreconciled[call_id] = (next(self._numbers), evidence)
        elif evidence.hint:
            self._add_hint(next(self._numbers), evidence.hint)

    def note_result(self, call_id: str) -> None:
        if call := self._unreconciled.pop(call_id, None):
            self._pi.spawn(self._after_result(call_id, *call))

    def note_settled(self) -> None:
        if self._unreconciled:
            self._pi.spawn(self._reconcile_leftovers(list(self._unreconciled.values())))
            self._unreconciled.clear()

    async def _after_result(self, call_id: str, number: int, evidence: Evidence) -> None:
        if evidence.effect and not await self._reconcile(number, evidence.effect):
            self._unreconciled[call_id] = (number, evidence)
        if evidence.hint:
            self._add_hint(number, evidence.hint)

    async def _reconcile_leftovers(self, calls: Sequence[tuple[int, Evidence]]) -> None:
        for folder, number in {effect.folder: number for number, (_, effect) in calls if effect}.items():
            await self._reconcile(number, Effect(folder))
        await self._choose_from([(number, hint) for number, (hint, _) in calls if hint])

    async def _reconcile(self, number: int, effect: Effect) -> bool:
        root = await self._repositories.discover(effect.folder, fresh=True)
        if isinstance(root, Undetermined):
            if self._segment.root and effect.folder.is_relative_to(self._segment.root):
                await self._segment.invalidate(self._segment.root, pulls_too=False)
            return False
        if root == "outside":
            return True
        is_readable = await self._segment.invalidate(root, pulls_too=effect.on_pull_request)
        if not self._segment.root and root == self.pinned:
            await self._select(root)
        elif self._segment.shown == "unavailable" and not self._segment.root:
            await self._choose_from([(number, Hint(Tier.STARTUP, root))])
        return is_readable

    def _add_hint(self, number: int, hint: Hint) -> None:
        if not self.pinned:
            if not self._window:
                self._pi.spawn(self._close_window())
            self._window.append((number, hint))

    async def _close_window(self) -> None:
        await asyncio.sleep(WINDOW_SECONDS)
        hints, self._window = self._window, []
        await self._choose_from(hints)

    async def _choose_from(self, hints: Sequence[tuple[int, Hint]]) -> None:
        """Go by the strongest tier that is not wholly outside repositories."""
        for tier in Tier:
            paths = {
                hint.path: number for number, hint in sorted(hints) if hint.tier == tier and number >= self._last_choice
            }
            found = [await self._repositories.discover(path, may_be_new=tier == Tier.FILE_TOOL) for path in paths]
            telling = {each: number for each, number in zip(found, paths.values(), strict=True) if each != "outside"}
            if not telling:
                continue
            if not self.pinned and (newest := max(telling.values())) >= self._last_choice:
                self._last_choice = newest
                roots = [each for each in telling if isinstance(each, Path)]
                if len(roots) == len(telling) == 1:
                    await self._select(roots[0])
                else:
                    self._segment.show_no_checkout(Ambiguous(len(roots)) if len(roots) > 1 else "unavailable")
            return
        if self._segment.shown is None and not self._segment.root:
            self._segment.show_no_checkout("unavailable")

    async def _select(self, root: Path) -> None:
        self.last_confirmed = root
        await self._segment.show(root)

    # The user's commands

    async def pin(self, path: Path) -> bool:
        """False if a later pin or unpin came first."""
        number = self._last_pin = next(self._numbers)
        root = await self._repositories.discover(path, fresh=True)
        if isinstance(root, Undetermined):
            raise PitError(f"Cannot pin {path}: {root.reason}")
        if root == "outside":
            raise PitError(f"Cannot pin {path}: it is not in a git repository.")
        await self._segment.invalidate(root, pulls_too=False)
        if number != self._last_pin:
            return False
        self.pinned, self._last_choice = root, next(self._numbers)
        await self._select(root)
        return True

    async def unpin(self) -> None:
        self._last_choice = self._last_pin = next(self._numbers)
        self.pinned = None
        if not self._segment.root:
            await self.refresh()

    async def refresh(self) -> None:
        number = next(self._numbers)
        known = self.pinned or self._segment.root or self.last_confirmed
        root = await self._repositories.discover(known or self._pi.ctx.cwd, fresh=True)
        if root == "outside" and known and not self.pinned:
            root = await self._repositories.discover(self._pi.ctx.cwd, fresh=True)
        if isinstance(root, Path):
            await self._segment.invalidate(root, pulls_too=True)
        if number < self._last_choice:
            return
        self._last_choice = number
        if isinstance(root, Path):
            self.pinned = self.pinned and root
            await self._select(root)
        else:
            self._segment.show_no_checkout("stale" if self.pinned and root != "outside" else "unavailable")
