"""Every process that a night starts, however it detaches itself."""

import ctypes
import os
import resource
from contextlib import suppress

import psutil

from tests.fakes.runs import is_gone, wait_until

_SET_CHILD_SUBREAPER = 36


class Processes:
    """Inside the block, Linux hands orphans to the test's process, so all remain its descendants."""

    def __enter__(self):
        self._earlier = set(psutil.Process().children(recursive=True))
        _adopt_orphans(True)
        return self

    def __exit__(self, *_):
        def end_all():
            for each in (left := self.alive()):
                with suppress(psutil.NoSuchProcess):
                    each.kill()
            return not left

        wait_until(end_all)
        _adopt_orphans(False)
        for each in set(psutil.Process().children()) - self._earlier:
            with suppress(ChildProcessError):
                os.waitpid(each.pid, 0)

    def alive(self):
        found = psutil.Process().children(recursive=True)
        return [each for each in found if each not in self._earlier and not is_gone(each.pid)]

    def commands(self):
        lines = []
        for each in self.alive():
            with suppress(psutil.NoSuchProcess):
                lines.append(" ".join(each.cmdline())[-200:])
        return lines

    def lift_size_limits(self):
        """A process that is forked meanwhile inherits the limit, so this goes on until none has it."""
        unlimited, has_changed = resource.getrlimit(resource.RLIMIT_FSIZE), True
        while has_changed:
            has_changed = False
            for each in self.alive():
                with suppress(ProcessLookupError):
                    has_changed |= resource.prlimit(each.pid, resource.RLIMIT_FSIZE, unlimited) != unlimited


def limit_file_size(pid, size):
    resource.prlimit(pid, resource.RLIMIT_FSIZE, (size, resource.getrlimit(resource.RLIMIT_FSIZE)[1]))


def _adopt_orphans(is_on):
    assert ctypes.CDLL(None).prctl(_SET_CHILD_SUBREAPER, int(is_on), 0, 0, 0) == 0
