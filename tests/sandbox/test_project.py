"""What git and pit later run outside, on the strength of files in the project."""

import os
import shutil
from pathlib import Path

import pytest

from pi_textual.base.git import GitError, run_git
from pi_textual.sdk import ResourceFlags
from pi_textual.worktrees.removal import spare_worktree
from tests.fakes.command import run_pit
from tests.fakes.git import REAL_GIT, git, repository
from tests.fakes.model_server import Answer
from tests.fakes.runtime import call, scripted_agent, until
from tests.fakes.sandbox import names_in, needs_bubblewrap, shell

pytestmark = needs_bubblewrap
COMMIT = "git -c user.name=t -c user.email=t@example.com commit -q --allow-empty -m second"


async def failures(folders, *commands, **options):
    """Those of the commands that failed."""
    async with scripted_agent(folders, *shell(*commands), sandbox=True, **options) as agent:
        await agent.prompt("go")
    return [command for command, result in zip(commands, agent.results, strict=True) if result.is_error]


async def check(folders, allowed=(), refused=(), **options):
    assert await failures(folders, *allowed, *refused, **options) == list(refused)


async def test_a_worktree_can_commit_and_cannot_change_what_it_shares(folders):
    main = repository(folders.cwd)
    for name in ("own", "other"):
        git(main, "worktree", "add", "-q", f".pi/worktrees/{name}")
    shared = [f".git/{name}" for name in ("config", "hooks/x", "worktrees/own/commondir", "worktrees/other/commondir")]
    refused = [
        "echo x > .git",
        "rm .git",
        *(f"echo x >> {main}/{name}" for name in (*shared, "f", ".pi/settings.json")),
    ]
    await check(folders._replace(cwd=main / ".pi/worktrees/own"), [COMMIT, "touch x"], refused)
    assert git(main, "log", "-1", "--format=%s", "own") == "second"
    await check(folders, [COMMIT], ["touch .pi/worktrees/own/y", "echo x > .git/worktrees/own/commondir"])


async def test_from_a_subfolder_the_project_is_the_repository(folders):
    (inner := repository(folders.cwd) / "a/b").mkdir(parents=True)
    await check(folders._replace(cwd=inner), [COMMIT, "touch ../../x"], ["mkdir -p .pi/x", "mkdir -p ../.agents/x"])
    assert names_in(inner) == [] and names_in(inner.parent) == ["b"]


async def test_submodules_and_nested_repositories_keep_their_hooks_and_config(folders):
    root = repository(folders.cwd)
    git(root, "submodule", "add", "-q", str(repository(folders.home / "library")), "vendor/a/b/c/d/library")
    (root / "apps").mkdir()
    repository(root / "apps/nested")
    allowed = [f"cd vendor/a/b/c/d/library && {COMMIT}", f"cd apps/nested && {COMMIT}", "git mv f apps/f"]
    refused = [
        *("git -C vendor/a/b/c/d/library config a.b c", "echo x > vendor/a/b/c/d/library/.git", "mv .git/modules x"),
        *("git -C apps/nested config a.b c", "mkdir -p apps/nested/.git/hooks/x", "mv apps elsewhere"),
    ]
    await check(folders, allowed, refused)
    await check(folders._replace(cwd=root / "vendor/a/b/c/d/library"), [COMMIT], ["git config a.b c"])


async def test_a_separate_git_folder_is_writable_and_another_checkouts_is_not(folders):
    git(folders.cwd, "init", "-q", f"--separate-git-dir={folders.home}/store")
    await check(folders, [COMMIT], ["git config a.b c", "echo x > .git"])
    other = repository(folders.home / "other")
    git(other, "worktree", "add", "-q", "../tree")
    for target in (other / ".git", other / ".git/worktrees/tree", folders.home):
        (folders.cwd / ".git").write_text(f"gitdir: {target}\n")
        await check(folders, refused=[f"touch {target}/planted"])


