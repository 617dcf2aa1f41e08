"""Opening a link in the user's browser. Not by `webbrowser`, which may start a text browser on pit's own terminal."""

import subprocess
import sys
import threading
from collections.abc import Mapping


def open_in_browser(url: str, env: Mapping[str, str]) -> bool:
    """Whether there was a program to ask. Over SSH only `BROWSER` counts, which editors set to reach your own."""
    if not (program := env.get("BROWSER") or _desktop_opener(env)):
        return False
    quiet = subprocess.DEVNULL
    try:
        # It may become the browser itself, which must outlive pit.
        process = subprocess.Popen(
            [program, url], stdin=quiet, stdout=quiet, stderr=quiet, env=env, start_new_session=True
        )
    except OSError:
        return False
    threading.Thread(target=process.wait, daemon=True).start()
    return True


def _desktop_opener(env: Mapping[str, str]) -> str | None:
    if env.get("SSH_CONNECTION") or env.get("SSH_TTY"):
        return None
    if sys.platform == "darwin":
        return "open"
    return "xdg-open" if env.get("DISPLAY") or env.get("WAYLAND_DISPLAY") else None
