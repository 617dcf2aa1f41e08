"""Where things live."""

from collections.abc import Mapping
from pathlib import Path
from typing import NamedTuple

# Within the main checkout.
WORKTREES = Path(".pi/worktrees")


class Folders(NamedTuple):
    """The folders of one running agent. They are passed in, so that nothing else asks the process for them."""

    home: Path
    agent_dir: Path
    cwd: Path

    @classmethod
    def locate(cls, env: Mapping[str, str], cwd: Path) -> "Folders":
        home = Path(env.get("HOME") or Path.home())
        return cls(home, resolve_path(env.get("PI_CODING_AGENT_DIR") or "~/.pi/agent", cwd, home), cwd)

    @property
    def project_dir(self) -> Path:
        """A worktree of pit's uses the main checkout's if its own lacks something, such as an uncommitted gate."""
        own, twin = self.cwd / ".pi", outside_worktrees(self.cwd)
        if twin is None:
            return own
        main = twin / ".pi"
        kept = [*main.glob("*"), *main.glob("extensions/*")]
        names = [each.relative_to(main) for each in kept if each.name not in (WORKTREES.name, "__pycache__")]
        return own if all((own / name).exists() for name in names) else main

    @property
    def data_dir(self) -> Path:
        """For what pit stores and Pi does not know of."""
        return self.agent_dir / "pit"

    def resolve(self, path: str | Path) -> Path:
        return resolve_path(path, self.cwd, self.home)


def resolve_path(path: str | Path, base: Path, home: Path) -> Path:
    """An absolute path for one that may be relative to `base` or start with `~`. Links are not followed."""
    text = str(path)
    return home / text[1:].lstrip("/") if text == "~" or text.startswith("~/") else base / text


def shorten_path(path: Path, home: Path, cwd: Path | None = None) -> str:
    """A path as a person would write it: relative if inside `cwd`, else with `~`."""
    if cwd and path != cwd and path.is_relative_to(cwd):
        return str(path.relative_to(cwd))
    return str("~" / path.relative_to(home)) if path.is_relative_to(home) else str(path)


def outside_worktrees(path: Path) -> Path | None:
    """The same place in the main checkout, for a path in one of the worktrees that `--worktree` makes."""
    root = own_worktree(path)
    return root.parents[len(WORKTREES.parts)] / path.relative_to(root) if root else None


def own_worktree(path: Path) -> Path | None:
    return next((each for each in (path, *path.parents) if each.parent.match(str(WORKTREES))), None)
