"""A run does not depend on its terminal."""

import json
import os
import re
import shlex
import signal
import stat
import sys
from pathlib import Path

import psutil
import pytest

from pi_textual.base.json_files import update_json
from pi_textual.runs.entries import live_entries
from tests.fakes.command import run_pit
from tests.fakes.model_server import Answer
from tests.fakes.runs import is_gone, kill_family, kill_runs, reports, wait_until
from tests.fakes.sandbox import needs_bubblewrap
from tests.fakes.terminal import PIT, Terminal

HOLD = Answer(calls=[("bash", {"command": "echo step-$((1+1)); until test -e proceed; do sleep 0.05; done"})])
QUESTION = Answer(calls=[("pin_for_user", {"action": "pin", "level": "action", "text": "Drop the table?"})])


def configure(folders, **settings):
    update_json(folders.agent_dir / "settings.json", lambda file: file.update(settings))


def extension(folders, source):
    (folders.agent_dir / "extensions").mkdir()
    (folders.agent_dir / "extensions/mine.py").write_text(source)


def leave_at_work(folders, server, *arguments, keys="", **options):
    server.say(HOLD)
    with Terminal(folders, *arguments, "go", **options) as terminal:
        terminal.see("step-2")
        terminal.send(keys)
        terminal.see(keys)
        terminal.hang_up()
        assert terminal.wait() == 128 + signal.SIGHUP


def stored(folders):
    return "".join(path.read_text() for path in folders.agent_dir.glob("sessions/*/*.jsonl"))


def test_after_a_hang_up_the_work_goes_on_and_continue_attaches_to_it(folders, server):
    leave_at_work(folders, server, keys="a draft")
    with Terminal(folders, "-c", size=(120, 30)) as terminal:
        terminal.see("a draft")
        terminal.until(lambda: "─" * 120 in terminal.screen and "fake" in terminal.screen.split("\n")[29])
        assert "step-2" in terminal.screen and "interrupted" not in terminal.screen.lower()
        assert terminal.title == "working · pit · project"
        assert all(mode in terminal.output for mode in (b"?1049h", b"?2004h", b"?1006h", b"?1004h", b">4;2m"))
        (folders.cwd / "proceed").touch()
        terminal.see("Done.")
        terminal.send("\x15\x04")
        assert terminal.wait() == 0 and terminal.is_restored
    assert len(server.requests) == 2 and len(list(folders.agent_dir.glob("sessions/*/*"))) == 1
    assert list((folders.data_dir / "runs").iterdir()) == []


def test_a_terminal_that_reads_nothing_holds_nothing_up_and_then_shows_the_end(folders, server):
    words = "".join(f"- `line_{number}` **of** many {'words ' * 25}\n" for number in range(60))
    calls = [("bash", {"command": f"true {number}"}) for number in range(12)]
    server.say(*[Answer(words, calls=[each], piece=150, pause=0.004) for each in calls], "The very end.")
    with Terminal(folders, size=(200, 60)) as terminal:
        terminal.see("fake")
        terminal.send("go\r")
        wait_until(lambda: reports(folders, "done"), 100)
        terminal.see("The very end.")
        # Far more was drawn than all buffers hold, had it been kept.
        assert len(terminal.output) < 1 << 20


def test_a_signal_ends_a_run_whose_terminal_reads_nothing(folders, server):
    server.say(*[Answer("**word** " * 3000, calls=[("bash", {"command": "true"})], piece=300, pause=0.002)] * 4, HOLD)
    with Terminal(folders, "go", size=(200, 60)) as terminal:
        wait_until(lambda: len(server.requests) == 5)
        app = terminal.app
        terminal.process.terminate()
        wait_until(lambda: is_gone(app.pid) and terminal.process.poll() is not None)
        assert terminal.process.returncode == 128 + signal.SIGTERM


