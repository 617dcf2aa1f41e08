"""The work tree against a commit of the user's repository. Nothing is written there, and no filter or hook runs."""

import asyncio
import os
import shutil
import stat
import tempfile
from collections.abc import Collection, Mapping, Sequence
from contextlib import suppress
from dataclasses import replace
from pathlib import Path

from pi_textual.bundled.checkpoints.patches import PATCH_OPTIONS, SUBMODULE, FileDiff, files_in
from pi_textual.bundled.checkpoints.store import GIT_BYTES, GIT_SECONDS, MAX_FILE_BYTES, as_input, names_in
from pi_textual.bundled.checkpoints.text import shown_path
from pi_textual.bundled.checkpoints.worktree import Files, blob_id, is_repository
from pi_textual.extensions import PitError
from pi_textual.extensions.helpers import GitError, ask_git, format_bytes, plural, run_git

MOST_UNTRACKED = 5000
_SETTINGS = (
    *(f"core.bigFileThreshold={MAX_FILE_BYTES}", "core.splitIndex=false", f"core.hooksPath={os.devnull}"),
    "diff.suppressBlankEmpty=false",
)


class Revision:
    """`base` is what is compared with, and `label` its name for the user. The `private` paths are left out."""

    def __init__(self, root: Path, env: Mapping[str, str], private: Collection[Path], base: str, label: str) -> None:
        self.root, self.label, self._env, self._base = root, label, env, base
        self._private = tuple(f"{path.relative_to(root)}/" for path in private if root in path.parents)

    @classmethod
    async def named(cls, name: str, root: Path, env: Mapping[str, str], private: Collection[Path]) -> "Revision":
        """From where the named commit and HEAD parted, so that what a branch has gained since does not show as lost."""
        label = shown_path(name)
        try:
            commit = await ask_git(root, env, "rev-parse", "--verify", "--end-of-options", f"{name}^{{commit}}")
        except GitError:
            if name != "HEAD":
                raise PitError(f"There is no revision {label}. Usage: /diff [all | a branch, tag or commit]") from None
            empty_tree = await ask_git(root, env, "hash-object", "-t", "tree", os.devnull)
            return cls(root, env, private, empty_tree, "the start")
        base = commit
        with suppress(GitError):  # they have no common history
            base = await ask_git(root, env, "merge-base", commit, "HEAD")
        return cls(root, env, private, base, label if base == commit else f"{label} (merge base {base[:7]})")

    async def compare(self) -> tuple[list[FileDiff], list[str]]:
        """The files that differ, untracked ones too, and notes on what is left out."""
        listing = await self._git("ls-files", "-z", "--others", "--exclude-standard")
        untracked = [path for path in names_in(listing) if not f"{path}/".startswith(self._private)]
        excess = len(untracked) - MOST_UNTRACKED
        notes = [f"{plural(excess, 'more untracked file')} not shown. See to .gitignore."] if excess > 0 else []
        ordinary, unread = await asyncio.to_thread(self._sort_out, untracked[:MOST_UNTRACKED])
        patch = await self._patch(ordinary)
        return await asyncio.to_thread(self._files_in, patch, unread), notes + await self._notes_on_submodules()

    async def overlooks(self, paths: Sequence[str]) -> bool:
        """Whether git was told to take one of these files as unchanged, whatever is in it."""
        rows = names_in(await self._git("--literal-pathspecs", "ls-files", "-vz", "--", *paths))
        return any(row[0] == "S" or row[0].islower() for row in rows)

    async def content_of(self, path: str, *, is_link: bool) -> bytes:
        """As a checkout of the base would write it."""
        if is_link:
            return await self._git("cat-file", "blob", f"{self._base}:{path}")
        if names_in(await self._git("check-attr", "-z", "filter", "--", path))[-1] not in ("unspecified", "unset"):
            raise PitError(f"{shown_path(path)} goes through a git filter. Take it back with git restore.")
        return await self._git("cat-file", "--filters", f"{self._base}:{path}")

    async def _notes_on_submodules(self) -> list[str]:
        """Left to itself, git would look into them with their own filters."""
        if not (self.root / ".gitmodules").exists():
            return []
        notes = []
        for row in names_in(await self._git("ls-files", "-z", "--stage")):
            path = row.partition("\t")[2]
            if row.startswith("160000") and is_repository(self.root / path) and not (self.root / path).is_symlink():
                submodule = await self.named("HEAD", self.root / path, self._env, ())
                files, _ = await submodule.compare()
                if files:
                    notes.append(f"Not shown: {plural(len(files), 'uncommitted file')} in {shown_path(path)}.")
        return notes

    def _sort_out(self, untracked: Sequence[str]) -> tuple[list[str], list[FileDiff]]:
        """Those for git to read, and those that are only listed."""
        ordinary, unread, files = [], [], Files(self.root)
        for path in untracked:
            found = files.look(path.removesuffix("/"))
            if not found:
                continue
            if stat.S_ISDIR(found.st_mode):
                unread.append(FileDiff(None, path, new_mode=SUBMODULE))
            elif found.st_size > MAX_FILE_BYTES:
                unread.append(FileDiff(None, path, remark=_too_large(found.st_size)))
            elif stat.S_ISREG(found.st_mode) and not os.access(self.root / path, os.R_OK):
                unread.append(FileDiff(None, path, remark="cannot be read"))
            else:
                ordinary.append(path)
        return ordinary, unread

    async def _patch(self, untracked: Sequence[str]) -> bytes:
        """With the untracked files in a copy of the index, git sees a move that it was not told of."""
        own_index = self.root / await ask_git(self.root, self._env, "rev-parse", "--git-path", "index")
        options = await self._without_filters()
        with tempfile.TemporaryDirectory(prefix="pit-") as folder:
            index = Path(folder, "index")
            with suppress(FileNotFoundError):
                await asyncio.to_thread(shutil.copy2, own_index, index)
            if untracked:
                empty = blob_id(b"", "sha1" if len(self._base) == 40 else "sha256")
                entries = as_input(f"100644 {empty}\t{path}" for path in untracked)
                await self._git(*options, "update-index", "-z", "--index-info", stdin=entries, index=index)
            arguments = ("diff-index", *PATCH_OPTIONS, "--ignore-submodules=dirty", self._base, "--")
            return await self._git(*options, *arguments, index=index)

    async def _without_filters(self) -> list[str]:
        """A filter is a program of the repository's choosing, and that of LFS writes to `.git`."""
        keys = names_in(await self._git("config", "-z", "--list", "--name-only"))
        filters = {key.rpartition(".")[0] for key in keys if key.startswith("filter.")}
        if any("=" in each for each in filters):
            raise PitError("This repository has a git filter with = in its name, which cannot be switched off.")
        settings = (f"{each}.{key}=" for each in filters for key in ("clean", "process", "required"))
        return [word for each in settings for word in ("-c", each)]

    def _files_in(self, patch: bytes, unread: list[FileDiff]) -> list[FileDiff]:
        shown, files = list(unread), Files(self.root)
        for file in files_in(patch):
            if any(f"{path}/".startswith(self._private) for path in file.paths):
                continue
            found = files.look(file.path) if file.remark else None
            if found and found.st_size > MAX_FILE_BYTES:
                file = replace(file, remark=_too_large(found.st_size))
            shown.append(file)
        return sorted(shown, key=lambda file: file.path)

    async def _git(self, *arguments: str, stdin: bytes = b"", index: Path | None = None) -> bytes:
        command = [*(word for each in _SETTINGS for word in ("-c", each)), *arguments]
        return await run_git(
            self.root, command, self._env, stdin=stdin, timeout=GIT_SECONDS, max_bytes=GIT_BYTES, index=index
        )


def _too_large(size: int) -> str:
    return f"{format_bytes(size)}, too large to compare"
