"""What `/diff` compares: a revision, a run under way, and the edits outside a repository."""

import os
import shutil

import pytest

from pi_textual.bundled.checkpoints import revision
from pi_textual.bundled.checkpoints.store import MAX_FILE_BYTES
from tests.bundled.test_checkpoints import agree, files, run, start, steps
from tests.fakes.git import git, repository
from tests.fakes.runtime import call, until

LONG = "".join(f"line {number}\n" for number in range(40))


@pytest.fixture
def project(folders):
    return repository(folders.cwd)


def commit(project, **contents):
    for name, content in contents.items():
        (project / name).write_bytes(content.encode())
    git(project, "add", "-A")
    git(project, "commit", "-qm", "more")


async def shown(agent, target=""):
    await agent.client.submit(f"/diff {target}")
    return agent.ui.notices[-1][0]


def listing(page):
    return [" ".join(row.split()) for row in page.partition("\n\n")[0].splitlines()[1:]]


def in_git_folder(project):
    return {path: (path.stat().st_mtime_ns, path.stat().st_size) for path in (project / ".git").rglob("*")}


async def test_a_revision_shows_every_kind_of_change_and_leaves_the_repository_alone(folders, project):
    commit(project, old=LONG, gone="1\n", staged="1\n", tool="", touched="same\n", becomes_link="words\n")
    (project / "old").rename(project / "new")
    (project / "gone").unlink()
    (project / "staged").write_text("2\n")
    git(project, "add", "staged")
    (project / "tool").chmod(0o755)
    os.utime(project / "touched", (1, 1))
    (project / "becomes_link").unlink()
    (project / "becomes_link").symlink_to("f")
    (project / "picture").write_bytes(b"\0\1")
    (project / "empty").touch()
    (project / "huge").write_bytes(b"x" * (MAX_FILE_BYTES + 1))
    (project / ".gitignore").write_text("ignored\n")
    (project / "ignored").write_text("no\n")
    repository(project / "nested")
    before = in_git_folder(project)
    async with start(folders) as agent:
        page = await shown(agent, "HEAD")
    assert listing(page) == [
        *("A .gitignore +1", "M becomes_link +1 −1 · mode 644 → link", "A empty empty", "D gone −1"),
        *("A huge 10 MB, too large to compare", "A nested/ submodule", "R old → new moved", "A picture binary"),
        *("M staged +1 −1", "M tool mode 644 → 755"),
    ]
    assert in_git_folder(project) == before


@pytest.mark.parametrize("name", ["a b", 'q"uote', "tab\there", "line\nbreak", "é", "b/x b/y", "-rf", "back\\slash"])
async def test_any_name_is_read_back(folders, project, name):
    (project / name).parent.mkdir(parents=True, exist_ok=True)
    (project / name).write_text(LONG)
    async with start(folders) as agent:
        spelled = name.replace("\n", r"\n").replace("\t", r"\t")
        assert f"\nA {spelled}  +40\n" in await shown(agent, "HEAD")
        commit(project)
        (project / name).rename(project / "moved")
        assert f"\nR {spelled} → moved " in await shown(agent, "HEAD")


async def test_lines_that_look_like_a_patch_stay_lines(folders, project):
    (project / "patch").write_text("diff --git a/x b/x\n--- a/x\n+++ b/x\n@@ -1 +1 @@\nBinary files differ\n")
    async with start(folders) as agent:
        page = await shown(agent, "HEAD")
    assert listing(page) == ["A patch +5"] and "4 + @@ -1 +1 @@" in page


async def test_a_branch_is_compared_from_the_merge_base(folders, project):
    git(project, "switch", "-qc", "feature")
    commit(project, mine="1\n")
    git(project, "switch", "-q", "main")
    commit(project, theirs="1\n")
    git(project, "switch", "-q", "feature")
    async with start(folders) as agent:
        page = await shown(agent, "main")
        assert page.startswith("Since main (merge base ") and listing(page) == ["A mine +1"]
        assert await shown(agent, "HEAD") == "Nothing differs from HEAD."
        for bad in ("nowhere", "--output=planted", "main..feature", "HEAD:f"):
            assert "There is no revision" in await shown(agent, bad)


