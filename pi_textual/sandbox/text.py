"""What the sandbox says to the model, and shows to the user."""

from collections.abc import Iterator, Sequence
from pathlib import Path

from pi_textual.base.paths import shorten_path
from pi_textual.sandbox.policy import Policy
from pi_textual.sandbox.rules import Rules
from pi_textual.sandbox.systems import NAME

_WAY_OUT = 'If the task needs it, ask with bash(command, outside="reason").'


def refusal(verb: str, path: Path, is_hidden: bool, policy: Policy) -> str:
    cause = "the sandbox hides it." if is_hidden else f"in the sandbox, {what_is_writable(policy)}"
    return f"Cannot {verb} {path}: {cause} {advice(policy)}"


def undone(paths: Sequence[str]) -> str:
    return f"[Sandbox: {', '.join(paths)} may not be changed, so that was undone.]"


def unprotected(paths: Sequence[str]) -> str:
    cause = f"{', '.join(paths)} was made, replaced or removed from outside, which lifts its protection"
    return f"[Sandbox: {cause}, so this command was ended. Start it again.]"


def what_is_writable(policy: Policy) -> str:
    if policy.wishes.is_read_only:
        return f"plan mode lets commands write to $TMPDIR ({policy.temporary}) alone."
    return (
        f"only the project, $TMPDIR ({policy.temporary}) and package caches can be written, "
        "and not git's hooks and config, .pi, .agents or pit's own code."
    )


def advice(policy: Policy) -> str:
    return "Put the rest in the plan." if policy.wishes.is_read_only else _WAY_OUT


def listing(policy: Policy, rules: Rules) -> Iterator[tuple[str, list[str]]]:
    """For `/sandbox`: headings, each with its entries."""
    home, cwd = policy.folders.home, policy.folders.cwd

    def named(paths: Sequence[str]) -> list[str]:
        return [shorten_path(Path(path), home, cwd) for path in paths if Path(path).exists()]

    read_only = rules.having("read")
    shown = [path for path in read_only if any(path.startswith(f"{each}/") for each in rules.having("none"))]
    yield "Kept by", [NAME]
    yield "Network", ["open" if rules.has_network else "off"]
    yield "Writable", named(sorted(rules.having("write"), key=lambda path: path != policy.root))
    yield "Read-only", [*named([path for path in read_only if path not in shown]), "everything else"]
    yield "Hidden", [*named(rules.having("none")), "keys in the environment"]
    yield "Not hidden", named(shown)
    yield "Outside", ["your ! commands", "extensions", "a command that you let out"]
