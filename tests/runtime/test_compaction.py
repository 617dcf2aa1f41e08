import asyncio

import pytest

from pi_textual.extensions import PitError, ProviderError
from pi_textual.runtime.compaction import Budget
from pi_textual.runtime.meter import estimate_text
from tests.fakes.runtime import Say, call, scripted_agent, until

SETTINGS = {"compaction": {"keepRecentTokens": 300}, "retry": {"baseDelayMs": 1}, "extensions": ["!builtin:*"]}
OVERFLOW = Say(error=ProviderError("Too long.", "overflow"))


async def talk(agent, turns=3, words=200):
    for turn in range(turns):
        agent.model.say(f"answer-{turn} " + "word " * words)
        await agent.prompt(f"ask-{turn}")


def compactions(agent):
    return [entry for entry in agent.session.entries if entry["type"] == "compaction"]


@pytest.mark.parametrize(
    "window, reserve, expected",
    [(200_000, 16_384, (183_616, 20_000)), (8192, 16_384, (6144, 2048)), (200_000, 100_000, (100_000, 20_000))],
)
def test_budgets_scale_to_the_window(window, reserve, expected):
    assert Budget.fit(window, reserve, 20_000) == expected


async def test_a_manual_compaction_replaces_old_turns_and_keeps_them_on_disk(folders):
    async with scripted_agent(folders, call("read", path="seen.py"), settings=SETTINGS) as agent:
        await talk(agent)
        agent.model.say("the-summary")
        result = await agent.client.compact("mind the tests")
        assert "answer-0" in agent.model.last_text and "mind the tests" in agent.model.last_text
        assert not agent.client.spending().is_reported and result["details"]["readFiles"] == ["seen.py"]
        await agent.prompt("next")
        assert "answer-0" in agent.session.path.read_text()
    assert "the-summary" in agent.model.last_text and "answer-0" not in agent.model.last_text
    assert "answer-2" in agent.model.last_text


async def test_usage_from_before_a_compaction_does_not_set_off_another(folders):
    async with scripted_agent(folders, settings=SETTINGS) as agent:
        await talk(agent)
        agent.model.say(Say("full", input_tokens=190_000))
        await agent.prompt("fill")
        await agent.prompt("straight after")
    assert [event.reason for event in agent.seen("compaction_end")] == ["threshold"]


async def test_a_large_result_compacts_mid_run_though_the_server_reports_no_usage(folders):
    big = Say(calls=[("bash", {"command": "seq 10000 11900"})], input_tokens=0)
    async with scripted_agent(folders, big, big, "the-summary", settings=SETTINGS, model="scripted/small") as agent:
        await agent.prompt("go")
    assert len(compactions(agent)) == 1
    assert [each["role"] for each in agent.model.requests[-1].messages] == ["user", "assistant", "toolResult"]


async def test_a_result_larger_than_the_window_is_cut_for_the_model_and_kept_on_disk(folders):
    big = call("bash", command="seq -f 'line-%020g' 1900")
    async with scripted_agent(folders, big, settings=SETTINGS, model="scripted/small") as agent:
        await agent.prompt("go")
        assert "00000950" in agent.session.path.read_text()
    [sent] = agent.model.texts("toolResult")
    assert estimate_text(sent) < 4000 and "left out" in sent and "00001900" in sent and not compactions(agent)


async def test_an_overflow_is_compacted_and_retried_once(folders):
    async with scripted_agent(folders, settings=SETTINGS) as agent:
        await talk(agent)
        agent.model.say(OVERFLOW, "the-summary", OVERFLOW)
        await agent.prompt("too much")
    assert [(event.reason, event.will_retry) for event in agent.seen("compaction_end")] == [("overflow", True)]
    assert agent.model.texts("user")[-1] == "too much" and len(agent.model.requests) == 6


@pytest.mark.parametrize("summary", [Say("half", finish="length"), Say(""), Say(error=ProviderError("No."))])
async def test_a_bad_summary_changes_nothing(folders, summary):
    async with scripted_agent(folders, settings=SETTINGS) as agent:
        await talk(agent)
        agent.model.say(summary)
        with pytest.raises(PitError, match="nothing changed"):
            await agent.client.compact()
    assert not compactions(agent) and agent.seen("compaction_end")[0].error_message


async def test_a_compaction_that_fails_is_not_tried_again_on_every_turn(folders):
    async with scripted_agent(folders, settings=SETTINGS) as agent:
        await talk(agent)
        full = Say(calls=[("nope", {})], input_tokens=190_000)
        agent.model.say(full, Say(error=ProviderError("No.")), full, full, Say("end", input_tokens=190_000))
        await agent.prompt("go")
    assert len(agent.seen("compaction_start")) == 1


async def test_a_history_longer_than_the_window_is_summarised_in_pieces(folders):
    async with scripted_agent(folders, settings=SETTINGS) as agent:
        await talk(agent, turns=4, words=3000)
        agent.client.models.cycle_model()
        agent.model.requests.clear()
        agent.model.say(Say(error=ProviderError("Busy.", "transient")))
        await agent.client.compact()
    prompts = [request.messages[0]["content"][0]["text"] for request in agent.model.requests]
    assert all(estimate_text(prompt) < 6144 for prompt in prompts) and "<earlier-notes>" in prompts[-1]
    assert all(any(f"answer-{turn}" in prompt for prompt in prompts) for turn in range(3))
    assert len(agent.seen("summarization_retry_finished")) == 1


async def test_what_is_typed_during_a_compaction_is_delivered_once_afterwards(folders):
    async with scripted_agent(folders, settings=SETTINGS) as agent:
        await talk(agent)
        agent.model.say(Say("the-summary", hold=(hold := asyncio.Event())))
        compacting = asyncio.create_task(agent.client.compact())
        await until(lambda: len(agent.model.requests) == 4)
        assert await agent.submit("meanwhile", deliver=None) == "queued"
        hold.set()
        await compacting
        await agent.idle()
    assert agent.model.texts("user").count("meanwhile") == 1 and "the-summary" in agent.model.last_text


async def test_a_run_settles_only_after_what_was_queued_during_its_last_compaction(folders):
    async with scripted_agent(folders, settings=SETTINGS) as agent:
        await talk(agent)
        agent.model.say(Say("full", input_tokens=199_000), Say("summary", hold=(hold := asyncio.Event())))
        await agent.submit("fourth")
        await until(lambda: agent.seen("compaction_start"))
        await agent.submit("meanwhile", deliver="follow_up")
        hold.set()
        await agent.idle()
    assert agent.model.texts("user")[-1] == "meanwhile" and len(agent.seen("agent_settled")) == 4
