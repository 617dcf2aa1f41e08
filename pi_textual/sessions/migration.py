"""Brings sessions of versions 1 and 2 up to version 3."""

from typing import cast

from pi_textual.base.files import Json
from pi_textual.sessions.entries import VERSION, Entry, role_of


def is_outdated(header: Json) -> bool:
    return not isinstance(version := header.get("version"), int) or version < VERSION


def link_entries(entries: list[Entry]) -> None:
    """Version 1 is a plain list. The ids made here depend on position alone, so each reading gives the same ones."""
    for position, entry in enumerate(entries):
        if not isinstance(entry.get("id"), str):
            entry["id"] = f"{0xF0000000 + position:08x}"
            entry["parentId"] = entries[position - 1]["id"] if position else None


def migrate(header: Json, entries: list[Entry]) -> None:
    """In place, on linked entries."""
    header["version"] = VERSION
    for entry in entries:
        if role_of(entry) == "hookMessage":
            entry["message"]["role"] = "custom"
        # Version 1 counted lines, the header among them.
        line = cast(Json, entry).pop("firstKeptEntryIndex", None) if entry["type"] == "compaction" else None
        if isinstance(line, int):
            entry["firstKeptEntryId"] = entries[line - 1]["id"] if 0 < line <= len(entries) else entry["id"]
