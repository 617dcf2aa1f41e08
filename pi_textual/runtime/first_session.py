"""Which session the command line asks for."""

import re
from collections.abc import Mapping
from pathlib import Path

from pi_textual.base.errors import PitError
from pi_textual.resources.settings_table import SESSION_DIR
from pi_textual.runtime.options import Options
from pi_textual.runtime.workspace import Workspace
from pi_textual.sessions.session import Session
from pi_textual.sessions.store import SessionStore, belongs_to, read_session


def session_store(options: Options, workspace: Workspace, env: Mapping[str, str]) -> SessionStore:
    folder = options.session_dir or env.get("PI_CODING_AGENT_SESSION_DIR") or workspace.settings.get(SESSION_DIR)
    folders = workspace.folders
    return SessionStore(folders.agent_dir, folders.resolve(folder) if folder else None, persist=not options.no_session)


def open_first_session(options: Options, store: SessionStore, workspace: Workspace) -> tuple[Session, list[str]]:
    """The session and any warnings. The workspace moves to the session's own folder."""
    cwd = workspace.folders.cwd
    if options.session_id and not re.fullmatch(r"[A-Za-z0-9]([\w.-]{0,120}[A-Za-z0-9])?", options.session_id, re.ASCII):
        raise PitError(
            "A session id has letters, digits, '.', '_' and '-', and starts and ends with a letter or digit."
        )
    path = store.with_id(options.session_id, cwd) if options.session_id else None
    if options.fork:
        if path:
            raise PitError(f"A session with the id {options.session_id} exists already.")
        source = _locate(options.fork, store, workspace)
        return store.create(cwd, read_session(source).entries, options.session_id, source), []
    if options.session:
        path = _locate(options.session, store, workspace)
    elif options.continue_session:
        path = store.most_recent(cwd)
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


def _locate(reference: str, store: SessionStore, workspace: Workspace) -> Path:
    path = workspace.folders.resolve(reference)
    if "/" in reference or reference.endswith(".jsonl") or path.is_file():
        return path
    return store.find(reference, workspace.folders.cwd)
