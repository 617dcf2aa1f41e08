"""Every action with its default keys, and the user's `keybindings.json`. Dispatch and `/hotkeys` both read this."""

import json
from pathlib import Path

from pi_textual.base.errors import PitError
from pi_textual.base.json_files import read_json
from pi_textual.base.keys import normalize_key
from pi_textual.tui.older_actions import OLDER_NAMES
from pi_textual.widgets.bindings import CHOOSING, COPY, EDITING, Action, Bindings

_APP = (
    Action("app.interrupt", "escape", "Stop, and take queued messages back; twice when idle, /tree"),
    Action("app.message.followUp", "alt+enter", "Send once the agent has finished"),
    Action("app.message.dequeue", "alt+up", "Take queued messages back"),
    COPY,
    Action("app.clear", "ctrl+c", "Clear the draft (Up brings it back); twice quits"),
    Action("app.exit", "ctrl+d", "Quit, if the draft is empty", "/quit"),
    Action("app.suspend", "ctrl+z", "Suspend to the shell"),
    Action("app.editor.external", "ctrl+g", "Edit the draft in your own editor"),
    Action("app.history.search", "ctrl+r", "Search earlier prompts"),
    Action("app.clipboard.pasteImage", "ctrl+v", "Paste an image, or text"),
    Action("app.message.copy", "ctrl+x", "Copy the last answer", "/copy"),
    Action("app.model.select", "ctrl+l", "Choose a model", "/model"),
    Action("app.model.cycleForward", "ctrl+p", "Next model"),
    Action("app.model.cycleBackward", "ctrl+shift+p alt+p", "Previous model", "/model"),
    Action("app.thinking.cycle", "shift+tab", "Next thinking level", "/thinking"),
    Action("app.session.new", "", "New session", "/new"),
    Action("app.session.tree", "", "Session tree", "/tree"),
    Action("app.session.fork", "", "Fork the session", "/fork"),
    Action("app.session.resume", "", "Open another session", "/resume"),
)
_TRANSCRIPT = (
    Action("app.tools.expand", "ctrl+o", "Expand or fold tool output"),
    Action("app.thinking.toggle", "ctrl+t", "Show or hide thinking"),
    Action("tui.altScreen.pageUp", "pageup", "A page up"),
    Action("tui.altScreen.pageDown", "pagedown", "A page down"),
    Action("tui.altScreen.halfPageUp", "", "Half a page up"),
    Action("tui.altScreen.halfPageDown", "", "Half a page down"),
    Action("tui.altScreen.lineUp", "", "A line up"),
    Action("tui.altScreen.lineDown", "", "A line down"),
    Action("tui.altScreen.previousPrompt", "ctrl+up ctrl+shift+up", "Previous prompt"),
    Action("tui.altScreen.nextPrompt", "ctrl+down ctrl+shift+down", "Next prompt"),
    Action("tui.altScreen.top", "ctrl+home", "To the start"),
    Action("tui.altScreen.bottom", "ctrl+end", "To the end, and follow"),
    Action("tui.altScreen.search", "ctrl+shift+f alt+/", "Search", "/search"),
)
_SEARCH = (
    Action("tui.altScreen.searchNext", "enter ctrl+g down", "Next match"),
    Action("tui.altScreen.searchPrevious", "shift+enter ctrl+shift+g up", "Previous match"),
    Action("tui.altScreen.searchClose", "escape", "Close the search"),
)
_MODELS = (
    Action("app.models.save", "ctrl+s", "Choose the model, and make it the default"),
    Action("app.models.toggleFavourite", "tab", "Add or remove a favourite"),
    Action("app.thinking.save", "ctrl+s", "Choose the level, and make it the default"),
)
_SESSIONS = (
    Action("app.session.toggleScope", "tab", "This folder, or all"),
    Action("app.session.toggleNamedFilter", "ctrl+n", "Named sessions only"),
    Action("app.session.toggleSort", "ctrl+s", "Newest or oldest first"),
    Action("app.session.togglePath", "ctrl+p", "Show file names"),
    Action("app.session.rename", "ctrl+r", "Rename"),
    Action("app.session.delete", "ctrl+d", "Delete"),
    Action("app.session.deleteNoninvasive", "", "Delete, unless a search is typed"),
)
_TREE = (
    Action("app.tree.foldOrUp", "ctrl+left alt+left", "Fold the branch, or go to its start"),
    Action("app.tree.unfoldOrDown", "ctrl+right alt+right", "Unfold the branch, or go to its end"),
    Action("app.tree.editLabel", "shift+l", "Label the entry"),
    Action("app.tree.toggleLabelTimestamp", "shift+t", "Show when labels were set"),
    Action("app.tree.filter.default", "ctrl+d", "Filter: the conversation"),
    Action("app.tree.filter.noTools", "ctrl+t", "Filter: no tools"),
    Action("app.tree.filter.userOnly", "ctrl+u", "Filter: your prompts"),
    Action("app.tree.filter.labeledOnly", "ctrl+l", "Filter: labelled entries"),
    Action("app.tree.filter.all", "ctrl+a", "Filter: everything"),
    Action("app.tree.filter.cycleForward", "ctrl+o", "Next filter"),
    Action("app.tree.filter.cycleBackward", "ctrl+shift+o alt+o", "Previous filter"),
)
_REVIEW = (
    Action("app.review.down", "j down", "Next line"),
    Action("app.review.up", "k up", "Previous line"),
    Action("app.review.pageDown", "pagedown ctrl+d ctrl+f", "A page down"),
    Action("app.review.pageUp", "pageup ctrl+u ctrl+b", "A page up"),
    Action("app.review.top", "g home", "To the start"),
    Action("app.review.bottom", "shift+g end", "To the end"),
    Action("app.review.nextFile", "] tab", "Next file"),
    Action("app.review.previousFile", "[ shift+tab", "Previous file"),
    Action("app.review.nextChange", "} right", "Next change"),
    Action("app.review.previousChange", "{ left", "Previous change"),
    Action("app.review.search", "/", "Search the lines and the names"),
    Action("app.review.nextMatch", "n", "Next match"),
    Action("app.review.previousMatch", "shift+n", "Previous match"),
    Action("app.review.select", "v shift+v", "Start or end a range"),
    Action("app.review.selectDown", "shift+down shift+j", "Extend the range down"),
    Action("app.review.selectUp", "shift+up shift+k", "Extend the range up"),
    Action("app.review.comment", "c", "Comment on the line or the range, or change the comment"),
    Action("app.review.seen", "space x", "Tick the file as seen, and go to the next"),
    Action("app.review.takeBack", "u", "Take back the file's changes"),
    Action("app.review.edit", "e", "Open the file in your editor"),
    Action("app.review.sideBySide", "s", "Side by side, or not"),
    Action("app.review.files", "f", "Show or hide the list of files"),
    Action("app.review.reload", "r", "Look at the files again"),
    Action("app.review.close", "q escape", "Close"),
)

