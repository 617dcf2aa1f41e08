"""pit is killed at random moments of a run. `PYTEST_KILLS=200 make test ARGS="-k killed"` tries many more."""

import json
import os
import random
import time
from dataclasses import replace

import pytest

from pi_textual.llm.messages import text_of
from pi_textual.runs.entries import live_entries
from pi_textual.sessions.entries import message_of
from tests.fakes.command import RpcClient
from tests.fakes.model_server import Answer, ModelServer
from tests.fakes.runs import wait_until
from tests.fakes.runtime import scripted_agent
from tests.fakes.terminal import Terminal

ROUNDS = 3


def script(number):
    calls = [
        ("pin_for_user", {"action": "pin", "level": "action", "text": f"pin-{number}."}),
        ("todo", {"action": "create", "subject": f"todo-{number}."}),
        ("bash", {"command": f"echo output-{number}"}),
    ]
    return [Answer(f"working-{number}", calls=calls, piece=30), Answer(f"answer-{number}")]


def run_until_killed(folders, chance):
    """Gives everything that pit reported before it died."""
    records_to_live = chance.randrange(1, 70 * ROUNDS)
    with RpcClient(folders) as client:
        for number in range(ROUNDS):
            client.send({"type": "prompt", "message": f"/note add note-{number}.", "id": f"note-{number}."})
            client.send({"type": "prompt", "message": f"prompt-{number}"})
            while len(client.records) < records_to_live and client.next()["type"] != "agent_settled":
                pass
        time.sleep(chance.random() / 200)
    return client.records + client.unread()


@pytest.mark.parametrize("seed", range(int(os.environ.get("PYTEST_KILLS", "4"))))
async def test_a_killed_session_reopens_with_every_finished_message_pin_todo_and_note(folders, seed):
    with ModelServer() as server:
        server.install(folders).say(*(answer for number in range(ROUNDS) for answer in script(number)))
        records = run_until_killed(folders, random.Random(seed))
    finished = [each["message"] for each in records if each["type"] == "message_end"]
    notes = [each["id"] for each in records if each["type"] == "response" and "id" in each]
    results = " ".join(text_of(each["content"]) for each in finished if each["role"] == "toolResult")
    promised = [word for number in range(ROUNDS) for word in (f"pin-{number}.", f"todo-{number}.") if word in results]

    async with scripted_agent(folders, continue_session=True) as agent:
        kept = [message for message in map(message_of, agent.session.branch) if message]
        for command in ("/pins", "/todos", "/note", "go on"):
            await agent.prompt(command)
        shown = json.dumps([agent.ui.notices, [agent.ui.panel(key) for key, it in agent.ui.panels.items() if it.lines]])
    assert kept[: len(finished)] == finished
    assert [word for word in (*promised, *notes) if word not in shown] == []
    assert agent.model.texts("user")[-1] == "go on" and not agent.seen("extension_error")


@pytest.mark.parametrize("seed", range(int(os.environ.get("PYTEST_KILLS", "3"))))
def test_a_run_whose_front_ends_are_killed_does_all_its_work_once(folders, server, seed):
    chance = random.Random(seed)
    steps = [answer for number in range(ROUNDS) for answer in script(number)]
    server.say(*(replace(answer, pause=0.04) for answer in steps))
    arguments = [f"prompt-{number}" for number in range(ROUNDS)]
    for _ in range(3):
        with Terminal(folders, *arguments, size=(chance.randrange(40, 140), chance.randrange(10, 50))) as terminal:
            terminal.until(lambda: server.requests)
            moment = time.monotonic() + chance.random() / 2
            terminal.until(lambda moment=moment: time.monotonic() > moment)
            terminal.process.kill()
            terminal.wait()
        arguments = ["-c"]
    wait_until(lambda: len(server.requests) >= len(steps))
    with Terminal(folders, "-c", size=(100, 80)) as terminal:
        terminal.see(f"answer-{ROUNDS - 1}")
    assert len(live_entries(folders)) == len(list(folders.agent_dir.glob("sessions/*/*"))) == 1
    assert [text for text in server.last.texts("user") if text.startswith("prompt-")] == [
        f"prompt-{number}" for number in range(ROUNDS)
    ]
    assert sum("output-" in text for text in server.last.texts("tool")) == ROUNDS