def test_a_second_terminal_takes_over_with_the_open_dialog_and_the_first_is_told(folders, server):
    extension(folders, "def setup(pi):\n    pi.on('tool_call', lambda event, ctx: ctx.ui.confirm('Run it?'))\n")
    server.say(Answer(calls=[("bash", {"command": "true"})]))
    with Terminal(folders, "go") as first:
        first.see("Run it?")
        with Terminal(folders, "-c", size=(60, 20)) as second:
            second.see("Run it?")
            assert first.wait() == 0 and first.is_restored
            assert "taken over" in first.screen
            assert second.title.startswith("needs you")
            second.send("\r")
            second.see("Done.")


def test_an_idle_run_ends_with_its_terminal_unless_it_needs_the_user(folders, server):
    for prompt, stays in (("hello", False), ("ask", True)):
        server.say(*[QUESTION] * stays)
        with Terminal(folders, prompt) as terminal:
            terminal.see("Done.")
            terminal.until(lambda: not terminal.title.startswith("working"))
            app = terminal.app
            terminal.hang_up()
            terminal.wait()
        if not stays:
            wait_until(lambda app=app: is_gone(app.pid))
    with Terminal(folders, "-c") as terminal:
        terminal.see("Drop the table?")
        assert [each.pid for each in live_entries(folders)] == [app.pid]


def test_a_detached_run_exits_after_its_stay_which_is_longer_while_it_needs_the_user(folders, server):
    configure(folders, detach={"keepDone": 0, "keepWaiting": "1h"})
    server.say(QUESTION)
    asking = run_pit(folders, "--bg", "ask").stdout.strip()
    wait_until(lambda: len(server.requests) == 2)
    run_pit(folders, "--bg", "hello")
    wait_until(lambda: len(server.requests) == 3 and [each.id for each in live_entries(folders)] == [asking])
    run_pit(folders, "agents", "send", asking, "Re #1: keep it")
    wait_until(lambda: not live_entries(folders))
    assert "keep it" in stored(folders)


def test_detach_gives_the_shell_back_and_the_recap_is_there_on_return(folders, server):
    server.say(HOLD)
    with Terminal(folders, "go") as terminal:
        terminal.see("step-2")
        terminal.send("/detach\r")
        assert terminal.wait() == 0 and terminal.is_restored
        assert "pit -c" in terminal.screen
    (folders.cwd / "proceed").touch()
    assert not wait_until(lambda: reports(folders, "done"))[0].is_attached
    with Terminal(folders, *re.search(r"pit (agents) (attach) (\S+)", terminal.output.decode()).groups()) as terminal:
        terminal.see("Recap · finished")


@pytest.mark.parametrize("keys, ends", [("\r", True), ("\x1b[B\r", False)])
def test_quitting_in_mid_work_offers_to_detach(folders, server, keys, ends):
    server.say(HOLD)
    with Terminal(folders, "go") as terminal:
        terminal.see("step-2")
        terminal.send("\x04")
        terminal.see("Detach, and let it go on")
        terminal.send(keys)
        assert terminal.wait() == 0 and terminal.is_restored
    assert len(live_entries(folders)) == (0 if ends else 1)


def test_resume_shows_a_live_session_as_working_and_goes_to_it(folders, server):
    leave_at_work(folders, server, "--name", "the long job")
    with Terminal(folders, "--verbose") as terminal:
        terminal.see("sticky")
        idle = terminal.app
        terminal.send("/resume\r")
        assert "interrupted" not in terminal.see("working")
        terminal.send("\r")
        terminal.see("step-2")
        terminal.until(lambda: not psutil.pid_exists(idle.pid))
        terminal.process.terminate()
        assert terminal.wait() == 128 + signal.SIGTERM and not live_entries(folders)


