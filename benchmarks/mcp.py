"""The first key with no MCP server and with five, and the echo of keys while those connect."""

import statistics
import sys
import tempfile
import time
from contextlib import closing
from pathlib import Path

from benchmarks.scenarios import Figures
from benchmarks.subject import Watched, fresh_subject
from tests.fakes.mcp_servers import LocalServer

_ROUNDS, _SECONDS_OF_TYPING = 21, 3


def measure() -> Figures:
    rounds = [[_start(servers) for servers in (0, 5)] for _ in range(_ROUNDS)]
    figures = {}
    for servers, runs in zip((0, 5), zip(*rounds, strict=True), strict=True):
        echoes = sorted(echo for _, each in runs for echo in each)
        figures[f"first key with {servers} servers, ms"] = statistics.median(first for first, _ in runs)
        figures[f"echo with {servers}, 95th percentile, ms"] = echoes[len(echoes) * 95 // 100]
        figures[f"echo with {servers}, slowest of a start, ms"] = statistics.median(max(each) for _, each in runs)
    return figures


def _start(servers: int) -> tuple[float, list[float]]:
    command = [str(Path(sys.executable).with_name("pit"))]
    with tempfile.TemporaryDirectory() as home, fresh_subject(command, Path(home)) as subject:
        for number in range(servers):
            LocalServer(subject.folders, f"s{number}")
        with closing(Watched(subject)) as app:
            first_key, echoes = app.time_to_first_key("fake"), []
            end = time.monotonic() + _SECONDS_OF_TYPING
            while time.monotonic() < end:
                app.send(key := chr(0x4E00 + len(echoes)))
                echoes.append(app.time_until(key))
                app.rest(0.05)
            return first_key, echoes
