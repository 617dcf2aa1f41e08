import shutil

import pytest

from pi_textual.bundled.until.goal import Rounds
from tests.fakes.command import run_pit
from tests.fakes.git import repository
from tests.fakes.model_server import Answer
from tests.fakes.processes import LOCK, after, is_unlocked
from tests.fakes.runtime import Say, call, scripted_agent, until
from tests.fakes.todos import complete, create, start, todo
from tests.fakes.tui import matches_snapshot

FIX = call("write", path="fixed", content="")
CHECK = "echo missing-$((2+2)); test -e fixed"
QUESTION = call("pin_for_user", action="pin", level="action", text="Which one?")


def with_goal(folders, command, *replies, more=(), **options):
    return scripted_agent(folders, *replies, arguments=["--until", command, *more], **options)


def stop_reason(agent):
    return agent.seen("agent_settled")[-1].stop_reason


@pytest.fixture(params=["in git", "outside git"])
def anywhere(request, folders):
    if request.param == "in git":
        repository(folders.cwd)


def test_a_false_done_is_sent_back_and_is_no_part_of_the_answer(folders, server):
    server.say("It is done.", Answer(calls=FIX.calls), "Now it is.")
    done = run_pit(folders, "--until", CHECK, "-p", "go")
    assert (done.returncode, done.stdout, done.stderr) == (0, "Now it is.\n", "")
    assert CHECK in server.requests[0].conversation and "missing-4" in server.requests[1].conversation


def test_a_stall_exits_with_status_3_the_reason_and_the_command(folders, server):
    done = run_pit(folders, "--until", "date; date +%s%N; exit 1", "-p", "go")
    assert done.returncode == 3 and len(server.requests) == 3
    assert "3 rounds changed no file" in done.stderr and "`date; date +%s%N; exit 1`" in done.stderr


@pytest.mark.parametrize(
    "work, rounds",
    [
        ([call("write", path="a", content=str(number)) for number in range(5)], 8),
        ([call("bash", command=f"echo {number} > a") for number in range(5)], 8),
        ([call("bash", command=f"echo same > a # {number}") for number in range(9)], 4),
        ([call("bash", command=f"true {number}") for number in range(9)], 3),
        ([call("bash", command="mkdir d; touch d/a d/b"), call("bash", command="rm d/a")], 5),
        ([call("bash", command=f"echo x >> own.log # {number}") for number in range(9)], 4),
    ],
    ids=["edits", "commands", "the same content", "looking", "deleting", "what the check writes"],
)
async def test_only_a_change_of_files_is_progress(folders, anywhere, work, rounds):
    replies = [each for step in work for each in (step, "done")]
    async with with_goal(folders, "echo ran >> own.log; false", *replies, no_session=True, mode="print") as agent:
        await agent.prompt("go")
        assert "same output" in stop_reason(agent) and (folders.cwd / "own.log").read_text().count("ran") == rounds


def test_output_that_changes_is_progress_but_not_for_ever():
    rounds, stalls = Rounds(), []
    for number in range(20):
        rounds.add(f"seed {number}", has_changed_files=False)
        stalls.append(rounds.stall)
    assert stalls == [None] * 19 + ["20 rounds changed no file"]


@pytest.mark.parametrize(
    "output",
    [
        "real\t0m{0}.0{0}1s",
        "1 failed in {0}.5s (0:00:0{0})",
        "Time: 00:0{0}.123",
        "took {0}m 3s",
        "{0}00 ms",
        "duration_ms: {0}.3",
    ],
)
def test_times_are_no_change_of_output(output):
    rounds = Rounds()
    for number in range(1, 4):
        rounds.add(output.format(number), has_changed_files=False)
    assert rounds.stall


async def test_budgets_hold(folders):
    async with with_goal(folders, "echo . >> n; wc -c n; false", more=["--max-turns", "5"]) as agent:
        await agent.prompt("go")
        assert "5 turns" in stop_reason(agent) and len(agent.model.requests) == 5


