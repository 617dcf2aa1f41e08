"""The `pit` command in a real bubblewrap, which takes one path for root and another for everyone else."""

import json
import os
import shutil
import subprocess
import sys
import tempfile
from pathlib import Path

import pytest

from pi_textual.base.json_files import update_json
from pi_textual.base.paths import Folders
from tests.fakes.command import PIT
from tests.fakes.git import git, repository
from tests.fakes.model_server import API_KEY, Answer, ModelServer
from tests.fakes.sandbox import names_in, needs_bubblewrap, why_no_bubblewrap

pytestmark = needs_bubblewrap
NOBODY = 65534
COMMIT = "git -c user.name=t -c user.email=t@example.com commit -q"
KEY = "sk-made-up-0123456789abcdefghij"


def as_nobody():
    """Python and the checkout may be in root's home, so a private view of the files lets that user reach them."""
    needed = {Path(each).resolve() for each in (sys.base_prefix, sys.prefix, Path(__file__).parents[2])}
    closed = {above for each in needed for above in each.parents if not above.stat().st_mode & 0o001}
    words = ["bwrap", "--dev-bind", "/", "/"]
    for path in sorted({above for each in needed for above in (each, *each.parents)}):
        if path in closed:
            words += ["--tmpfs", str(path)]
        elif closed.intersection(path.parents):
            words += ["--ro-bind", str(path), str(path)] if path in needed else ["--dir", str(path)]
    return [*words, "setpriv", f"--reuid={NOBODY}", f"--regid={NOBODY}", "--clear-groups"]


class User:
    def __init__(self, root, server, prefix):
        self.root, self.server, self._prefix = root, server, prefix
        self.home, self.project = root / "home", root / "project"
        self.folders = Folders(self.home, self.home / ".pi/agent", self.project)
        for folder in (self.folders.agent_dir, self.home / ".ssh", root / "tmp"):
            folder.mkdir(parents=True)
        repository(self.project)
        server.install(self.folders)

    def run(self, *calls, arguments=("--sandbox",)):
        """Each call is a command, or a tool's name and arguments. Gives whether each failed, and its text."""
        self.server.say(*(Answer(calls=[("bash", {"command": it}) if isinstance(it, str) else it]) for it in calls))
        env = os.environ | {"HOME": str(self.home), "TMPDIR": str(self.root / "tmp"), "GROQ_API_KEY": KEY}
        self._give_to(NOBODY)
        try:
            argv = [*self._prefix, *PIT, "--mode", "json", *arguments, "go"]
            done = subprocess.run(argv, cwd=self.project, env=env, input="", capture_output=True, text=True)
        finally:
            self._give_to(0)
        assert done.returncode == 0, done.stderr
        ends = [each for each in map(json.loads, done.stdout.splitlines()) if each["type"] == "tool_execution_end"]
        return [(each["isError"], each["result"]["content"][0]["text"]) for each in ends]

    def _give_to(self, owner):
        if self._prefix:
            subprocess.run(["chown", "-hR", f"{owner}:{owner}", self.root], check=True)


@pytest.fixture(params=["root", "an ordinary user"])
def user(request):
    is_root = os.getuid() == 0
    if request.param == "root" and not is_root:
        pytest.skip("the tests are not run as root")
    prefix = as_nobody() if is_root and request.param != "root" else []
    if reason := why_no_bubblewrap(*prefix):
        pytest.skip(f"for {request.param}, {reason}")
    # pytest's own folder is closed to other users.
    with tempfile.TemporaryDirectory(dir="/tmp") as root, ModelServer() as server:
        yield User(Path(root).resolve(), server, prefix)


def test_ordinary_work_goes_on_and_nothing_is_left_behind(user):
    results = user.run(
        f"echo y > f && {COMMIT} -am second",
        "touch new && git stash -uq && git stash pop -q && git clean -fdq && git gc -q",
        ("write", {"path": "a/b.txt", "content": "needle"}),
        ("edit", {"path": "a/b.txt", "edits": [{"oldText": "needle", "newText": "thread"}]}),
        'echo kept > "$TMPDIR/note"; mkdir -p ~/.cache/pip/x',
        f"{sys.executable} -c 'import multiprocessing, pty; multiprocessing.Lock(); pty.openpty()'",
        "cat $TMPDIR/note a/b.txt; id -u",
    )
    assert [text for has_failed, text in results if has_failed or "Sandbox" in text] == []
    assert results[-1][1].split() == ["kept", f"thread{NOBODY if user._prefix else os.getuid()}"]
    assert git(user.project, "log", "-1", "--format=%s") == "second"
    assert names_in(user.project) == [".git", "a", "f"] and names_in(user.root / "tmp") == []


