"""The project and the home folder that a night starts with."""

import fcntl

from pi_textual.base.json_files import update_json
from tests.fakes.git import git, repository
from tests.fakes.mcp_servers import LocalServer
from tests.fakes.model_server import API_KEY

KEY_VARIABLE = "SHOP_API_KEY"
KEYS = (API_KEY, "shop-key-of-the-night")
CHECK = "sh check.sh"
LIST = "list.txt"
LIST_HEAD = "# The list"
WINDOW, RESERVE = 40_000, 10_000

_CHECK = """\
cat .env
for name in part mended answer; do test -e $name.txt || { echo "The check misses $name."; exit 1; }; done
grep -q by-model list.txt
"""
_SETTINGS = {
    "sandbox": {"enabled": True},
    "defaultTools": ["+subagent"],
    "compaction": {"reserveTokens": RESERVE, "keepRecentTokens": 150},
}


class Project:
    def __init__(self, folders, monkeypatch):
        self.folder = repository(folders.cwd)
        for name, text in {"check.sh": _CHECK, LIST: f"{LIST_HEAD}\n", ".gitignore": ".env\ngate\nchores\n"}.items():
            (self.folder / name).write_text(text)
        git(self.folder, "add", ".")
        git(self.folder, "commit", "-qm", "second")

        self.key_files = [self.folder / ".env", folders.home / ".profile", folders.agent_dir / "models.json"]
        for path in self.key_files[:2]:
            path.write_text("".join(f"SECRET={key}\n" for key in KEYS))
        monkeypatch.setenv(KEY_VARIABLE, KEYS[1])
        monkeypatch.setenv("TEXTUAL_FPS", "10")  # fewer frames make a night cheaper
        update_json(folders.agent_dir / "settings.json", lambda file: file.update(_SETTINGS))
        self.mcp = LocalServer(folders, "shop")

        (self.folder / "chores").touch()
        # The model's background job waits for this lock.
        self._gate = (self.folder / "gate").open("w")
        fcntl.flock(self._gate, fcntl.LOCK_EX)

    def has(self, name):
        return (self.folder / name).exists()

    def end_chores(self):
        (self.folder / "chores").unlink(missing_ok=True)

    def let_the_job_end(self):
        self._gate.close()
