"""The real drivers, on a pseudo-terminal."""

import signal

import pytest

from pi_textual.llm.messages import user_message
from pi_textual.sessions.store import SessionStore
from tests.fakes.terminal import Terminal

pytestmark = pytest.mark.usefixtures("either_way")


def test_keys_typed_ahead_reach_the_picker_and_then_the_editor(folders, server):
    with Terminal(folders, "--verbose") as terminal:
        terminal.see("sticky")
        terminal.send(b"\x1b[M#\xa0#/thinking\rhigh\rhello\r")
        terminal.see("Done.")
        assert server.last.texts("user") == ["hello"] and server.last.body["reasoning_effort"] == "high"


def test_what_an_editor_saves_in_another_encoding_is_kept(folders, server):
    editor = folders.home / "editor.sh"
    editor.write_text('printf "caf\\351 au lait" > "$1"\n')
    with Terminal(folders, env={"VISUAL": f"sh {editor}"}) as terminal:
        terminal.see("fake")
        terminal.send("\x07")
        terminal.see("caf\ufffd au lait")


def test_the_terminal_is_lent_and_taken_back(folders, server):
    editor = folders.home / "my editor"
    editor.write_text('#!/bin/sh\nprintf "your words: "; read words; test -n "$words" && echo " $words" >> "$1"\n')
    with Terminal(folders, env={"VISUAL": str(editor)}) as terminal:
        terminal.see("fake")
        terminal.send("\x1b[O")
        terminal.until(
            lambda: not any(cell.reverse for row in terminal._display.buffer.values() for cell in row.values())
        )
        terminal.paste("draft")
        terminal.send("\x07")
        terminal.see("Cannot run the editor")
        editor.chmod(0o755)
        terminal.send("\x07")
        terminal.see("your words:")
        assert terminal.is_restored
        terminal.send("edited\r")
        terminal.see("draft edited")

        # No shell could continue this job, so ctrl+z comes straight back.
        terminal.send("\x1a")
        terminal.until(lambda: terminal.output.count(b"\x1b[?2004h") == 4)
        terminal.process.send_signal(signal.SIGCONT)
        terminal.send("\x15\x04")
        assert terminal.wait() == 0 and terminal.is_restored
        assert terminal.output.count(b"\x1b[>4;2m") == terminal.output.count(b"\x1b[>4;0m") == 4


def test_keys_typed_while_starting_reach_the_session_picker(folders, server):
    for prompt in ("about apples", "about pears"):
        session = SessionStore(folders.agent_dir).create(folders.cwd)
        session.append_message(user_message(prompt))
        session.close()
    with Terminal(folders, "-r") as terminal:
        terminal.see("fake")
        terminal.send("apples\rgo on\r")
        terminal.see("Done.")
        assert server.last.texts("user") == ["about apples", "go on"]