def test_what_runs_outside_later_cannot_be_changed(user):
    (user.home / "precious").write_text("mine")
    (user.project / "link").symlink_to(user.home / "precious")
    config = (user.project / ".git/config").read_text()
    results = user.run(
        *("rm ~/precious", "echo lost > link", "chmod 0 ~/precious", f"touch {user.root}/tmp/x"),
        *("mkdir -p .git/hooks; echo x > .git/hooks/pre-commit", "git config core.fsmonitor x", "mv .git elsewhere"),
        *("mkdir -p .pi/extensions", "mkdir -p .agents/skills", "rmdir .pi", "umount .pi; touch .pi/x"),
        *(("write", {"path": path, "content": ""}) for path in ("link", ".git/config", ".pi/x", "new/.agents/x")),
    )
    assert [text for has_failed, text in results if not (has_failed and "sandbox" in text.lower())] == []
    assert (user.home / "precious").read_text() == "mine" and (user.project / ".git/config").read_text() == config
    assert names_in(user.project) == [".git", "f", "link"] and not (user.project / ".git/hooks").exists()


def test_locking_a_folder_does_not_lift_the_rules_for_what_is_in_it(user):
    user.run("chmod 0 .git", "chmod 755 .git; echo planted >> .git/config; echo x > .git/hooks/pre-commit")
    (user.project / ".git").chmod(0o755)
    assert "planted" not in (user.project / ".git/config").read_text()
    assert not (user.project / ".git/hooks/pre-commit").exists()


def test_no_key_can_be_seen(user):
    (user.home / ".ssh/id_test").write_text("private-part")
    places = "~/.ssh/id_test ~/.pi/agent/models.json /proc/*/environ /proc/*/cmdline"
    results = user.run(
        f"chmod 700 ~/.ssh; (env; cat {places}) > seen",
        ("read", {"path": "~/.ssh/id_test"}),
        arguments=("--sandbox", "--model", "completions/fake", "--api-key", API_KEY),
    )
    seen = (user.project / "seen").read_text()
    assert "PATH=" in seen and not any(secret in seen for secret in (KEY, API_KEY, "private-part"))
    assert "is hidden" in results[0][1] and "the sandbox hides it" in results[1][1]


@pytest.mark.parametrize("has_network", [True, False])
def test_the_network_is_a_switch(user, has_network):
    settings = {"sandbox": {"enabled": True, "network": has_network}}
    update_json(user.folders.agent_dir / "settings.json", lambda file: file.update(settings))
    [(has_failed, text)] = user.run(f"exec 3<>/dev/tcp/127.0.0.1/{user.server.url.rpartition(':')[2]}", arguments=())
    assert has_failed == ("there is no network" in text) == (not has_network)


def test_plan_mode_can_look_and_cannot_write(user):
    history, touched, scratch = user.run("git log --format=%s", "touch x", "touch $TMPDIR/x", arguments=["--plan"])
    assert history == (False, "first\n") and touched[0] and "plan mode" in touched[1] and not scratch[0]
    assert names_in(user.project) == [".git", "f"]


def test_python_tools_work(user):
    package = user.project / "tiny-1.dist-info"
    package.mkdir()
    (package / "METADATA").write_text("Metadata-Version: 2.1\nName: tiny\nVersion: 1\n")
    (package / "WHEEL").write_text("Wheel-Version: 1.0\nRoot-Is-Purelib: true\nTag: py3-none-any\n")
    (package / "RECORD").touch()
    (user.project / "tiny.py").touch()
    (user.project / "test_it.py").write_text("def test_it(tmp_path):\n    (tmp_path / 'x').touch()\n")
    python, wheel = sys.executable, "tiny-1-py3-none-any.whl"
    results = user.run(
        f"{python} -m zipfile -c {wheel} tiny.py {package.name} && {python} -m venv --without-pip .venv",
        f"{python} -m pip --python .venv/bin/python install -q --no-index {wheel}",
        ".venv/bin/python -Ic 'import tiny'",
        f"env -u PYTEST_CURRENT_TEST PYTEST_DISABLE_PLUGIN_AUTOLOAD=1 {python} -m pytest -q -p xdist.plugin -n 2",
    )
    assert [text for has_failed, text in results if has_failed] == [] and "1 passed" in results[-1][1]


@pytest.mark.skipif(not shutil.which("npm", path=os.defpath), reason="npm is not installed for all users")
def test_npm_test_works(user):
    (user.project / "package.json").write_text('{"scripts": {"test": "node -p 6*7"}}')
    [(has_failed, text)] = user.run(f"PATH={os.defpath} npm test --no-update-notifier")
    assert not has_failed and "42" in text and names_in(user.home / ".npm/_logs")
