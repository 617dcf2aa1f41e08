"""Whatever happened to a session, it reopens the same and every provider takes it."""

import asyncio

from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

from pi_textual.agent.repair import repair
from pi_textual.llm.messages import custom_message, text_of
from pi_textual.llm.provider import Finish, Request
from pi_textual.providers.registry import ModelRegistry
from pi_textual.runtime.compaction import find_cut
from pi_textual.sessions.projection import project
from pi_textual.sessions.store import SessionStore
from tests.fakes.model_server import APIS
from tests.fakes.sessions import reply, result, user

IMAGE = {"type": "image", "data": "AAAA", "mimeType": "image/png"}


def shape(messages):
    return [(each["role"], text_of(each["content"])[:12]) for each in repair(messages)]


def test_calls_are_answered_within_their_own_turn():
    history = [user("a"), reply(calls=["c"]), user("b"), reply(calls=["c"]), result("c", "real"), result("c", "twice")]
    assert [text for role, text in shape(history) if role == "toolResult"] == ["This call wa", "real"]


def test_nothing_comes_between_a_call_and_its_result():
    history = [reply(calls=["c"]), custom_message("x", "aside"), result("c", "")]
    assert shape(history) == [("assistant", ""), ("toolResult", "(no output)"), ("user", "aside")]


def test_failed_and_blank_replies_are_left_out_and_aborted_words_stay():
    history = [reply("half", stop="error"), reply("\n", stop="aborted"), reply("said", ["c"], "aborted"), result("c")]
    assert shape(history) == [("assistant", "said")]


def test_a_model_without_vision_gets_a_note():
    [message] = repair([user([IMAGE])], images=False)
    assert "image was left out" in text_of(message["content"])


_IDS = st.sampled_from(["call_0", "b", "x|" + "y" * 100])
_TEXTS = st.sampled_from(["", "\n", "word " * 20, "half \ud83d"])
_MESSAGES = st.one_of(
    st.builds(user, _TEXTS | st.just([IMAGE])),
    st.builds(reply, _TEXTS, st.lists(_IDS, max_size=3), st.sampled_from(["stop", "toolUse", "error", "aborted"])),
    st.builds(result, _IDS, _TEXTS),
    st.builds(custom_message, st.just("x"), _TEXTS),
)
_STEPS = st.one_of(
    _MESSAGES, _MESSAGES, st.tuples(st.sampled_from(["branch", "compact", "reload"]), st.integers(0, 60))
)


@settings(max_examples=30, suppress_health_check=[HealthCheck.function_scoped_fixture])
@given(st.lists(_STEPS, max_size=25))
def test_any_history_reopens_the_same_and_suits_every_api(folders, server, steps):
    store = SessionStore(folders.agent_dir)
    session = store.create(folders.cwd)
    session.append_message(user("first"))
    for step in [*steps, user("last"), ("reload", 0)]:
        if isinstance(step, dict):
            session.append_message(step)
        elif step[0] == "branch":
            session.move_to(session.entries[step[1] % len(session.entries)]["id"])
            session.append("custom", customType="moved")
        elif step[0] == "compact" and (at := find_cut(context := project(session.branch), step[1])):
            assert context[at].message["role"] != "toolResult"
            session.append("compaction", summary="gist", firstKeptEntryId=context[at].entry["id"], tokensBefore=1)
        elif step[0] == "reload":
            before = list(session.branch)
            session.close()
            session, _ = store.open(session.path)
            assert session.branch == before
    session.close()

    async def send():
        registry = ModelRegistry(folders.agent_dir, {})
        for model in (registry.find(name, "fake") for name in APIS):
            request = Request(model, "system", repair(each.message for each in project(session.branch)))
            assert any(
                isinstance(it, Finish) for it in [it async for it in registry.provider_for(model).stream(request)]
            )
        await registry.aclose()

    asyncio.run(send())
