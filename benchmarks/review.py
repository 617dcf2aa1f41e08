"""How quickly `/diff` opens on a large change, beside `git diff`, and what a key costs there and on a small one."""

import statistics
import subprocess
import sys
import tempfile
import time
from contextlib import closing
from pathlib import Path

from benchmarks.scenarios import Figures
from benchmarks.subject import Subject, Watched, fresh_subject, milliseconds_since
from tests.fakes.model_server import Answer

ROUNDS, LINES, KEYS = 5, 500, 200


def measure() -> Figures:
    command = [str(Path(sys.executable).with_name("pit"))]
    figures: Figures = {}
    with tempfile.TemporaryDirectory() as home:
        for files in (500, 2):
            with fresh_subject(command, Path(home)) as subject:
                found = [_round(subject, files) for _ in range(ROUNDS)]
            title = f"{files} files, {files * LINES // 5:,} changed lines"
            figures |= {f"{title}: {key}": statistics.median(each[key] for each in found) for key in found[0]}
    return figures


def _round(subject: Subject, files: int) -> Figures:
    """Every tenth line changes, which is one line removed and one added."""

    def git(*arguments: str) -> None:
        command = ["git", "-c", "user.name=pit", "-c", "user.email=pit@example.com", *arguments]
        subprocess.run(command, cwd=subject.folders.cwd, env=subject.env, check=True, capture_output=True)

    for file in range(files):
        lines = (f'value_{file}_{at} = compute("{"kept" if at % 10 else "before"}", {at})\n' for at in range(LINES))
        (subject.folders.cwd / f"module{file}.py").write_text("".join(lines))
    for arguments in (["init"], ["add", "."], ["commit", "--allow-empty", "-m", "first"]):
        git(*arguments)
    subject.server.say(Answer(calls=[("bash", {"command": "sed -i s/before/afterwards/ *.py"})]), "finished")
    figures: Figures = {}
    with closing(Watched(subject, "go")) as app:
        app.time_until("finished")
        app.rest(2)
        start = time.perf_counter()
        git("diff", "HEAD")
        figures["git diff, ms"] = milliseconds_since(start)
        # The first to be opened also pays for the imports.
        for command in ("/diff", "/diff HEAD"):
            app.send(command)
            app.rest(0.5)
            app.send("\r")
            figures[f"{command}, ms"] = app.time_until("compute")
            app.rest(0.5)
            before = app.cpu_ms()
            for _ in range(KEYS):
                app.send("j")
                app.rest(0.03)
            figures["CPU for a key, ms"] = (app.cpu_ms() - before) / KEYS
            app.send("q")
            app.rest(1)
    return figures


if __name__ == "__main__":
    for name, value in measure().items():
        print(f"{name:<60}{value:>9.1f}")
