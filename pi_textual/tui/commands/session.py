"""Commands that move between sessions, and within one."""

import asyncio
import os
from collections.abc import Awaitable, Sequence
from pathlib import Path
from typing import TypeVar

from rich.text import Text

from pi_textual.base.paths import shorten_path
from pi_textual.base.text import one_line, truncate
from pi_textual.base.units import format_cost, format_tokens, plural
from pi_textual.resources.settings_table import SKIP_SUMMARY, TREE_FILTER
from pi_textual.runs.entries import entry_for_session, live_entries
from pi_textual.sessions.projection import prompts_in
from pi_textual.sessions.search import best_passage, passages_of
from pi_textual.sessions.store import read_session
from pi_textual.sessions.tree import TreeTarget, left_behind, tree_target
from pi_textual.tui.commands.runs import attach
from pi_textual.tui.commands.sharing import unquoted
from pi_textual.tui.frontend import Frontend
from pi_textual.tui.internals.relay_driver import relay_of
from pi_textual.widgets.matches import best_place
from pi_textual.widgets.picker import Picker

_NO_SUMMARY, _SUMMARY, _GUIDED_SUMMARY = "No summary", "Summarise it", "Summarise it, with my instructions"
_WHOLE_SESSION = "(at its end, with the whole conversation)"
_FORKED = "Forked into a new session"
_SECONDS_WITHOUT_FRAMES = 0.1
T = TypeVar("T")


async def _with_frames_held(frontend: Frontend, loading: Awaitable[T]) -> T:
    """If a picker loads quickly, the screen goes straight to it, with no frame drawn in between."""
    task = asyncio.ensure_future(loading)
    with frontend.app.batch_update():
        await asyncio.wait([task], timeout=_SECONDS_WITHOUT_FRAMES)
    return await task


async def new(frontend: Frontend, _: str) -> None:
    if await frontend.client.sessions.new_session():
        frontend.flash("New session")


async def resume(frontend: Frontend, _: str) -> None:
    from pi_textual.tui.commands.session_picker import SessionPicker

    client = frontend.client
    picker = await _with_frames_held(frontend, SessionPicker.load(client))
    if not (chosen := await frontend.show(picker)):
        return
    live = entry_for_session(await asyncio.to_thread(live_entries, client.snapshot.folders), chosen.path)
    if live and live.can_attach and live.pid != os.getpid() and relay_of(frontend.app):
        await attach(frontend, live)
    elif await client.sessions.resume(chosen.path) and (words := picker.words_to_find(chosen)):
        await _show_words(frontend, words)


async def _show_words(frontend: Frontend, words: Sequence[str]) -> None:
    """Changing the branch would change what the model is sent, so words on another one are shown in the tree."""
    from pi_textual.widgets.transcript.search import Search

    session, transcript = frontend.client.snapshot.session, frontend.transcript
    passage = await asyncio.to_thread(lambda: best_passage(passages_of(session), words))
    if passage is None:
        return
    if not passage.is_on_branch:
        await _move_in_tree(frontend, "default", passage.entry_id, words)
        return
    text, search = one_line(passage.as_read), Search(transcript.document)
    start, end = best_place(text, words)
    await search.find(text[start:end])
    search.go_to(passage.text)
    transcript.search = search
    transcript.show_match()


async def tree(frontend: Frontend, _: str) -> None:
    if frontend.client.spending().totals.roles:
        await _move_in_tree(frontend, frontend.client.settings.get(TREE_FILTER))
    else:
        frontend.flash("The session is empty")


