import asyncio
import os
import shutil
from functools import partial
from pathlib import Path

import pytest

from pi_textual.bundled.checkpoints import recorder, scan
from pi_textual.sessions.tree import tree_target
from tests.fakes.git import Programs, repository
from tests.fakes.runtime import Say, call, scripted_agent, until


@pytest.fixture
def project(folders):
    return repository(folders.cwd)


def start(folders, *replies, **keywords):
    return scripted_agent(folders, *replies, settings={"extensions": ["-builtin:git-footer"]}, **keywords)


async def run(agent, command):
    agent.model.say(call("bash", command=command), "ok")
    await agent.prompt("go")


async def agree(agent, command):
    agent.ui.answers.append(True)
    await agent.prompt(command)
    return agent.ui.dialogs[-1][1]


def files(project):
    return {path.name: path.read_text().strip() for path in project.iterdir() if path.is_file()}


def steps(agent):
    return [each["data"] for each in agent.session.entries if each.get("customType") == "checkpoint" and "data" in each]


def messages(agent, role):
    return [each["id"] for each in agent.session.entries if each.get("message", {}).get("role") == role]


class Listener:
    def setup(self, pi):
        self.ask = lambda: pi.events.ask("checkpoints:changes")


async def test_undo_asks_goes_further_back_and_tells_the_model(folders, project):
    async with start(folders) as agent:
        await run(agent, "echo 1 > f; echo 1 > made")
        await run(agent, "rm f; echo 2 > made; echo 2 > more")
        await run(agent, "true")
        await agent.prompt("/undo")
        assert files(project) == {"made": "2", "more": "2"} and len(steps(agent)) == 2
        assert (await agree(agent, "/undo")).splitlines() == [
            *("  recreate f", "  restore  made", "  delete   more"),
            *("", "Ignored files and files over 10 MB are not covered."),
        ]
        assert files(project) == {"f": "1", "made": "1"}
    async with start(folders, continue_session=True) as agent:
        await agree(agent, "/undo")
        assert files(project) == {"f": "x"}
        await agent.prompt("/undo")
        assert agent.ui.notified("Nothing to undo")
        await agree(agent, "/redo")
        assert files(project) == {"f": "1", "made": "1"}
        await run(agent, "echo 3 > f")
        assert "f (recreated), made (restored), more (deleted)" in agent.model.last_text
        await agent.prompt("/redo")
        assert agent.ui.notified("Nothing to redo")


async def test_later_work_is_left_alone_and_named(folders, project):
    async with start(folders) as agent:
        await run(agent, "echo 1 > f; echo 1 > made")
        (project / "f").write_text("mine")
        assert "left alone:\n  f" in await agree(agent, "/undo")
        assert files(project) == {"f": "mine"} and agent.ui.notified("left alone: f")


async def test_diff_shows_a_run_or_the_session_without_the_users_edits(folders, project):
    async with start(folders) as agent:
        await run(agent, "echo first > one")
        (project / "mine").write_text("mine")
        await run(agent, "echo second > two")
        await agent.prompt("/diff")
        assert agent.ui.notices[-1][0] == "Last run · 1 file · +1 −0\nA two  +1\n\ntwo\n1 + second"
        await agent.prompt("/diff all")
        assert agent.ui.notices[-1][0].startswith("This session · 2 files · +2 −0\nA one  +1\nA two  +1\n")


async def test_moving_in_the_tree_offers_the_files_as_they_were(folders, project):
    async def go(entry_id, *, restore=True):
        agent.ui.answers.append(restore)
        await agent.client.move_to(entry_id)
        return files(project)

    async with start(folders) as agent:
        await run(agent, "echo 1 > f")
        (project / "f").write_text("mine")
        await run(agent, "echo 2 > f; echo 2 > made")
        tip, landing = agent.session.leaf_id, partial(tree_target, agent.session)
        first, second = (landing(each).leaf_id for each in messages(agent, "user"))
        assert await go(second) == {"f": "mine"}
        assert await go(messages(agent, "assistant")[-1]) == {"f": "2", "made": "2"}
        assert await go(second, restore=False) == {"f": "2", "made": "2"}
        assert await go(first) == {"f": "x"}
        (project / "f").write_text("later work")
        assert await go(tip) == {"f": "later work", "made": "2"}
        await go(messages(agent, "toolResult")[-1])
        assert len(agent.ui.dialogs) == 5


