"""Commands for leaving this run at work, and for going to another."""

import os
import shlex
from contextlib import suppress

from pi_textual.base.errors import PitError
from pi_textual.base.text import one_line
from pi_textual.runs.entries import Entry
from pi_textual.runs.link import Kind
from pi_textual.runtime.client import Client
from pi_textual.tui.frontend import Frontend
from pi_textual.tui.internals.relay_driver import TerminalLost, relay_of


def can_detach(frontend: Frontend) -> bool:
    relay = relay_of(frontend.app)
    return bool(relay and relay.is_reachable)


async def detach(frontend: Frontend, _: str) -> None:
    client, relay = frontend.client, relay_of(frontend.app)
    if relay is None:
        raise PitError(f"{_why_in_one_process(client)}, so this run ends with its terminal.")
    if not relay.is_reachable:
        raise PitError("This run has no socket, so you could not return to it.")
    ways = [f"pit agents attach {shlex.quote(one_line(client.snapshot.session.id))}"]
    if await _is_what_continue_opens(client):
        ways.insert(0, "pit -c")
    doing = "goes on" if client.snapshot.has_work else "waits"
    relay.detach(f"Detached. The run {doing}. Return with:\n" + "".join(f"  {way}\n" for way in ways))


def _why_in_one_process(client: Client) -> str:
    if client.options.demo:
        return "This is the demo"
    return "pit is the first process of its container" if os.getpid() == 1 else "detach.enabled is off"


async def _is_what_continue_opens(client: Client) -> bool:
    options, snapshot = client.options, client.snapshot
    is_elsewhere = options.session_dir or options.worktree or not snapshot.session.is_stored
    return not is_elsewhere and await client.sessions.most_recent() == snapshot.session.path


async def agents(frontend: Frontend, _: str) -> None:
    from pi_textual.tui.board.screen import Board

    if entry := await frontend.show(Board(frontend.client.snapshot.folders, own_pid=os.getpid())):
        await attach(frontend, entry)


async def attach(frontend: Frontend, entry: Entry) -> None:
    """To this run it is as if its terminal had closed: it goes on if it has work, and otherwise exits."""
    if entry.pid == os.getpid():
        return
    if not (relay := relay_of(frontend.app)):
        raise PitError(f"{_why_in_one_process(frontend.client)}. Quit, and attach with: pit agents attach {entry.id}")
    with suppress(TerminalLost):
        flags = entry.lacks(frontend.client.is_sandboxed)
        answer = await relay.send_on_errand(Kind.GO, socket=str(entry.socket), words=[], flags=flags)
        raise PitError(answer.get("error", "Could not attach to that run."))
