"""What the front end costs, and how quick attaching and the board are. Each figure stands beside its yardstick."""

import statistics
import subprocess
import sys
import tempfile
import time
from contextlib import closing
from pathlib import Path

import psutil

from benchmarks.scenarios import Figures, history
from benchmarks.subject import Subject, Watched, fresh_subject
from pi_textual.base.json_files import update_json
from pi_textual.runs.entries import live_entries

ROUNDS, RUNS = 15, 50


def measure() -> Figures:
    command = [str(Path(sys.executable).with_name("pit"))]
    with tempfile.TemporaryDirectory() as home, fresh_subject(command, Path(home)) as subject:
        return _front_end(subject) | _attach(subject) | _board(subject)


def _front_end(subject: Subject) -> Figures:
    found: dict[str, list[float]] = {}
    for _ in range(ROUNDS):
        for name, is_on in (("one process", False), ("front end", True)):
            settings = subject.folders.agent_dir / "settings.json"
            update_json(settings, lambda file: file.pop("detach", None))
            if not is_on:
                update_json(settings, lambda file: file.update(detach={"enabled": False}))
            with closing(Watched(subject)) as app:
                found.setdefault(f"first key, {name}, ms", []).append(app.time_to_first_key("fake"))
                app.rest(1.5)
                for key in map(chr, range(0x4E00, 0x4E0A)):
                    app.send(key)
                    found.setdefault(f"key echo, {name}, ms", []).append(app.time_until(key))
                    app.rest(0.03)
                if is_on:
                    private = app.processes[0].memory_full_info().uss / 2**20
                    found.setdefault("front end, private MB", []).append(private)
    return {name: statistics.median(values) for name, values in sorted(found.items())}


def _first_draw(subject: Subject, text: str, *arguments: str) -> float:
    start = time.perf_counter()
    with closing(Watched(subject, *arguments)) as app:
        app.time_until(text)
        return (time.perf_counter() - start) * 1000


def _start_in_background(subject: Subject, *arguments: str) -> None:
    command = [*subject.command, "--bg", *arguments]
    subprocess.run(command, cwd=subject.folders.cwd, env=subject.env, input=b"", capture_output=True, check=True)


def _attach(subject: Subject) -> Figures:
    session = history(subject, 10_000)
    cold = [_first_draw(subject, "ending", "--session", session) for _ in range(5)]
    _start_in_background(subject, "--session", session)
    time.sleep(3)
    [app] = (psutil.Process(each.pid) for each in live_entries(subject.folders))
    before = sum(app.cpu_times()[:2])
    time.sleep(20)
    idle = (sum(app.cpu_times()[:2]) - before) * 1000
    with closing(Watched(subject, "--session", session)) as holder:  # an idle run would end with its last terminal
        holder.time_until("ending")
        holder.send("\x03!sleep 600\r")
        holder.time_until("Running")
    attached = [_first_draw(subject, "ending", "--session", session) for _ in range(5)]
    return {
        "10,000 messages drawn, cold, ms": statistics.median(cold),
        "10,000 messages drawn, attaching, ms": statistics.median(attached),
        "CPU of a detached idle run in 20 s, ms": idle,
    }


def _board(subject: Subject) -> Figures:
    for number in range(RUNS - 1):
        _start_in_background(subject, "--name", f"run-{number}", "go")
    time.sleep(3)
    hung = psutil.Process(live_entries(subject.folders)[0].pid)
    hung.suspend()
    pairs = [(_first_draw(subject, "fake"), _first_draw(subject, "run-", "agents")) for _ in range(7)]
    own, board = map(statistics.median, zip(*pairs, strict=True))
    return {"pit's first frame, ms": own, f"the board on {RUNS} runs, one hung, ms": board}
