import asyncio
import os
import shutil
import subprocess

import pytest

from pi_textual.base.errors import PitError
from pi_textual.resources.trust import save_decision, stored_decision
from pi_textual.worktrees.creation import enter_worktree
from pi_textual.worktrees.removal import spare_worktree
from tests.fakes.command import run_pit
from tests.fakes.git import git, repository
from tests.fakes.model_server import Answer
from tests.fakes.runtime import until
from tests.fakes.terminal import Terminal


@pytest.fixture
def main(folders):
    repository(folders.cwd)
    write(folders.cwd, {".gitignore": ".env*\nbuild/\n*.pyc\n", "app/code.py": "", "AGENTS.md": "Be brief."})
    git(folders.cwd, "add", ".")
    git(folders.cwd, "commit", "-qm", "second")
    return folders.cwd


def write(folder, files):
    for name, text in files.items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_text(text)


def enter(folder, name="topic", say=pytest.fail):
    return enter_worktree(folder, name, os.environ, lambda text: text.startswith("Making") or say(text))


def test_a_run_works_on_its_branch_with_files_named_from_the_main_checkout(folders, server, main):
    write(main, {"plan.md": "The untracked plan."})
    server.say(Answer(calls=[("bash", {"command": "echo changed > f; git branch --show-current"})]))
    assert run_pit(folders, "--worktree", "fix/rounding", "-p", "@plan.md", "go").returncode == 0
    assert server.last.texts("tool")[0].strip() == "fix/rounding" and "untracked plan" in server.last.conversation
    assert server.last.system.count("Be brief.") == 1
    assert git(main, "status", "--short") == "?? plan.md"
    run_pit(folders, "--worktree", "fix/rounding", "-c", "-p", "again")
    assert len(server.last.texts("user")) == 2


async def test_it_is_reused_from_anywhere_and_made_again_if_its_folder_has_gone(main):
    root = await enter(main)
    write(root, {"f": "work"})
    git(root, "commit", "-qam", "work")
    assert await enter(main / "app") == await enter(root / "app") == root / "app"
    assert (await enter(root, "other")).parent == root.parent
    git(root, "switch", "-q", "--detach")
    assert await enter(main) == root
    git(root, "switch", "-q", "topic")
    shutil.rmtree(root)
    assert (await enter(main) / "f").read_text() == "work"


async def test_a_branch_that_only_a_remote_has_is_checked_out(folders, main):
    git(main, "branch", "topic", "HEAD~")
    git(folders.home, "clone", "-q", str(main), "clone")
    assert git(await enter(folders.home / "clone"), "log", "-1", "--format=%s") == "first"


@pytest.mark.parametrize("name", ["main", "", "-f", "../out", "a b", "@{-1}", "HEAD", "@"])
async def test_a_name_that_cannot_be_used_makes_nothing(main, name):
    with pytest.raises(PitError, match=r"checked out in|cannot be the name"):
        await enter(main, name)
    assert not (main / ".pi").exists()


async def test_a_folder_that_cannot_have_a_worktree_says_why(folders):
    with pytest.raises(PitError, match="needs a git checkout"):
        await enter(folders.cwd)
    git(folders.cwd, "init", "-q")
    with pytest.raises(PitError, match="needs a commit"):
        await enter(folders.cwd)
    folders.project_dir.symlink_to(folders.home)
    with pytest.raises(PitError, match="through a link"):
        await enter(folders.cwd)


@pytest.mark.parametrize("encoding, newline", [("utf-8", "\n"), ("utf-8-sig", "\r\n"), ("utf-16", "\r\n")])
async def test_only_ignored_files_that_are_listed_are_copied_and_none_is_replaced(main, encoding, newline):
    write(main, {".env": "a", "app/.env": "b", ".env.other": "c", "build/x": "d", "untracked": "e", "f": "dirty"})
    (main / ".env").chmod(0o600)
    (main / ".worktreeinclude").write_text(".env \n\n# build/\nuntracked\nf\n", encoding, newline=newline)
    await enter(main, "earlier")
    root = await enter(main)
    assert git(root, "status", "--short", "--ignored").split("\n") == ["!! .env", "!! app/.env"]
    assert (root / ".env").stat().st_mode & 0o777 == 0o600
    write(root, {".env": "its own"})
    assert (await enter(main) / ".env").read_text() == "its own"


@pytest.mark.parametrize("decision", [True, False])
async def test_trust_carries_over_also_from_a_subfolder(folders, main, decision):
    save_decision(folders._replace(cwd=main / "app"), decision)
    assert stored_decision(folders._replace(cwd=await enter(main / "app"))) is decision
    assert stored_decision(folders._replace(cwd=await enter(main))) is None


