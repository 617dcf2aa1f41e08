"""The review screen, by its keys."""

import asyncio
import json
import random
import signal

import pytest

from tests.bundled.test_diff import LONG, commit
from tests.fakes.git import Programs, repository
from tests.fakes.model_server import Answer
from tests.fakes.terminal import Terminal
from tests.fakes.tui import matches_snapshot, open_pit

QUIET = {"extensions": ["-builtin:git-footer"]}
TWO_FILES = "seq 200 | sed s/^/alpha-/ > a.txt; sed -i 's/line 20/changed 20/' b.txt"


@pytest.fixture
def project(folders):
    commit(repository(folders.cwd), **{"b.txt": LONG})
    return folders.cwd


def running(command):
    return Answer(calls=[("bash", {"command": command})]), "finished"


def reviewing(folders, *replies, size=(120, 30), **options):
    return open_pit(folders, *replies, size=size, settings=QUIET, **options)


async def review(pit, command="/diff"):
    await pit.submit(command)
    await pit.see("q close")


async def review_a_run(pit):
    await pit.ask("go")
    await review(pit)


def at_cursor(pit):
    return " ".join(next(line for line in pit.lines if "▌" in line).partition("▌")[2].split())


async def close(pit):
    await pit.press("q")
    await pit.until(lambda: not pit.app.has_dialog)
    return pit.ui.editor_text


async def test_keys_move_by_line_change_page_and_file(folders, project):
    async with reviewing(folders, *running(TWO_FILES)) as pit:
        await review_a_run(pit)
        assert at_cursor(pit) == "1 + alpha-1" and "Last run · 2 files · +201 −1" in pit.screen
        await pit.press("j", "down", "k")
        assert at_cursor(pit) == "2 + alpha-2"
        await pit.press("pagedown", "pagedown")
        assert "+ alpha-2 " not in pit.screen and pit.lines[1].count("a.txt") == 2
        for keys, wanted in (("]", "21 - line 20"), ("[", "1 + alpha-1"), ("}", "21 - line 20"), ("G", "24 line 23")):
            await pit.type(keys)
            assert at_cursor(pit) == wanted
        await pit.type("\x1b[<64;60;10M")
        assert at_cursor(pit) == "22 line 21"
        await pit.click("a.txt")
        assert at_cursor(pit) == "1 + alpha-1"
        await pit.click("alpha-9")
        assert at_cursor(pit) == "9 + alpha-9"


async def test_no_other_key_closes_it_or_reaches_the_editor(folders, project):
    async with reviewing(folders, *running(TWO_FILES)) as pit:
        await review_a_run(pit)
        await pit.type("abdhilmoptwyz0!@\r\x03\x04\x0f\x1b[200~pasted\x1b[201~")
        assert pit.app.has_dialog
        await pit.press("escape")
        assert not pit.app.has_dialog and pit.ui.editor_text == "" and len(pit.server.requests) == 2


async def test_a_search_goes_through_lines_and_names_and_can_be_given_up(folders, project):
    async with reviewing(folders, *running(TWO_FILES)) as pit:
        await review_a_run(pit)
        await pit.type("/a-19\r")
        assert at_cursor(pit) == "19 + alpha-19"
        await pit.type("nnN")
        assert at_cursor(pit) == "190 + alpha-190"
        await pit.type("/b.t")
        assert at_cursor(pit).startswith("M b.txt")
        await pit.type("[(")
        assert "No match." in pit.screen
        await pit.press("escape")
        assert at_cursor(pit) == "190 + alpha-190" and "No match." not in pit.screen


async def test_comments_land_in_the_draft_and_can_be_changed(folders, project):
    async with reviewing(folders, *running(TWO_FILES)) as pit:
        await review_a_run(pit)
        await pit.type("]cwhy gone?\rvjcboth\nof them\r[jvjctwo\rc!\rjcdropped")
        await pit.press("escape")
        assert "✎ 2-3 two!" in pit.screen and "3 comments" in pit.screen
        assert (await close(pit)).split("\n\n") == [
            "My comments on the diff:",
            "a.txt:2-3\n> alpha-2\n> alpha-3\ntwo!",
            "b.txt:21 (removed; numbered as it was)\n> -line 20\nwhy gone?",
            "b.txt:21\n> -line 20\n> +changed 20\nboth\nof them",
        ]
        assert len(pit.server.requests) == 2


