"""Where a move within a session leads."""

from typing import NamedTuple

from pi_textual.llm.messages import text_of
from pi_textual.sessions.entries import message_of
from pi_textual.sessions.projection import Projected
from pi_textual.sessions.session import Session


class TreeTarget(NamedTuple):
    """Where choosing an entry in the tree leads. For a prompt that is just before it, with its text for the editor."""

    leaf_id: str | None
    text: str | None


def tree_target(session: Session, entry_id: str) -> TreeTarget:
    message = message_of(session.entry(entry_id))
    if message and message["role"] == "user":
        return TreeTarget(session.parent_id(entry_id), text_of(message["content"]))
    # What extensions stored right after the entry belongs to that point in the conversation.
    children = {session.parent_id(entry["id"]): entry for entry in (*session.entries, *session.branch)}
    while entry_id in children and children[entry_id]["type"] == "custom":
        entry_id = children[entry_id]["id"]
    return TreeTarget(entry_id, None)


def left_behind(session: Session, leaf_id: str | None) -> list[Projected]:
    """The part of the context that a move to this leaf would drop."""
    shared = {entry["id"] for entry in session.path_to(leaf_id)}
    return [each for each in session.context if each.entry["id"] not in shared]
