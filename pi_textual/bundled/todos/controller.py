"""Where the user sees the list: the panel, its keys, and `/todos`."""

from __future__ import annotations

from collections.abc import Sequence
from typing import TYPE_CHECKING

from pi_textual.bundled.todos.agent_tracker import AgentTracker
from pi_textual.bundled.todos.board import Board
from pi_textual.bundled.todos.config import read_config
from pi_textual.bundled.todos.locales import Labels, choose_locale, labels_for
from pi_textual.bundled.todos.marks import Marks
from pi_textual.bundled.todos.state import TodoList
from pi_textual.extensions import Completion, Context, ExtensionAPI, PitError, SessionStart, State, settings

if TYPE_CHECKING:
    from rich.text import Text

    from pi_textual.bundled.todos.drawing import Painter
    from pi_textual.bundled.todos.view import TodoPanel

_FOLD = "Fold or unfold the todo list"


class PanelController:
    def __init__(
        self, pi: ExtensionAPI, todos: State[TodoList], tracker: AgentTracker, marks: Marks, keys: Sequence[str]
    ) -> None:
        self._pi, self._todos, self._tracker, self._marks, self._keys = pi, todos, tracker, marks, keys
        self._board = Board()
        panel = pi.register_panel("rpiv-todos", lines=self._lines, widget=self._widget)
        self._board.on_change = tracker.on_change = panel.refresh
        todos.watch(lambda: self._board.show(todos.value))
        for key in keys:
            pi.register_shortcut(key, lambda ctx: self._board.toggle(), f"{_FOLD} (/todos fold)")
        pi.register_command("todos", self._command, "Show the todo list", _complete, "[fold]")
        pi.on("session_start", self._start)
        pi.on("session_tree", lambda event, ctx: self._board.restore_completed())
        pi.on("before_agent_start", lambda event, ctx: self._board.retire_completed())

    @property
    def labels(self) -> Labels:
        return labels_for(choose_locale(self._pi.setting(settings.LOCALE), self._pi.env))

    def _lines(self, width: int, room: int | None = None) -> list[Text]:
        """Only the widget knows the `room` that the screen can spare, so only it lifts the limit."""
        if not self._board.rows:
            return []
        if room is None or not self._pi.ctx.ui.tools_expanded:
            limit = read_config(self._pi.env, self._pi.home).max_lines
            room = limit if room is None else min(room, limit)
        return self._painter().panel(self._board, width, room, self._keys)

    def _painter(self) -> Painter:
        from pi_textual.bundled.todos.drawing import Painter

        return Painter(self.labels, self._tracker.workers, self._marks.of, self._pi.ctx.ui.has_screen)

    def _widget(self) -> TodoPanel:
        from pi_textual.bundled.todos.view import TodoPanel

        return TodoPanel(self._lines, self._board)

    def _start(self, event: SessionStart, ctx: Context) -> None:
        config = read_config(self._pi.env, self._pi.home)
        if config.problem and ctx.has_ui and event.reason in ("startup", "reload"):
            ctx.ui.notify(config.problem, "warning")
        is_resumed = event.reason in ("startup", "resume") and bool(self._todos.value.listed)
        # A client over RPC has no key to unfold it with.
        self._board.is_collapsed = is_resumed and config.collapse_on_resume and ctx.ui.has_screen
        self._board.restore_completed()

    def _command(self, arguments: str, ctx: Context) -> None:
        if not ctx.has_ui:
            raise PitError(self.labels["command.requires_interactive"])
        if arguments == "fold":
            self._board.toggle()
        elif arguments:
            raise PitError("Usage: /todos, or /todos fold")
        elif self._todos.value.listed:
            ctx.ui.notify(self._painter().listing(self._todos.value))
        else:
            ctx.ui.notify(self.labels["command.no_todos"])


def _complete(typed: str) -> list[Completion]:
    return [Completion("fold", _FOLD)] if typed and "fold".startswith(typed) else []
