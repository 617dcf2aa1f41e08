import asyncio
import json

import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

from pi_textual.bundled.pins.board import Board
from pi_textual.bundled.pins.config import Config
from pi_textual.bundled.pins.controller import PanelController
from pi_textual.bundled.pins.state import LEVELS
from pi_textual.extensions import ProviderError, SessionView
from tests.fakes.pins import pin as stored_pin
from tests.fakes.pins import pins
from tests.fakes.runtime import Say, call, scripted_agent, until

WORDS = "word " * 900
SHORT_MEMORY = {"compaction": {"keepRecentTokens": 100}}


def pin(text, level="info", **fields):
    return call("pin_for_user", action="pin", text=text, level=level, **fields)


def rail(agent):
    return agent.ui.panel("pi-sticky")[1:]


async def test_every_result_has_the_listing_and_the_whole_state(folders):
    async with scripted_agent(folders, pin("Pick", "action", options=["A", "B"]), pin("Pick", "action")) as agent:
        await agent.prompt("go")
    made, refused = agent.results
    listing = "Pinned for the user now (1 of 5):\n#1 [action] Pick (options: 1) A 2) B)"
    assert (made.text, made.is_error) == (f"Pinned #1.\n{listing}", False)
    assert (refused.text, refused.is_error) == (f"Already pinned as #1\n{listing}", True)
    at = "2026-10-23T14:30:00.000Z"
    expected = {"id": 1, "text": "Pick", "level": "action", "source": "agent", "createdAt": at, "updatedAt": at}
    expected |= {"uid": made.details["pins"][0]["uid"], "options": ["A", "B"]}
    assert made.details == refused.details == {"v": 1, "pins": [expected], "nextId": 2, "removed": []}


@pytest.mark.parametrize("field, value", [("compact", "yes"), ("level", "urgent"), ("options", "a, b"), ("group", 5)])
async def test_a_field_of_the_wrong_type_is_refused_with_the_state(folders, field, value):
    async with scripted_agent(folders, pin("first", group=None), pin("second", **{field: value})) as agent:
        await agent.prompt("go")
    made, refused = agent.results
    assert refused.is_error and refused.text.startswith(field) and refused.details == made.details


async def test_a_reply_is_quoted_and_outlives_an_update_and_a_restart(folders):
    async with scripted_agent(folders, pin("CI is red", "warning")) as agent:
        await agent.prompt("go")
        for typed in ("see Re #1: this", "Re #2: who", "Re #1: ship  it"):
            await agent.prompt(typed)
        quoted = "Replying to pin #1 (warning): `CI is red`\n\nship  it"
        assert agent.model.texts("user")[1:] == ["see Re #1: this", "Re #2: who", quoted]
        assert agent.ui.notified("No pin #2 to reply to.")
    update = call("pin_for_user", action="update", id=1, text="CI is green")
    async with scripted_agent(folders, update, continue_session=True) as agent:
        await agent.prompt("go")
        assert 'CI is green (replied by the user at 14:30: "ship it")' in agent.results[0].text
        await agent.prompt("/pins whatever")
        assert agent.ui.notified("CI is green → ship it")


async def test_going_back_to_a_reply_takes_it_back_and_it_can_be_sent_again(folders):
    async with scripted_agent(folders, pin("`a` or b?", "action")) as agent:
        await agent.prompt("go")
        await agent.prompt("Re #1: a")
        answered = agent.session.leaf_id
        reply = [each for each in agent.session.branch if each.get("message", {}).get("role") == "user"][-1]
        await agent.client.move_to(reply["id"])
        assert rail(agent) == [" ? #1 now  `a` or b?"]
        await agent.prompt(agent.model.texts("user")[-1].removesuffix("a") + "b")
        await agent.prompt("/pins")
        assert "→ b" in agent.ui.notices[-1][0]
        await agent.client.move_to(answered)
        await agent.prompt("/pins")
        assert "→ a" in agent.ui.notices[-1][0]


async def test_a_queued_reply_counts_only_if_it_is_delivered(folders):
    hold = asyncio.Event()
    async with scripted_agent(folders, pin("one"), pin("two"), "ok", Say("working", hold=hold)) as agent:
        await agent.prompt("go")
        await agent.submit("more")
        await agent.submit("Re #1: taken back")
        agent.client.return_to_editor()
        await agent.submit("Re #2:")
        hold.set()
        await agent.idle()
        assert rail(agent) == [" • #1 now  one", " • #2 now  ↩ two"]


async def test_pins_follow_the_branch_and_a_dismissal_holds_on_all_of_them(folders):
    async with scripted_agent(folders, pin("one"), pin("two"), "ok", pin("three")) as agent:
        await agent.prompt("go")
        earlier = agent.session.leaf_id
        await agent.prompt("more")
        later = agent.session.leaf_id
        await agent.prompt("/unpin 1 3")
        await agent.client.move_to(earlier)
        assert rail(agent) == [" • #2 now  two"]
        agent.model.say(pin("another three"), call("pin_for_user", action="update", id=1, text="back"))
        await agent.prompt("again")
        assert rail(agent) == [" • #3 now  another three", " • #2 now  two"]
        assert "the user dismissed it" in agent.results[-1].text
        await agent.client.move_to(later)
        await agent.client.reload()
        assert rail(agent) == [" • #2 now  two"]


