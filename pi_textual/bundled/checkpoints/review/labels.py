"""The few words that stand for a changed file."""

from collections.abc import Sequence

from rich.text import Text

from pi_textual.bundled.checkpoints.patches import LINK, SUBMODULE, FileDiff
from pi_textual.bundled.checkpoints.text import shown_path
from pi_textual.extensions.helpers import plural

_STATUS_ROLES = {"A": "toolDiffAdded", "M": "warning", "D": "toolDiffRemoved", "R": "accent"}


def title(subject: str, files: Sequence[FileDiff]) -> str:
    added, removed = sum(file.added for file in files), sum(file.removed for file in files)
    return f"{subject} · {plural(len(files), 'file')} · +{added:,} −{removed:,}"


def status(file: FileDiff) -> Text:
    return Text.assemble((file.status, _STATUS_ROLES[file.status]))


def name(file: FileDiff) -> str:
    """A move within a folder names that once, as in `src/{old.py → new.py}`."""
    if not file.is_moved:
        return shown_path(file.path)
    old, new = shown_path(file.old_path or ""), shown_path(file.path)
    shared = max((at + 1 for at, each in enumerate(old) if each == "/" and new.startswith(old[: at + 1])), default=0)
    return f"{old[:shared]}{{{old[shared:]} → {new[shared:]}}}" if shared else f"{old} → {new}"


def counts(file: FileDiff) -> Text:
    parts = [Text(f"+{file.added:,}", "toolDiffAdded")] if file.added else []
    parts += [Text(f"−{file.removed:,}", "toolDiffRemoved")] if file.removed else []
    return Text(" ").join(parts)


def facts(file: FileDiff) -> str:
    """What the lines do not show."""
    modes = list(dict.fromkeys(filter(None, (file.old_mode, file.new_mode))))
    found = [file.remark] if file.remark else []
    if len(modes) == 2:
        found.append(f"mode {modes[0]} → {modes[1]}")
    elif modes in ([LINK], [SUBMODULE]):
        found += modes
    elif file.status == "A" and modes and int(modes[0], 8) & 0o100:
        found.append("executable")
    if not (found or file.hunks):
        found.append("moved" if file.is_moved else "empty")
    return " · ".join(found)


def summary(file: FileDiff) -> Text:
    return Text(" · ", "muted").join(filter(None, [counts(file), Text(facts(file), "muted")]))
