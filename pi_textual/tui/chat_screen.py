"""The one screen: the transcript, the editor, and what surrounds them. It is the commands' `Frontend`."""

import asyncio
import contextvars
from collections.abc import Callable
from typing import Any, TypeVar

from textual import events
from textual.app import ComposeResult
from textual.screen import Screen

from pi_textual.agent.events import BranchChanged, Event, ModelChanged, Reloaded, TurnEnd
from pi_textual.base.errors import PitError
from pi_textual.extensions.ui import UI
from pi_textual.resources.settings_table import CACHE_NOTICES, CACHE_NOTICES_ALIAS, HIDE_THINKING
from pi_textual.runtime.client import Client
from pi_textual.sessions.entries import role_of
from pi_textual.sessions.projection import was_interrupted
from pi_textual.tui.banner import Banner
from pi_textual.tui.cache_miss import cache_miss
from pi_textual.tui.clipboard import copy_text
from pi_textual.tui.composer import Composer
from pi_textual.tui.gallery import Gallery
from pi_textual.tui.internals.ordered_keys import terminal_of
from pi_textual.tui.panels import Panels
from pi_textual.tui.presenter import Presenter
from pi_textual.tui.status_bar import StatusBar
from pi_textual.tui.theme import Themes
from pi_textual.widgets.bindings import bindings_of, key_name
from pi_textual.widgets.sheet import Sheet, ask
from pi_textual.widgets.transcript.pictures import Picture
from pi_textual.widgets.transcript.view import Transcript

T = TypeVar("T")
_FIXED_ROWS = 2  # the rule above the editor, and the footer