async def test_the_model_hears_of_a_restore_that_outdates_a_branch_summary(folders, project):
    async with start(folders) as agent:
        await run(agent, "echo 1 > f")
        agent.model.say("I changed f.")
        agent.ui.answers.append(True)
        await agent.client.move_to(None, summary=True)
        await agent.prompt("next")
        assert files(project) == {"f": "x"} and "f (restored)" in agent.model.texts("user")[-2]


async def test_a_fork_says_so_when_it_leaves_changes_behind(folders, project):
    async with start(folders) as agent:
        await run(agent, "echo 1 > f")
        await agent.client.sessions.clone()
        assert not agent.ui.notices
        await agent.client.sessions.fork(messages(agent, "user")[0])
        assert agent.ui.notified("The files stay") and files(project) == {"f": "1"}


async def test_a_stopped_run_can_be_undone_but_not_a_running_one(folders, project):
    async with start(folders, call("bash", command="echo 1 > made; sleep 60")) as agent:
        await agent.submit("go")
        await until((project / "made").exists)
        await agent.submit("/undo")
        assert agent.ui.notified("still working")
        await agent.client.abort_and_go_on()
        await agree(agent, "/undo")
        assert files(project) == {"f": "x"}


async def edit_after_the_crash(folders, names):
    """Goes back to the copy of the agent folder in `at-the-crash`, as when the last heartbeat has run out."""
    shutil.rmtree(folders.agent_dir)
    (folders.home / "at-the-crash").rename(folders.agent_dir)
    os.utime(next(folders.data_dir.glob("checkpoints/*/runs/*.json")))
    await asyncio.sleep(0.02)  # a tick of the file system's clock
    for name in names:
        (folders.cwd / name).write_text("mine")


async def test_a_run_that_a_crash_cut_off_can_be_undone_without_the_work_since(folders, project):
    async with start(folders, call("bash", command="echo 1 > f; echo 1 > both"), Say(hold=asyncio.Event())) as agent:
        await agent.submit("go")
        await until(lambda: len(agent.model.requests) == 2)
        shutil.copytree(folders.agent_dir, folders.home / "at-the-crash")
    await edit_after_the_crash(folders, ["both", "mine"])
    async with start(folders, continue_session=True) as agent:
        await until(lambda: steps(agent))
        assert "  restore  f\n\nChanged since, and left alone:\n  both\n\nIgnored" in await agree(agent, "/undo")
        assert files(project) == {"f": "x", "both": "mine", "mine": "mine"}


async def test_so_can_one_that_was_cut_off_in_a_tool(folders, project):
    async with start(folders, call("bash", command="echo 1 > f; echo 1 > both; sleep 60")) as agent:
        await agent.submit("go")
        await until((project / "both").exists)
        shutil.copytree(folders.agent_dir, folders.home / "at-the-crash")
    await edit_after_the_crash(folders, ["both", "mine"])
    async with start(folders, continue_session=True) as agent:
        await until(lambda: steps(agent))
        assert "left alone:\n  both\n  mine\n\nThe end of that run was missed" in await agree(agent, "/undo")
        assert files(project) == {"f": "x", "both": "mine", "mine": "mine"}


async def test_other_extensions_learn_what_the_latest_run_changed(folders, project):
    listener = Listener()
    expected = [[{"path": "b", "added": None, "removed": None}, {"path": "f", "added": 2, "removed": 1}]]
    async with start(folders, setups=[listener.setup]) as agent:
        assert await listener.ask() == []
        await run(agent, r"printf '1\n2\n' > f; printf '\0' > b")
        assert await listener.ask() == expected
    async with start(folders, setups=[listener.setup], continue_session=True) as agent:
        assert await listener.ask() == expected
        await agent.prompt("no tools")
        assert await listener.ask() == [[]]
        await run(agent, "true")
    async with start(folders, setups=[listener.setup], continue_session=True) as agent:
        assert await listener.ask() == [[]]


async def test_a_failed_snapshot_warns_once_and_the_run_goes_on(folders, project):
    listener = Listener()
    folders.data_dir.mkdir()
    (folders.data_dir / "checkpoints").write_text("in the way")
    async with start(folders, setups=[listener.setup]) as agent:
        await run(agent, "echo 1 > f")
        await run(agent, "echo 2 > f")
        assert [level for message, level in agent.ui.notices if "No checkpoint was saved" in message] == ["warning"]
        assert files(project) == {"f": "2"} and await listener.ask() == []