async def test_a_dismissal_holds_in_a_fork_of_an_earlier_point(folders):
    async with scripted_agent(folders, pin("one"), pin("two")) as agent:
        await agent.prompt("go")
        earlier = agent.session.leaf_id
        await agent.prompt("/unpin 1")
        await agent.client.sessions.fork(earlier, "at")
        assert rail(agent) == [" • #2 now  two"]
        await agent.client.reload()
        assert rail(agent) == [" • #2 now  two"]


@pytest.mark.parametrize(
    "typed, said, left",
    [
        ("/unpin", "Nothing to unpin.", 2),
        ("/unpin 1 x", 'Nothing to unpin: expected pin ids or "all".', 2),
        ("/unpin 7 1", "No pin #7", 1),
        ("/unpin all", "Unpinned #1, #2.", 0),
    ],
)
async def test_unpin(folders, typed, said, left):
    async with scripted_agent(folders, pin("one"), pin("two")) as agent:
        await agent.prompt("go")
        await agent.prompt(typed)
        assert agent.ui.notified(said) == said and len(rail(agent)) == left


async def test_what_pi_wrote_last_wins_and_is_cleaned(folders):
    theirs = pins(stored_pin(4, "Ask\x1b[2J me", "action"), stored_pin(5, "Gone", "warning")).to_details()
    result = {"role": "toolResult", "toolName": "pin_for_user", "content": []}
    async with scripted_agent(folders, pin("ours")) as agent:
        await agent.prompt("go")
        session = agent.session
        session.append("message", message={**result, "details": theirs})
        session.append("message", message={**result, "details": {"v": 1, "pins": "broken"}})
        session.append("custom", customType="pi-sticky.user", data={"v": 1, "uid": "uid-5", "action": "dismiss"})
    async with scripted_agent(folders, continue_session=True) as agent:
        assert rail(agent) == [" ? #4 3h  Ask me"]
        assert agent.client.extensions.session_badges(SessionView(agent.session)) == ["1 question"]


@pytest.mark.parametrize(
    "cause",
    [
        Say(calls=[("read", {"path": "missing"})], input_tokens=199_000),
        Say(error=ProviderError("full", "overflow")),
    ],
)
async def test_a_run_that_is_compacted_is_reminded_at_once(folders, cause):
    async with scripted_agent(folders, pin("rotate-the-key"), WORDS, WORDS, settings=SHORT_MEMORY) as agent:
        await agent.prompt("one")
        await agent.prompt("two")
        agent.model.say(cause)
        await agent.prompt("three")
        assert agent.seen("compaction_end")[0].result and agent.model.last_text.count("rotate-the-key") == 1


async def test_a_run_that_goes_on_after_its_closing_compaction_is_reminded(folders):
    def setup(pi):
        pi.on("session_compact", lambda event, ctx: pi.send_message("job", "It has ended.", trigger_turn=True))

    script = pin("rotate-the-key"), WORDS, WORDS
    async with scripted_agent(folders, *script, settings=SHORT_MEMORY, setups=[setup]) as agent:
        await agent.prompt("one")
        await agent.prompt("two")
        agent.model.say(Say("I wait.", input_tokens=199_000))
        await agent.prompt("three")
        assert "It has ended." in agent.model.last_text and agent.model.last_text.count("rotate-the-key") == 1


async def test_the_next_run_is_reminded_once_of_the_pins_as_they_are_by_then(folders):
    async with scripted_agent(folders, pin("kept-pin"), pin("gone-pin"), WORDS, WORDS, settings=SHORT_MEMORY) as agent:
        await agent.prompt("one")
        await agent.prompt("two")
        await agent.client.compact()
        await agent.prompt("/unpin 2")
    async with scripted_agent(folders, continue_session=True) as agent:
        await agent.prompt("three")
        await agent.prompt("four")
        assert agent.model.last_text.count("kept-pin") == 1 and "gone-pin" not in agent.model.last_text


async def test_other_extensions_raise_pins_and_hear_of_changes(folders):
    buses, changes = [], []

    def setup(pi):
        buses.append(pi.events)
        pi.events.on("pins:changed", changes.append)

    env = {"PI_STICKY_MAX_PINS": "1", "PI_STICKY_MAX_CHARS": "40"}
    async with scripted_agent(folders, pin("Which?", "action"), setups=[setup], env=env) as agent:
        for _ in range(2):
            assert await buses[0].ask("pins:raise", {"text": "x" * 50, "level": "warning"}) == [True]
        await agent.prompt("go")
        raised = {"id": 1, "level": "warning", "text": "x" * 39 + "…"}
        asked = {"id": 2, "level": "action", "text": "Which?"}
        assert await buses[0].ask("pins:open") == [[raised, asked]]
        await agent.prompt("Re #2: this")
        await agent.client.reload()
    assert [(each["open"], each["new"]) for each in changes] == [
        ([raised], [raised]),
        ([raised, asked], [asked]),
        ([raised], []),
        ([raised], []),
    ]


