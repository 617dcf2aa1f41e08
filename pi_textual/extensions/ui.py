"""How an extension reaches the user. Each front end subclasses `Display`; this one is for when nobody is there."""

from __future__ import annotations

from collections.abc import Callable, Mapping, Sequence
from contextlib import suppress
from pathlib import Path
from typing import TYPE_CHECKING, Any, Literal, NamedTuple

from pi_textual.base.errors import complain

if TYPE_CHECKING:
    from rich.text import Text

Level = Literal["info", "warning", "error"]
Slot = Literal["above_editor", "below_editor", "top_right"]
Mode = Literal["tui", "rpc", "acp", "print", "json"]


class Approval(NamedTuple):
    """`text` has the user's edits, and `comment` what they want changed."""

    is_approved: bool
    text: str
    comment: str = ""


class Consent(NamedTuple):
    """What one answer to a question of trust means."""

    is_given: bool
    is_remembered: bool = False


class Panel:
    """Lines that stay on screen. A panel with no lines takes no room."""

    def __init__(
        self,
        key: str,
        slot: Slot,
        lines: Callable[[int], Sequence[Text | str]] | None,
        widget: Callable[[], Any] | None,
        on_refresh: Callable[[Panel], None],
    ) -> None:
        self.key = key
        self.slot = slot
        self.lines = lines
        self.widget = widget
        self._on_refresh = on_refresh

    def refresh(self) -> None:
        """Draw the panel again. That happens by itself on a resize, and when tool output is expanded or folded."""
        self._on_refresh(self)


class UI:
    """`ctx.ui`. A `str` is always shown literally. With no UI, dialogs are cancelled and warnings go to stderr."""

    # A person sees what happens, and can answer at any time, even before pit is ready.
    is_attended = False
    # `editor_text` is the user's draft, and what they send from it may be a shell command.
    has_editor = False
    # Widgets, custom screens, the window title and alerts reach the user.
    has_screen = False

    def notify(self, message: str | Text, level: Level = "info", *, summary: str | Text | None = None) -> None:
        """A notice in the transcript, of one line or several. The model never sees it.

        The full-screen app shows a `summary` in its place, which expands to the message.
        """
        if level != "info":
            with suppress(OSError):  # a warning that cannot be written is no reason to end the run
                complain(str(message))

    async def confirm(self, title: str, message: str = "", *, markdown: bool = False, default: bool = True) -> bool:
        """Without `default`, the dialog starts on No, so that a stray Enter agrees to nothing."""
        return False

    async def approve(self, title: str, text: str) -> Approval:
        """`confirm` for Markdown that the user may edit first, or refuse with a comment."""
        return Approval(await self.confirm(title, text, markdown=True), text)

    async def select(self, title: str, options: Sequence[str]) -> str | None:
        return None

    async def input(self, title: str, placeholder: str = "") -> str | None:
        return None

    async def editor(self, title: str, text: str = "") -> str | None:
        return None

    async def page(self, title: str, lines: Sequence[Text]) -> None:
        """Show many lines in a view that scrolls. Outside the full-screen app they are a notice."""
        self.notify("\n".join([title, *map(str, lines)]))

    async def custom(self, screen: Callable[[], Any]) -> Any:
        """Show the Textual screen that `screen()` makes, and give what it is dismissed with. None outside the app."""
        return None

    async def open_in_editor(self, path: Path, line: int = 1) -> bool:
        """Run the user's own editor on a file, and wait for it. False outside the app; PitError if it fails."""
        return False

    def set_status(self, key: str, text: str | Text | None, *, folder: str = "", tooltip: str = "") -> None:
        """Set or clear one segment of the footer. If it names a `folder`, the footer does not name that again."""

    def set_title(self, title: str) -> None:
        """Set the terminal's window title."""

    def alert(self, text: str) -> None:
        """If the terminal is not focused, ring its bell and send a terminal notification."""

    async def is_watched(self) -> bool:
        """Whether a terminal is attached, has the focus, and answers within a few seconds."""
        return False

    async def wait_for_terminal(self) -> None:
        """Returns at once, unless the full-screen app is detached. What only redraws should wait here."""

    @property
    def editor_text(self) -> str:
        """The draft. It is empty outside the full-screen app."""
        return ""

    @editor_text.setter
    def editor_text(self, text: str) -> None:
        pass

    def focus_panel(self, key: str) -> None:
        """Give the keyboard to a panel's widget."""

    def focus_editor(self) -> None:
        """Give the keyboard back."""

    @property
    def width(self) -> int:
        """The terminal's columns; 100 outside the full-screen app."""
        return 100

    @property
    def height(self) -> int:
        """The terminal's rows; 50 outside the full-screen app."""
        return 50

    @property
    def tools_expanded(self) -> bool:
        return False


class Display(UI):
    """A front end, as the runtime uses it."""

    mode: Mode = "print"
    # Dialogs and panels reach someone, though it may be a program.
    has_dialogs = False
    # It is still there after a run, for a job to start another.
    stays_open = False

    def set_panels(self, panels: Sequence[Panel]) -> None:
        """These are all the panels now, in order from the top."""

    def clear_statuses(self) -> None:
        """The extensions that set them have gone."""

    def refresh_panel(self, panel: Panel) -> None:
        """The panel's lines may have changed."""

    async def ask_consent(self, title: str, options: Mapping[str, Consent]) -> Consent:
        """`select`, for a front end that marks each option as a yes or a no. No answer is a no."""
        return options.get(await self.select(title, list(options)) or "", Consent(False))

    async def pick(self, title: str, options: Sequence[str], initial: int = 0) -> int | None:
        """`select` by position, for options that may repeat. They must be told apart for a front end that cannot."""
        numbered = [f"{number}. {option}" for number, option in enumerate(options, 1)]
        chosen = await self.select(title, numbered)
        return numbered.index(chosen) if chosen in numbered else None