async def test_a_slow_snapshot_holds_up_tools_but_not_the_request(folders, project, monkeypatch):
    go = folders.home / "go"
    Programs(folders, monkeypatch).watch_git(f"until [ -e {go} ]; do sleep 0.05; done")
    async with start(folders, call("write", path="f", content="new")) as agent:
        await agent.submit("go")
        await until(lambda: agent.ui.statuses.get("checkpoints"))
        assert len(agent.model.requests) == 1 and files(project) == {"f": "x"}
        go.touch()
        await agent.idle()
        assert len(steps(agent)) == 1 and agent.ui.statuses["checkpoints"] is None


async def test_outside_a_repository_commands_start_no_git_and_are_said_not_to_be_covered(folders, monkeypatch):
    programs = Programs(folders, monkeypatch)
    programs.watch_git()
    async with start(folders) as agent:
        await run(agent, "echo 1 > made")
        for command in ("/diff", "/undo"):
            agent.ui.notices.clear()
            await agent.prompt(command)
            assert agent.ui.notified("Commands are not covered")
        await agent.prompt("/diff HEAD")
        assert agent.ui.notified("is not in a git repository")
        assert not (programs.calls("git") or steps(agent))


@pytest.mark.parametrize(("mode", "is_recorded"), [("rpc", True), ("print", False)])
async def test_without_a_session_runs_are_recorded_only_for_a_user(folders, project, mode, is_recorded):
    async with start(folders, mode=mode, no_session=True) as agent:
        await run(agent, "echo 1 > f")
        assert bool(steps(agent)) == is_recorded
        if is_recorded:
            await agree(agent, "/undo")
            assert files(project) == {"f": "x"} and agent.ui.notified("kept until pit exits")
    assert not list(folders.data_dir.glob("[cu]*")) and not list(Path(os.environ["TMPDIR"]).iterdir())


async def test_a_subagent_leaves_the_snapshots_to_its_parent(folders, project, monkeypatch):
    monkeypatch.setenv("PI_ENSEMBLE_ROLE", "subagent")
    async with start(folders) as agent:
        await run(agent, "echo 1 > f")
        assert (folders.cwd / "f").exists() and not (folders.data_dir / "checkpoints").exists()


async def test_an_expired_checkpoint_says_so(folders, project):
    async with start(folders) as agent:
        await run(agent, "echo 1 > f")
        agent.clock.advance(days=31)
        await run(agent, "true")
        await until(lambda: not list(folders.data_dir.glob("checkpoints/*/changes/*")))
        await agent.prompt("/undo")
        assert agent.ui.notified("Checkpoints last 30 days") and files(project) == {"f": "1"}


async def test_starting_anywhere_prunes(folders, project):
    async with start(folders) as agent:
        await run(agent, "echo 1 > f")
    shutil.rmtree(project / ".git")
    agent.clock.advance(days=31)
    async with start(folders, clock=agent.clock):
        assert await until(lambda: not list(folders.data_dir.glob("checkpoints/*/*")))


@pytest.mark.parametrize(("limit", "cause"), [("MOST_FILES", "more than 0 files"), ("MOST_NEW_BYTES", "to copy")])
async def test_a_work_tree_that_is_too_large_holds_up_one_run_at_most(folders, project, monkeypatch, limit, cause):
    monkeypatch.setattr(scan, limit, 0)
    monkeypatch.setattr(recorder, "_COSTLY_FAILURE_SECONDS", 0)
    async with start(folders) as agent:
        await run(agent, "echo 1 > f")
        assert agent.ui.notified(cause) and agent.ui.notified("off until /reload")
        monkeypatch.setattr(scan, limit, 100)
        await run(agent, "echo 2 > f")
        assert not steps(agent)
        await agent.client.reload()
        await run(agent, "echo 3 > f")
        assert len(steps(agent)) == 1


async def test_undo_removes_the_folders_that_a_run_made_and_no_other(folders, project):
    (project / "var/logs").mkdir(parents=True)
    async with start(folders) as agent:
        await run(agent, "mkdir -p var/logs/new made/deep; echo 1 > var/logs/new/a; echo 1 > made/deep/b")
        await agree(agent, "/undo")
        assert not (project / "made").exists() and list((project / "var/logs").iterdir()) == []


async def test_a_long_list_comes_after_what_is_not_restored(folders, project):
    async with start(folders) as agent:
        await run(agent, "touch a b c d e g h; echo 1 > f")
        (project / "f").write_text("mine")
        assert "not covered.\n\nChanged since, and left alone:\n  f\n\n  delete   a" in await agree(agent, "/undo")
