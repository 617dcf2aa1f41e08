import asyncio
import errno
import os

import pytest

from pi_textual.extensions import Block, Cancel, PitError, ProviderError
from pi_textual.resources.settings_table import STEERING_MODE
from pi_textual.sessions.projection import prompts_in
from pi_textual.sessions.tree import tree_target
from tests.fakes.runtime import Say, call, scripted_agent, until
from tests.fakes.sessions import user, write_session


async def two_turns(agent):
    agent.model.say("answer-one", "answer-two")
    await agent.prompt("one")
    await agent.prompt("two")
    return [entry_id for entry_id, _ in prompts_in(agent.session.branch)]


async def test_choosing_a_prompt_branches_before_it_with_a_summary_of_the_rest(folders):
    async with scripted_agent(folders) as agent:
        landing = tree_target(agent.session, (await two_turns(agent))[1])
        agent.model.say("what-was-left")
        assert landing.text == "two" and await agent.client.move_to(landing.leaf_id, summary=True)
        assert "answer-two" in agent.model.last_text and "answer-one" not in agent.model.last_text
        await agent.prompt("other")
    assert "what-was-left" in agent.model.last_text and "answer-two" not in agent.model.last_text
    assert len(list(folders.agent_dir.rglob("*.jsonl"))) == 1


async def test_a_failed_branch_summary_moves_nothing(folders):
    async with scripted_agent(folders) as agent:
        await two_turns(agent)
        leaf = agent.session.leaf_id
        agent.model.say(Say(error=ProviderError("No.")))
        with pytest.raises(PitError):
            await agent.client.move_to(None, summary=True)
        assert agent.session.leaf_id == leaf


async def test_a_fork_has_the_path_its_labels_and_its_parent(folders):
    async with scripted_agent(folders) as agent:
        first, second = await two_turns(agent)
        source = agent.session
        source.set_label(first, "start")
        await agent.client.sessions.fork(second)
        fork = agent.session
        assert [text for _, text in prompts_in(fork.entries)] == ["one"] and fork.labels[first]["label"] == "start"
        assert fork.is_stored and fork.header["parentSession"] == str(source.path)


async def test_an_extension_can_veto_a_switch(folders):
    async with scripted_agent(
        folders, setups=[lambda pi: pi.on("session_before_switch", lambda *_: Cancel())]
    ) as agent:
        session = agent.session
        assert not await agent.client.sessions.new_session() and agent.session is session


async def test_resuming_moves_to_the_sessions_folder_and_its_instructions(folders):
    other = folders.home / "other"
    path = write_session(other / "s.jsonl", other, user("there"))
    (other / "AGENTS.md").write_text("rule of the other folder")
    async with scripted_agent(folders) as agent:
        await agent.client.sessions.resume(path)
        await agent.prompt("go")
    assert "rule of the other folder" in agent.model.requests[0].system


async def test_a_session_whose_folder_and_model_are_gone_says_so_and_continues(folders):
    change = {"type": "model_change", "provider": "gone", "modelId": "old"}
    path = write_session(folders.home / "s.jsonl", folders.home / "gone", change, user("before"))
    async with scripted_agent(folders, session=str(path), model=None) as agent:
        await agent.prompt("after")
    assert agent.ui.notified("is gone") and agent.ui.notified("gone/old")
    assert agent.model.texts("user") == ["before", "after"]


async def test_a_bad_file_leaves_the_current_session_open(folders):
    async with scripted_agent(folders) as agent:
        await agent.prompt("one")
        with pytest.raises(PitError, match="No session file"):
            await agent.client.sessions.resume(folders.cwd / "missing.jsonl")
        await agent.prompt("two")
    assert agent.model.texts("user") == ["one", "two"]


async def test_an_import_is_a_copy_with_the_same_id(folders):
    path = write_session(folders.home / "s.jsonl", "/nowhere", user("theirs"), version=1)
    before = path.read_text()
    async with scripted_agent(folders) as agent:
        await agent.client.sessions.import_session(path)
    async with scripted_agent(folders, continue_session=True) as agent:
        assert agent.session.id == "stored" and path.read_text() == before


async def test_session_id_opens_or_creates_and_fork_copies(folders):
    for prompt, options in [("one", {"session_id": "a"}), ("two", {"session_id": "a"}), ("three", {"fork": "a"})]:
        async with scripted_agent(folders, session_dir="kept", name=prompt, **options) as agent:
            await agent.prompt(prompt)
    assert agent.model.texts("user") == ["one", "two", "three"] and agent.session.name == "three"
    assert len(list((folders.cwd / "kept").iterdir())) == 2


async def test_a_prompt_sent_during_a_reload_waits_for_the_gates(folders):
    gate = asyncio.Event()
    loading = []

    async def setup(pi):
        loading.append(True)
        await gate.wait()
        pi.on("tool_call", lambda *_: Block("no"))

    gate.set()
    async with scripted_agent(folders, call("bash", command="touch ran"), setups=[setup]) as agent:
        gate.clear()
        reloading = asyncio.create_task(agent.client.reload())
        await until(lambda: len(loading) == 2)
        prompting = asyncio.create_task(agent.prompt("go"))
        await asyncio.wait([prompting], timeout=0.1)
        assert not agent.seen("run_start")
        gate.set()
        await asyncio.gather(reloading, prompting)
    assert agent.results[0].text == "no"


async def test_a_path_that_holds_no_session_is_refused_and_the_run_goes_on(folders):
    os.mkfifo(folders.cwd / "pipe.jsonl")
    async with scripted_agent(folders, Say(hold=asyncio.Event())) as agent:
        await agent.submit("go")
        with pytest.raises(PitError, match="No session file"):
            await agent.client.sessions.resume(folders.cwd / "pipe.jsonl")
        assert agent.client.snapshot.is_busy


async def test_a_file_system_without_locks_still_saves(folders, monkeypatch):
    def refuse(*_):
        raise OSError(errno.ENOLCK, "No locks available")

    monkeypatch.setattr("fcntl.flock", refuse)
    async with scripted_agent(folders) as agent:
        await agent.prompt("kept")
    assert "kept" in agent.session.path.read_text()


async def test_what_was_set_for_the_process_outlives_a_move_to_another_project(folders):
    (other := folders.home / "other").mkdir()
    async with scripted_agent(folders) as agent:
        agent.client.settings.override(STEERING_MODE, "all")
        await agent.client.sessions.resume(write_session(other / "s.jsonl", other, user("there")))
    assert (agent.client.snapshot.folders.cwd, agent.client.settings.get(STEERING_MODE)) == (other, "all")


async def test_what_was_typed_during_a_branch_summary_that_fails_returns_to_the_editor(folders):
    async with scripted_agent(folders) as agent:
        await two_turns(agent)
        agent.model.say(Say(error=ProviderError("No."), hold=(hold := asyncio.Event())))
        moving = asyncio.create_task(agent.client.move_to(None, summary=True))
        await until(lambda: len(agent.model.requests) == 3)
        await agent.submit("meanwhile")
        hold.set()
        with pytest.raises(PitError):
            await moving
    assert agent.ui.editor_text == "meanwhile"
