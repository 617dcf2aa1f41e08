import json

import pytest

from pi_textual.bundled.todos.plain_report import plain_report
from pi_textual.bundled.todos.report import Group, classify, report, unattended
from pi_textual.bundled.todos.state import TodoList
from pi_textual.bundled.todos.workers import MAX_AGENTS, Workers, read_ancestors


def crew():
    """An agent in each state, named for it."""
    workers = Workers("s")
    for state in ("queued", "running", "done", "failed", "stopped"):
        workers.hear(f"id-{state}", state, state, notifies=True)
    workers.hear("id-silent", "silent", "running", notifies=False)
    workers.hear("id-older", "older", "running")
    workers.survivors, workers.ancestors = {"/parent": {"kin"}, "/sibling": {"stranger"}}, ["/parent"]
    return workers


def task(number, status="in_progress", owner=None, blockers=()):
    fields = {"id": number, "subject": f"t{number}", "status": status, "owner": owner, "blockedBy": list(blockers)}
    return {name: value for name, value in fields.items() if value}


def listed(*tasks):
    return TodoList(tasks, len(tasks) + 1)


@pytest.mark.parametrize(
    ("owner", "blockers", "group"),
    [
        (None, [], Group.HELD),
        ("release-team", [], Group.HELD),
        ("done", [], Group.HELD),
        ("failed", [], Group.ABANDONED),
        ("stopped", [("in_progress", None)], Group.ABANDONED),
        ("running", [], Group.RUNNING),
        ("queued", [], Group.RUNNING),
        ("@RUNNING", [], Group.RUNNING),
        ("id-running", [], Group.RUNNING),
        ("run", [], Group.HELD),
        ("silent", [], Group.SILENT),
        ("older", [("in_progress", None)], Group.SILENT),
        ("kin", [], Group.ELSEWHERE),
        ("stranger", [], Group.HELD),
        (None, [("in_progress", None)], Group.BLOCKED),
        (None, [("in_progress", "done")], Group.BLOCKED),
        (None, [("pending", "running")], Group.BLOCKED),
        (None, [("deferred", None), ("pending", "queued")], Group.BLOCKED),
        ("running", [("in_progress", None)], Group.BLOCKED),
        (None, [("pending", "silent")], Group.HELD),
        (None, [("deferred", "running"), ("pending", None), ("in_progress", "failed")], Group.HELD),
        ("running", [("deferred", None)], Group.HELD),
        ("running", [("completed", None), ("deleted", None)], Group.RUNNING),
    ],
)
def test_why_a_todo_is_still_open(owner, blockers, group):
    others = [task(number, *blocker) for number, blocker in enumerate(blockers, 2)]
    subject = task(1, owner=owner, blockers=[each["id"] for each in others])
    assert classify(subject, listed(subject, *others), crew()) == group


@pytest.mark.parametrize(
    ("owner", "group"),
    [("ghost", Group.LOST), ("stranger", Group.LOST), ("kin", Group.ELSEWHERE), ("done", Group.HELD)],
)
def test_after_a_restart_an_owner_that_nobody_names_is_lost(owner, group):
    workers, todos = crew(), listed(task(1, owner=owner))
    workers.expect_owners(todos.tasks)
    assert classify(todos.tasks[0], todos, workers) == group
    assert classify(task(1, owner="reassigned"), todos, workers) == Group.HELD


def test_the_report_reads_as_one_line():
    workers = Workers("s")
    workers.hear("1", "auth-audit", "failed")
    todos = listed(task(1, owner="auth-audit"), task(2), task(3, "deferred"), task(4, owner="@team", blockers=[3]))
    assert report(todos, workers)[:2] == (
        "Run ended with 3 in_progress todos, armed: no todo-owned wake (monitor and agent notices list session wakes); "
        "owner agent failed or stopped: #1 t1 (@auth-audit failed); "
        "held by the parent: #2 t2, #4 t4 (@team; by #3 deferred)",
        "warning",
    )
    assert report(listed(task(1, "pending")), workers) is None


def test_abandoned_and_lost_todos_are_all_named_and_others_three_to_a_group():
    owners = ["failed"] * 4 + ["ghost"] * 4 + [None] * 5
    workers, todos = crew(), listed(*(task(number, owner=owner) for number, owner in enumerate(owners, 1)))
    workers.expect_owners(todos.tasks)
    text = report(todos, workers).text
    assert "#4 t4 (@failed failed); owner agent not found after resume: #5" in text
    assert text.endswith("#8 t8 (@ghost); held by the parent: #9 t9, #10 t10, #11 t11, +2 more")


