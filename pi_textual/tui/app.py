"""The Textual app: its start, and what becomes of an exception."""

import asyncio
import gc
import threading
from collections.abc import Callable, Sequence

from textual import events

from pi_textual.base.errors import PitError
from pi_textual.base.text import one_line
from pi_textual.runtime.client import Client, Prompt
from pi_textual.tui.chat_screen import ChatScreen
from pi_textual.tui.internals.driver import TerminalDriver
from pi_textual.tui.internals.guard import GuardedApp
from pi_textual.tui.theme import Themes
from pi_textual.tui.ui_bridge import ScreenDisplay
from pi_textual.widgets.markdown import markdown_lines

_LONGEST_START = 5.0  # for which keys wait, if they are meant for the session picker
# Drawing leaves cycles behind. Under the thresholds of start-up they pile up to 40 MB, and clearing them drops frames.
_GC_THRESHOLDS = (10_000, 5, 10)


class PitApp(GuardedApp, inherit_bindings=False):
    ENABLE_COMMAND_PALETTE = False
    CSS = "App, App:ansi { background: $background; color: $foreground; }"
    # Textual leaves these to the terminal's colours, which need not suit the theme. Extensions may use them.
    DEFAULT_CSS = """
    App ModalScreen:ansi { color: $foreground; }
    App Screen Input:ansi, App Screen TextArea:ansi { background: $background; color: $foreground; }
    """
    SCOPED_CSS = False
    chat: ChatScreen

    def __init__(self, client: Client, display: ScreenDisplay, pick_session: bool = False) -> None:
        super().__init__(driver_class=TerminalDriver, ansi_color=True)
        self.client, self._ui = client, display
        self.started = asyncio.Event()
        # Told when the terminal is lent to another program, and when it is back.
        self.on_lend: Callable[[bool], None] = lambda is_lent: None
        self._pick_session = pick_session
        self._themes = Themes(self, client.settings, client.env)

    def get_default_screen(self) -> ChatScreen:
        self.chat = ChatScreen(self.client, self._ui, self._themes)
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

    async def _start(self) -> None:
        client, chat = self.client, self.chat
        end_turn = chat.composer.take_turn(_LONGEST_START if self._pick_session else 0)
        chat.ui.set_title(f"pit · {one_line(client.snapshot.folders.cwd.name)}")
        try:
            await client.start()
            prompts = await client.first_prompts()
        except PitError as error:
            self.failure = error
            self.exit()
            return
        finally:
            end_turn()
            self.started.set()
        chat.redraw_banner()
        if not self.is_headless:
            threading.Thread(target=self._warm, daemon=True).start()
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
