"""Input that is far too large, and a `pit` that has too little memory to take it."""

import subprocess
import threading
from contextlib import contextmanager, suppress
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

from pi_textual.base.json_files import update_json
from tests.fakes.command import PIT
from tests.fakes.model_server import API_KEY
from tests.fakes.sessions import user, write_session

# By provider. The first goes through httpx, and the others through their SDKs.
APIS = {"plain": "openai-completions", "openai": "openai-completions", "anthropic": "anthropic-messages"}


def capped(command=PIT, megabytes=1024):
    """macOS has no such cap, and runs the command without."""
    return ["sh", "-c", f'ulimit -v {megabytes << 10} 2>/dev/null; exec "$@"', "sh", *command]


def run_capped(folders, *arguments, stdin=subprocess.DEVNULL):
    done = subprocess.run([*capped(), *arguments], cwd=folders.cwd, stdin=stdin, capture_output=True, text=True)
    assert "Traceback" not in done.stderr and "MemoryError" not in done.stderr, done.stderr
    return done


def sparse_session(path, cwd, size):
    with write_session(path, cwd, user("the-start"), session_id=path.stem).open("r+b") as file:
        file.truncate(size)
    return path


@contextmanager
def flooding(folders, pieces, status=200, headers=()):
    """A service that answers each request with all of `pieces()`. Gives the list of the paths that were asked for."""
    asked = []

    class Handler(BaseHTTPRequestHandler):
        def log_message(self, *_):
            pass

        def do_POST(self):
            self.rfile.read(int(self.headers["content-length"]))
            asked.append(self.path)
            self.send_response(status)
            for header in ({"content-type": "text/event-stream"} | dict(headers)).items():
                self.send_header(*header)
            self.end_headers()
            with suppress(ConnectionError):
                for piece in pieces():
                    self.wfile.write(piece)

    with ThreadingHTTPServer(("127.0.0.1", 0), Handler) as server:
        address = {"baseUrl": f"http://127.0.0.1:{server.server_port}", "apiKey": API_KEY, "models": [{"id": "fake"}]}
        providers = {name: {"api": api, **address} for name, api in APIS.items()}
        update_json(folders.agent_dir / "models.json", lambda file: file.update(providers=providers))
        update_json(folders.agent_dir / "settings.json", lambda file: file.update(retry={"baseDelayMs": 1}))
        threading.Thread(target=server.serve_forever, kwargs={"poll_interval": 0.01}, daemon=True).start()
        try:
            yield asked
        finally:
            server.shutdown()
