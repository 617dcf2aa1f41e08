"""Which stored session the command line names. It imports little, since attaching to a live one waits for it."""

import os
from collections.abc import Mapping
from contextlib import suppress
from pathlib import Path

from pi_textual.base.errors import PitError
from pi_textual.base.json_files import read_json
from pi_textual.base.paths import Folders
from pi_textual.runs.entries import Entry, entry_for_session, live_entries
from pi_textual.runtime.options import Options
from pi_textual.sessions.store import SessionStore


def session_store(options: Options, folders: Folders, env: Mapping[str, str], setting: str | None) -> SessionStore:
    folder = options.session_dir or env.get("PI_CODING_AGENT_SESSION_DIR") or setting
    return SessionStore(folders.agent_dir, folders.resolve(folder) if folder else None, persist=not options.no_session)


def requested_path(options: Options, store: SessionStore, folders: Folders) -> Path | None:
    """None for a new session."""
    if options.session:
        return locate_session(options.session, store, folders)
    if options.continue_session:
        return store.most_recent(folders.cwd)
    return store.with_id(options.session_id, folders.cwd) if options.session_id else None


def locate_session(reference: str, store: SessionStore, folders: Folders) -> Path:
    path = folders.resolve(reference)
    if "/" in reference or reference.endswith(".jsonl") or path.is_file():
        return path
    return store.find(reference, folders.cwd)


def requested_run(options: Options) -> Entry | None:
    """Blocking. The live run that has the session open, if one can attach to it."""
    folders = Folders.locate(os.environ, Path(options.cwd or Path.cwd()))
    entries = [each for each in live_entries(folders) if each.can_attach]
    if options.fork or options.no_session or not entries:
        return None
    if by_id := [each for each in entries if each.id == options.session]:  # which may have no file yet
        return by_id[0]
    store = session_store(options, folders, os.environ, _session_dir_setting(options, folders))
    path = requested_path(options, store, folders)
    return entry_for_session(entries, path) if path else None


def wants_sandbox(options: Options) -> bool:
    """Blocking. By the flag, or by a file of settings. An untrusted project's counts, as it only leads to a warning."""
    folders = Folders.locate(os.environ, Path(options.cwd or Path.cwd()))
    for folder in (folders.agent_dir, folders.project_dir):
        with suppress(PitError, OSError):
            match read_json(folder / "settings.json"):
                case {"sandbox": {"enabled": True}}:
                    return True
    return options.sandbox


def _session_dir_setting(options: Options, folders: Folders) -> str | None:
    with suppress(PitError, OSError):
        files = (folder / "settings.json" for folder in (folders.agent_dir, folders.project_dir))
        if not any("sessionDir" in read_json(file) for file in files):
            return None
    from pi_textual.resources.settings_table import SESSION_DIR
    from pi_textual.runtime.workspace import Workspace

    return Workspace(folders, options, os.environ).settings.get(SESSION_DIR)
