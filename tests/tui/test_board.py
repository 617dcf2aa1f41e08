"""The board, over stand-ins for runs."""

import os
import runpy
from contextlib import ExitStack, asynccontextmanager
from pathlib import Path

import pytest

from pi_textual.tui.board.app import BoardApp
from tests.fakes.runs import StandIn
from tests.fakes.tui import RunningApp

NOW = 1_000_000
PIN = {"id": 2, "level": "action", "text": "Round half up, or to even?", "options": ["Half up", "To even"]}
ROOT = Path(__file__).parents[2]
PICTURE = ROOT / "docs/board.svg"


class OpenBoard(RunningApp):
    def __init__(self, folders):
        self.app = BoardApp(folders, {}, clock=lambda: NOW)


@asynccontextmanager
async def open_board(folders, size=(100, 20)):
    board = OpenBoard(folders)
    async with board.app.run_test(size=size) as board.pilot:
        yield board


@pytest.fixture
def add(folders):
    with ExitStack() as stack:
        yield lambda name, folder="shop", **report: stack.enter_context(
            StandIn(folders, name, folders.home / folder, **report)
        )


@pytest.fixture
def night(add):
    todos = {"todos_done": 3, "todos_total": 5, "todo": "Round the basket's total once"}
    add("release notes", "site", state="done", text="The notes for 2.4 are in NEWS.md.", since=NOW - 1500, cost=0.08)
    add(
        "flaky tests",
        "api/.pi/worktrees/flaky",
        **{"text": "Find out why test_checkout fails one time in ten", "since": NOW - 4000, "cost": 2.4},
        **{"branch": "flaky", "todos_done": 1, "todos_total": 4, "todo": "Run it 200 times", "is_attached": True},
    )
    asking = {"state": "needs you", "text": PIN["text"], "pins": [PIN], "since": NOW - 720, "cost": 1.12}
    return add("rounding", branch="fix-rounding", **asking, **todos)


@pytest.mark.parametrize("size", [(100, 16), (50, 12)], ids=["wide", "narrow"])
def test_the_board_looks_right(snap_compare, folders, night, size):
    board = OpenBoard(folders)
    assert snap_compare(board.app, terminal_size=size, run_before=lambda pilot: board.until(lambda: is_whole(board)))


def is_whole(board):
    return len(getattr(board.app.screen, "_reports", ())) == 3


async def test_the_picture_in_the_manual_is_of_this_board(folders, night):
    """`PYTEST_PICTURES=1` draws it anew."""
    async with open_board(folders, (100, 16)) as board:
        await board.see("1 needs you · 1 working · 1 done")
        await board.pilot.pause()
        rows = [list(strip) for strip in board.app.screen._compositor.render_strips()]
    svg = runpy.run_path(str(ROOT / "scripts/screenshot.py"))["to_svg"](rows, "The board, with three sample runs")
    if os.environ.get("PYTEST_PICTURES"):
        PICTURE.write_text(svg)
    assert PICTURE.read_text() == svg


async def test_a_pin_is_answered_by_an_option_or_in_words(folders, night):
    async with open_board(folders) as board:
        await board.see("3/5 Round")
        await board.press("a", "down", "enter")
        await board.see("Sent to rounding.")
        await board.press("a", "end", "enter")
        await board.submit("Ask finance")
        await board.until(lambda: len(night.messages) == 2)
    assert night.messages == ["Re #2: To even", "Re #2: Ask finance"]


async def test_a_message_that_is_refused_is_offered_again(folders, add):
    run = add("solo", error="There is no key.")
    async with open_board(folders) as board:
        await board.see("solo")
        await board.press("m")
        await board.submit("my long message")
        await board.see("There is no key.")
        run.error = None
        await board.press("m", "enter")
        await board.see("Sent to solo.")
    assert run.messages == ["my long message"] * 2


async def test_stopping_asks_first_and_the_highlight_stays_with_its_run(folders, add):
    first, _ = add("first", since=1), add("second", since=2)
    async with open_board(folders) as board:
        await board.see("2 working")
        await board.press("j", "k")
        first.report["state"] = "done"
        await board.see("1 done")
        await board.press("x")
        await board.see("Stop first?")
        await board.press("enter", "x", "y", "enter")
        await board.see("Stopped first.")
        await board.until(lambda: "1 done" not in board.screen)
        await board.press("enter")
    assert board.app.chosen.name == "second"


async def test_a_hung_run_and_one_of_another_version_say_so_and_hide_no_other(folders, add):
    add("hung", is_hung=True), add("newer", protocol=0), add("[bold]fine\x1b[2J", state="done", text="[red]as it is")
    async with open_board(folders) as board:
        screen = await board.see("not answering")
        assert "runs pit 9.0" in screen and "[bold]fine" in screen and "[red]as it is" in screen
        await board.press("home", "enter")
        await board.see("Cannot attach to hung")


async def test_an_empty_board_says_how_to_start_a_run(folders):
    async with open_board(folders) as board:
        await board.see("No run is live")
        await board.press("enter", "a", "x", "down", "q")
        await board.until(lambda: board.app._exit)


async def test_an_answer_and_a_todo_are_shown_without_their_markdown(folders, add):
    answer = "## Fixed\n\n| File |\n|---|\n| a |\n\n`f(**a, **b)` is **exact**."
    add("shop", state="done", text=answer, todos_total=1, todo="Use `Money`")
    async with open_board(folders) as board:
        assert "0/1 Use Money" in await board.see("Fixed f(**a, **b) is exact.")
