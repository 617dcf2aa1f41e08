import asyncio
import json
import os
import runpy
import signal
import subprocess
import time
from contextlib import asynccontextmanager, suppress
from dataclasses import replace
from pathlib import Path
from xml.etree import ElementTree

import pytest

from pi_textual.bundled.demo import script
from pi_textual.bundled.demo.progress import Progress
from pi_textual.demo import demo_options
from pi_textual.resources.settings_table import KEEP_TOKENS
from pi_textual.sdk import Agent, RunStopped
from tests.fakes.command import PIT, RpcClient
from tests.fakes.terminal import Terminal
from tests.fakes.tui import RunningApp

REPORT = "all 3 tests pass"


@asynccontextmanager
async def demo(*setups):
    with demo_options(os.environ, is_attended=False) as options:
        async with Agent(replace(options, setups=[*options.setups, *setups])) as agent:
            agent.folder = options.cwd
            yield agent


def messages(agent, role):
    return [it["message"] for it in agent.session.branch() if it.get("message", {}).get("role") == role]


def said(agent):
    return json.dumps(messages(agent, "assistant"))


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
    assert [it["isError"] for it in results if it["toolName"] == "bash"] == [True, False, False]
    assert sum(it["isError"] for it in results) == 1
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
    async with demo() as agent:
        assert await agent.prompt(script.TASK) == script.WAITING
        assert REPORT in await agent.prompt(answer)
        assert reaction in said(agent)
        assert rule in (agent.folder / "basket.py").read_text()
        assert await agent.prompt("now write a poem") == script.AFTERWARDS


async def test_it_is_not_over_until_it_has_reported():
    async with demo() as agent:
        await agent.prompt(script.TASK)
        await agent.prompt("1")
        branch = list(agent.session.branch())
    report_at = next(at for at, entry in enumerate(branch) if REPORT in json.dumps(entry))
    assert (Progress(branch[:report_at]).is_over, Progress(branch).is_over) == (False, True)


async def test_a_question_that_was_dismissed_can_still_be_answered():
    async with demo() as agent:
        await agent.prompt(script.TASK)
        await agent.prompt("/unpin 1")
        assert "rounds to even" in await agent.prompt("2")


async def test_it_carries_on_after_being_stopped_at_every_call_and_steered():
    stopped_at, has_stopped = set(), asyncio.Event()

    def stop_once_each(pi):
        @pi.on("tool_call")
        async def hold(event, ctx):
            successes = sum(not it["isError"] for it in messages(agent, "toolResult"))
            if (point := (json.dumps(event.input), successes)) not in stopped_at:
                stopped_at.add(point)
                has_stopped.set()
                await asyncio.Event().wait()

    async with demo(stop_once_each) as agent:
        answer = ""
        while REPORT not in answer:
            has_stopped.clear()
            run = asyncio.create_task(agent.prompt("go on"))
            run.add_done_callback(lambda _: has_stopped.set())
            await has_stopped.wait()
            await agent.abort()
            with suppress(RunStopped):
                answer = await run
            assert answer != script.OFF_SCRIPT
        assert script.CARRYING_ON in said(agent)
        assert "3 passed, 0 failed" in json.dumps(messages(agent, "toolResult"))


async def test_steering_is_acknowledged_and_a_compaction_loses_nothing():
    async with demo() as agent:
        await agent.steer("use floats")
        assert await agent.prompt(script.TASK) == script.WAITING
        assert script.STEERED in said(agent)
        agent._client.settings.override(KEEP_TOKENS, 1)
        await agent._client.compact()
        assert REPORT in await agent.prompt("2")


async def test_it_claims_no_success_once_the_files_differ_from_its_script():
    async with demo() as agent:
        await agent.prompt(script.TASK)
        (agent.folder / "basket.py").write_text("")
        assert await agent.prompt("1") == script.OFF_SCRIPT


async def test_the_screen_says_that_it_is_scripted_and_a_click_answers(folders):
    with demo_options(os.environ, is_attended=True, pace=0) as options:
        async with RunningApp(options).opened((110, 32)) as pit:
            assert "scripted replies" in await pit.see("click an option")
            await pit.idle()
            await pit.type("!ls")
            assert "sends your answer" not in await pit.see("!ls")
            await pit.type("\x15")
            await pit.click("2 To even")
            await pit.see("enter sends your answer")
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
    svg = tool["to_svg"](await tool["play_demo"]())
    words = " ".join(each.text for each in ElementTree.fromstring(svg) if each.text)
    assert all(part in words for part in ("Pinned", "To even", "Todos", "TAX", "scripted"))
    assert not any(mark in svg for mark in ("url(", "href", "@import", "pit-demo-"))