@pytest.mark.parametrize("settings, said", [({"maxTime": 1}, "time limit"), ({"untilTimeout": 0.5}, "timed out")])
async def test_a_check_that_hangs_is_ended(folders, settings, said):
    async with with_goal(folders, f"{LOCK}; sleep 300", settings=settings) as agent:
        await agent.prompt("go")
        assert said in stop_reason(agent) and is_unlocked(folders.cwd / "lock")


@pytest.mark.parametrize("mode", ["print", "rpc"])
async def test_it_waits_for_jobs(folders, mode):
    job = call("bash", command=after("go", "touch fixed"), background=True)
    async with with_goal(folders, f"echo >> ran; {CHECK}", job, mode=mode) as agent:
        await agent.submit("go")
        await until(lambda: len(agent.seen("turn_end")) == 2)
        (folders.cwd / "go").touch()
        await agent.client.wait_for_work()
        assert (folders.cwd / "ran").read_text() == "\n" and agent.ui.panel("until")[0].endswith("passed")


async def test_a_job_that_wakes_nobody_is_followed_by_the_check(folders):
    async with with_goal(folders, CHECK, "waiting", FIX) as agent:
        agent.pi.start_job("quiet", until((folders.cwd / "go").exists))
        await agent.prompt("go")
        assert agent.ui.panel("until")[0].endswith("waits for jobs")
        (folders.cwd / "go").touch()
        await until(lambda: agent.ui.panel("until")[0].endswith("passed"))


async def test_it_waits_for_the_answer_to_a_question(folders):
    async with with_goal(folders, f"touch ran; {CHECK}", QUESTION, "asked", FIX) as agent:
        await agent.prompt("go")
        assert not (folders.cwd / "ran").exists() and agent.ui.panel("until")[0].endswith("your answer to #1")
        await agent.prompt("Re #1: that one")
        assert agent.ui.panel("until")[0].endswith("passed")


async def test_a_question_that_nobody_can_answer_stops_a_failing_run(folders):
    async with with_goal(folders, "false", QUESTION, mode="print") as agent:
        await agent.prompt("go")
        assert "pin #1 waits" in stop_reason(agent) and len(agent.model.requests) == 2


async def test_until_todos(folders):
    replies = todo(create("a"), create("b")), "done", todo(complete(1)), "done", todo(complete(2))
    async with with_goal(folders, "todos", *replies) as agent:
        await agent.prompt("go")
        assert stop_reason(agent) is None and len(agent.model.requests) == 6 and "#2 b" in agent.model.last_text


@pytest.mark.parametrize("arguments", [["--until", " "], ["--until", "todos", "-ne", "-e", "builtin:until"]])
def test_a_goal_that_cannot_be_checked_stops_the_start(folders, server, arguments):
    assert run_pit(folders, *arguments, "-p", "go").returncode == 2 and not server.requests


async def test_the_goal_outlasts_a_compaction_and_a_restart_until_it_is_dropped(folders):
    settings = {"compaction": {"keepRecentTokens": 1}}
    async with scripted_agent(folders, settings=settings) as agent:
        await agent.prompt(f"/until {CHECK}")
        assert not agent.model.requests
        await agent.prompt("go")
        await agent.client.compact("")
        agent.model.say(Say(error=ValueError("stop here")))
        await agent.prompt("on")
        assert "The user's goal" in agent.model.last_text
    async with scripted_agent(folders, continue_session=True) as agent:
        assert agent.ui.panel("until") == [f"✗ Until {CHECK} · exit 1"]
        await agent.prompt("on")
        assert len(agent.model.requests) == 3
        await agent.prompt("/until off")
        await agent.prompt("on")
        assert len(agent.model.requests) == 4 and agent.ui.panel("until") == []


async def test_a_session_from_elsewhere_cannot_get_a_command_run(folders):
    async with with_goal(folders, "echo >> ran") as agent:
        await agent.prompt("go")
    shutil.rmtree(folders.data_dir / "goals")
    async with scripted_agent(folders, continue_session=True) as agent:
        await agent.prompt("go")
        assert (folders.cwd / "ran").read_text() == "\n" and agent.ui.notified("/until echo >> ran")


