import pytest
from rich.cells import cell_len
from textual import events

from pi_textual.bundled.todos import setup
from pi_textual.bundled.todos.board import Board
from pi_textual.bundled.todos.drawing import Painter, call_row, result_rows, with_code
from pi_textual.bundled.todos.locales import labels_for
from pi_textual.bundled.todos.workers import Workers
from pi_textual.extensions import ToolResult
from tests.fakes.model_server import Answer
from tests.fakes.todos import Neighbour, after, batch, complete, create, defer, numbered, start, update
from tests.fakes.tui import matches_snapshot, open_pit

ENGLISH = labels_for("en")
LIVE = after(create("as it is now"))


def board_of(todos):
    board = Board()
    board.show(todos)
    return board


def drawn(board, width=60, height=5, workers=None):
    return [
        str(line)
        for line in Painter(ENGLISH, workers or Workers("s"), lambda task: None).panel(board, width, height, ["alt+t"])
    ]


def calling(*ops):
    return Answer(calls=[("todo", op) for op in ops])


def test_ids_show_only_beside_dependencies():
    todos = after(create("Draft"), create("Load"), create("Test"), complete(1), start(2, activeForm="loading"))
    assert drawn(board_of(todos)) == ["▾ ● Todos (1/3)", "├─ ✓ Draft", "├─ ◐ Load (loading)", "└─ ○ Test"]
    assert drawn(board_of(after(update(3, addBlockedBy=[2]), todos=todos)))[-1] == "└─ ○ #3 Test ⛓ #2"


def test_task_text_is_one_safe_line_that_gives_way_to_a_failed_owner():
    workers = Workers("s")
    workers.hear("1", "audit", "failed")
    todos = after(create("\x1b]0;title\x07[/b]\u202e a\n\tb" + "漢" * 99, owner="audit"), start(1))
    row = drawn(board_of(todos), workers=workers)[1]
    assert row.startswith("└─ ◐ [/b] a b漢") and row.endswith("… @audit ✗ failed") and cell_len(row) <= 60


def test_the_window_follows_the_work_until_it_is_scrolled():
    board = board_of(todos := after(start(10), todos=numbered(30)))
    assert drawn(board)[1:] == ["├─ ○ task 9", "├─ ◐ task 10", "├─ ○ task 11", "└─ ↑ 8 above · ↓ 19 below"]
    board.scroll(99)
    board.show(todos := after(update(1, owner="me"), todos=todos))
    assert drawn(board)[-2:] == ["├─ ○ task 30", "└─ ↑ 27 above"]
    board.show(after(complete(10), todos=todos))
    assert drawn(board)[1] == "├─ ○ task 1 @me"


@pytest.mark.parametrize("height", range(1, 8))
def test_the_panel_fits_any_height_and_keeps_the_current_task_in_view(height):
    lines = drawn(board_of(after(start(4), todos=numbered(5))), height=height)
    assert len(lines) <= height and any("◐ task 4" in line for line in lines)


def test_drawing_looks_only_at_the_rows_in_view():
    class Counting(Workers):
        lookups = 0

        def agent_of(self, task):
            self.lookups += 1

    drawn(board_of(numbered(1000)), height=12, workers=(workers := Counting("s")))
    assert workers.lookups == 10


@pytest.mark.parametrize(
    ("call", "row"),
    [
        (create("New"), "todo + New · ○ pending"),
        (start(1, subject="Renamed"), "todo → Renamed · ◐ in progress"),
        (complete(1), "todo → task 1 · ● completed"),
        ({"action": "delete", "id": 2}, "todo × task 2 · ⊘ deleted"),
        ({"action": "get", "id": 1}, "todo › task 1"),
        ({"action": "list", "status": "in_progress"}, "todo ☰ in progress"),
        ({"action": "clear"}, "todo ∅"),
        (batch(create("a"), create("b"), defer(1)), "todo batch · ○ 2 pending · ◌ 1 deferred"),
        (create("x" * 99), f"todo + {'x' * 34}… · ○ pending"),
    ],
)
def test_a_call_is_one_row_drawn_from_its_own_snapshot(call, row):
    result = ToolResult("text", after(call, todos=numbered(2)).to_json())
    assert str(call_row(call, result, LIVE, ENGLISH, 60)) == row and result_rows(call, result, False) is None
    assert str(result_rows(call, result, True)).startswith("text")


@pytest.mark.parametrize("call", [{}, {"action": [], "id": {}}, {"action": "list", "status": []}, {"ops": [1, {}]}])
def test_a_row_is_drawn_from_any_arguments(call):
    assert str(call_row(call, ToolResult("", {"tasks": 3}), LIVE, ENGLISH, 60)).startswith("todo")


