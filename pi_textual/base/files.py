"""Reading the files that users write, and replacing files without ever leaving half of one."""

import fcntl
import json
import os
from contextlib import suppress
from pathlib import Path
from typing import Any, Literal

from pi_textual.base.encoding import REPLACEMENT, Decoded, damage_note, damage_warning, decode
from pi_textual.base.errors import PitError, trying_to
from pi_textual.base.text import well_formed, with_lf

Json = dict[str, Any]
PRIVATE = 0o600
_COMPACT = json.JSONEncoder(ensure_ascii=False, separators=(",", ":"))


def read_text(path: Path) -> str:
    """A file without its byte-order mark, and with LF line ends."""
    return with_lf(read_exactly(path).text)


def read_exactly(path: Path) -> Decoded:
    """PitError if any byte does not decode."""
    decoded = _read(path)
    if decoded.is_damaged:
        line = decoded.text.count("\n", 0, decoded.text.index(REPLACEMENT)) + 1
        raise PitError(f"{path}, line {line}: not {decoded.encoding.name} text. Save the file as UTF-8.")
    return decoded


def read_prose(path: Path, problems: list[str]) -> str:
    """`read_text` for words that go to the model, where a few lost letters are better than none of the words."""
    return as_prose(_read(path), path, problems)


def as_prose(decoded: Decoded, source: object, problems: list[str]) -> str:
    """If bytes did not decode, a note at the end tells the model, and one of the `problems` the user."""
    text = with_lf(decoded.text)
    if not decoded.is_damaged:
        return text
    problems.append(damage_warning(source, decoded.encoding))
    return f"{text.rstrip()}\n\n[{damage_note(decoded.encoding)}]"


def _read(path: Path) -> Decoded:
    with trying_to("read", path):
        return decode(path.read_bytes())


def write_atomically(path: Path, data: bytes, mode: int | None = None) -> None:
    """Replace a file in one step. A symlink stays one, and without `mode` the file keeps its own."""
    target = Path(os.path.realpath(path))
    temporary = target.parent / f".pit-{os.urandom(6).hex()}.tmp"
    try:
        target.parent.mkdir(parents=True, exist_ok=True)
        if mode is None and target.exists():
            mode = target.stat().st_mode & 0o777
        with os.fdopen(os.open(temporary, os.O_WRONLY | os.O_CREAT | os.O_EXCL, mode or 0o666), "wb") as file:
            if mode is not None:
                os.fchmod(file.fileno(), mode)  # The umask is only for new files.
            file.write(data)
            file.flush()
            os.fsync(file.fileno())
        temporary.replace(target)
    except OSError as error:
        with suppress(OSError):
            temporary.unlink()
        cause = f"{error.filename} is not a folder" if isinstance(error, FileExistsError) else error.strerror
        raise PitError(f"Cannot write {path}: {cause}.") from error


def take_lock(descriptor: int) -> Literal["taken", "held", "unsupported"]:
    """It never waits. The lock ends when the descriptor is closed. Some network file systems have no locks."""
    try:
        fcntl.flock(descriptor, fcntl.LOCK_EX | fcntl.LOCK_NB)
    except BlockingIOError:
        return "held"
    except OSError:
        return "unsupported"
    return "taken"


def is_locked(path: Path) -> bool | None:
    """Whether a process holds the file's lock. None where the file system has no locks."""
    try:
        with path.open("rb") as file:
            fcntl.flock(file, fcntl.LOCK_SH | fcntl.LOCK_NB)
    except BlockingIOError:
        return True
    except FileNotFoundError:
        return False
    except OSError:
        return None
    return False


def release_lock(descriptor: int) -> None:
    """And close it. Closing alone would leave the lock with a child that another thread is just starting."""
    with suppress(OSError):
        fcntl.flock(descriptor, fcntl.LOCK_UN)
    os.close(descriptor)


def ends_mid_line(descriptor: int) -> bool:
    """Whether a write was cut off, so that the next line to be appended would be spoilt."""
    size = os.fstat(descriptor).st_size
    return size > 0 and os.pread(descriptor, 1, size - 1) != b"\n"


def compact_json(value: object) -> str:
    return _COMPACT.encode(value)


def json_bytes(value: object) -> bytes:
    """For a service, which would refuse a lone surrogate."""
    return well_formed(compact_json(value)).encode()


def copy_json(value: Any) -> Any:
    """Several times as quick as `copy.deepcopy`."""
    if isinstance(value, dict):
        return {key: copy_json(each) for key, each in value.items()}
    if isinstance(value, list):
        return [copy_json(each) for each in value]
    return value


def merge_json(base: Any, top: Any) -> Any:
    """Objects merge field by field, and anything else is replaced."""
    if isinstance(base, dict) and isinstance(top, dict):
        return base | {key: merge_json(base.get(key), value) for key, value in top.items()}
    return top


def json_line(value: object) -> bytes:
    """One JSONL record. A lone surrogate is written as its JSON escape."""
    return compact_json(value).encode(errors="backslashreplace") + b"\n"
