import json
from functools import partial

from pi_textual.extensions import Tool, ToolResult
from tests.fakes import tui
from tests.fakes.model_server import Answer

open_pit = partial(tui.open_pit, bare=True)


def bash(command):
    return Answer(calls=[("bash", {"command": command})])


def conversation(pit):
    return [line for line in pit.lines[pit.row("› ") : pit.row("────")] if line]


async def test_a_resumed_session_looks_as_it_did_live(folders):
    (folders.cwd / "a.txt").write_text("old\n")
    edit = Answer("Editing.", [("edit", {"path": "a.txt", "edits": [{"oldText": "old", "newText": "new"}]})], "Hmm.")
    async with open_pit(folders, edit, bash("seq 9; exit 3"), "**Done**.", size=(80, 44)) as pit:
        await pit.ask("fix [/it]")
        await pit.submit("!!echo mine")
        await pit.see("✓ !! echo mine")
        live = conversation(pit)
    assert live == [
        *(" › fix [/it]", " Hmm.", " Editing.", " ✓ edit a.txt · +1 −1", "     1 - old", "     1 + new"),
        *(" ✗ $ seq 9; exit 3 · exit 3", "     … 4 earlier lines (ctrl+o)", *(f"     {n}" for n in range(5, 10))),
        *(" Done.", " ✓ !! echo mine · not sent to the model", "     mine"),
    ]
    async with open_pit(folders, size=(80, 44), continue_session=True) as pit:
        assert conversation(pit) == live


async def test_identical_calls_fold_into_one_row(folders):
    async with open_pit(folders, bash("echo a"), bash("echo a"), bash("echo a"), bash("echo b")) as pit:
        await pit.ask("go")
        assert conversation(pit)[1:5] == [" ✓ $ echo a ×3", "     a", " ✓ $ echo b", "     b"]
        assert pit.row("echo b") == pit.row("echo a") + 2


async def test_failures_that_differ_only_in_their_duration_fold_into_the_newest(folders):
    async with open_pit(folders, *[bash("echo >>n; echo took $(grep -c '' n)s; false")] * 3) as pit:
        await pit.ask("go")
        assert conversation(pit)[1].endswith("×3") and conversation(pit)[2] == "     took 3s"


async def test_a_running_command_shows_its_tail_and_time_and_then_that_it_was_interrupted(folders):
    async with open_pit(folders, bash("echo $((6*7)); sleep 99")) as pit:
        await pit.submit("go")
        await pit.see("     42")
        pit.clock.advance(75)
        screen = await pit.see("● $ echo $((6*7)); sleep 99 · 1m15s")
        assert "Working 1m15s · esc to stop" in screen
        await pit.submit("and then")
        await pit.see("↳ steering: and then")
        await pit.press("escape")
        await pit.idle()
        assert conversation(pit)[1:] == [" ⊘ $ echo $((6*7)); sleep 99 · interrupted", "     42"]
        assert "Working" not in pit.screen


async def test_work_that_a_crash_cut_off_shows_as_interrupted(folders):
    async with open_pit(folders, bash("true")) as pit:
        await pit.ask("go")
    path = pit.client.snapshot.session.path
    lines = path.read_text().splitlines(keepends=True)
    cut = next(n for n, line in enumerate(lines) if json.loads(line).get("message", {}).get("role") == "toolResult")
    path.write_text("".join(lines[:cut]))
    async with open_pit(folders, continue_session=True) as pit:
        assert "⊘ $ true · interrupted" in pit.screen
        assert "The run was interrupted here" in pit.screen


async def test_a_retry_counts_down_and_then_replaces_the_failure(folders):
    settings = {"retry": {"baseDelayMs": 30_000}}
    async with open_pit(folders, Answer("Overloaded", status=529), "Back.", settings=settings, size=(140, 24)) as pit:
        await pit.submit("go")
        await pit.see("Retry 1/3 in 30s")
        pit.clock.advance(10)
        await pit.see("Retry 1/3 in 20s")
        assert "Overloaded" in pit.lines[pit.row("Retry 1/3")]
        pit.client.retry_now()
        await pit.idle()
        assert conversation(pit) == [" › go", " Back."]


async def test_a_final_error_stays(folders):
    async with open_pit(folders, Answer("bad [/key]", status=401), size=(200, 24)) as pit:
        await pit.ask("go")
        await pit.ask("again")
        assert pit.lines[pit.row("bad [/key]")].startswith(" ✗ ")


async def test_binary_output_and_control_codes_are_cleaned(folders):
    command = r"printf 'a\033[2J\033[?1049l\377\000b\n10%%\r99%%\n'"
    async with open_pit(folders, bash(command), "x\x1b[2J\x1b]2;t\x07y") as pit:
        await pit.ask("go")
        assert conversation(pit)[2:] == ["     a\ufffdb", "     99%", " xy"]


async def test_a_tool_whose_renderers_fail_is_drawn_plainly(folders):
    async def count(arguments, call):
        return ToolResult("\n".join(f"row {n}" for n in range(8)))

    def setup(pi):
        broken = {"render_call": lambda *_: 1 / 0, "render_result": lambda *_: 1 / 0}
        pi.register_tool(Tool("count", "Counts.", {"type": "object"}, count, **broken))

    async with open_pit(
        folders, Answer(calls=[("count", {"to": 8, "by": "[b]"})]), setups=[setup], size=(80, 40)
    ) as pit:
        await pit.ask("go")
        assert " ✓ count to=8 by=[b]" in pit.lines
        assert "… 3 more lines" in pit.screen
        await pit.click("count to")
        assert "row 7" in pit.screen


async def test_a_call_shows_while_its_arguments_arrive(folders):
    write = Answer(calls=[("write", {"path": "big.txt", "content": "line\n" * 200})], hold_after=20)
    async with open_pit(folders, write) as pit:
        await pit.submit("go")
        await pit.see("○ write big.txt")
        pit.server.release()
        await pit.see("✓ write big.txt · 200 lines")


async def test_the_footer_counts_tokens_cost_and_context(folders):
    async with open_pit(folders, Answer("Hi.", input_tokens=26_000, output_tokens=1200), size=(160, 24)) as pit:
        await pit.ask("go")
        pit.ui.set_status("job", "build [ok]\n")
        await pit.see("build [ok]")
        assert pit.lines[-1].endswith("↑26k ↓1.2k · $0.06 · 14% of 200k · fake · medium")
        await pit.pilot.resize_terminal(12, 4)
        assert pit.lines[-1].strip() == "fake"


async def test_a_cache_miss_is_mentioned_if_asked_for(folders):
    hit, miss = Answer("Hit.", input_tokens=100, cached_tokens=29_900), Answer("Miss.", input_tokens=31_000)
    async with open_pit(folders, hit, hit, miss, settings={"showCacheMissNotices": True}) as pit:
        for _ in range(3):
            await pit.ask("go")
        assert pit.screen.count("cache miss") == 1
        assert pit.row("cache miss") > pit.row("Miss.")


async def test_an_answer_that_stays_empty_is_named_once(folders):
    async with open_pit(folders, "", "", "") as pit:
        await pit.ask("hello")
        assert (await pit.see("reply was empty")).count("empty") == 1


async def test_an_answer_that_was_continued_is_not_called_cut_off(folders):
    async with open_pit(folders, Answer("First half", truncated=True), "second half") as pit:
        await pit.ask("hello")
        assert "cut off" not in await pit.see("second half")