@pytest.mark.parametrize(("draft", "is_first"), [("my words", True), ("!make", False), ("/name x", False)])
async def test_a_draft_is_kept_and_quoted_code_never_joins_a_command(folders, project, draft, is_first):
    async with reviewing(folders, *running(TWO_FILES)) as pit:
        await pit.ask("go")
        pit.ui.editor_text = draft
        await pit.press("alt+r")
        await pit.see("q close")
        await pit.type("cone\rjctwo\r")
        text = await close(pit)
        assert text.count("alpha-1") == 1 and text.split("\n\n")[0 if is_first else -1] == draft


async def test_a_comment_names_the_file_from_the_folder_that_pit_is_in(folders, project):
    (project / "sub").mkdir()
    (project / "f").write_text("y")
    async with reviewing(type(folders)(folders.home, folders.agent_dir, project / "sub")) as pit:
        await review(pit, "/diff HEAD")
        await pit.type("kcwhole file\r")
        assert (await close(pit)).endswith("\n\n../f\nwhole file")


def test_a_half_typed_comment_outlives_a_crash(folders, project, server):
    server.install(folders).say(*running(TWO_FILES))
    with Terminal(folders, "go") as terminal:
        terminal.see("finished")
        terminal.send("/diff\r")
        terminal.see("q close")
        terminal.send("chalf a thought")
        drafts = folders.data_dir / "drafts"
        terminal.until(lambda: any("thought" in each.read_text() for each in drafts.glob("*.json")))
        terminal.app.send_signal(signal.SIGKILL)
        terminal.wait()
    with Terminal(folders, "-c") as terminal:
        assert "a.txt:1" in terminal.see("half a thought")


def test_the_editor_opens_at_the_line(folders, project, server):
    server.install(folders)
    (project / "b.txt").write_text(LONG.replace("line 20", "changed"))
    editor = folders.home / "editor.sh"
    editor.write_text('echo "opened at $1" >> "$2"\n')
    with Terminal(folders, env={"VISUAL": f"sh {editor}"}, size=(80, 40)) as terminal:
        terminal.see("fake")
        terminal.send("/diff HEAD\r")
        terminal.see("q close")
        terminal.send("e")
        terminal.see("41 + opened at +21")


async def test_during_a_run_nothing_is_taken_back_and_a_question_is_announced(folders, project):
    asks = asyncio.Event()

    def setup(pi):
        @pi.tool(writes=False)
        async def wonder(ctx):
            """Asks."""
            await asks.wait()
            return await ctx.ui.confirm("May I push?")

    replies = running(TWO_FILES)[0], Answer(calls=[("wonder", {})])
    async with reviewing(folders, *replies, setups=[setup]) as pit:
        await pit.submit("go")
        await pit.see("wonder")
        await review(pit)
        await pit.press("u")
        assert "This run so far" in await pit.see("still working")
        asks.set()
        await pit.see("Close this to answer: May I push?")
        await pit.press("q")
        await pit.see("── May I push?")


async def test_comments_are_there_again_and_follow_their_lines(folders, project):
    (project / "b.txt").write_text(LONG.replace("line 20", "changed"))
    async with reviewing(folders) as pit:
        await review(pit, "/diff HEAD")
        await pit.type("jcwhy\rkkkkkchunk\r")
        await close(pit)
        (project / "b.txt").write_text("top\n" + LONG.replace("line 20", "changed").replace("line 17\n", ""))
        draft, pit.ui.editor_text = pit.ui.editor_text, ""
        await review(pit, "/diff main")
        assert "✎" not in pit.screen
        await pit.type("}}}jcwhy\r")
        await close(pit)
        assert "b.txt:18\n> line 17\nhunk" in draft and "b.txt:21\n> changed\nwhy" in pit.ui.editor_text
        (project / "b.txt").write_text("top\n" + LONG.replace("line 20", "changed"))
        pit.app.run_worker(pit.client.submit("/diff HEAD"))
        await pit.see("✎ why")
        assert pit.row("✎ why") == pit.row("+ changed") + 1
        assert await close(pit) == "My comments on the diff:\n\nb.txt:22\n> changed\nwhy"


