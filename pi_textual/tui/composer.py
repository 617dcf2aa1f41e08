"""The editor and its menu, wired to the runtime: what is typed becomes a prompt, a command or an action."""

import re
import time
from collections.abc import Awaitable, Callable, Coroutine
from pathlib import Path
from typing import Any

from textual.app import ComposeResult
from textual.containers import VerticalGroup

from pi_textual.agent.events import BranchChanged, Event, Reloaded
from pi_textual.base.errors import PitError
from pi_textual.extensions.events import Delivery, EditorChange, SessionDeleted
from pi_textual.resources.settings_table import PROMPT_HISTORY
from pi_textual.sessions.projection import prompts_in
from pi_textual.sessions.view import SessionView
from pi_textual.tui.actions import Actions
from pi_textual.tui.commands import app_commands
from pi_textual.tui.completion import Completer
from pi_textual.tui.frontend import Frontend
from pi_textual.tui.history import History
from pi_textual.tui.internals.ordered_keys import terminal_of
from pi_textual.tui.keymap import load_keymap, taken_keys
from pi_textual.tui.suggestions import Suggestions
from pi_textual.widgets.bindings import EDITING, bindings_of, use_bindings
from pi_textual.widgets.editor import Editor
from pi_textual.widgets.menu import Menu
from pi_textual.widgets.status import Rule
from pi_textual.widgets.transcript.items import NoticeItem

_FOLLOW_UP = "app.message.followUp"
# These are left to the editor. It has taken the key for cutting already, if there is a selection.
_EDITING = {_FOLLOW_UP, *(action.id for action in EDITING)} - {"tui.input.cut"}
_TYPEAHEAD_SECONDS = 1.0
_RECALLED_ENTRIES = 400
_LONGEST_SAVED_PROMPT = 20_000
_HISTORY = "history.jsonl"
_BARE_COMMAND = re.compile(r"\s*/\S+")
_COMMENT_OR_IMAGE = re.compile(r"\s*/\*|!\[[^\s\[]")
_MAY_HOLD_KEY = re.compile(r"\s*/login\s")


