"""The whole agent under commands that overlap at random."""

import asyncio
import os
import random
from collections import Counter
from contextlib import suppress

import pytest

from pi_textual.extensions import PitError, ProviderError, text_of
from pi_textual.sessions.entries import message_of
from tests.fakes.runtime import Say, call, scripted_agent, until

SETTINGS = {"retry": {"baseDelayMs": 1}, "compaction": {"keepRecentTokens": 1}, "extensions": ["-builtin:loop-guard"]}
REPLIES = [
    "fine",
    call("nope"),
    *(Say(error=ProviderError("No.", kind)) for kind in ("transient", "overflow", "fatal")),
]


@pytest.mark.parametrize("seed", range(int(os.environ.get("PYTEST_SEEDS", 12))))
async def test_each_message_is_stored_once_or_handed_back(folders, seed):
    choose, accepted, sessions = random.Random(seed), [], {}

    async def send(deliver):
        await agent.submit(text := f"m{choose.random()}", deliver=deliver)
        accepted.append(text)

    async def wake():
        agent.pi.send_message("news", text := f"m{choose.random()}", trigger_turn=choose.random() < 0.7)
        accepted.append(text)

    async def escape():
        agent.client.return_to_editor()
        await agent.client.abort_and_go_on()

    async def stop():
        agent.pi.ctx.stop("Enough.")

    async def attempt(command):
        with suppress(PitError):  # such as nothing to compact
            await command()

    async with scripted_agent(folders, mode="tui", no_session=True, settings=SETTINGS) as agent:
        client, tasks = agent.client, []
        client.subscribe(lambda event: sessions.update({agent.session.id: agent.session}))
        agent.model.say(*choose.choices(REPLIES, [4, 4, 2, 1, 1], k=500))
        commands = [lambda: send("steer"), lambda: send("follow_up"), wake] * 3
        commands += [escape, stop, client.interrupt, client.compact, client.sessions.new_session]
        await send("steer")
        for _ in range(80):
            if choose.random() < 0.3:  # a switch waits for threads, and would outlast all the commands
                await until(lambda: client.snapshot.phase != "switching")
            tasks.append(asyncio.create_task(attempt(choose.choice(commands))))
            for _ in range(choose.randrange(12)):
                await asyncio.sleep(0)
        await asyncio.gather(*tasks)
        await client.wait_for_work()
        client.return_to_editor()
        assert client.snapshot.phase == "idle"
    messages = [message_of(entry) for session in sessions.values() for entry in session.entries]
    stored = [text_of(each["content"]) for each in messages if each and each["role"] in ("user", "custom")]
    assert Counter(stored + agent.ui.editor_text.split()) == Counter(accepted)
    assert len(agent.seen("run_start")) == len(agent.seen("agent_settled")) > 0
