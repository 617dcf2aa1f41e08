"""Leaving to git what a checkout or a merge wrote. To take it back would put one branch's files on another."""

from collections.abc import Collection, Sequence

from pi_textual.bundled.checkpoints.head import Repository, Written
from pi_textual.bundled.checkpoints.ledger import Ledger
from pi_textual.bundled.checkpoints.state import SYMLINK, Change, Version
from pi_textual.bundled.checkpoints.store import MAX_FILE_BYTES, Store
from pi_textual.bundled.checkpoints.worktree import blob_id


async def leave_to_git(
    ledger: Ledger, changes: Sequence[Change], written: dict[str, Written], prefix: str, git: Repository, store: Store
) -> None:
    """Not a file that had uncommitted edits: a forced checkout destroyed those, and an undo brings them back."""
    found = {change.path: change.old for change in changes}
    lines = {name: line for name in written if (line := ledger.lines.get(prefix + name))}
    # A merge with conflicts writes its files in one spell, and moves HEAD in a later one.
    firsts = {
        name: {found.get(prefix + name, line.undo_to), line.first if line.reason == "git" else line.undo_to}
        for name, line in lines.items()
    }
    converted = await git.converted(lines) if lines else set()
    doubtful = {
        version
        for name, line in lines.items()
        for version in (*firsts[name], line.last)
        if version and version.blob not in (*written[name].earlier, written[name].blob)
    }
    aliases = await _ids_in_git(store, doubtful)

    def ids_of(version: Version | None) -> set[str]:
        return aliases.get(version, {version.blob}) if version else {""}

    for name, line in lines.items():
        earlier, blob, has_conflict = written[name]
        if name in converted:
            ledger.keep(prefix + name, "git")
        elif any(ids_of(version) & earlier for version in firsts[name]):
            is_as_written = has_conflict or blob in ids_of(line.last)
            version = line.last if is_as_written else await _as_checked_out(blob, line.last or line.first, git, store)
            ledger.stop_at(prefix + name, version, "git")


async def _ids_in_git(store: Store, versions: Collection[Version]) -> dict[Version, set[str]]:
    """A repository may convert line ends, and may use either hash."""
    ids = {}
    async for version, content in store.each_with_content(list(versions), lambda version: version.blob):
        forms = {content, content.replace(b"\r\n", b"\n")}
        ids[version] = {blob_id(form, algorithm) for form in forms for algorithm in ("sha1", "sha256")}
    return ids


async def _as_checked_out(blob: str, like: Version | None, git: Repository, store: Store) -> Version | None:
    """For a file that a tool changed again before any snapshot saw it."""
    if not blob:
        return None
    if (like and like.mode == SYMLINK) or len(content := await git.content(blob)) > MAX_FILE_BYTES:
        return like
    stored = await store.git("hash-object", "-w", "--stdin", stdin=content)
    return Version(stored.decode().strip(), like.mode if like else 0o644)
