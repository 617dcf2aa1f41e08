"""MCP servers for a test: as a process, or on loopback with an authorization server of its own."""

import base64
import hashlib
import json
import sys
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from urllib.parse import parse_qsl, urlencode, urlsplit

from pi_textual.base.json_files import update_json
from tests.fakes import mcp_process


def tool(name, description="", read_only=False, **properties):
    schema = {"type": "object", "properties": properties}
    return {"name": name, "description": description, "inputSchema": schema, "annotations": {"readOnlyHint": read_only}}


TOOLS = [tool("do", "Does anything"), tool("look", "Looks up the weather of a city", read_only=True)]


def configure(folder, **entries):
    update_json(folder / "mcp.json", lambda file: file.setdefault("mcpServers", {}).update(entries))


class LocalServer:
    """It is added to the user's `mcp.json`, or to that in `folder`. `spec` is for `mcp_process.py`."""

    def __init__(self, folders, name="s", entry=None, folder=None, **spec):
        self._spec = folders.home / f"{name}-{len(list(folders.home.glob('*.spec')))}.spec"
        self._spec.write_text(json.dumps({"tools": TOOLS, **spec}))
        words = ["-I", "-S", mcp_process.__file__, str(self._spec)]
        self.entry = {"command": sys.executable, "args": words, "exposure": "direct", **(entry or {})}
        configure(folder or folders.agent_dir, **{name: self.entry})

    @property
    def log(self):
        path = self._spec.with_suffix(".log")
        return [json.loads(line) for line in path.read_text().split("\n")[:-1]] if path.exists() else []

    @property
    def starts(self):
        return [each for each in self.log if "pids" in each]

    @property
    def pids(self):
        return [pid for each in self.starts for pid in each["pids"]]

    def received(self, method):
        return [each for each in self.log if each.get("method") == method]


class RemoteServer(ThreadingHTTPServer):
    """With `needs`, a call wants a token of that scope, and everything else any token."""

    def __init__(self, needs=None, **spec):
        super().__init__(("127.0.0.1", 0), _Handler)
        self.origin = f"http://127.0.0.1:{self.server_port}"
        self.url, self.needs = f"{self.origin}/mcp", needs
        self.log, self.forms, self.statuses = [], [], []
        self.is_frozen = False
        self.session, self.tokens, self.grants = "first", {}, {}
        self.brain = mcp_process.Brain({"tools": TOOLS, **spec}, lambda message: None)

    def __enter__(self):
        threading.Thread(target=self.serve_forever, args=[0.01], daemon=True).start()
        return self

    def __exit__(self, *_):
        self.shutdown()
        self.server_close()

    def received(self, method):
        return [each for each in self.log if each.get("method") == method]


class _Handler(BaseHTTPRequestHandler):
    def log_message(self, *_):
        pass

    def reply(self, status, body=None, **headers):
        data = body if isinstance(body, bytes) else json.dumps(body or {}).encode()
        self.send_response(status)
        for name, value in {"content_type": "application/json", "content_length": len(data), **headers}.items():
            self.send_header(name.replace("_", "-"), value)
        self.end_headers()
        self.wfile.write(data)

    def do_DELETE(self):
        if self.server.is_frozen:
            self.rfile.read()  # until the client hangs up
        else:
            self.reply(200)

    def do_GET(self):
        server, address = self.server, urlsplit(self.path)
        if address.path.startswith("/.well-known/oauth-protected-resource"):
            return self.reply(200, {"resource": server.url, "authorization_servers": [server.origin]})
        if address.path in ("/.well-known/oauth-authorization-server", "/elsewhere"):
            ends = {"authorization": "authorize", "token": "token", "registration": "register"}
            document = {f"{name}_endpoint": f"{server.origin}/{path}" for name, path in ends.items()}
            return self.reply(200, {"issuer": server.origin, "code_challenge_methods_supported": ["S256"], **document})
        if address.path != "/authorize":
            return self.reply(405)
        asked = dict(parse_qsl(address.query))
        server.forms.append(asked)
        server.grants[code := f"code-{len(server.forms)}"] = asked
        return self.reply(302, location=f"{asked['redirect_uri']}?{urlencode({'code': code, 'state': asked['state']})}")

    def do_POST(self):
        body = self.rfile.read(int(self.headers["content-length"])).decode()
        if self.path == "/register":
            self.server.forms.append(json.loads(body))
            return self.reply(201, {**json.loads(body), "client_id": "registered"})
        return self.issue(dict(parse_qsl(body))) if self.path == "/token" else self.speak(json.loads(body))

    def issue(self, form):
        server = self.server
        server.forms.append(form | {"authorization": self.headers["authorization"]})
        grant = server.grants.pop(form.get("code") or form["refresh_token"], None)
        proof = base64.urlsafe_b64encode(hashlib.sha256(form.get("code_verifier", "").encode()).digest()).rstrip(b"=")
        if not grant or ("code" in form and proof.decode() != grant["code_challenge"]):
            return self.reply(400, {"error": "invalid_grant"})
        access, refresh = (f"{kind}-token-of-the-fake-{len(server.forms)}" for kind in ("access", "refresh"))
        server.tokens[f"Bearer {access}"], server.grants[refresh] = grant.get("scope", "").split(), grant
        return self.reply(200, {"access_token": access, "refresh_token": refresh, "token_type": "Bearer"})

    def speak(self, message):
        server, is_call = self.server, message.get("method") == "tools/call"
        server.log.append({**message, "headers": {name.lower(): value for name, value in self.headers.items()}})
        scopes = server.tokens.get(self.headers["authorization"])
        if server.statuses:
            return self.reply(server.statuses.pop(0))
        if server.needs and scopes is None:
            return self.reply(401, www_authenticate='Bearer scope="read"')
        if server.needs and is_call and server.needs not in scopes:
            return self.reply(403, www_authenticate=f'Bearer error="insufficient_scope", scope="{server.needs}"')
        if self.headers["mcp-session-id"] not in (None, server.session):
            return self.reply(404)
        sent = []
        server.brain.hear(message, sent.append)
        events = "".join(f"data: {json.dumps(each)}\n\n" for each in sent).encode()
        return self.reply(200 if sent else 202, events, content_type="text/event-stream", mcp_session_id=server.session)
