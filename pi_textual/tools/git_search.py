"""Using git to walk and search a folder, whether or not it is in a repository."""

import asyncio
import os
import re
from collections.abc import AsyncGenerator, AsyncIterator, Sequence
from contextlib import aclosing, asynccontextmanager
from pathlib import Path

from pi_textual.base.errors import PitError
from pi_textual.base.git import GitError
from pi_textual.tools.machine import Machine

# Settings that would change the output.
_OPTIONS = ("-c", "grep.fullName=false", "-c", "submodule.recurse=false")
_MAX_RECORD = 1 << 20
_MAX_GLOBS = 256


@asynccontextmanager
async def git_for(machine: Machine, folder: Path) -> AsyncIterator[Sequence[str]]:
    """Git's options for a folder. One that is in no repository, or is ignored by its own, is lent an empty one."""
    if await _status_of(machine.git(folder, ["check-ignore", "-q", "."])) == 1:
        yield _OPTIONS
        return
    from tempfile import TemporaryDirectory

    with TemporaryDirectory(prefix="pit-", dir=machine.temporary) as empty:
        await _status_of(machine.git(Path(empty), ["init", "-q", "--bare", "--template="]))
        yield [*_OPTIONS, f"--git-dir={empty}", "--work-tree=."]


async def _status_of(output: AsyncGenerator[bytes]) -> int:
    try:
        await anext(output, None)  # with -q there is none
    except GitError as error:
        return error.code
    return 0


async def records(output: AsyncGenerator[bytes], separator: bytes) -> AsyncGenerator[bytes]:
    """Closing the generator ends the command."""
    pending = b""
    try:
        async with aclosing(output):
            async for chunk in output:
                *whole, pending = (pending + chunk).split(separator)
                pending = pending[:_MAX_RECORD]
                for each in whole:
                    yield each
    except GitError as error:
        if error.code != 1:  # which is for no match
            raise PitError(f"The search failed: {error.complaint.strip().rpartition('fatal: ')[2]}") from None


async def list_files(machine: Machine, folder: Path) -> list[str]:
    """Relative paths of what is not ignored, tracked or not, and of the same in nested repositories."""
    async with git_for(machine, folder) as options:
        output = machine.git(folder, [*options, "ls-files", "-z", "--cached", "--others", "--exclude-standard"])
        names = {os.fsdecode(each) async for each in records(output, b"\0")}
    files, nested = await asyncio.to_thread(_files_and_repositories, folder, names)
    for name in nested:
        files += [f"{name}/{each}" for each in await list_files(machine, folder / name)]
    return files


def _files_and_repositories(folder: Path, names: set[str]) -> tuple[list[str], list[str]]:
    """Git also lists deleted files, and gives a nested repository as one entry."""
    files, nested = [], []
    for name in names - {"./"}:
        path = f"{folder}/{name}"
        if os.path.lexists(f"{path}/.git") and not Path(path).is_symlink():
            nested.append(name.rstrip("/"))
        elif os.path.lexists(path):
            files.append(name)
    return files, nested


def expand_glob(glob: str) -> list[str]:
    """The glob with `{a,b}` multiplied out. It matches at any depth, unless it starts with `./` or `/`."""
    import bracex

    anchored = re.match(r"\.?/", glob)
    glob = glob[anchored.end() :] if anchored else "**/" + glob.removeprefix("**/")
    try:
        globs = bracex.expand(glob, keep_escapes=True, limit=_MAX_GLOBS)
    except bracex.ExpansionLimitException:
        raise PitError(f"The glob has more than {_MAX_GLOBS} alternatives.") from None
    # {py} may be a list of one, or part of a name.
    return list(dict.fromkeys([*globs, *(re.sub(r"\{([^{}]*)\}", r"\1", each) for each in globs)]))
