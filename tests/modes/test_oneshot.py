import json
import os
import select
import signal
import subprocess
import time

import pytest

from pi_textual import __version__
from pi_textual.arguments import parse_arguments
from pi_textual.base.errors import PitError
from pi_textual.base.json_files import update_json
from tests.fakes.command import PIT, run_pit
from tests.fakes.model_server import Answer
from tests.fakes.sessions import stored, user, write_session

SHORT = """
from pi_textual.extensions import Finish, Model, TextDelta
class Short:
    async def stream(self, request):
        yield TextDelta("half")
        yield Finish("length")
def setup(pi):
    pi.register_provider("short", Short(), [Model("short", "it")])
"""
NOISY = """
import atexit, os, sys
print("noise")
atexit.register(lambda: print("loaded:", *sys.modules))
def setup(pi):
    pi.register_flag("mine", "a flag of my own")
    pi.on("turn_end", lambda *_: os.system("echo more noise"))
"""


def test_print_mode_joins_its_inputs_prints_the_answer_alone_and_loads_little(folders, server):
    (folders.cwd / "noisy.py").write_text(NOISY)
    (folders.cwd / "a b.txt").write_text("from the file")
    server.say(Answer("Looking.", calls=[("bash", {"command": "true"})]), "The answer.")
    done = run_pit(folders, "-p", "-e", "noisy.py", "--mine", "@a b.txt", "the question", stdin="from the pipe")
    assert (done.returncode, done.stdout) == (0, "The answer.\n")
    assert all(part in server.last.texts("user")[0] for part in ("from the pipe", "from the file", "the question"))
    loaded = set(done.stderr.partition("loaded:")[2].split())
    unneeded = {
        "textual",
        "anthropic",
        "openai",
        "pydantic",
        "pydantic_core",
        "wcwidth",
        "rapidjson",
        "git",
        "yaml",
        "PIL",
        "html",
    }
    assert "httpx" in loaded and not loaded & unneeded


def test_json_mode_prints_the_header_then_events_and_fails_with_the_cause(folders, server):
    server.say(Answer("The key is wrong.", status=401))
    done = run_pit(folders, "--mode", "json", "go")
    records = [json.loads(line) for line in done.stdout.splitlines()]
    assert (records[0]["type"], records[-1]) == ("session", {"type": "agent_settled", "aborted": False})
    assert done.returncode == 1 and "The key is wrong." in done.stderr


def test_an_open_pipe_is_said_to_be_waited_for_and_a_signal_saves_the_run(folders, server):
    server.say(Answer("some words " * 9, hold_after=4))
    pipes = dict.fromkeys(("stdin", "stdout", "stderr"), subprocess.PIPE)
    with subprocess.Popen([*PIT, "--mode", "json", "go"], cwd=folders.cwd, text=True, **pipes) as process:
        assert "waiting for standard input" in process.stderr.readline()
        process.stdin.close()
        next(line for line in process.stdout if "text_delta" in line)
        process.send_signal(signal.SIGTERM)
        assert process.wait() == 143
    assert stored(next(folders.agent_dir.rglob("*.jsonl")))[-1]["message"]["stopReason"] == "aborted"


@pytest.mark.parametrize(
    "arguments, said",
    [(["-p", "go"], "API key"), (["-p", "@missing"], "missing"), (["-p", "--nope", "go"], "Unknown option: --nope")],
)
def test_what_keeps_pit_from_starting_is_one_line(folders, arguments, said):
    done = run_pit(folders, *arguments)
    assert done.returncode != 0 and said in done.stderr and done.stderr.count("\n") == 1


def test_version_help_models_and_export(folders, server):
    (folders.cwd / "noisy.py").write_text(NOISY)
    path = write_session(folders.cwd / "s.jsonl", folders.cwd, user("exported words"))
    assert run_pit(folders, "--version").stdout == f"{__version__}\n"
    assert "a flag of my own" in run_pit(folders, "-e", "noisy.py", "--help").stdout
    assert run_pit(folders, "--list-models", "gemini").stdout.split("\n")[1].split()[:3] == ["gemini", "fake", "200k"]
    assert run_pit(folders, "--export", path, "out.html").returncode == 0
    assert "exported words" in (folders.cwd / "out.html").read_text()


