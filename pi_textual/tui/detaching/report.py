"""What this run tells the board."""

import asyncio
import os
from contextlib import suppress
from pathlib import Path

from pi_textual.base.errors import PitError
from pi_textual.base.files import Json
from pi_textual.base.git import Head, ask_git
from pi_textual.base.text import one_line
from pi_textual.runs.entries import Entry
from pi_textual.runtime.client import Client

_SECONDS_FOR_GIT = 0.5


def entry_of(client: Client, can_attach: bool) -> Entry:
    session, cwd = client.snapshot.session, client.snapshot.folders.cwd
    path = str(session.path) if session.path else None
    name = one_line(session.name or cwd.name)
    return Entry(session.id, name, str(cwd), path, os.getpid(), can_attach, client.is_sandboxed)


class Reporter:
    def __init__(self, client: Client) -> None:
        self._client = client
        self._branch: str | None = None
        self._head: Head | None = None
        # Where git was last asked, and at which entry of the session.
        self._asked: tuple[Path, str | None] | None = None
        self._reading: asyncio.Task[None] | None = None

    async def report(self, is_attached: bool, has_dialog: bool, is_starting: bool) -> Json:
        """The fields of `runs.requests.Report`."""
        await asyncio.wait([self.read_branch()], timeout=_SECONDS_FOR_GIT)
        report: Json = {"branch": self._branch, "is_attached": is_attached, "cost": self._client.spending().totals.cost}
        standing = await self._client.extensions.standing()
        if standing is None or not self._client.snapshot.is_ready or (is_starting and standing["state"] == "idle"):
            question = "It has a question before it can start."
            return report | ({"state": "needs you", "text": question} if has_dialog else {"text": "Starting"})
        todos = standing["todos"]
        report |= {"state": standing["state"], "text": standing["text"], "since": standing["since"]}
        report |= {"todos_done": todos["done"], "todos_total": todos["total"], "todo": todos["current"]}
        return report | {"pins": standing["pins"]}

    def read_branch(self) -> asyncio.Task[None]:
        if self._reading is None or self._reading.done():
            self._reading = asyncio.create_task(self._read_branch())
        return self._reading

    async def _read_branch(self) -> None:
        """The board asks every second, so git runs only when HEAD has changed, or a repository may have been made."""
        snapshot, head = self._client.snapshot, self._head
        cwd = snapshot.folders.cwd
        asked = (cwd, None if head or snapshot.is_busy else snapshot.session.leaf_id)
        if asked == self._asked and (head is None or head == await asyncio.to_thread(Head.at, head.git_dir)):
            return
        branch = head = None
        with suppress(PitError):
            git_dir = await ask_git(cwd, self._client.env, "rev-parse", "--absolute-git-dir")
            head = await asyncio.to_thread(Head.at, Path(git_dir))
            branch = await ask_git(cwd, self._client.env, "branch", "--show-current")
        self._branch, self._head, self._asked = branch or None, head, (cwd, None) if head else asked
