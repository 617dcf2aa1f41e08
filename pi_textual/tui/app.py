"""The Textual app: its start, and what becomes of an exception."""

import asyncio
import gc
import threading
from collections.abc import Awaitable, Callable, Sequence
from typing import Any

from textual import events

from pi_textual.base.errors import PitError
from pi_textual.base.limits import paste_refusal
from pi_textual.base.text import one_line
from pi_textual.runtime.client import Client, Prompt
from pi_textual.tui.chat_screen import ChatScreen
from pi_textual.tui.clipboard import copy_text
from pi_textual.tui.quitting import decide_on_quitting
from pi_textual.tui.theme import ThemedApp, Themes
from pi_textual.tui.ui_bridge import ScreenDisplay
from pi_textual.widgets.editor import Editor
from pi_textual.widgets.markdown import markdown_lines

_LONGEST_START = 5.0  # for which keys wait, if they are meant for the session picker
# Drawing leaves cycles behind. Under the thresholds of start-up they pile up to 40 MB, and clearing them drops frames.
_GC_THRESHOLDS = (10_000, 5, 10)


class PitApp(ThemedApp, inherit_bindings=False):
    chat: ChatScreen

    def __init__(self, client: Client, display: ScreenDisplay, pick_session: bool = False, driver: Any = None) -> None:
        super().__init__(driver_class=driver, ansi_color=True)
        self.client, self._ui = client, display
        self.started = asyncio.Event()
        # Until the prompts of the command line have been sent.
        self.is_starting = True
        # Told when the terminal is lent to another program, and when it is back.
        self.on_lend: Callable[[bool], None] = lambda is_lent: None
        # The first and the last step of the start. Either may raise PitError.
        self.before_start: Callable[[], None] = lambda: None
        self.begin: Callable[[Sequence[Prompt]], Awaitable[None]] = self._begin
        self.piped_input = b""
        # Done once the agent has closed. It gives a line for the terminal.
        self.after_exit: Callable[[], Awaitable[str]] | None = None
        self._pick_session = pick_session
        self._themes = Themes(self, client.settings, client.env)

    @property
    def has_dialog(self) -> bool:
        return len(self.screen_stack) > 1

    def get_default_screen(self) -> ChatScreen:
        self.chat = ChatScreen(self.client, self._ui, self._themes, self._quit)
        self._ui.attach(self.chat)
        return self.chat

    def on_load(self) -> None:
        # From Python 3.12 Textual starts tasks eagerly, which would reorder the runtime's events.
        asyncio.get_running_loop().set_task_factory(None)

    def on_ready(self) -> None:
        self.app_suspend_signal.subscribe(self, lambda _: self.on_lend(True), immediate=True)
        self.app_resume_signal.subscribe(self, lambda _: self.on_lend(False), immediate=True)
        self.run_worker(self._start())

    def on_key(self, event: events.Key) -> None:
        """Only an extension's own screen lets a key get this far. One with no way out must not trap the user."""
        if event.key == "ctrl+c" and self.screen is not self.chat:
            self.screen.dismiss(None)

    def on_editor_copied(self, message: Editor.Copied) -> None:
        async def copy() -> None:
            self.chat.flash(await copy_text(self, message.text))

        self.run_worker(copy())

    def on_paste_refused(self) -> None:
        self.chat.ui.notify(paste_refusal(), "error")

    def on_transcript_selected(self) -> None:
        """There is one selection on screen, so that it is clear what a key copies."""
        self.chat.composer.deselect()

    def _quit(self) -> None:
        async def ask_first() -> None:
            decision = await decide_on_quitting(self.chat)
            if decision.quits:
                self.after_exit = decision.afterwards
                self.exit()

        self.run_worker(ask_first(), group="quit", exclusive=True)

    async def _start(self) -> None:
        try:
            prompts = await self._load()
            self.chat.redraw_banner()
            if not self.is_headless:
                threading.Thread(target=self._warm, daemon=True).start()
            await self.begin(prompts)
        except PitError as error:
            self.failure = error
            self.exit()
        finally:
            self.is_starting = False

    async def _load(self) -> Sequence[Prompt]:
        end_turn = self.chat.composer.take_turn(_LONGEST_START if self._pick_session else 0)
        self.chat.ui.set_title(f"pit · {one_line(self.client.snapshot.folders.cwd.name)}")
        try:
            self.before_start()
            await self.client.start()
            return await self.client.first_prompts(self.piped_input)
        finally:
            end_turn()
            self.started.set()

    async def _begin(self, prompts: Sequence[Prompt]) -> None:
        client, chat = self.client, self.chat
        if client.models.model is None:
            await chat.composer.run_command("/login")
        if problem := client.models.problem:
            chat.ui.notify(problem, "warning")
        if self._pick_session:
            await chat.composer.run_command("/resume")
        await self._send(prompts)

    async def _send(self, prompts: Sequence[Prompt]) -> None:
        """A prompt that is refused goes to the editor, with those after it."""
        for index, prompt in enumerate(prompts):
            try:
                await self.client.submit(prompt.text, prompt.images, deliver="follow_up")
            except PitError as error:
                ui = self.chat.ui
                if str(error) != self.client.models.problem:
                    ui.notify(str(error), "error")
                ui.editor_text = "\n\n".join(filter(None, [*(each.text for each in prompts[index:]), ui.editor_text]))
                return

    def _warm(self) -> None:
        """Import what the first answer needs. What is loaded by then stays for good, so the collector can skip it."""
        try:
            self.client.warm()
            markdown_lines("warm", 80)
        finally:
            gc.freeze()
            gc.set_threshold(*_GC_THRESHOLDS)
            gc.enable()
