"""Real repositories, and stand-ins for programs on the PATH."""

import os
import shutil
import subprocess

REAL_GIT = shutil.which("git")


def git(folder, *arguments):
    settings = ["-c", "user.name=T", "-c", "user.email=t@example.com", "-c", "protocol.file.allow=always"]
    done = subprocess.run([REAL_GIT, *settings, *arguments], cwd=folder, check=True, capture_output=True, text=True)
    return done.stdout.strip()


def repository(folder, remote=None, branch="main"):
    """With one commit, of the file `f`, which holds `x`."""
    folder.mkdir(exist_ok=True)
    git(folder, "init", "-q", "--template=", "-b", branch)
    (folder / "f").write_text("x")
    git(folder, "add", "f")
    git(folder, "commit", "-qm", "first")
    if remote:
        git(folder, "remote", "add", "origin", remote)
    return folder


class Programs:
    """A folder at the front of the PATH, whose shell scripts log how they were called."""

    def __init__(self, folders, monkeypatch):
        self.folder = folders.home / "bin"
        self.folder.mkdir()
        monkeypatch.setenv("PATH", f"{self.folder}:{os.environ['PATH']}")

    def add(self, name, script):
        draft = self.folder / "draft"
        draft.write_text(f'#!/bin/sh\necho "$*" >> {self.folder}/{name}.log\n{script}\n')
        draft.chmod(0o755)
        draft.replace(self.folder / name)

    def watch_git(self, before=""):
        self.add("git", f'{before}\nexec {REAL_GIT} "$@"')

    def calls(self, name):
        log = self.folder / f"{name}.log"
        return log.read_text().splitlines() if log.exists() else []
