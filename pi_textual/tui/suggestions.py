"""Keeps the completion menu in step with the editor, and works the keys that the menu takes."""

from collections.abc import Callable, Coroutine, Sequence
from typing import Any

from pi_textual.base.text import sanitize
from pi_textual.tui.completion import Completer
from pi_textual.widgets.editor import Editor
from pi_textual.widgets.menu import Completion, Menu

_STEPS = {"tui.select.up": -1, "tui.select.down": 1}
_PAGES = {"tui.select.pageUp": -1, "tui.select.pageDown": 1}
_FOLLOW_UP = "app.message.followUp"
_CONFIRMING = ("tui.select.confirm", _FOLLOW_UP)


class Suggestions:
    """`in_turn` runs a coroutine ahead of the keys that follow."""

    def __init__(
        self, editor: Editor, menu: Menu, completer: Completer, in_turn: Callable[[Coroutine[Any, Any, None]], None]
    ) -> None:
        self._editor, self._menu, self._completer, self._in_turn = editor, menu, completer, in_turn
        self._asked_for = ""
        self._offered_for = ""
        self._is_searching = False

    @property
    def _before_cursor(self) -> str:
        return self._editor.buffer.text[: self._editor.buffer.cursor]

    def update(self) -> None:
        if self._editor.buffer.selected:
            self.close()
        if (before := self._before_cursor) == self._asked_for:
            return
        self._asked_for = before
        is_inside_word = self._editor.buffer.text[len(before) :][:1].strip()
        # A recalled prompt opens no menu, or the next Up would go to the menu.
        if is_inside_word or self._editor.is_browsing:
            self.close()
        elif (commands := self._completer.commands(before)) or not self._completer.is_mention(before):
            self._offer(commands, before)
        elif not self._is_searching:
            self._is_searching = True
            self._menu.run_worker(self._search_files())

    def renew(self) -> None:
        """Fill an open menu again: there may be other commands now."""
        if self._menu.items and (commands := self._completer.commands(self._before_cursor)):
            self._offer(commands, self._before_cursor)

    def close(self) -> None:
        self._asked_for = self._before_cursor
        self._offer((), self._before_cursor)

    def press(self, actions: Sequence[str]) -> bool:
        """Whether the key was the menu's. Enter may complete a command and still be left to send it."""
        self.update()
        menu = self._menu
        if not menu.items or self._offered_for != self._before_cursor:
            return False
        for action in actions:
            if action in _STEPS or action in _PAGES:
                menu.move(_STEPS.get(action) or _PAGES[action] * menu.page)
                return True
            if action == "tui.select.cancel" and "app.clear" not in actions:
                self.close()
                return True
            if action == "tui.input.tab" or (action == _FOLLOW_UP and "tui.input.tab" in actions):
                self._accept(menu.current)
                return True
            if action in _CONFIRMING and (menu.was_moved or menu.current.likely):
                chosen = menu.current
                self._accept(chosen)
                return not chosen.runs
        return False

    def complete_path(self) -> None:
        if self._before_cursor.strip():
            self._in_turn(self._complete_path())

    def _offer(self, items: Sequence[Completion], before: str) -> None:
        self._offered_for = before
        self._menu.offer(items)

    def _accept(self, completion: Completion) -> None:
        buffer = self._editor.buffer
        has_space = completion.text.endswith(" ") and buffer.text.startswith(" ", buffer.cursor)
        end = buffer.cursor + 1 if has_space else buffer.cursor
        buffer.splice(completion.start, end, sanitize(completion.text))
        self._offer((), self._before_cursor)
        self._editor.changed()

    async def _search_files(self) -> None:
        """One search at a time, however fast the typing."""
        try:
            while (before := self._asked_for) != self._offered_for:
                found = await self._completer.files(before)
                if before == self._asked_for and before != self._offered_for:
                    self._offer(found, before)
        finally:
            self._is_searching = False

    async def _complete_path(self) -> None:
        before = self._before_cursor
        found = await self._completer.files(before)
        if before != self._before_cursor:
            return
        if len(found) == 1 or (found and self._completer.is_mention(before)):
            self._accept(found[0])
        else:
            self._offer(found, before)
