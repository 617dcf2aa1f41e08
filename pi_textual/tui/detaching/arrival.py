"""What a terminal brings when it attaches: its variables, its version, and the rest of its command line."""

import os

from pi_textual import __version__
from pi_textual.base.errors import PitError
from pi_textual.base.files import Json
from pi_textual.extensions.ui import UI
from pi_textual.runs.terminal import VARIABLES
from pi_textual.runtime.client import Client


def take_variables(client: Client, given: dict[str, str]) -> None:
    """For commands, and for the clipboard's tools. An ssh agent is kept if the new terminal has none."""
    for env in (client.env, os.environ):
        for name in VARIABLES:
            if name in given:
                env[name] = given[name]
            elif name != "SSH_AUTH_SOCK":
                env.pop(name, None)


async def take_arguments(client: Client, ui: UI, hello: Json) -> None:
    """Prompts are sent only if all that came with them holds: a flag that was dropped may have been a limit."""
    if hello["version"] != __version__:
        ui.notify(
            f"This run is pit {__version__}, and {hello['version']} is installed now. "
            "Quit when the work is done, and open the session again.",
            "warning",
        )
    flags, unsent = client.extensions.flags.sort_out(hello["words"])
    if dropped := [*hello["flags"], *flags, *(word for word in unsent if word.startswith("@"))]:
        ui.notify(f"This run was live already, so it goes on without {', '.join(dropped)}.", "warning")
    else:
        try:
            while unsent:
                await client.submit(unsent[0], deliver="follow_up")
                del unsent[0]
        except PitError as error:
            ui.notify(str(error), "error")
    if unsent:
        ui.editor_text = "\n\n".join(filter(None, [ui.editor_text, *unsent]))
