"""A subfolder's `AGENTS.md` reaches the model when it first works there, in a message, so the prompt cache holds."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import suppress
from pathlib import Path
from stat import S_ISREG
from typing import Any

from pi_textual.extensions import BeforeToolRun, Context, Entry, Event, ExtensionAPI, text_of
from pi_textual.extensions.helpers import instructions_block, paths_named, resolve_path, shorten_path

_TYPE = "folder-instructions"
_INTRODUCTION = (
    "You are working in a folder with instructions of its own. An AGENTS.md or CLAUDE.md, with the files that it "
    "imports, holds for all that is in and below its folder. Where instructions disagree, the deeper folder wins."
)
_LONGEST = 50_000


def setup(pi: ExtensionAPI) -> None:
    messenger = _Messenger(pi)
    pi.on("before_tool_run", messenger.note_call)
    pi.on("turn_end", messenger.end_turn)
    pi.on("session_compact", messenger.restore)
    pi.on("agent_settled", lambda event, ctx: messenger.queued.clear())


class _Messenger:
    """What the model has is read from the branch, so that it holds after a restart, `/tree` and a compaction."""

    def __init__(self, pi: ExtensionAPI) -> None:
        self._pi = pi
        self._touched: list[Path] = []
        # Sent, and perhaps not on the branch yet.
        self.queued: set[str] = set()

    def note_call(self, event: BeforeToolRun, ctx: Context) -> None:
        self._touched += self._paths_in(event.tool_name, event.input)

    async def end_turn(self, event: Event, ctx: Context) -> None:
        touched, self._touched, self.queued = self._touched, [], set()
        if not all(_is_file_in(ctx.cwd, path) for path in touched):  # whose instructions are in the system prompt
            self._send(await self._pi.instructions_for(touched))

    async def restore(self, event: Event, ctx: Context) -> None:
        """Where the calls that were kept show the model still at work, it need not touch the folder again first."""
        if sent := _sent_in(ctx.session.branch()):
            calls = _calls_in(_in_context(ctx.session.branch()))
            touched = [path for name, arguments in calls for path in self._paths_in(name, arguments)]
            self._send([each for each in await self._pi.instructions_for(touched) if str(each[0]) in sent])

    def _paths_in(self, tool_name: str, arguments: Mapping[str, Any]) -> list[Path]:
        kind, path, command = self._pi.tool_kinds.get(tool_name), arguments.get("path"), arguments.get("command")
        names = []
        if kind in ("read", "edit", "search") and isinstance(path, str):
            names = [path, path.removeprefix("@")]
        elif kind == "execute" and isinstance(command, str):
            names = [name for _, name in paths_named(command)]
        return [resolve_path(name, self._pi.ctx.cwd, self._pi.home) for name in dict.fromkeys(names)]

    def _send(self, files: Sequence[tuple[Path, str]]) -> None:
        if not files:
            return
        pi, context = self._pi, _in_context(self._pi.ctx.session.branch())
        known = self.queued | _sent_in(context)
        masked = [(path, pi.mask(text)) for path, text in files if str(path) not in known]
        if new := {path: text for path, text in masked if not _was_read(context, path, text)}:
            self.queued.update(map(str, new))
            # In characters, so about a quarter of the window.
            room = min(_LONGEST, pi.ctx.model.context_window if pi.ctx.model else _LONGEST)
            blocks = [_block(path, text, room) for path, text in new.items()]
            pi.send_message(_TYPE, "\n\n".join([_INTRODUCTION, *blocks]), details={"files": list(map(str, new))})
            names = ", ".join(shorten_path(path, pi.home, pi.ctx.cwd) for path in new)
            pi.ctx.ui.notify(f"The model was given the instructions in {names}.")


def _is_file_in(folder: Path, path: Path) -> bool:
    with suppress(OSError, ValueError):
        return path.parent == folder and S_ISREG(path.lstat().st_mode)
    return False


def _block(path: Path, text: str, room: int) -> str:
    rest = "\n[Cut short here. Read the file for the rest.]" if len(text) > room else ""
    return instructions_block(path, text[:room] + rest)


def _in_context(branch: Sequence[Entry]) -> Sequence[Entry]:
    """The entries that the newest compaction kept, and those after it."""
    newest: Entry | None = None
    for at in range(len(branch) - 1, -1, -1):
        if newest is None and branch[at]["type"] == "compaction":
            newest, rest = branch[at], at
        if newest and branch[at]["id"] == newest.get("firstKeptEntryId"):
            return branch[at:]
    return branch[rest:] if newest else branch


def _sent_in(entries: Iterable[Mapping[str, Any]]) -> set[str]:
    sent: set[str] = set()
    for entry in entries:
        match entry:
            case {"customType": kind, "details": {"files": list(files)}} if kind == _TYPE:
                sent.update(map(str, files))
    return sent


def _was_read(entries: Iterable[Mapping[str, Any]], path: Path, text: str) -> bool:
    """Whether the model has read the whole file by itself."""
    for entry in entries:
        match entry:
            case {"message": {"details": {"seen": {"path": seen}}, "content": content}} if seen == str(path):
                if text in text_of(content):
                    return True
    return False


def _calls_in(entries: Iterable[Mapping[str, Any]]) -> Iterator[tuple[str, Mapping[str, Any]]]:
    for entry in entries:
        match entry:
            case {"message": {"role": "assistant", "content": list(blocks)}}:
                for block in blocks:
                    match block:
                        case {"type": "toolCall", "name": str(name), "arguments": dict(arguments)}:
                            yield name, arguments