LOSSES = {
    "an edit": lambda root: write(root, {"f": "y"}),
    "a new file": lambda root: write(root, {"new": ""}),
    "an ignored file": lambda root: write(root, {"build/result": ""}),
    "an edited copy": lambda root: write(root, {".env": "changed"}),
    "a commit": lambda root: git(root, "commit", "-q", "--allow-empty", "-m", "only here"),
    "a detached head": lambda root: git(root, "switch", "-q", "--detach"),
    "an overlooked edit": lambda root: (git(root, "update-index", "--assume-unchanged", "f"), write(root, {"f": "y"})),
}


@pytest.mark.parametrize("loss", LOSSES)
async def test_a_worktree_is_spare_only_while_nothing_would_be_lost(main, loss):
    write(main, {".env": "a", ".worktreeinclude": ".env"})
    root = await enter(main)
    write(root, {"app/__pycache__/code.pyc": ""})
    assert await spare_worktree(root / "app", [main], os.environ) == root
    assert await spare_worktree(root, [root / "app"], os.environ) is None
    LOSSES[loss](root)
    assert await spare_worktree(root, [], os.environ) is None


@pytest.mark.parametrize("keys, stays", [("\r", True), ("y\r", False)])
def test_quitting_offers_to_remove_a_spare_worktree(folders, server, main, keys, stays):
    with Terminal(folders, "--worktree", "topic", "--verbose") as terminal:
        terminal.see("sticky")
        terminal.send("\x04")
        terminal.see("Remove the worktree?")
        terminal.send(keys)
        assert terminal.wait() == 0
    assert (main / ".pi/worktrees/topic").exists() == stays and git(main, "branch", "--list", "topic")


def slow_checkout(main):
    write(main, {".git/info/attributes": "f filter=slow\n"})
    git(
        main,
        "config",
        "filter.slow.smudge",
        f"touch {main}/.git/begun; until test -e {main}/.git/go; do sleep 0.02; done; cat",
    )


async def test_a_checkout_that_is_interrupted_is_taken_back_and_one_under_way_is_waited_for(main):
    slow_checkout(main)
    first = asyncio.create_task(enter(main))
    await until((main / ".git/begun").exists)
    first.cancel()
    await asyncio.wait([first])
    assert len(git(main, "worktree", "list").split("\n")) == 1

    async def read():
        return (await enter(main) / "f").read_text()

    (main / ".git/begun").unlink()
    first = asyncio.create_task(read())
    await until((main / ".git/begun").exists)
    second = asyncio.create_task(read())
    await asyncio.wait([second], timeout=0.3)
    (main / ".git/go").touch()
    assert await asyncio.gather(first, second) == ["x", "x"]
    git(main, "worktree", "lock", "--reason", "initializing", ".pi/worktrees/topic")
    with pytest.raises(PitError, match="half made"):
        await enter(main)


def test_settings_that_are_not_committed_hold_in_a_worktree(folders, server, main):
    write(main, {".pi/settings.json": '{"maxTurns": 1}'})
    save_decision(folders, True)
    server.say(Answer(calls=[("bash", {"command": "git status --short"})]))
    assert run_pit(folders, "--worktree", "topic", "-p", "go").returncode == 3
    assert git(main / ".pi/worktrees/topic", "status", "--short") == ""


async def test_no_name_leads_to_the_main_checkout_or_to_another_branch(folders, main):
    git(main, "worktree", "add", "-q", str(folders.home / "mine"))
    git(main, "submodule", "add", "-q", str(repository(folders.home / "lib")), "lib")
    for folder in (folders.home / "mine", main / "lib"):
        with pytest.raises(PitError, match="in the main checkout"):
            await enter(folder, "main")
    await enter(main, "feat/x")
    with pytest.raises(PitError, match="is on the branch feat/x"):
        await enter(main, "feat+x")


async def test_a_secret_is_not_copied_to_where_it_could_be_committed_and_a_link_still_leads_home(folders, main):
    write(main, {".gitignore": ".env\nsecret\n", "secret": "", ".worktreeinclude": ".env\nsecret\n"})
    write(folders.home, {"shared.env": "shared"})
    (main / ".env").symlink_to("../home/shared.env")
    said = []
    root = await enter(main, say=said.append)
    assert git(root, "status", "--short") == "" and "such as secret" in said[0]
    assert (root / ".env").read_text() == "shared" and await spare_worktree(root, [], os.environ)


async def test_a_worktree_with_any_process_in_it_is_not_spare(main):
    root = await enter(main)
    with subprocess.Popen(["cat"], cwd=root / "app", stdin=subprocess.PIPE):
        assert await spare_worktree(root, [], os.environ) is None