def test_a_flag_that_is_taken_is_warned_of(folders, server):
    flags = ["verbose", "tui-mode", "until", "mine"]
    (folders.cwd / "a.py").write_text(f"def setup(pi):\n    for name in {flags}: pi.register_flag(name, 'my own')")
    server.say("The answer.")
    done = run_pit(folders, "-p", "-e", "a.py", "go")
    assert done.stdout == "The answer.\n" and "--mine" not in done.stderr
    assert all(f"a.py and pit both have --{name}; pit keeps it." in done.stderr for name in flags[:2])
    assert "until and a.py both have --until; each is given it." in done.stderr
    helped = run_pit(folders, "-e", "a.py", "--help")
    assert helped.stdout.count("my own") == 1 and "both have --verbose" in helped.stderr


def test_arguments_keep_their_order_and_dashes():
    args, words = parse_arguments(["one", "-t", "-write", "--theirs", "two", "-nc", "--", "-p"])
    assert (args.tools, args.no_context_files, args.print) == (["-write"], True, False)
    assert words == ["one", "--theirs", "two", "--", "-p"]


@pytest.mark.parametrize(
    "argv", ["-c --fork x", "--fork x --no-session", "-c --session-id x", "--api-key k", "--mode x"]
)
def test_contradictory_arguments_are_refused(argv):
    with pytest.raises(PitError):
        parse_arguments(argv.split())


def test_an_answer_cut_off_again_and_again_is_printed_and_fails(folders):
    (folders.cwd / "short.py").write_text(SHORT)
    done = run_pit(folders, "-p", "-ne", "-e", "short.py", "--model", "short/it", "go")
    assert (done.returncode, done.stdout) == (1, "half" * 4 + "\n") and "cut off" in done.stderr


@pytest.mark.parametrize(
    "script, said",
    [('"$@" >&-', "output is closed"), ('mkdir gone; cd gone; rmdir ../gone; "$@"', "folder no longer exists")],
)
def test_a_closed_output_or_a_deleted_folder_is_named(folders, script, said):
    done = subprocess.run(["sh", "-c", script, "sh", *PIT, "-p", "go"], cwd=folders.cwd, capture_output=True, text=True)
    assert done.returncode == 2 and said in done.stderr and done.stderr.count("\n") == 1


@pytest.mark.parametrize("is_blocking", [True, False])
def test_a_reader_that_stalls_is_waited_for_until_a_signal(folders, is_blocking):
    (folders.cwd / "short.py").write_text(SHORT)
    reader, writer = os.pipe()
    os.set_blocking(writer, is_blocking)
    command = [*PIT, "--mode", "json", "-ne", "-e", "short.py", "--model", "short/it", "x" * 100_000]
    with subprocess.Popen(command, cwd=folders.cwd, stdin=subprocess.DEVNULL, stdout=writer) as process:
        while select.select([], [writer], [], 0)[1] and process.poll() is None:
            time.sleep(0.01)
        process.send_signal(signal.SIGTERM)
        process.send_signal(signal.SIGALRM)  # in place of the seconds that the reader is given
        try:
            assert process.wait(15) == 143
        finally:
            os.close(reader)
            os.close(writer)


def test_what_a_command_shows_is_its_answer(folders, server):
    done = run_pit(folders, "-p", "/pr-footer status", "/pr-footer help")
    assert (done.returncode, done.stdout) == (0, "Usage: /pr-footer [status|help|pin <path>|unpin|refresh]\n")


