"""What a run did, read from its entries. They may be Pi's, so no field is taken for granted."""

import asyncio
import os
from collections.abc import Iterable, Iterator, Mapping, Sequence
from datetime import datetime
from itertools import pairwise
from pathlib import Path
from typing import NamedTuple

from pi_textual.extensions import CommandRun, Entry, ExtensionAPI, ToolKind, channels, commands_run
from pi_textual.extensions.answers import is_answer
from pi_textual.extensions.helpers import Json, resolve_path, shorten_path

_OUTCOMES = {"stop": "finished", "length": "cut off", "error": "failed"}
_SPEAKERS = ("user", "assistant", "toolResult")


class Failure(NamedTuple):
    command: str
    status: str
    has_passed_since: bool = False


class Run(NamedTuple):
    """`changes` are as the checkpoints give them: `path`, `added` and `removed`."""

    outcome: str
    seconds: float
    cost: float
    turns: int
    changes: list[Json]
    failure: Failure | None
    # Where there are no checkpoints: the files that anything has written since the run began.
    touched: Sequence[str] = ()


class Recap(NamedTuple):
    run: Run | None
    todos: list[Json]
    pins: list[Json]
    check: channels.Check | None


async def gather(pi: ExtensionAPI, entries: Sequence[Entry]) -> Recap:
    """For the run in these entries, with what the other extensions know."""
    ask = pi.events.ask
    run = read_run(entries, pi.tool_kinds, pi.ctx.cwd, pi.home)
    since = {"since": entries[0]["id"]} if entries and pi.ctx.is_idle else None
    if run and (snapshots := await ask(channels.CHECKPOINTS_CHANGES, since)):
        run = run._replace(changes=snapshots[0])
    elif run and (touched := await pi.changed_since(round(1000 * _time_of(entries[0])))):
        run = run._replace(touched=await asyncio.to_thread(_files_among, touched, pi.ctx.cwd, pi.home))
    todos = [todo for answer in await ask(channels.TODOS_ALL) for todo in answer]
    pins = [pin for answer in await ask(channels.PINS_OPEN) for pin in answer]
    return Recap(run, todos, pins, next(iter(await ask(channels.UNTIL_CHECK)), None))


def _files_among(paths: Iterable[str], cwd: Path, home: Path) -> list[str]:
    return sorted(shorten_path(path, home, cwd.resolve()) for path in map(Path, paths) if not path.is_dir())


def start_of_last_run(branch: Sequence[Entry]) -> int:
    """The position of the newest prompt that was neither queued nor an answer to a pin."""
    said = _conversation(branch)
    for place in range(len(said) - 1, 0, -1):
        message, before = branch[said[place]]["message"], branch[said[place - 1]]
        typed = message.get("timestamp")
        was_queued = isinstance(typed, int) and typed < round(_time_of(before) * 1000)
        if message["role"] == "user" and not was_queued and not is_answer(branch, said[place]):
            return said[place]
    return 0


def seconds_worked(entries: Sequence[Entry]) -> float:
    """Without the time that the user took to answer."""
    gaps = pairwise(_conversation(entries))
    return sum(_time_of(entries[at]) - _time_of(entries[before]) for before, at in gaps if not is_answer(entries, at))


def read_run(entries: Sequence[Entry], kinds: Mapping[str, ToolKind], cwd: Path, home: Path) -> Run | None:
    """None if nothing was said."""
    if not (said := [entries[at] for at in _conversation(entries)]):
        return None
    messages = [entry["message"] for entry in said]
    stop = next(entry for entry in reversed(entries) if entry is said[-1] or entry.get("customType") == "run-stopped")
    return Run(
        "stopped" if stop is not said[-1] else _OUTCOMES.get(messages[-1].get("stopReason"), "interrupted"),
        seconds_worked(entries),
        sum(map(_cost_of, entries)),
        sum(each["role"] == "assistant" and each.get("stopReason") != "error" for each in messages),
        _edited_files(_finished_edits(messages, kinds), cwd, home),
        _last_failure(commands_run(entries, kinds)),
    )


def _conversation(entries: Sequence[Entry]) -> list[int]:
    messages = enumerate(entry.get("message") for entry in entries)
    return [at for at, message in messages if isinstance(message, dict) and message.get("role") in _SPEAKERS]


def _time_of(entry: Entry) -> float:
    try:
        return datetime.fromisoformat(str(entry.get("timestamp"))).timestamp()
    except ValueError:
        return 0


def _cost_of(entry: Entry) -> float:
    match entry.get("message", entry):
        case {"usage": {"cost": {"total": int() | float() as total}}}:
            return total
    return 0


def _finished_edits(messages: Sequence[Json], kinds: Mapping[str, ToolKind]) -> Iterator[tuple[Json, Json]]:
    """Each call of a tool that edits, with its result."""
    calls: dict[str, Json] = {}
    for message in messages:
        match message:
            case {"role": "assistant", "content": list(blocks)}:
                calls = {each["id"]: each for each in blocks if isinstance(each, dict) and "id" in each}
            case {"role": "toolResult", "toolCallId": str(call_id)} if call_id in calls:
                if kinds.get(str(calls[call_id].get("name"))) == "edit":
                    yield calls[call_id], message


def _edited_files(calls: Iterable[tuple[Json, Json]], cwd: Path, home: Path) -> list[Json]:
    files: dict[str, Json] = {}
    for call, result in calls:
        match call:
            case {"arguments": {"path": str(path)} as arguments} if not result.get("isError"):
                name = shorten_path(Path(os.path.normpath(resolve_path(path, cwd, home))), home, cwd)
                added, removed = _lines_changed(arguments, result)
                file = files.setdefault(name, {"path": name, "added": 0, "removed": 0})
                file["added"] += added
                file["removed"] += removed
    return list(files.values())


def _lines_changed(arguments: Json, result: Json) -> tuple[int, int]:
    match result.get("details"):
        case {"added": int(added), "removed": int(removed)}:
            return added, removed
        case {"diff": str(diff)}:
            signs = [line[:1] for line in diff.split("\n")]
            return signs.count("+"), signs.count("-")
    return len(str(arguments.get("content", "")).splitlines()), 0


def _last_failure(runs: Iterable[CommandRun]) -> Failure | None:
    passed = set()
    for command, code, *_ in reversed(list(runs)):
        if code != 0:
            return Failure(command, "timed out" if code is None else f"exit {code}", command in passed)
        passed.add(command)
    return None
