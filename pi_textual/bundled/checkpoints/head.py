"""Where a repository's HEAD is, and which files git itself wrote in moving it."""

import os
import re
from collections.abc import Collection, Mapping
from itertools import groupby, pairwise
from pathlib import Path
from typing import NamedTuple

from pi_textual.bundled.checkpoints.store import GIT_BYTES, GIT_SECONDS, as_input, diff_rows, names_in
from pi_textual.extensions.helpers import GitError, run_git

# In the reflog. Any other move, such as a commit or a reset, records or discards the run's own work.
_BY_GIT = re.compile(r"checkout|merge|pull|rebase|commit \(merge\)")
_MOST_MOVES = 500
_CONVERSIONS = ("filter", "ident", "working-tree-encoding")


class Head(NamedTuple):
    """`commit` is empty before the first one, and `branch` if HEAD is detached."""

    commit: str
    branch: str
    is_merging: bool

    @property
    def label(self) -> str:
        place = f"{self.branch} ({self.commit[:7]})" if self.branch else self.commit[:7] or "no commit"
        return f"an unfinished merge on {place}" if self.is_merging else place


class Written(NamedTuple):
    """A file's blobs: those that it had on the way, and the last. An empty one is no file."""

    earlier: frozenset[str]
    blob: str
    has_conflict: bool = False


class Repository:
    def __init__(self, root: Path, env: Mapping[str, str]) -> None:
        self._root, self._env = root, env

    async def head(self) -> Head:
        try:
            output = await self._git("rev-parse", "HEAD", "--symbolic-full-name", "HEAD", "--git-path", "MERGE_HEAD")
        except GitError:
            return Head("", "", is_merging=False)
        commit, name, merge = os.fsdecode(output).removesuffix("\n").split("\n", 2)
        branch = "" if name == "HEAD" else name.removeprefix("refs/heads/")
        return Head(commit, branch, os.path.lexists(self._root / merge))

    async def checked_out(self, old: Head, new: Head) -> dict[str, Written]:
        """The files that a checkout or a merge was the last to change on the way. Raises GitError."""
        moves = await self._moves(old, new) if old.commit and new.commit not in ("", old.commit) else []
        steps: list[tuple[tuple[str, ...], bool]] = [
            (("diff-tree", "-r", start, end), by_git) for start, end, by_git in moves
        ]
        if new.is_merging and not old.is_merging:
            steps.append((("diff-index", "--cached", new.commit), True))
        if not any(by_git for _, by_git in steps):
            return {}
        files: dict[str, Written] = {}
        blobs: dict[str, frozenset[str]] = {}
        for (command, *ends), by_git in steps:
            for path, facts in diff_rows(await self._git(command, "-z", "--no-renames", *ends, "--")):
                was, now = (blob if blob.strip("0") else "" for blob in facts[2:4])
                blobs[path] = blobs.get(path, frozenset()) | {was}
                files[path] = Written(blobs[path], now, has_conflict=facts[4] == "U")
                if not by_git:
                    del files[path]
        return files

    async def converted(self, paths: Collection[str]) -> set[str]:
        """Those that are not on disk as they are in git, as with LFS. Line ends do not count."""
        fields = names_in(await self._git("check-attr", "-z", "--stdin", *_CONVERSIONS, stdin=as_input(paths)))
        return {path for path, it in zip(fields[::3], fields[2::3], strict=True) if it not in ("unspecified", "unset")}

    async def content(self, blob: str) -> bytes:
        return await self._git("cat-file", "blob", blob)

    async def _moves(self, old: Head, new: Head) -> list[tuple[str, str, bool]]:
        """Oldest first, with neighbours of one kind as one."""
        options = (f"-{_MOST_MOVES}", "--no-show-signature", "-z", "--format=%H %gs")
        rows = [row.partition(" ") for row in names_in(await self._git("log", "-g", *options, "HEAD", "--"))]
        moves: list[tuple[str, str, bool]] = []
        for (end, _, action), (start, _, _) in pairwise(rows):
            moves.insert(0, (start, end, bool(_BY_GIT.match(action))))
            if start == old.commit:
                groups = [list(group) for _, group in groupby(moves, key=lambda move: move[2])]
                return [(group[0][0], *group[-1][1:]) for group in groups]
        return [(old.commit, new.commit, old.branch != new.branch)]  # the reflog is off

    async def _git(self, *arguments: str, stdin: bytes = b"") -> bytes:
        return await run_git(self._root, arguments, self._env, stdin=stdin, timeout=GIT_SECONDS, max_bytes=GIT_BYTES)


async def is_staged(root: Path, env: Mapping[str, str], paths: Collection[str]) -> bool:
    """Whether the index differs from HEAD in one of these files."""
    command = ["--literal-pathspecs", "diff-index", "--cached", "--name-only", "HEAD", "--", *paths]
    try:
        return bool(await run_git(root, command, env, timeout=GIT_SECONDS))
    except GitError:  # there is no commit yet
        return False
