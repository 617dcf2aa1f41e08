"""Prints a table of pit's figures, Pi's if `pi` is on the PATH, and pit's at ten times the size. Linux only."""

import argparse
import importlib
import shutil
import statistics
import sys
import tempfile
from collections.abc import Sequence
from pathlib import Path

from benchmarks.scenarios import SCENARIOS, Figures, Scenario
from benchmarks.subject import fresh_subject

# These measure pit alone.
STANDALONE = ("checkpoints", "soak", "detach", "sandbox", "review", "mcp")


def main() -> None:
    names = [*SCENARIOS, *STANDALONE]
    parser = argparse.ArgumentParser(prog="make bench ARGS=", description=__doc__)
    parser.add_argument("scenarios", nargs="*", default=names, help=", ".join(names))
    parser.add_argument("--runs", type=int, default=5, help="the figures are medians of this many")
    options = parser.parse_args()
    if unknown := set(options.scenarios) - set(names):
        parser.error(f"no such scenario: {', '.join(unknown)}")
    print("| Scenario | Figure | pit | Pi | pit / Pi | pit at 10× |\n|---|---|--:|--:|--:|--:|")
    with tempfile.TemporaryDirectory() as scratch:
        commands = {"pit": str(Path(sys.executable).with_name("pit")), "pi": shutil.which("pi")}
        agents = [([command], Path(scratch, name)) for name, command in commands.items() if command]
        for agent in agents:
            measure(SCENARIOS["oneshot"], agent)  # fills the caches
        for name in options.scenarios:
            if name in STANDALONE:
                report(name, importlib.import_module(f"benchmarks.{name}").measure(), {}, {})
            else:
                compare(name, agents, options.runs)


def measure(scenario: Scenario, agent: tuple[list[str], Path], scale: int = 1) -> Figures:
    with fresh_subject(*agent) as subject:
        return scenario.run(subject, scenario.size * scale)


def compare(name: str, agents: Sequence[tuple[list[str], Path]], runs: int) -> None:
    scenario = SCENARIOS[name]
    # In turns, so that a change in the machine's load falls on both.
    rounds = [[measure(scenario, agent) for agent in agents] for _ in range(runs)]
    ours, *theirs = (
        {key: statistics.median(it[key] for it in side) for key in side[0]} for side in zip(*rounds, strict=True)
    )
    larger = measure(scenario, agents[0], scale=10) if scenario.unit else {}
    report(
        f"{name}, {scenario.size:,} {scenario.unit}" if scenario.unit else name,
        ours,
        theirs[0] if theirs else {},
        larger,
    )


def report(title: str, ours: Figures, theirs: Figures, larger: Figures) -> None:
    for key, value in ours.items():
        ratio = f"{value / theirs[key]:.2f}" if theirs.get(key) and "%" not in key else ""
        cells = [title, key, number(value), number(theirs.get(key)), ratio, number(larger.get(key))]
        print(f"| {' | '.join(cells)} |", flush=True)


def number(value: float | None) -> str:
    return "" if value is None else f"{value:,.{0 if value >= 20 else 1}f}"


main()
