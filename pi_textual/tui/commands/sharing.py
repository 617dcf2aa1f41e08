"""Getting the conversation out, to the clipboard, a file or a gist, and back in from a file."""

import asyncio
import shutil
import tempfile
from pathlib import Path
from typing import Any

from pi_textual.base.errors import PitError
from pi_textual.base.paths import Folders, shorten_path
from pi_textual.base.process import run_program
from pi_textual.base.text import one_line
from pi_textual.llm.messages import text_of
from pi_textual.sessions.entries import message_of, role_of
from pi_textual.sessions.export import export_session
from pi_textual.sessions.file import read_header
from pi_textual.tui.clipboard import copy_and_report
from pi_textual.tui.frontend import Frontend
from pi_textual.widgets.dialogs import ConfirmDialog

_SHARE_WARNING = (
    "Anyone with the link can read it: your prompts, the answers, "
    "and all that the tools read or printed. The keys that pit knows are masked, but no other secrets."
)


async def copy(frontend: Frontend, _: str) -> None:
    for entry in reversed(frontend.client.snapshot.session.branch):
        reply: Any = message_of(entry) if role_of(entry) == "assistant" else None
        if reply and (text := text_of(reply["content"]).strip()):
            await copy_and_report(frontend, text)
            return
    raise PitError("There is no answer to copy yet.")


async def export(frontend: Frontend, argument: str) -> None:
    session, folders = frontend.client.snapshot.session, frontend.client.snapshot.folders
    path = _path_in(argument, folders)
    if await asyncio.to_thread(_holds_other_work, path):
        name = shorten_path(path, folders.home, folders.cwd)
        if not await frontend.ui.confirm(f"Replace {name}?", "It exists, and /undo cannot bring it back."):
            return
    path = await asyncio.to_thread(export_session, session, folders, frontend.client.models.registry.secrets, str(path))
    frontend.ui.notify(f"Exported to {shorten_path(path, folders.home, folders.cwd)}")


async def import_file(frontend: Frontend, argument: str) -> None:
    if not argument:
        raise PitError("Name the file, as in /import session.jsonl.")
    if await frontend.client.sessions.import_session(_path_in(argument, frontend.client.snapshot.folders)):
        frontend.flash("Imported")


def _path_in(argument: str, folders: Folders) -> Path:
    return folders.resolve(unquoted(argument))


def unquoted(argument: str) -> str:
    """The rest of the line as one path, as typed or as completion left it: perhaps with `@`, perhaps in quotes."""
    text = argument.removeprefix("@")
    is_quoted = len(text) > 1 and text[0] in "\"'" and text[-1] == text[0]
    return text[1:-1] if is_quoted else text


def _holds_other_work(path: Path) -> bool:
    """A session is refused outright."""
    return path.is_file() and path.stat().st_size > 0 and not read_header(path)


async def share(frontend: Frontend, _: str) -> None:
    client = frontend.client
    if not shutil.which("gh", path=client.env.get("PATH")):
        raise PitError("/share needs the GitHub CLI, gh. Install it and run gh auth login, or use /export.")
    with tempfile.TemporaryDirectory(prefix="pit-") as folder:
        snapshot, secrets = client.snapshot, client.models.registry.secrets
        page = await asyncio.to_thread(export_session, snapshot.session, snapshot.folders, secrets, folder)
        question = ConfirmDialog("Upload this session to GitHub as a secret gist?", _SHARE_WARNING, default=False)
        if not await frontend.show(question):
            return
        frontend.flash("Uploading…")
        made = await run_program(["gh", "gist", "create", str(page)], env=client.env, timeout=120)
    if made.code:
        raise PitError(f"gh could not create the gist: {one_line(made.stderr) or f'status {made.code}'}")
    frontend.ui.notify(f"Shared as a secret gist: {one_line(made.stdout)}")
