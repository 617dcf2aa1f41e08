import asyncio
import json
import os
import shutil
import sys
from datetime import datetime, timedelta

import pytest

from pi_textual.bundled.git_footer import footer
from pi_textual.extensions import Block
from pi_textual.sessions.view import SessionView
from tests.fakes.git import Programs, git, repository
from tests.fakes.runtime import Say, call, scripted_agent, until
from tests.fakes.tui import open_pit

GITHUB = "git@github.com:acme/widget.git"


def pulls(number):
    return f"echo '{json.dumps([{'number': number, 'state': 'OPEN', 'isDraft': False, 'url': 'u'}])}'"


@pytest.fixture
def programs(folders, monkeypatch):
    programs = Programs(folders, monkeypatch)
    programs.add("gh", "exit 1")
    return programs


@pytest.fixture
def quick_ticks(monkeypatch):
    monkeypatch.setattr(footer, "TICK_SECONDS", 0.02)


def start(folders, *replies, **keywords):
    return scripted_agent(folders, *replies, settings={"extensions": ["-builtin:checkpoints"]}, **keywords)


def status(agent):
    return (agent.ui.statuses.get("pr-footer") or "").rpartition(" · ")[0]


async def shows(agent, expected):
    try:
        await until(lambda: status(agent) == expected)
    finally:
        assert status(agent) == expected


async def run(agent, *calls):
    agent.model.say(Say(calls=list(calls)), "ok")
    await agent.prompt("go")


def bash(command):
    return ("bash", {"command": command})


def read(path):
    return ("read", {"path": str(path)})


async def still_shows(agent, expected):
    await asyncio.sleep(0.3)
    assert status(agent) == expected


def stored(agent):
    return [each["data"] for each in agent.session.entries if each.get("customType") == "git-footer"]


async def test_ticks_and_clean_runs_start_no_process(folders, programs, quick_ticks):
    repository(folders.cwd, GITHUB, "feature/footer")
    programs.add("gh", pulls(42))
    programs.watch_git()
    async with start(folders) as agent:
        await shows(agent, "acme/widget · feature/footer · PR #42")
        git_calls, began = (
            programs.calls("git"),
            datetime.fromisoformat(agent.session.header["timestamp"]),
        )
        assert not stored(agent)
        await agent.prompt("hello")
        agent.clock.now = began + timedelta(minutes=125)
        await until(lambda: agent.ui.statuses["pr-footer"].endswith(" · 2h5m"))
        assert programs.calls("git") == git_calls
        assert programs.calls("gh") == [
            "pr list --repo acme/widget --head feature/footer --state open --limit 1 --json number,state,isDraft,url"
        ]
        assert "feature/footer" in agent.client.extensions.session_badges(SessionView(agent.session))
    assert agent.ui.statuses["pr-footer"] is None
    async with start(folders, continue_session=True, clock=agent.clock) as agent:
        assert await until(lambda: (agent.ui.statuses.get("pr-footer") or "").endswith(" · 2h5m"))
        assert len(stored(agent)) == 1


async def test_it_follows_the_strongest_evidence_of_each_window(folders):
    one, two = repository(folders.home / "one"), repository(folders.home / "two", branch="dev")
    async with start(folders) as agent:
        await shows(agent, "repo — · !")
        await run(agent, bash(f"git -C {two} status"), read(one / "new/folder/file"))
        await shows(agent, "one · main · !")
        await run(agent, read(folders.home), bash(f"ls {two}"))
        await shows(agent, "two · dev · !")
        await run(agent, read(folders.home), bash(f"git -C {one} log | cat"), bash(f"cd {one}/missing && ls"))
        await still_shows(agent, "two · dev · !")
        (folders.home / "link").symlink_to(two)
        await run(agent, read(one / ".git/HEAD"), read(two / "f"), read(folders.home / "link/f"))
        await shows(agent, "repo? 2 · ?")
        await agent.prompt("/pr-footer")
        assert f"Mode: automatic\nRoot: {two} (last confirmed)\n? means that" in agent.ui.notified("repo? 2")
        assert "\nUsage: /pr-footer [" in agent.ui.notified("repo? 2")


async def test_worktrees_submodules_and_odd_heads(folders):
    repository(folders.cwd)
    git(folders.cwd, "tag", "main")
    git(folders.cwd, "submodule", "add", "-q", str(repository(folders.home / "library")), "sub")
    git(folders.cwd / "sub", "checkout", "-q", "--detach")
    git(folders.home, "init", "-q", "-b", "unborn", "fresh")
    async with start(folders) as agent:
        await shows(agent, "project · main · !")
        await run(agent, bash("git worktree add ../side"))
        await shows(agent, "side · side · !")
        await run(agent, read("sub/f"))
        await shows(agent, f"sub · @{git(folders.cwd / 'sub', 'rev-parse', '--short=7', 'HEAD')} · !")
        await run(agent, read(folders.home / "fresh"))
        await shows(agent, "fresh · unborn · !")


