import asyncio

import pytest

from pi_textual.extensions import PitError, ProviderError, Tool, text_of
from pi_textual.sessions.projection import project
from tests.fakes.runtime import Say, call, scripted_agent, until
from tests.fakes.sessions import stored

QUICK = {"retry": {"baseDelayMs": 1}}
SLOW = {"retry": {"baseDelayMs": 600_000, "maxAgentDelayMs": 600_000}}


def overloaded(retry_after=None):
    return Say("half", error=ProviderError("Overloaded.", "transient", retry_after))


async def test_events_come_in_pis_order(folders):
    async with scripted_agent(folders, call("bash", command="true"), "done") as agent:
        await agent.prompt("go")
    kinds = [event.type for event in agent.events if event.on_wire and not event.type.endswith("update")]
    message = ["message_start", "message_end"]
    first = ["turn_start", *message, *message, "tool_execution_start", "tool_execution_end", *message, "turn_end"]
    assert kinds == ["agent_start", *first, "turn_start", *message, "turn_end", "agent_end", "agent_settled"]


async def test_edits_to_one_file_and_a_command_after_them_run_in_order(folders):
    (folders.cwd / "f").write_text("a\nb\n")
    edits = [
        ("edit", {"path": path, "edits": {"oldText": old, "newText": old.upper()}})
        for path, old in (("f", "a"), ("./f", "b"))
    ]
    async with scripted_agent(folders, Say(calls=[*edits, ("bash", {"command": "cat f"})])) as agent:
        await agent.prompt("go")
    assert agent.results[-1].text.split() == ["A", "B"]


async def test_other_calls_run_side_by_side_and_are_stored_in_call_order(folders):
    commands = ["until [ -e go ]; do sleep 0.01; done; echo slow", "touch go; echo quick"]
    async with scripted_agent(folders, Say(calls=[("bash", {"command": each}) for each in commands])) as agent:
        await agent.prompt("go")
    assert [text.strip() for text in agent.model.texts("toolResult")] == ["slow", "quick"]


async def test_bad_calls_go_back_to_the_model_and_run_nothing(folders):
    calls = [("nope", {}), ("read", {"offset": "x"}), ("write", '{"path": "a", "content": "hal')]
    async with scripted_agent(folders, Say(calls=calls)) as agent:
        await agent.prompt("go")
    unknown, invalid, cut = agent.model.texts("toolResult")
    assert "no tool named 'nope'" in unknown and "path" in invalid and "offset" in invalid and "cut off" in cut
    assert not (folders.cwd / "a").exists()


async def test_steering_comes_between_turns_and_follow_ups_at_the_end(folders):
    hold = asyncio.Event()
    async with scripted_agent(folders, Say(calls=[("bash", {"command": "true"})], hold=hold)) as agent:
        await agent.submit("start")
        assert await agent.submit("later", deliver="follow_up") == "queued"
        await agent.submit("sooner")
        hold.set()
        await agent.idle()
    assert [agent.model.texts("user", at)[-1] for at in range(3)] == ["start", "sooner", "later"]
    assert len(agent.seen("agent_settled")) == 1


async def test_an_abort_answers_every_call_and_runs_no_more(folders):
    calls = [("bash", {"command": "echo begun; sleep 300"}), ("write", {"path": "late", "content": ""})]
    async with scripted_agent(folders, Say(calls=calls)) as agent:
        await agent.submit("go")
        await until(lambda: any("begun" in each.partial_result.text for each in agent.seen("tool_execution_update")))
        await agent.submit("queued")
        agent.client.return_to_editor()
        await agent.client.abort_and_go_on()
        results = [entry["message"] for entry in stored(agent.session.path)[-2:]]
    assert [text_of(each["content"]) for each in results] == [
        "begun\n\nAborted before it finished.",
        "Aborted before it ran.",
    ]
    assert ["durationMs" in each for each in results] == [True, False]
    assert agent.seen("agent_settled")[0].aborted and agent.ui.editor_text == "queued"
    assert not (folders.cwd / "late").exists()


