import subprocess

import pytest

from pi_textual.extensions.ui import Display
from pi_textual.runtime.options import Options
from pi_textual.runtime.wiring import connect
from pi_textual.tui.completion import Completer


@pytest.fixture
def completed(folders):
    for name in ("src/deep/user_service.py", "src/my notes.md", "build/out.js", "node_modules/user.js", ".env"):
        (folders.cwd / name).parent.mkdir(parents=True, exist_ok=True)
        (folders.cwd / name).touch()
    (folders.cwd / "src/loop").symlink_to(folders.cwd)
    (folders.cwd / ".gitignore").write_text("build\nnode_modules\n")
    completer = Completer(connect(Options(cwd=folders.cwd), Display()))

    async def complete(before):
        return [before[: each.start] + each.text for each in await completer.files(before)]

    return complete


async def test_a_mention_finds_files_and_quotes_spaces(completed):
    assert await completed("see @usrserv") == ["see @src/deep/user_service.py "]
    assert await completed("@notes") == ['@"src/my notes.md" ']
    assert await completed("@user.js") == []


async def test_ignored_files_are_offered_only_by_their_path(folders, completed):
    subprocess.run(["git", "init", "-q", str(folders.cwd)], check=True)
    assert await completed("@out.js") == []
    assert await completed("@build/") == ["@build/out.js "]
    assert (await completed("@deep"))[0] == "@src/deep/"


async def test_tab_continues_a_path(completed):
    assert await completed("!cat src/d") == ["!cat src/deep/"]
    assert await completed("look at .e") == ["look at .env "]
    assert await completed("~/.pi/a") == ["~/.pi/agent/"]
    assert await completed("no/such/") == []