async def test_the_end_of_a_tall_comment_is_in_view(folders, project):
    async with reviewing(folders, *running(TWO_FILES), size=(80, 24)) as pit:
        await review_a_run(pit)
        await pit.type("c\x1b[200~" + "pasted\n" * 25 + "\x1b[201~the-end")
        assert "the-end" in pit.screen


async def test_a_search_outlasts_a_change_of_layout(folders, project):
    (project / "b.txt").write_text(LONG.replace("line", "row line"))
    async with reviewing(folders) as pit:
        await review(pit, "/diff HEAD")
        await pit.type("G/")
        await pit.pilot.resize_terminal(220, 40)
        await pit.type("@@")
        assert "No match" in pit.screen and "40 + row line 39" in at_cursor(pit)


async def test_there_is_one_screen_and_it_goes_with_its_session(folders, project):
    async with reviewing(folders, *running(TWO_FILES)) as pit:
        await pit.ask("go")
        await pit.type("\x1br\x1br")
        await pit.see("q close")
        await pit.type("rq")
        await pit.until(lambda: not pit.app.has_dialog)
        await review(pit)
        await pit.client.submit("/new")
        await pit.until(lambda: not pit.app.has_dialog)
        assert "q close" not in pit.screen


async def test_a_slow_comparison_takes_the_keys_and_can_be_cancelled(folders, project, monkeypatch):
    go = folders.home / "go"
    Programs(folders, monkeypatch).watch_git(f'case "$*" in *--patch*) until [ -e {go} ]; do sleep 0.02; done;; esac')
    (project / "f").write_text("y")
    async with reviewing(folders) as pit:
        await pit.submit("/diff HEAD")
        await pit.see("Comparing")
        await pit.press("j", "escape")
        await pit.until(lambda: not pit.app.has_dialog)
        assert pit.ui.editor_text == ""
        await pit.submit("/diff HEAD")
        await pit.see("Comparing")
        go.touch()
        await pit.see("q close")


def test_keys_that_are_typed_ahead_arrive_where_they_were_meant(folders, project, server):
    server.install(folders).say(*running(TWO_FILES))
    with Terminal(folders, "go") as terminal:
        terminal.see("finished")
        terminal.send("/diff\r")
        terminal.see("q close")
        terminal.send("]cfirst\rq, then more")
        terminal.see("first, then more")
        assert len(server.requests) == 2


async def test_a_tick_lasts_until_the_file_changes_again(folders, project):
    async with reviewing(folders, *running(TWO_FILES)) as pit:
        await review_a_run(pit)
        await pit.press("space")
        assert at_cursor(pit) == "21 - line 20"
        await pit.press("space")
        assert "You have seen every file." in pit.screen
        await close(pit)
    (project / "b.txt").write_text("other")
    async with reviewing(folders, continue_session=True) as pit:
        await review(pit, "/diff HEAD")
        assert "1 seen" in pit.screen and "✓ a.txt" in pit.screen


async def test_its_keys_can_be_rebound(folders, project):
    (folders.agent_dir / "keybindings.json").write_text(json.dumps({"app.review.nextFile": "l"}))
    async with reviewing(folders, *running(TWO_FILES)) as pit:
        await review_a_run(pit)
        await pit.press("]")
        assert at_cursor(pit) == "1 + alpha-1" and "l [ file" in pit.screen
        await pit.press("l")
        assert at_cursor(pit) == "21 - line 20"


