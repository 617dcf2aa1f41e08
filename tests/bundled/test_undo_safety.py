"""An undo takes back the agent's work, and nobody else's."""

import asyncio
import re
import subprocess
from pathlib import Path

import pytest

from pi_textual.base.paths import Folders
from tests.bundled.test_checkpoints import agree, files, run, start, steps
from tests.fakes.git import git, repository
from tests.fakes.runtime import Say, call, scripted_agent, until

GIT = "git -c user.name=T -c user.email=t@example.com"


@pytest.fixture
def project(folders):
    return repository(folders.cwd)


def commit_on(project, branch, **contents):
    git(project, "checkout", "-qB", branch)
    for name, content in contents.items():
        (project / name).write_text(content)
    git(project, "add", ".")
    git(project, "commit", "-qm", branch)
    git(project, "checkout", "-q", "main")


def stored(folders):
    dump = ["cat-file", "--batch-all-objects", "--batch"]
    stores = [path.parent for path in folders.data_dir.glob("checkpoints/*/objects")]
    return b"".join(subprocess.run(["git", "--git-dir", each, *dump], capture_output=True).stdout for each in stores)


async def run_all(agent, *commands):
    agent.model.say(*(call("bash", command=each) for each in commands), "ok")
    await agent.prompt("go")


async def test_what_the_user_saves_between_tools_and_after_them_stays(folders, project):
    holds = {"between": asyncio.Event(), "after": asyncio.Event()}
    second = call("bash", command="echo 2 >> f; echo 2 > made")
    replies = (
        call("bash", command="echo 1 > f; echo 1 > made; echo 1 > theirs"),
        call("ask", what="between"),
        second,
        Say(hold=holds["after"]),
    )

    def setup(pi):
        @pi.tool(writes=False)
        async def ask(what: str):
            """Waits."""
            await holds[what].wait()

    async with start(folders, *replies, setups=[setup]) as agent:
        await agent.submit("go")
        for count, names in ((2, ("f", "theirs", "between")), (4, ("after",))):
            await until(lambda count=count: len(agent.model.requests) == count)
            for name in names:
                (project / name).write_text("mine\n")
            holds[name].set()
        await agent.idle()
        await agent.prompt("/diff")
        assert agent.ui.notified("Last run · 3 files")
        assert "taken back only that far:\n  f\n" in await agree(agent, "/undo")
        assert files(project) == dict.fromkeys(("f", "theirs", "between", "after"), "mine")


async def test_so_does_what_is_saved_while_a_later_call_of_the_turn_waits_for_approval(folders, project):
    async def gate(event, ctx):
        if event.input.get("path") == "second":
            await until(lambda: '"before"' not in next(folders.data_dir.glob("checkpoints/*/runs/*.json")).read_text())
            (project / "mine").write_text("mine")

    calls = (
        call("write", path="first", content=""),
        call("todo", action="list"),
        call("write", path="second", content=""),
    )
    turn = Say(calls=[each for one in calls for each in one.calls])
    async with start(folders, turn, setups=[lambda pi: pi.on("tool_call", gate)]) as agent:
        await agent.prompt("go")
        await agree(agent, "/undo")
        assert files(project) == {"f": "x", "mine": "mine"}


@pytest.mark.parametrize(
    ("commands", "expected"),
    [
        (["mv ~/thesis ."], {"f": "x", "thesis": "only"}),
        (["cp -p ~/thesis . && rm ~/thesis"], {"f": "x", "thesis": "only"}),
        (["mv ~/thesis .", "echo edited > thesis"], {"f": "x", "thesis": "only"}),
        (["mv ~/thesis f"], {"f": "x", "f.6c542ab.kept": "only"}),
        (["cd ~ && mv thes* ../project; cd - && sed -i s/$/./ thesis"], {"f": "x", "thesis": "only."}),
        (["cp ~/thesis ."], {"f": "x"}),
        (["tar cC ~ thesis | tar x; cp -p ~/thesis f"], {"f": "x"}),
        (["mv f g; sed -i s/$/./ g"], {"f": "x"}),
        (["mv f g; echo more >> g"], {"f": "x"}),
        (["echo draft > ~/draft", "mv ~/draft f"], {"f": "x"}),
    ],
)
async def test_a_file_that_was_moved_in_stays(folders, project, commands, expected):
    (folders.home / "thesis").write_text("only\n")
    async with start(folders) as agent:
        await run_all(agent, *commands)
        assert ("Moved in, and kept" in await agree(agent, "/undo")) == (len(expected) > 1)
        assert files(project) == expected