async def test_an_abort_at_any_step_keeps_the_prompt_and_a_history_that_continues(folders):
    async with scripted_agent(folders, no_session=True) as agent:
        for steps in range(30):
            agent.model.script.clear()
            agent.model.say(Say("words", calls=[("nope", {}), ("nope", {})]))
            await agent.submit(f"prompt {steps}")
            for _ in range(steps):
                await asyncio.sleep(0)
            await agent.client.abort_and_go_on()
        await agent.prompt("last")
    assert agent.model.texts("user") == [*(f"prompt {steps}" for steps in range(30)), "last"]
    assert len([each for each in agent.seen("message_end") if each.message["role"] == "user"]) == 31
    assert len(agent.seen("agent_settled")) == 31 and not agent.ui.notices


async def test_a_cut_off_reply_is_retried_and_neither_replayed_nor_run(folders):
    cut = Say("half", calls=[("write", {"path": "a", "content": ""})], finish=None)
    async with scripted_agent(folders, cut, "whole", settings=QUICK) as agent:
        await agent.prompt("go")
    assert agent.model.last_text == "go" and not (folders.cwd / "a").exists()
    assert [event.will_retry for event in agent.seen("agent_end")] == [True, False]
    answered, retried = [each for each in agent.events if each.type in ("message_end", "auto_retry_end")][-2:]
    assert answered.message["stopReason"] == "stop" and retried.success


async def test_the_count_of_retries_starts_again_after_each_success(folders):
    script = [reply for _ in range(5) for reply in (overloaded(), call("nope"))]
    async with scripted_agent(folders, *script, settings=QUICK) as agent:
        await agent.prompt("go")
    assert [event.attempt for event in agent.seen("auto_retry_start")] == [1] * 5


async def test_backoff_doubles_honours_the_server_and_gives_up(folders):
    async with scripted_agent(
        folders, overloaded(), overloaded(0.007), overloaded(), overloaded(), settings=QUICK
    ) as agent:
        await agent.prompt("go")
    assert [event.delay_ms for event in agent.seen("auto_retry_start")] == [1, 7, 4]
    assert agent.seen("auto_retry_end")[0].final_error == "Overloaded."


@pytest.mark.parametrize("way, requests", [("abort", 1), ("give_up", 1), ("retry_now", 2)])
async def test_the_wait_before_a_retry_can_be_cut_short(folders, way, requests):
    async with scripted_agent(folders, overloaded(), settings=SLOW) as agent:
        await agent.submit("go")
        await until(lambda: agent.client.snapshot.phase == "retrying")
        await agent.client.abort_and_go_on() if way == "abort" else getattr(agent.client, way)()
        await agent.idle()
    assert len(agent.model.requests) == requests and len(agent.seen("auto_retry_end")) == 1


async def test_a_fatal_error_is_neither_retried_nor_compacted(folders):
    async with scripted_agent(folders, Say(error=ProviderError("No credit left.")), settings=QUICK) as agent:
        await agent.prompt("go")
    assert len(agent.model.requests) == 1 and not agent.seen("compaction_start")


async def test_a_shell_command_during_a_run_never_parts_a_call_from_its_result(folders):
    async with scripted_agent(
        folders, call("bash", command="until [ -e go ]; do sleep 0.01; done"), mode="tui"
    ) as agent:
        await agent.submit("start")
        await until(lambda: agent.seen("tool_execution_start"))
        await agent.submit("!!echo private")
        await agent.prompt("!echo shared; touch go")
        roles = [each.message["role"] for each in project(agent.session.branch)]
        await agent.prompt("again")
    assert roles[:3] == ["user", "assistant", "toolResult"]
    assert "shared" in agent.model.last_text and "private" not in agent.model.last_text


async def test_an_unknown_command_is_refused_on_screen_but_a_path_is_a_prompt(folders):
    async with scripted_agent(folders, mode="tui", setups=[lambda pi: pi.register_command("hello", print)]) as agent:
        with pytest.raises(PitError, match="Did you mean /hello"):
            await agent.submit("/helo there")
        await agent.prompt("/var/log/app.log is empty")
        await agent.prompt("// todo")
    assert agent.model.texts("user") == ["/var/log/app.log is empty", "// todo"]


async def test_with_no_model_a_prompt_is_refused_with_advice_and_leaves_no_file(folders):
    async with scripted_agent(folders) as agent:
        agent.client.models.model = None
        with pytest.raises(PitError, match="ANTHROPIC_API_KEY"):
            await agent.submit("go")
    assert not list(folders.agent_dir.rglob("*.jsonl"))