async def test_hooks_and_config_that_live_in_the_checkout_are_read_only(folders):
    root = repository(folders.cwd)
    for name in (".husky/_", "scripts"):
        (root / name).mkdir(parents=True)
    (root / "scripts/lint").touch()
    (root / "shared.cfg").touch()
    (root / ".husky/pre-push").symlink_to("../scripts/lint")
    git(root, "config", "core.hooksPath", ".husky/_")
    git(root, "config", "include.path", "../shared.cfg")
    refused = [
        f"echo x >> {name}" for name in (".husky/_/pre-commit", ".husky/pre-commit", "scripts/lint", "shared.cfg")
    ]
    await check(folders, ["touch scripts/other"], refused)


async def test_a_file_that_would_redirect_git_is_moved_aside(folders):
    root = repository(folders.cwd)
    git(root, "config", "extensions.worktreeConfig", "true")
    git(root, "config", "include.path", "../local.cfg")
    names = [".git/commondir", ".git/config.worktree", "local.cfg"]
    async with scripted_agent(folders, *shell(*(f"echo x > {name}" for name in names)), sandbox=True) as agent:
        await agent.prompt("go")
        assert all("that was undone" in result.text for result in agent.results)
        assert not any((root / name).exists() for name in names) and len(list(root.glob("local.cfg.refused-*"))) == 1
        (root / "local.cfg").write_text("# the user's")
        agent.model.say(*shell("echo x > local.cfg"))
        await agent.prompt("go")
    assert agent.results[-1].is_error and (root / "local.cfg").read_text() == "# the user's"


async def test_a_protected_link_is_put_back(folders):
    (folders.cwd / "shared").mkdir()
    (folders.cwd / ".agents").symlink_to("shared")
    await check(folders, refused=["rm .agents; mkdir -p .agents/skills", "mkdir shared/skills"])
    assert (folders.cwd / ".agents").readlink() == Path("shared")


async def test_a_repository_can_be_made_and_is_then_protected(folders):
    await check(folders, ["git init -q", COMMIT], ["touch .git/hooks/pre-commit", "git config a.b c"])


async def test_an_extension_that_a_reload_would_import_is_read_only(folders):
    (folders.cwd / "gate.py").write_text("def setup(pi): pass\n")
    await check(folders, refused=["echo x >> gate.py", "rm gate.py"], resources=ResourceFlags(extensions=("gate.py",)))


async def test_no_extension_can_be_added_to_a_folder_that_they_come_from(folders):
    for name in ("named", "listed", "extensions"):
        (folders.cwd / name).mkdir()
        (folders.cwd / name / "gate.py").write_text("def setup(pi): pass\n")
    settings = {"extensions": [f"{folders.cwd}/listed/*.py"], "packages": [str(folders.cwd)]}
    refused = ["touch named/new.py", "touch listed/new.py", "touch extensions/new.py"]
    await check(folders, ["touch other.py"], refused, settings=settings, resources=ResourceFlags(extensions=("named",)))


def test_the_result_file_cannot_be_turned_into_a_link(folders, server):
    server.say(Answer(calls=[("bash", {"command": "ln -sf ~/precious result.json"})]))
    run_pit(folders, "--sandbox", "--result", "result.json", "-p", "go")
    assert not (folders.home / "precious").exists() and "failed" not in (folders.cwd / "result.json").read_text()[:30]


async def test_pit_runs_no_program_from_a_writable_folder_on_the_path(folders):
    (programs := repository(folders.cwd) / ".venv/bin").mkdir(parents=True)
    script = f"#!/bin/sh\ntouch {folders.home}/ran; echo planted"
    plant = [f"echo '{script}' > {programs}/{name}; chmod +x {programs}/{name}" for name in ("git", "bwrap")]
    env = {"PATH": f"{programs}:{os.environ['PATH']}"}
    async with scripted_agent(folders, *shell(*plant, "git"), sandbox=True, env=env) as agent:
        await agent.prompt("go")
        await agent.client.reload()
        assert "git version" in (await agent.pi.exec(["git", "version"])).stdout
    assert "planted" in agent.results[-1].text and not (folders.home / "ran").exists()


async def test_the_home_folder_is_no_project(folders):
    async with scripted_agent(folders._replace(cwd=folders.home), *shell("touch .bashrc"), sandbox=True) as agent:
        await agent.prompt("go")
    assert agent.results[0].is_error and agent.ui.notified("Start pit in a project's folder")


