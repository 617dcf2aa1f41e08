"""What a sandbox allows in one project. It is worked out when the settings are loaded."""

import asyncio
import os
import sys
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass
from glob import escape, glob, has_magic
from pathlib import Path

from pi_textual.base.paths import Folders, outside_worktrees, resolve_path
from pi_textual.sandbox import places
from pi_textual.sandbox.project import Guarded, git_folder, guarded_in, project_root
from pi_textual.sandbox.rules import Rules, is_within, links_on_the_way, real


@dataclass(frozen=True)
class Wishes:
    """From the settings. With `is_read_only`, nothing but the temporary folder can be written."""

    has_network: bool = True
    writable: Sequence[str] = ()
    hidden: Sequence[str] = ()
    is_read_only: bool = False


class Policy:
    """Blocking. `writable` and `hidden` are real paths."""

    def __init__(self, wishes: Wishes, folders: Folders, env: Mapping[str, str], temporary: Path) -> None:
        self.folders, self.wishes = folders, wishes
        self.temporary, self.root = real(temporary), project_root(real(folders.cwd), real(folders.home))
        self.problems: list[str] = []
        self.guarded = Guarded()
        secret = map(real, places.secret_places(folders, env))
        # A variable that names the home folder must not leave a command with nothing to work on.
        self.hidden = {each for each in secret if not is_within(real(folders.home), each)}
        self.listed_hidden = {real(path) for name in wishes.hidden if name for path in self._meant_by(name)}
        self.hidden |= self.listed_hidden
        self.writable = [] if wishes.is_read_only else self._find_writable(env)
        self.needs_roots_access = os.getuid() == 0 and self._is_another_users()

    async def guard(self, loaded: Iterable[Path], env: Mapping[str, str]) -> None:
        """Find what must stay read-only. `loaded` has paths that pit itself will use, and is read in a thread."""
        if not self.writable:
            return
        if self.can_write(self.root):
            self.guarded = await guarded_in(self.root, real(self.folders.cwd), self.folders.home, env)
        await asyncio.to_thread(self._guard_pit, loaded)

    def can_write(self, path: str) -> bool:
        """Before anything is guarded or hidden."""
        return any(is_within(path, each) for each in (self.temporary, *self.writable))

    def can_redirect(self, path: str) -> bool:
        """Whether a command could decide what is found at this path."""
        return not path.startswith("/") or any(map(self.can_write, (real(path), *links_on_the_way(path))))

    def can_plant_modules(self, folder: str) -> bool:
        """For an entry of `sys.path`. Those of pit's own installation are kept read-only instead."""
        is_own = any(is_within(real(folder), real(each)) for each in (sys.prefix, sys.base_prefix))
        is_import_hook = folder.startswith("__editable__")
        return self.can_redirect(folder) and not (is_own or is_import_hook)

    def base_rules(self) -> Rules:
        rules = Rules(self.wishes.has_network)
        rules.allow_writing(self.writable)
        if is_within(self.root, "/dev"):  # which the sandbox makes anew
            rules.paths.setdefault(self.root, "read")
        rules.hide(self.hidden)
        return rules

    def _meant_by(self, name: str) -> Iterator[Path]:
        """A relative name holds in the working folder, at the project's root, and in the main checkout of both."""
        bases = [self.folders.cwd, Path(self.root)]
        for base in {*bases, *filter(None, map(outside_worktrees, bases))}:
            yield resolve_path(name, base, self.folders.home)
            pattern = resolve_path(name, Path(escape(str(base))), Path(escape(str(self.folders.home))))
            if has_magic(name):
                yield from map(Path, glob(str(pattern), recursive=True, include_hidden=True))

    def _is_another_users(self) -> bool:
        """As when a container runs as root, with the project mounted into it."""
        if not os.path.exists(self.root) or os.stat(self.root).st_uid == 0:
            return False
        if any(is_within(each, self.root) and os.path.isdir(each) for each in self.hidden):
            # Git would see the hidden folder as empty.
            self.problems.append(f"{self.root} is another user's and has a hidden folder. Run pit as its owner.")
            return False
        return True

    def _find_writable(self, env: Mapping[str, str]) -> list[str]:
        listed = [self.folders.resolve(name) for name in self.wishes.writable if name]
        self.writable = [self.root, *filter(None, [git_folder(self.root)])]
        if is_within(real(self.folders.home), self.root) or any(is_within(self.root, each) for each in self.hidden):
            self.writable = []
            if self.root not in map(real, listed):
                self.problems.append(
                    f"The sandbox keeps {self.root} read-only, since what is in it runs outside. "
                    "Start pit in a project's folder."
                )
        wanted = [*listed, *places.caches(self.folders, env)]
        certain = self.writable
        self.writable = [*certain, *map(real, wanted)]
        # A link that a command could have made must not open the place that it leads to.
        linked = [path for path in wanted if any(map(self.can_write, links_on_the_way(str(path))))]
        for path in listed:
            if path in linked:
                self.problems.append(
                    f"sandbox.writable: {path} is a link that a command could change. List its target."
                )
            elif not os.path.lexists(path) and path.suffix:  # it may be meant for a file
                self.problems.append(f"sandbox.writable: {path} does not exist. Make it, and it can be written.")
            elif not os.path.lexists(path):
                with suppress(OSError):
                    path.mkdir(parents=True)
        return [*certain, *(real(path) for path in wanted if path not in linked)]

    def _guard_pit(self, loaded: Iterable[Path]) -> None:
        folders = self.folders
        self.guarded.files |= {str(path) for path in loaded if os.path.lexists(path)}
        self.guarded.others |= {str(folders.project_dir), str(folders.home / ".agents")}
        with suppress(OSError):  # they may be links into the project
            self.guarded.others |= {str(each) for each in folders.agent_dir.iterdir() if each.is_symlink()}
        # Whoever works on pit itself, or has it in the project's environment, can say so.
        listed = {real(folders.resolve(name)) for name in self.wishes.writable}
        own = map(real, (sys.prefix, sys.base_prefix, str(Path(__file__).parents[1])))
        self.guarded.others |= {each for each in own if each not in listed}
