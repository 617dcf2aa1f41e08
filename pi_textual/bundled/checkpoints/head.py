"""Where the repository's HEAD is, and which files git itself wrote in moving it."""

import re
from collections.abc import Collection, Mapping
from itertools import pairwise
from pathlib import Path
from typing import NamedTuple

from pi_textual.base.git import GitError, run_git
from pi_textual.bundled.checkpoints.state import Version
from pi_textual.bundled.checkpoints.store import GIT_BYTES, GIT_SECONDS, Store, names_in
from pi_textual.bundled.checkpoints.worktree import blob_id

# In the reflog. Any other move, such as a commit or a reset, records or discards the run's own work.
_BY_GIT = re.compile(r"checkout|merge|pull|rebase|commit \(merge\)")
_MOST_MOVES = 500


class Head(NamedTuple):
    """Both are empty before the first commit, and `branch` if HEAD is detached."""

    commit: str
    branch: str

    @property
    def label(self) -> str:
        return f"{self.branch} ({self.commit[:7]})" if self.branch else self.commit[:7] or "no commit"


class Repository:
    def __init__(self, root: Path, env: Mapping[str, str]) -> None:
        self._root, self._env = root, env

    async def head(self) -> Head:
        try:
            commit, name = (await self._git("rev-parse", "HEAD", "--symbolic-full-name", "HEAD")).decode().split()
        except (GitError, ValueError):
            return Head("", "")
        return Head(commit, "" if name == "HEAD" else name.removeprefix("refs/heads/"))

    async def checked_out(self, old: Head, new: Head) -> dict[str, tuple[str, str]]:
        """The files that checkouts and merges changed on the way, and no commit. Each with its two blobs."""
        try:
            moves = await self._moves(old, new) if old.commit and new.commit not in ("", old.commit) else []
            if not any(by_git for _, _, by_git in moves):
                return {}
            files = await self._differences(old.commit, new.commit)
            for start, end, by_git in moves:
                for path in () if by_git else await self._differences(start, end):
                    files.pop(path, None)
        except GitError:
            return {}
        return files

    async def _moves(self, old: Head, new: Head) -> list[tuple[str, str, bool]]:
        log = await self._git(
            "log", "-g", f"-{_MOST_MOVES}", "--no-show-signature", "-z", "--format=%H %gs", "HEAD", "--"
        )
        moves = []
        for (end, _, action), (start, _, _) in pairwise(row.partition(" ") for row in names_in(log)):
            moves.append((start, end, bool(_BY_GIT.match(action))))
            if start == old.commit:
                return moves
        return [(old.commit, new.commit, old.branch != new.branch)]  # the reflog is off

    async def _differences(self, start: str, end: str) -> dict[str, tuple[str, str]]:
        fields = names_in(await self._git("diff-tree", "-r", "-z", "--no-renames", start, end))
        rows = zip(map(str.split, fields[::2]), fields[1::2], strict=True)
        return {path: (facts[2], facts[3]) for facts, path in rows}

    async def _git(self, *arguments: str) -> bytes:
        return await run_git(self._root, arguments, self._env, timeout=GIT_SECONDS, max_bytes=GIT_BYTES)


async def as_committed(store: Store, pairs: Collection[tuple[Version | None, str]]) -> set[tuple[Version | None, str]]:
    """The pairs of a file and a blob of the repository that are the same, but for line ends that git converts."""
    same = {(it, blob) for it, blob in pairs if (it.blob == blob if it else not blob.strip("0"))}
    others = [(it, blob) for it, blob in pairs if it and blob.strip("0") and (it, blob) not in same]
    async for (version, blob), content in store.each_with_content(others, lambda pair: pair[0].blob):
        kind = "sha1" if len(blob) == 40 else "sha256"
        if blob in (blob_id(content, kind), blob_id(content.replace(b"\r\n", b"\n"), kind)):
            same.add((version, blob))
    return same
