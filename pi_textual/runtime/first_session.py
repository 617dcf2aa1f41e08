"""Which session the command line asks for."""

import re
from pathlib import Path

from pi_textual.base.errors import PitError
from pi_textual.runtime.options import Options
from pi_textual.runtime.requested import locate_session, requested_path
from pi_textual.runtime.workspace import Workspace
from pi_textual.sessions.session import Session
from pi_textual.sessions.store import SessionStore, belongs_to, read_with_warning


def open_first_session(options: Options, store: SessionStore, workspace: Workspace) -> tuple[Session, list[str]]:
    """The session and any warnings. The workspace moves to the session's own folder."""
    cwd = workspace.folders.cwd
    if options.session_id and not re.fullmatch(r"[A-Za-z0-9]([\w.-]{0,120}[A-Za-z0-9])?", options.session_id, re.ASCII):
        raise PitError(
            "A session id has letters, digits, '.', '_' and '-', and starts and ends with a letter or digit."
        )
    path = requested_path(options, store, workspace.folders)
    if options.fork:
        if path:
            raise PitError(f"A session with the id {options.session_id} exists already.")
        source = locate_session(options.fork, store, workspace.folders)
        copied, warning = read_with_warning(source)
        return store.create(cwd, copied.entries, options.session_id, source), [warning] if warning else []
    if path is None:
        return store.create(cwd, session_id=options.session_id), []
    if store.persist and (not path.exists() or (path.is_file() and path.stat().st_size == 0)):
        return store.create_at(path, cwd), []
    session, warning = store.open(path)
    return session, [each for each in (warning, follow_session(session, workspace)) if each]


def follow_session(session: Session, workspace: Workspace) -> str | None:
    """Move the workspace to the session's folder, or say why not."""
    if belongs_to(session.header, workspace.folders.cwd):
        return None
    folder = Path(str(session.header.get("cwd") or ""))
    if folder.is_absolute() and folder.is_dir():
        workspace.move_to(folder)
        return None
    return f"This session's folder, {folder}, is gone, so it continues in {workspace.folders.cwd}."
