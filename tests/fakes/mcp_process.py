"""An MCP server with no dependencies. `mcp_process.py SPEC` serves on stdio; `mcp_servers.py` sets one up.

A tool does what its arguments say, so that a test can have any answer:

    result, error   the answer itself             line       bytes to print in its place, with ID for the request's id
    steps, pause    progress, and then an answer  hang       no answer
    exit            last words, and status 3      variable   its value
    tools           a new list of tools

Without any of them it says `ran NAME ARGUMENTS`.
"""

import json
import os
import signal
import subprocess
import sys
import threading
import time
from pathlib import Path


class Brain:
    def __init__(self, spec, note):
        self.spec, self.note = spec, note

    def hear(self, message, send):
        self.note(message)
        method, params = message.get("method"), message.get("params", {})
        if not method or "id" not in message or method in self.spec.get("ignores", ()):
            return
        answer = self.call(message, send) if method == "tools/call" else self.answer(method, params)
        if answer:
            send({"jsonrpc": "2.0", "id": message["id"], **answer})

    def answer(self, method, params):
        spec = self.spec
        if method == "initialize":
            can = {kind: {} for kind in ("tools", "prompts", "resources") if kind in spec}
            about = {"serverInfo": {"name": "fake", "version": "1"}, "instructions": spec.get("instructions", "")}
            return {"result": {"protocolVersion": params["protocolVersion"], "capabilities": can, **about}}
        if method in ("tools/list", "prompts/list", "resources/list"):
            kind, start = method.partition("/")[0], int(params.get("cursor", 0))
            end = start + spec.get("page", 100)
            more = {"nextCursor": str(end)} if end < len(spec[kind]) else {}
            return {"result": {kind: spec[kind][start:end], **more}}
        if method == "resources/read":
            return {"result": {"contents": [each for each in spec["resources"] if each["uri"] == params["uri"]]}}
        if method == "prompts/get":
            words = {"type": "text", "text": f"{params['name']} with {json.dumps(params['arguments'])}"}
            return {"result": {"messages": [{"role": "user", "content": words}]}}
        return {"error": {"code": -32601, "message": "Method not found"}}

    def call(self, message, send):
        params = message["params"]
        wish = params["arguments"]
        for step in range(wish.get("steps", 0)):
            time.sleep(wish["pause"])
            news = {"progressToken": params["_meta"]["progressToken"], "progress": step + 1, "total": wish["steps"]}
            send({"jsonrpc": "2.0", "method": "notifications/progress", "params": {**news, "message": "working"}})
        if "exit" in wish:
            print(wish["exit"], file=sys.stderr, flush=True)
            os._exit(3)
        if "tools" in wish:
            self.spec["tools"] = wish["tools"]
            send({"jsonrpc": "2.0", "method": "notifications/tools/list_changed"})
        if "line" in wish:
            os.write(1, wish["line"].replace("ID", str(message["id"])).encode() * wish.get("times", 1) + b"\n")
        if wish.keys() & {"line", "hang", "result", "error"}:
            return {key: wish[key] for key in ("result", "error") if key in wish}
        text = os.environ[wish["variable"]] if "variable" in wish else f"ran {params['name']} {json.dumps(wish)}"
        return {"result": {"content": [{"type": "text", "text": text}]}}


def serve(spec_path):
    spec, lock = json.loads(spec_path.read_text()), threading.Lock()

    def note(record):
        with lock, spec_path.with_suffix(".log").open("a") as log:
            log.write(json.dumps(record) + "\n")

    def send(message):
        with lock:
            print(json.dumps(message), flush=True)

    pids = [os.getpid()]
    if spec.get("stubborn"):
        signal.signal(signal.SIGTERM, signal.SIG_IGN)
        pids.append(subprocess.Popen(["sleep", "100"], start_new_session=True).pid)
    note({"pids": pids, "cwd": str(Path.cwd()), "argv": sys.argv[2:]})
    print(spec.get("banner", ""), flush=True)
    brain = Brain(spec, note)
    for line in sys.stdin:
        threading.Thread(target=brain.hear, args=(json.loads(line), send), daemon=True).start()
    note({"has_ended": True})
    time.sleep(100 if spec.get("stubborn") else 0)


if __name__ == "__main__":
    serve(Path(sys.argv[1]))
