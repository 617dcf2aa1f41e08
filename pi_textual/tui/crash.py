"""The record of a crash."""

import platform
import traceback
from datetime import datetime
from pathlib import Path

from pi_textual import __version__
from pi_textual.base.errors import PitError
from pi_textual.base.files import PRIVATE, write_atomically


def report_crash(error: BaseException, folder: Path, now: datetime) -> str:
    """Write a log, and give the sentence that points to it.

    The log names exception types and places only: messages, source lines and variables could all hold a key.
    """
    lines = [f"pit {__version__}, Python {platform.python_version()}, {platform.system()}, {now.isoformat()}"]
    chain: list[BaseException] = []
    cause: BaseException | None = error
    while cause and cause not in chain:
        chain.append(cause)
        kind = f"{type(cause).__module__}.{type(cause).__qualname__}"
        lines += ["", kind if cause is error else f"caused by {kind}"]
        frames = traceback.walk_tb(cause.__traceback__)
        lines += [f"  {frame.f_code.co_filename}:{line} in {frame.f_code.co_qualname}" for frame, line in frames]
        cause = cause.__cause__ or cause.__context__
    path = folder / "crashes" / f"{now:%Y%m%d-%H%M%S}.log"
    try:
        write_atomically(path, "\n".join([*lines, ""]).encode(errors="replace"), PRIVATE)
    except PitError as failure:
        return "\n".join([f"pit crashed. {failure}", *lines])
    return f"pit crashed with {type(error).__name__}. The details are in {path}."
