import asyncio
import json
import re
import shutil
import signal
from pathlib import Path

import pytest

from tests.fakes.command import RpcClient, run_pit
from tests.fakes.git import repository
from tests.fakes.model_server import Answer
from tests.fakes.processes import LOCK, after, is_unlocked
from tests.fakes.runs import wait_until
from tests.fakes.runtime import Say, call, scripted_agent, until
from tests.fakes.todos import create, start, todo
from tests.fakes.tui import matches_snapshot, open_pit

KEY = "sk-made-up-0123456789abcdefghij"


def job(command, **more):
    return call("bash", command=command, background=True, **more)


def log_in(text):
    return Path(re.search(r"Log: (\S+)", text)[1])


def reports(agent):
    return [event.message["content"] for event in agent.seen("message_end") if event.message.get("customType") == "job"]


async def test_a_job_returns_at_once_counts_as_work_and_wakes_the_model_once(folders):
    async with scripted_agent(folders, job(after("go", "echo built; exit 7")), "waiting", "woken", mode="tui") as agent:
        await agent.prompt("build")
        assert "Started job 1" in agent.results[0].text and agent.ui.titles[-1].startswith("working")
        assert agent.ui.panel("jobs")[0].startswith("Jobs (1) · #1 until test")
        (folders.cwd / "go").touch()
        await agent.client.wait_for_work()
        [report] = reports(agent)
        assert (
            "exited with code 7" in report and report.endswith("\n\nbuilt") and log_in(report).read_text() == "built\n"
        )
        assert len(agent.model.requests) == 3 and agent.ui.panel("jobs") == []
        assert agent.ui.alerts == ["project · Done. woken"]
        await agent.prompt("/recap")
        assert "exit 7" in agent.ui.notified("Recap") and "passed since" not in agent.ui.notified("Recap")


async def test_jobs_that_end_together_take_one_turn(folders):
    held = Say("waiting", hold=asyncio.Event())
    jobs = Say(calls=[job(after("go", f"echo out-{number}")).calls[0] for number in range(4)])
    async with scripted_agent(folders, jobs, held, mode="print") as agent:
        await agent.submit("build")
        await until(lambda: len(agent.model.requests) == 2)
        (folders.cwd / "go").touch()
        await until(lambda: not agent.pi.ctx.jobs)
        held.hold.set()
        await agent.idle()
        assert len(agent.model.requests) == 3 and len(reports(agent)) == 4


@pytest.mark.parametrize("command", ["echo out-$((1+1))", "sleep 0.3; echo out-$((1+1))"])
async def test_a_job_that_is_waited_for_is_not_reported_again(folders, command):
    both = Say(calls=job(command).calls + call("jobs", action="wait", id=1).calls)
    both.calls.insert(1, ("write", {"path": "barrier", "content": ""}))
    async with scripted_agent(folders, both, mode="print") as agent:
        await agent.prompt("go")
        assert "out-2" in agent.results[-1].text and not reports(agent) and len(agent.model.requests) == 2


async def test_the_users_words_end_a_wait(folders):
    async with scripted_agent(folders, job("sleep 300"), call("jobs", action="wait", id=1)) as agent:
        await agent.submit("go")
        await until(lambda: len(agent.seen("tool_execution_start")) == 2)
        await agent.prompt("one more thing")
        assert "has been running" in agent.results[1].text and agent.model.texts("user")[-1] == "one more thing"


async def test_the_tool_lists_and_stops_and_names_what_is_wrong(folders):
    calls = [{"action": "list"}, {"action": "stop"}, {"action": "wait", "id": 9}, {"action": "stop", "id": 1}]
    replies = [job(f"{LOCK}; timeout 300 sleep 300"), call("bash", command=after("locked"))]
    async with scripted_agent(folders, *replies, *(call("jobs", **each) for each in calls), mode="print") as agent:
        await agent.prompt("go")
        listed, no_id, unknown, stopped = agent.results[2:]
        assert "sleep 300`) has been running" in listed.text and "needs the id" in no_id.text
        assert unknown.text == "There is no job 9. Running: 1." and "was stopped" in stopped.text
        assert is_unlocked(folders.cwd / "lock") and not reports(agent)