@pytest.mark.parametrize("algorithm", ["sha1", "sha256"])
async def test_before_the_first_commit_everything_is_new(folders, algorithm):
    git(folders.cwd, "init", "-q", f"--object-format={algorithm}")
    (folders.cwd / "first").write_text("1\n")
    async with start(folders) as agent:
        assert listing(await shown(agent, "HEAD")) == ["A first +1"]


async def test_the_repository_gets_no_program_run(folders, project):
    commit(project, **{".gitattributes": "* filter=x diff=x\n"})
    planted = folders.home / "planted"
    for key in ("filter.x.clean", "filter.x.process", "diff.x.textconv", "diff.x.command", "diff.external"):
        git(project, "config", key, f"touch {planted}")
    git(project, "config", "filter.x.required", "true")
    hook = project / ".git/hooks/post-index-change"
    hook.parent.mkdir()
    hook.write_text(f"#!/bin/sh\ntouch {planted}\n")
    hook.chmod(0o755)
    (project / "f").write_text("y")
    (project / "new").write_text("1\n")
    async with start(folders) as agent:
        assert listing(await shown(agent, "HEAD")) == ["M f +1 −1", "A new +1"]
    assert not planted.exists()


async def test_keys_are_not_shown_where_the_home_folder_is_the_repository(folders):
    repository(folders.home)
    (folders.agent_dir / "auth.json").write_text('{"x": {"type": "api_key", "key": "hidden-words"}}')
    (folders.cwd / "mine").write_text("1\n")
    inside = folders.home / "inside"
    shutil.copytree(folders.cwd, inside)
    async with start(type(folders)(folders.home, folders.agent_dir, inside)) as agent:
        page = await shown(agent, "HEAD")
    assert "inside/mine" in page and "auth.json" not in page


async def test_untracked_files_past_the_limit_are_counted(folders, project, monkeypatch):
    monkeypatch.setattr(revision, "MOST_UNTRACKED", 2)
    for name in "abcde":
        (project / name).write_text("1\n")
    async with start(folders) as agent:
        assert "3 more untracked files not shown" in await shown(agent, "HEAD")


async def test_a_look_during_a_command_shows_its_work_and_does_not_spoil_the_undo(folders, project):
    commit(project, old=LONG)
    ready, go = folders.home / "ready", folders.home / "go"
    command = f"mv old new; echo more >> new; rm f; touch {ready}; until [ -e {go} ]; do sleep 0.02; done"
    async with start(folders, call("write", path="first", content="1\n"), call("bash", command=command), "ok") as agent:
        await agent.submit("go")
        await until(ready.exists)
        page = await shown(agent)
        assert page.startswith("This run so far") and listing(page) == ["D f −1", "A first +1", "R old → new +1"]
        go.touch()
        await agent.idle()
        assert listing(await shown(agent)) == listing(page)
        await agree(agent, "/undo")
    assert files(project) == {"f": "x", "old": LONG.strip()}


def edit(path, old, new):
    return call("edit", path=path, edits=[{"oldText": old, "newText": new}])


async def test_outside_a_repository_edits_are_shown_undone_and_redone_after_a_restart(folders):
    project = folders.cwd
    (project / "a").write_text("before\n")
    (project / "was-empty").mkdir()
    replies = [
        edit("a", "before", "after"),
        call("bash", command="echo 1 > by-command"),
        call("write", path="was-empty/deep/new", content="1\n"),
    ]
    async with start(folders, *replies, "ok") as agent:
        await agent.prompt("go")
        page = await shown(agent)
        assert listing(page)[:2] == ["M a +1 −1", "A was-empty/deep/new +1"] and "Commands are not covered" in page
    async with start(folders, continue_session=True) as agent:
        assert "Commands are not covered" in await agree(agent, "/undo")
        assert files(project) == {"a": "before", "by-command": "1"} and not any((project / "was-empty").iterdir())
        await agree(agent, "/redo")
        assert files(project)["a"] == "after"