def test_a_mistyped_extension_or_a_failed_command_is_no_success(folders, server):
    done = run_pit(folders, "-p", "-e", "gat.py", "go")
    assert (done.returncode, done.stderr, server.requests) == (2, "pit: The extension gat.py does not exist.\n", [])
    assert run_pit(folders, "-p", "/diff 99").returncode == 1
    assert "Nothing is pinned" in run_pit(folders, "--mode", "json", "/pins").stderr


def test_a_budget_that_no_extensions_turns_off_is_named(folders, server):
    update_json(folders.agent_dir / "settings.json", lambda settings: settings.update(maxTurns=2))
    assert "turns off maxTurns" in run_pit(folders, "-p", "-ne", "go").stderr
    assert not run_pit(folders, "-p", "-ne", "-e", "builtin:budgets", "go").stderr


@pytest.mark.parametrize("redirection", ["2>&-", "2</dev/null"])
def test_a_run_does_not_depend_on_standard_error(folders, server, redirection):
    server.say(Answer("Overloaded.", status=529), "The answer.")
    command = ["sh", "-c", f'"$@" </dev/null {redirection}', "sh", *PIT, "-p", "go"]
    done = subprocess.run(command, cwd=folders.cwd, stdout=subprocess.PIPE, text=True)
    assert (done.returncode, done.stdout) == (0, "The answer.\n")


@pytest.mark.parametrize(
    ("afterwards", "printed"),
    [("420 done.", "42\n\n420 done.\n"), ("", "42\n\nDone.\n"), ("42", "42\n"), (Answer("No.", status=400), "42\n")],
)
def test_the_answer_before_a_reminder_is_printed_too(folders, server, afterwards, printed):
    todos = [("todo", {"action": "create", "subject": "Count"})]
    todos += [("todo", {"action": "update", "id": 1, "status": "in_progress"})]
    server.say(Answer("Let me see.", calls=todos), "42", afterwards)
    assert run_pit(folders, "-p", "go").stdout == printed


@pytest.mark.parametrize("mode", ["text", "json"])
def test_pins_that_wait_go_to_standard_error(folders, server, mode):
    pin = {"action": "pin", "level": "action", "text": "Which one?", "options": ["A", "B"]}
    server.say(Answer(calls=[("pin_for_user", pin)]))
    assert (
        run_pit(folders, "--mode", mode, "-p", "go").stderr == "pit: pin #1 [action] Which one? (options: 1) A 2) B)\n"
    )
    assert run_pit(folders, "-c", "-p", "Re #1: A").stderr == ""


def test_write_spares_a_change_to_an_attached_file_until_it_is_read_whole(folders, server):
    (path := folders.cwd / "list").write_text("apples\n")
    run_pit(folders, "-p", "@list", "look")
    path.write_text("apples\nmine\n")
    for limit, left in ((1, "apples\nmine\n"), (2, "new")):
        server.say(
            Answer(calls=[("read", {"path": "list", "limit": limit}), ("write", {"path": "list", "content": "new"})])
        )
        run_pit(folders, "-c", "-p", "add")
        assert path.read_text() == left


@pytest.mark.parametrize("encoding", ["utf-16", "cp1252"])
def test_instructions_skills_templates_and_attachments_load_in_other_encodings(folders, server, encoding):
    files = {
        folders.cwd / "AGENTS.md": "rule é",
        folders.cwd / "notes.txt": "attached é",
        folders.agent_dir / "skills/one/SKILL.md": "---\ndescription: skill é\n---\nbody",
        folders.agent_dir / "prompts/hello.md": "template é",
    }
    for path, text in files.items():
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_bytes(text.encode(encoding))
    done = run_pit(folders, "-p", "@notes.txt", "look", "/hello")
    sent, letter = json.dumps(server.last.body, ensure_ascii=False), "é" if encoding == "utf-16" else "\ufffd"
    assert all(f"{word} {letter}" in sent for word in ("rule", "attached", "skill", "template"))
    assert ("Some bytes are not UTF-8" in sent) == (encoding == "cp1252")
    assert [path.name in done.stderr for path in files] == [encoding == "cp1252"] * len(files)