@pytest.mark.parametrize(
    ("owner", "level"),
    [(None, "info"), ("running", "info"), ("kin", "info"), *((each, "warning") for each in ("failed", "silent", "x"))],
)
def test_while_something_is_armed_only_abandoned_lost_and_silent_work_warns(owner, level):
    workers, todos = crew(), listed(task(1, owner=owner))
    workers.expect_owners([task(1, owner="x")])
    assert report(todos, workers).level == level and unattended(todos, workers) == []


def test_a_survivor_of_an_ancestor_arms_nothing_and_needs_no_reminder():
    workers = Workers("s")
    workers.survivors, workers.ancestors = {"/parent": {"kin"}}, ["/parent"]
    assert unattended(listed(task(1, owner="kin"), task(2)), workers) == [task(2)]


@pytest.mark.parametrize(
    ("changed", "is_news"),
    [
        ((task(1, owner="running", blockers=[2]) | {"subject": "reworded"}, task(2, "pending", "running")), False),
        ((task(1, owner="queued", blockers=[2]), task(2, "pending", "running")), True),
        ((task(1, owner="running", blockers=[3]), task(3, "pending", "running")), True),
        ((task(1, owner="running", blockers=[2]), task(2, "pending", "queued")), True),
    ],
)
def test_what_makes_a_report_news(changed, is_news):
    first = report(listed(task(1, owner="running", blockers=[2]), task(2, "pending", "running")), crew())
    assert (report(listed(*changed), crew()).substance != first.substance) == is_news


def test_the_newest_agent_of_a_name_wins_however_often_an_older_one_is_announced():
    workers, owned = Workers("s"), task(1, owner="audit")
    workers.hear("old", "audit", "running", True)
    workers.hear("new", "audit", "queued", True)
    workers.hear("old", "audit", "running", True)
    workers.hear("old", "audit", "done")
    workers.hear("new", "", "running")
    assert workers.agent_of(owned)[:4] == ("new", "audit", "running", True)
    workers.hear("old", "audit", "queued")
    assert workers.agent_of(owned)[:4] == ("old", "audit", "queued", False)


def test_an_agent_is_remembered_until_enough_others_are_updated():
    workers = Workers("s")
    for number in range(MAX_AGENTS):
        workers.hear(str(number), "", "running")
    workers.hear("0", "", "done")
    workers.hear("one-more", "", "running")
    assert workers.agent_of(task(1, owner="0")).state == "done" and workers.agent_of(task(1, owner="1")) is None


def test_the_chain_of_ancestors_ends_at_an_unreadable_file_or_a_loop(tmp_path):
    first, second, moved = (str(tmp_path / name) for name in ("first", "second", "moved"))
    for name, parent in (("first", second), ("second", moved), ("loop", str(tmp_path / "loop"))):
        (tmp_path / name).write_text(json.dumps({"parentSession": parent}) + "\n{}\n")
    assert read_ancestors(first) == [first, second, moved]
    assert read_ancestors(str(tmp_path / "loop")) == [str(tmp_path / "loop")] and read_ancestors(None) == []


def test_the_plain_report_puts_the_alarming_first_and_counts_the_rest():
    owners = ["running", "silent", "kin", "done", "failed", None, "queued"]
    todos = listed(*(task(number, owner=owner) for number, owner in enumerate(owners, 1)))
    assert plain_report(todos, crew(), "warning").plain.split("\n") == [
        "7 todos are still in progress. The agent goes on when its background work reports.",
        "◐ #5 t5 · @failed failed",
        "◐ #3 t3 · @kin is on it, and reports to another session",
        "◐ #4 t4 · @done has finished, but it is not marked done",
        "◐ #6 t6 · nobody is working on it",
        "◐ #2 t2 · @silent is on it, but will not say when it is done",
        "and 2 more · /todos",
    ]
    stuck = listed(task(1, blockers=[2]), task(2, "deferred"))
    assert plain_report(stuck, Workers("s"), "warning").plain.split("\n") == [
        "1 todo is still in progress. Send a message to go on.",
        "◐ #1 t1 · waits for #2, which nobody is working on",
    ]
