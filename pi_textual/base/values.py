"""A value in the user's files that stands for something else: `$VARIABLE`, `${VARIABLE}` or `!command`."""

import re
from collections.abc import Mapping
from pathlib import Path

from pi_textual.base.errors import PitError

_REFERENCE = re.compile(r"\$(?:([$!])|\{(\w+)\}|([A-Za-z_]\w*))")
_COMMAND_SECONDS = 30


def escape_value(text: str) -> str:
    """A value that stands for this very text."""
    return re.sub(r"\$|^!", r"$\g<0>", text)


def unset_variable(value: str, env: Mapping[str, str]) -> str | None:
    if value.startswith("!"):
        return None
    names = (match[2] or match[3] for match in _REFERENCE.finditer(value))
    return next((name for name in names if name and not env.get(name)), None)


async def expand_value(value: str, env: Mapping[str, str], what: str, cwd: Path | None = None) -> str:
    """`what` names it in errors, which never hold the value."""
    if value.startswith("!"):
        return await _command_output(value[1:], env, what, cwd)
    if name := unset_variable(value, env):
        raise PitError(f"Set the environment variable {name}: {what} refers to it.")
    return _REFERENCE.sub(lambda match: match[1] or env[match[2] or match[3]], value)


async def expand_header(value: str, env: Mapping[str, str], what: str, cwd: Path | None = None) -> str:
    """A key or a header, as it is to be sent."""
    value = (await expand_value(value, env, what, cwd)).strip()
    if not (value.isascii() and value.isprintable()):
        raise PitError(f"Cannot send {what}: it holds a line break or a character outside ASCII.")
    return value


async def _command_output(command: str, env: Mapping[str, str], what: str, cwd: Path | None) -> str:
    from pi_textual.base.process import ProcessError, run_program

    try:
        done = await run_program(["/bin/sh", "-c", command], cwd=cwd, env=env, timeout=_COMMAND_SECONDS)
    except ProcessError as error:
        raise PitError(f"The command for {what} failed: {error}") from error
    if done.code or not done.stdout.strip():
        outcome = f"exited with code {done.code}" if done.code else "printed nothing"
        raise PitError(f"The command for {what} {outcome}. Run it in a shell to see why.")
    return done.stdout.strip()
