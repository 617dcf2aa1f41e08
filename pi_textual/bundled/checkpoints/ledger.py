"""What one run did to each file, summed over the spells in which its tools were writing. Everything here is pure."""

import re
from dataclasses import dataclass, field
from typing import Any, Literal, NamedTuple

from pi_textual.bundled.checkpoints.state import Change, Version

# Why an undo stops short of how the run found a file: someone else `edited` it, it was `moved` in, or `git` wrote it.
Reason = Literal["edited", "moved", "git"]


class Line(NamedTuple):
    first: Version | None
    undo_to: Version | None
    last: Version | None
    reason: Reason | None = None


@dataclass
class Ledger:
    """`heads` has where a repository's HEAD was before the run first moved it, and where the run left it."""

    lines: dict[str, Line] = field(default_factory=dict)
    heads: dict[str, tuple[str, str]] = field(default_factory=dict)

    def add(self, change: Change) -> None:
        line = self.lines.get(change.path) or Line(change.old, change.old, change.old)
        if line.last != change.old:
            line = line._replace(undo_to=change.old, reason="edited")
        self._set(change.path, line._replace(last=change.new))

    def keep(self, path: str, reason: Reason) -> None:
        """An undo goes back no further than the file as it is now."""
        if line := self.lines.get(path):
            self.stop_at(path, line.last, reason)

    def stop_at(self, path: str, version: Version | None, reason: Reason) -> None:
        self._set(path, self.lines[path]._replace(undo_to=version, reason=reason))

    def _set(self, path: str, line: Line) -> None:
        self.lines[path] = line
        if line.first == line.undo_to == line.last:
            del self.lines[path]

    def keep_beside(self, path: str, version: Version) -> None:
        """For a file that was moved in over another, as an undo must leave both."""
        self.lines[f"{path}.{version.blob[:7]}.kept"] = Line(None, version, None, "moved")

    def kept_beside(self, path: str) -> list[Change]:
        """What an undo of this file must also make."""
        pattern = re.compile(rf"{re.escape(path)}\.[0-9a-f]{{7}}\.kept")
        names = [name for name in self.lines if pattern.fullmatch(name) and self.lines[name].reason == "moved"]
        return [Change(name, self.lines[name].last, self.lines[name].undo_to) for name in names]

    def move_head(self, prefix: str, old: str, new: str) -> None:
        self.heads[prefix] = (self.heads.get(prefix, (old, new))[0], new)
        # Such as the files of a merge that was aborted.
        for path in [path for path, it in self.lines.items() if it.reason == "git" and it.first == it.last]:
            del self.lines[path]

    @property
    def changes(self) -> list[Change]:
        return [Change(path, it.first, it.last) for path, it in sorted(self.lines.items()) if it.first != it.last]

    @property
    def undoable(self) -> list[Change]:
        return [Change(path, it.undo_to, it.last) for path, it in sorted(self.lines.items()) if it.undo_to != it.last]

    @property
    def kept(self) -> dict[str, Reason]:
        return {path: it.reason for path, it in sorted(self.lines.items()) if it.reason and it.first != it.undo_to}

    @property
    def blobs(self) -> dict[str, str]:
        """Each with a path that it had."""
        return {version.blob: path for path, line in self.lines.items() for version in line[:3] if version}

    def to_json(self) -> dict[str, Any]:
        return {"files": self.lines, "heads": self.heads}

    @classmethod
    def from_json(cls, stored: Any) -> "Ledger | None":
        """None if it is missing or damaged."""
        try:
            lines = {
                path: Line(_version(first), _version(undo_to), _version(last), reason)
                for path, (first, undo_to, last, reason) in stored["files"].items()
            }
            return cls(lines, {prefix: (old, new) for prefix, (old, new) in stored["heads"].items()})
        except (AttributeError, LookupError, TypeError, ValueError):
            return None


def _version(stored: Any) -> Version | None:
    return Version(*stored) if stored else None
