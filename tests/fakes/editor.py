"""An editor that drives `pit --mode acp`. It checks each message against the protocol's models."""

import json
import queue
import subprocess
import threading
import time
from functools import cache

import pytest
from acp import schema
from pydantic import TypeAdapter

from tests.fakes.command import PIT

PERMISSION, FORM = "session/request_permission", "elicitation/create"
_PARAMS = {
    "session/update": schema.SessionNotification,
    PERMISSION: schema.RequestPermissionRequest,
    FORM: schema.CreateFormSessionElicitationRequest,
    "$/cancel_request": schema.CancelRequestNotification,
}
_RESULTS = {
    "initialize": schema.InitializeResponse,
    "authenticate": schema.AuthenticateResponse,
    "session/new": schema.NewSessionResponse,
    "session/load": schema.LoadSessionResponse,
    "session/list": schema.ListSessionsResponse,
    "session/close": schema.CloseSessionResponse,
    "session/prompt": schema.PromptResponse,
    "session/set_mode": schema.SetSessionModeResponse,
    "session/set_config_option": schema.SetSessionConfigOptionResponse,
}


@cache
def _adapter(model):
    return TypeAdapter(model)


def check(model, value):
    """An unknown field fails, and so does one in Python's spelling."""
    _adapter(model).validate_json(json.dumps(value), strict=True, extra="forbid", by_alias=True, by_name=False)


def text(words):
    return {"type": "text", "text": words}


