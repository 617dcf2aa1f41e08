"""What the checkpoints say to the user and to the model."""

from collections.abc import Sequence

from pi_textual.bundled.checkpoints.ledger import Ledger
from pi_textual.bundled.checkpoints.restore import Outcome, Plan
from pi_textual.bundled.checkpoints.state import Change
from pi_textual.bundled.checkpoints.store import KEPT_DAYS, MAX_FILE_BYTES
from pi_textual.extensions.helpers import Json, format_bytes, one_line, plural, spelled_out, truncate

INTERRUPTED = "The end of that run was missed, so this may include changes that were made after it."
_LEFT_ALONE = "Changed since, and left alone:"
KEPT = {
    "edited": "Changed by someone else during the run, and taken back only that far",
    "moved": "Moved in, and kept, as there may be no other copy",
    "git": "Changed by a checkout or merge, and left to git",
}
STAGED = "What is staged for it stays staged, and would be in the next commit."
LOOK_AGAIN = "Reload, and look at it again."
KEPT_BETWEEN = "Changed by someone else between two runs, and taken back only that far."
_DONE = {"undo": "Undone", "redo": "Redone", "restore": "Restored", "file": "Taken back"}
_SHORT_LIST = 6
_MOST_NAMED = 20
_MOST_TOLD = 200


def shown_path(path: str) -> str:
    """Any file name on one line, with what cannot be printed spelled out."""
    return spelled_out(path)


def not_covered(is_repository: bool) -> str:
    if is_repository:
        return f"Ignored files and files over {format_bytes(MAX_FILE_BYTES)} are not covered."
    return "Outside git, only what edit and write changed in this folder is covered. Commands are not covered."


def question(plan: Plan, remarks: list[str], undone: Ledger | None = None) -> str:
    changes = [f"  {_action(change):<9}{shown_path(change.path)}" for change in plan.changes]
    paragraphs = [changes or ["No file would change."]]
    if plan.spared:
        paragraphs.append([_LEFT_ALONE, *(f"  {shown_path(path)}" for path in plan.spared)])
    paragraphs += [[lead, f"  {_listed(names, _MOST_NAMED)}"] for lead, names in _kept(undone).items()]
    paragraphs.append(remarks)
    if len(changes) > _SHORT_LIST:  # or what matters most would be scrolled out of sight
        paragraphs.reverse()
    return "\n\n".join("\n".join(lines) for lines in (head_moves(undone), *paragraphs) if lines)


def head_moves(ledger: Ledger | None) -> list[str]:
    heads = ledger.heads.items() if ledger else ()
    moves = [f"The run moved {prefix}HEAD from {old} to {new}." for prefix, (old, new) in heads]
    return [*map(shown_path, moves), "Branches and commits stay as they are."] if moves else []


def _kept(ledger: Ledger | None) -> dict[str, list[str]]:
    groups: dict[str, list[str]] = {}
    if ledger:
        for path, reason in ledger.kept.items():
            groups.setdefault(f"{KEPT[reason]}:", []).append(shown_path(path))
    return groups


def _action(change: Change) -> str:
    if not change.new:
        return "delete"
    return "restore" if change.old else "recreate"


def report(kind: str, outcome: Outcome, copies: str | None, *, is_saved: bool) -> str:
    names = [shown_path(change.path) for change in outcome.changes]
    if outcome.failure:
        state = f"These stay changed: {_listed(names, _MOST_NAMED)}." if names else "No file was changed."
        lines = [f"Not {_DONE[kind].lower()}. {shown_path(outcome.failure)}. {state} You can try again."]
    else:
        way_back = " /redo reverses that." if kind == "undo" else ""
        lines = [
            f"{_DONE[kind]}: {plural(len(names), 'file')} changed.{way_back}",
            *_exceptions(outcome, None, _MOST_NAMED),
        ]
    if copies:
        how_long = f"for {KEPT_DAYS} days" if is_saved else "until pit exits"
        lines.append(f"To get back what this removed or overwrote, copy it from {shown_path(copies)}, kept {how_long}.")
    return "\n".join(lines)


def for_model(
    kind: str, outcome: Outcome, undone: Ledger | None = None, todos: Sequence[Json] = (), remarks: Sequence[str] = ()
) -> str:
    lead = {
        "undo": "The user ran /undo, which took back the file changes of your most recent run that was still in place.",
        "redo": "The user ran /redo, which brought back the file changes of the run that was last undone.",
        "file": "The user reviewed the changes and took back those of one file. Do not make them again unless asked.",
        "restore": "The user took back the file changes of the branch that they left.",
        "failed": "The user began to put back other versions of the files, and that failed partway.",
    }
    changed = [f"{shown_path(change.path)} ({_action(change)}d)" for change in outcome.changes]
    lines = [lead[kind], f"Files, from the project's root: {_listed(changed, _MOST_TOLD) or 'none'}."]
    lines += _exceptions(outcome, undone, _MOST_TOLD) + head_moves(undone)
    if todos and outcome.changes:
        named = [f"#{todo['id']} {truncate(one_line(todo['subject']), 200)}" for todo in todos]
        lines.append(f"Todos completed with those changes, which may no longer hold: {_listed(named, _MOST_TOLD)}.")
    return "\n".join([*lines, *remarks, "Read these files again before you rely on them."])


def _exceptions(outcome: Outcome, undone: Ledger | None, most: int) -> list[str]:
    kinds = {_LEFT_ALONE: [shown_path(path) for path in outcome.spared], **_kept(undone)}
    return [f"{lead} {_listed(names, most)}" for lead, names in kinds.items() if names]


def _listed(names: Sequence[str], most: int) -> str:
    return ", ".join(names[:most]) + (f" and {len(names) - most:,} more" if len(names) > most else "")
