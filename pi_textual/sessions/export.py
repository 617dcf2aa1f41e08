"""Writes the active branch to a file, as a page or as JSONL."""

from pathlib import Path

from pi_textual.base.errors import PitError
from pi_textual.base.files import PRIVATE, json_line, write_atomically
from pi_textual.base.masking import Secrets
from pi_textual.base.paths import Folders
from pi_textual.sessions.entries import message_of
from pi_textual.sessions.file import read_header
from pi_textual.sessions.session import Session


def export_session(session: Session, folders: Folders, secrets: Secrets, destination: str | None = None) -> Path:
    """Blocking. A destination that ends in `.jsonl` gets JSONL, and any other HTML. Gives the file's path."""
    if not any(map(message_of, session.branch)):
        raise PitError("There is nothing to export yet.")
    path = folders.resolve(destination or ".")
    if path.is_dir():
        path /= f"pit-session-{''.join(filter(str.isalnum, session.id))[:8]}.html"
    if path.is_file() and read_header(path):
        raise PitError(f"{path} holds a session, which an export would destroy. Choose another name.")
    # Before the page is made, where markup can come between the parts of a key.
    leaf_id, session = session.leaf_id, Session(session.header, secrets.mask_json(session.entries))
    session.move_to(leaf_id)
    if path.suffix == ".jsonl":
        entries = [{**entry, "parentId": session.parent_id(entry["id"])} for entry in session.branch]
        data = b"".join(map(json_line, [session.header, *entries]))
    else:
        from pi_textual.sessions.page import render_page

        data = render_page(session).encode()
    write_atomically(path, data, PRIVATE)
    return path
