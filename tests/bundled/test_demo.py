import asyncio
import json
import os
import runpy
import signal
import subprocess
import time
from contextlib import asynccontextmanager
from dataclasses import replace
from pathlib import Path
from xml.etree import ElementTree

import pytest

from pi_textual.bundled.demo import script
from pi_textual.bundled.demo.progress import Progress
from pi_textual.demo import demo_options
from pi_textual.extensions import text_of
from pi_textual.resources.settings_table import KEEP_TOKENS
from pi_textual.runtime.wiring import connect
from tests.fakes.command import PIT, RpcClient
from tests.fakes.runtime import ScriptedAgent, ScriptedUser, until
from tests.fakes.terminal import Terminal
from tests.fakes.tui import RunningApp

REPORT = "all 3 tests pass"


class Tour(ScriptedAgent):
    async def say(self, text):
        """Gives the model's last words, once the job has reported too."""
        await self.submit(text)
        await self.client.wait_for_work()
        return self.said[-1]

    @property
    def said(self):
        messages = (entry.get("message", {}) for entry in self.session.branch)
        return [text_of(it["content"]) for it in messages if it.get("role") == "assistant"]

    @property
    def reports(self):
        """The rows of the job and of the check."""
        rows = (it.get("details") for it in self.session.branch if it["type"] == "custom_message")
        return [(row["label"], row["state"]) for row in rows if row and "label" in row]

    @property
    def basket(self):
        return self.client.options.cwd / "basket.py"


@asynccontextmanager
async def demo(*setups, audit_seconds=0):
    with demo_options(os.environ, is_attended=False) as options:
        env = options.env | {"AUDIT_SECONDS": str(audit_seconds)}
        client = connect(replace(options, env=env, setups=[*options.setups, *setups]), ui := ScriptedUser())
        try:
            await client.start()
            yield Tour(client, None, ui)
        finally:
            await client.close()


def everything_in(folders):
    return {path: path.is_file() and path.read_bytes() for path in folders.home.parent.rglob("*")}


def test_it_runs_to_the_end_whatever_is_given_and_leaves_no_trace(folders):
    (folders.agent_dir / "extensions").mkdir()
    (folders.agent_dir / "extensions/mine.py").write_text("raise SystemExit('loaded')")
    (folders.agent_dir / "settings.json").write_text("{broken")
    before = everything_in(folders)
    argv = [*PIT, "--demo", "--mode", "json", "-c", "--model", "none", "@missing", "my own prompt"]
    env = {**os.environ, "PI_STICKY_DISABLE": "1", "PI_CODING_AGENT_DIR": str(folders.agent_dir)}
    endless_input, writer = os.pipe()
    done = subprocess.run(argv, cwd=folders.cwd, env=env, stdin=endless_input, capture_output=True, text=True)
    os.close(endless_input)
    os.close(writer)
    assert (done.returncode, done.stderr) == (0, "")
    results = [it for it in map(json.loads, done.stdout.splitlines()) if it["type"] == "tool_execution_end"]
    assert {it["toolName"] for it in results} == {"todo", "bash", "read", "edit", "pin_for_user"}
    assert not any(it["isError"] for it in results)
    story = ["All done!", "FAILED test_whole_cents", "I spoke too soon", "Replying to pin #1", REPORT]
    assert sorted(story, key=done.stdout.index) == story
    assert "1,200 orders were undercharged; 120 should" in done.stdout
    assert REPORT in done.stdout
    assert "my own prompt" not in done.stdout
    assert everything_in(folders) == before


def test_its_folder_goes_even_if_pit_is_killed(folders):
    temporary = Path(os.environ["TMPDIR"])
    with RpcClient(folders, "--demo") as client:
        client.ask("get_state")
        assert list(temporary.glob("*/shop/.git"))
        client.process.send_signal(signal.SIGKILL)
    while list(temporary.iterdir()):
        time.sleep(0.02)


@pytest.mark.parametrize(
    ("answer", "choice"),
    [
        ("Half up ", script.HALF_UP),
        ("1", script.HALF_UP),
        (" 2", script.TO_EVEN),
        ("Half up no wait, banker's rounding", script.TO_EVEN),
        ("2.", script.TO_EVEN),
        ("Re #1: option 2 please", script.TO_EVEN),
        ("to even, not half up", script.TO_EVEN),
        ("don't round up", None),
        ("up to you", None),
        ("ask the 2 accountants, or update the setup", None),
        ("", None),
    ],
)
def test_an_answer_is_understood_by_its_words(answer, choice):
    assert script.understood(answer) == choice


@pytest.mark.parametrize(
    ("answer", "rule", "reaction"),
    [("Re #1: To even", "ROUND_HALF_EVEN", "To even it is"), ("Re #1: you decide", "ROUND_HALF_UP", "your own words")],
)
async def test_it_waits_for_the_answer_and_acts_on_it(answer, rule, reaction):
    async with demo() as tour:
        assert await tour.say(script.TASK) == script.WAITING
        assert (tour.reports[0], tour.reports[-1]) == (("job 1", "done"), ("until", "failed"))
        assert REPORT in await tour.say(answer)
        assert reaction in str(tour.said)
        assert rule in tour.basket.read_text()
        assert tour.ui.panel("until") == [f"✓ Until {script.CHECK} · passed"]
        assert await tour.say("now write a poem") == script.AFTERWARDS


async def test_it_is_not_over_until_it_has_reported():
    async with demo() as tour:
        await tour.say(script.TASK)
        await tour.say("1")
        branch = list(tour.session.branch)
    report_at = next(at for at, entry in enumerate(branch) if REPORT in json.dumps(entry))
    assert (Progress(branch[:report_at]).is_over, Progress(branch).is_over) == (False, True)