def test_a_prompt_reaches_a_live_session_unless_its_flags_cannot_hold(folders, server):
    leave_at_work(folders, server)
    with Terminal(folders, "-c", "--no-tools", "--max-cost", "5", "be careful") as terminal:
        screen = terminal.see(" be careful")
        assert "without --no-tools, --max-cost." in screen and " 5\n" not in screen
        with Terminal(folders, "-c", "and then this") as terminal:
            terminal.see("and then this")
            (folders.cwd / "proceed").touch()
            terminal.until(lambda: len(server.requests) == 3)
    assert server.last.texts("user") == ["go", "and then this"]


def test_commands_get_the_agent_of_the_newest_terminal_but_not_its_keys(folders, server):
    leave_at_work(folders, server, env={"SSH_AUTH_SOCK": "/old", "DISPLAY": ":1", "MY_KEY": "first"})
    server.say(Answer(calls=[("bash", {"command": "echo got $SSH_AUTH_SOCK,$DISPLAY,$MY_KEY"})]))
    with Terminal(folders, "-c", env={"SSH_AUTH_SOCK": "/new", "MY_KEY": "second"}) as terminal:
        terminal.see("step-2")
        (folders.cwd / "proceed").touch()
        terminal.see("got /new,,first")


def test_a_terminal_with_fewer_colours_gets_none_that_it_lacks(folders, server):
    leave_at_work(folders, server)
    with Terminal(folders, "-c", env={"COLORTERM": ""}) as terminal:
        terminal.see("step-2")
    assert b"38;5;" in terminal.output and b"38;2;" not in terminal.output


def test_the_terminal_is_restored_when_the_app_is_killed(folders, server):
    with Terminal(folders, "go") as terminal:
        terminal.see("Done.")
        terminal.app.kill()
        assert terminal.wait() == 128 + signal.SIGKILL and terminal.is_restored
        assert "killed by SIGKILL" in terminal.screen
    assert live_entries(folders) == list((folders.data_dir / "runs").iterdir()) == []


def test_what_the_editor_had_saved_outlives_its_terminal(folders, server):
    editor = folders.home / "editor.sh"
    editor.write_text('echo saved words > "$1"; echo editing; read never\n')
    server.say(HOLD)
    with Terminal(folders, "go", env={"VISUAL": f"sh {editor}"}) as terminal:
        terminal.see("step-2")
        terminal.send("\x07")
        terminal.see("editing")
        terminal.hang_up()
        terminal.wait()
    with Terminal(folders, "-c") as terminal:
        terminal.see("saved words")


def test_the_work_goes_on_while_suspended_and_fg_returns_to_it(folders, server):
    server.say(HOLD, "Finished meanwhile.")
    with Terminal(folders, "--norc", "-i", command=["bash"], env={"PS1": "shell> "}) as terminal:
        terminal.send(f"{shlex.join(PIT)} go\r")
        terminal.see("step-2")
        terminal.send("\x1a")
        terminal.see("Stopped")
        assert b"goes on working" in terminal.output
        (folders.cwd / "proceed").touch()
        terminal.until(lambda: reports(folders, "done"))
        terminal.send("fg\r")
        terminal.see("Finished meanwhile.")
        terminal.send("typed")
        terminal.see(" typed")


def test_with_detaching_off_a_hang_up_ends_the_run(folders, server):
    configure(folders, detach={"enabled": False})
    server.say(HOLD)
    with Terminal(folders, "go") as terminal:
        terminal.see("step-2")
        assert [each.entry.pid for each in reports(folders, "working")] == [terminal.process.pid]
        terminal.send("/detach\r")
        terminal.see("detach.enabled is off")
        terminal.hang_up()
        terminal.wait()
    assert not live_entries(folders) and "toolResult" in stored(folders)


def test_only_the_user_reaches_the_socket_however_long_its_path(folders, server, monkeypatch):
    deep = folders._replace(agent_dir=folders.home / ("long" * 40) / "agent")
    (deep.data_dir / "runs").mkdir(mode=0o777, parents=True)
    server.install(deep)
    monkeypatch.setenv("PI_CODING_AGENT_DIR", str(deep.agent_dir))
    try:
        leave_at_work(deep, server)
        [entry] = live_entries(deep)
        assert [stat.S_IMODE(it.stat().st_mode) for it in (entry.socket.parent, entry.socket)] == [0o700, 0o600]
        with Terminal(deep, "-c") as terminal:
            terminal.see("step-2")
    finally:
        kill_runs(deep)