# Where two actions share a key, the earlier is asked first.
GROUPS: dict[str, tuple[Action, ...]] = {
    "Agent": _APP,
    "Transcript": _TRANSCRIPT,
    "Editor": EDITING,
    "Transcript search": _SEARCH,
    "Lists": CHOOSING,
    "/model and /thinking": _MODELS,
    "/resume": _SESSIONS,
    "/tree": _TREE,
    "/diff": _REVIEW,
}
ACTIONS = {action.id: action for group in GROUPS.values() for action in group}


def load_keymap(path: Path) -> tuple[Bindings, list[str]]:
    """The bindings, and what is wrong in the file. A bad entry keeps its default; ids that pit lacks are Pi's."""
    try:
        entries = read_json(path)
    except PitError as error:
        return Bindings(ACTIONS.values()), [f"{error} The default keys are in use."]
    chosen: dict[str, list[str]] = {}
    problems = []
    for name, value in entries.items():
        action_id = OLDER_NAMES.get(name, name)
        is_superseded = action_id != name and action_id in entries
        if action_id not in ACTIONS or is_superseded:
            continue
        wanted = value if isinstance(value, list) else [value]
        keys = [normalize_key(each) if isinstance(each, str) else None for each in wanted]
        if None in keys:
            bad = json.dumps(wanted[keys.index(None)], ensure_ascii=False)
            problems.append(f"{path}: {name}: {bad} is not a key, such as ctrl+alt+k. It is ignored.")
        if any(keys) or not keys:
            chosen[action_id] = [key for key in keys if key]
    return Bindings(ACTIONS.values(), chosen), problems


def taken_keys(bindings: Bindings) -> dict[str, str]:
    """The keys that mean something in the editor, which an extension therefore cannot have, and what each does."""
    # Cutting takes its key only while there is a selection.
    actions = [action for action in reversed(_APP + _TRANSCRIPT + EDITING) if action.id != "tui.input.cut"]
    taken = {key: f"{action.description} ({action.id})" for action in actions for key in bindings.keys[action.id]}
    # Pi lets an extension have this one, and search has a second key.
    return {key: meaning for key, meaning in taken.items() if key != "ctrl+shift+f"}
