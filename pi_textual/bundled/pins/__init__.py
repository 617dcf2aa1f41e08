"""Pins: short messages from the agent that stay on screen until they are resolved, and that the user can answer."""

from functools import partial
from importlib import import_module
from pathlib import Path

from pi_textual.bundled.pins import text
from pi_textual.bundled.pins.board import Board
from pi_textual.bundled.pins.commands import register_commands
from pi_textual.bundled.pins.config import is_disabled, read_config
from pi_textual.bundled.pins.controller import PANEL, RAIL, PanelController
from pi_textual.bundled.pins.reminder import remind_after_compaction
from pi_textual.bundled.pins.tool import pin_tool
from pi_textual.extensions import Context, ExtensionAPI, Input, MessageEnd, SessionStart, Transform, channels, text_of

_RPC_LINES = 10


def setup(pi: ExtensionAPI) -> None:
    if pi.parent or is_disabled(pi.env):
        return
    config = read_config(pi.env)
    board = Board(pi, config)
    controller = PanelController(pi, board)
    _register_panels(pi, controller)

    pi.register_tool(pin_tool(pi, board))
    pi.add_skills(Path(import_module("pi_textual.skills").__path__[0]))
    register_commands(pi, board, controller)
    if config.toggle_key:
        pi.register_shortcut(config.toggle_key, lambda ctx: controller.toggle(), "Show or hide the pins (/pins show)")
    if config.focus_key:
        pi.register_shortcut(config.focus_key, lambda ctx: controller.focus(), "Answer or dismiss pins (/pins focus)")
    pi.events.on(channels.PINS_RAISE, board.raise_pin)
    pi.events.on(channels.PINS_OPEN, lambda payload: board.open_pins())
    pi.on("session_shutdown", board.tell_unseen)
    remind_after_compaction(pi, board)

    @pi.on("session_start")
    def restore(event: SessionStart, ctx: Context) -> None:
        if event.reason == "fork" and event.previous:
            board.keep_dismissed(event.previous)
        controller.restore()

    @pi.on("input")
    def quote_reply(event: Input, ctx: Context) -> Transform | None:
        reply = text.split_reply(event.text)
        # Someone who steers a run may not have seen the pin that came while they typed.
        if event.source != "extension" and (reply or event.delivery != "steer"):
            controller.move("leave")
        if reply is None:
            return None
        if board.value.numbered(reply[0]) is None:
            ctx.ui.notify(f"No pin #{reply[0]} to reply to.", "warning")
            return None
        return Transform(text.quoted_replies(event.text, board.value), deliver="next")

    @pi.on("message_end")
    def record_reply(event: MessageEnd, ctx: Context) -> None:
        """Only once the message is stored, so that taking it back, from the queue or with `/tree`, takes this too."""
        said = text_of(event.message["content"]) if event.message["role"] == "user" else ""
        for digits, words in text.split_quoted_replies(said):
            if pin := board.value.numbered(digits):
                board.record_reply(pin, words)


def _register_panels(pi: ExtensionAPI, controller: PanelController) -> None:
    def widget(*, is_rail: bool) -> object:
        from pi_textual.bundled.pins.view import PinPanel, PinRail

        return PinRail(controller) if is_rail else PinPanel(controller)

    rail_lines = partial(controller.rail, height=_RPC_LINES)
    controller.panels += [
        pi.register_panel(RAIL, lines=rail_lines, widget=partial(widget, is_rail=True)),
        pi.register_panel(PANEL, slot="top_right", widget=partial(widget, is_rail=False)),
    ]
