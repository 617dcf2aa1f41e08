"""Sets the process up for a Textual app. It must come before Textual is imported."""

import gc
import os
import sys
from contextlib import suppress

from pi_textual.tui.internals.lean_import import import_app


def prepare_process() -> None:
    gc.disable()  # until the app has warmed up: importing makes many objects and no garbage
    # Textual would take these for the terminal's size, and an empty NO_COLOR for a set one.
    os.environ.pop("LINES", None)
    os.environ.pop("COLUMNS", None)
    if not os.environ.get("NO_COLOR"):
        os.environ.pop("NO_COLOR", None)
    # A key waits for Textual's next frame, and its threads for the interpreter. Frames are only drawn on a change.
    os.environ.setdefault("TEXTUAL_FPS", "500")
    sys.setswitchinterval(0.001)
    import_app()


def say(text: str) -> None:
    """To the terminal that this process holds: unbuffered, and silent if it is gone."""
    with suppress(OSError), open(sys.stdout.fileno(), "wb", closefd=False) as terminal:
        terminal.write(text.encode(errors="replace"))
