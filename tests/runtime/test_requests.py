"""A request is built from what earlier ones left behind, and must equal one that is built from nothing."""

import asyncio
import copy
import json
from dataclasses import replace

import pytest
from hypothesis import HealthCheck, example, given, settings
from hypothesis import strategies as st

from pi_textual.agent import repair
from pi_textual.llm.messages import custom_message, text_block
from pi_textual.providers import history
from pi_textual.providers.remote import RemoteProvider
from pi_textual.providers.routes import route_for
from pi_textual.runtime.compaction import find_cut
from pi_textual.sessions import projection
from tests.fakes.model_server import APIS, Answer
from tests.fakes.runtime import call, scripted_agent
from tests.fakes.sessions import reply, result, user

BARE = {"extensions": ["!builtin:*"]}
IMAGE = {"type": "image", "data": "AAAA", "mimeType": "image/png"}
_IDS = st.sampled_from(["call_0", "b", "x|" + "y" * 100])
_TEXTS = st.sampled_from(["", "word " * 20, "half \ud83d"])
_MESSAGES = st.one_of(
    st.builds(user, _TEXTS | st.just([IMAGE])),
    st.builds(reply, _TEXTS, st.lists(_IDS, max_size=2), st.sampled_from(["stop", "toolUse", "error", "aborted"])),
    st.builds(result, _IDS, _TEXTS),
    st.builds(custom_message, st.just("x"), _TEXTS),
)
_CHANGES = st.tuples(st.sampled_from(["branch", "compact", "edit", "model", "hook", "key"]), st.integers(0, 60))


class Hook:
    """Does one of several things that `context` handlers do. `kept` is its own message, which it goes on changing."""

    def __init__(self):
        self.way, self.kept = 0, user([text_block("kept")])

    def __call__(self, event, ctx):
        self.kept["content"][0]["text"] += "!"
        return self.adjust(event.messages)

    def adjust(self, messages):
        if self.way == 1:
            messages[0]["content"] = [text_block("rewritten")]
        elif self.way == 2:
            messages[-1]["content"].append(text_block("added"))
        return {3: [self.kept, *messages], 4: messages[-3:]}.get(self.way, messages)


@pytest.fixture
def sent(monkeypatch):
    requests, stream = [], RemoteProvider.stream
    monkeypatch.setattr(RemoteProvider, "stream", lambda self, it: requests.append(it) or stream(self, it))
    return requests


def change(agent, hook, kind, number):
    session, models = agent.session, agent.client.models
    entry = session.entries[number % len(session.entries)]
    if kind == "branch":
        session.move_to(entry["id"])
    elif kind == "compact" and (at := find_cut(session.context, number)):
        session.append("compaction", summary="gist", firstKeptEntryId=session.context[at].entry["id"], tokensBefore=1)
    elif kind == "edit":
        session.append("context_edit", targetId=entry["id"], replacement={"content": "edited"} if number % 2 else None)
    elif kind == "model":
        models.set_model(models.registry.find(list(APIS)[number % len(APIS)], "fake"))
    elif kind == "hook":
        hook.way = number % 5
    elif kind == "key":
        models.registry.secrets.add("word " * (4 + number % 9))


@settings(max_examples=25, suppress_health_check=[HealthCheck.function_scoped_fixture])
@given(st.lists(st.lists(_MESSAGES | _CHANGES, max_size=4), min_size=4, max_size=8))
@example([[("hook", 3)], [], [("hook", 2)], [], [("hook", 1)], [("hook", 0)], [reply("", ["b"])], [result("b")]])
def test_a_request_is_the_same_as_one_built_from_nothing(folders, server, sent, rounds):
    async def play():
        hook = Hook()
        options = {"model": "completions/fake", "no_session": True, "settings": BARE}
        async with scripted_agent(folders, setups=[lambda pi: pi.on("context", hook)], **options) as agent:
            for steps in [[], *rounds]:
                for step in steps:
                    agent.session.append_message(step) if isinstance(step, dict) else change(agent, hook, *step)
                server.say(Answer("said", thinking="thought"))
                await agent.prompt("next")
                stored = copy.deepcopy([each.message for each in projection.project(agent.session.branch[:-1])])
                request = replace(sent[-1], messages=repair.repair(hook.adjust(stored)))
                body = route_for(request.model, None)[0].encode(request, history.History(request.model)).body
                assert server.last.body == json.loads(json.dumps(body))

    asyncio.run(play())


@pytest.mark.parametrize("provider", APIS)
async def test_a_turn_works_on_what_is_new_alone(folders, server, monkeypatch, provider):
    touched = []
    for module, name in ((projection, "message_of"), (repair, "_replayable"), (history, "json_bytes")):
        original = getattr(module, name)
        monkeypatch.setattr(module, name, lambda it, original=original: touched.append(it) or original(it))
    async with scripted_agent(folders, model=f"{provider}/fake") as agent:
        for _ in range(200):
            for message in (user("question"), reply("", ["call"]), result("call"), reply("answer")):
                agent.session.append_message(message)
        await agent.prompt("first")
        assert len(touched) > 1000
        touched.clear()
        await agent.prompt("second")
    assert len(touched) < 30 and len(server.last.turns) > 600


async def test_a_provider_of_an_extension_may_change_what_it_is_given(folders):
    async with scripted_agent(folders, call("nope"), call("nope")) as agent:
        await agent.prompt("first")
        agent.model.requests[-1].messages[0]["content"].append(text_block("scribble"))
        await agent.prompt("second")
    assert agent.model.texts("user") == ["first", "second"]
