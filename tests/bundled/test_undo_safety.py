"""An undo takes back the agent's work, and nobody else's."""

import asyncio
import re
import subprocess
from pathlib import Path

import pytest

from pi_textual.base.paths import Places
from pi_textual.extensions import SessionDeleted, SessionView
from tests.bundled.test_checkpoints import agree, files, run, start, steps
from tests.fakes.git import git, repository
from tests.fakes.runtime import Say, call, until

GIT = "git -c user.name=T -c user.email=t@example.com"


@pytest.fixture
def project(places):
    return repository(places.cwd)


def commit_on(project, branch, **contents):
    git(project, "checkout", "-qB", branch)
    for name, content in contents.items():
        (project / name).write_text(content)
    git(project, "add", ".")
    git(project, "commit", "-qm", branch)
    git(project, "checkout", "-q", "main")


def stored(places):
    dump = ["cat-file", "--batch-all-objects", "--batch"]
    stores = [path.parent for path in places.data_dir.glob("checkpoints/*/objects")]
    return b"".join(subprocess.run(["git", "--git-dir", each, *dump], capture_output=True).stdout for each in stores)


async def run_all(agent, *commands):
    agent.model.say(*(call("bash", command=each) for each in commands), "ok")
    await agent.prompt("go")


async def test_what_the_user_saves_between_tools_and_after_them_stays(places, project):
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

    async with start(places, *replies, setups=[setup]) as agent:
        await agent.submit("go")
        for count, names in ((2, ("f", "theirs", "between")), (4, ("after",))):
            await until(lambda count=count: len(agent.model.requests) == count)
            for name in names:
                (project / name).write_text("mine\n")
            holds[name].set()
        await agent.runtime.runs.wait_for_idle()
        await agent.prompt("/diff")
        assert agent.ui.notified("Last run · 3 files")
        assert "taken back only that far:\n  f\n" in await agree(agent, "/undo")
        assert files(project) == dict.fromkeys(("f", "theirs", "between", "after"), "mine")


async def test_so_does_what_is_saved_while_a_later_call_of_the_turn_waits_for_approval(places, project):
    async def gate(event, ctx):
        if event.input.get("path") == "second":
            await until(lambda: '"before"' not in next(places.data_dir.glob("checkpoints/*/runs/*.json")).read_text())
            (project / "mine").write_text("mine")

    calls = (
        call("write", path="first", content=""),
        call("todo", action="list"),
        call("write", path="second", content=""),
    )
    turn = Say(calls=[each for one in calls for each in one.calls])
    async with start(places, turn, setups=[lambda pi: pi.on("tool_call", gate)]) as agent:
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
        (["cp ~/thesis ."], {"f": "x"}),
        (["mv f g; echo more >> g"], {"f": "x"}),
        (["echo draft > ~/draft", "mv ~/draft f"], {"f": "x"}),
    ],
)
async def test_a_file_that_was_moved_in_stays(places, project, commands, expected):
    (places.home / "thesis").write_text("only\n")
    async with start(places) as agent:
        await run_all(agent, *commands)
        assert ("Moved in, and kept" in await agree(agent, "/undo")) == (len(expected) > 1)
        assert files(project) == expected


async def test_what_an_undo_replaces_can_be_got_back_for_thirty_days(places, project):
    async with start(places) as agent:
        await run(agent, "echo 1 > f; mkdir d; echo made > d/made; ln -s nowhere link")
        await agree(agent, "/undo")
        copies = Path(re.search(r"copy it from (.*), kept for 30 days", agent.ui.notices[-1][0])[1]).expanduser()
        await run(agent, "echo 2 > f")
    for days in (29, 2):
        assert files(copies) == {"f": "1"} and files(copies / "d") == {"made": "made"}
        assert (copies / "link").is_symlink()
        agent.clock.advance(days=days)
        async with start(places, clock=agent.clock):
            await until(
                lambda: (places.data_dir / "checkpoints/pruned").stat().st_mtime > agent.clock().timestamp() - 9
            )
    assert not copies.exists()