class Composer(VerticalGroup):
    def __init__(self, frontend: Frontend) -> None:
        super().__init__()
        self._frontend, self._client = frontend, frontend.client
        self._editor, self._menu, self._history = Editor(intercept=self._intercept), Menu(), History()
        self._editor.history = self._history.prompts
        self._suggestions = Suggestions(self._editor, self._menu, Completer(self._client), self._run_in_turn)
        self._actions = Actions(frontend, self._editor, self._remember, self._run, self._run_in_turn)
        self._reported_draft = ""
        self._turns: set[object] = set()
        self._typeahead_ends = 0.0

    @property
    def draft(self) -> str:
        """The editor's text, with pastes in full."""
        return self._editor.text

    @draft.setter
    def draft(self, text: str) -> None:
        self._editor.text = text
        self._suggestions.close()

    def focus_editor(self) -> None:
        self._editor.screen.set_focus(self._editor)

    def deselect(self) -> None:
        self._editor.deselect()

    def register_commands(self) -> None:
        """Give the extension host the app's own commands and keys. Call once, before the runtime starts."""
        self._client.subscribe(self._follow)
        self._load_keymap()

    def take_turn(self, seconds: float = _TYPEAHEAD_SECONDS) -> Callable[[], None]:
        """Keys that are typed ahead wait this long for a dialog to open, or until what is returned is called."""
        turn = object()
        self._turns.add(turn)
        self._hold_typeahead(seconds)
        return lambda: self._turns.discard(turn)

    async def run_command(self, text: str) -> None:
        """Run a command as if it had been typed, so that keys typed ahead reach its dialogs."""
        await _ending_turn(self._client.submit(text), self.take_turn())

    def dispatch_key(self, key: str) -> bool:
        """Run the action or the extension's shortcut that a key is bound to, and say whether there was one."""
        if shortcut := self._client.extensions.shortcuts.get(key):
            self._run_in_turn(self._client.extensions.run_shortcut(shortcut))
            return True
        for action in bindings_of(self).actions(key):
            if action in _EDITING:
                return False
            if self._actions.run(action):
                return True
        return False

    def compose(self) -> ComposeResult:
        # The menu is above, so that the line being typed stays where it is.
        yield self._menu
        yield self._editor
        rule = Rule()
        self._editor.on_overflow = rule.show
        yield rule

    def on_mount(self) -> None:
        self.app.screen_change_signal.subscribe(self, lambda _: self._hold_typeahead(), immediate=True)
        if driver := terminal_of(self.app):
            driver.is_opening_dialog = self._is_opening_dialog
        # Up may be the very first key, long before the runtime has loaded.
        self._run_in_turn(self._load_history())

    def on_editor_changed(self, event: Editor.Changed) -> None:
        event.stop()
        self._suggestions.update()
        if self._editor.buffer.selected:
            self._frontend.transcript.clear_selected()
        if self._editor.buffer.text != self._reported_draft:
            self._reported_draft = self._editor.buffer.text
            self._client.extensions.tell(EditorChange())

    def _intercept(self, key: str) -> bool:
        bindings = bindings_of(self)
        if bindings.actions(key) and self._suggestions.press(bindings.actions(key)):
            return True
        if self.dispatch_key(key):
            return True
        action = bindings.find(key, _EDITING)
        if action == _FOLLOW_UP:
            self._submit("follow_up")
        elif action == "tui.input.tab":
            self._suggestions.complete_path()
        elif self._editor.takes_as_submit(key):
            self._submit("steer")
        else:
            return False
        return True

    def _submit(self, deliver: Delivery) -> None:
        buffer = self._editor.buffer
        shown = buffer.text.rstrip()
        if not (text := buffer.expand(shown)).strip():
            self._client.retry_now()
            return
        self.draft = ""
        self._actions.clear_marks()
        self._remember(text, is_sent=True)
        if text.lstrip().startswith("/"):
            self._run_in_turn(self._showing_notices(self._send(text, shown, deliver)))
        else:
            self._frontend.transcript.scroll_to_bottom()
            self._run(self._send(text, shown, deliver))

    def _remember(self, text: str, is_sent: bool = False) -> None:
        """A long prompt that is sent is in its session. A cleared draft is nowhere else."""
        if not _MAY_HOLD_KEY.match(text):
            is_saved = not (is_sent and (_BARE_COMMAND.fullmatch(text) or len(text) > _LONGEST_SAVED_PROMPT))
            self._history.add(text, self._client.snapshot.session.id, self._history_file if is_saved else None)

    async def _send(self, text: str, shown: str, deliver: Delivery) -> None:
        try:
            await self._client.submit(text, deliver=deliver, expand=not self._is_prose(text, shown))
        except Exception:
            buffer = self._editor.buffer
            buffer.splice(0, len(buffer.text), "\n\n".join(filter(None, [shown, buffer.text])))
            self._editor.changed()
            self._suggestions.close()
            raise

    async def _showing_notices(self, command: Awaitable[None]) -> None:
        """A command leaves the view where it is, unless it answers in the transcript."""
        transcript = self._frontend.transcript
        document = transcript.document
        newest = document.items[-1] if document.items else None
        await command
        # Its number may have changed, and a new history does not have it.
        index = document.index(newest) if newest else None
        if index is not None and any(isinstance(item, NoticeItem) for item in document.items[index + 1 :]):
            transcript.scroll_to_bottom()

    def _is_prose(self, text: str, shown: str) -> bool:
        """Pasted text that merely begins as a command does: a comment, a Markdown image, whatever a chip hides."""
        if shown[0] in self._editor.buffer.chips:
            return text.split(maxsplit=1)[0] not in (f"/{each.name}" for each in self._client.slash_commands())
        return bool(_COMMENT_OR_IMAGE.match(text))

    def _run(self, job: Coroutine[Any, Any, object]) -> None:
        """Awaiting a dialog in a key handler would hang the app, so everything runs in a worker."""
        self.run_worker(self._reporting(job))

    async def _reporting(self, job: Coroutine[Any, Any, object]) -> None:
        try:
            await job
        except PitError as error:
            self._frontend.ui.notify(str(error), "error")
            self._frontend.transcript.scroll_to_bottom()
        except Exception as error:
            self._client.extensions.report("handling a key", error)

    def _run_in_turn(self, job: Coroutine[Any, Any, object]) -> None:
        """For what may open a dialog or change the draft: keys that are typed ahead wait a moment for it."""
        self._run(_ending_turn(job, self.take_turn()))

    def _hold_typeahead(self, seconds: float = _TYPEAHEAD_SECONDS) -> None:
        self._typeahead_ends = time.monotonic() + seconds

    def _is_opening_dialog(self) -> bool:
        return bool(self._turns) and time.monotonic() < self._typeahead_ends and self.screen is self.app.screen

    @property
    def _history_file(self) -> Path | None:
        is_kept = self._client.sessions.are_saved and self._client.settings.get(PROMPT_HISTORY)
        return self._client.snapshot.folders.data_dir / _HISTORY if is_kept else None

    def _follow(self, event: Event) -> None:
        if isinstance(event, Reloaded):
            for problem in self._load_keymap():
                self._frontend.ui.notify(problem, "warning")
            self.call_later(self._suggestions.renew)
            self._run(self._load_history())
        elif isinstance(event, BranchChanged):
            self._actions.clear_marks()
        elif isinstance(event, SessionDeleted):
            self._run(self._forget(event.session))

    async def _forget(self, session: SessionView) -> None:
        await self._history.forget(session, self._client.snapshot.folders.data_dir / _HISTORY)
        await self._load_history()

    async def _load_history(self) -> None:
        recent = prompts_in(self._client.snapshot.session.branch[-_RECALLED_ENTRIES:])
        await self._history.load(self._history_file, [text for _, text in recent if text])

    def _load_keymap(self) -> list[str]:
        bindings, problems = load_keymap(self._client.snapshot.folders.agent_dir / "keybindings.json")
        use_bindings(self._frontend.app, bindings)
        self._client.extensions.reserve(app_commands(self._frontend), taken_keys(bindings))
        return problems


async def _ending_turn(job: Awaitable[object], end_turn: Callable[[], None]) -> None:
    try:
        await job
    finally:
        end_turn()