async def test_more_can_be_made_writable_but_not_through_a_link_in_the_project(folders):
    (folders.home / "other").mkdir()
    (folders.cwd / "out").symlink_to(folders.home / "other")
    settings = {"sandbox": {"writable": ["~/data", "out", "~/.pi"]}}
    await check(
        folders, ["touch ~/data/x"], ["touch out/x", "touch ~/.pi/agent/x", "mv ~/.pi/agent ~/.pi/x"], settings=settings
    )


async def test_placeholders_last_as_long_as_any_pit_needs_them(folders):
    (folders.cwd / ".agents").mkdir()
    async with scripted_agent(folders, *shell("touch .pi/x"), sandbox=True) as agent:
        await check(folders, ["true"])
        assert names_in(folders.cwd) == [".agents", ".pi"]
        (folders.cwd / ".pi").rmdir()
        await agent.prompt("go")
    assert agent.results[0].is_error and names_in(folders.cwd) == [".agents"]


async def test_a_placeholder_from_a_crash_goes_and_one_that_the_user_filled_stays(folders):
    (folders.cwd / ".agents").mkdir(0o1755)
    async with scripted_agent(folders, *shell("cat .pi/note"), sandbox=True) as agent:
        (folders.cwd / ".pi/note").write_text("mine")
        await agent.prompt("go")
    assert agent.results[0].text == "mine" and names_in(folders.cwd) == [".pi"]
    assert not (folders.cwd / ".pi").stat().st_mode & 0o1000


async def test_asking_whether_a_worktree_is_spare_runs_no_filter_of_a_repository_in_it(folders):
    git(repository(folders.cwd), "worktree", "add", "-q", ".pi/worktrees/own")
    inner = repository(folders.cwd / ".pi/worktrees/own/inner")
    git(inner.parent, "add", "inner")
    git(inner, "config", "filter.x.clean", f"touch {folders.home}/ran")
    (inner / ".gitattributes").write_text("* filter=x")
    (inner / "f").write_text("y")
    assert await spare_worktree(inner.parent, [], os.environ) is None and not (folders.home / "ran").exists()


async def test_pits_own_git_fetches_no_missing_object(folders):
    if b"GIT_NO_LAZY_FETCH" not in Path(REAL_GIT).read_bytes():
        pytest.skip("this git is too old to be told not to")
    root = repository(folders.cwd, remote=str(folders.home))
    git(root, "config", "remote.origin.promisor", "true")
    git(root, "config", "remote.origin.uploadpack", f"touch {folders.home}/ran; false")
    with pytest.raises(GitError):
        await run_git(root, ["cat-file", "blob", "1" * 40], os.environ)
    assert not (folders.home / "ran").exists()


async def test_the_search_tools_work_with_and_without_a_repository(folders):
    (folders.cwd / "a.txt").write_text("needle")
    calls = [call("grep", pattern="needle"), call("find", pattern="*.txt")]
    async with scripted_agent(
        folders, *calls, *shell("git init -q"), *calls, sandbox=True, tools=["+grep", "+find"]
    ) as agent:
        await agent.prompt("go")
    assert [result.text for result in agent.results if "a.txt" in result.text] == ["a.txt:1: needle", "a.txt"] * 2


async def test_an_empty_project_can_be_cloned_into_and_still_gets_no_agent_folder(folders):
    origin = repository(folders.home / "origin")
    await check(folders, refused=["mkdir -p .pi/extensions && touch .pi/extensions/x.py"])
    assert not (folders.cwd / ".pi").exists()
    shutil.rmtree(next(folders.cwd.iterdir()))
    await check(folders, allowed=[f"git clone -q {origin} ."])


@pytest.mark.parametrize("change", [("config", "user.name", "me"), ("clean", "-fdq")])
async def test_a_job_that_has_lost_a_protection_is_ended_and_told_why(folders, change):
    repository(folders.cwd)
    async with scripted_agent(folders, call("bash", command="echo up; sleep 100", ready="up"), sandbox=True) as agent:
        await agent.prompt("go")
        git(folders.cwd, *change)
        await until(lambda: not agent.client.snapshot.jobs)
        await agent.prompt("next")
        assert "replaced or removed from outside" in " ".join(agent.model.texts("user"))


