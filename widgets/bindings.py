"""Named actions and their keys. The ids are Pi's, so that one keybindings.json serves both programs."""

from collections.abc import Container, Iterable, Mapping
from typing import NamedTuple
from weakref import WeakKeyDictionary

from textual.dom import DOMNode
from textual.events import Key

from pi_textual.base.keys import normalize_key


class Action(NamedTuple):
    id: str
    defaults: str
    """Keys, with spaces between."""
    description: str
    command: str = ""
    """The slash command that does the same."""


EDITING = (
    Action("tui.input.submit", "enter", "Send; while the agent works, steer it"),
    Action("tui.input.newLine", "shift+enter ctrl+j", "New line"),
    Action("tui.input.tab", "tab", "Complete a command or a path"),
    Action("tui.editor.cursorUp", "up", "Line up; at the top, an older prompt"),
    Action("tui.editor.cursorDown", "down", "Line down; at the bottom, a newer prompt"),
    Action("tui.editor.historyPrevious", "", "An older prompt"),
    Action("tui.editor.historyNext", "", "A newer prompt"),
    Action("tui.editor.cursorLeft", "left ctrl+b", "Character left"),
    Action("tui.editor.cursorRight", "right ctrl+f", "Character right"),
    Action("tui.editor.cursorWordLeft", "alt+left ctrl+left alt+b", "Word left"),
    Action("tui.editor.cursorWordRight", "alt+right ctrl+right alt+f", "Word right"),
    Action("tui.editor.cursorLineStart", "home ctrl+a", "Start of the line"),
    Action("tui.editor.cursorLineEnd", "end ctrl+e", "End of the line"),
    Action("tui.editor.jumpForward", "ctrl+]", "Forward to the character typed next"),
    Action("tui.editor.jumpBackward", "ctrl+alt+]", "Back to the character typed next"),
    Action("tui.editor.pageUp", "ctrl+pageup", "A page up in the draft"),
    Action("tui.editor.pageDown", "ctrl+pagedown", "A page down in the draft"),
    Action("tui.editor.deleteCharBackward", "backspace shift+backspace", "Delete the character before"),
    Action("tui.editor.deleteCharForward", "delete shift+delete ctrl+d", "Delete the character after"),
    Action("tui.editor.deleteWordBackward", "ctrl+w alt+backspace ctrl+backspace", "Cut the word before"),
    Action("tui.editor.deleteWordForward", "alt+d alt+delete", "Cut the word after"),
    Action("tui.editor.deleteToLineStart", "ctrl+u", "Cut to the start of the line"),
    Action("tui.editor.deleteToLineEnd", "ctrl+k", "Cut to the end of the line"),
    Action("tui.editor.yank", "ctrl+y", "Put back what was cut"),
    Action("tui.editor.yankPop", "alt+y", "Swap that for an earlier cut"),
    Action("tui.editor.undo", "ctrl+-", "Undo"),
    Action("tui.input.cut", "ctrl+x", "Cut the selection; shift with any movement key selects"),
)
COPY = Action("tui.input.copy", "ctrl+c", "Copy the selection, if there is one")
CHOOSING = (
    Action("tui.select.up", "up", "Previous row"),
    Action("tui.select.down", "down", "Next row"),
    Action("tui.select.pageUp", "pageup", "A page up"),
    Action("tui.select.pageDown", "pagedown", "A page down"),
    Action("tui.select.confirm", "enter", "Choose"),
    Action("tui.select.cancel", "escape ctrl+c", "Close"),
)


class Bindings:
    """The keys in force: each action's defaults, unless `chosen` replaces them."""

    def __init__(self, actions: Iterable[Action], chosen: Mapping[str, list[str]] | None = None) -> None:
        chosen = chosen or {}
        self.keys = {action.id: chosen.get(action.id, action.defaults.split()) for action in actions}
        self._actions: dict[str, list[str]] = {}
        # A key that the user chose wins over another action's default.
        for action_id in sorted(self.keys, key=lambda each: each not in chosen):
            for key in self.keys[action_id]:
                self._actions.setdefault(key, []).append(action_id)

    def actions(self, key: str) -> list[str]:
        return self._actions.get(key, [])

    def find(self, key: str, among: Container[str]) -> str | None:
        return next((each for each in self.actions(key) if each in among), None)

    def label(self, action_id: str) -> str:
        """The action's first key as a hint shows it; nothing if it has none."""
        return next(iter(self.keys.get(action_id, ())), "").replace("escape", "esc")


_DEFAULTS = Bindings((COPY, *EDITING, *CHOOSING))
_IN_FORCE: WeakKeyDictionary[DOMNode, Bindings] = WeakKeyDictionary()


def use_bindings(app: DOMNode, bindings: Bindings) -> None:
    _IN_FORCE[app] = bindings


def bindings_of(node: DOMNode) -> Bindings:
    return _IN_FORCE.get(node.app, _DEFAULTS)


def typed_text(event: Key) -> str:
    """What the key types. Unlike `is_printable`, this counts joiners and wide spaces."""
    character = event.character or ""
    return character if character >= " " and character != "\x7f" else ""


def key_name(event: Key) -> str:
    """The key as `base.keys` spells it."""
    typed = typed_text(event)
    if not typed:
        return normalize_key(event.key) or event.key
    if typed == " ":
        return "space"
    return f"shift+{typed.lower()}" if typed.isupper() else typed
