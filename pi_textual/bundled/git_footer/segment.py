"""Keeps what is shown true of the selected checkout."""

import asyncio
from collections.abc import Callable
from pathlib import Path

from pi_textual.bundled.git_footer.pulls import Pulls, Query
from pi_textual.bundled.git_footer.repositories import Repositories
from pi_textual.bundled.git_footer.state import Checkout, Known, Shown
from pi_textual.extensions import ExtensionAPI
from pi_textual.extensions.helpers import Head


class Segment:
    """Each `show` starts a generation, and what an earlier one learns late is dropped."""

    def __init__(
        self, pi: ExtensionAPI, repositories: Repositories, pulls: Pulls, on_change: Callable[[], None]
    ) -> None:
        self.root: Path | None = None
        self.shown: Shown | None = None
        self._pi, self._repositories, self._pulls, self._on_change = pi, repositories, pulls, on_change
        self._generation = 0
        self._head: Head | None = None

    def show_no_checkout(self, shown: Shown) -> None:
        self._generation += 1
        self.root = self._head = None
        self._publish(shown)

    async def show(self, root: Path) -> None:
        """Returns once the local facts are shown. The pull request follows."""
        self._generation += 1
        generation = self._generation
        if root != self.root:
            self.root, self._head = root, None
        checkout, head = await self._repositories.read(root)
        if generation != self._generation:
            return
        self._head = head or self._head
        if not checkout:
            self._publish("unavailable")
        elif not (checkout.github and checkout.branch):
            self._publish(Known(checkout, "unknown"))
        elif pull := self._pulls.cached(Query(checkout.github, checkout.branch)):
            self._publish(Known(checkout, pull))
        else:
            if not (isinstance(self.shown, Known) and self.shown.checkout == checkout):
                self._publish(Known(checkout, "unknown"))
            self._pi.spawn(self._add_pull(checkout, Query(checkout.github, checkout.branch), generation))

    async def invalidate(self, root: Path, *, pulls_too: bool) -> bool:
        """Bypass the caches for a checkout, and show it anew if it is the selected one. False if it is unreadable."""
        await self._repositories.forget(root)
        checkout, _ = await self._repositories.read(root)
        if pulls_too and checkout and checkout.github:
            self._pulls.forget(checkout.github)
        if root == self.root:
            await self.show(root)
        return checkout is not None

    async def follow_head(self) -> None:
        """Notice a switch that was made elsewhere. While there is none, this starts no process."""
        root, seen = self.root, self._head
        if root and seen and (now := await asyncio.to_thread(Head.at, seen.git_dir)) != seen and seen is self._head:
            self._head = now
            await self.invalidate(root, pulls_too=False)

    async def _add_pull(self, checkout: Checkout, query: Query, generation: int) -> None:
        pull = await self._pulls.ask(query)
        if generation == self._generation:
            self._publish(Known(checkout, pull))

    def _publish(self, shown: Shown) -> None:
        self.shown = shown
        self._on_change()
