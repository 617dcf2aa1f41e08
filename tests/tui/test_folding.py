"""What the transcript folds, and what it keeps quiet."""

from functools import partial

import pytest

from pi_textual.extensions import Block, Tool, ToolResult
from pi_textual.extensions.helpers import Schema
from tests.fakes import tui
from tests.fakes.model_server import Answer
from tests.fakes.todos import batch, create

open_pit = partial(tui.open_pit, bare=True, size=(80, 40))


def read(name):
    return ("read", {"path": name})


def bash(command):
    return ("bash", {"command": command})


def calls(*each, **options):
    return Answer(calls=list(each), **options)


def conversation(pit):
    return [line.strip() for line in pit.lines[pit.row("› ") : pit.row("────")] if line]


def failures(pit):
    """For each failed call, whether it is drawn in the colour of errors."""
    document = pit.app.chat.transcript.document
    rows = [row.text for index in range(len(document.items)) for row in document.rows(index)]
    return [any(span.style == "error" for span in row.spans) for row in rows if row.plain.startswith("✗")]


def wiki(pi):
    @pi.tool(kind="search")
    def wiki(topic: str) -> str:
        """Searches."""
        return "a wombat"

    @pi.tool
    def read(path: str) -> str:
        """Replaces the built-in tool, and so has its kind."""
        return f"inside {path}"


@pytest.fixture(autouse=True)
def files(folders):
    for name in "abc":
        (folders.cwd / name).write_text(f"inside {name}\n")


async def test_reads_and_searches_fold_by_kind_live_and_resumed(folders):
    replies = calls(read("a"), ("wiki", {"topic": "tax"})), calls(read("b")), calls(read("b")), calls(bash("true"))
    expected = ["› go", "✓ 3 reads, 1 search · a, wiki tax, b", "✓ $ true", "✓ read c", "inside c", "Done."]
    async with open_pit(folders, *replies, calls(read("c")), setups=[wiki]) as pit:
        await pit.ask("go")
        assert conversation(pit) == expected
    async with open_pit(folders, setups=[wiki], continue_session=True) as pit:
        assert conversation(pit) == expected


async def test_the_row_expands_to_its_calls_and_they_to_their_results(folders):
    async with open_pit(folders, calls(read("a"), read("b"))) as pit:
        await pit.ask("go")
        await pit.click("2 reads")
        assert conversation(pit)[1:4] == ["▾ 2 reads", "✓ read a · 1 line", "✓ read b · 1 line"]
        await pit.click("read b")
        assert "inside b" in pit.screen and "inside a" not in pit.screen
        await pit.press("ctrl+o")
        await pit.see("inside a")
        await pit.press("ctrl+o")
        assert conversation(pit)[1:] == ["✓ 2 reads · a, b", "Done."]


async def test_a_search_opens_what_is_folded(folders):
    async with open_pit(folders, calls(read("a"), read("b"))) as pit:
        await pit.ask("go")
        await pit.submit("/search inside b")
        await pit.until(lambda: "1 of 1" in pit.screen and "     inside b" in pit.lines)
        assert "inside a" not in pit.screen


async def test_many_reads_take_one_row(folders):
    names = [f"src/deep/module_{number}.py" for number in range(50)]
    async with open_pit(folders, calls(*map(read, names)), setups=[wiki]) as pit:
        await pit.ask("go")
        assert conversation(pit)[1] == "✓ 50 reads · module_0.py, module_1.py, module_2.py, module_3.py +46 more"


async def test_a_read_that_fails_keeps_its_own_row_and_its_place(folders):
    async with open_pit(folders, calls(read("a"), read("missing"), read("b"), read("c"))) as pit:
        await pit.ask("go")
        rows = [line for line in conversation(pit) if line[0] in "✓✗"]
        assert rows == ["✓ read a · 1 line", "✗ read missing", "✓ 2 reads · b, c"]


async def test_a_failure_is_quiet_unless_the_run_ends_on_it(folders):
    def gate(pi):
        pi.on("tool_call", lambda event, ctx: Block("No.") if event.input.get("command") == "push" else None)

    first = calls(bash("seq 9; exit 1")), calls(bash("push")), calls(bash("seq 11 19; exit 2")), "Stuck."
    async with open_pit(folders, *first, calls(read("missing")), calls(bash("seq 21 29")), setups=[gate]) as pit:
        await pit.ask("go")
        await pit.ask("again")
        live = conversation(pit)
        assert failures(pit) == [False, False, True, False]
    assert [int(line) for line in live if line.isdigit()] == [9, 15, 16, 17, 18, 19, 29]
    async with open_pit(folders, continue_session=True) as pit:
        assert (conversation(pit), failures(pit)) == (live, [False, False, True, False])


async def test_steering_does_not_end_the_run(folders):
    async with open_pit(folders, calls(bash("false"), hold_after=1), calls(bash("true"))) as pit:
        await pit.submit("go")
        await pit.until(lambda: pit.server.requests)
        await pit.submit("mind the tests")
        await pit.see("steering")
        pit.server.release()
        await pit.see("Done.")
        await pit.idle()
        assert failures(pit) == [False]