async def test_effects_refresh_it_even_if_they_fail(folders, programs, monkeypatch):
    monkeypatch.setattr(footer, "TICK_SECONDS", 600)
    programs.add("gh", "echo []")
    async with start(folders) as agent:
        await shows(agent, "repo — · !")
        await run(agent, bash("git init -b main"))
        await shows(agent, "project · main · !")
        await run(agent, bash(f"git remote add origin {GITHUB}"))
        await shows(agent, "acme/widget · main")
        programs.add("gh", f'[ "$2" = list ] && {pulls(7)}')
        await run(agent, bash("gh pr create --fill"))
        assert agent.results[-1].is_error
        await shows(agent, "acme/widget · main · PR #7")


async def test_an_effect_with_no_result_is_reconciled_when_the_run_settles(folders, monkeypatch):
    monkeypatch.setattr(footer, "TICK_SECONDS", 600)
    repository(folders.cwd)

    def switch_and_block(event, ctx):
        git(folders.cwd, "switch", "-qc", "topic")
        return Block("no")

    async with start(folders, setups=[lambda pi: pi.on("tool_call", switch_and_block)]) as agent:
        await shows(agent, "project · main · !")
        await run(agent, bash("git switch -c topic"))
        await shows(agent, "project · topic · !")


async def test_a_late_answer_about_another_branch_is_dropped(folders, programs, quick_ticks):
    repository(folders.cwd, GITHUB)
    go = folders.home / "go"
    programs.add("gh", f'[ "$6" = topic ] && echo [] && exit\nuntil [ -e {go} ]; do sleep 0.05; done\n{pulls(1)}')
    async with start(folders) as agent:
        await shows(agent, "acme/widget · main · !")
        git(folders.cwd, "switch", "-qc", "topic")
        await shows(agent, "acme/widget · topic")
        go.touch()
        await still_shows(agent, "acme/widget · topic")
        git(folders.cwd, "switch", "-q", "main")
        await shows(agent, "acme/widget · main · PR #1")
        assert len(programs.calls("gh")) == 2


async def test_a_slow_lookup_does_not_replace_a_newer_choice(folders, programs):
    slow, quick, go = repository(folders.home / "slow"), repository(folders.home / "quick"), folders.home / "go"
    programs.watch_git(f'case "$*" in *home/slow*) until [ -e {go} ]; do sleep 0.05; done;; esac')
    async with start(folders) as agent:
        await run(agent, read(slow))
        await until(lambda: any(str(slow) in each for each in programs.calls("git")))
        await run(agent, read(quick))
        await shows(agent, "quick · main · !")
        go.touch()
        await still_shows(agent, "quick · main · !")


async def test_it_writes_nothing_and_notices_a_deleted_folder(folders, quick_ticks):
    repository(folders.cwd)
    (folders.cwd / "f").touch()
    before = {path: path.stat().st_mtime_ns for path in folders.cwd.rglob("*")}
    async with start(folders) as agent:
        await shows(agent, "project · main · !")
        await agent.prompt("/pr-footer refresh")
        assert {path: path.stat().st_mtime_ns for path in folders.cwd.rglob("*")} == before
        shutil.rmtree(folders.cwd)
        await shows(agent, "repo — · !")


async def test_an_unreadable_repository_never_leaves_the_previous_one_shown(folders, programs):
    repository(folders.cwd)
    unsafe, mute = repository(folders.home / "unsafe"), repository(folders.home / "mute")
    programs.watch_git(
        'case "$*" in *home/unsafe*) export GIT_TEST_ASSUME_DIFFERENT_OWNER=1;; *home/mute*symbolic*) exit 128;; esac'
    )
    async with start(folders) as agent:
        for path, expected in [(unsafe, "repo — · !"), (folders.cwd, "project · main · !"), (mute, "repo — · !")]:
            await run(agent, read(path))
            await shows(agent, expected)