@pytest.mark.parametrize(
    "options, default_tools, offered",
    [
        ({}, None, "read bash edit write mine"),
        ({"tools": ["+grep", "-write"]}, None, "read bash edit grep mine"),
        ({"tools": ["r*", "ls"]}, None, "read ls"),
        ({"exclude_tools": ["*i*"]}, None, "read bash"),
        ({"no_builtin_tools": True}, None, "mine"),
        ({"no_tools": True}, None, ""),
        ({"tools": ["+ls"]}, ["read"], "read ls mine"),
        ({}, [], "mine"),
    ],
)
async def test_tool_selection(folders, options, default_tools, offered):
    def setup(pi):
        pi.register_tool(Tool("mine", "", {"type": "object"}, None))

    settings = {"extensions": ["!builtin:*"], "defaultTools": default_tools}
    async with scripted_agent(folders, setups=[setup], settings=settings, **options) as agent:
        assert set(agent.pi.active_tools) == set(offered.split())


async def test_a_projects_default_tools_adjust_the_users(folders):
    folders.project_dir.mkdir()
    (folders.project_dir / "settings.json").write_text('{"defaultTools": ["+ls", "-bash"]}')
    settings = {"extensions": ["!builtin:*"], "defaultTools": ["read", "bash"]}
    async with scripted_agent(folders, settings=settings, approve=True) as agent:
        assert list(agent.pi.active_tools) == ["read", "ls"]


async def test_the_system_prompt_is_stable_and_holds_the_users_instructions(folders):
    (folders.cwd / "AGENTS.md").write_text("project rule")
    (folders.agent_dir / "APPEND_SYSTEM.md").write_text("appended rule")
    async with scripted_agent(folders) as first:
        await first.prompt("one")
    async with scripted_agent(folders, continue_session=True) as second:
        await second.prompt("two")
    system = first.model.requests[0].system
    assert "project rule" in system and "appended rule" in system and second.model.requests[0].system == system


async def test_a_session_resumes_on_its_own_model_and_level(folders):
    async with scripted_agent(folders, thinking="high") as agent:
        await agent.prompt("one")
        assert agent.client.models.cycle_model().id == "small"
        assert agent.client.models.thinking_level == "off"
        agent.client.models.cycle_model()
    async with scripted_agent(folders, continue_session=True, model=None) as agent:
        assert (agent.client.models.model.id, agent.client.models.thinking_level) == ("alpha", "high")


async def test_tracing_names_events_and_never_their_content(folders):
    async with scripted_agent(folders, "secret answer", env={"PIT_DEBUG": "1"}) as agent:
        await agent.prompt("secret question")
    log = (folders.data_dir / "debug.log").read_text()
    assert "agent_settled" in log and "secret" not in log


@pytest.mark.parametrize("number", ["NaN", "1e999"])
async def test_numbers_that_json_cannot_hold_never_reach_the_history(folders, number):
    async with scripted_agent(folders, Say(calls=[("bash", f'{{"command": "true", "timeout": {number}}}')])) as agent:
        await agent.prompt("go")
    assert agent.results[0].is_error and agent.model.requests[1].messages[1]["content"][0]["arguments"] == {}


async def test_steering_that_an_abort_left_goes_before_the_next_prompt(folders):
    async with scripted_agent(folders, Say(hold=asyncio.Event())) as agent:
        await agent.submit("first")
        await until(lambda: agent.model.requests)
        await agent.submit("older")
        await agent.client.abort()
        await agent.prompt("newer")
        assert agent.model.texts("user") == ["first", "older", "newer"]


@pytest.mark.parametrize("depth, runs", [(60, True), (70, False), (100_000, False)])
async def test_arguments_that_are_nested_too_deep_get_a_tool_error(folders, depth, runs):
    arguments = '{"command": "touch ran", "x": ' + "[" * depth + "]" * depth + "}"
    async with scripted_agent(folders, Say(calls=[("bash", arguments)])) as agent:
        await agent.prompt("go")
        assert (folders.cwd / "ran").exists() == runs != ("64 levels" in agent.results[0].text)
    async with scripted_agent(folders, continue_session=True) as agent:
        await agent.prompt("again")
        assert agent.model.texts("assistant")[-1] == "all-done"
