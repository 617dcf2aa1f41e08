"""`/pins` and `/unpin`."""

import re

from pi_textual.bundled.pins.board import Board
from pi_textual.bundled.pins.controller import PanelController
from pi_textual.bundled.pins.text import listing_for_user
from pi_textual.extensions import Completion, Context, ExtensionAPI

_PANEL_WORDS = (
    Completion("show", "Open the panel"),
    Completion("hide", "Close the panel"),
    Completion("focus", "Answer or dismiss pins from the keyboard"),
)


def register_commands(pi: ExtensionAPI, board: Board, controller: PanelController) -> None:
    def complete_pins(typed: str) -> list[Completion]:
        return [word for word in _PANEL_WORDS if word.text.startswith(typed)]

    @pi.command("pins", "List the pins, or show, hide or focus their panel", complete=complete_pins)
    def pins(arguments: str, ctx: Context) -> None:
        match arguments.strip().lower():
            case "show":
                controller.show()
            case "hide":
                controller.hide()
            case "focus":
                controller.focus()
            case _:
                ctx.ui.notify(listing_for_user(board.value, pi.now()))

    def complete_unpin(typed: str) -> list[Completion]:
        before, space, last = typed.rpartition(" ")
        words = {str(pin.id): pin.text for pin in board.value.ranked if str(pin.id) not in before.split()}
        if words and not before:
            words["all"] = "Every pin"
        return [Completion(before + space + word, about) for word, about in words.items() if word.startswith(last)]

    @pi.command("unpin", "Remove pins", complete=complete_unpin, hint="<id> … | all")
    def unpin(arguments: str, ctx: Context) -> None:
        words = list(dict.fromkeys(arguments.lower().split()))
        if not all(re.fullmatch("[0-9]+|all", word) for word in words):
            ctx.ui.notify('Nothing to unpin: expected pin ids or "all".', "warning")
            return
        named = {word: board.value.numbered(word) for word in words if word != "all"}
        missing = [word for word, pin in named.items() if pin is None]
        gone = [pin for pin in board.value.pins if "all" in words or pin in named.values()]
        board.dismiss(gone)
        for word in missing:
            ctx.ui.notify(f"No pin #{word}", "warning")
        if gone:
            ctx.ui.notify(f"Unpinned {', '.join(f'#{pin.id}' for pin in gone)}.")
        elif not missing:
            ctx.ui.notify("Nothing to unpin.")