class ChatScreen(Screen[None], inherit_bindings=False):
    DEFAULT_CSS = """
    ChatScreen, ChatScreen:ansi { layers: base overlay; overflow: hidden; background: $background; color: $foreground; }
    ChatScreen > Tooltip, ChatScreen > Tooltip:ansi {
        margin: 0; padding: 0 1; max-width: 60; border: round $border; background: $background; color: $foreground;
    }
    """
    ALLOW_SELECT = False

    def __init__(self, client: Client, ui: UI, themes: Themes, on_quit: Callable[[], None]) -> None:
        super().__init__(id="_default")
        self.client, self.themes, self._on_quit = client, themes, on_quit
        self._app_context = contextvars.copy_context()
        self._dialog_lock = asyncio.Lock()
        self.is_open = True
        self.ui = ui
        self.transcript = Transcript()
        self.panels = Panels(self, client.extensions.report_panel)
        self.status_bar = StatusBar(client, self._now)
        self.composer = _composer_of(self)
        self._gallery = Gallery(self.transcript, client.env)
        self._presenter = Presenter(self.transcript, self._gallery, client.extensions, self._now)
        self._banner = Banner(client, lambda: bindings_of(self))

    def compose(self) -> ComposeResult:
        yield from (self.transcript, self.panels.above, self.status_bar.queued, self.status_bar.rule)
        yield from (self.composer, self.panels.below, self.status_bar.footer)

    def on_mount(self) -> None:
        self.composer.register_commands()
        self._apply_settings()
        self._show_history()
        self.status_bar.draw_footer()
        self.composer.focus_editor()
        self.screen_layout_refresh_signal.subscribe(self, lambda _: self._fit_panels(), immediate=True)
        self.app.screen_change_signal.subscribe(self, self._watch_dialog, immediate=True)
        self.client.subscribe(self._follow)

    def on_unmount(self) -> None:
        self.is_open = False
        self._gallery.close()

    # For the commands

    def toggle_tools(self) -> None:
        self.transcript.toggle("tools")
        self.panels.refresh_all()

    def open_search(self, query: str = "") -> None:
        from pi_textual.widgets.transcript.search_bar import SearchBar

        self.app.push_screen(SearchBar(self.transcript, query))

    def flash(self, text: str) -> None:
        self.status_bar.rule.flash(text)

    async def show(self, screen: Screen[T]) -> T | None:
        async with self._dialog_lock:
            if not self.is_open:
                return None
            return await asyncio.create_task(self._ask(screen), context=self._app_context.copy())

    def quit(self) -> None:
        self._on_quit()

    # For the extensions' UI

    def in_app(self, action: Callable[..., T], *arguments: Any) -> T:
        """Textual finds its app in a context variable, which the tasks of extensions do not have."""
        return self._app_context.copy().run(action, *arguments)

    def write_to_terminal(self, sequence: str) -> None:
        if self.is_open and (driver := terminal_of(self.app)):
            driver.write(sequence)

    # Messages

    def on_key(self, event: events.Key) -> None:
        """A key that a focused panel left alone."""
        event.stop().prevent_default()
        if not self.composer.has_focus_within:
            self.composer.dispatch_key(key_name(event))

    def on_mouse_scroll_up(self, event: events.MouseScrollUp) -> None:
        self.transcript.on_mouse_scroll_up(event)

    def on_mouse_scroll_down(self, event: events.MouseScrollDown) -> None:
        self.transcript.on_mouse_scroll_down(event)

    def on_resize(self) -> None:
        self.panels.refresh_all()

    def on_status_rule_ticked(self) -> None:
        self._presenter.tick()

    def on_transcript_selected(self, message: Transcript.Selected) -> None:
        self.run_worker(self._copy(message.text))

    def on_transcript_picture_chosen(self, message: Transcript.PictureChosen) -> None:
        self.run_worker(self._open(message.picture))

    async def _open(self, picture: Picture) -> None:
        try:
            await self._gallery.open(picture)
            self.flash("Opening the image")
        except PitError as error:
            self.ui.notify(str(error), "warning")
            self.transcript.scroll_to_bottom()

    async def _copy(self, text: str) -> None:
        self.flash(await copy_text(self.app, text))

    async def _ask(self, screen: Screen[T]) -> T | None:
        try:
            return await ask(self.app, screen)
        except asyncio.CancelledError:
            if self.is_open and self.app.screen is screen:
                self.app.pop_screen()
            raise

    def _now(self) -> float:
        return self.client.options.clock().timestamp()

    def _follow(self, event: Event) -> None:
        if not self.is_open:
            return
        if isinstance(event, BranchChanged):
            self._show_history()
        elif isinstance(event, Reloaded):
            self.in_app(self._reloaded)
        elif isinstance(event, ModelChanged):
            self.redraw_banner()
        self._presenter.handle(event)
        self.status_bar.handle(event)
        if isinstance(event, TurnEnd):
            self._mention_cache_miss()

    def _mention_cache_miss(self) -> None:
        is_wanted = self.client.settings.get(CACHE_NOTICES) or self.client.settings.get(CACHE_NOTICES_ALIAS)
        if is_wanted and (notice := cache_miss(self.client.snapshot.session.branch)):
            self.ui.notify(notice, "warning")

    def redraw_banner(self) -> None:
        self._banner.revision += 1
        self.transcript.redraw()

    def _reloaded(self) -> None:
        for problem in self.themes.reload(self.client.resources.theme_files):
            self.ui.notify(problem, "warning")
        self._apply_settings()
        self._presenter.fold_all()
        self.transcript.invalidate()  # other tools may draw the rows now

    def _apply_settings(self) -> None:
        self.transcript.document.set_open("thinking", not self.client.settings.get(HIDE_THINKING))

    def _show_history(self) -> None:
        session = self.client.snapshot.session
        is_empty = not any(map(role_of, session.branch))
        # A branch that the user moved to may end anywhere.
        was_cut_off = was_interrupted(session.branch) and session.leaf_id == session.entries[-1]["id"]
        top = [self._banner] if is_empty or self.client.options.verbose else []
        self._presenter.show_history(top, session.branch, was_cut_off)

    def _watch_dialog(self, screen: Screen[Any]) -> None:
        if isinstance(screen, Sheet):
            screen.scroll_beneath = self.transcript.scroll_lines
            screen.screen_layout_refresh_signal.subscribe(self, lambda _: self._fit_dialogs(), immediate=True)
        self._fit_dialogs()

    def _fit_dialogs(self) -> None:
        """A dialog hides the editor, and the panels whole or not at all, but never the end of the transcript."""
        boxes = [screen.box for screen in self.app.screen_stack if isinstance(screen, Sheet)]
        height = max((sum(part.outer_size.height for part in box.children) for box in boxes), default=0)
        above_footer = self.size.height - 1
        editor_rows = above_footer - self.status_bar.rule.region.y
        all_rows = above_footer - self.panels.above.region.y
        for box in boxes:
            box.styles.min_height = max(0, editor_rows if height <= editor_rows else all_rows)
        self.transcript.make_room(max(0, height - all_rows))

    def _fit_panels(self) -> None:
        """The transcript keeps half the rows, or three if the user has asked to see everything or works in a panel."""
        taken, queued = _FIXED_ROWS + self.composer.outer_size.height, self.status_bar.queued
        most = self.size.height - 3
        below_transcript = most if self.ui.tools_expanded else self.size.height // 2
        self.panels.fit(below_transcript - taken, max(0, most - below_transcript), {queued: queued.wanted_rows})
        self.panels.above.styles.max_height = max(0, self.size.height - taken - queued.outer_size.height - 1)
        if self.app.screen is not self:
            self._fit_dialogs()
        if self.app.app_focus and not (self.focused and self.focused.outer_size.height and self.focused.display):
            self.composer.focus_editor()


def _composer_of(screen: ChatScreen) -> Composer:
    if not screen.client.options.demo:
        return Composer(screen)
    from pi_textual.tui.demo_composer import DemoComposer

    return DemoComposer(screen)
