"""What the panel shows of the list: which rows, folded or not, and scrolled how far. None of this is stored."""

from collections.abc import Callable, Sequence

from pi_textual.bundled.todos.state import Task, TodoList


class Board:
    """The work that grows with the list is done on a change, so that drawing costs only the rows in view."""

    def __init__(self) -> None:
        self.todos = TodoList()
        self.rows: Sequence[Task] = ()
        self.shows_ids = False
        self.is_collapsed = False
        self.on_change: Callable[[], None] = lambda: None
        self._retired: set[int] = set()
        self._current = 0
        self._top = 0
        self._is_following = True

    def show(self, todos: TodoList) -> None:
        followed = self._current_id()
        self.todos = todos
        self._retired &= {task["id"] for task in todos.having("completed")}
        self.rows = [task for task in todos.listed if task["id"] not in self._retired]
        self.shows_ids = any(task.get("blockedBy") for task in self.rows)
        statuses = [task["status"] for task in self.rows]
        self._current = next((statuses.index(each) for each in ("in_progress", "pending") if each in statuses), 0)
        self._is_following = self._is_following or followed != self._current_id()
        self.on_change()

    def retire_completed(self) -> None:
        self._retired = {task["id"] for task in self.todos.having("completed")}
        self.show(self.todos)

    def restore_completed(self) -> None:
        self._retired, self._is_following = set(), True
        self.show(self.todos)

    def scroll(self, rows: int) -> None:
        """The window stays where the user put it until the work moves on to another task."""
        self._top, self._is_following = self._top + rows, False
        self.on_change()

    def toggle(self) -> None:
        self.is_collapsed = not self.is_collapsed
        self.on_change()

    def window(self, size: int) -> range:
        """The positions of the rows in view."""
        rows_before = 1 if size > 2 else 0
        top = self._current - rows_before if self._is_following else self._top
        self._top = max(0, min(top, len(self.rows) - size))
        return range(self._top, min(len(self.rows), self._top + size))

    def _current_id(self) -> int | None:
        return self.rows[self._current]["id"] if self.rows else None