async def test_a_pin_holds_until_it_is_lifted(folders, programs):
    repository(folders.cwd)
    other = repository(folders.home / "other dir", GITHUB)
    async with start(folders) as agent:
        await agent.prompt("/pr-footer pin ../home/other dir")
        assert f"Mode: pinned\nRoot: {other}" in agent.ui.notified("📌 acme/widget · main · !")
        await agent.prompt("/pr-footer pin ~")
        assert agent.ui.notified("it is not in a git repository")
        await run(agent, read("f"), bash(f"git -C '{other}' switch -c topic"))
        await shows(agent, "📌 acme/widget · topic · !")
        await until(lambda: any("topic" in each for each in programs.calls("gh")))
        programs.add("gh", pulls(3))
        await agent.prompt("/pr-footer refresh")
        await shows(agent, "📌 acme/widget · topic · PR #3")
        await agent.prompt("/pr-footer unpin")
        assert status(agent) == "acme/widget · topic · PR #3" and stored(agent)[-1]["mode"] == "auto"
        await run(agent, read("f"))
        await shows(agent, "project · main · !")
        for command, level in [("help", "info"), ("pin", "warning"), ("status now", "warning")]:
            await agent.prompt(f"/pr-footer {command}")
            assert agent.ui.notices[-1] == ("Usage: /pr-footer [status|help|pin <path>|unpin|refresh]", level)


async def test_a_stored_pin_is_dropped_only_when_it_is_known_to_be_gone(folders):
    repository(folders.cwd)
    other = repository(folders.home / "other")
    async with start(folders) as agent:
        await agent.prompt(f"/pr-footer pin {other}")
        await agent.prompt("hello")
        pinned = stored(agent)
    async with start(folders, continue_session=True, env={"PATH": str(folders.home)}) as agent:
        await shows(agent, "📌 repo — · ~")
        await agent.prompt("hello")
        assert stored(agent) == pinned
    async with start(folders, continue_session=True) as agent:
        await shows(agent, "📌 other · main · !")
    shutil.rmtree(other)
    async with start(folders, continue_session=True) as agent:
        await shows(agent, "project · main · !")
        assert stored(agent)[-1] == {
            **pinned[-1],
            "mode": "auto",
            "pinnedRoot": None,
            "lastConfirmedRoot": str(folders.cwd),
        }


async def test_without_gh_the_local_facts_stay(folders, programs):
    repository(folders.cwd, GITHUB)
    programs.watch_git()
    (programs.folder / "gh").unlink()
    async with start(folders, env={"PATH": str(programs.folder)}) as agent:
        await shows(agent, "acme/widget · main · !")
        await still_shows(agent, "acme/widget · main · !")
        assert not agent.ui.notices


async def test_without_a_user_it_does_nothing_until_it_is_asked(folders, programs):
    repository(folders.cwd)
    programs.watch_git()
    async with start(folders, call("read", path="f"), mode="print") as agent:
        await agent.prompt("go")
        assert not (programs.calls("git") or agent.ui.statuses or stored(agent))
        await agent.prompt("/pr-footer status")
        assert agent.ui.notified("project · main · !")


@pytest.mark.skipif(sys.platform == "darwin", reason="macOS allows only UTF-8 names")
async def test_names_that_are_not_utf_8_can_be_shown_and_stored(folders):
    repository(folders.cwd, branch=os.fsdecode(b"caf\xe9"))
    (folders.home / "link").symlink_to(repository(folders.home / os.fsdecode(b"d\xff")))
    async with start(folders) as agent:
        await shows(agent, "project · caf\ufffd · !")
        await agent.prompt("hello")
        await agent.prompt("/pr-footer pin ~/link")
        assert [level for _, level in agent.ui.notices] == ["info"]
    async with start(folders, continue_session=True) as agent:
        await shows(agent, "📌 d\ufffd · main · !")


@pytest.mark.parametrize(
    ("remote", "gh", "cause"),
    [
        (None, "exit 1", "no remote on github.com"),
        (GITHUB, "exit 4", "gh auth login"),
        (GITHUB, "echo secret >&2; exit 1", "gh exited with code 1"),
        (GITHUB, "echo nonsense", "could not be read"),
    ],
)
async def test_the_mark_is_explained_by_the_command_and_on_hover(folders, programs, remote, gh, cause):
    repository(folders.cwd, remote)
    programs.add("gh", gh)
    async with open_pit(folders, size=(160, 24)) as pit:
        await pit.see("main · !")
        bar = pit.app.chat.status_bar.footer
        while cause not in str(bar.tooltip):  # until gh has answered
            await pit.pilot.hover(offset=(pit.lines[-1].index("!"), 23))
        await pit.see("│ ! means that the pull request is unknown.")
        await pit.pilot.hover(offset=(155, 23))
        await pit.until(lambda: "! means" not in pit.screen)
        await pit.submit("/pr-footer")
        assert "secret" not in await pit.see(cause)
