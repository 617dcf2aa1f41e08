"""All of pit's use of git, through GitPython: with a clean environment, bounded in time, and leaving no process behind.

Only GitPython's `Git` is used. Its `Repo` reads `os.environ`, and from a git hook would write to the hook's repository.
It also misses reftable, `insteadOf` and SHA-256, and `Diff` misreads a name that is not UTF-8 or has a line break.
"""

import asyncio
import os
import sys
from collections.abc import AsyncGenerator, Mapping, Sequence
from contextlib import aclosing, nullcontext
from pathlib import Path
from typing import IO, Any, NamedTuple

from pi_textual.base.errors import PitError, explain
from pi_textual.base.process import ProcessError, run_program, signal_group

# Inherited from a hook or an alias, these would send git to another repository, or change what a path means.
_REDIRECTIONS = {
    *("GIT_DIR", "GIT_WORK_TREE", "GIT_COMMON_DIR", "GIT_INDEX_FILE", "GIT_NAMESPACE", "GIT_PREFIX"),
    *("GIT_OBJECT_DIRECTORY", "GIT_ALTERNATE_OBJECT_DIRECTORIES", "GIT_LITERAL_PATHSPECS"),
}
# A repository's configuration must not get a program run, and looking must not take its index lock.
_GIT = ("git", "--no-optional-locks", "-c", "core.fsmonitor=false")


class GitError(PitError):
    """Git ran and failed. `complaint` is all that it said, in English."""

    def __init__(self, code: int, complaint: str) -> None:
        lines = complaint.strip().splitlines() or [f"exit status {code}"]
        cause = next((line.partition(": ")[2] for line in lines if line.startswith(("fatal: ", "error: "))), lines[0])
        super().__init__(f"git failed: {cause.rstrip('.')}.")
        self.code, self.complaint = code, complaint


class Head(NamedTuple):
    """The files that hold a checkout's HEAD, as `stat` saw them."""

    git_dir: Path
    stamp: tuple[tuple[int, int, int] | None, ...]

    @classmethod
    def at(cls, git_dir: Path) -> "Head":
        return cls(git_dir, tuple(_stamp(git_dir / name) for name in ("HEAD", "reftable/tables.list")))


def _stamp(path: Path) -> tuple[int, int, int] | None:
    try:
        found = path.stat()
    except OSError:
        return None
    return found.st_ino, found.st_mtime_ns, found.st_size


def clean_environment(env: Mapping[str, str]) -> dict[str, str]:
    """Also for programs that run git, as npm and pip do."""
    return {name: value for name, value in env.items() if name not in _REDIRECTIONS}


async def run_git(
    folder: Path,
    arguments: Sequence[str],
    env: Mapping[str, str],
    *,
    stdin: bytes = b"",
    timeout: float = 10,
    max_bytes: int = 1 << 20,
    umask: int = 0o077,
    index: Path | None = None,
) -> bytes:
    """What git printed. Raises GitError, or ProcessError if git is missing or overruns.

    A umask of -1 is pit's own. `index` is a file to use in place of the repository's index.
    """
    output, chunks = bytearray(), git_output(folder, arguments, env, stdin, umask, index)
    try:
        async with asyncio.timeout(timeout), aclosing(chunks):
            async for chunk in chunks:
                output += chunk
                if len(output) > max_bytes:
                    raise ProcessError(f"git printed more than {max_bytes:,} bytes.")
    except TimeoutError:
        raise ProcessError(f"git did not finish within {timeout:g} seconds.") from None
    return bytes(output)


async def ask_git(folder: Path, env: Mapping[str, str], *arguments: str) -> str:
    """`run_git` for a short answer, such as a path or a branch: as text, without its last line break."""
    return os.fsdecode(await run_git(folder, arguments, env)).removesuffix("\n")


async def git_output(
    folder: Path,
    arguments: Sequence[str],
    env: Mapping[str, str],
    stdin: bytes = b"",
    umask: int = 0o077,
    index: Path | None = None,
    wrap: Sequence[str] = (),
) -> AsyncGenerator[bytes]:
    """`run_git` with no limits, a piece at a time. Closing the generator ends git. `wrap` goes before it."""
    if "git" not in sys.modules:
        # Importing GitPython runs git with no time limit, so first see that it answers.
        await run_program(["git", "version"], cwd=Path("/"), env=None if wrap else env, timeout=None)
    env = clean_environment(env) | ({"GIT_INDEX_FILE": str(index)} if index else {})
    if "worktree" not in arguments[:1]:
        # To fetch a missing object, git would run whatever the repository names as its way to the remote.
        env = {**env, "GIT_NO_LAZY_FETCH": "1"}
    handle = await asyncio.to_thread(_start, [*wrap, *_GIT, "-C", str(folder), *arguments], env, stdin, umask)
    process = handle.proc
    complaint = asyncio.create_task(_end_of(process.stderr))
    try:
        async with aclosing(_read(process.stdout)) as chunks:
            async for chunk in chunks:
                yield chunk
        said = await complaint
        code = await asyncio.to_thread(process.wait) if process.poll() is None else process.returncode
    finally:
        if process.returncode is None:
            signal_group(process.pid)
            complaint.cancel()
            await asyncio.gather(complaint, asyncio.to_thread(process.wait), return_exceptions=True)
    if code:
        raise GitError(code, said.decode(errors="replace"))


def _start(command: list[str], env: Mapping[str, str], stdin: bytes, umask: int) -> Any:
    from tempfile import TemporaryFile

    try:
        from git import Git, GitCommandNotFound
    except ImportError as error:
        raise ProcessError(f"Cannot run git: it or GitPython is missing or broken ({explain(error)[:100]}).") from error
    # Messages in English, but the user's locale, which GitPython would replace and `git grep -i` needs.
    env = {"LC_ALL": "", **env, "LANGUAGE": "C"}
    # GitPython only ever adds to this process's environment.
    if unwanted := [word for name in os.environ if name not in env for word in ("-u", name)]:
        command = ["/usr/bin/env", *unwanted, *command]
    options: dict[str, Any] = {"as_process": True, "env": env, "start_new_session": True, "umask": umask}
    try:
        with TemporaryFile() if stdin else nullcontext() as source:
            if source:
                source.write(stdin)
                source.seek(0)
            return Git("/").execute(command, istream=source, **options)
    except GitCommandNotFound as error:
        raise ProcessError("Cannot run git: it is missing or broken.") from error
    except OSError as error:
        raise ProcessError(f"Cannot run git: {explain(error)}.") from error


async def _read(pipe: IO[bytes]) -> AsyncGenerator[bytes]:
    reader, loop = asyncio.StreamReader(1 << 20), asyncio.get_running_loop()
    transport, _ = await loop.connect_read_pipe(lambda: asyncio.StreamReaderProtocol(reader), pipe)
    try:
        while chunk := await reader.read(1 << 20):
            yield chunk
    finally:
        transport.close()


async def _end_of(pipe: IO[bytes]) -> bytes:
    kept = b""
    async with aclosing(_read(pipe)) as chunks:
        async for chunk in chunks:
            kept = (kept + chunk)[-(1 << 20) :]
    return kept