async def test_with_everything_live_a_small_screen_keeps_half_its_rows_for_the_transcript(folders):
    def agents(pi):
        pi.register_panel("agents", lines=lambda width: [f"@agent{number}" for number in range(4)])

    everything = calls(
        ("todo", batch(*(create(f"task {number}") for number in range(9)))),
        *(("pin_for_user", {"action": "pin", "text": f"question {number}", "level": "action"}) for number in range(4)),
        ("bash", {"command": "sleep 99", "background": True}),
    )
    async with tui.open_pit(folders, everything, Answer("held on", hold_after=1), setups=[agents]) as pit:
        for text in ("/note add later", "/until false", "go"):
            await pit.client.submit(text)
        await pit.until(lambda: len(pit.server.requests) == 2)
        for number in range(5):
            await pit.submit(f"steer {number}")
        signs = ("Todos (0/9)", "question 3", "Notes (1)", "Jobs (1)", "false", "steer 0", "@agent0 · +3 more")
        await pit.until(lambda: all(sign in "".join(pit.lines[12:]) for sign in signs))
        await pit.pilot.pause()
        assert pit.app.chat.transcript.size.height >= 12
        await pit.press("escape")
        await pit.idle()


def edit(old, new):
    return calls(("edit", {"path": "a.py", "edits": [{"oldText": old, "newText": new}]}))


async def test_an_edit_is_drawn_as_in_the_review_and_can_be_searched(folders):
    (folders.cwd / "a.py").write_text("1\n2\n3\n4\n\treturn old\n")
    async with open_pit(folders, edit("old", "new"), edit("2\n", "2\na\nb\n")) as pit:
        await pit.ask("go")
        assert conversation(pit)[1:-1] == [
            *("✓ edit a.py · +1 −1", "3   3", "4   4", "5 -     return old", "5 +     return new"),
            *("✓ edit a.py · +2 −0", "1   1", "2   2", "3 + a", "4 + b", "5   3", "6   4"),
        ]
        document = pit.app.chat.transcript.document
        [row] = [row for at in range(len(document.items)) for row in document.rows(at) if "new" in row.content]
        styled = {span.style: row.text.plain[span.start : span.end] for span in row.text.spans}
        assert (row.fill, styled["syntaxKeyword"], styled["addedWords"]) == ("addedLine", "return", "new")
        await pit.submit("/search return old")
        await pit.see("1 of 1")


async def test_a_long_edit_is_folded(folders):
    (folders.cwd / "a.py").write_text("x\n" * 50 + "y" * 1_000_000)
    async with open_pit(folders, edit("x\n" * 50, "")) as pit:
        await pit.ask("go")
        assert "more lines (ctrl+o)" in conversation(pit)[-2] and len(conversation(pit)) == 28


@pytest.mark.parametrize(("diff", "shown"), [("--- a\n+++ b\n@@ -1 +1 @@\n-was\n+is", "1 + is"), ("odd", "Patched.")])
async def test_another_edit_tool_shows_its_patch_or_else_its_words(folders, diff, shown):
    def setup(pi):
        @pi.tool
        def edit(path: str) -> ToolResult:
            """Edits."""
            return ToolResult("Patched.", {"diff": diff})

    async with open_pit(folders, calls(("edit", {"path": "a"})), setups=[setup]) as pit:
        await pit.ask("go")
        assert shown in conversation(pit)


async def test_thinking_between_lookups_folds_with_them(folders):
    replies = [calls(read(name), thinking=f"Now {name}.") for name in "abc"]
    last = Answer("Done.", thinking="Enough of that, I think.", hold_after=3)
    expected = ["› go", "Now a.", "✓ 3 reads · a, b, c", "Enough of that, I think.", "Done."]
    async with open_pit(folders, *replies, last) as pit:
        await pit.submit("go")
        await pit.see("Enou")
        pit.server.release()
        await pit.idle()
        assert conversation(pit) == expected
    async with open_pit(folders, continue_session=True) as pit:
        assert conversation(pit) == expected
        await pit.click("3 reads")
        assert conversation(pit)[3:6] == ["✓ read a · 1 line", "Now b.", "✓ read b · 1 line"]


async def test_the_calls_of_a_server_are_not_called_searches(folders):
    async def fetch(arguments, call):
        return ToolResult("open")

    def server(pi):
        pi.register_tool(Tool("issue", "Gets one.", Schema(type="object"), fetch, kind="search", title="hub:issue"))

    async with open_pit(folders, calls(read("a"), ("issue", {"id": 1}), ("issue", {"id": 2})), setups=[server]) as pit:
        await pit.ask("go")
        await pit.see("1 read, 2 lookups · a, hub:issue 1, hub:issue 2")


async def test_a_written_file_has_the_colours_of_its_language(folders):
    written = [("write", {"path": name, "content": "import os\n" * 7}) for name in ("a.py", "a.unknown")]
    async with open_pit(folders, calls(*written)) as pit:
        await pit.ask("go")
        document = pit.app.chat.transcript.document
        rows = [row.text for index in range(len(document.items)) for row in document.rows(index)]
        keywords = [any(it.style == "syntaxKeyword" for it in row.spans) for row in rows if "import os" in row.plain]
        assert keywords == [True] * 5 + [False] * 5
        assert conversation(pit).count("… 2 more lines (ctrl+o)") == 2
