"""What pit keeps in the temporary folder: the logs of long output, and the files of a pit that saves no session."""

import hashlib
import os
import re
import shutil
import time
from collections.abc import Mapping
from contextlib import suppress
from pathlib import Path

from pi_textual.base.files import PRIVATE, json_line, take_lock, write_atomically
from pi_textual.sessions.session import Session

LOG_DAYS = 7
# A log is named after its session. Those of the first release are not.
_LOG = re.compile(r"pit-bash-(?:(?P<session>[0-9a-f]{12})-)?[0-9a-f]{16}\.log")
# Its name is short, since a sandbox has its $TMPDIR there and the path of a socket has room for 104 bytes.
_SCRATCH = re.compile(r"pit-s[0-9a-f]{8}")


class TemporaryFiles:
    def __init__(self, env: Mapping[str, str]) -> None:
        self._folder = Path(env.get("TMPDIR") or "/tmp")
        self._scratch: tuple[Path, int] | None = None

    @property
    def scratch(self) -> Path:
        """A private folder that goes with `close`. Its lock tells later pits whether a crash has left it behind."""
        if not self._scratch:
            name = os.urandom(4).hex()
            unlocked = self._folder / f"pit-{name}"
            unlocked.mkdir(0o700)
            descriptor = os.open(unlocked, os.O_RDONLY)
            take_lock(descriptor)  # without locks, no other pit can take it for abandoned either
            self._scratch = (unlocked.rename(self._folder / f"pit-s{name}"), descriptor)
        return self._scratch[0]

    def new_log(self, session: Session) -> Path:
        folder = self._folder if session.file else self.scratch
        return folder / f"pit-bash-{_tag(session)}-{os.urandom(8).hex()}.log"

    # The rest blocks.

    def copy_of(self, session: Session) -> Path:
        """For a session that its own disk has no room for. No pit deletes the copy. Raises PitError."""
        path = self._folder / f"pit-unsaved-{os.urandom(4).hex()}.jsonl"
        write_atomically(path, b"".join(map(json_line, [session.header, *session.entries])), PRIVATE)
        return path

    def delete_logs(self, session: Session) -> None:
        """Its own, and not those of a session that it was forked from."""
        paths = set(self._folder.glob(f"pit-bash-{_tag(session)}-*.log"))
        for entry in session.entries:
            match entry.get("message"):
                case {"fullOutputPath": str(path)} | {"details": {"fullOutputPath": str(path)}}:
                    paths.add(Path(path))
        for each in paths:
            if (name := _LOG.fullmatch(each.name)) and name["session"] in (None, _tag(session)):
                with suppress(OSError):
                    each.unlink()

    def prune(self) -> None:
        """Delete the user's old logs, and the scratch folders of pits that were killed."""
        with suppress(OSError):
            for path in self._folder.glob("pit-*"):
                with suppress(OSError):
                    _delete_if_stale(path)

    def close(self) -> None:
        if self._scratch:
            (folder, descriptor), self._scratch = self._scratch, None
            shutil.rmtree(folder, ignore_errors=True)
            os.close(descriptor)


def _tag(session: Session) -> str:
    return hashlib.sha256(session.id.encode(errors="replace")).hexdigest()[:12]


def _delete_if_stale(path: Path) -> None:
    status = path.lstat()
    if status.st_uid != os.getuid():
        return
    if _LOG.fullmatch(path.name) and time.time() - status.st_mtime > LOG_DAYS * 86_400:
        path.unlink()
    elif _SCRATCH.fullmatch(path.name):
        descriptor = os.open(path, os.O_RDONLY | os.O_DIRECTORY | os.O_NOFOLLOW)
        try:
            if take_lock(descriptor) == "taken":
                shutil.rmtree(path)
        finally:
            os.close(descriptor)