async def test_outside_a_repository_a_link_is_followed_and_later_work_is_spared(folders):
    project = folders.cwd
    for name in ("real", "mine", "it’s"):
        (project / name).write_text("before\n")
    (project / "link").symlink_to("real")
    async with start(folders, *(edit(name, "before", "after") for name in ("link", "mine", "it's")), "ok") as agent:
        await agent.prompt("go")
        (project / "mine").write_text("later")
        await agree(agent, "/undo")
    assert files(project) == {"real": "before", "link": "before", "mine": "later", "it’s": "before"}
    assert (project / "link").is_symlink()


async def test_outside_a_repository_keys_and_other_folders_are_not_copied(folders):
    home = type(folders)(folders.home, folders.agent_dir, folders.home)
    writes = [call("write", path=path, content="1") for path in (".ssh/config", str(folders.home.parent / "beyond"))]
    async with start(home, *writes, "ok") as agent:
        await agent.prompt("go")
        assert (folders.home / ".ssh/config").exists() and not steps(agent)


async def test_runs_from_before_git_init_can_still_be_undone(folders):
    async with start(folders, call("write", path="a", content="1"), "ok") as agent:
        await agent.prompt("go")
        git(folders.cwd, "init", "-q")
        await run(agent, "echo 2 > a")
        await agree(agent, "/undo")
        assert files(folders.cwd) == {"a": "1"}
        await agree(agent, "/undo")
        assert files(folders.cwd) == {}


async def test_the_model_is_told_which_completed_todos_an_undo_affects(folders, project):
    def work(number, subject):
        done = call("todo", action="update", id=number, status="completed", evidence="looked at it")
        return call("todo", action="create", subject=subject), call("write", path=subject, content="1"), done, "ok"

    async with start(folders, *work(1, "earlier"), *work(2, "later"), "ok") as agent:
        await agent.prompt("one")
        await agent.prompt("two")
        await agree(agent, "/undo")
        await agent.prompt("next")
        [told] = [text for text in agent.model.texts("user") if "ran /undo" in text]
        assert "may no longer hold: #2 later." in told and "earlier" not in told


async def test_outside_a_repository_what_a_command_put_into_a_file_stays(folders):
    (folders.cwd / "notes").write_text("the only copy")
    replies = call("write", path="all", content=""), call("bash", command="cat notes >> all; rm notes")
    async with start(folders, *replies, "ok") as agent:
        await agent.prompt("go")
        assert "left alone:\n  all" in await agree(agent, "/undo")
    assert files(folders.cwd) == {"all": "the only copy"}


async def test_files_of_equal_content_are_paired_by_their_names(folders, project):
    for name in "abcdefghijkl":
        (project / "pkg" / name).mkdir(parents=True)
        (project / "pkg" / name / "__init__.py").touch()
    async with start(folders) as agent:
        await run(agent, "mv pkg src")
        moves = [f"R pkg/{name}/__init__.py → src/{name}/__init__.py moved" for name in "abcdefghijkl"]
        assert listing(await shown(agent)) == moves


async def test_the_users_settings_for_diffs_change_nothing(folders, project):
    commit(project, f="one\n\n\nfour\n")
    (project / "f").write_text("one\n\n\nFOUR\n")
    for key in ("diff.suppressBlankEmpty", "diff.noprefix", "diff.mnemonicPrefix"):
        git(project, "config", key, "true")
    git(project, "config", "color.ui", "always")
    async with start(folders) as agent:
        assert (await shown(agent, "HEAD")).endswith("\nf\n1   one\n2   \n3   \n4 - four\n4 + FOUR")


async def test_uncommitted_work_in_a_submodule_is_mentioned(folders, project):
    git(project, "submodule", "add", "-q", str(repository(folders.home / "lib")), "lib")
    commit(project)
    (project / "lib/f").write_text("changed")
    async with start(folders) as agent:
        assert "Not shown: 1 uncommitted file in lib." in await shown(agent, "HEAD")


async def test_a_file_that_the_user_changed_between_two_runs_says_so(folders, project):
    async with start(folders) as agent:
        await run(agent, "echo 1 > f; echo 1 > g")
        (project / "f").write_text("mine\n")
        await run(agent, "echo 2 >> f; echo 2 >> g")
        assert listing(await shown(agent, "all")) == ["M f +2 −1 · also changed by someone else", "A g +2"]
