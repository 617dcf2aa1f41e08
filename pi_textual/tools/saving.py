"""Saving a file so that a crash at any moment loses neither its old content nor what it is besides its content."""

import errno
import os
import shutil
import sys
from contextlib import suppress
from pathlib import Path

from pi_textual.base.errors import PitError, trying_to
from pi_textual.base.files import PRIVATE, write_atomically
from pi_textual.tools.files import opened

# The folder is not ours to write, the owner not ours to give, or the file is a mount point.
_NO_RENAME = (errno.EACCES, errno.EPERM, errno.EINVAL, errno.EROFS, errno.EBUSY, errno.EXDEV, errno.ENOTSUP)


def save(path: Path, data: bytes, spare_folder: Path) -> None:
    """Blocking. Give the file this content, or leave it as it was.

    A file that cannot be replaced is overwritten, with a backup beside it meanwhile, or else in `spare_folder`.
    """
    if not os.path.exists(path):  # noqa: PTH110 - Path.exists raises on a name that is too long
        write_atomically(path, data)
        return
    with opened(path, "write", os.O_RDWR) as file:
        target, status = Path(os.path.realpath(path)), os.fstat(file.fileno())
        if status.st_nlink == 1 and _replace(target, data, status):
            return
        before = file.read()
        backup = _back_up(target, before, spare_folder)
        try:
            _overwrite(file.fileno(), data, len(before))
        except OSError as error:
            try:
                _overwrite(file.fileno(), before, len(before))
            except OSError:
                raise PitError(f"Cannot write {path}: {error.strerror}. What it held is in {backup}.") from error
            backup.unlink()
            raise
        backup.unlink()


def _replace(target: Path, data: bytes, status: os.stat_result) -> bool:
    """Rename a finished twin over the file. False where that is ruled out."""
    twin = target.with_name(f".pit-{os.urandom(6).hex()}.tmp")
    try:
        with os.fdopen(os.open(twin, os.O_WRONLY | os.O_CREAT | os.O_EXCL, PRIVATE), "wb") as file:
            file.write(data)
            file.flush()
            own = os.fstat(file.fileno())
            if (own.st_uid, own.st_gid) != (status.st_uid, status.st_gid):
                os.fchown(file.fileno(), status.st_uid, status.st_gid)
            shutil.copystat(target, twin)  # the mode, the flags, and on Linux the ACL and other extended attributes
            os.utime(twin)
            os.fsync(file.fileno())
        twin.replace(target)
    except OSError as error:
        with suppress(OSError):
            twin.unlink()
        if error.errno not in _NO_RENAME:
            raise
        return False
    return True


def _back_up(target: Path, content: bytes, spare_folder: Path) -> Path:
    folder = target.parent if os.access(target.parent, os.W_OK) else spare_folder
    backup = folder / f"{target.name[:50]}.{os.urandom(3).hex()}.pit-backup"
    try:
        write_atomically(backup, content, PRIVATE)
    except PitError as error:
        raise PitError(f"Cannot write {target}, as its backup failed. {error}") from error
    with suppress(OSError):  # not every file system can sync a folder
        descriptor = os.open(folder, os.O_RDONLY)
        try:
            os.fsync(descriptor)
        finally:
            os.close(descriptor)
    return backup


def _overwrite(descriptor: int, data: bytes, old_size: int) -> None:
    # The new end goes first: a full disk then shows before any old byte is lost.
    _write_at(descriptor, data[old_size:], old_size)
    _write_at(descriptor, data[:old_size], 0)
    os.ftruncate(descriptor, len(data))
    os.fsync(descriptor)


def _write_at(descriptor: int, data: bytes, offset: int) -> None:
    written = 0
    while written < len(data):
        written += os.pwrite(descriptor, data[written:], offset + written)


if __name__ == "__main__":  # in a sandbox
    try:
        with trying_to("write", sys.argv[1]):
            save(Path(sys.argv[1]), sys.stdin.buffer.read(), Path(sys.argv[2]))
    except PitError as problem:
        sys.exit(str(problem))
