"""Telling the files that a tool made from those that it only moved, which may be the only copy. All of it blocks."""

import glob
import os
import re
import shlex
from collections.abc import Collection, Iterable, Iterator
from contextlib import suppress
from itertools import islice
from pathlib import Path

_MOST_SKETCHED = 1000
_SKETCHED_BYTES = 4096
_COPIES = re.compile(r"\b(?:cp|tar|unzip|rsync)\b")
_REMOVES = re.compile(r"\b(?:mv|rm|remove|move|rename|unlink|delete)\b")


class Clues:
    """What the commands of one spell say, for where the files' own times mislead.

    After `mv` and `sed -i`, nothing is left of a file but most of its words. And what `tar` unpacks looks old.
    """

    def __init__(self) -> None:
        self._words: dict[str, set[bytes]] = {}
        self._has_copied = self._has_removed = False

    @property
    def only_copied(self) -> bool:
        return self._has_copied and not self._has_removed

    def read(self, command: str, cwd: Path, home: Path) -> None:
        """Before the command runs."""
        self._has_copied |= bool(_COPIES.search(command))
        self._has_removed |= bool(_REMOVES.search(command))
        for file in islice(_files_in(_named_by_mv(command, cwd, home)), _MOST_SKETCHED):
            self._words.setdefault(file, _words_in(file))

    def rewritten(self, root: Path, covered: Collection[str], new_paths: Iterable[str]) -> set[str]:
        """The new files with most of the words of one that is gone, and was not covered."""
        gone = [
            words
            for file, words in self._words.items()
            if words and file.removeprefix(f"{root}/") not in covered and not os.path.lexists(file)
        ]
        if not gone:
            return set()
        found = ((path, _words_in(f"{root}/{path}")) for path in new_paths)
        return {path for path, words in found if any(2 * len(words & each) >= len(each) for each in gone)}


def _named_by_mv(command: str, cwd: Path, home: Path) -> Iterator[str]:
    """As far as that can be told without a shell."""
    if "mv" not in command:
        return
    words = shlex.shlex(command.replace("\n", ";"), posix=True, punctuation_chars=True)
    words.whitespace_split, program = True, ""
    previous: list[str] = []  # the last word of an `mv` is where the files go
    with suppress(ValueError):
        for word in words:
            path = cwd / re.sub(r"^(?:~|\$HOME|\$\{HOME\})(?=/|$)", lambda _: str(home), word)
            if not word.strip(words.punctuation_chars):
                program, previous = "", []
            elif program == "cd":
                cwd = path
            elif program == "mv":
                yield from previous
                previous = [str(path)] if os.path.lexists(path) else glob.glob(str(path))  # noqa: PTH207
            elif word in ("cd", "mv"):
                program = word


def _files_in(paths: Iterable[str]) -> Iterator[str]:
    for path in map(os.path.realpath, paths):
        yield path
        yield from (f"{folder}/{name}" for folder, _, names in os.walk(path) for name in names)


def _words_in(file: str) -> set[bytes]:
    with suppress(OSError):
        if Path(file).is_file():
            with Path(file).open("rb") as stream:
                return set(re.findall(rb"\w+", stream.read(_SKETCHED_BYTES)))
    return set()
