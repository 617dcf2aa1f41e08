import os
import time
from pathlib import Path

from pi_textual.sessions.store import SessionStore
from pi_textual.sessions.temporary import LOG_DAYS, TemporaryFiles


def test_old_logs_and_the_scratch_folder_of_a_killed_pit_are_pruned_and_nothing_else(folders):
    running, folder = TemporaryFiles(os.environ), Path(os.environ["TMPDIR"])
    session = SessionStore(folders.agent_dir).create(folders.cwd)
    old, recent, other = running.new_log(session), running.new_log(session), folder / "pit-unsaved-1.jsonl"
    for path, days in ((old, LOG_DAYS + 1), (recent, LOG_DAYS - 1), (other, LOG_DAYS + 1)):
        path.touch()
        os.utime(path, (0, time.time() - days * 86_400))
    (folder / "pit-s0123abcd/checkpoints").mkdir(parents=True)
    in_use = running.scratch
    TemporaryFiles(os.environ).prune()
    assert set(folder.iterdir()) == {recent, other, in_use}
    running.close()
    assert not in_use.exists()
