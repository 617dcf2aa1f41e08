"""The one way by which the built-in tools reach files and processes, so that it can be wrapped."""

import os
from collections.abc import AsyncGenerator, Sequence
from contextlib import AbstractContextManager
from pathlib import Path
from typing import BinaryIO

from pi_textual.base.errors import trying_to
from pi_textual.base.git import git_output
from pi_textual.base.masking import Secrets
from pi_textual.base.part import part
from pi_textual.base.paths import Folders
from pi_textual.tools import files, saving
from pi_textual.tools.shell import Shell


@part
class Machine:
    """The methods that are not async block. All of them raise PitError."""

    folders: Folders
    shell: Shell

    @property
    def secrets(self) -> Secrets:
        return self.shell.secrets

    @property
    def temporary(self) -> str | None:
        """Where `git` can write. None for the system's temporary folder."""
        return None

    def locate(self, name: str, cwd: Path, *, may_be_new: bool = False) -> Path:
        return files.locate(name, cwd, self.folders.home, may_be_new=may_be_new)

    def open(self, path: Path, verb: str = "read") -> AbstractContextManager[BinaryIO]:
        return files.opened(path, verb)

    def exists(self, path: Path) -> bool:
        return os.path.exists(path)  # noqa: PTH110 - Path.exists raises on a name that is too long

    def save(self, path: Path, data: bytes) -> None:
        saving.save(path, data, self.folders.data_dir)

    def list_folder(self, folder: Path) -> list[str]:
        """A folder's name ends in a slash."""
        with trying_to("list", folder):  # unlike Path.is_dir, isdir never raises
            return [f"{each.name}/" if os.path.isdir(each) else each.name for each in folder.iterdir()]  # noqa: PTH112

    def git(self, folder: Path, arguments: Sequence[str]) -> AsyncGenerator[bytes]:
        return git_output(folder, arguments, self.shell.env())
