"""`pit agents`: the live runs, for a script or on the board."""

import argparse
import json
import os
import signal
import sys
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any, NoReturn

from pi_textual.base.errors import PitError
from pi_textual.base.paths import Folders, shorten_path
from pi_textual.base.text import one_line, sanitize, truncate
from pi_textual.runs.entries import Entry, find_entry, live_entries
from pi_textual.runs.requests import Report, by_urgency, send_message, stop_run, survey

_SECONDS_TO_ANSWER = 1
_ID_HELP = "a run's id, the start of it, or its name"


class _Parser(argparse.ArgumentParser):
    def error(self, message: str) -> NoReturn:
        raise PitError(f"{message}. See pit agents --help. A prompt that starts with this word goes after --.")


def run_agents(argv: Sequence[str], folders: Folders, board: Callable[[], int], attach: Callable[[Entry], int]) -> int:
    is_send = argv[:1] == ["send"] and len(argv) > 2 and argv[2] != "--"
    args = _parser().parse_args([*argv[:2], "--", *argv[2:]] if is_send else argv)  # a message may start with a dash
    has_terminal = os.isatty(0) and os.isatty(1)
    if args.command is None:
        return board() if has_terminal and not args.json else _list(folders, args.json)
    entry = find_entry(live_entries(folders), args.id)
    if args.command == "send":
        print(one_line(send_message(entry, " ".join(args.text))))
    elif args.command == "stop":
        stop_run(entry)
        print(f"Stopped {one_line(entry.name)}.")
    elif not has_terminal:
        raise PitError("Attaching needs a terminal. A script can use pit agents send.")
    else:
        entry.require_attachable()
        return attach(entry)
    return 0


def send_prompts(entry: Entry, words: Sequence[str], flags: Sequence[str], piped: bytes) -> int:
    """`--bg` for a session that is live already."""
    extras = [*flags, *(word.partition("=")[0] for word in words if word[:1] in "-@" and len(word.split()) == 1)]
    if extras or piped:
        what = ", ".join(extras) or "piped input"
        raise PitError(f"That session is live, so it can take only a message, without {what}. Nothing was sent.")
    for word in words:
        send_message(entry, word)
    print(sanitize(entry.id))
    return 0


def _parser() -> argparse.ArgumentParser:
    parser = _Parser(prog="pit agents", description="Show your live runs in all folders.", allow_abbrev=False)
    parser.add_argument("--json", action="store_true", help="print them as a JSON array")
    add = parser.add_subparsers(dest="command", metavar="COMMAND").add_parser
    add("attach", help="bring a run to this terminal").add_argument("id", help=_ID_HELP)
    send = add("send", help='give a run a message; "Re #1: yes" answers a pin')
    send.add_argument("id", help=_ID_HELP)
    send.add_argument("text", nargs="+")
    add("stop", help="end a run; its session stays").add_argument("id", help=_ID_HELP)
    return parser


def _list(folders: Folders, as_json: bool) -> int:
    reports = sorted(survey(live_entries(folders), _SECONDS_TO_ANSWER), key=by_urgency)
    for report in reports:
        if report.trouble:
            print(one_line(f"pit: {report.entry.id}: {report.trouble}, so it is listed as working."), file=sys.stderr)
    signal.signal(signal.SIGPIPE, signal.SIG_DFL)  # so that `| head` ends it quietly
    if as_json:
        print(json.dumps([_as_json(report) for report in reports], indent=2))
        return 0
    for report in reports:
        entry, folder = report.entry, shorten_path(Path(report.entry.cwd), folders.home)
        fields = [entry.id, report.state, entry.name, folder, truncate(one_line(report.text), 100)]
        print("\t".join(map(one_line, fields)))
    return 0


def _as_json(report: Report) -> dict[str, Any]:
    return {
        "id": report.entry.id,
        "name": report.entry.name,
        "cwd": report.entry.cwd,
        "branch": report.branch,
        "state": "done" if report.state == "idle" else report.state,
        "attached": report.is_attached,
        "cost": report.cost,
        "todos": {"done": report.todos_done, "total": report.todos_total},
        "pins": list(report.pins),
    }