@pytest.mark.parametrize("command", ["mv ~/pkg .", "cp -a ~/pkg . && rm -r ~/pkg"])
async def test_a_folder_that_was_moved_in_stays_whole_also_if_it_is_edited_at_once(folders, project, command):
    (folders.home / "pkg").mkdir()
    for name, text in {"twin": "x", "own": "only", "edited": "old"}.items():
        (folders.home / "pkg" / name).write_text(text)
    calls = call("bash", command=command).calls + call("write", path="pkg/edited", content="new").calls
    async with start(folders, Say(calls=calls)) as agent:
        await agent.prompt("go")
        await agree(agent, "/undo")
        assert files(project / "pkg") == {"twin": "x", "own": "only", "edited": "old"}


async def test_what_an_undo_replaces_can_be_got_back_for_thirty_days(folders, project):
    async with start(folders) as agent:
        await run(agent, "echo 1 > f; mkdir d; echo made > d/made; ln -s nowhere link")
        await agree(agent, "/undo")
        copies = Path(re.search(r"copy it from (.*), kept for 30 days", agent.ui.notices[-1][0])[1]).expanduser()
        await run(agent, "echo 2 > f")
    for days in (29, 2):
        assert files(copies) == {"f": "1"} and files(copies / "d") == {"made": "made"}
        assert (copies / "link").is_symlink()
        agent.clock.advance(days=days)
        async with start(folders, clock=agent.clock):
            await until(
                lambda: (folders.data_dir / "checkpoints/pruned").stat().st_mtime > agent.clock().timestamp() - 9
            )
    assert not copies.exists()


@pytest.mark.parametrize("big", ["before", "after"])
async def test_an_undo_that_cannot_write_changes_nothing_and_is_tried_again(folders, project, disk_full_at, big):
    old = "long\n" * 50_000 if big == "before" else "short"
    (project / "z").write_text(old)
    async with start(folders) as agent:
        await run(agent, "echo 1 > earlier")
        await run(agent, f"echo 1 > f; echo 1 > made; seq {1 if big == 'before' else 50_000} > z")
        left = files(project)
        with disk_full_at(100_000):
            await agree(agent, "/undo")
        assert files(project) == left and agent.ui.notified("No file was changed") and len(steps(agent)) == 2
        assert not list(folders.data_dir.glob("undone/*"))
        await agree(agent, "/undo")
        assert files(project) == {"f": "x", "earlier": "1", "z": old.strip()}


@pytest.mark.parametrize(
    ("commands", "expected"),
    [
        (["git checkout -q feature; echo 1 > made"], {"f": "theirs", "new": "theirs"}),
        (["git merge -q feature", "echo 1 >> f"], {"f": "theirs", "new": "theirs"}),
        (["git checkout -q feature; echo 1 >> f; echo 1 >> new"], {"f": "theirs", "new": "theirs"}),
        ([f"{GIT} merge -q --no-ff --no-commit feature"], {"f": "theirs", "new": "theirs"}),
        ([f"echo 1 > f; {GIT} commit -qam mine"], {"f": "x"}),
        ([f"git checkout -qb other; echo 1 > f; {GIT} commit -qam mine"], {"f": "x"}),
        (["git reset -q --hard feature"], {"f": "x"}),
    ],
)
async def test_the_question_says_that_head_moved_and_a_checkout_is_left_to_git(folders, project, commands, expected):
    commit_on(project, "feature", f="theirs", new="theirs")
    async with start(folders) as agent:
        await run_all(agent, *commands)
        question = await agree(agent, "/undo")
        assert question.startswith("The run moved HEAD from main (") and files(project) == expected
        assert ("left to git:\n  f, new" in question) == ("new" in expected)


@pytest.mark.parametrize(
    "commands",
    [
        ["git checkout -q feature", "echo fix >> f", f"{GIT} commit -qam fix; git checkout -q main"],
        ["git merge -q feature", "git reset -q --hard ORIG_HEAD"],
        [f"{GIT} merge -q --no-ff --no-commit feature", "git merge --abort"],
    ],
)
async def test_a_run_that_ends_where_it_began_has_nothing_to_undo(folders, project, commands):
    commit_on(project, "feature", f="theirs", new="theirs")
    async with start(folders) as agent:
        await run_all(agent, *commands)
        assert not steps(agent)


@pytest.mark.parametrize("kind", ["filtered", "nested", "conflict"])
async def test_these_are_left_to_git_too(folders, project, kind):
    root = repository(project / "sub") if kind == "nested" else project
    if kind == "filtered":
        git(root, "config", "filter.loud.clean", "tr a-z A-Z")
        git(root, "config", "filter.loud.smudge", "tr A-Z a-z")
        commit_on(root, "main", f="filtered anew", **{".gitattributes": "f filter=loud\nnew filter=loud\n"})
    commit_on(root, "feature", f="theirs", new="theirs")
    if kind == "conflict":
        commit_on(root, "main", f="ours")
    async with start(folders) as agent:
        await run(agent, f"{GIT} -C {root} {'merge' if kind == 'conflict' else 'checkout'} feature")
        question = await agree(agent, "/undo")
        assert "No file would change" in question and "HEAD from main" in question


