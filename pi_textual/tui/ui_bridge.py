"""`ctx.ui` in the full-screen app."""

import asyncio
from collections.abc import Callable, Sequence
from functools import partial
from pathlib import Path
from typing import Any, TypeVar

from rich.text import Text
from textual.screen import Screen

from pi_textual.base.text import one_line
from pi_textual.extensions.events import UIPromptEnd, UIPromptStart
from pi_textual.extensions.ui import Approval, Display, Level, Panel
from pi_textual.resources.settings_table import EXTERNAL_EDITOR
from pi_textual.tui.approval import ask_for_approval
from pi_textual.tui.chat_screen import ChatScreen
from pi_textual.tui.internals.guard import guard
from pi_textual.tui.internals.ordered_keys import terminal_of
from pi_textual.tui.internals.relay_driver import relay_of
from pi_textual.tui.suspend import edit_file
from pi_textual.tui.tmux import is_hidden_in_tmux
from pi_textual.widgets.dialogs import ConfirmDialog, EditorDialog, InputDialog, Pager
from pi_textual.widgets.markdown import Markdown
from pi_textual.widgets.picker import Picker
from pi_textual.widgets.sheet import Sheet
from pi_textual.widgets.transcript.items import FoldedNoticeItem, NoticeItem

T = TypeVar("T")
_LONGEST_ALERT = 200


class ScreenDisplay(Display):
    mode = "tui"
    is_attended = has_editor = has_screen = has_dialogs = stays_open = True

    def __init__(self) -> None:
        # For the start of a background run, whose caller cannot see the screen.
        self.on_warning: Callable[[str], object] = lambda text: None
        self.on_question: Callable[[], object] = lambda: None
        self._questions: dict[Screen[Any], str] = {}

    def attach(self, chat: ChatScreen) -> None:
        """Before the agent starts."""
        self._chat = chat

    def notify(self, message: str | Text, level: Level = "info", *, summary: str | Text | None = None) -> None:
        shown = message if summary is None else summary
        if not self._chat.is_open:
            super().notify(shown, level)
            return
        if summary is None:
            self._chat.transcript.append(NoticeItem(message if isinstance(message, Text) else str(message), level))
        else:
            self._chat.transcript.append(FoldedNoticeItem(summary, str(message), level))
        if level != "info":
            self.on_warning(str(shown))

    async def confirm(self, title: str, message: str = "", *, markdown: bool = False, default: bool = True) -> bool:
        body = Markdown(message) if markdown and message else message
        # The next Enter may be meant for the panel that has the keyboard.
        default = default and not self._chat.panels.has_focus
        return bool(await self._ask(title, ConfirmDialog(title, body, default=default)))

    async def approve(self, title: str, text: str) -> Approval:
        return await ask_for_approval(self._chat, partial(self._ask, title), self.notify, title, text)

    async def select(self, title: str, options: Sequence[str]) -> str | None:
        return await self._ask(title, Picker(title, options))

    async def pick(self, title: str, options: Sequence[str], initial: int = 0) -> int | None:
        return await self._chat.show(Picker(title, range(len(options)), text=lambda at: options[at], start=initial))

    async def input(self, title: str, placeholder: str = "") -> str | None:
        return await self._ask(title, InputDialog(title, placeholder))

    async def editor(self, title: str, text: str = "") -> str | None:
        return await self._ask(title, EditorDialog(title, text))

    async def page(self, title: str, lines: Sequence[Text]) -> None:
        await self._chat.show(Pager(title, lines))

    async def custom(self, screen: Callable[[], Any]) -> Any:
        made: Screen[Any] = self._chat.in_app(screen)
        showing = asyncio.ensure_future(self._chat.show(made))

        def give_up(error: BaseException) -> None:
            self._chat.client.extensions.report("a custom screen", error)
            showing.cancel()

        guard(made, give_up)
        try:
            await asyncio.wait([showing])
        finally:
            showing.cancel()
        return None if showing.cancelled() else showing.result()

    async def open_in_editor(self, path: Path, line: int = 1) -> bool:
        client = self._chat.client
        editing = edit_file(self._chat.app, path, line, client.settings.get(EXTERNAL_EDITOR), client.env)
        await self._chat.in_app(asyncio.create_task, editing)
        return True

    def set_status(self, key: str, text: str | Text | None, *, folder: str = "", tooltip: str = "") -> None:
        self._chat.status_bar.set_status(key, text, folder, tooltip)

    def clear_statuses(self) -> None:
        self._chat.status_bar.clear_statuses()

    def set_title(self, title: str) -> None:
        self._chat.write_to_terminal(f"\x1b]2;{one_line(title)}\x07")

    def alert(self, text: str) -> None:
        if self._chat.is_open and not self._chat.app.app_focus:
            env, body = self._chat.client.env, one_line(text)[:_LONGEST_ALERT]
            # No one form is known to every terminal, and those that know both would notify twice.
            uses_777 = "VTE_VERSION" in env or env.get("TERM", "").startswith(("foot", "rxvt"))
            notification = f"777;notify;pit;{body}" if uses_777 else f"9;pit: {body}"
            self._chat.write_to_terminal(f"\x07\x1b]{notification}\x1b\\")

    async def is_watched(self) -> bool:
        if not self._chat.is_open:
            return False
        app = self._chat.app
        terminal, relay = terminal_of(app), relay_of(app)
        if not app.app_focus or (relay and not relay.attached.is_set()):
            return False
        if await is_hidden_in_tmux(self._chat.client.env):
            return False
        return terminal is None or await terminal.is_answering()

    async def wait_for_terminal(self) -> None:
        if self._chat.is_open and (relay := relay_of(self._chat.app)):
            await relay.attached.wait()

    @property
    def editor_text(self) -> str:
        return self._chat.composer.draft

    @editor_text.setter
    def editor_text(self, text: str) -> None:
        self._chat.in_app(setattr, self._chat.composer, "draft", text)

    def focus_panel(self, key: str) -> None:
        self._on_screen(self._chat.panels.focus, key)

    def focus_editor(self) -> None:
        self._on_screen(self._chat.composer.focus_editor)

    @property
    def width(self) -> int:
        return self._chat.in_app(lambda: self._chat.app.size.width)

    @property
    def height(self) -> int:
        return self._chat.in_app(lambda: self._chat.app.size.height)

    @property
    def tools_expanded(self) -> bool:
        return self._chat.transcript.document.is_open("tools")

    def set_panels(self, panels: Sequence[Panel]) -> None:
        self._on_screen(self._chat.panels.show, panels)

    def refresh_panel(self, panel: Panel) -> None:
        self._on_screen(self._chat.panels.refresh, panel)

    async def _ask(self, title: str, dialog: Screen[T]) -> T | None:
        if self._chat.panels.has_focus:
            self.focus_editor()
        self._chat.client.extensions.tell(UIPromptStart(title))
        self.on_question()
        self._questions[dialog] = title
        self._on_screen(self._mention_questions)
        try:
            return await self._chat.show(dialog)
        finally:
            del self._questions[dialog]
            self._on_screen(self._mention_questions)
            self._chat.client.extensions.tell(UIPromptEnd())

    def _mention_questions(self) -> None:
        """A sheet that the user has left open must not hide that the run waits for them."""
        for screen in self._chat.app.screen_stack:
            if isinstance(screen, Sheet) and screen not in self._questions:
                screen.held_up = next(iter(self._questions.values()), "")
                screen.redraw()

    def _on_screen(self, action: Callable[..., object], *arguments: object) -> None:
        if self._chat.is_open:
            self._chat.in_app(action, *arguments)