class Editor:
    """It starts pit in the home folder, as an editor may start it anywhere."""

    def __init__(self, folders, *arguments, capabilities=None):
        pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE}
        self.process = subprocess.Popen([*PIT, "--mode", "acp", *arguments], cwd=folders.home, **pipes)
        self.cwd = folders.cwd
        self.records = []
        # The latest that was opened, which is the one meant where a method takes none.
        self.session = None
        self._methods, self._sessions, self._calls, self._taken = {}, set(), set(), set()
        self._incoming = queue.Queue()
        self._reader = threading.Thread(target=self._read)
        self._reader.start()
        self.hello = self.ask("initialize", protocolVersion=1, clientCapabilities=capabilities or {})

    def _read(self):
        for line in self.process.stdout:
            self._incoming.put(line)
        self._incoming.put(None)

    def close(self):
        """End its input, and give its exit status."""
        self.process.stdin.close()
        status = self.process.wait()
        self._reader.join()
        self.process.stdout.close()
        while not self._incoming.empty():
            if line := self._incoming.get():
                self._take(line)
        return status

    def write(self, line):
        self.process.stdin.write(line + b"\n")
        self.process.stdin.flush()

    def send(self, **message):
        self.write(json.dumps({"jsonrpc": "2.0", **message}).encode())

    def _take(self, line):
        self.records.append(record := json.loads(line))
        assert record["jsonrpc"] == "2.0"
        if "error" in record:
            check(schema.Error, record["error"])
        elif "result" in record:
            check(_RESULTS[self._methods[record["id"]]], record["result"])
            self._sessions.add(record["result"].get("sessionId"))
        else:
            check(_PARAMS[record["method"]], params := record["params"])
            assert "sessionId" not in params or params["sessionId"] in self._sessions
            about = params.get("update") or params.get("toolCall") or {}
            if about.get("sessionUpdate") == "tool_call":
                self._calls.add(about["toolCallId"])
            assert "toolCallId" not in about or about["toolCallId"] in self._calls

    def until(self, condition):
        while not (found := condition()):
            line = self._incoming.get(timeout=60)
            assert line, "pit has exited"
            self._take(line)
        return found

    def begin(self, method, **params):
        self._methods[ticket := len(self._methods)] = method
        if method == "session/load":
            self._sessions.add(params.get("sessionId"))
        self.send(id=ticket, method=method, params=params)
        return ticket

    def _next(self, fits):
        """The first record that fits, and has not been given before."""
        at, record = self.until(
            lambda: next((it for it in enumerate(self.records) if it[0] not in self._taken and fits(it[1])), None)
        )
        self._taken.add(at)
        return record

    def response(self, ticket):
        return self._next(lambda record: "method" not in record and record["id"] == ticket)

    def forget(self):
        self.records, self._taken = [], set()

    def is_open(self, ticket):
        return not any("method" not in record and record["id"] == ticket for record in self.records)

    def result(self, ticket):
        response = self.response(ticket)
        assert "result" in response, response
        return response["result"]

    def ask(self, method, **params):
        return self.result(self.begin(method, **params))

    def refusal(self, method, **params):
        error = self.response(self.begin(method, **params))["error"]
        return error["code"], error["message"]

    def new(self, cwd=None, servers=()):
        self.opened = self.ask("session/new", cwd=str(cwd or self.cwd), mcpServers=list(servers))
        self.session = self.opened["sessionId"]
        return self.session

    def load(self, session):
        self.session = session
        self.opened = self.ask("session/load", sessionId=session, cwd=str(self.cwd), mcpServers=[])

    def prompt(self, *blocks, session=None):
        prompt = [text(each) if isinstance(each, str) else each for each in blocks]
        return self.begin("session/prompt", sessionId=session or self.session, prompt=prompt)

    def ending(self, ticket):
        return self.result(ticket)["stopReason"]

    def turn(self, *blocks, session=None):
        return self.ending(self.prompt(*blocks, session=session))

    def cancel(self):
        self.send(method="session/cancel", params={"sessionId": self.session})

    def choose(self, name, value):
        answer = self.ask("session/set_config_option", sessionId=self.session, configId=name, value=value)
        return {each["id"]: each["currentValue"] for each in answer["configOptions"]}

    def request(self, method=PERMISSION):
        return self._next(lambda record: record.get("method") == method)

    def permit(self, wanted):
        """Answer the next permission request with the option of this kind or name, and give its tool call."""
        request = self.request()
        option = next(each for each in request["params"]["options"] if wanted in (each["kind"], each["name"]))
        self.send(id=request["id"], result={"outcome": {"outcome": "selected", "optionId": option["optionId"]}})
        return request["params"]["toolCall"]

    def updates(self, *kinds):
        sent = [each["params"] for each in self.records if each.get("method") == "session/update"]
        return [
            it["update"] for it in sent if it["sessionId"] == self.session and it["update"]["sessionUpdate"] in kinds
        ]

    def said(self, kind="agent_message_chunk"):
        return "".join(each["content"].get("text", "") for each in self.updates(kind))

    def hears(self, words):
        return self.until(lambda: words in self.said())

    def calls(self):
        """Each as it is shown by now."""
        shown = {}
        for each in self.updates("tool_call", "tool_call_update"):
            shown.setdefault(each["toolCallId"], {}).update(each)
        return list(shown.values())

    def commands(self):
        latest = self.until(lambda: self.updates("available_commands_update"))[-1]
        return [each["name"] for each in latest["availableCommands"]]


def wait_for(condition):
    while not condition():
        time.sleep(0.01)


def shown_by(call):
    return "\n".join(each["content"].get("text", "") for each in call["content"] if each["type"] == "content")


def add_extension(folder, source, name="mine.py"):
    (folder / "extensions").mkdir(parents=True, exist_ok=True)
    (folder / "extensions" / name).write_text(source)


@pytest.fixture
def start(folders, capfd):
    """Makes editors, and ends them."""
    editors = []

    def make(*arguments, **keywords):
        editors.append(Editor(folders, *arguments, **keywords))
        return editors[-1]

    yield make
    for editor in editors:
        editor.close()
    errors = capfd.readouterr().err
    assert "Traceback" not in errors and "Warning:" not in errors, errors


@pytest.fixture
def editor(start, server):
    return start()
