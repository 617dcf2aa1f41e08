"""What the composer, the keys and the commands may ask of the screen."""

from typing import Protocol, TypeVar

from textual.app import App
from textual.screen import Screen

from pi_textual.extensions.ui import UI
from pi_textual.runtime.client import Client
from pi_textual.tui.theme import Themes
from pi_textual.widgets.transcript.view import Transcript

T = TypeVar("T")


class Frontend(Protocol):
    client: Client
    transcript: Transcript
    themes: Themes
    ui: UI
    """The one that extensions get. `ui.notify` adds a row to the transcript."""

    @property
    def app(self) -> App[None]: ...

    def toggle_tools(self) -> None:
        """Expand or collapse every tool row."""

    def open_search(self, query: str = "") -> None:
        """Search the transcript. The search bar takes the keys until it is closed."""

    def flash(self, text: str) -> None:
        """A few words in the rule above the editor, gone in a moment."""

    async def show(self, screen: Screen[T]) -> T | None:
        """Show a modal screen after those that are waiting, and give its result. Any task may call this."""

    def quit(self) -> None: ...
