"""How old a file is. Neither a rename nor a write changes the time of its birth."""

import os
import struct
import sys
from collections.abc import Callable
from functools import cache

# Python has no statx. These are from <linux/stat.h> and <fcntl.h>.
_AT_FDCWD, _AT_SYMLINK_NOFOLLOW, _STATX_BTIME = -100, 0x100, 0x800
_MASK_AND_BTIME = struct.Struct("=I76xqI164x")


def is_older(time_ns: int, than_ns: int) -> bool:
    """Some file systems round times down to two seconds."""
    return time_ns + (0 if time_ns % 10**9 else 2 * 10**9) < than_ns


def born_before(path: str, found: os.stat_result, time_ns: int) -> bool | None:
    """None where the file system does not keep that."""
    birth = _birth_ns(path, found)
    return None if birth is None else is_older(birth, time_ns)


def _birth_ns(path: str, found: os.stat_result) -> int | None:
    if seconds := getattr(found, "st_birthtime", None):
        return int(seconds * 1e9)
    mask, seconds, nanoseconds = _MASK_AND_BTIME.unpack(_statx()(path))
    return seconds * 10**9 + nanoseconds if mask & _STATX_BTIME and seconds else None


@cache
def _statx() -> Callable[[str], bytes]:
    """Loaded on first use. Where there is no such call, or it fails, the answer is all zeros."""
    import ctypes

    call = getattr(ctypes.CDLL(None), "statx", None) if sys.platform == "linux" else None

    def ask(path: str) -> bytes:
        answer = ctypes.create_string_buffer(_MASK_AND_BTIME.size)
        if call:
            call(_AT_FDCWD, os.fsencode(path), _AT_SYMLINK_NOFOLLOW, _STATX_BTIME, answer)
        return answer.raw

    return ask
