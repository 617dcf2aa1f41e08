"""The real client in this process, with a scripted model and a user who answers from a script.

async with scripted_agent(folders, call("read", path="f"), "done") as agent:
    await agent.prompt("go")
    assert agent.model.last_text == ...
"""

import asyncio
import json
import os
import re
from collections import deque
from contextlib import asynccontextmanager
from dataclasses import dataclass, field
from datetime import UTC, datetime, timedelta

from pi_textual.extensions import Finish, Model, TextDelta, ThinkingDelta, TokenCounts, ToolCallDelta, text_of
from pi_textual.extensions.hooks import Hooks
from pi_textual.extensions.ui import Display
from pi_textual.runtime.options import Options
from pi_textual.runtime.wiring import connect

PRICES = {"input": 3, "output": 15, "cacheRead": 0.3, "cacheWrite": 3.75}
MODELS = [
    Model("scripted", "alpha", reasoning=True, input=("text", "image"), context_window=200_000, cost=PRICES),
    Model("scripted", "small", context_window=8192),
]


@dataclass
class Say:
    """One reply. Arguments given as a str are sent as they are. With `hold`, it stalls before its end until set."""

    text: str = ""
    calls: list = field(default_factory=list)
    thinking: str = ""
    input_tokens: int = 100
    error: Exception | None = None
    finish: str | None = "stop"
    hold: asyncio.Event | None = None


def call(tool, /, **arguments):
    return Say(calls=[(tool, arguments)])


class ScriptedModel:
    def __init__(self, *replies):
        self.script = deque(replies)
        self.otherwise = "all-done"
        self.requests = []

    def say(self, *replies):
        self.script.extend(replies)

    def texts(self, role, request=-1):
        return [text_of(each["content"]) for each in self.requests[request].messages if each["role"] == role]

    @property
    def last_text(self):
        """The whole conversation of the last request."""
        return "\n".join(text_of(each["content"]) for each in self.requests[-1].messages)

    async def stream(self, request):
        self.requests.append(request)
        reply = self.script.popleft() if self.script else self.otherwise
        reply = Say(reply) if isinstance(reply, str) else reply
        yield ThinkingDelta(reply.thinking)
        yield TextDelta(reply.text)
        for index, (name, arguments) in enumerate(reply.calls):
            encoded = arguments if isinstance(arguments, str) else json.dumps(arguments)
            yield ToolCallDelta(encoded, index, {"name": name, "id": f"call_{len(self.requests)}_{index}"})
        await (reply.hold.wait() if reply.hold else asyncio.sleep(0))
        if reply.error:
            raise reply.error
        yield TokenCounts(reply.input_tokens, 20 if reply.input_tokens else 0)
        if reply.finish:
            yield Finish(reply.finish)

    def setup(self, pi):
        self.pi = pi
        pi.register_provider("scripted", self, MODELS)


class Clock:
    def __init__(self):
        self.now = datetime(2026, 10, 23, 14, 30, tzinfo=UTC)

    def __call__(self):
        return self.now

    def advance(self, **amount):
        self.now += timedelta(**amount)


class ScriptedUser(Display):
    """Records what is shown. Each dialog takes the next of `answers`, and is cancelled when there is none."""

    editor_text = ""

    def __init__(self, mode="rpc"):
        self.mode = mode
        self.has_dialogs = self.stays_open = mode in ("tui", "rpc")
        self.is_attended = self.has_editor = self.has_screen = mode == "tui"
        self.answers = deque()
        self.on_refresh = lambda panel: None
        self.dialogs, self.notices, self.alerts, self.titles = [], [], [], []
        self.statuses, self.panels = {}, {}

    def notified(self, text):
        """The newest notice that holds `text`, or None."""
        return next((message for message, _ in reversed(self.notices) if text in message), None)

    def panel(self, key, width=100):
        return [str(line) for line in self.panels[key].lines(width)]

    def notify(self, message, level="info", summary=None):
        self.notices.append((str(message), level))

    def _answer(self, *question):
        self.dialogs.append(question)
        return self.answers.popleft() if self.answers else None

    async def confirm(self, title, message="", *, markdown=False, default=True):
        return bool(self._answer(title, message))

    async def select(self, title, options):
        answer = self._answer(title, list(options))
        return options[answer] if isinstance(answer, int) else answer

    async def input(self, title, placeholder=""):
        return self._answer(title, placeholder)

    async def editor(self, title, text=""):
        return self._answer(title, text)

    def set_status(self, key, text, folder="", tooltip=""):
        self.statuses[key] = None if text is None else str(text)

    def set_title(self, title):
        self.titles.append(title)

    def alert(self, text):
        self.alerts.append(text)

    def refresh_panel(self, panel):
        self.on_refresh(panel)

    def set_panels(self, panels):
        self.panels = {panel.key: panel for panel in panels}


def scripted_client(folders, script, ui, *, setups=(), settings=None, env=None, clock=None, **options):
    """A runtime that has not started. `options` are fields of Options."""
    if settings is not None:
        (folders.agent_dir / "settings.json").write_text(json.dumps(settings))
    options.setdefault("model", "scripted/alpha")
    env = {**os.environ, **(env or {})}
    return connect(
        Options(cwd=folders.cwd, env=env, setups=(script.setup, *setups), clock=clock or Clock(), **options), ui
    )


class ScriptedAgent:
    def __init__(self, client, model, ui):
        self.client, self.model, self.ui = client, model, ui
        self.clock = client.options.clock
        self.events = []
        client.subscribe(self.events.append)

    async def submit(self, text, **keywords):
        return await self.client.submit(text, **keywords)

    async def prompt(self, text):
        """Send a prompt or a command, and wait until the agent is idle."""
        await self.submit(text)
        await self.idle()

    async def idle(self):
        await self.client.wait_for_idle()
        if not self.client.snapshot.jobs:
            await self.client.wait_for_work()

    async def tell(self, event):
        """As a front end does, but it waits for the handlers."""
        await Hooks(self.pi._host).tell_extensions(event)

    @property
    def pi(self):
        return self.model.pi

    @property
    def session(self):
        return self.client.snapshot.session

    def seen(self, kind):
        return [event for event in self.events if event.type == kind]

    @property
    def results(self):
        """Every ToolResult so far."""
        return [event.result for event in self.seen("tool_execution_end")]


@asynccontextmanager
async def scripted_agent(folders, *replies, mode="rpc", answers=(), faulty=False, **keywords):
    """Takes the keywords of `scripted_client`. Use it again with `continue_session=True` for a restart.

    `answers` are for the dialogs of the start. Unless it is `faulty`, a fault in pit or an extension fails the test.
    """
    model, ui = ScriptedModel(*replies), ScriptedUser(mode)
    agent = ScriptedAgent(scripted_client(folders, model, ui, **keywords), model, ui)
    agent.ui.answers.extend(answers)
    try:
        await agent.client.start()
        yield agent
    finally:
        await agent.client.close()
    faults = [
        text for text, level in ui.notices if level == "error" and re.match(r"(pit|Extension .*) failed in", text)
    ]
    assert faulty or not faults


async def until(condition):
    """Wait for something that happens in the background, and give it."""
    async with asyncio.timeout(30):
        while not (found := condition()):
            await asyncio.sleep(0.01)
    return found