def test_only_a_row_without_a_snapshot_takes_its_subject_from_the_live_list():
    for result in (None, ToolResult("Updated #1"), ToolResult("Blocked.", is_error=True)):
        assert str(call_row(start(1), result, LIVE, ENGLISH, 60)) == "todo → as it is now"
    not_found = ToolResult("Error: #1 not found", after().to_json(), is_error=True)
    assert str(call_row(start(1), not_found, LIVE, ENGLISH, 60)) == "todo → #1"


def test_a_refusal_that_pi_stored_is_drawn_as_one():
    result = ToolResult("Error: #9 not found", {**numbered(1).to_json(), "error": "#9 not found"})
    assert str(call_row(start(9), result, LIVE, ENGLISH, 60)) == "todo → #9"
    assert str(result_rows(start(9), result, False)) == "Error: #9 not found"


async def test_keys_the_mouse_and_the_size_of_the_screen_shape_the_panel(folders):
    async with open_pit(folders, calling(batch(*(create(f"task {n}.") for n in range(1, 16)))), size=(80, 50)) as pit:
        await pit.ask("go")
        await pit.see("↓ 5 below")
        await pit.pilot._post_mouse_events([events.MouseScrollDown], offset=(5, pit.row("task 3.")), times=2)
        await pit.see("↑ 2 above · ↓ 3 below")
        await pit.press("ctrl+o")
        assert "├─ ○ task 1." in await pit.see("└─ ○ task 15.")
        await pit.press("ctrl+o")
        for fold in (pit.click("Todos (0/15)"), pit.press("ctrl+shift+t"), pit.submit("/todos fold")):
            await fold
            assert "○ task" not in await pit.see("to expand")
            await pit.press("alt+t")
            await pit.see("▾ ● Todos")
        await pit.pilot.resize_terminal(80, 20)
        await pit.until(lambda: "below" in pit.screen and pit.row("Todos (0/15)") >= 10)
        await pit.pilot.resize_terminal(80, 24)
        await pit.press("ctrl+o")
        assert "├─ ○ task 1." in await pit.see("└─ ○ task 15.")
        await pit.press("ctrl+o")
        await pit.pilot.resize_terminal(80, 50)
        await pit.see("↓ 5 below")


def test_the_panel_of_a_plan_at_work(snap_compare, folders):
    neighbour = Neighbour()
    plan = "# Rounding\n- Find the cause\n- Fix the rounding\n- Audit the other totals\n- Add a test\n- Port it"
    work = complete(1), start(2, activeForm="asking about halves"), start(3, owner="audit"), update(4, addBlockedBy=[2])

    async def scene(pit):
        neighbour.pi.events.emit("plan:approved", {"id": "p", "plan": plan})
        neighbour.agent("failed", "audit")
        await pit.ask("carry on")

    replies = calling(*work, defer(5, "no Windows machine"))
    assert matches_snapshot(
        snap_compare, folders, scene, replies, size=(100, 36), bare=True, setups=[setup, neighbour.setup]
    )


@pytest.mark.parametrize("keys", [[], ["alt+t"]], ids=["window", "folded"])
def test_a_long_list_on_a_small_screen(snap_compare, folders, keys):
    async def scene(pit):
        await pit.ask("plan the migration")
        await pit.press(*keys)

    ops = [*(create(f"Migrate table {n}") for n in range(1, 31)), *map(complete, range(1, 5))]
    assert matches_snapshot(snap_compare, folders, scene, calling(batch(*ops)), bare=True, setups=[setup])


@pytest.mark.parametrize(
    ("subject", "shown", "code"),
    [
        ("Fix `a()` in `b.py`", "Fix a() in b.py", ["a()", "b.py"]),
        ("Quote `` `x` `` too", "Quote `x` too", ["`x`"]),
        ("A lone ` and *stars*", "A lone ` and *stars*", []),
    ],
)
def test_code_spans_are_drawn_as_code(subject, shown, code):
    text = with_code(subject, "accent")
    assert [text.plain[span.start : span.end] for span in text.spans if span.style == "mdCode"] == code
    assert drawn(board_of(after(create(subject))))[1] == f"└─ ○ {shown}"


async def test_the_report_is_in_plain_words_until_it_is_expanded(folders):
    async with open_pit(folders, calling(create("Survey"), start(1))) as pit:
        await pit.ask("go")
        assert "todo-owned" not in await pit.see("#1 Survey · nobody is working on it")
        await pit.click("still in progress")
        await pit.see("Run ended with 1 in_progress todo")


async def test_no_report_comes_while_a_job_will_wake_the_model(folders):
    job = Answer(calls=[("bash", {"command": "sleep 600", "background": True})])
    async with open_pit(folders, calling(create("Build"), start(1)), job) as pit:
        await pit.ask("go")
        assert "still in progress" not in await pit.see("Jobs (1)")
