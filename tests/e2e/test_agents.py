"""`pit --bg` and `pit agents`, with real runs."""

import os
import signal
import subprocess

import pytest

from pi_textual.runs.entries import live_entries
from tests.fakes.command import PIT, run_pit
from tests.fakes.git import git, repository
from tests.fakes.model_server import Answer
from tests.fakes.runs import is_gone, listed, reports, wait_until
from tests.fakes.terminal import Terminal

HOLD = Answer(calls=[("bash", {"command": "echo $$ > pid; sleep 300"})])
TODO = ("todo", {"action": "create", "subject": "Migrate"})
QUESTION = ("pin_for_user", {"action": "pin", "level": "action", "text": "Drop the table?", "options": ["Yes", "No"]})


def start(folders, *arguments, **options):
    done = run_pit(folders, "--bg", *arguments, **options)
    assert done.returncode == 0, done.stderr
    return done.stdout.strip()


def test_a_background_run_is_listed_answered_and_stopped(folders, server):
    repository(folders.cwd, branch="trunk")
    server.say(Answer(calls=[TODO, QUESTION]))
    run_id = start(folders, "--name", "schema", "go", stdin="piped words")
    wait_until(lambda: len(server.requests) == 2)
    [run] = listed(folders)
    assert run.pop("cost") > 0 and run == {
        **{"id": run_id, "name": "schema", "cwd": str(folders.cwd), "branch": "trunk", "state": "needs you"},
        **{"attached": False, "todos": {"done": 0, "total": 1}},
        "pins": [{"id": 1, "level": "action", "text": "Drop the table?", "options": ["Yes", "No"]}],
    }
    assert server.last.texts("user")[0] == "piped words\n\ngo"
    git(folders.cwd, "switch", "-qc", "other")
    assert run_pit(folders, "agents", "send", run_id[:6], "Re #1: No").returncode == 0
    wait_until(lambda: reports(folders)[0].pins == [] and reports(folders)[0].branch == "other")
    assert run_pit(folders, "agents").stdout.split("\t")[::2][:2] == [run_id, "schema"]
    assert run_pit(folders, "agents", "stop", "schema").stdout == "Stopped schema.\n"
    assert listed(folders) == []


@pytest.mark.parametrize("text", ["!touch made", "/quit", "--json"])
def test_a_message_is_never_a_command(folders, server, text):
    run_id = start(folders, "go")
    run_pit(folders, "agents", "send", run_id, text)
    wait_until(lambda: server.requests and server.last.texts("user")[-1] == text)
    assert not (folders.cwd / "made").exists()


def test_bg_with_continue_sends_to_the_live_run_and_refuses_flags_that_could_not_hold(folders, server):
    run_id = start(folders, "go")
    refused = run_pit(folders, "--bg", "-c", "--max-cost=1", "costly")
    assert refused.returncode == 2 and "--max-cost" in refused.stderr
    assert start(folders, "-c", "more") == run_id
    wait_until(lambda: server.requests and server.last.texts("user") == ["go", "more"])


@pytest.mark.parametrize(
    "arguments, file, said",
    [
        (["--no-such-flag", "go"], None, "Unknown option"),
        ([], None, "There is no prompt"),
        (["-p", "go"], None, "--bg cannot go with"),
        (["/nonsense"], None, "There is no command"),
        (["@missing.txt"], None, "missing.txt"),
        (["--model", "anthropic/claude-haiku-4-5", "go"], None, "ANTHROPIC_API_KEY"),
        (["go"], ".pi/settings.json", "--approve or --no-approve"),
        (["--approve", "go"], ".pi/extensions/broken.py", "a guard may be missing"),
    ],
)
def test_a_problem_of_start_up_is_reported_before_bg_returns(folders, server, arguments, file, said):
    if file:
        (folders.cwd / file).parent.mkdir(parents=True)
        (folders.cwd / file).write_text("{}")
    done = run_pit(folders, "--bg", *arguments)
    assert (done.returncode, done.stdout) == (2, "") and said in done.stderr
    assert not live_entries(folders) and not server.requests


def test_bg_returns_when_an_extension_asks_at_the_start(folders, server):
    gate = folders.home / "asks.py"
    gate.write_text("def setup(pi):\n    pi.on('session_start', lambda event, ctx: ctx.ui.confirm('Ready?'))\n")
    done = run_pit(folders, "--bg", "-e", str(gate), "go")
    assert "Attach to answer" in done.stderr and listed(folders)[0]["state"] == "needs you"
    with Terminal(folders, "agents", "attach", done.stdout.strip()) as terminal:
        terminal.see("Ready?")
        terminal.send("\r")
        terminal.see("Done.")


def test_bg_keeps_no_descriptor_of_the_script_open(folders, server):
    reader, writer = os.pipe()
    server.say(HOLD)
    subprocess.run([*PIT, "--bg", "go"], cwd=folders.cwd, input=b"", capture_output=True, pass_fds=[writer], check=True)
    os.close(writer)
    with os.fdopen(reader, "rb") as pipe:
        assert pipe.read() == b"" and reports(folders, "working")


def test_an_unknown_or_ambiguous_run_is_named(folders, server):
    ids = [start(folders, "go") for _ in range(2)]
    unknown, ambiguous = (run_pit(folders, "agents", "stop", each) for each in ("nobody", "project"))
    assert unknown.returncode == 2 and "No live run has the id or name nobody" in unknown.stderr
    assert ambiguous.returncode == 2 and all(each in ambiguous.stderr for each in ids)
    assert "needs a terminal" in run_pit(folders, "agents", "attach", ids[0]).stderr
    assert len(live_entries(folders)) == 2


def test_a_hung_run_is_still_listed_and_can_be_stopped(folders, server):
    server.say(HOLD)
    run_id = start(folders, "go")
    command = int(wait_until(lambda: (folders.cwd / "pid").exists() and (folders.cwd / "pid").read_text()))
    [entry] = live_entries(folders)
    os.kill(entry.pid, signal.SIGSTOP)
    done = run_pit(folders, "agents", "--json")
    assert run_id in done.stdout and "not answering" in done.stderr
    assert run_pit(folders, "agents", "stop", run_id).returncode == 0
    wait_until(lambda: is_gone(entry.pid) and is_gone(command))


def test_the_board_answers_a_pin_and_attaches_and_the_app_has_it_too(folders, server):
    server.say(Answer(calls=[QUESTION]), "Asked.", "Kept it.")
    start(folders, "--name", "schema", "go")
    with Terminal(folders, "agents") as terminal:
        terminal.see("Drop the table?")
        terminal.send("a\x1b[B\r")
        terminal.see("1 done")
        assert server.last.texts("user")[-1].endswith("No")
        terminal.send("\r")
        terminal.see("› go")
        start(folders, "--name", "second", "another job")
        terminal.send("/agents\r")
        terminal.see("2 done")
        assert "schema  this run" in terminal.screen
        terminal.send("\x1b[F\r")
        terminal.see("› another job")
        run_pit(folders, "agents", "stop", "second")
        assert terminal.wait() == 0 and terminal.is_restored
        assert b"stopped from another terminal" in terminal.output
