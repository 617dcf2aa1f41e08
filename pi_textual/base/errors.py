"""The one exception that front ends show as it is."""

import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager

from pi_textual.base.text import sanitize


class PitError(Exception):
    """A failure whose message is a plain sentence for the user or the model: the cause, and the next step."""


def explain(error: BaseException) -> str:
    """One line on any exception, with no traceback."""
    if isinstance(error, PitError):
        return str(error)
    if isinstance(error, OSError) and error.strerror:
        return f"{error.strerror}: {error.filename}" if error.filename else error.strerror
    return f"{type(error).__name__}: {error}" if str(error) else type(error).__name__


@contextmanager
def noting(problems: list[str], before: str = "", after: str = "") -> Iterator[None]:
    """A PitError ends only the block. Its message is added to `problems`, between `before` and `after`."""
    try:
        yield
    except PitError as error:
        problems.append(f"{before}{error}{after}")


@contextmanager
def trying_to(verb: str, path: object) -> Iterator[None]:
    """An OSError in the block becomes a PitError such as `Cannot read /a/b: Permission denied.`"""
    try:
        yield
    except OSError as error:
        raise PitError(f"Cannot {verb} {path}: {error.strerror}.") from error


def complain(text: str) -> None:
    print(f"pit: {sanitize(text)}", file=sys.stderr)


def exit_status(command: Callable[[], int]) -> int:
    """What the `pit` command exits with. If it could not start, that is 2, and standard error has the cause."""
    try:
        return command()
    except (PitError, OSError) as error:
        complain(explain(error))
        return 2
    except KeyboardInterrupt:
        return 130