def test_a_run_with_no_socket_says_so_and_still_finishes_its_work(folders, server):
    folders.data_dir.mkdir()
    (folders.data_dir / "runs").touch()
    server.say(HOLD)
    with Terminal(folders, "go") as terminal:
        assert "cannot be listed" in terminal.see("step-2")
        app = terminal.app
        terminal.hang_up()
        terminal.wait()
    (folders.cwd / "proceed").touch()
    wait_until(lambda: is_gone(app.pid))
    assert "Done." in stored(folders)


@pytest.mark.parametrize(
    "change, said",
    [
        ("import pi_textual; pi_textual.__version__ = '9.0'", "9.0 is installed now"),
        ("from pi_textual.runs import link; link.PROTOCOL = 0", "cannot talk to"),
    ],
)
def test_another_version_says_so_and_the_run_goes_on(folders, server, change, said):
    leave_at_work(folders, server)
    with Terminal(folders, "-c", command=[sys.executable, "-c", f"{change}; {PIT[2]}"], size=(200, 24)) as terminal:
        terminal.see(said)
    (folders.cwd / "proceed").touch()
    wait_until(lambda: reports(folders, "done"))
    assert len(list(folders.agent_dir.glob("sessions/*/*"))) == 1


def test_a_terminal_that_has_the_focus_but_is_asleep_does_not_keep_the_call_away(folders, server):
    calls = folders.home / "calls"
    configure(folders, notifyCommand="cat >> calls")
    server.say("Seen.", "Missed.")
    with Terminal(folders, "go") as terminal:
        terminal.until(lambda: b"\x1b[c" in terminal.output)
        terminal.answers = False
        terminal.send("again\r")
        terminal.until(lambda: calls.exists() and calls.read_text())
    assert json.loads(calls.read_text())["text"] == "Done. Missed."


@pytest.mark.parametrize("at_first", ["echo 1", "echo", "exit 1"], ids=["shown", "old tmux", "no server"])
def test_a_tmux_that_shows_the_window_to_nobody_does_not_keep_the_call_away(folders, server, at_first):
    calls, tmux = folders.home / "calls", folders.home / "tmux"
    tmux.write_text(f"#!/bin/sh\n{at_first}\n")
    tmux.chmod(0o755)
    env = {"TMUX": "socket,1,0", "TMUX_PANE": "%7", "PATH": f"{folders.home}:{os.environ['PATH']}"}
    configure(folders, notifyCommand="cat >> calls")
    server.say("Seen.", "Missed.")
    with Terminal(folders, "go", env=env) as terminal:
        terminal.until(lambda: b"\x1b[c" in terminal.output)
        tmux.write_text('#!/bin/sh\ntest "$*" = "display-message -p -t %7 #{window_active_clients}" && echo 0\n')
        terminal.send("again\r")
        terminal.until(lambda: calls.exists() and calls.read_text())
    assert json.loads(calls.read_text())["text"] == "Done. Missed."


def test_a_crash_that_nobody_sees_calls_the_user(folders, server):
    configure(folders, notifyCommand="cat >> calls")
    crash = (
        "def crash(*_):\n    from textual._context import active_app\n    active_app.get().call_later(lambda: 1 / 0)\n"
    )
    extension(
        folders,
        f"{crash}def setup(pi):\n    pi.on('input', lambda event, ctx: event.text == 'now' and crash() or None)\n",
    )
    server.say(HOLD)
    run_pit(folders, "agents", "send", run_pit(folders, "--bg", "go").stdout.strip(), "now")
    wait_until(lambda: not live_entries(folders))
    assert "pit crashed" in json.loads((folders.home / "calls").read_text())["text"]


