"""What the sandbox says to the model, and shows to the user."""

import re
from collections.abc import Iterator, Sequence
from pathlib import Path

from pi_textual.base.paths import shorten_path
from pi_textual.sandbox.policy import Policy
from pi_textual.sandbox.rules import Rules
from pi_textual.sandbox.systems import IS_MAC, NAME

_READ_ONLY = r"(?i)read-only file ?system|\bEROFS\b"
_BUSY = r"(?i)resource busy|\bEBUSY\b|could not (write|lock) config file|operation not permitted|cross-device link"
_OFFLINE = (
    r"(?i)network is unreachable|could not resolve|name resolution|name or service not known|connection refused"
    r"|couldn't connect|failed to connect|\bE(AI_AGAIN|NOTFOUND|NETUNREACH|CONNREFUSED)\b|\b(curl|wget|ping|nc) "
)
_NO_CREDENTIALS = (
    r"(?i)\(publickey|host key verification|failed to sign|docker daemon|no new privileges|^sudo: |gh auth login"
    r"|unable to locate credentials|could not read username"
)
_NO_PROCESS = r"(?i)no such process|\b(pkill|killall|pgrep) "
_WAY_OUT = 'If the task needs it, ask with bash(command, outside="reason").'
_SEARCHED = 20_000


def denial(command: str, output: str, has_failed: bool, policy: Policy, rules: Rules) -> str | None:
    """One line for a command that seems to have run into the sandbox. The system does not say when one has."""
    said = f"{command[:_SEARCHED]}\n{output[-_SEARCHED:]}"
    is_stuck = re.search(_READ_ONLY, output) or ((has_failed or IS_MAC) and re.search(_BUSY, output))
    if is_stuck:
        cause = _what_is_writable(policy)
    elif (has_failed or "Permission denied" in output) and (hidden := _hidden_in(said, policy, rules)):
        cause = f"{hidden} is hidden."
    elif has_failed and not rules.has_network and re.search(_OFFLINE, said):
        cause = "there is no network, and only a server that the same command starts can be reached."
    elif has_failed and re.search(_NO_CREDENTIALS, output, re.MULTILINE):
        cause = "the user's credentials, sudo and Docker are out of reach."
    elif has_failed and re.search(_NO_PROCESS, said):
        return "[Sandbox: a command can see and end only its own processes. Stop a job with the jobs tool.]"
    else:
        return None
    return f"[Sandbox: {cause} {_advice(policy)}]"


def refusal(verb: str, path: Path, is_hidden: bool, policy: Policy) -> str:
    cause = "the sandbox hides it." if is_hidden else f"in the sandbox, {_what_is_writable(policy)}"
    return f"Cannot {verb} {path}: {cause} {_advice(policy)}"


def undone(paths: Sequence[str]) -> str:
    return f"[Sandbox: {', '.join(paths)} may not be changed, so that was undone.]"


def _what_is_writable(policy: Policy) -> str:
    if policy.wishes.is_read_only:
        return f"plan mode lets commands write to $TMPDIR ({policy.temporary}) alone."
    return (
        f"only the project, $TMPDIR ({policy.temporary}) and package caches can be written, "
        "and not git's hooks and config, .pi, .agents or pit's own code."
    )


def _advice(policy: Policy) -> str:
    return "Put the rest in the plan." if policy.wishes.is_read_only else _WAY_OUT


def _hidden_in(said: str, policy: Policy, rules: Rules) -> str | None:
    for path in rules.having("none"):
        short = shorten_path(Path(path), policy.folders.home, policy.folders.cwd)
        if re.search(rf"({re.escape(path)}|(?<![\w.-]){re.escape(short.removeprefix('~/'))})(?![\w.-])", said):
            return short
    return None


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
