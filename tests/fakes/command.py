"""The `pit` command as a process."""

import json
import queue
import subprocess
import sys
import threading

PIT = [sys.executable, "-P", "-m", "pi_textual"]


def run_pit(folders, *arguments, stdin=""):
    done = subprocess.run([*PIT, *arguments], cwd=folders.cwd, input=stdin, capture_output=True, encoding="utf-8")
    assert "Traceback (most recent call last)" not in done.stderr, done.stderr
    return done


class RpcClient:
    def __init__(self, folders, *arguments):
        pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE}
        self.process = subprocess.Popen([*PIT, "--mode", "rpc", *arguments], cwd=folders.cwd, **pipes)
        self.records = []
        self._incoming = queue.Queue()
        self._reader = threading.Thread(target=lambda: [self._incoming.put(line) for line in self.process.stdout])
        self._reader.start()

    def __enter__(self):
        return self

    def __exit__(self, *_):
        self.process.kill()
        self._reader.join()
        self.process.__exit__(None, None, None)

    def send(self, line):
        self.process.stdin.write((line if isinstance(line, bytes) else json.dumps(line).encode()) + b"\n")
        self.process.stdin.flush()

    def next(self, **fields):
        """The next record that has these fields."""
        while True:
            self.records.append(record := json.loads(self._incoming.get(timeout=60)))
            if fields.items() <= record.items():
                return record

    def unread(self):
        """After the end: the whole records that `next` did not reach."""
        return [json.loads(line) for line in self._incoming.queue if line.endswith(b"\n")]

    def ask(self, kind, **fields):
        self.send({"type": kind, **fields})
        return self.next(type="response", command=kind)
