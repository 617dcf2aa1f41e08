"""What a snapshot costs in a repository of 20,000 files, beside `git status`."""

import asyncio
import os
import statistics
import subprocess
import tempfile
import time
from collections import defaultdict
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from pi_textual.bundled.checkpoints.run_note import RunNote
from pi_textual.bundled.checkpoints.store import Store
from pi_textual.bundled.checkpoints.watch import Watch

FILES = 20_000
EDITS_PER_RUN = 5
RUNS = 15


def measure() -> dict[str, float]:
    """Medians in milliseconds, and the slower of a turn's two snapshots as a multiple of `git status`."""
    with tempfile.TemporaryDirectory() as scratch:
        figures = asyncio.run(_measure(Path(scratch).resolve()))
    slower = max(figures["before_tools_ms"], figures["after_tools_ms"])
    return figures | {"times_git_status": slower / figures["git_status_ms"]}


async def _measure(scratch: Path) -> dict[str, float]:
    root = scratch / "project"
    env = {name: value for name, value in os.environ.items() if not name.startswith("GIT_")} | {"HOME": str(scratch)}
    samples: dict[str, list[float]] = defaultdict(list)

    def git(*arguments: str) -> None:
        settings = ["-c", "user.name=pit", "-c", "user.email=pit@example.com", "-c", "gc.auto=0"]
        subprocess.run(["git", *settings, *arguments], cwd=root, env=env, check=True, capture_output=True)

    @contextmanager
    def timed(name: str) -> Iterator[None]:
        started = time.perf_counter()
        yield
        samples[name].append((time.perf_counter() - started) * 1000)

    paths = [root / f"package{each // 1000}/module{each // 20}/file{each}.py" for each in range(FILES)]
    for number, path in enumerate(paths):
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_text(f"value = {number}\n" * 40)
    (root / ".gitignore").write_text("__pycache__/\n*.log\n")
    for command in (["init"], ["add", "."], ["commit", "--quiet", "-m", "first"]):
        git(*command)

    store = Store.of(root, scratch / "stores", env, time.time)
    watch = Watch(root, store, RunNote.of(store, "benchmark"), env, [])
    with timed("first_ever_ms"):
        await watch.warm_up()
    for run in range(RUNS):
        with timed("git_status_ms"):
            git("status")
        with timed("before_tools_ms"):
            await watch.open()
        for path in [*paths[run :: FILES // EDITS_PER_RUN], root / f"new{run}.py"]:
            path.write_text(f"run = {run}\n")
        with timed("after_tools_ms"):
            await watch.close()
    return {name: statistics.median(each) for name, each in samples.items()}


if __name__ == "__main__":
    for name, value in measure().items():
        print(f"{name:<18}{value:>9.1f}")