async def test_a_question_that_was_dismissed_can_still_be_answered():
    async with demo() as tour:
        await tour.say(script.TASK)
        await tour.say("/unpin 1")
        assert "rounds to even" in await tour.say("2")


async def test_it_carries_on_after_being_stopped_at_every_call():
    stopped_at, has_stopped = set(), asyncio.Event()

    def stop_once_each(pi):
        @pi.on("tool_call")
        async def hold(event, ctx):
            if (point := json.dumps(event.input)) not in stopped_at:
                stopped_at.add(point)
                has_stopped.set()
                await asyncio.Event().wait()

    async with demo(stop_once_each) as tour:
        while REPORT not in str(tour.said):
            has_stopped.clear()
            await tour.submit("/next")
            work = asyncio.create_task(tour.client.wait_for_work())
            work.add_done_callback(lambda _: has_stopped.set())
            await has_stopped.wait()
            await tour.client.abort_and_go_on()
            await work
            assert script.OFF_SCRIPT not in tour.said
        assert script.CARRYING_ON in str(tour.said)
        assert len(stopped_at) > 10 and "ROUND_HALF_UP" in tour.basket.read_text()


async def test_it_waits_for_the_audit_and_starts_one_again_that_was_stopped():
    async with demo(audit_seconds=3000) as tour:
        await tour.prompt(script.TASK)
        await tour.prompt("/next")
        assert tour.said[-1].endswith("when the audit ends.") and "wake the agent" in tour.ui.panel("demo")[0]
        await tour.client.interrupt()
        assert "carries on" in tour.ui.panel("demo")[0]
        tour.basket.with_name("audit.py").write_text("")
        assert await tour.say("/next") == script.WAITING
        assert tour.reports[:2] == [("job 1", "interrupted"), ("job 2", "done")]


async def test_steering_is_acknowledged_and_a_compaction_loses_nothing():
    async with demo() as tour:
        await tour.submit(script.TASK)
        assert await tour.say("use floats") == script.WAITING
        assert script.STEERED in str(tour.said)
        tour.client.settings.override(KEEP_TOKENS, 1)
        await tour.client.compact()
        assert REPORT in await tour.say("2")


async def test_it_claims_no_success_once_the_files_differ_from_its_script_and_says_so_once():
    async with demo() as tour:
        await tour.say(script.TASK)
        tour.basket.write_text("")
        assert await tour.say("1") == script.OFF_SCRIPT
        assert tour.said.count(script.OFF_SCRIPT) == 1


async def test_the_next_step_from_a_dead_end_is_to_start_over():
    async with demo() as tour:
        await tour.say(script.TASK)
        tour.basket.write_text("")
        await tour.say("1")
        await tour.submit("/next")
        await until(lambda: script.WAITING in tour.said and script.OFF_SCRIPT not in tour.said)


async def test_enter_alone_leads_to_the_review(folders):
    with demo_options(os.environ, is_attended=True, pace=0) as options:
        async with RunningApp(options).opened() as pit:
            assert "Round half a cent" in await pit.see("enter answers Half up · type 2 for To even")
            await pit.press("enter")
            assert f"✓ Until {script.CHECK} · passed" in await pit.see("enter opens the review")
            assert "Extension" not in pit.screen
            await pit.press("enter")
            assert "(1 - TAX)" in await pit.see("This session · 2 files")


async def test_the_screen_says_that_it_is_scripted_and_a_click_answers(folders):
    with demo_options(os.environ, is_attended=True, pace=0) as options:
        async with RunningApp(options).opened((110, 32)) as pit:
            assert "scripted replies" in await pit.see("enter answers")
            await pit.idle()
            await pit.type("!ls")
            assert "!ls" in await pit.see("enter runs it")
            await pit.type("\x15")
            await pit.click("2 To even")
            await pit.see("enter sends it")
            await pit.press("enter")
            assert "scripted replies" in await pit.see("rounds to even")
            await pit.idle()
            await pit.submit("/login ")
            await pit.see("The demo saves nothing")
            elsewhere = folders.cwd / "other.jsonl"
            elsewhere.write_text(
                json.dumps({"type": "session", "version": 3, "id": "a", "cwd": str(folders.cwd)}) + "\n"
            )
            await pit.submit(f"/import {elsewhere} ")
            await pit.see("The demo opens no other session")
            await pit.submit("/new")
            await pit.see(script.WAITING)
            assert "ROUND_HALF" not in (options.cwd / "basket.py").read_text()


def test_the_first_run_offers_the_demo_and_comes_back_from_it(folders):
    before = everything_in(folders)
    with Terminal(folders) as terminal:
        terminal.see("See the demo")
        terminal.send("\x1b[A\r")
        terminal.see("scripted replies")
        terminal.send("\x04")
        terminal.until(lambda: b"That was the demo" in terminal.output)
        terminal.see("Welcome to pit")
        terminal.send("\x04")
        assert terminal.wait() == 0
        assert terminal.is_restored
    assert everything_in(folders) == before | {folders.data_dir: False, folders.data_dir / "runs": False}


async def test_the_screenshot_shows_the_demo_and_refers_to_nothing_outside():
    tool = runpy.run_path(str(Path(__file__).parents[2] / "scripts/screenshot.py"))
    svg = tool["to_svg"](await tool["play_demo"](pace=0))
    words = " ".join(each.text for each in ElementTree.fromstring(svg) if each.text)
    assert all(part in words for part in ("Pinned", "To even", "Todos", "All done!", "FAILED", "scripted"))
    assert not any(mark in svg for mark in ("url(", "href", "@import", "pit-demo-"))
