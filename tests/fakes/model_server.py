"""A scripted model service on loopback, which speaks every API and refuses what the real ones refuse.

    with ModelServer() as server:
        server.install(folders)                      # the default model is now `completions/fake`
        server.say(Answer(calls=[("read", {"path": "a.txt"})]), "It says hello.")
        ...
        assert server.requests[-1].texts("tool") == ["hello"]

The providers are `completions`, `messages`, `responses` and `gemini`, each with the model `fake`.
Leaving the block fails the test if a malformed conversation was sent.
"""

import json
import socket
import threading
from collections import deque
from contextlib import suppress
from dataclasses import dataclass, field
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

from pi_textual.base.json_files import update_json
from tests.fakes.model_formats import FORMATS, Malformed

APIS = {
    "completions": "openai-completions",
    "messages": "anthropic-messages",
    "responses": "openai-responses",
    "gemini": "google-generative-ai",
}
API_KEY = "fake-key-for-tests"
PRICES = {"input": 2, "output": 10, "cacheRead": 0.2, "cacheWrite": 2.5}


@dataclass
class Answer:
    """One scripted reply. With a `status` other than 200, `text` is the error message."""

    text: str = ""
    # (name, arguments); arguments given as a string are sent as they are.
    calls: list = field(default_factory=list)
    thinking: str = ""
    status: int = 200
    # Seconds between events, and characters in each delta.
    pause: float = 0
    piece: int = 8
    # Stay silent after this many events, until `server.release()`.
    hold_after: int | None = None
    # Drop the connection after this many events.
    cut_after: int | None = None
    # End for lack of output tokens.
    truncated: bool = False
    input_tokens: int = 50
    output_tokens: int = 10
    cached_tokens: int = 0
    headers: dict = field(default_factory=dict)
    # The whole response body, sent `piece` bytes at a time in place of the above.
    raw: bytes | None = None


@dataclass
class Received:
    """One request. `turns` is its conversation as (user | assistant | tool, text), whichever API carried it."""

    path: str
    headers: dict
    body: dict
    # The client's port, which tells connections apart.
    port: int
    system: str = ""
    tools: list = field(default_factory=list)
    turns: list = field(default_factory=list)

    def texts(self, role):
        return [text for speaker, text in self.turns if speaker == role]

    @property
    def conversation(self):
        return "\n".join(text for _, text in self.turns)


class ModelServer:
    def __init__(self):
        self.requests = []
        self.refusals = []
        # The reply once the script has run out: a text, an Answer, or a function of the request that gives either.
        self.fallback = "Done."
        # JSON documents by path, for anything but a model request.
        self.pages = {}
        self.pages_key = None
        self._script = deque()
        self._released, self._closed = threading.Event(), threading.Event()
        self._http = _HttpServer(("127.0.0.1", 0), _Handler)
        self._http.model = self
        self.url = f"http://127.0.0.1:{self._http.server_port}"

    def __enter__(self):
        threading.Thread(target=self._http.serve_forever, kwargs={"poll_interval": 0.01}, daemon=True).start()
        return self

    def __exit__(self, kind, *_):
        self._closed.set()
        self.release()
        self._http.shutdown()
        self._http.server_close()
        assert kind or not self.refusals, f"malformed requests: {self.refusals}"

    @property
    def last(self):
        return self.requests[-1]

    def say(self, *replies):
        """Queue replies: each a text, an Answer, or a function of the request that gives either."""
        self._script.extend(replies)

    def release(self):
        """Let held answers go on."""
        self._released.set()

    def provider(self, name="completions", **traits):
        """An entry for `models.json`. `traits` are set on its model."""
        model = {"id": "fake", "reasoning": True, "input": ["text", "image"], "contextWindow": 200_000, "cost": PRICES}
        base_url = self.url if name == "messages" else f"{self.url}/v1"
        return {"api": APIS[name], "baseUrl": base_url, "apiKey": API_KEY, "models": [model | traits]}

    def install(self, folders, provider="completions", **traits):
        """Add this server to `models.json`, and make it the default, with quick retries, in `settings.json`."""
        providers = {name: self.provider(name, **traits) for name in APIS}
        settings = {"defaultProvider": provider, "defaultModel": traits.get("id", "fake"), "retry": {"baseDelayMs": 1}}
        update_json(folders.agent_dir / "models.json", lambda file: file.setdefault("providers", {}).update(providers))
        update_json(folders.agent_dir / "settings.json", lambda file: file.update(settings))
        return self

    def _answer(self, request):
        self.requests.append(request)
        reply = self._script.popleft() if self._script else self.fallback
        reply = reply(request) if callable(reply) else reply
        return Answer(reply) if isinstance(reply, str) else reply


class _HttpServer(ThreadingHTTPServer):
    def server_bind(self):
        # The base class looks up the host's name, which can be slow.
        self.socket.bind(self.server_address)
        self.server_port = self.socket.getsockname()[1]


class _Handler(BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"

    def handle(self):
        self.connection.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
        with suppress(ConnectionError):
            super().handle()

    def log_message(self, *_):
        pass

    def do_GET(self):
        self._page({})

    def do_POST(self):
        model, length = self.server.model, int(self.headers.get("content-length") or 1)
        data = self.rfile.read(length)
        if len(data) < length:
            raise ConnectionAbortedError("the client went away in mid-request")
        route = self.path.partition("?")[0]
        wire = next((each for ending, each in FORMATS.items() if route.endswith(ending)), None)
        if wire is None:
            return self._page(json.loads(data))
        try:
            headers = {name.lower(): value for name, value in self.headers.items()}
            request = Received(self.path, headers, json.loads(data.decode()), self.client_address[1])
            wire.read(request)
        except (Malformed, LookupError, TypeError, ValueError) as error:
            model.refusals.append(repr(error))
            return self._whole(400, _error(repr(error)))
        answer = model._answer(request)
        if answer.status != 200:
            return self._whole(answer.status, _error(answer.text) if answer.raw is None else answer.raw, answer.headers)
        if answer.raw is None:
            return self._stream(answer, wire.frames(answer, len(model.requests)))
        return self._stream(answer, [answer.raw[i : i + answer.piece] for i in range(0, len(answer.raw), answer.piece)])

    def _page(self, body):
        page = self.server.model.pages.get(self.path)
        page = page(body) if callable(page) else page
        if (key := self.server.model.pages_key) and self.headers["authorization"] != f"Bearer {key}":
            return self._whole(401, _error("invalid key"))
        return self._whole(*((404, _error("no such page")) if page is None else (200, json.dumps(page).encode())))

    def _head(self, status, headers):
        self.send_response(status)
        for name, value in headers.items():
            self.send_header(name, value)
        self.end_headers()

    def _whole(self, status, body, headers=()):
        self._head(status, {"content-type": "application/json", "content-length": len(body), **dict(headers)})
        self.wfile.write(body)

    def _stream(self, answer, frames):
        model = self.server.model
        self._head(200, {"content-type": "text/event-stream", "transfer-encoding": "chunked", **answer.headers})
        for sent, frame in enumerate([*frames, b""]):
            if sent == answer.hold_after:
                model._released.wait()
            if sent == answer.cut_after or model._closed.wait(answer.pause):
                self.close_connection = True
                return
            self.wfile.write(f"{len(frame):x}\r\n".encode() + frame + b"\r\n")


def _error(message):
    return json.dumps({"error": {"message": message}}).encode()
