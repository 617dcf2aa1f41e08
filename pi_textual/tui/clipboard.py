"""The system clipboard."""

import asyncio
import subprocess
import tempfile
from contextlib import suppress
from pathlib import Path
from typing import Any

from textual.app import App

from pi_textual.base.errors import PitError
from pi_textual.base.limits import PASTE_BYTES, paste_refusal, size_of
from pi_textual.base.text import well_formed
from pi_textual.tui.frontend import Frontend

_COPIED = "Copied"
_UNCONFIRMED = "No clipboard tool (wl-copy, xclip) worked; asked the terminal by OSC 52."
# Run here rather than through pyperclip, which does not look at whether the tool succeeded.
_COPIERS = (["pbcopy"], ["wl-copy"], ["xclip", "-selection", "clipboard"], ["xsel", "--clipboard", "--input"])


async def copy_text(app: App[Any], text: str) -> str:
    """Gives the words for what came of it. The terminal is asked too, which works over SSH, but never answers."""
    text = well_formed(text)
    app.copy_to_clipboard(text)
    return _COPIED if await asyncio.to_thread(_hand_to_tool, text.encode()) else _UNCONFIRMED


async def copy_and_report(frontend: Frontend, text: str) -> None:
    if (outcome := await copy_text(frontend.app, text)) == _COPIED:
        frontend.flash(outcome)
    else:
        frontend.ui.notify(outcome, "warning")


def _hand_to_tool(data: bytes) -> bool:
    for argv in _COPIERS:
        with suppress(OSError, subprocess.SubprocessError):
            # These tools leave a child behind to serve the text, which would hold a pipe open and must outlive pit.
            quiet = subprocess.DEVNULL
            subprocess.run(argv, input=data, stdout=quiet, stderr=quiet, timeout=5, check=True, start_new_session=True)
            return True
    return False


async def read_clipboard(app: App[Any]) -> Path | str:
    """The image on the clipboard, saved to a temporary file, or else its text.

    Where it cannot be read, as over SSH, what pit last copied stands in.
    """
    try:
        pasted = await asyncio.to_thread(lambda: _save_image() or _text())
    except PitError:
        if not app.clipboard:
            raise
        return app.clipboard
    if isinstance(pasted, str) and size_of(pasted) > PASTE_BYTES:
        raise PitError(paste_refusal())
    return pasted


def _save_image() -> Path | None:
    from PIL import Image, ImageGrab

    try:
        image = ImageGrab.grabclipboard()
    except (OSError, NotImplementedError):
        return None
    if not isinstance(image, Image.Image):
        return None
    with tempfile.NamedTemporaryFile(prefix="pit-clipboard-", suffix=".png", delete=False) as file:
        image.save(file, "PNG")
    return Path(file.name)


def _text() -> str:
    import pyperclip

    try:
        return str(pyperclip.paste())
    except pyperclip.PyperclipException:
        raise PitError(
            "Cannot read the clipboard. Install wl-clipboard or xclip, or use your terminal's paste."
        ) from None