async def test_nothing_is_checked_in_plan_mode(folders):
    async with with_goal(folders, "touch ran", more=["--plan"]) as agent:
        await agent.prompt("go")
        assert not (folders.cwd / "ran").exists()


async def test_the_recap_has_the_check_and_the_changed_tests_and_undo_has_what_the_check_wrote(folders):
    repository(folders.cwd)
    names = ["check.sh", "contest.py", "src/a.test.ts", "tests/data.json", "x_test.go"]
    writes = Say(calls=[("write", {"path": name, "content": "echo y > f\n"}) for name in names])
    async with with_goal(folders, "sh ./check.sh", writes) as agent:
        await agent.prompt("go")
        await agent.prompt("/recap")
        tests, check = agent.ui.notified("Recap").partition("Tests")[2].split("Check")
        assert tests.split()[::3] == [name for name in names if name != "contest.py"]
        assert check.strip() == "$ sh ./check.sh · passed"
        agent.ui.answers.append(True)
        await agent.prompt("/undo")
        assert (folders.cwd / "f").read_text() == "x"


def test_the_goal_by_the_todos(snap_compare, folders):
    async def scene(pit):
        await pit.ask("fix the total")

    ops = create("Find the cause"), create("Fix it"), create("Tidy up")
    proof = [{**complete(1), "evidence": "`echo 1 found`"}, {**complete(2), "evidence": "sh ~/check passes"}, start(3)]
    (folders.home / "check").write_text("echo 'FAILED test_total: 10.01 != 10.0'; exit 1")
    calls = todo(*ops), None, call("bash", command="echo 1 found"), todo(*proof), QUESTION
    replies = [Answer(calls=each.calls) if each else "Done." for each in calls]
    settings = {"quietStartup": True, "extensions": ["-builtin:git-footer"]}
    assert matches_snapshot(
        snap_compare, folders, scene, *replies, "I need your answer.", size=(80, 36), settings=settings,
        arguments=["--until", "sh ~/check"],
    )  # fmt: skip


async def test_a_follow_up_waits_until_the_check_has_passed(folders):
    async with with_goal(folders, CHECK, "done", FIX) as agent:
        await agent.submit("go")
        await agent.submit("then deploy", deliver="follow_up")
        await agent.idle()
        assert [text[:11] for text in agent.model.texts("user")][-2:] == ["The work is", "then deploy"]


async def test_what_a_check_leaves_running_is_ended(folders):
    async with with_goal(folders, f"{LOCK}; sleep 300 >/dev/null 2>&1 &") as agent:
        await agent.prompt("go")
        await until(lambda: is_unlocked(folders.cwd / "lock"))


async def test_nothing_passes_once_the_working_folder_is_gone(folders):
    async with with_goal(folders, "true", call("bash", command='rm -r "$PWD"')) as agent:
        await agent.prompt("go")
        assert "could not start" in stop_reason(agent)


async def test_dropping_the_goal_ends_its_check(folders):
    async with with_goal(folders, "touch began; sleep 300") as agent:
        await agent.submit("go")
        await until((folders.cwd / "began").exists)
        await agent.prompt("/until off")
        assert len(agent.model.requests) == 1 and stop_reason(agent) is None


async def test_outside_git_the_recap_names_a_test_that_a_command_changed(folders):
    async with with_goal(folders, "true", call("bash", command="sleep 0.02; echo > conftest.py")) as agent:
        await agent.prompt("go")
        await agent.prompt("/recap")
        assert "Tests   conftest.py" in agent.ui.notified("Recap")


async def test_a_pass_no_longer_stands_once_its_files_are_taken_back(folders):
    repository(folders.cwd)
    async with with_goal(folders, "test -e fixed", FIX) as agent:
        await agent.prompt("go")
        assert agent.ui.panel("until") == ["✓ Until test -e fixed · passed"]
        agent.ui.answers.append(True)
        await agent.prompt("/undo")
        assert agent.ui.notified("/redo")
        assert agent.ui.panel("until") == ["○ Until test -e fixed · passed earlier"]
