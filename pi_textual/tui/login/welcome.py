"""The first choice: a key, a local server, or the demo."""

import sys

from rich.text import Text

from pi_textual.base.errors import PitError
from pi_textual.providers.local import LOCAL_SERVERS
from pi_textual.runtime.client import Client
from pi_textual.tui.frontend import Frontend
from pi_textual.tui.login.keys import add_key, choose_provider
from pi_textual.tui.login.names import is_named, key_takers, provider_name
from pi_textual.tui.login.servers import choose_server, use_server
from pi_textual.tui.login.sheets import Choice, ChoiceSheet
from pi_textual.tui.suspend import run_outside

_KEY = Choice("Paste an API key", "Anthropic, OpenAI, Gemini, OpenRouter and more")
_SERVER = Choice("Use a local server", ", ".join(server.name for server in LOCAL_SERVERS))
_DEMO = Choice("See the demo", "A one-minute tour that needs no key")


async def connect(frontend: Frontend, name: str = "") -> None:
    """Until a model is set up or the user leaves. Esc goes back one step."""
    if name:
        return await _connect_named(frontend, name)
    while (choice := await frontend.show(_first_sheet(frontend.client))) is not None:
        if choice == _DEMO:
            await _show_demo(frontend)
        elif choice == _SERVER:
            if await choose_server(frontend):
                break
        elif await choose_provider(frontend, choice if isinstance(choice, str) else ""):
            break
    return None


async def _connect_named(frontend: Frontend, name: str) -> None:
    if server := next((each for each in LOCAL_SERVERS if name.casefold() in (each.id, each.name.casefold())), None):
        await use_server(frontend, server)
    elif provider := next((each for each in key_takers(frontend.client.models.registry) if is_named(each, name)), None):
        await add_key(frontend, provider)
    else:  # what was typed is not repeated, since it may be a key
        raise PitError(
            "No provider has that name. Run /login alone to see them; it asks for the key in a masked field."
        )


def _first_sheet(client: Client) -> ChoiceSheet:
    models = client.models
    lead = "Add a provider or a server." if models.model else "To start, give pit a model. Or watch it work first."
    words = [Text(lead)]
    if logins := models.registry.credentials.oauth_logins():
        names = ", ".join(map(provider_name, logins))
        words.append(Text(f"Pi stored only an OAuth login for {names}. pit needs an API key instead.", "warning"))
    if models.model:
        return ChoiceSheet("Log in", words, [_KEY, _SERVER], "close")
    return ChoiceSheet("Welcome to pit", words, [_KEY, _SERVER, _DEMO], "later")


async def _show_demo(frontend: Frontend) -> None:
    argv = [sys.executable, "-P", "-m", "pi_textual", "--demo"]
    if status := await run_outside(frontend.app, argv, frontend.client.env):
        frontend.ui.notify(f"The demo ended with status {status}. Run pit --demo to see why.", "warning")
