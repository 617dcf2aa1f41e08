"""Running a shell command that cannot hang on input, take the terminal, or outlive being stopped."""

import os
import shutil
import subprocess
import tempfile
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path

from pi_textual.base.errors import PitError, explain
from pi_textual.base.masking import Secrets
from pi_textual.base.text import well_formed
from pi_textual.tools.output import Output
from pi_textual.tools.process import Process

_UNATTENDED = {
    **dict.fromkeys(("EDITOR", "VISUAL", "GIT_EDITOR", "GIT_SEQUENCE_EDITOR"), "true"),
    **dict.fromkeys(("PAGER", "GIT_PAGER"), "cat"),
    "GIT_TERMINAL_PROMPT": "0",
}
_LONGEST_ARGUMENT = 100_000


@dataclass(frozen=True)
class Shell:
    """How commands are run.

    `path` is the shell: by default bash, else sh. `prefix` runs before each command. `env` gives the whole environment
    and is asked each time. `wrap` goes before the shell on the command line, and `spawn` starts the whole. `new_log`
    names a file for output that is too long to keep in memory, and `scratch` gives a folder that goes when pit does.
    """

    secrets: Secrets
    new_log: Callable[[], Path]
    scratch: Callable[[], Path]
    path: str | None = None
    prefix: str | None = None
    env: Callable[[], Mapping[str, str]] = os.environ.copy
    wrap: Sequence[str] = ()
    spawn: Callable[[Sequence[str], int, Path, Mapping[str, str], Output], Process] = Process

    def new_output(self, *listeners: Callable[[str], None]) -> Output:
        return Output(self.secrets, self.new_log, list(listeners))

    def start(self, command: str, cwd: Path, output: Output) -> Process:
        """PitError if the shell cannot start."""
        env = {**self.env(), **_UNATTENDED}
        script = well_formed(f"{self.prefix}\n{command}" if self.prefix else command)
        try:
            if not cwd.is_dir():
                cwd = self._stand_in_for(cwd, output)
            with _handed_over(script) as (argument, stdin):
                return self.spawn([*self.wrap, self._program(env), "-c", argument], stdin, cwd, env, output)
        except (OSError, ValueError) as error:
            raise PitError(f"Cannot start the command. {explain(error)}") from error

    async def run(self, command: str, cwd: Path, output: Output) -> int:
        """The exit code. Cancelling ends everything that the command started."""
        process = self.start(command, cwd, output)
        try:
            await process.wait()
        finally:
            await process.close()
        return process.outcome["exitCode"]

    def _stand_in_for(self, cwd: Path, output: Output) -> Path:
        """An empty folder. In the parent, a relative path would hit files that the command was never meant for."""
        folder = Path(tempfile.mkdtemp(dir=self.scratch()))
        notice = f"[The working folder {cwd} is gone. This ran in a temporary one, where nothing is kept.]\n"
        output.feed(os.fsencode(notice))
        return folder

    def _program(self, env: Mapping[str, str]) -> str:
        if self.path:
            return str(Path(self.path).expanduser()) if self.path.startswith("~/") else self.path
        return "bash" if shutil.which("bash", path=env.get("PATH")) else "/bin/sh"


@contextmanager
def _handed_over(script: str) -> Iterator[tuple[str, int]]:
    """The shell's argument and its input. The system limits an argument, so a long script goes in as the input."""
    if len(data := script.encode()) <= _LONGEST_ARGUMENT:
        yield script, subprocess.DEVNULL
        return
    with tempfile.TemporaryFile() as file:
        file.write(data)
        file.seek(0)
        yield 'eval "$(cat)" </dev/null', file.fileno()
