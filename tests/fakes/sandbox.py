"""A real bubblewrap, and ways to do without one."""

import functools
import shutil
import subprocess

import pytest

from tests.fakes.git import Programs
from tests.fakes.runtime import call

_PROBE = ["--ro-bind", "/", "/", "--dev", "/dev", "--unshare-pid", "--proc", "/proc", "--unshare-net", "true"]


@functools.cache
def why_no_bubblewrap(*prefix):
    if not shutil.which("bwrap"):
        return "bubblewrap is not installed"
    done = subprocess.run([*prefix, "bwrap", *_PROBE], capture_output=True, text=True, cwd="/")
    return f"bubblewrap cannot work here: {done.stderr.strip()}" if done.returncode else ""


needs_bubblewrap = pytest.mark.skipif(bool(why_no_bubblewrap()), reason=why_no_bubblewrap())


def break_bubblewrap(folders, monkeypatch):
    """As where user namespaces are forbidden."""
    Programs(folders, monkeypatch).add("bwrap", "echo 'bwrap: setting up uid map: Permission denied' >&2; exit 1")


def shell(*commands):
    return [call("bash", command=each) for each in commands]


def names_in(folder):
    return sorted(each.name for each in folder.iterdir())