async def _move_in_tree(frontend: Frontend, filter_name: str, start: str = "", words: Sequence[str] = ()) -> None:
    from pi_textual.tui.commands.tree_picker import TreePicker

    client = frontend.client
    session = client.snapshot.session
    picker = await _with_frames_held(frontend, TreePicker.load(session, filter_name))
    if start:
        picker.point_at(start, words)
    if not (node := await frontend.show(picker)):
        return
    leaf_id, text = tree_target(session, node.entry["id"])
    if text is None and leaf_id == session.leaf_id:
        return
    choice, instructions = _NO_SUMMARY, ""
    if left_behind(session, leaf_id) and not client.settings.get(SKIP_SUMMARY):
        options = [_NO_SUMMARY, _SUMMARY, _GUIDED_SUMMARY]
        if not (choice := await frontend.ui.select("Take along a summary of the branch you leave?", options) or ""):
            return
    if choice == _GUIDED_SUMMARY:
        if (given := await frontend.ui.editor("What should the summary keep?")) is None:
            return
        instructions = given
    if await client.move_to(leaf_id, summary=choice != _NO_SUMMARY, instructions=instructions):
        _offer_for_editing(frontend, text)


async def fork(frontend: Frontend, argument: str) -> None:
    sessions, session = frontend.client.sessions, frontend.client.snapshot.session
    reference = unquoted(argument)
    path = await sessions.locate(reference) if reference and reference != session.id else None
    if path and not (session.path and session.path.resolve() == path.resolve()):
        await _fork_another(frontend, path)
    elif entry_id := await sessions.pick_fork_point():
        text = tree_target(session, entry_id).text
        if await sessions.fork(entry_id):
            _offer_for_editing(frontend, text)
            frontend.flash(_FORKED)


async def _fork_another(frontend: Frontend, path: Path) -> None:
    source = await asyncio.to_thread(read_session, path)
    points = [TreeTarget(source.parent_id(entry_id), text) for entry_id, text in prompts_in(source.branch)]
    points.append(TreeTarget(source.leaf_id, None))

    def label(point: TreeTarget) -> str:
        return _WHOLE_SESSION if point.text is None else point.text[:300] or "(image)"

    title = f"Fork {truncate(one_line(source.name or source.id[:8]), 24)} from before which prompt?"
    point = await frontend.show(Picker(title, points, text=label, start=len(points) - 1, verb="fork"))
    if point and await frontend.client.sessions.fork_from(source, point.leaf_id, path):
        _offer_for_editing(frontend, point.text)
        frontend.flash(_FORKED)


def _offer_for_editing(frontend: Frontend, text: str | None) -> None:
    if text:
        frontend.ui.editor_text = "\n\n".join(filter(None, [text, frontend.ui.editor_text]))


async def clone(frontend: Frontend, _: str) -> None:
    if await frontend.client.sessions.clone():
        frontend.flash("Cloned into a new session")


async def name(frontend: Frontend, wanted: str) -> None:
    if wanted:
        frontend.client.rename(wanted)
    current = frontend.client.snapshot.session.name
    frontend.ui.notify(f"Session name: {current}" if current else "This session has no name. Give one with /name.")


async def describe(frontend: Frontend, _: str) -> None:
    client, spending = frontend.client, frontend.client.spending()
    session, totals, model = client.snapshot.session, spending.totals, client.models.model
    file = shorten_path(session.path, client.snapshot.folders.home) if session.path else "none (--no-session)"
    counts = [(totals.roles["user"], "prompt"), (totals.roles["assistant"], "answer"), (totals.tool_calls, "tool call")]
    kinds = {"input": "in", "output": "out", "cacheRead": "read from the cache", "cacheWrite": "written to it"}
    facts = {
        "Name": session.name,
        "Id": session.id,
        "File": file if session.is_stored or not session.path else "not written yet",
        "Messages": " · ".join(plural(count, noun) for count, noun in counts),
        "Tokens": " · ".join(f"{format_tokens(totals.tokens[kind])} {words}" for kind, words in kinds.items()),
        "Context": model and f"{format_tokens(spending.context_tokens)} of {format_tokens(model.context_window)}",
        "Cost": "unknown" if model and model.cost is None and not totals.cost else format_cost(totals.cost),
    }
    lines = [Text.assemble((f"{label:<10}", "muted"), (value, "text")) for label, value in facts.items() if value]
    frontend.ui.notify(Text("\n").join(lines))
    frontend.transcript.scroll_to_bottom()


async def compact(frontend: Frontend, instructions: str) -> None:
    await frontend.client.compact(instructions)
