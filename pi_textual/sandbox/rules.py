"""What may be done with each path. They are strings, as the rules are worked out anew for every command."""

import os
from collections.abc import Iterable, Iterator
from typing import Literal

Access = Literal["write", "read", "none"]
_MOST_LINKS = 40


class Rules:
    """The deepest rule above a path holds, and where there is none the path can be read. All paths are real ones."""

    def __init__(self, has_network: bool) -> None:
        self.has_network = has_network
        self.paths: dict[str, Access] = {}

    def copy(self) -> "Rules":
        twin = Rules(self.has_network)
        twin.paths = dict(self.paths)
        return twin

    def access(self, path: str) -> Access:
        while path and path not in self.paths:
            path = path.rpartition("/")[0]
        return self.paths.get(path or "/", "read")

    def having(self, access: Access) -> list[str]:
        return sorted(path for path, each in self.paths.items() if each == access)

    def allow_writing(self, paths: Iterable[str]) -> None:
        # One within another needs no rule, and could be swapped for a link before it is mounted.
        for path in sorted(paths):
            if self.access(path) != "write":
                self.paths[path] = "write"

    def protect(self, paths: Iterable[str]) -> None:
        for path in sorted(paths):
            if self.access(path) == "write":
                self.paths[path] = "read"

    def hide(self, paths: Iterable[str]) -> None:
        for path in sorted(paths):
            if self.access(path) != "none":
                self.paths = {each: access for each, access in self.paths.items() if not is_within(each, path)}
                self.paths[path] = "none"

    def show(self, paths: Iterable[str]) -> None:
        """Parts of what is hidden, and never the whole of it."""
        for path in sorted(paths):
            if self.access(path) == "none" and path not in self.paths:
                self.paths[path] = "read"

    def fixed_folders(self) -> list[str]:
        """Writable ones above something that is not, the deepest first. To rename one would shake off that rule."""
        writable = tuple(self.having("write"))
        limited = (path for path, access in self.paths.items() if access != "write" and path.startswith(writable))
        above = {each for path in limited for each in upwards(path) if each not in self.paths}
        return sorted((each for each in above if self.access(each) == "write"), reverse=True)


def upwards(path: str) -> Iterator[str]:
    while path:
        yield path
        path = path.rpartition("/")[0]
    yield "/"


def is_within(path: str, folder: str) -> bool:
    return f"{path}/".startswith(f"{folder.rstrip('/')}/")


def real(path: str | os.PathLike[str]) -> str:
    return os.path.realpath(path)


def links_on_the_way(path: str) -> list[str]:
    """Every link that is followed to reach it, by where the link itself is."""
    links: list[str] = []
    reached, ahead = "/", path.split("/")
    while ahead and len(links) < _MOST_LINKS:
        step = os.path.normpath(os.path.join(reached, ahead.pop(0)))
        if os.path.islink(step):
            links.append(step)
            target = os.readlink(step)
            ahead = target.split("/") + ahead
            if target.startswith("/"):
                reached = "/"
        else:
            reached = step
    return links