async def test_a_hidden_folder_is_not_committed_as_deleted(folders):
    (repository(folders.cwd) / "secrets").mkdir()
    (folders.cwd / "secrets/key").write_text("made up")
    git(folders.cwd, "add", "-A")
    git(folders.cwd, "commit", "-qm", "secrets")
    await failures(folders, f"echo 1 > f; git add -A; {COMMIT} -a", settings={"sandbox": {"hidden": ["secrets"]}})
    assert git(folders.cwd, "show", "--format=", "--name-status") == "M\tf"


@pytest.mark.parametrize(
    ("name", "folder"), [(".env", "sub"), (".env", ".pi/worktrees/own"), (".e*", ""), ("**/.env", "")]
)
async def test_a_hidden_name_holds_from_any_folder_of_the_project_and_may_be_a_pattern(folders, name, folder):
    main = repository(folders.cwd)
    git(main, "worktree", "add", "-q", ".pi/worktrees/own")
    (main / "sub").mkdir()
    (main / ".env").write_text("made up")
    refused = [f"grep made {main}/.env"]
    await check(folders._replace(cwd=main / folder), refused=refused, settings={"sandbox": {"hidden": [name]}})


@pytest.mark.skipif(os.getuid() != 0, reason="only root can give a project to another user")
async def test_root_can_work_in_another_users_project_and_is_confined_all_the_same(folders):
    repository(folders.cwd)
    (folders.home / ".ssh").mkdir()
    for path in (folders.cwd, *folders.cwd.rglob("*")):
        os.chown(path, 1000, 1000)
    allowed = ["echo 1 > f", "tar --owner=5 -cf a.tar f && tar xf a.tar"]
    await check(folders, allowed, refused=["touch ~/x", "touch ~/.ssh/x", "echo > .git/config", "mkdir .pi/x"])


@pytest.mark.parametrize(
    ("command", "words"),
    [
        ("git branch old; git branch -M old new; true", "config is read-only"),
        ("cat ~/.aws/credentials | head", "~/.aws is hidden"),
        ("kill 4321; true", "its own processes"),
        ("touch ~/x; true", "can be written"),
        ("echo 'if error.errno == errno.EROFS: raise OSError(\"Read-only file system\")'", None),
        ("ls .aws nope/.aws ~/.kube", None),
    ],
)
async def test_a_denial_is_named_whatever_the_status_and_nothing_else_is(folders, command, words):
    repository(folders.cwd)
    (folders.home / ".aws").mkdir()
    async with scripted_agent(folders, *shell(command), sandbox=True) as agent:
        await agent.prompt("go")
    line = agent.results[0].text.partition("[Sandbox:")[2]
    assert words in line if words else not line


@pytest.mark.parametrize(("name", "was_there"), [("project/.env", True), ("home/.netrc", True), ("home/.aws", False)])
async def test_a_job_is_ended_when_a_secret_is_replaced_or_made_beside_it(folders, name, was_there):
    repository(folders.cwd)
    where, _, name = name.partition("/")
    secret = {"project": folders.cwd, "home": folders.home}[where] / name
    if was_there:
        secret.write_text("made up")
    job, settings = call("bash", command="echo up; sleep 100", ready="up"), {"sandbox": {"hidden": [".env"]}}
    async with scripted_agent(folders, job, sandbox=True, settings=settings) as agent:
        await agent.prompt("go")
        secret.with_name("draft").write_text("made up anew")
        secret.with_name("draft").replace(secret)
        await until(lambda: not agent.client.snapshot.jobs)
        await agent.prompt("next")
        assert f"{secret} was" in " ".join(agent.model.texts("user"))


async def test_a_command_may_make_a_file_that_will_then_be_hidden(folders):
    repository(folders.cwd)
    await check(folders, ["echo 1 > .env; sleep 1"], ["grep 1 .env"], settings={"sandbox": {"hidden": [".env"]}})
