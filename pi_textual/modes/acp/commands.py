"""The commands of the full-screen app that an editor has no button for."""

import re
from difflib import get_close_matches

from pi_textual.base.tasks import to_the_end
from pi_textual.extensions.registrations import Command
from pi_textual.extensions.ui import Display
from pi_textual.runtime.client import Client

_SLASH = re.compile(r"\s*/([^\s/]+)(?:\s+|\Z)")


def reserve_commands(client: Client, display: Display) -> None:
    def name(wanted: str) -> None:
        if wanted.strip():
            client.rename(wanted)
        current = client.snapshot.session.name
        display.notify(f"Session name: {current}" if current else "This session has no name. Give one with /name.")

    async def reload(_: str) -> None:
        await to_the_end(client.reload())  # half of the extensions might lack a gate
        display.notify("Reloaded.")

    commands = [
        Command("compact", "Summarise older messages to free the context", client.compact, hint="[instructions]"),
        Command("name", "Name this session", name, hint="[name]"),
        Command("reload", "Reload settings, keys, extensions and skills", reload),
    ]
    client.extensions.reserve({command.name: command for command in commands}, {})


def filled_template(client: Client, text: str) -> str | None:
    """None unless the text names a prompt template."""
    typed = _SLASH.match(text)
    if not typed or client.command_in(text) or typed[1] not in client.resources.prompts:
        return None
    return client.resources.prompts[typed[1]].expand(text[typed.end() :].strip())


def unknown_command(client: Client, text: str) -> str | None:
    """What to tell a user who has typed one, such as `/tree`. The model could only guess at it."""
    typed = _SLASH.match(text)
    if not typed:
        return None
    names = [command.name for command in client.slash_commands()]
    if typed[1] in names or typed[1] in (f"skill:{name}" for name in client.resources.skills):
        return None
    nearest = get_close_matches(typed[1][:100], names, 1, 0.7)
    advice = f"Did you mean /{nearest[0]}?" if nearest else "Some need the full-screen app: run pit in a terminal."
    return f"There is no command /{typed[1]} here. {advice}"
