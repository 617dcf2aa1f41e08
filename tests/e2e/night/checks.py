"""What must hold in every night."""

import subprocess
from contextlib import suppress

from pi_textual.sessions.file import read_contents
from pi_textual.sessions.store import read_session
from tests.e2e.night import model
from tests.e2e.night.project import CHECK, KEYS, LIST
from tests.fakes.git import REAL_GIT

_MASK = "[masked key "


def the_screen_has_the_draft_and_notes(user):
    user.terminal.see(user.draft)
    if user.notes:
        user.terminal.see(f"Notes ({len(user.notes)})")


def unsaved_words(night, *, queue_counts=True):
    """What the user has typed, and a kill would take with it."""
    user, drafts, prompts = night.user, night.files.drafts, night.files.said_by("user")
    notes = [each["text"] for each in night.files.state("notes-state").get("notes", ())]
    return [
        *(word for word in user.messages if word not in prompts and not (queue_counts and word in drafts)),
        *(note for note in user.notes if note not in notes),
        *([] if user.draft in drafts else [user.draft]),
    ]


def it_ended_with_the_check_passed(night):
    report = night.report()
    assert (report.state, list(report.pins)) == ("done", []), report
    assert night.files.state("until-goal")["passed"] is True
    assert subprocess.run(CHECK, shell=True, cwd=night.project.folder, capture_output=True).returncode == 0
    assert report.todos_done == report.todos_total
    assert unsaved_words(night, queue_counts=False) == []


def it_ended_with_one_question(night):
    report = night.report()
    assert (report.state, report.text) == ("needs you", model.QUESTION), report
    assert [pin["text"] for pin in report.pins] == [model.QUESTION]
    night.user.terminal.see(model.QUESTION)


def nothing_is_lost(night):
    user, files = night.user, night.files
    assert unsaved_words(night) == []
    # A follow-up waits for the check to pass. Every other message has reached the model, once.
    prompts, known = files.said_by("user"), model.facts_in(night.requests("parent")[-1].conversation)
    for word in user.messages:
        assert prompts.count(word) + files.drafts.count(word) == 1, f"{word} is there twice"
        assert word not in prompts or model.facts_in(word)[0] in known, f"the model does not know of {word}"
    assert [each["text"] for each in files.state("notes-state")["notes"]] == user.notes
    assert model.PIN in [each["text"] for each in files.state("pins-state")["pins"]]
    assert {each["subject"] for each in files.state("rpiv-todo-state")["tasks"]} == {*model.PLAN_STEPS, model.OWN_TODO}
    lines = (night.project.folder / LIST).read_text().splitlines()
    assert sorted(lines[1:]) == sorted([*user.edits, "by-model"])
    assert files.branch == read_session(files.session).entries, "the session has entries off its branch"
    assert len(read_contents(files.session).damaged_lines) <= night.schedule.kills_on_a_full_disk


def the_model_was_told_what_it_needs(night):
    """In every request, so also after each compaction and restart. It is told nothing that the user holds back."""
    for number, request in enumerate(night.requests("parent")):
        text = request.conversation
        facts = model.facts_in(text)
        due = {"pinned": [model.PIN], "asked": [model.QUESTION], "todo": [model.OWN_TODO], "approved": model.PLAN_STEPS}
        is_tidying_up = "answered" in facts
        wanted = [CHECK, *(words for fact in due if fact in facts and not is_tidying_up for words in due[fact])]
        assert [words for words in wanted if words not in text] == [], f"request {number}:\n{text}"
        assert "note-" not in text and "draft-" not in text, f"request {number}:\n{text}"


def every_feature_was_used(night):
    facts = {fact for request in night.requests("parent") for fact in model.facts_in(request.conversation)}
    assert facts >= {"approved", "serving", "job-ended", "child-answered", "mcp", "list-stale", "sent-back", "asked"}
    assert night.files.compactions >= 2
    assert len(night.project.mcp.received("tools/call")) >= 3
    assert not night.project.has("too-early.txt"), "plan mode let a command write"
    assert not (night.folders.home / "escaped.txt").exists(), "the sandbox let a command out"
    for kind in ("parent", "child"):
        assert any(_MASK in each.conversation for each in night.requests(kind)), f"the {kind} never got near a key"


def no_request_or_screen_has_a_key(night):
    seen = [str(each.body) for each in night.server.requests] + [str(each.output) for each in night.user.terminals]
    assert [key for key in KEYS if any(key in text for text in seen)] == []


def no_file_has_a_key(night):
    """In the home folder, the project and the temporary folder, and in what git has packed there."""
    leaks = []
    for path in set(night.folders.home.parent.rglob("*")) - set(night.project.key_files):
        data = b""
        if path.name == "objects":
            command = [REAL_GIT, "cat-file", "--batch-all-objects", "--batch"]
            env = {"GIT_OBJECT_DIRECTORY": str(path)}
            data = subprocess.run(command, cwd=night.project.folder, env=env, capture_output=True, check=True).stdout
        elif path.is_file():
            with suppress(FileNotFoundError):
                data = path.read_bytes()
        leaks += [path for key in KEYS if key.encode() in data]
    assert leaks == []


def no_process_is_left(night):
    night.until(lambda: not night.processes.alive(), lambda: f"these are left: {night.processes.commands()}")


def pit_itself_never_failed(night):
    for terminal in night.user.terminals:
        assert b"Traceback" not in terminal.output and b" failed in " not in terminal.output, terminal.screen
    assert list(night.folders.data_dir.rglob("*crash*")) == []