@pytest.mark.parametrize("command", ["{}", "({}) &"])
async def test_a_server_is_awaited_until_ready_and_wakes_the_model_only_by_dying(folders, command):
    script = "printf 'Listen'; sleep 0.4; printf '\\033[1ming\\033[0m on (.*\\n'; " + after("die", "echo bye")
    server = call("bash", command=command.format(script), ready="Listening on (.*")
    async with scripted_agent(folders, server, "it is up", "it died", mode="tui") as agent:
        await agent.prompt("serve")
        await agent.client.wait_for_work()
        assert "It is ready" in agent.results[0].text and agent.ui.titles[-1].startswith("done")
        assert "(server)" in agent.ui.panel("jobs")[0]
        (folders.cwd / "die").touch()
        await until(lambda: len(agent.model.requests) == 3)
        assert reports(agent)[0].endswith("bye")


@pytest.mark.parametrize(
    "command, said",
    [("echo no; exit 2", "ended before"), ("echo no", "ended before"), ("echo no; sleep 300", "within 1 seconds")],
)
async def test_a_server_that_never_gets_ready_fails_and_is_ended(folders, command, said):
    async with scripted_agent(folders, call("bash", command=f"{LOCK}; {command}", ready="up", timeout=1)) as agent:
        await agent.prompt("serve")
        [result] = agent.results
        assert result.is_error and said in result.text and result.output == "no"
        assert not agent.pi.ctx.jobs and is_unlocked(folders.cwd / "lock")


async def test_a_slow_command_becomes_a_job_unless_it_has_a_timeout(folders):
    replies = call("bash", command="sleep 0.5; echo whole", timeout=30), call("bash", command=after("go", "echo late"))
    async with scripted_agent(folders, *replies, settings={"backgroundAfter": 0.1}) as agent:
        await agent.prompt("go")
        assert agent.results[0].text == "whole\n" and "goes on as job 1" in agent.results[1].text
        (folders.cwd / "go").touch()
        await agent.client.wait_for_work()
        assert reports(agent)[0].endswith("late")


async def test_a_jobs_timeout_ends_it(folders):
    async with scripted_agent(folders, job("echo began; sleep 300", timeout=0.3), mode="print") as agent:
        await agent.prompt("go")
        assert "timed out" in reports(agent)[0] and not agent.pi.ctx.jobs


async def test_what_a_command_leaves_running_is_logged_not_awaited_and_ends_with_pit(folders):
    command = f"{LOCK}; ({after('go', 'echo later; sleep 300')}) & echo up; exit 3"
    async with scripted_agent(folders, call("bash", command=command), mode="print") as agent:
        await agent.prompt("go")
        [result] = agent.results
        assert result.output == "up" and result.text.endswith("Command exited with code 3") and "job 1" in result.text
        (folders.cwd / "go").touch()
        await until(lambda: log_in(result.text).read_text() == "up\nlater\n")
    assert is_unlocked(folders.cwd / "lock")


async def test_a_job_that_leaves_a_child_behind_still_reports_its_own_end(folders):
    async with scripted_agent(folders, job("sleep 300 & exit 4"), mode="print") as agent:
        await agent.prompt("go")
        assert "code 4" in reports(agent)[0] and "left running is job 2" in reports(agent)[0]


@pytest.mark.parametrize("command", ["sleep 300", "while echo .; do sleep 0.01; done"], ids=["silent", "chatty"])
async def test_a_job_that_never_ends_is_asked_about_and_then_not_waited_for(folders, command):
    async with scripted_agent(folders, job(command), mode="print", settings={"jobSilence": 0.05}) as agent:
        await agent.prompt("go")
        assert ["no longer waits" in each for each in reports(agent)] == [False, False, True]
        assert [each.wakes for each in agent.pi.ctx.jobs] == [False] and agent.ui.notified("no longer waits")


async def test_keys_are_masked_in_the_log_and_the_report(folders):
    async with scripted_agent(folders, job("echo $GROQ_API_KEY"), mode="print", env={"GROQ_API_KEY": KEY}) as agent:
        await agent.prompt("go")
        assert "masked key" in log_in(reports(agent)[0]).read_text() and KEY not in agent.model.last_text


async def test_one_undo_takes_back_the_run_and_its_job(folders):
    repository(folders.cwd)
    (folders.home / "go").unlink(missing_ok=True)
    replies = call("write", path="by-tool", content=""), job(after("~/go", "echo y > f"))
    async with scripted_agent(folders, *replies) as agent:
        await agent.prompt("go")
        await agent.prompt("/undo")
        assert agent.ui.notified("A job is still working")
        (folders.home / "go").touch()
        await agent.client.wait_for_work()
        agent.ui.answers.append(True)
        await agent.prompt("/undo")
        assert (folders.cwd / "f").read_text() == "x" and not (folders.cwd / "by-tool").exists()


