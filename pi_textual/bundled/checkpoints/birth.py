"""When a file was made. Neither a rename nor a write changes that."""

import ctypes
import os
import struct
import sys

# Python has no statx. These are from <linux/stat.h> and <fcntl.h>.
_STATX = getattr(ctypes.CDLL(None), "statx", None) if sys.platform == "linux" else None
_AT_FDCWD, _AT_SYMLINK_NOFOLLOW, _STATX_BTIME = -100, 0x100, 0x800
_MASK_AND_BTIME = struct.Struct("=I76xqI164x")


def birth_ns(path: str, found: os.stat_result) -> int | None:
    """None where the file system does not keep it."""
    if seconds := getattr(found, "st_birthtime", None):
        return int(seconds * 1e9)
    answer = ctypes.create_string_buffer(_MASK_AND_BTIME.size)
    if not _STATX or _STATX(_AT_FDCWD, os.fsencode(path), _AT_SYMLINK_NOFOLLOW, _STATX_BTIME, answer):
        return None
    mask, seconds, nanoseconds = _MASK_AND_BTIME.unpack(answer.raw)
    return seconds * 10**9 + nanoseconds if mask & _STATX_BTIME and seconds else None