def shell_with_suspended_run(folders, server):
    server.say(HOLD)
    terminal = Terminal(folders, "--norc", "-i", command=["bash"], env={"PS1": "shell> "})
    terminal.send(f"{shlex.join(PIT)} go\r")
    terminal.see("step-2")
    terminal.send("\x1a")
    terminal.see("Stopped")
    return terminal


@pytest.mark.parametrize("before", ["", "bg; wait %1; "])
def test_killing_the_suspended_job_ends_the_run(folders, server, before):
    with shell_with_suspended_run(folders, server) as shell:
        front_end = shell.app
        shell.send(f"{before}kill %1\r")
        shell.until(lambda: not live_entries(folders) and is_gone(front_end.pid))


def test_killing_a_job_that_has_been_taken_over_leaves_the_run_alone(folders, server):
    with shell_with_suspended_run(folders, server) as shell, Terminal(folders, "-c") as terminal:
        terminal.see("step-2")
        front_end = shell.app
        shell.send("kill %1\r")
        shell.until(lambda: is_gone(front_end.pid))
        (folders.cwd / "proceed").touch()
        terminal.see("Done.")


def test_an_editor_that_is_open_during_a_take_over_can_still_save(folders, server):
    editor = folders.home / "editor.sh"
    editor.write_text('echo editing; read words; echo "$words" > "$1"\n')
    with Terminal(folders, "go", env={"VISUAL": f"sh {editor}"}) as first:
        first.see("Done.")
        first.send("\x07")
        first.see("editing")
        with Terminal(folders, "-c", size=(200, 24)) as second:
            file = re.search(r"later save is in (\S+)\.", second.see("prompt.md"))[1]
            first.send("late words\r")
            assert first.wait() == 0 and b"taken over" in first.output
    assert Path(file).read_text() == "late words\n"


def test_a_command_under_way_outlasts_a_hang_up_and_a_thread_does_not_hold_the_terminal(folders, server):
    source = """
import asyncio, threading
def setup(pi):
    @pi.command("slow")
    async def slow(arguments, ctx):
        ctx.ui.notify("begun")
        await asyncio.sleep(1.5)
        (ctx.cwd / "finished").touch()
    pi.register_command("thread", lambda arguments, ctx: threading.Timer(300, print).start())
"""
    extension(folders, source)
    with Terminal(folders, "--verbose") as terminal:
        terminal.see("sticky")
        terminal.send("/slow\r")
        terminal.see("begun")
        terminal.hang_up()
        terminal.wait()
    wait_until(lambda: not live_entries(folders))
    assert (folders.cwd / "finished").exists()
    with Terminal(folders, "/thread", "/quit") as terminal:
        app = terminal.app
        assert terminal.wait() == 0
    kill_family(app.pid)


@pytest.mark.parametrize("flags", [["--sandbox"], []])
def test_a_prompt_that_wants_the_sandbox_does_not_go_to_a_live_run_without_one(folders, server, flags):
    leave_at_work(folders, server)
    configure(folders, sandbox={"enabled": not flags})
    done = run_pit(folders, *flags, "--bg", "-c", "more")
    assert done.returncode and "without --sandbox. Nothing was sent" in done.stderr


@needs_bubblewrap
def test_going_from_the_sandbox_to_a_live_run_without_one_says_so(folders, server):
    leave_at_work(folders, server)
    with Terminal(folders, "--sandbox") as terminal:
        terminal.see("▣ sandbox")
        terminal.send("/resume\r")
        terminal.see("Sessions in this folder")
        terminal.send("\r")
        terminal.see("goes on without --sandbox")


@needs_bubblewrap
def test_a_live_run_that_has_the_sandbox_takes_such_a_prompt(folders, server):
    configure(folders, sandbox={"enabled": True})
    leave_at_work(folders, server)
    assert run_pit(folders, "--sandbox", "--bg", "-c", "more").returncode == 0
