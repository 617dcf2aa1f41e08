"""The built-in tools' way to files, in a sandbox. For commands, the door chooses a shell."""

import fcntl
import os
import subprocess
import sys
from collections.abc import AsyncGenerator, Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import BinaryIO

from pi_textual.base.errors import PitError, trying_to
from pi_textual.base.git import git_output
from pi_textual.sandbox import text
from pi_textual.sandbox.box import Sandbox
from pi_textual.sandbox.project import AGENT_FOLDERS
from pi_textual.sandbox.rules import is_within, real
from pi_textual.tools import saving
from pi_textual.tools.machine import Machine


class ConfinedMachine(Machine):
    def __init__(self, machine: Machine, sandbox: Sandbox) -> None:
        self.folders, self.shell = machine.folders, machine.shell
        self._sandbox = sandbox

    @property
    def temporary(self) -> str:
        return self._sandbox.policy.temporary

    def locate(self, name: str, cwd: Path, *, may_be_new: bool = False) -> Path:
        path = super().locate(name, cwd, may_be_new=may_be_new)
        self._require_visible(path, real(path), "reach")
        return path

    @contextmanager
    def open(self, path: Path, verb: str = "read") -> Iterator[BinaryIO]:
        with super().open(path, verb) as file:
            # By what was opened, as a job may change a link at any moment.
            self._require_visible(path, _path_of(file.fileno()), verb)
            yield file

    def list_folder(self, folder: Path) -> list[str]:
        with trying_to("list", folder):
            descriptor = os.open(folder, os.O_RDONLY | os.O_DIRECTORY)
            try:
                self._require_visible(folder, _path_of(descriptor), "list")
                return [f"{name}/" if os.path.isdir(folder / name) else name for name in os.listdir(descriptor)]
            finally:
                os.close(descriptor)

    def save(self, path: Path, data: bytes) -> None:
        """The check is for its clear words. The saving is done inside, where no changing link can lead it astray."""
        rules, policy, target = self._sandbox.rules(), self._sandbox.policy, real(path)
        if rules.access(target) != "write" or (is_within(target, policy.root) and _is_guarded(target, policy.root)):
            raise PitError(text.refusal("write", path, False, policy))
        wrap, env = self._sandbox.enclose({"PYTHONPATH": str(Path(saving.__file__).parents[2])}, rules)
        argv = [*wrap, sys.executable, "-BP", "-m", saving.__name__, target, policy.temporary]
        with trying_to("write", path):
            done = subprocess.run(argv, input=data, env=env, cwd="/", capture_output=True, start_new_session=True)
        if done.returncode:
            raise PitError(done.stderr.decode(errors="replace").strip() or f"Cannot write {path}.")

    def git(self, folder: Path, arguments: Sequence[str]) -> AsyncGenerator[bytes]:
        wrap, env = self._sandbox.enclose(self.shell.env())
        return git_output(folder, arguments, env, wrap=wrap)

    def _require_visible(self, path: Path, target: str, verb: str) -> None:
        # pit's own environment is in /proc.
        if is_within(target, "/proc") or self._sandbox.visibility().access(target) == "none":
            raise PitError(text.refusal(verb, path, True, self._sandbox.policy))


def _is_guarded(target: str, root: str) -> bool:
    """Also where there is no such folder yet. Some file systems take .GIT for .git."""
    *folders, name = target.removeprefix(root).lower().split("/")
    if ".git" in folders:
        within = folders[folders.index(".git") + 1 :]
        return "hooks" in (*within, name) or name in ("config", "config.worktree", "commondir")
    return name == ".git" or any(each in AGENT_FOLDERS for each in (*folders, name))


def _path_of(descriptor: int) -> str:
    if sys.platform == "darwin":
        return os.fsdecode(fcntl.fcntl(descriptor, fcntl.F_GETPATH, bytes(1024)).rstrip(b"\0"))
    return os.readlink(f"/proc/self/fd/{descriptor}").removesuffix(" (deleted)")