async def test_the_recap_names_the_key_that_opens_it(folders, project):
    async with reviewing(folders, *running(TWO_FILES)) as pit:
        await pit.ask("go")
        await pit.submit("/recap")
        await pit.see("alt+r or /diff all")
        await pit.press("alt+r")
        await pit.see("Last run · 2 files")


async def test_a_line_taller_than_the_screen_can_be_read_to_its_end(folders, project):
    (project / "long").write_text("word " * 1500 + "the-end\nnext\n")
    async with reviewing(folders, size=(80, 24)) as pit:
        await review(pit, "/diff HEAD")
        await pit.press(*["pagedown"] * 5)
        assert "the-end" in pit.screen


@pytest.mark.parametrize("seed", range(3))
async def test_the_cursor_and_its_file_stay_in_view_whatever_is_pressed(folders, project, seed):
    chance = random.Random(seed)
    lines = [f"{number} " + "宽\tword " * chance.choice([0, 1, 12]) for number in range(60)]
    commit(project, **{f"m{number}.py": "\n".join(lines) for number in range(4)})
    for number in range(5):
        changed = [line + "x" * (chance.random() < 0.2) for line in lines if chance.random() < 0.9]
        (project / f"m{number}.py").write_text("\n".join(changed))
    (project / "m5.py").write_bytes(b"\0")
    keys = [*"jjjkk][}{gGsfvnx", "\x1b[5~", "\x1b[6~", "cnote\r", "/word\r", "\x1b[<65;5;5M"]
    async with reviewing(folders) as pit:
        await review(pit, "/diff HEAD")
        for _ in range(70):
            if chance.random() < 0.1:
                await pit.pilot.resize_terminal(chance.choice([50, 80, 120, 220]), chance.choice([20, 24, 50]))
            await pit.type(chance.choice(keys))
            number = int(pit.lines[0].partition(" of 6")[0][-1]) - 1 if " of 6" in pit.lines[0] else ""
            assert "▌" in pit.screen and f"m{number}" in pit.screen, pit.screen


BEFORE = '''"""The basket."""

from decimal import Decimal


def total(items, tax):
    subtotal = Decimal(0)
    for item in items:
        subtotal += item.price
    return subtotal * (1 - tax)
'''
AFTER = BEFORE.replace("item.price", "item.price * item.count").replace(
    "    return subtotal * (1 - tax)",
    "    # Halves go to the even cent, so that rounding many baskets favours neither the shop nor its customers.\n"
    '    return (subtotal * (1 + tax)).quantize(Decimal("0.01"))',
)


@pytest.mark.parametrize("theme", ["dark", "light"])
@pytest.mark.parametrize("size", [(80, 24), (200, 36)], ids=["narrow", "wide"])
def test_the_look(snap_compare, folders, theme, size):
    project = repository(folders.home / "shop")
    (project / "src").mkdir()
    commit(project, **{"src/basket.py": BEFORE, "src/util.py": LONG})
    (project / "src/basket.py").write_text(AFTER)
    (project / "src/util.py").rename(project / "src/money.py")
    (project / "logo.png").write_bytes(b"\0")

    async def scene(pit):
        await review(pit, "/diff HEAD")
        await pit.type(" jcIs a count of 0 allowed?\rj")

    settings = {"theme": theme, **QUIET}
    assert matches_snapshot(snap_compare, folders, scene, size=size, settings=settings)


@pytest.mark.parametrize("answer", ["Re #1: that", "that"])
async def test_the_key_shows_the_work_on_both_sides_of_an_answer(folders, project, answer):
    question = ("pin_for_user", {"action": "pin", "level": "action", "text": "Which?"})
    one, two = (("write", {"path": name, "content": "x"}) for name in ("one", "two"))
    async with reviewing(folders, Answer(calls=[one, question]), "Asked.", Answer(calls=[two])) as pit:
        await pit.ask("go")
        await pit.ask(answer)
        await pit.press("alt+r")
        await pit.see("Last 2 runs · 2 files")
