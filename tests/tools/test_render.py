import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

from pi_textual.agent.tool import ToolResult
from pi_textual.base.text import sanitize
from pi_textual.tools.stored import result_of


@pytest.fixture
def row(run, tools):
    """The lines that a real call draws."""

    async def draw(name, expanded=False, **arguments):
        result, tool = await run(name, **arguments), tools[name]
        parts = (tool.render_call(arguments, result), tool.render_result(arguments, result, expanded))
        return "\n".join(part.plain for part in parts if part).split("\n")

    return draw


async def test_looking_takes_one_line_until_expanded(row, make):
    make("basket.py", "x\n" * 84)
    assert await row("read", path="basket.py") == ["read basket.py · 84 lines"]
    assert await row("read", path="basket.py", offset=3, limit=2) == ["read basket.py:3 · 2 of 84 lines"]
    assert await row("grep", pattern="x", limit=2, context=1) == ["grep x · 2+ matches"]
    assert await row("grep", pattern="y", path="basket.py") == ["grep y in basket.py · 0 matches"]
    assert await row("find", pattern="*.rs") == ["find *.rs · 0 paths"]
    assert await row("ls", expanded=True) == ["ls . · 1 item", "basket.py"]


async def test_long_changes_are_folded(row):
    assert (await row("write", path="f", content="x\n" * 50))[::6] == ["write f · 50 lines", "… 45 more lines (ctrl+o)"]


async def test_a_command_shows_the_end_of_its_output(row):
    folded = ["$ seq 37; exit 1 · exit 1", "… 32 earlier lines (ctrl+o)", "33", "34", "35", "36", "37"]
    assert await row("bash", command="seq 37; exit 1") == folded
    assert len(await row("bash", expanded=True, command="seq 37; exit 1")) == 38
    assert await row("bash", command="true") == ["$ true"]
    assert await row("bash", command="sleep 9", timeout=0.01) == ["$ sleep 9 · timed out"]
    *_, last, saved = await row("bash", command="seq 9000")
    assert last == "9000" and saved.startswith("Full output: /")


async def test_a_long_script_is_whole_when_expanded(row):
    script = "\n".join(f": step {n}" for n in range(9))
    assert await row("bash", command=script) == ["$ : step 0", ": step 1 …", ": step 8 · 9 lines"]
    assert ": step 5" in await row("bash", expanded=True, command=script)
    assert (await row("bash", command=f": {'x' * 5000}; : the end"))[0].endswith("x; : the end")


def test_results_that_pi_wrote(tools):
    bash = result_of({"content": "no\n\n\nCommand exited with code 2", "isError": True})
    assert tools["bash"].render_call({"command": "make"}, bash).plain == "$ make · exit 2"
    assert tools["bash"].render_result({}, bash, False).plain == "no"


def test_a_huge_result_folds_small(tools):
    huge = "x" * 1_000_000 + "\nx" * 20_000
    arguments = dict.fromkeys(("path", "command", "content", "pattern"), huge)
    result = ToolResult(huge, {"diff": "+1 " + huge})
    for tool in tools.values():
        body = tool.render_result and tool.render_result(arguments, result, False)
        assert len(tool.render_call(arguments, result)) + len(body or "") < 3000


TEXT = st.lists(st.sampled_from(["\x1b[2J", "\x07", "\r", "\n", "[/x]", "\ud83d", "\u202e", "+1 ", "a"])).map("".join)
VALUES = st.one_of(TEXT, st.none(), st.integers(), st.lists(TEXT, max_size=1))
KEYS = ["path", "command", "content", "pattern", "glob", "offset", "diff", "fullOutputPath", "fullOutputError"]
RECORDS = st.dictionaries(st.sampled_from(KEYS), VALUES)


@settings(suppress_health_check=[HealthCheck.function_scoped_fixture])
@given(RECORDS, st.builds(ToolResult, TEXT, RECORDS | VALUES, st.booleans()), st.booleans())
def test_anything_draws_as_clean_text(tools, arguments, result, expanded):
    for tool in tools.values():
        drawn = [tool.render_call(arguments, None), tool.render_call(arguments, result)]
        drawn.append(tool.render_result and tool.render_result(arguments, result, expanded))
        assert all(sanitize(text.plain) == text.plain for text in drawn if text)


async def test_a_long_note_of_the_sandbox_is_folded_and_the_error_stays(row):
    note = f"[Sandbox: {'only the project can be written. ' * 4}]"
    command = f"echo refused; echo '{note}'"
    assert (await row("bash", command=command))[1:] == ["refused", "… a note from the sandbox (ctrl+o)"]
    assert (await row("bash", expanded=True, command=command))[1:] == ["refused", note]
    assert (await row("bash", command="echo '[Sandbox: that was undone.]'"))[1:] == ["[Sandbox: that was undone.]"]
