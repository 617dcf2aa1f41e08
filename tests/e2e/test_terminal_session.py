"""The app as a process: what it does to the terminal, and what it leaves there."""

import re
import signal

import pytest

from tests.fakes.model_server import API_KEY, Answer
from tests.fakes.runs import is_gone
from tests.fakes.terminal import Terminal


def extension(folders, source):
    (folders.agent_dir / "extensions").mkdir()
    (folders.agent_dir / "extensions/mine.py").write_text(source)


pytestmark = pytest.mark.usefixtures("either_way")


def test_quitting_leaves_the_last_answer_and_the_way_back(folders, server):
    server.say("The **answer**.")
    with Terminal(folders, "a question", env={"LINES": "5", "COLUMNS": "20"}) as terminal:
        assert "fake" in terminal.see("The answer.").split("\n")[23]
        terminal.send("\x04")
        assert terminal.wait() == 0
        assert terminal.is_restored
        left = terminal.output.rpartition(b"\x1b[?1049l")[2].decode()
    assert "The **answer**." in left
    with Terminal(folders, *re.search(r"pit (--session) (\S+)", left).groups()) as terminal:
        terminal.see("› a question")


@pytest.mark.parametrize("ending", [signal.SIGTERM, signal.SIGINT])
def test_a_signal_ends_everything_and_saves(folders, server, ending):
    server.say(Answer(calls=[("bash", {"command": "echo pid=$$; sleep 300"})]))
    with Terminal(folders, "go") as terminal:
        child = int(terminal.until(lambda: re.search(r"pid=(\d+)", terminal.screen))[1])
        terminal.process.send_signal(ending)
        assert terminal.wait() == 128 + ending
        assert terminal.is_restored
        terminal.until(lambda: is_gone(child))
    assert "toolResult" in next(folders.agent_dir.glob("sessions/*/*.jsonl")).read_text()


def test_a_crash_restores_the_terminal_and_logs_no_secret(folders, server):
    extension(
        folders,
        f"""
def setup(pi):
    @pi.command("crash")
    def crash(arguments, ctx):
        from textual._context import active_app
        def fail(key="{API_KEY}"):
            raise KeyError(key, "{API_KEY}")
        active_app.get().call_later(fail)
""",
    )
    with Terminal(folders, "/crash") as terminal:
        assert terminal.wait() == 1
        assert terminal.is_restored
    (log,) = (folders.data_dir / "crashes").iterdir()
    assert str(log).encode() in terminal.output
    assert "mine.py:7" in log.read_text()
    assert API_KEY not in log.read_text() + terminal.output.decode()


def test_stray_output_and_colour_stay_off_the_screen_and_alerts_reach_it(folders, server):
    extension(
        folders,
        """
import os
def setup(pi):
    @pi.on("agent_settled")
    def settled(event, ctx):
        print("stray print")
        os.system("echo stray child; echo stray error >&2")
        ctx.ui.alert("call\\x1b]2;x\\x07 me")
        ctx.ui.notify(f"settled {len(ctx.session.entries()) > 0}")
""",
    )
    with Terminal(folders, "go", env={"NO_COLOR": "1"}) as terminal:
        terminal.see("settled True")
        assert b"call me" not in terminal.output
        server.say(Answer("Later.", hold_after=1))
        terminal.send("again\r\x1b[O")
        terminal.see("Working")
        server.release()
        terminal.until(lambda: b"\x07\x1b]9;pit: call me\x1b\\" in terminal.output)
    assert b"stray" not in terminal.output
    assert not re.search(rb"\x1b\[(?:\d+;)*(?:[34][0-8]|9[0-7])[;m]", terminal.output)


def test_a_bad_flag_is_reported_on_a_restored_terminal(folders, server):
    with Terminal(folders, "--no-such-flag") as terminal:
        assert terminal.wait() != 0
        assert terminal.is_restored
    assert b"--no-such-flag" in terminal.output.rpartition(b"\x1b[?1049l")[2]
