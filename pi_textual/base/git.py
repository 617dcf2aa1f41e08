"""All of pit's use of git, through GitPython: with a clean environment, bounded in time, and leaving no process behind.

A user's repository is read with git's own commands. GitPython's objects would miss reftable, `insteadOf` and SHA-256,
and its `Diff` misreads a name that is not UTF-8 or has a line break.
"""

import asyncio
import os
import sys
import threading
from collections.abc import AsyncGenerator, Iterator, Mapping, Sequence
from contextlib import aclosing, contextmanager, nullcontext
from pathlib import Path
from typing import IO, TYPE_CHECKING, Any

from pi_textual.base.errors import PitError, explain
from pi_textual.base.process import ProcessError, run_program, signal_group

if TYPE_CHECKING:
    from git import Repo

# Inherited from a hook or an alias, these would send git to another repository, or change what a path means.
_REDIRECTIONS = {
    *("GIT_DIR", "GIT_WORK_TREE", "GIT_COMMON_DIR", "GIT_INDEX_FILE", "GIT_NAMESPACE", "GIT_PREFIX"),
    *("GIT_OBJECT_DIRECTORY", "GIT_ALTERNATE_OBJECT_DIRECTORIES", "GIT_LITERAL_PATHSPECS"),
}
# A repository's configuration must not get a program run, and looking must not take its index lock.
_GIT = ("git", "--no-optional-locks", "-c", "core.fsmonitor=false")
_MISSING = "Cannot run git: it is missing or broken."


class GitError(PitError):
    """Git ran and failed. `complaint` is all that it said, in English."""

    def __init__(self, code: int, complaint: str) -> None:
        lines = complaint.strip().splitlines() or [f"exit status {code}"]
        cause = next((line.partition(": ")[2] for line in lines if line.startswith(("fatal: ", "error: "))), lines[0])
        super().__init__(f"git failed: {cause.rstrip('.')}.")
        self.code, self.complaint = code, complaint


def clean_environment(env: Mapping[str, str]) -> dict[str, str]:
    """Also for programs that run git, as npm and pip do."""
    return {name: value for name, value in env.items() if name not in _REDIRECTIONS}


@contextmanager
def repositories(env: Mapping[str, str], timeout: float) -> Iterator["type[Repo]"]:
    """Blocking. GitPython's `Repo`, for repositories that pit makes itself. Raises as `run_git` does."""
    try:
        import git
    except ImportError as error:
        raise ProcessError(_MISSING) from error
    # Messages in English, but the user's locale, which GitPython would replace and `git grep -i` needs.
    env = {"LC_ALL": "", **clean_environment(env), "LANGUAGE": "C"}
    # GitPython only ever adds to this process's environment.
    unwanted = [word for name in os.environ if name not in env for word in ("-u", name)]
    timers: list[threading.Timer] = []

    class Command(git.Git):
        def execute(self, command: Any, **options: Any) -> Any:  # type: ignore[override]
            options |= {"env": env, "start_new_session": True}
            if not options.get("as_process"):
                options["kill_after_timeout"] = timeout
            result: Any = super().execute(["/usr/bin/env", *unwanted, *command] if unwanted else command, **options)
            if options.get("as_process") and timeout:
                timers.append(threading.Timer(timeout, signal_group, [result.proc.pid]))
                timers[-1].start()
            return result

    try:
        yield type("Repo", (git.Repo,), {"GitCommandWrapperType": Command})
    except git.GitCommandNotFound as error:
        raise ProcessError(_MISSING) from error
    except git.GitCommandError as error:
        raise GitError(1, error.stderr.strip().removeprefix("stderr: '").removesuffix("'")) from error
    except git.GitError as error:
        raise PitError(str(error)) from error
    finally:
        for timer in timers:
            timer.cancel()


async def run_git(
    folder: Path,
    arguments: Sequence[str],
    env: Mapping[str, str],
    *,
    stdin: bytes = b"",
    timeout: float = 10,
    max_bytes: int = 1 << 20,
) -> bytes:
    """What git printed. Raises GitError, or ProcessError if git is missing or overruns. Files it makes are private."""
    output = bytearray()
    try:
        async with asyncio.timeout(timeout), aclosing(git_output(folder, arguments, env, stdin)) as chunks:
            async for chunk in chunks:
                output += chunk
                if len(output) > max_bytes:
                    raise ProcessError(f"git printed more than {max_bytes:,} bytes.")
    except TimeoutError:
        raise ProcessError(f"git did not finish within {timeout:g} seconds.") from None
    return bytes(output)


async def git_output(
    folder: Path, arguments: Sequence[str], env: Mapping[str, str], stdin: bytes = b""
) -> AsyncGenerator[bytes]:
    """`run_git` with no limits, a piece at a time. Closing the generator ends git."""
    if "git" not in sys.modules:
        # Importing GitPython runs git with no time limit, so first see that it answers.
        await run_program(["git", "version"], cwd=Path("/"), env=env, timeout=None)
    handle = await asyncio.to_thread(_start, [*_GIT, "-C", str(folder), *arguments], env, stdin)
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


def _start(command: list[str], env: Mapping[str, str], stdin: bytes) -> Any:
    from tempfile import TemporaryFile

    try:
        with repositories(env, timeout=0) as repo, TemporaryFile() if stdin else nullcontext() as source:
            if source:
                source.write(stdin)
                source.seek(0)
            options: dict[str, Any] = {"istream": source, "as_process": True, "umask": 0o077}
            return repo.GitCommandWrapperType("/").execute(command, **options)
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
