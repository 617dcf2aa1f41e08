"""Fetching and deleting packages with git, npm and pip. An install that fails leaves everything as it was."""

import asyncio
import os
import shutil
import sys
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager, suppress
from importlib.util import find_spec
from pathlib import Path
from tempfile import TemporaryDirectory

from pi_textual.base.errors import PitError
from pi_textual.base.files import read_text
from pi_textual.base.git import GitError, clean_environment, run_git
from pi_textual.base.json_files import read_json
from pi_textual.base.paths import Folders
from pi_textual.base.process import run_program
from pi_textual.base.text import sanitize
from pi_textual.resources.packages.address import Address
from pi_textual.resources.packages.contents import read_contents
from pi_textual.resources.source import Scope

_TIMEOUT = 300
_REQUESTED = ".pit-requirement"
_CHECKED_OUT = ".git/pit-ref"
_UNATTENDED = {
    "GIT_TERMINAL_PROMPT": "0",
    "PIP_NO_INPUT": "1",
    "PIP_DISABLE_PIP_VERSION_CHECK": "1",
    "npm_config_audit": "false",
    "npm_config_fund": "false",
    "npm_config_update_notifier": "false",
    # Pi's packages name Pi itself as a peer.
    "npm_config_legacy_peer_deps": "true",
}


class Installer:
    """Blocking. Each method raises PitError or OSError."""

    def __init__(
        self, folders: Folders, npm_command: Sequence[str], env: Mapping[str, str], progress: Callable[[str], None]
    ) -> None:
        self._folders = folders
        self._npm_command = npm_command
        self._env = _UNATTENDED | clean_environment(env)
        self._progress = progress

    def is_installed(self, address: Address, scope: Scope) -> bool:
        """False too if what is there is not the version asked for."""
        folder = address.folder(self._folders, scope)
        match address.kind:
            case "npm":
                version = read_json(folder / "package.json").get("version")
                return folder.is_dir() and address.exact_version in (None, version)
            case "pypi":
                return (folder / _REQUESTED).is_file() and read_text(folder / _REQUESTED) == address.target
            case "git":
                # A checkout that Pi made has no record, and is taken as it is.
                record = folder / _CHECKED_OUT
                return read_text(record) == address.pin if record.is_file() else (folder / ".git").exists()
        return folder.exists()

    def install(self, address: Address, scope: Scope) -> None:
        """Fetch the newest version that the address allows."""
        folder = address.folder(self._folders, scope)
        if address.kind == "local":
            if not folder.exists():
                raise PitError(f"{folder} does not exist.")
            return
        if address.kind == "git" and folder.exists() and not (folder / ".git").exists() and any(folder.iterdir()):
            raise PitError(f"{folder} is in the way, and is not a git checkout.")
        store = address.store(self._folders, scope)
        with _new_folders(store if address.kind == "npm" else folder.parent):
            if address.kind == "npm":
                self._install_npm(address, store, folder)
            else:
                with _replacing(folder) as fresh:
                    fetch = self._clone if address.kind == "git" else self._install_python
                    fetch(address, fresh)
                    read_contents(address, fresh)
        if not (store / ".gitignore").exists():
            (store / ".gitignore").write_text("*\n")

    def uninstall(self, address: Address, scope: Scope) -> None:
        """Delete what `install` fetched. A local package's files are the user's own."""
        folder = address.folder(self._folders, scope)
        marker = ".git" if address.kind == "git" else _REQUESTED
        if address.kind == "npm" and os.path.lexists(folder):
            self._npm(address.store(self._folders, scope), "uninstall", address.name)
        elif address.kind in ("git", "pypi") and (folder / marker).exists():
            shutil.rmtree(folder)

    def _install_npm(self, address: Address, store: Path, folder: Path) -> None:
        self._progress(f"Fetching {address.target} with {self._npm_command[0]}…")
        manifest = store / "package.json"
        first = not manifest.exists()
        if first:
            manifest.write_text('{"name": "pi-extensions", "private": true}\n')
        earlier = read_json(manifest).get("dependencies", {}).get(address.name)
        try:
            # Left to choose, npm would keep the installed version. And it saves a pin as a range, unless told not to.
            self._npm(store, "install", address.target if address.pin else f"{address.name}@latest", "--save-exact")
        except BaseException:
            if first:
                manifest.unlink()
            raise
        try:
            read_contents(address, folder)
        except PitError:
            undo = ("install", f"{address.name}@{earlier}", "--save-exact") if earlier else ("uninstall", address.name)
            self._npm(store, *undo)
            raise

    def _clone(self, address: Address, folder: Path) -> None:
        self._progress(f"Cloning {address.name}…")
        self._git(folder.parent, "clone", "--quiet", "--", address.target, str(folder))
        if address.pin:
            self._progress(f"Checking out {address.pin}…")
            self._git(folder, "checkout", "--quiet", address.pin, "--")
        (folder / _CHECKED_OUT).write_text(address.pin, encoding="utf-8")
        # Pi shares this checkout, and expects the dependencies of its extensions to be in it.
        if read_json(folder / "package.json").get("dependencies") and self._which(self._npm_command[0]):
            self._progress("Fetching its npm dependencies…")
            self._npm(folder, "install", "--omit=dev")

    def _install_python(self, address: Address, folder: Path) -> None:
        if find_spec("pip"):
            client = [sys.executable, "-I", "-m", "pip", "install", "--quiet"]
        elif self._which("uv"):
            client = ["uv", "pip", "install", "--quiet", "--python", sys.executable]
        else:
            raise PitError("A pypi: package needs pip in pit's environment, or uv on the PATH.")
        self._progress(f"Fetching {address.target}…")
        self._run([*client, "--target", str(folder), address.target], folder.parent)
        (folder / _REQUESTED).write_text(address.target, encoding="utf-8")

    def _which(self, program: str) -> str | None:
        return shutil.which(program, path=self._env.get("PATH"))

    def _npm(self, folder: Path, *arguments: str) -> None:
        self._run([*self._npm_command, *arguments, f"--prefix={folder}", "--ignore-scripts"], folder)

    def _git(self, folder: Path, *arguments: str) -> None:
        try:
            asyncio.run(run_git(folder, arguments, self._env, timeout=_TIMEOUT, umask=-1))
        except GitError as error:
            raise PitError(_last_lines(error.complaint) or str(error)) from error

    def _run(self, argv: Sequence[str], cwd: Path) -> None:
        done = asyncio.run(run_program(argv, cwd=cwd, env=self._env, timeout=_TIMEOUT, max_bytes=1 << 24))
        if done.code:
            raise PitError(_last_lines(done.stderr or done.stdout) or f"{argv[0]} ended with status {done.code}.")


def _last_lines(output: str) -> str:
    return "\n".join([line for line in sanitize(output).splitlines() if line.strip()][-8:])


@contextmanager
def _new_folders(folder: Path) -> Iterator[None]:
    """Create a folder and its parents, and take away again those that end up empty."""
    created = [each for each in (folder, *folder.parents) if not each.exists()]
    folder.mkdir(parents=True, exist_ok=True)
    try:
        yield
    finally:
        for each in created:
            with suppress(OSError):
                each.rmdir()


@contextmanager
def _replacing(folder: Path) -> Iterator[Path]:
    """A path to fill, which takes the place of `folder` if nothing goes wrong."""
    with TemporaryDirectory(prefix=".pit-", dir=folder.parent) as staging:
        fresh = Path(staging, "new")
        yield fresh
        if os.path.lexists(folder):
            folder.rename(Path(staging, "old"))
        fresh.rename(folder)
