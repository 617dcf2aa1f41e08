import json
import threading
from email.header import decode_header, make_header
from http.server import BaseHTTPRequestHandler, HTTPServer

import pytest

from tests.fakes.runtime import call, scripted_agent, until

PIN = call("pin_for_user", action="pin", level="action", text="Use $(touch injected)?")


@pytest.fixture
def ntfy():
    class Handler(BaseHTTPRequestHandler):
        def do_POST(self):
            server.posts.append((self.path, self.headers, self.rfile.read(int(self.headers["Content-Length"]))))
            self.send_response(server.status)
            self.end_headers()

        def log_message(self, *_):
            pass

    with HTTPServer(("127.0.0.1", 0), Handler) as server:
        server.posts, server.status, server.url = [], 200, f"http://127.0.0.1:{server.server_port}/secret-topic"
        threading.Thread(target=server.serve_forever, kwargs={"poll_interval": 0.01}).start()
        yield server
        server.shutdown()


def calls(folders):
    file = folders.home / "calls"
    return [json.loads(line) for line in file.read_text().splitlines()] if file.exists() else []


async def test_each_event_is_one_call_and_its_text_stays_text(folders):
    settings = {"notifyCommand": "cat >> calls"}
    async with scripted_agent(folders, PIN, "Asked.", "Finished.", mode="tui", settings=settings) as agent:
        await agent.prompt("go")
        await until(lambda: calls(folders))
        await agent.prompt("Re #1: no")
        facts = {"id": agent.session.id, "name": "project", "cwd": str(folders.cwd)}
    assert calls(folders) == [
        {**facts, "state": "needs you", "text": "Use $(touch injected)?"},
        {**facts, "state": "done", "text": "Done. Finished."},
    ]
    assert not list(folders.home.parent.rglob("injected"))


async def test_a_pin_that_the_user_saw_calls_them_if_they_have_left_when_the_run_ends_on_it(folders):
    watching = iter([True, False])

    async def is_watched():
        return next(watching)

    async with scripted_agent(folders, PIN, mode="tui", settings={"notifyCommand": "cat >> calls"}) as agent:
        agent.ui.is_watched = is_watched
        await agent.prompt("go")
    assert [each["state"] for each in calls(folders)] == ["needs you"] and not list(watching)


async def test_the_text_is_posted_as_ntfy_takes_it_without_keys(folders, ntfy):
    key = "sk-ant-" + "k" * 40
    options = {"settings": {"notifyUrl": ntfy.url}, "env": {"ANTHROPIC_API_KEY": key}, "name": "café\r\nX: y"}
    async with scripted_agent(folders, f"Prêt, with {key}.", mode="tui", **options) as agent:
        await agent.prompt("go")
        await until(lambda: ntfy.posts)
    [(path, headers, body)] = ntfy.posts
    assert path == "/secret-topic" and body.decode().startswith("Done. Prêt") and key not in body.decode()
    assert str(make_header(decode_header(headers["Title"]))) == "done · pit · café X: y"


async def test_a_failure_warns_once_and_never_names_the_topic(folders, ntfy):
    ntfy.status = 500
    settings = {"notifyUrl": ntfy.url, "notifyCommand": "echo no display >&2; exit 3"}
    async with scripted_agent(folders, mode="tui", settings=settings) as agent:
        for _ in range(3):
            await agent.prompt("go")
        await until(lambda: len(ntfy.posts) == 3)
    said = json.dumps(agent.ui.notices)
    assert said.count("status 500") == said.count("status 3. no display") == 1 and "secret-topic" not in said


async def test_a_command_that_hangs_holds_no_run_up(folders):
    settings = {"notifyCommand": "cat >> calls; until test -e free; do sleep 0.02; done"}
    async with scripted_agent(folders, mode="tui", settings=settings) as agent:
        await agent.prompt("one")
        await agent.prompt("two")
        await until(lambda: len(calls(folders)) == 2)
        (folders.home / "free").touch()


@pytest.mark.parametrize("mode, tier", [("tui", "project"), ("rpc", "user")])
async def test_neither_a_project_nor_a_headless_run_calls(folders, mode, tier):
    folder = folders.project_dir if tier == "project" else folders.agent_dir
    folder.mkdir(exist_ok=True)
    (folder / "settings.json").write_text(json.dumps({"notifyCommand": "cat >> calls"}))
    async with scripted_agent(folders, mode=mode, approve=True) as agent:
        await agent.prompt("go")
    assert calls(folders) == []


async def test_a_pin_that_stays_open_does_not_silence_what_follows(folders):
    replies = PIN, call("bash", command="true"), "Shall I deploy?", "Deployed."
    async with scripted_agent(folders, *replies, mode="tui", settings={"notifyCommand": "cat >> calls"}) as agent:
        await agent.prompt("go")
        await until(lambda: len(calls(folders)) == 2)
        await agent.prompt("yes")
    assert {each["text"] for each in calls(folders)} == {
        "Use $(touch injected)?",
        "Ended with 1 pin open. Shall I deploy?",
        "Ended with 1 pin open. Deployed.",
    }


async def test_a_stop_right_after_a_pin_is_news_too(folders):
    async with scripted_agent(
        folders, PIN, mode="tui", settings={"notifyCommand": "cat >> calls", "maxTurns": 1}
    ) as it:
        await it.prompt("go")
    assert sorted("turn" in each["text"] for each in calls(folders)) == [False, True]