async def test_edits_that_a_forced_checkout_destroyed_come_back(folders, project):
    commit_on(project, "feature", f="theirs", new="theirs")
    (project / "f").write_text("uncommitted")
    async with start(folders) as agent:
        await run(agent, "git checkout -qf feature")
        await agree(agent, "/undo")
        assert files(project) == {"f": "uncommitted", "new": "theirs"}


async def test_a_merge_with_conflicts_and_converted_line_ends_is_left_to_git(folders, project):
    commit_on(project, "feature", f="theirs\n", new="theirs\n")
    commit_on(project, "main", f="ours\n")
    git(project, "config", "core.autocrlf", "true")
    async with start(folders) as agent:
        await run_all(agent, f"{GIT} merge feature", f"echo both > f; {GIT} commit -qam merged")
        assert "No file would change" in await agree(agent, "/undo")
        assert (project / "new").read_bytes() == b"theirs\r\n"


async def test_keys_are_never_copied_when_home_is_a_repository(folders):
    repository(folders.home)
    for name in (".ssh/id", ".aws/credentials", ".pi/agent/models-store.json", "dotfiles/auth.json", "dotfiles/id"):
        (folders.home / name).parent.mkdir(exist_ok=True)
        (folders.home / name).write_text('{"a": {"key": "private"}}')
    (folders.agent_dir / "auth.json").symlink_to(folders.home / "dotfiles/auth.json")
    (folders.home / ".ssh/linked").symlink_to("../dotfiles/id")
    git(folders.home, "add", ".")
    async with start(Folders(folders.home, folders.agent_dir, folders.home)) as agent:
        await run(agent, "echo public > f")
    assert b"public" in stored(folders) and b"private" not in stored(folders)


@pytest.mark.parametrize("is_repository", [True, False])
async def test_no_credential_that_the_sandbox_hides_is_copied(folders, monkeypatch, is_repository):
    names = [".netrc", ".git-credentials", ".kube/config", ".config/gh/hosts.yml", "cloud.json", "dotfiles/docker"]
    monkeypatch.setenv("GOOGLE_APPLICATION_CREDENTIALS", str(folders.home / "cloud.json"))
    monkeypatch.setenv("GNUPGHOME", str(folders.home))  # which must not leave out everything
    monkeypatch.delenv("XDG_CONFIG_HOME", raising=False)
    if is_repository:
        repository(folders.home)
    for name in [*names, ".docker/empty", "dotfiles/AGENTS.md"]:
        (folders.home / name).parent.mkdir(parents=True, exist_ok=True)
        (folders.home / name).write_text("private" if name in names else "public")
    (folders.home / ".docker/config.json").symlink_to("../dotfiles/docker")
    (folders.agent_dir / "AGENTS.md").symlink_to(folders.home / "dotfiles/AGENTS.md")
    edits = [
        call("edit", path=name, edits=[{"oldText": "p", "newText": "a p"}]) for name in [*names, "dotfiles/AGENTS.md"]
    ]
    async with scripted_agent(Folders(folders.home, folders.agent_dir, folders.home), *edits, "done") as agent:
        await agent.prompt("go")
    assert (folders.home / ".netrc").read_text() == "a private"
    assert b"a public" in stored(folders) and b"private" not in stored(folders)


async def test_deleting_a_session_deletes_its_checkpoints_but_not_those_of_its_fork(folders, project):
    async with start(folders) as agent:
        await run(agent, "echo shared > f")
        first = agent.session
        await agent.client.sessions.clone()
        await run(agent, "echo regretted > made")
        await agree(agent, "/undo")
        second = agent.session
        await agent.client.sessions.resume(first.path)
        await agent.client.sessions.delete(second.path)
        assert b"regretted" not in stored(folders) and not list(folders.data_dir.glob("undone/*"))
        await agree(agent, "/undo")
        assert files(project) == {"f": "x"}
        await agent.client.sessions.new_session()
        await agent.client.sessions.delete(first.path)
        assert not list(folders.data_dir.glob("checkpoints/*/*"))


async def test_so_does_deleting_one_in_which_no_tool_ran(folders, project):
    async with start(folders, Say(hold=(hold := asyncio.Event()))) as agent:
        await agent.submit("talk")
        await until(lambda: list(folders.data_dir.glob("checkpoints/*/index")))
        hold.set()
        path = agent.session.path
        await agent.client.sessions.new_session()
        await agent.client.sessions.delete(path)
        assert not list(folders.data_dir.glob("checkpoints/*/*"))