@pytest.mark.parametrize("big", ["before", "after"])
async def test_an_undo_that_cannot_write_changes_nothing_and_is_tried_again(places, project, disk_full_at, big):
    old = "long\n" * 50_000 if big == "before" else "short"
    (project / "z").write_text(old)
    async with start(places) as agent:
        await run(agent, "echo 1 > earlier")
        await run(agent, f"echo 1 > f; echo 1 > made; seq {1 if big == 'before' else 50_000} > z")
        left = files(project)
        with disk_full_at(100_000):
            await agree(agent, "/undo")
        assert files(project) == left and agent.ui.notified("No file was changed") and len(steps(agent)) == 2
        assert not list(places.data_dir.glob("undone/*"))
        await agree(agent, "/undo")
        assert files(project) == {"f": "x", "earlier": "1", "z": old.strip()}


@pytest.mark.parametrize(
    ("commands", "expected"),
    [
        (["git checkout -q feature; echo 1 > made"], {"f": "theirs", "new": "theirs"}),
        (["git merge -q feature", "echo 1 >> f"], {"f": "theirs", "new": "theirs"}),
        ([f"echo 1 > f; {GIT} commit -qam mine"], {"f": "x"}),
        ([f"git checkout -qb other; echo 1 > f; {GIT} commit -qam mine"], {"f": "x"}),
        (["git reset -q --hard feature"], {"f": "x"}),
    ],
)
async def test_the_question_says_that_head_moved_and_a_checkout_is_left_to_git(places, project, commands, expected):
    commit_on(project, "feature", f="theirs", new="theirs")
    async with start(places) as agent:
        await run_all(agent, *commands)
        question = await agree(agent, "/undo")
        assert question.startswith("The run moved HEAD from main (") and files(project) == expected
        assert ("left to git:\n  f, new" in question) == ("new" in expected)


async def test_edits_that_a_forced_checkout_destroyed_come_back(places, project):
    commit_on(project, "feature", f="theirs", new="theirs")
    (project / "f").write_text("uncommitted")
    async with start(places) as agent:
        await run(agent, "git checkout -qf feature")
        await agree(agent, "/undo")
        assert files(project) == {"f": "uncommitted", "new": "theirs"}


async def test_a_merge_with_conflicts_and_converted_line_ends_is_left_to_git(places, project):
    commit_on(project, "feature", f="theirs\n", new="theirs\n")
    commit_on(project, "main", f="ours\n")
    git(project, "config", "core.autocrlf", "true")
    async with start(places) as agent:
        await run_all(agent, f"{GIT} merge feature", f"echo both > f; {GIT} commit -qam merged")
        assert "No file would change" in await agree(agent, "/undo")
        assert (project / "new").read_bytes() == b"theirs\r\n"


async def test_keys_are_never_copied_when_home_is_a_repository(places):
    repository(places.home)
    for name in (".ssh/id", ".aws/credentials", ".pi/agent/models-store.json", "dotfiles/auth.json"):
        (places.home / name).parent.mkdir(exist_ok=True)
        (places.home / name).write_text('{"a": {"key": "private"}}')
    (places.agent_dir / "auth.json").symlink_to(places.home / "dotfiles/auth.json")
    git(places.home, "add", ".")
    async with start(Places(places.home, places.agent_dir, places.home)) as agent:
        await run(agent, "echo public > f")
    assert b"public" in stored(places) and b"private" not in stored(places)


async def test_deleting_a_session_deletes_its_checkpoints_but_not_those_of_its_fork(places, project):
    async def delete(session):
        session.path.unlink()
        await agent.runtime.hooks.notify(SessionDeleted(SessionView(session)))

    async with start(places) as agent:
        await run(agent, "echo shared > f")
        first = agent.runtime.session
        await agent.runtime.navigator.clone()
        await run(agent, "echo regretted > made")
        await agree(agent, "/undo")
        second = agent.runtime.session
        await agent.runtime.navigator.resume(first.path)
        await delete(second)
        assert b"regretted" not in stored(places) and not list(places.data_dir.glob("undone/*"))
        await agree(agent, "/undo")
        assert files(project) == {"f": "x"}
        await agent.runtime.navigator.new_session()
        await delete(first)
        assert not list(places.data_dir.glob("checkpoints/*/*"))