async def test_what_the_user_saves_beside_a_server_is_not_the_runs(folders):
    repository(folders.cwd)
    async with scripted_agent(folders, call("bash", command="echo up; sleep 300", ready="up")) as agent:
        await agent.prompt("serve")
        (folders.cwd / "f").write_text("mine")
        await agent.prompt("/jobs stop 1")
        await agent.prompt("/undo")
        assert agent.ui.notified("Nothing to undo") and len(agent.model.requests) == 2


@pytest.mark.parametrize("more, is_reminded", [({"background": True}, False), ({"ready": "up"}, True)])
async def test_a_job_is_a_monitor_for_the_todos_and_a_server_is_not(folders, more, is_reminded):
    replies = todo(create("Build"), start(1)), call("bash", command="echo up; sleep 300", **more)
    async with scripted_agent(folders, *replies) as agent:
        await agent.prompt("go")
        assert ("Automatic reminder" in agent.model.last_text) == is_reminded


@pytest.mark.parametrize(
    "options, has_it",
    [
        ({"tools": ["bash"]}, True),
        ({"tools": ["read"]}, False),
        ({"tools": ["-jobs"]}, False),
        ({"exclude_tools": ["bash"]}, False),
        ({"exclude_tools": ["jobs"]}, False),
        ({"no_builtin_tools": True}, False),
    ],
)
async def test_the_tool_comes_with_bash(folders, options, has_it):
    async with scripted_agent(folders, **options) as agent:
        assert ("jobs" in agent.pi.active_tools) == has_it


async def test_a_wrapped_bash_has_jobs_too(folders):
    def wrap(pi):
        pi.register_tool(pi.bash_tool(["env", "WRAPPED=yes"]))

    async with scripted_agent(folders, job("echo $WRAPPED"), mode="print", setups=[wrap]) as agent:
        await agent.prompt("go")
        assert reports(agent)[0].endswith("\n\nyes")


def test_a_killed_pit_takes_its_jobs_along_and_the_model_hears_of_it(folders, server):
    server.say(Answer(calls=job(f"{LOCK}; timeout 300 sleep 300").calls))
    with RpcClient(folders) as rpc:
        rpc.ask("prompt", message="go")
        rpc.next(type="agent_settled")
        wait_until((folders.cwd / "locked").exists)
        rpc.process.send_signal(signal.SIGKILL)
    wait_until(lambda: is_unlocked(folders.cwd / "lock"))
    server.say(Answer(calls=job("true").calls))
    run_pit(folders, "-c", "-p", "on")
    assert (
        server.requests[-1].conversation.count("was lost") == 1 and "Started job 2" in server.requests[-1].conversation
    )


async def test_a_result_that_waited_for_the_next_turn_outlasts_a_crash(folders):
    replies = job(after("go", "echo built-$((1+1))")), Say("thinking", hold=(hold := asyncio.Event()))
    async with scripted_agent(folders, *replies) as agent:
        await agent.submit("go")
        await until(lambda: len(agent.model.requests) == 2)
        (folders.cwd / "go").touch()
        await until(lambda: not agent.client.snapshot.jobs)
        at_crash = shutil.copy(agent.session.path, folders.home / "crashed.jsonl")
        hold.set()
        await agent.idle()
    for session in (at_crash, at_crash, agent.session.path):
        async with scripted_agent(folders, session=str(session)) as agent:
            await agent.prompt("well?")
            assert agent.model.last_text.count("built-2") == 1 and "was lost" not in agent.model.last_text


def test_without_jobs_a_child_outlives_pit_and_can_still_print(folders, server):
    server.say(Answer(calls=call("bash", command=f"({after('go', 'echo line && touch alive')}) &").calls))
    run_pit(folders, "-ne", "-p", "go")
    assert "background" not in json.dumps(server.requests[0].body["tools"])
    (folders.cwd / "go").touch()
    wait_until((folders.cwd / "alive").exists)


def test_a_subagent_waits_for_its_job(folders, server):
    child = Answer(calls=job("sleep 0.5; echo built").calls), "waiting", "it is built"
    server.say(Answer(calls=[("subagent", {"task": "build"})]), *child)
    run_pit(folders, "--tools", "+subagent", "-p", "go")
    assert server.requests[-1].texts("tool")[0].endswith("it is built")


