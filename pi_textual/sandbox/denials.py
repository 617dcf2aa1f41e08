"""Telling from a command's output that it has run into the sandbox, since the system does not say."""

import os
import re

from pi_textual.sandbox.policy import Policy
from pi_textual.sandbox.rules import Rules, is_within, real
from pi_textual.sandbox.systems import IS_MAC
from pi_textual.sandbox.text import advice, what_is_writable

# These have the form of an error, which source code that mentions one has not. They count whatever the exit status.
_READ_ONLY = r"(?im)(^|[:\]] )read-only file ?system|(?<![\w.])EROFS: |code:? '?EROFS"
_GIT_CONFIG = r"(?m)^(error|fatal|warning): could not (write|lock) config file"
_NO_PROCESS = r"(?im)kill.*no such process$"
_NOT_THERE = r"(?i)[:\]] (permission denied|no such file)"

_BUSY = r"(?i)resource busy|\bEBUSY\b|operation not permitted|cross-device link"
_OFFLINE = (
    r"(?i)network is unreachable|could not resolve|name resolution|name or service not known|connection refused"
    r"|couldn't connect|failed to connect|\bE(AI_AGAIN|NOTFOUND|NETUNREACH|CONNREFUSED)\b"
    r"|(?m:(^|[;&|(] *)(curl|wget|ping|nc) )"
)
_NO_CREDENTIALS = (
    r"(?im)\(publickey|host key verification|failed to sign|docker daemon|no new privileges|^sudo: |gh auth login"
    r"|unable to locate credentials|could not read username"
)
_NOT_EMPTY = r"(?i)'\.' already exists and is not an empty|current directory is not empty"
_SEARCHED = 20_000


def denial(command: str, output: str, has_failed: bool, policy: Policy, rules: Rules) -> str | None:
    """One line for the model, if the command seems to have been denied something."""
    said = f"{command[:_SEARCHED]}\n{output[-_SEARCHED:]}"
    if re.search(_GIT_CONFIG, output) and not policy.wishes.is_read_only:
        cause = "git's config is read-only. The rest may have worked; git -c name=value and --no-track need none."
    elif re.search(_READ_ONLY, output) or ((has_failed or IS_MAC) and re.search(_BUSY, output)):
        cause = what_is_writable(policy)
    elif (has_failed or re.search(_NOT_THERE, output)) and (hidden := _hidden_in(said, policy, rules)):
        cause = f"{hidden} is hidden."
    elif has_failed and not rules.has_network and re.search(_OFFLINE, said):
        cause = "there is no network, and only a server that the same command starts can be reached."
    elif has_failed and re.search(_NO_CREDENTIALS, output):
        cause = "the user's credentials, sudo and Docker are out of reach."
    elif has_failed and policy.writable and re.search(_NOT_EMPTY, output):
        cause = "it keeps .pi and .agents in the project, if only as empty folders. Try a subfolder."
    elif re.search(_NO_PROCESS, output) or (has_failed and re.search(r"\b(pkill|killall|pgrep) ", command)):
        return "[Sandbox: a command can see and end only its own processes. Stop a job with the jobs tool.]"
    else:
        return None
    return f"[Sandbox: {cause} {advice(policy)}]"


def _hidden_in(said: str, policy: Policy, rules: Rules) -> str | None:
    home, cwd = real(policy.folders.home), real(policy.folders.cwd)
    for path in filter(os.path.lexists, rules.having("none")):
        spellings = [path]
        if is_within(path, home):
            spellings += [start + path.removeprefix(home) for start in ("$HOME", "${HOME}", "~")]
        if is_within(path, policy.root):
            spellings.append(os.path.relpath(path, cwd))
        if re.search(rf"(?<![\w./-])(\./)?({'|'.join(map(re.escape, spellings))})(?![\w.-])", said):
            return spellings[-1]
    return None
