"""What the menu offers for the text before the cursor: commands and their arguments, `@` files, and paths on Tab."""

import asyncio
import re
import time
from collections.abc import Sequence
from pathlib import Path

from pi_textual.base.paths import Folders
from pi_textual.base.text import truncate
from pi_textual.runtime.client import Client
from pi_textual.tui.project_files import list_folder, list_project
from pi_textual.widgets.fuzzy import best_matches
from pi_textual.widgets.menu import Completion

_COMMAND = re.compile(r"/([^\s/]*)(?: +(.*))?")
_MENTION = re.compile(r'(?<![^\s(])@(?:"([^"\n]*)"?|([^\s"]*))\Z')
_WORD = re.compile(r"""(?:"([^"\n]*/[^"\n]*)"?|([^\s"'`=(]*))\Z""")
_WIDEST_HINT = 16
_LONGEST_PATH = 1024
_LISTING_LIFE_SECONDS = 5


class Completer:
    def __init__(self, client: Client) -> None:
        self._client = client
        self._listing: asyncio.Task[list[str]] | None = None
        self._listed_folder, self._listing_expires = Path(), 0.0

    def commands(self, before: str) -> list[Completion]:
        if not (match := _COMMAND.fullmatch(before)):
            return []
        name, arguments = match.groups()
        if arguments is None:
            return [
                Completion(
                    0,
                    f"/{each.name} ",
                    f"/{each.name} {truncate(each.hint, _WIDEST_HINT)}".rstrip(),
                    each.description,
                    likely=bool(name) and name.casefold() in each.name,
                    runs=each.name == name or (each.name.startswith(name) and not each.hint.startswith("<")),
                )
                for each in best_matches(name, self._client.slash_commands(), lambda each: each.name)
            ]
        host = self._client.extensions
        if not (command := host.commands.get(name)):
            return []
        found = host.complete(command, arguments)
        if [each.text for each in found] == [arguments]:
            return []
        # An extension's command may take more arguments; the app's own take one.
        return [Completion(match.start(2), it.text, it.text, it.description, runs=not command.owner) for it in found]

    def is_mention(self, before: str) -> bool:
        return bool(_MENTION.search(before, max(0, len(before) - _LONGEST_PATH)))

    async def files(self, before: str) -> list[Completion]:
        """Any file of the project for an `@` word; otherwise, what the path being typed could go on to."""
        folders, tail = self._client.snapshot.folders, max(0, len(before) - _LONGEST_PATH)
        mention = _MENTION.search(before, tail)
        match = mention or _WORD.search(before, tail)
        assert match
        typed, start = match[1] or match[2] or "", match.start()
        paths: Sequence[str] = ()
        if mention and not typed.startswith(("/", "~", "./", "../")):
            paths = await asyncio.to_thread(best_matches, typed, await self._project_files(folders.cwd), str)
        # A folder is looked into even if git ignores it.
        if not paths or typed.endswith("/"):
            paths = await asyncio.to_thread(_continuations, typed, folders) or paths
        return [_path_completion(start, "@" if mention else "", path, typed) for path in paths]

    async def _project_files(self, cwd: Path) -> list[str]:
        is_stale = self._listing and self._listing.done() and time.monotonic() > self._listing_expires
        if not self._listing or self._listed_folder != cwd or is_stale:
            self._listing = asyncio.create_task(list_project(cwd, self._client.env))
            self._listed_folder, self._listing_expires = cwd, time.monotonic() + _LISTING_LIFE_SECONDS
        return await asyncio.shield(self._listing)


def _continuations(typed: str, folders: Folders) -> list[str]:
    folder, slash, start = typed.rpartition("/")
    names = list_folder(folders.resolve(folder + slash))
    wanted = [name for name in names if name.casefold().startswith(start.casefold())]
    return [folder + slash + name for name in wanted if start or not name.startswith(".")]


def _path_completion(start: int, prefix: str, path: str, typed: str) -> Completion:
    quoted = f'"{path}"' if " " in path else path
    text = f"{prefix}{quoted}" if path.endswith("/") else f"{prefix}{quoted} "
    is_likely = bool(typed) and typed != path and not typed.endswith("/") and typed.casefold() in path.casefold()
    folder, _, name = path.rstrip("/").rpartition("/")
    return Completion(start, text, f"{name}/" if path.endswith("/") else name, folder, likely=is_likely or not prefix)
