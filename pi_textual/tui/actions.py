"""What the keys of the keymap do outside the editor."""

import asyncio
import time
from collections.abc import Callable, Coroutine
from functools import partial
from pathlib import Path
from typing import Any

from pi_textual.base.units import format_bytes
from pi_textual.resources.settings_table import DOUBLE_ESCAPE, EXTERNAL_EDITOR
from pi_textual.tui.clipboard import copy_and_report, read_clipboard
from pi_textual.tui.frontend import Frontend
from pi_textual.tui.keymap import ACTIONS
from pi_textual.tui.suspend import edit_outside, suspend_to_shell
from pi_textual.widgets.bindings import bindings_of
from pi_textual.widgets.editor import Editor
from pi_textual.widgets.picker import Picker
from pi_textual.widgets.rows import excerpt

Spawn = Callable[[Coroutine[Any, Any, object]], None]
_TWICE_SECONDS = 0.8
_SESSION_ACTIONS = ("app.session.new", "app.session.tree", "app.session.fork", "app.session.resume")
_AS_COMMANDS = ("app.model.select", "app.message.copy", *_SESSION_ACTIONS)


class Actions:
    """`spawn` runs a coroutine and reports its failure; `in_turn` also keeps the next keys waiting for it."""

    def __init__(
        self, frontend: Frontend, editor: Editor, remember: Callable[[str], None], spawn: Spawn, in_turn: Spawn
    ) -> None:
        self._frontend, self._client, self._editor, self._remember = frontend, frontend.client, editor, remember
        self._spawn, self._in_turn = spawn, in_turn
        self._pressed, self._second_press_by = "", 0.0
        self._pending_stop: asyncio.TimerHandle | None = None
        self._handlers: dict[str, Callable[[], object]] = {
            **{action: partial(self._command, ACTIONS[action].command) for action in _AS_COMMANDS},
            "app.interrupt": self._interrupt,
            "app.message.dequeue": self._client.return_to_editor,
            "tui.input.copy": lambda: spawn(self._copy_selection()),
            "app.clear": self._clear,
            "app.exit": frontend.quit,
            "app.suspend": lambda: spawn(suspend_to_shell(frontend.app)),
            "app.editor.external": lambda: spawn(self._edit_outside()),
            "app.history.search": lambda: in_turn(self._search_history()),
            "app.clipboard.pasteImage": lambda: in_turn(self._paste()),
            "app.model.cycleForward": lambda: in_turn(self._cycle_model(1)),
            "app.model.cycleBackward": lambda: in_turn(self._cycle_model(-1)),
            "app.thinking.cycle": lambda: in_turn(self._cycle_thinking()),
            "app.tools.expand": frontend.toggle_tools,
            "app.thinking.toggle": self._toggle_thinking,
            "tui.altScreen.pageUp": lambda: frontend.transcript.scroll_pages(-1),
            "tui.altScreen.pageDown": lambda: frontend.transcript.scroll_pages(1),
            "tui.altScreen.halfPageUp": lambda: frontend.transcript.scroll_pages(-0.5),
            "tui.altScreen.halfPageDown": lambda: frontend.transcript.scroll_pages(0.5),
            "tui.altScreen.lineUp": lambda: frontend.transcript.scroll_lines(-1),
            "tui.altScreen.lineDown": lambda: frontend.transcript.scroll_lines(1),
            "tui.altScreen.previousPrompt": lambda: frontend.transcript.scroll_prompts(-1),
            "tui.altScreen.nextPrompt": lambda: frontend.transcript.scroll_prompts(1),
            "tui.altScreen.top": frontend.transcript.scroll_to_top,
            "tui.altScreen.bottom": frontend.transcript.scroll_to_bottom,
            "tui.altScreen.search": frontend.open_search,
        }

    def run(self, action: str) -> bool:
        """False if the action does not apply now, so that the key's next meaning may be tried."""
        if action == "app.exit" and self._editor.buffer.text:
            return False
        if action == "tui.input.copy" and not self._frontend.transcript.selected_text:
            return False
        if handler := self._handlers.get(action):
            handler()
        return handler is not None

    def clear_marks(self) -> None:
        """Those of the words that a session was opened at."""
        self._frontend.transcript.search = None
        self._frontend.transcript.redraw()

    def _command(self, command: str) -> None:
        self._in_turn(self._client.submit(command))

    def _is_second_press(self, action: str) -> bool:
        is_second = self._pressed == action and time.monotonic() < self._second_press_by
        self._pressed, self._second_press_by = action, time.monotonic() + _TWICE_SECONDS
        return is_second

    def _interrupt(self) -> None:
        """A selection never takes the key for itself: one press must stop the agent."""
        client = self._client
        if self._editor.buffer.selected:
            self._editor.deselect()
        if client.snapshot.is_shell_running:
            self._spawn(client.abort_shell())
        elif client.snapshot.is_busy:
            client.return_to_editor()
            self._spawn(client.abort_and_go_on())
        elif self._frontend.transcript.search:
            self.clear_marks()
        elif not self._editor.buffer.text:
            self._interrupt_idle()

    def _interrupt_idle(self) -> None:
        """One press ends what works in the background. Two only open the tree, so the first waits for a second."""
        command = self._client.settings.get(DOUBLE_ESCAPE)
        if self._is_second_press("interrupt") and self._pending_stop and command != "none":
            self._pending_stop.cancel()
            self._pressed = ""
            self._command(f"/{command}")
            return
        delay = 0 if command == "none" else _TWICE_SECONDS
        self._pending_stop = asyncio.get_running_loop().call_later(delay, self._stop_background_work)

    def _stop_background_work(self) -> None:
        if not self._client.snapshot.is_busy:
            self._spawn(self._client.interrupt())

    def _clear(self) -> None:
        draft = self._editor.text
        if self._is_second_press("clear") and not draft:
            self._frontend.quit()
            return
        self._remember(draft)
        self._editor.text = ""
        key = bindings_of(self._editor).label("app.clear")
        self._frontend.flash("Cleared · up brings it back" if draft else f"{key} again to quit")

    def _toggle_thinking(self) -> None:
        transcript = self._frontend.transcript
        transcript.toggle("thinking")
        self._frontend.flash("Thinking shown" if transcript.document.is_open("thinking") else "Thinking hidden")

    async def _copy_selection(self) -> None:
        transcript = self._frontend.transcript
        text = transcript.selected_text
        transcript.clear_selected()
        await copy_and_report(self._frontend, text)

    async def _edit_outside(self) -> None:
        command = self._client.settings.get(EXTERNAL_EDITOR)
        self._editor.text, left_in = await edit_outside(
            self._frontend.app, self._editor.text, command, self._client.env
        )
        if left_in:
            self._frontend.ui.notify(
                f"The draft is what your editor had saved. Any later save is in {left_in}.", "warning"
            )

    async def _search_history(self) -> None:
        prompts = self._editor.history[::-1]
        picker = Picker("Earlier prompts", prompts, preview=excerpt, empty="No prompts yet.", verb="edit")
        if (prompt := await self._frontend.show(picker)) is not None:
            self._remember(self._editor.text)
            self._editor.text = prompt

    async def _paste(self) -> None:
        pasted, buffer = await read_clipboard(self._frontend.app), self._editor.buffer
        if isinstance(pasted, Path):
            mention = f'@"{pasted}"' if " " in str(pasted) else f"@{pasted}"
            chip = buffer.make_chip(f"image · {format_bytes(pasted.stat().st_size)}", mention)
            buffer.insert(f" {chip} " if buffer.text[: buffer.selection[0]][-1:].strip() else f"{chip} ")
            self._editor.changed()
        else:
            self._editor.paste(pasted)

    async def _cycle_model(self, step: int) -> None:
        await self._client.wait_until_ready()
        model = self._client.models.cycle_model(step)
        self._frontend.flash(model.reference if model else "There is no other model")

    async def _cycle_thinking(self) -> None:
        await self._client.wait_until_ready()
        level = self._client.models.cycle_thinking_level()
        self._frontend.flash(f"Thinking: {level}" if level else "This model does not think")