async def test_a_key_moves_a_command_and_the_sheet_follows_and_stops_it(folders):
    slow = Answer(calls=call("bash", command=f"echo [b]first; {after('go', 'echo second; sleep 300')}").calls)
    async with open_pit(folders, slow, size=(100, 30)) as pit:
        await pit.submit("go")
        await pit.until(lambda: pit.screen.count("[b]first") == 2)
        await pit.type("\x1bj")
        await pit.see("Jobs (1)")
        await pit.idle()
        await pit.submit("/jobs")
        await pit.see("ctrl+x stop it")
        (folders.cwd / "go").touch()
        await pit.until(lambda: " second" in pit.lines)
        await pit.press("ctrl+x")
        await pit.see("· stopped")
        await pit.press("escape")
        await pit.until(lambda: "Jobs" not in pit.screen)
        assert len(pit.server.requests) == 2


def test_the_jobs_line(snap_compare, folders, monkeypatch):
    monkeypatch.setattr("pi_textual.tools.process.Process.seconds", 75)
    (folders.home / "serve").write_text("echo 'Listening on :3000'; sleep 300")
    (folders.home / "e2e").write_text("sleep 300")
    (folders.home / "lint").write_text(
        "until test -e ~/go; do sleep 0.02; done; echo 'cart.py:3: unused import'; exit 1"
    )
    calls = [call("bash", command="sh ~/serve", ready="Listening"), job("sh ~/e2e --all"), job("sh ~/lint")]

    async def scene(pit):
        await pit.ask("check the shop")
        (folders.home / "go").touch()
        await pit.see("The linter failed")
        await pit.idle()

    replies = *(Answer(calls=each.calls) for each in calls), "Waiting for both.", "The linter failed."
    settings = {"quietStartup": True, "extensions": ["-builtin:git-footer"]}
    assert matches_snapshot(snap_compare, folders, scene, *replies, settings=settings)


async def test_a_command_that_detaches_its_server_and_exits_is_no_job_and_keeps_it(folders):
    command = f"({after('go', 'touch alive')}) >log 2>&1 & echo started"
    async with scripted_agent(folders, call("bash", command=command, ready="started")) as agent:
        await agent.prompt("go")
        assert agent.results[0].text == "started\n" and not agent.pi.ctx.jobs
        (folders.cwd / "go").touch()
        await until((folders.cwd / "alive").exists)


async def test_the_ready_text_may_end_like_the_start_of_a_key(folders):
    server = call("bash", command="printf 'Waiting for requests'; sleep 300", ready="for requests", timeout=20)
    async with scripted_agent(folders, server, env={"GROQ_API_KEY": KEY}) as agent:
        await agent.prompt("go")
        assert "It is ready" in agent.results[0].text


@pytest.mark.parametrize("mode", ["tui", "print"])
async def test_a_follow_up_waits_for_the_job(folders, mode):
    async with scripted_agent(folders, job(after("go")), mode=mode) as agent:
        await agent.submit("build")
        await agent.submit("then deploy", deliver="follow_up")
        await until(lambda: len(agent.seen("turn_end")) == 2)
        (folders.cwd / "go").touch()
        await agent.client.wait_for_work()
        assert [text[:11] for text in agent.model.texts("user")] == ["build", "Job 1 (`unt", "then deploy"]


@pytest.mark.parametrize("is_stopped", [True, False])
async def test_a_follow_up_runs_after_a_job_that_wakes_nobody_unless_that_was_stopped(folders, is_stopped):
    async with scripted_agent(folders, mode="tui") as agent:
        quiet = agent.pi.start_job("quiet", until((folders.cwd / "go").exists))
        await agent.submit("build")
        await agent.submit("then deploy", deliver="follow_up")
        await agent.idle()
        await quiet.stop() if is_stopped else (folders.cwd / "go").touch()
        await agent.client.wait_for_work()
        assert agent.client.snapshot.queued.follow_up == ["then deploy"] * is_stopped


@pytest.mark.parametrize("how", ["abort", "budget"])
async def test_a_server_that_dies_does_not_restart_a_run_that_was_stopped_or_has_no_budget(folders, how):
    server = call("bash", command=f"echo up; {after('die')}", ready="up")
    last = Say("up", hold=asyncio.Event() if how == "abort" else None)
    async with scripted_agent(folders, server, last, settings={"maxTurns": 2 * (how == "budget")}) as agent:
        await agent.submit("go")
        await until(lambda: len(agent.model.requests) == 2)
        await (agent.client.abort() if how == "abort" else agent.idle())
        (folders.cwd / "die").touch()
        await until(lambda: reports(agent))
        await agent.idle()
        assert len(agent.model.requests) == 2
