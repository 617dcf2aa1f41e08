"""`pit agents` as an app of its own."""

import asyncio
import gc
import os
import signal
from collections.abc import Callable, Mapping
from time import time

from pi_textual.base.paths import Folders
from pi_textual.resources.flags import ResourceFlags
from pi_textual.resources.settings import Settings
from pi_textual.resources.settings_table import THEME
from pi_textual.resources.themes import BUILTIN_THEMES, choose_theme_name
from pi_textual.runs.entries import Entry
from pi_textual.tui.board.screen import Board
from pi_textual.tui.internals.driver import TerminalDriver
from pi_textual.tui.keymap import load_keymap
from pi_textual.tui.theme import ThemedApp, Themes
from pi_textual.widgets.bindings import use_bindings
from pi_textual.widgets.sheet import ask


class BoardApp(ThemedApp, inherit_bindings=False):
    """It goes by the user's own settings, since it belongs to no project."""

    def __init__(self, folders: Folders, env: Mapping[str, str], clock: Callable[[], float] = time) -> None:
        super().__init__(driver_class=TerminalDriver, ansi_color=True)
        self.chosen: Entry | None = None
        self._folders, self._env, self._clock = folders, env, clock
        self._settings = Settings(folders, trusted=False)
        self._themes = Themes(self, self._settings, env)
        use_bindings(self, load_keymap(folders.agent_dir / "keybindings.json")[0])

    def on_mount(self) -> None:
        self.run_worker(self._choose())
        if choose_theme_name(self._settings.get(THEME), self._env) not in BUILTIN_THEMES:
            self.run_worker(self._load_theme())

    def on_ready(self) -> None:
        gc.enable()

    async def _choose(self) -> None:
        self.chosen = await ask(self, Board(self._folders, clock=self._clock))
        self.exit()

    async def _load_theme(self) -> None:
        from pi_textual.resources.discovery import discover

        flags = ResourceFlags(no_extensions=True, no_skills=True, no_prompts=True, no_context_files=True, offline=True)
        found = await asyncio.to_thread(discover, self._folders, self._settings, flags, False, lambda message: None)
        self._themes.reload(found.theme_files)


def choose_run(folders: Folders) -> tuple[int, Entry | None]:
    """Gives the exit status, and the run to attach to."""
    app, caught = BoardApp(folders, os.environ), list[int]()

    def end(number: int) -> None:
        caught.append(number)
        app.exit()

    async def run() -> None:
        for number in (signal.SIGTERM, signal.SIGHUP, signal.SIGINT):
            asyncio.get_running_loop().add_signal_handler(number, end, number)
        await app.run_async()

    # Not `asyncio.run`, which would wait for a hung run's time to answer.
    asyncio.new_event_loop().run_until_complete(run())
    if app.failure:
        raise app.failure
    return (128 + caught[0], None) if caught else (0, app.chosen)