async def test_a_raised_pin_is_also_a_warning_where_nothing_draws_it(folders):
    buses = []
    async with scripted_agent(folders, mode="print", setups=[lambda pi: buses.append(pi.events)]) as agent:
        await buses[0].ask("pins:raise", {"text": "Possible loop", "level": "action"})
        assert agent.ui.notices == [("Possible loop", "warning")]
        await buses[0].ask("pins:raise", {"text": "A fact", "level": "info"})
    warnings = [message for message, level in agent.ui.notices if level == "warning"]
    assert warnings == ["Possible loop", "pin #2 [info] A fact"]


async def test_the_rail_is_at_most_ten_lines_over_rpc(folders):
    env = {"PI_STICKY_MAX_PINS": "12", "PI_STICKY_MAX_LINES": "30"}
    async with scripted_agent(folders, *(pin(f"fact {n}") for n in range(12)), env=env) as agent:
        await agent.prompt("go")
        assert rail(agent)[8:] == ["   +4 more · /pins"]


async def test_ages_are_drawn_again_as_the_minute_turns(folders):
    async with scripted_agent(folders, pin("fact"), pin("other")) as agent:
        await agent.prompt("go")
        agent.clock.advance(seconds=59.99)
        await agent.prompt("/unpin 2")
        await asyncio.sleep(0)
        drawn = []
        agent.ui.on_refresh = lambda panel: drawn.extend(rail(agent))
        agent.clock.advance(seconds=1)
        assert await until(lambda: drawn) and drawn[0] == " • #1 1m  fact"


@pytest.mark.parametrize(
    "keywords, has_tool, has_skills",
    [
        ({}, True, True),
        ({"settings": {"skills": ["!sticky-*"]}}, True, False),
        ({"env": {"PI_STICKY_DISABLE": "1"}}, False, False),
    ],
)
async def test_switching_off(folders, keywords, has_tool, has_skills):
    async with scripted_agent(folders, **keywords) as agent:
        await agent.prompt("go")
        [request] = agent.model.requests
        assert ("pin_for_user" in json.dumps(request.tools)) == ("pins" in agent.client.extensions.commands) == has_tool
        names = ("basics", "decisions", "run-board", "noni")
        assert all((f"sticky-{name}/SKILL.md" in request.system) == has_skills for name in names)


@pytest.mark.parametrize("name", ["run-board", "noni"])
async def test_both_board_skills_state_the_same_budget(folders, name):
    async with scripted_agent(folders) as agent:
        await agent.prompt(f"/skill:sticky-{name} start")
    assert (
        "three rows at the default budget of five; with a smaller PI_STICKY_MAX_PINS, drop Backlog rows from the bottom"
    ) in agent.model.texts("user")[0]


STEPS = st.sampled_from(["j", "k", "d", "enter", "ctrl+j", "1", "2", "4", "agent unpins"]) | st.tuples(
    st.sampled_from(LEVELS), st.sampled_from(["", "Now"]), st.sampled_from([(), ("Yes", "No")])
)


async def test_keys_act_on_the_pin_under_the_bar_whatever_the_agent_does(folders):
    parts = []

    def setup(pi):
        board = Board(pi, Config())
        parts.extend([board, PanelController(pi, board)])

    async def play(steps, height):
        board, surfaces = parts
        board.commit(pins(stored_pin(1, "first")))
        for step in steps:
            surfaces.is_focused or surfaces.focus()
            rows = surfaces.draw(33, height).rows
            # A pin that is taller than the frame has it to itself, and its first row may have scrolled away.
            bar = [row.pin for row in rows if row.text.plain.startswith("│ › ")] or [
                *{row.pin for row in rows} - {None}
            ]
            before, agent.ui.editor_text = board.value, ""
            if isinstance(step, tuple):
                level, group, options = step
                board.commit(before.with_new("word " * 9, level, "", group=group, options=options, compact=not group))
                assert not bar or [surfaces.selected] == bar
            elif step == "agent unpins":
                board.commit(before.without(before.ranked[:1], "agent", ""))
            elif before.pins:
                [under] = bar
                surfaces.press(step)
                options = {str(digit): f"{label} " for digit, label in enumerate(under.options, 1)}
                options |= {"enter": "", "ctrl+j": ""}
                assert agent.ui.editor_text == (f"Re #{under.id}: {options[step]}" if step in options else "")
                assert set(before.pins) - set(board.value.pins) == ({under} if step == "d" else set())
        surfaces.move("leave")

    @given(st.lists(STEPS, min_size=8, max_size=20), st.integers(3, 12))
    @settings(suppress_health_check=list(HealthCheck))
    def check(steps, height):
        asyncio.run_coroutine_threadsafe(play(steps, height), loop).result()

    loop = asyncio.get_running_loop()
    async with scripted_agent(folders, mode="tui", setups=[setup], env={"PI_STICKY_DISABLE": "1"}) as agent:
        await asyncio.to_thread(check)
