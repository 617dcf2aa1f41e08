"""Taking one file back from the review screen."""

import json
import os

import pytest

from tests.bundled.test_diff import LONG, commit
from tests.bundled.test_review import TWO_FILES, close, review, review_a_run, reviewing, running
from tests.fakes.git import git, repository


@pytest.fixture
def project(folders):
    commit(repository(folders.cwd), **{"b.txt": LONG})
    return folders.cwd


async def take_back(pit):
    await pit.press("u")
    question = await pit.see("Take back the changes")
    await pit.press("y", "enter")
    return question


async def test_one_file_is_taken_back_and_stays_out_of_undo_and_redo(folders, project):
    async with reviewing(folders, *running(TWO_FILES), "ok") as pit:
        await review_a_run(pit)
        await pit.press("]", "u")
        await pit.see("Take back the changes to b.txt?")
        await pit.press("enter")
        await pit.until(lambda: "Take back" not in pit.screen)
        assert "changed" in (project / "b.txt").read_text()
        await take_back(pit)
        await pit.see("Last run · 1 file")
        assert (project / "b.txt").read_text() == LONG and any(folders.data_dir.glob("undone/*/b.txt"))
        await close(pit)
        for command, exists in (("/undo", False), ("/redo", True)):
            await pit.submit(command)
            await pit.see("the changes of")
            await pit.press("y", "enter")
            await pit.see(f"{command[1:].capitalize()}ne: 1 file")
            assert (project / "a.txt").exists() == exists and (project / "b.txt").read_text() == LONG
        await pit.ask("next")
        assert "b.txt (restored)" in json.dumps(pit.server.requests[-1].body)


async def test_a_move_goes_back_whole_and_the_last_file_closes_the_screen(folders, project):
    async with reviewing(folders, *running("mv b.txt c.txt")) as pit:
        await review_a_run(pit)
        await take_back(pit)
        await pit.until(lambda: not pit.app.has_dialog)
        assert git(project, "status", "--short") == ""


@pytest.mark.parametrize("command", ["/diff", "/diff HEAD"])
async def test_a_file_that_changed_since_it_was_shown_is_not_taken_back(folders, project, command):
    async with reviewing(folders, *running("echo run > f")) as pit:
        await pit.ask("go")
        await review(pit, command)
        (project / "f").write_text("mine")
        await pit.press("u")
        await pit.see("f has changed since")
        (project / "f").write_text("run\n")
        await pit.press("u")
        await pit.see("Take back the changes")
        (project / "f").write_text("mine")
        await pit.press("y", "enter")
        await pit.see("f has changed since")
        assert (project / "f").read_text() == "mine"


async def test_taking_back_a_whole_session_stops_at_the_users_own_version(folders, project):
    async with reviewing(folders, *(it for word in "123" for it in running(f"echo {word} >> f"))) as pit:
        await pit.ask("one")
        (project / "f").write_text("mine\n")
        await pit.ask("two")
        await pit.ask("three")
        await review(pit, "/diff all")
        assert "between two runs" in await take_back(pit)
        await pit.see("Took back f")
        assert (project / "f").read_text() == "mine\n"


async def test_against_a_revision_a_file_goes_back_as_a_checkout_would_write_it(folders, project):
    commit(project, **{".gitattributes": "*.bat text eol=crlf\n", "run.bat": "one\r\n"})
    (project / "run.bat").write_bytes(b"two\r\n")
    (project / "run.bat").chmod(0o700)
    (project / "untracked").write_text("only copy")
    async with reviewing(folders) as pit:
        await review(pit, "/diff HEAD")
        assert "whoever wrote it" in await take_back(pit)
        await pit.see("1 file")
        assert (project / "run.bat").read_bytes() == b"one\r\n" and (
            project / "run.bat"
        ).stat().st_mode & 0o777 == 0o600
        await take_back(pit)
        await pit.until(lambda: not pit.app.has_dialog)
        assert [each.read_text() for each in folders.data_dir.glob("undone/*/untracked")] == ["only copy"]


@pytest.mark.parametrize("command", ["/diff", "/diff HEAD"])
async def test_a_move_whose_old_name_is_taken_stays_whole(folders, project, command):
    async with reviewing(folders, *running("mv b.txt t; mkdir b.txt; mv t b.txt/a; echo new > b.txt/extra")) as pit:
        await pit.ask("go")
        await review(pit, command)
        await take_back(pit)
        await pit.see("something else is in its place")
        assert (project / "b.txt/a").read_text() == LONG


@pytest.mark.parametrize("hiding", ["rm --cached", "update-index --skip-worktree", "update-index --assume-unchanged"])
async def test_what_git_does_not_look_at_is_not_overwritten(folders, project, hiding):
    git(project, "switch", "-qc", "topic")
    commit(project, **{"b.txt": "on the branch\n"})
    git(project, *hiding.split(), "b.txt")
    (project / ".git/info").mkdir()
    (project / ".git/info/exclude").write_text("b.txt\n")
    (project / "b.txt").write_text("the only copy")
    async with reviewing(folders) as pit:
        await review(pit, "/diff main")
        await pit.press("u")
        await pit.see("Git does not look at what is in b.txt")
        assert (project / "b.txt").read_text() == "the only copy"


async def test_a_file_that_was_moved_in_over_another_is_kept_beside_it(folders, project):
    outside = folders.home / "thesis"
    outside.write_text("the only copy")
    os.utime(outside, (1e9, 1e9))
    async with reviewing(folders, *running(f"mv {outside} f")) as pit:
        await review_a_run(pit)
        assert "no other copy" in await take_back(pit)
        await pit.until(lambda: not pit.app.has_dialog)
        assert [each.read_text() for each in sorted(project.glob("f*"))] == ["x", "the only copy"]


@pytest.mark.parametrize(
    ("then", "words"),
    [("git add f", "stays staged"), ("git -c user.name=a -c user.email=a@b commit -qam x", "moved HEAD")],
)
async def test_both_are_told_if_git_still_has_the_change(folders, project, then, words):
    async with reviewing(folders, *running(f"echo bad > f; {then}")) as pit:
        await review_a_run(pit)
        assert words in await take_back(pit)
        await pit.until(lambda: not pit.app.has_dialog)
        await pit.ask("next")
        assert words in json.dumps(pit.server.requests[-1].body)


@pytest.mark.parametrize("command", ["/diff", "/diff HEAD"])
async def test_a_run_of_which_nothing_is_left_is_passed_over(folders, project, command):
    async with reviewing(folders, *running("echo 1 > older"), *running("echo 2 > newer")) as pit:
        await pit.ask("one")
        await pit.ask("two")
        await review(pit, command)
        await pit.type("uy\r")
        await pit.until(lambda: "A newer" not in pit.screen and "Take back" not in pit.screen)
        if command == "/diff HEAD":
            await close(pit)
        await pit.until(lambda: not pit.app.has_dialog)
        await review(pit)
        assert "A older" in pit.screen and "A newer" not in pit.screen and not (project / "newer").exists()


async def test_the_question_is_about_the_file_at_which_the_key_was_pressed(folders, project):
    async with reviewing(folders, *running(TWO_FILES)) as pit:
        await review_a_run(pit)
        await pit.type("u]")
        assert "changes to a.txt" in await pit.see("Take back the changes")
